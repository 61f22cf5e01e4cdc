"""Workbooks and Parquet files, whose cells go through the same code as those of CSV."""

import io
import json
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

from ktesn._utils.extras import require
from ktesn.io import table
from ktesn.io.collector import Collector
from ktesn.io.errors import FormatError, listing
from ktesn.io.layout import Layout, layout_of
from ktesn.io.readers.json import read_lines
from ktesn.io.rows import Row, without_empty_end
from ktesn.io.source import MAX_BYTES, Source

MAX_CELLS = 50_000_000
FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Z]+)(\d+)["'][^>]*+(?<!/)>""")


def format_of(content: bytes | str) -> str | None:
    if isinstance(content, str):
        return None
    if content[:4] == b"PAR1" == content[-4:]:
        return "parquet"
    if content.startswith(b"PK\3\4"):
        is_workbook = b"xl/workbook." in content or b"opendocument.spreadsheet" in content[:200]
    else:
        is_workbook = content[:4] == b"\xd0\xcf\x11\xe0" and b"W\0o\0r\0k\0b\0" in content
    return "workbook" if is_workbook else None


def read_workbook(source: Source, out: Collector) -> None:
    calamine = require("python_calamine", "excel")
    with _library_errors("workbook"):
        _check_extent(file := _file(source))
        book = calamine.CalamineWorkbook.from_filelike(file)
        sheets = [s.name for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
        chosen = [n for at, n in enumerate(sheets) if str(out.option("sheet")) in (n, str(at))]
        grids = {
            name: _rows(book.get_sheet_by_name(name).to_python(skip_empty_area=False))
            for name in chosen[:1] or sheets
        }
    layouts = {name: layout_of(rows, "", table.tree_name(out)) for name, rows in grids.items()}
    found = [name for name, layout in layouts.items() if layout.tree_columns]
    found = found or [name for name, rows in grids.items() if rows][:1]
    if len(found) > 1 or ("sheet" in out.given and not chosen):
        problem = "has no such sheet" if "sheet" in out.given else "has trees on several sheets"
        raise ValueError(
            f"{source.name} {problem}; choose with sheet= (--sheet) among {listing(found)}"
        )
    if found:
        out.settle("sheet", name := found[0])
        table.read_rows(source.name, layouts[name], lambda _: layouts[name].body(grids[name]), out)


def read_parquet(source: Source, out: Collector) -> None:
    arrow, parquet = require("pyarrow", "parquet"), require("pyarrow.parquet", "parquet")
    with _library_errors("Parquet file"):
        file = parquet.ParquetFile(_file(source), page_checksum_verification=True)
        about = file.metadata
        n_bytes = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
        _check_size(about.num_rows * len(file.schema_arrow), n_bytes)
        columns = file.read(use_threads=False)
        # Python's datetime holds neither nanoseconds nor far years.
        plain = (
            c.cast("string") if arrow.types.is_timestamp(c.type) else c for c in columns.columns
        )
        values = [column.to_pylist(maps_as_pydicts="lossy") for column in plain]
    header, rows = columns.column_names, zip(*values, strict=True)
    if {out.option("label_key", "label"), out.option("children_key", "children")} <= set(header):
        lines = (_text(dict(zip(header, row, strict=True))) for row in rows)  # explicit trees
        read_lines(Source(source.name, "\n".join(lines)), out)
        return
    types = {}
    for place, kind in enumerate(columns.schema.types):
        if arrow.types.is_nested(kind):
            types[place] = "json"
        elif "string" in str(kind):
            types[place] = "text"
    body = _rows(rows)
    found, nested = layout_of(body, "", "").tree_columns, [p for p in types if types[p] == "json"]
    found = nested if set(found) <= set(nested) else found
    layout = Layout("", header, len(header), 1, found, 0, False)
    if body:
        table.read_rows(source.name, layout, lambda _: body, out, types)


def _file(source: Source) -> io.BytesIO:
    if isinstance(source.content, str):
        raise FormatError("this format is binary, so open its file with 'rb'")
    return io.BytesIO(source.content)


@contextmanager
def _library_errors(what: str) -> Iterator[None]:
    try:
        yield
    except (FormatError, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in Rust is no Exception
        raise FormatError(f"cannot read this {what}: {error}") from None


def _check_extent(file: io.BytesIO) -> None:
    """The library lays out every cell up to the furthest, and ends the process if it cannot."""
    if zipfile.is_zipfile(file):
        archive = zipfile.ZipFile(file)
        _check_size(0, sum(member.file_size for member in archive.infolist()))
        for name in filter(lambda name: "worksheets/" in name, archive.namelist()):
            cells = FILLED_CELL.findall(archive.read(name))
            widths = map(_column_number, {letters for letters, _ in cells})
            _check_size(max(widths, default=0) * max((int(n) for _, n in cells), default=0), 0)
    file.seek(0)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1][:9]))


def _check_size(n_cells: int, n_bytes: int) -> None:
    if n_cells > MAX_CELLS or n_bytes > MAX_BYTES:
        raise FormatError(
            f"passes the limit of {MAX_CELLS:,} cells, up to the last row and column in use, "
            f"or of {MAX_BYTES:,} bytes, decompressed"
        )


def _rows(grid: Iterable[Iterable[Any]]) -> list[Row]:
    texts = (without_empty_end(list(map(_text, cells))) for cells in grid)
    return [Row(line, cells, "", True) for line, cells in enumerate(texts, 1) if cells]


def _text(cell: Any) -> str:
    """As CSV would have it. Parquet fills in with nulls the keys that a record lacks."""
    if isinstance(cell, dict | list):
        text = json.dumps(cell, default=_plain)
        if "null" in text:
            text = json.dumps(json.loads(text, object_hook=_without_nulls))
        return text
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return str(int(cell))
    return "" if cell is None else str(_plain(cell)).strip()


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace")
    if isinstance(value, Decimal):
        return float(value)
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def _without_nulls(members: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in members.items() if value is not None}
