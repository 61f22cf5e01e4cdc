"""JSON and JSON Lines: a tree a document, or records that hold a tree beside its target."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, islice

from ktesn.formats._document import Document
from ktesn.formats._scanner import Scanner
from ktesn.formats.annotations import ID_KEYS, TARGET_KEYS
from ktesn.formats.collector import Collector
from ktesn.formats.documents import (
    JsonTrees,
    Value,
    are_explicit,
    document_of,
    known_to_be_explicit,
    scanned,
)
from ktesn.formats.errors import FormatError, excerpt, listing
from ktesn.formats.notations import TEXTS_PROBED, OneLiners, documents_in, is_tree
from ktesn.formats.source import Source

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
            for item, record in _items(document, out):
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
    has_columns = out.option("tree_column") or any("_column" in name for name in out.given)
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
                root = document.fields(record).get(key) if key else record
                if root is not None:
                    yield document, root

        self._key = key = self._tree_key()
        self._target, self._name = self._named("target_column"), self._named("name_column")
        if key and key == self._target:
            raise ValueError(f"{key!r} cannot hold both the trees and their targets")
        hidden = [] if key else filter(None, [self._target, self._name])
        self._trees = JsonTrees(roots(key), out, hidden)
        texts = (doc.scalar(fields.get(key)) for doc, fields in self._first) if key else ()
        self._strings = OneLiners(list(filter(None, texts)), out)
        self._find_defaults()

    def add(self, document: Document, record: int) -> None:
        key = self._key
        fields = document.fields(record) if key else {}
        if not key:
            self._trees.add(document, record)
        elif key not in fields or document.kinds[fields[key]] == "null":
            raise FormatError(f"there is no {excerpt(key)}; the keys are {listing(list(fields))}")
        elif document.kinds[fields[key]] == "string":
            self._strings.add(document.texts[fields[key]])
        else:
            self._trees.add(document, fields[key])

    def keep(self, document: Document, record: int) -> None:
        self.add(document, record)
        fields = document.fields(record)
        names = (document.scalar(fields.get(key)) for key in self._names)
        target = fields.get(self._target) if self._target else None
        self._out.keep(name=next(filter(None, names), None), target=document.scalar(target))

    def _count(self, key: str) -> int:
        """How many of the first records have a scalar under the key."""
        return sum(
            key in fields and doc.texts[fields[key]] is not None for doc, fields in self._first
        )

    def _tree_key(self) -> str:
        out = self._out
        key = out.option("tree_column")
        is_there = any(str(key) in fields for _, fields in self._first)
        if key is None or not (is_there or key == WHOLE or "tree_column" in out.given):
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
        if option in out.given or (self._count(key) and (self._key or key in out.like.hidden)):
            out.settle(option, key)
            return key
        return None

    def _find_defaults(self) -> None:
        out, is_record = self._out, self._key or self._trees.explicit
        if (
            self._trees.explicit
            and not self._key
            and self._target == out.option("label_key", "label")
        ):
            raise ValueError(
                f"{self._target!r} holds the nodes' labels; to take the roots' as targets, "
                "pass targets='root' (--targets root)"
            )
        heeds = is_record or out.option("records", True)
        if self._target is None and heeds:
            least = 1 if is_record else len(self._first) / 2
            keys = (key for key in TARGET_KEYS if key != self._key)
            self._target = next((key for key in keys if 0 < self._count(key) >= least), None)
        out.expects_targets = self._target is not None
        usual = ["name", *ID_KEYS] if is_record else ID_KEYS if heeds else []
        taken = self._key, self._target, out.option("label_key")
        self._names = [self._name] if self._name else [key for key in usual if key not in taken]


def _is_surely_tree(document: Document, value: int) -> bool:
    if document.kinds[value] == "string":
        text = document.texts[value]
        return text.count("(") > 1 and text[0] not in "{[" and is_tree(text)
    return document.fields(value).keys() >= {"label", "children"}
