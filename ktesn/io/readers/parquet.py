"""Parquet: a table if a column holds the trees, and otherwise records, as in JSON Lines."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from ktesn._utils.extras import require
from ktesn.io import records, table
from ktesn.io._document import Document
from ktesn.io.annotations import RESERVED_KEYS
from ktesn.io.collector import Collector
from ktesn.io.documents import known_to_be_explicit
from ktesn.io.errors import FormatError
from ktesn.io.foreign import refuse_foreign
from ktesn.io.layout import ROWS_PROBED, Hints, Layout, folded, holds_trees, layout_of
from ktesn.io.options import COLUMNS, Reading
from ktesn.io.partitions import PARQUET_MAGIC
from ktesn.io.readers.binary import Size, binary_file, library_errors, text_of
from ktesn.io.readers.parquet_size import decoded_size
from ktesn.io.records import Documents, Entry
from ktesn.io.request import Request
from ktesn.io.rows import Row
from ktesn.io.source import Source
from ktesn.io.table import Places, Table
from ktesn.io.targets import CODE, INTEGER

WHAT = "Parquet file"
ROWS_A_BATCH = 1000
PANDAS_INDEX = "__index_level_"


def is_shown_by(content: bytes) -> bool:
    return content[:4] == PARQUET_MAGIC == content[-4:]


def load(source: Source, request: Request) -> Table | Documents:
    columns = _Columns(source)
    is_named = "tree_column" in request.given or request.like.views
    header = set(map(folded, columns.names))
    tree_names = {folded(str(name)) for name in [request.option("tree_column") or "tree", "tree"]}
    if request.option("tree_column") == "" or not columns.n_rows:
        return columns.documents()
    if is_named or not header.isdisjoint(tree_names):
        return columns.table([])
    is_explicit = {request.option("label_key"), request.option("children_key")} <= {*columns.names}
    if is_explicit or (request.like.explicit is not None and not request.like.tree_column):
        return columns.documents()
    found = columns.with_written_trees() or columns.with_explicit_trees(request)
    return columns.table(found) if found or "notation" in request.given else columns.documents()


def settle(content: Table | Documents, request: Request) -> Reading:
    if isinstance(content, Table):
        return table.settle(content, request)
    named = {name: request.given[name] for name in COLUMNS if name in request.given}
    keys = {option: _key(content, option, column) for option, column in named.items()}
    return records.settle(content, replace(request, given=request.given | keys))


def read(content: Table | Documents, reading: Reading, out: Collector) -> None:
    if isinstance(content, Table):
        table.read(content, reading, out)
    else:
        records.read(content, reading, out)


def _key(documents: Documents, option: str, column: str | int) -> str:
    """As in any table, a column may be given in another case, or by its place."""
    for _, first in documents.entries():
        if isinstance(first, Document):
            return table.name_of("the Parquet file", list(first.fields(0)), option, column)
    return str(column)


class _Columns:
    """A file's columns and its partition's. Only those that are asked for are decoded."""

    def __init__(self, source: Source) -> None:
        self._arrow = require("pyarrow", "parquet")
        parquet = require("pyarrow.parquet", "parquet")
        self._source, self._content = source, binary_file(source).getvalue()
        with library_errors(WHAT):
            self._file = parquet.ParquetFile(binary_file(source), page_checksum_verification=True)
            schema, self.n_rows = self._file.schema_arrow, self._file.metadata.num_rows
        self._limit = Size.limit_for(len(self._content))
        self._types = schema.types
        partition = {k: v for k, v in source.partition.items() if k not in schema.names}
        self.names: list[str] = [*schema.names, *partition]
        self._constants = dict(enumerate(map(_typed, partition.values()), len(schema)))

    def table(self, tree_columns: list[int]) -> Table:
        types: dict[int | None, str] = {}
        for place, kind in enumerate(self._types):
            if self._arrow.types.is_nested(kind):
                types[place] = "json"
            elif "string" in str(kind):
                types[place] = "text"
        types |= {place: "text" for place, value in self._constants.items() if type(value) is str}
        layout = Layout("", self.names, len(self.names), 1, tree_columns, 0, False)
        return Table(self._source.name, layout, self._rows, types)

    def documents(self) -> Documents:
        places = [p for p, name in enumerate(self.names) if not name.startswith(PANDAS_INDEX)]
        arrays, keys = self._arrays(places), [self.names[place] for place in places]

        def entries() -> Iterator[Entry]:
            for start in range(0, self.n_rows, ROWS_A_BATCH):
                columns = [_values(array.slice(start, ROWS_A_BATCH)) for array in arrays]
                for line, values in enumerate(zip(*columns, strict=True), start + 1):
                    try:
                        yield line, Document.of(dict(zip(keys, values, strict=True)))
                    except FormatError as error:
                        yield line, error

        return Documents(entries)

    def with_written_trees(self) -> list[int]:
        """The columns of text whose first cells are trees in a notation."""
        found, last_cells = [], []
        for place, kind in enumerate(self._types):
            is_text = "string" in str(kind) or "binary" in str(kind)
            if is_text and not self._arrow.types.is_nested(kind):
                rows = [Row(0, [cell], "", True) for cell in self._first_cells(place) if cell]
                if layout_of(rows, "", Hints()).tree_columns and holds_trees(rows, 0):
                    found.append(place)
                last_cells += [row.cells[0] for row in rows[-1:]]
        for cell in () if found else last_cells:
            refuse_foreign(cell)
        return found

    def with_explicit_trees(self, request: Request) -> list[int]:
        """The nested columns that spell explicit trees, unless that leaves other data out."""
        keys = {request.option("label_key"), request.option("children_key")}
        is_struct = self._arrow.types.is_struct
        found = [
            place
            for place, kind in enumerate(self._types)
            if is_struct(kind) and keys <= {field.name for field in kind}
        ]
        others = {name for place, name in enumerate(self.names) if place not in found}
        return found if known_to_be_explicit(request) or others <= {*RESERVED_KEYS, "name"} else []

    def _rows(self, tree_places: Sequence[int], other_places: Places) -> list[Row]:
        places = sorted({*tree_places, *(place for place in other_places if place is not None)})
        arrays = self._arrays(places)
        columns = [[""] * self.n_rows] * (places[-1] + 1)
        for place, array in zip(places, arrays, strict=True):
            columns[place] = list(map(_cell, _values(array)))
        rows = enumerate(zip(*columns, strict=True), 1)
        return [Row(line, list(cells), "", True) for line, cells in rows if any(cells)]

    def _leaves(self, places: Sequence[int]) -> list[int]:
        """Parquet stores each scalar field of a nested column as a column of its own."""
        names = {self.names[place] for place in places}
        return [
            leaf for leaf, path in enumerate(self._file.reader.column_paths) if path[0] in names
        ]

    def _size(self, places: Sequence[int]) -> Size:
        with library_errors(WHAT):
            size = decoded_size(
                self._content, self._file.metadata, self._leaves(places), self._limit
            )
        return Size(max(size.n_cells, self.n_rows), size.n_bytes)

    def _first_cells(self, place: int) -> list[str]:
        if not self._size([place]).fits(self._limit):
            return []
        with library_errors(WHAT):
            groups = range(self._file.num_row_groups)
            batches = self._file.reader.iter_batches(ROWS_PROBED, groups, self._leaves([place]))
            for batch in batches:
                if batch.column(0).null_count < len(batch):
                    return list(map(text_of, batch.column(0).to_pylist()))
        return []

    def _arrays(self, places: Sequence[int]) -> list[Any]:
        self._size(places).check(self._limit, "the data")
        names = [self.names[place] for place in places]
        stored = [p for p, name in enumerate(self.names[: len(self._types)]) if name in names]
        with library_errors(WHAT):
            read = self._file.reader.read_all(self._leaves(places), use_threads=False)
            arrays = dict(zip(stored, read.columns, strict=True))
            if stored and read.num_rows != self.n_rows:
                raise FormatError("the number of rows is not the one that the file states")
        constants = self._constants.items()
        arrays |= {place: self._arrow.repeat(value, self.n_rows) for place, value in constants}
        return [arrays[place] for place in places]


def _typed(value: str | None) -> str | int | None:
    """A partition's value."""
    is_integer = value and INTEGER.fullmatch(value) and not CODE.match(value) and len(value) < 19
    return int(value) if value and is_integer else value


def _values(array: Any) -> list[Any]:
    with library_errors(WHAT):
        try:
            return list(array.to_pylist(maps_as_pydicts="lossy"))
        except (OverflowError, ValueError):  # Python's times hold neither nanoseconds nor far years
            return list(array.cast("string").to_pylist())


def _cell(value: Any) -> str:
    """A nested value as its JSON. Parquet fills in with nulls the keys that a record lacks."""
    if not isinstance(value, dict | list):
        return text_of(value)
    text = json.dumps(value, default=_plain)
    return json.dumps(json.loads(text, object_hook=_without_nulls)) if "null" in text else text


def _plain(value: Any) -> Any:
    if isinstance(value, Decimal):
        return int(value) if value == int(value) else float(value)
    return value.total_seconds() if hasattr(value, "total_seconds") else text_of(value)


def _without_nulls(members: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in members.items() if value is not None}
