"""JSON and JSON Lines: a tree a document, or records that hold a tree beside its target."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, islice

from ktesn.io._document import Document
from ktesn.io._scanner import Scanner
from ktesn.io.annotations import ID_KEYS, TARGET_KEYS
from ktesn.io.collector import PLAIN, Collector
from ktesn.io.documents import (
    JsonTrees,
    Value,
    are_explicit,
    document_of,
    known_to_be_explicit,
    scanned,
)
from ktesn.io.errors import FormatError, excerpt, listing
from ktesn.io.notations import TEXTS_PROBED, OneLiners, documents_in, is_tree
from ktesn.io.options import COLUMNS, Column
from ktesn.io.source import Source

WHOLE = ""  # as the trees' key, the record itself


def read_document(source: Source, out: Collector) -> None:
    scanner = Scanner(source.text, out.nodes)
    if not scanner.more():
        return
    try:
        document = scanned(scanner)
    except FormatError:
        out.record(scanner.line)
        raise
    items = _items(document, out, is_file=True)
    records = Records(lambda: ((document, record) for _, record in items), out)
    for item, record in items:
        with out.record(item=item):
            records.keep(document, record)


def read_lines(source: Source, out: Collector) -> None:
    def ahead() -> Iterator[Value]:
        for document, _ in documents_in(line for _, line in source.lines()):
            yield from ((document, record) for _, record in _items(document, out))

    records = Records(ahead, out)
    for number, line in source.lines():
        with out.record(number):
            document = document_of(line)
            if document.kinds[0] != "array":
                records.keep(document, 0)
                continue
            for item, record in _items(document, out.turn_to(PLAIN)):
                with out.record(number, item=item):
                    records.keep(document, record)


def has_a_document_a_line(source: Source) -> bool:
    """Whether the first of several lines leaves no document open."""
    lines = [line for _, line in islice(source.lines(), 2)]
    if len(lines) < 2:
        return False
    try:
        document_of(lines[0])
    except FormatError:
        return lines[0][0] not in "[{" and lines[1][0] + lines[1][-1] in ("{}", "[]")
    return True


def _items(
    document: Document, out: Collector, is_file: bool = False
) -> list[tuple[int | None, int]]:
    """An array's items with their places, if they are records, or else the whole document."""
    if document.kinds[0] != "array":
        return [(None, 0)]
    items, explicit = document.members(0), known_to_be_explicit(out)
    if explicit is None:
        explicit = are_explicit(((document, item) for item in items), out)
    has_columns = any(out.columns("tree_column").values()) or out.given.keys() & COLUMNS
    splits = explicit or has_columns
    if (
        not splits
        and is_file
        and 2 * sum(document.kinds[i] == "object" for i in items) > len(items)
    ):
        splits = out.deciding("records", True)
    return list(enumerate(items)) if splits else [(None, 0)]


class Records:
    """Reads records whose keys, like a table's columns, are named or found from the first few."""

    def __init__(self, ahead: Callable[[], Iterator[Value]], out: Collector) -> None:
        self._out = out
        first = list(islice(ahead(), TEXTS_PROBED))
        self._first = [(document, document.fields(record)) for document, record in first]

        def roots(key: str) -> Iterator[Value]:
            later = islice(ahead(), len(first), None) if len(first) == TEXTS_PROBED else ()
            for document, record in chain(first, later):
                if (root := document.fields(record).get(key) if key else record) is not None:
                    yield document, root

        columns = out.columns("tree_column")
        keys = {view: self._tree_key(view, column) for view, column in columns.items()}
        self._taken = set(keys.values()) - {WHOLE}
        out.turn_to(PLAIN)
        self._target, name, self._group = map(self._named, COLUMNS)
        if self._target in self._taken:
            raise ValueError(f"{self._target!r} cannot hold both the trees and their targets")
        hidden = [] if self._taken else list(filter(None, [self._target, name, self._group]))
        self._views = {}
        for view, key in keys.items():
            texts = (doc.scalar(fields.get(key)) for doc, fields in self._first) if key else ()
            trees = JsonTrees(roots(key), out.turn_to(view), hidden)
            self._views[view] = key, trees, OneLiners(list(filter(None, texts)), out)
        self._find_defaults(name, is_explicit=not self._taken and trees.explicit)

    def add(self, document: Document, record: int) -> None:
        fields = document.fields(record) if self._taken else {}
        for view, (key, trees, strings) in self._views.items():
            if view:
                self._out.turn_to(view)
            if not key:
                trees.add(document, record)
            elif key not in fields or document.kinds[fields[key]] == "null":
                raise FormatError(f"there is no {excerpt(key)}; the keys are {listing([*fields])}")
            elif document.kinds[fields[key]] == "string":
                strings.add(document.texts[fields[key]])
            else:
                trees.add(document, fields[key])

    def keep(self, document: Document, record: int) -> None:
        self.add(document, record)
        fields, target, group = document.fields(record), self._target, self._group
        names = [document.scalar(fields[key]) for key in self._names if key in fields]
        self._out.keep(
            name=next(filter(None, names), None) if names else None,
            target=target and (document.scalar(fields.get(target)) or ""),
            is_text=target in fields and document.kinds[fields[target]] == "string",
            group=group and (document.scalar(fields.get(group)) or ""),
        )

    def _count(self, key: str) -> int:
        """How many of the first records have a scalar under the key."""
        return sum(
            key in fields and doc.texts[fields[key]] is not None for doc, fields in self._first
        )

    def _tree_key(self, view: str, key: Column | None) -> str:
        out = self._out.turn_to(view)
        is_there = key == WHOLE or any(str(key) in fields for _, fields in self._first)
        if key is None or not (is_there or view or "tree_column" in out.given):
            key = self._guess_tree_key() if out.option("records", True) else None
            if key:
                out.settle("records", True, decisive=True)
        if key is not None:
            out.settle("tree_column", str(key))
        return WHOLE if key is None else str(key)

    def _guess_tree_key(self) -> str | None:
        """The key "tree", where a record holds little else. Other keys need stronger evidence."""
        holders: Counter[str] = Counter()
        is_flat = True
        for document, fields in self._first:
            for key, value in fields.items():
                if key == "tree" or (key != "children" and _is_surely_tree(document, value)):
                    holders[key] += document.texts[value] is None or is_tree(document.texts[value])
                else:
                    is_flat &= document.texts[value] is not None
        keys = [key for key, count in holders.items() if 2 * count > len(self._first)]
        has_targets = "target_column" in self._out.given or any(map(self._count, TARGET_KEYS))
        if "tree" in keys and (is_flat or has_targets):
            return "tree"
        if is_flat and len(keys) > 1 and "label" not in self._first[0][1]:
            raise ValueError(
                "the records have trees under several keys; choose with tree_column= "
                f"(--tree-column) among {listing(keys)}, or take each whole with records=False"
            )
        if is_flat and has_targets and len(keys) == 1:
            return keys[0]
        return WHOLE if "tree" in holders else None

    def _named(self, option: str) -> str | None:
        """The key that was given, or that had this part in records like these."""
        out = self._out
        if (column := out.option(option)) is None:
            return None
        key = str(column)
        if option in out.given or (self._count(key) and (self._taken or key in out.like.hidden)):
            out.settle(option, key)
            return key
        return None

    def _find_defaults(self, name: str | None, is_explicit: bool) -> None:
        out, is_record = self._out, self._taken or is_explicit
        label_key = out.option("label_key", "label")
        if is_explicit and self._target == label_key:
            raise ValueError(
                f"{label_key!r} holds the nodes' labels; to take the roots' as targets, "
                "pass targets='root' (--targets root)"
            )
        taken = self._taken | {label_key}
        heeds = is_record or out.option("records", True)
        if self._target is None and heeds:
            least = 1 if is_record else len(self._first) / 2
            keys = (key for key in TARGET_KEYS if key not in taken)
            self._target = next((key for key in keys if 0 < self._count(key) >= least), None)
        usual = ["name", *ID_KEYS] if is_record else ID_KEYS if heeds else []
        self._names = [name] if name else [k for k in usual if k not in {*taken, self._target}]


def _is_surely_tree(document: Document, value: int) -> bool:
    if document.kinds[value] == "string":
        text = document.texts[value]
        return text.count("(") > 1 and text[0] not in "{[" and is_tree(text)
    return document.fields(value).keys() >= {"label", "children"}
