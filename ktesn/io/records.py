"""Records: JSON's documents, Parquet's rows and Python's dictionaries, which are all read alike.

A record is a tree itself, or holds one or several beside its target, name and group.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from ktesn.io._document import Document
from ktesn.io.annotations import ID_KEYS
from ktesn.io.collector import Collector
from ktesn.io.documents import JsonTrees, Value, are_explicit, known_to_be_explicit
from ktesn.io.errors import FormatError, excerpt, listing
from ktesn.io.notations import TEXTS_PROBED, adder_of
from ktesn.io.options import COLUMNS, Reading
from ktesn.io.record_keys import settle_keys
from ktesn.io.request import Request

# A document's line, or None if it is the whole file; and the document, or why there is none.
Entry = tuple[int | None, Document | FormatError]


class Documents(NamedTuple):
    entries: Callable[[], Iterator[Entry]]  # from the start, each time


def settle(documents: Documents, request: Request) -> Reading:
    split = _splits_arrays(documents, request)

    def records() -> Iterator[Value]:
        for _, document in documents.entries():
            if isinstance(document, Document):
                is_split = split and document.kinds[0] == "array"
                yield from ((document, item) for item in (document.members(0) if is_split else [0]))

    reading = settle_keys(records, request)
    return reading if split is None else replace(reading, split=split)


def read(documents: Documents, reading: Reading, out: Collector) -> None:
    records = Records(reading, out)
    splits = bool(reading.views or reading.tree_column) if reading.split is None else reading.split
    for line, document in documents.entries():
        with out.record(line):
            if isinstance(document, FormatError):
                raise document
            if not (splits and document.kinds[0] == "array"):
                records.keep(document, 0)
                continue
            for item, record in enumerate(document.members(0)):
                with out.record(line, item=item):
                    records.keep(document, record)


def _splits_arrays(documents: Documents, request: Request) -> bool | None:
    """Whether a document that is an array holds several records. None if none is an array."""
    if "split" in request.given:
        return request.given["split"]
    for line, document in islice(documents.entries(), TEXTS_PROBED):
        if isinstance(document, Document) and document.kinds[0] == "array":
            return _holds_records(document, request, is_whole_file=line is None)
    return None


def _holds_records(array: Document, request: Request, is_whole_file: bool) -> bool:
    items, tree_keys = array.members(0), request.columns("tree_column").values()
    if request.like.arrays:  # the model's trees were arrays, which only its key sets apart
        return any(key in array.fields(item) for item in items[:1] for key in tree_keys)
    explicit = known_to_be_explicit(request)
    if explicit is None:
        explicit = are_explicit(((array, item) for item in items), request)
    if explicit or any(tree_keys) or request.given.keys() & COLUMNS:
        return True
    are_objects = 2 * sum(array.kinds[item] == "object" for item in items) > len(items)
    return is_whole_file and are_objects and request.option("records")


class Records:
    """Adds the trees of records, as a finished Reading says."""

    def __init__(self, reading: Reading, out: Collector) -> None:
        self._out = out
        self._views = [
            (view, str(own.tree_column or ""), own, JsonTrees(own, out), adder_of(own, out))
            for view, own in reading.each_view()
        ]
        tree_keys = {key for _, key, *_ in self._views if key}
        self._has_tree_keys = bool(tree_keys)
        self._target, name, self._group = (
            None if (key := getattr(reading, option)) is None else str(key) for option in COLUMNS
        )
        usual: tuple[str, ...] = ID_KEYS if reading.records else ()
        usual = ("name", *ID_KEYS) if tree_keys or reading.explicit else usual
        taken = {*tree_keys, reading.label_key, self._target}
        self._name_keys = [name] if name else [key for key in usual if key not in taken]

    def add(self, document: Document, record: int) -> None:
        fields = document.fields(record) if self._has_tree_keys else {}
        for view, key, reading, trees, add_string in self._views:
            if view:
                self._out.turn_to(view)
            if not key:
                trees.add(document, record)
            elif key not in fields or document.kinds[fields[key]] == "null":
                raise FormatError(f"there is no {excerpt(key)}; the keys are {listing([*fields])}")
            elif document.kinds[fields[key]] == "string":
                add_string(document.texts[fields[key]])
            elif reading.explicit is None:
                raise FormatError(f"{excerpt(key)} is no string, as it is in the first records")
            else:
                trees.add(document, fields[key])

    def keep(self, document: Document, record: int) -> None:
        self.add(document, record)
        fields, target, group = document.fields(record), self._target, self._group
        names = [document.scalar(fields[key]) for key in self._name_keys if key in fields]
        self._out.keep(
            name=next(filter(None, names), None) if names else None,
            target=target and (document.target(fields.get(target)) or ""),
            is_text=target in fields and document.kinds[fields[target]] == "string",
            group=group and (document.scalar(fields.get(group)) or ""),
        )
