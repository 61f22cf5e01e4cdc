"""JSON and JSON Lines: any document as a tree of its keys, explicit trees, or trees in a field."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from operator import itemgetter
from typing import Any

from ktesn.formats._scanner import Scanner
from ktesn.formats.collector import Collector
from ktesn.formats.errors import FormatError, excerpt, listing
from ktesn.formats.notations import OneLiners
from ktesn.formats.source import Source

# A key or None, a kind such as "array", and a scalar's text or a list of values.
Value = tuple[str | None, str, Any]
Documents = Iterator[tuple[int | None, Value]]  # each with its line
EXPLICIT_KEYS = {"label", "children", "name", "id", "target"}


def whole_file(source: Source, out: Collector) -> Documents:
    scanner = Scanner(source.text, out.nodes)
    if not scanner.more():
        return
    try:
        document = scanner.json()
        scanner.finish()
    except FormatError:
        out.record(scanner.line)
        raise
    yield None, document


def each_line(source: Source, out: Collector) -> Documents:
    for number, line in source.lines():
        with out.record(number):
            scanner = Scanner(line, out.nodes)
            document = scanner.json()
            scanner.finish()
            yield number, document


def read(
    split: Callable[[Source, Collector], Documents],
    source: Source,
    out: Collector,
    *,
    explicit: bool | None = None,
    values: bool = False,
    tree_column: str | int | None = None,
    target_column: str | int | None = None,
    name_column: str | int | None = None,
    notation: str | None = None,
    words: bool = True,
    linkage: str = "label",
) -> None:
    columns = [None if c is None else str(c) for c in (tree_column, target_column, name_column)]
    tree_key, target_key, name_key = columns
    strings = OneLiners(notation, words=words, linkage=linkage)
    out.expects_targets = target_key is not None
    for line, document in split(source, out):
        if explicit is None:
            explicit = _looks_explicit(document, tree_key, source.text)
        has_records = explicit or any(columns)
        for item, record in _items(document) if has_records else [(None, document)]:
            with out.record(line, item=item):
                fields = _fields(record) if has_records else {}
                if explicit and target_key is None and "target" in fields:
                    target_key, out.expects_targets = "target", True
                name = _scalar(fields, name_key)
                if explicit and name_key is None:
                    name = _scalar(fields, "name") or _scalar(fields, "id")

                tree = record if tree_key is None else _tree_field(fields, tree_key)
                if tree_key is not None and tree[1] == "string":
                    strings.add(tree[2], out.nodes)
                elif explicit:
                    out.nodes.walk(tree, _describe_explicit)
                else:
                    # The target must not leak into the tree that predicts it.
                    root = _without(tree, {target_key, name_key} if tree is record else set())
                    out.nodes.walk(root, partial(_describe_keys, values=values))
                out.keep(name=name, target=_scalar(fields, target_key))


def _items(document: Value) -> Iterable[tuple[int | None, Value]]:
    return enumerate(document[2]) if document[1] == "array" else [(None, document)]


def _fields(value: Value) -> dict[Any, Value]:
    return {member[0]: member for member in value[2]} if value[1] == "object" else {}


def _scalar(fields: dict[Any, Value], key: str | None) -> str | None:
    _, kind, content = fields.get(key, (key, "null", None))
    is_nan = kind == "number" and content == "NaN"  # how Python writes a missing value
    return None if kind in ("object", "array", "null") or is_nan else content


def _tree_field(fields: dict[Any, Value], key: str) -> Value:
    if key not in fields or fields[key][1] == "null":
        raise FormatError(f"there is no {excerpt(key)}; the keys are {listing(list(fields))}")
    return fields[key]


def _without(value: Value, keys: set[str | None]) -> Value:
    _, kind, content = value
    return None, kind, [m for m in content if m[0] not in keys] if kind == "object" else content


def _looks_explicit(document: Value, tree_key: str | None, text: str) -> bool:
    _, first = next(iter(_items(document)), (None, document))
    fields = _fields(first if tree_key is None else _fields(first).get(tree_key, first))
    if tree_key in fields and _scalar(fields, tree_key):
        return False
    if "label" not in fields:
        return "children" in fields and '"label"' in text
    return '"children"' in text or fields.keys() <= EXPLICIT_KEYS


def _describe_keys(value: Value, values: bool) -> tuple[str, list[Value]]:
    key, kind, content = value
    if isinstance(content, str):
        content = [(content, kind, [])] if values else []
    elif kind == "object":  # the order of keys means nothing in JSON
        content = sorted(content, key=itemgetter(0))
    return kind if key is None else key, content


def _describe_explicit(value: Value) -> tuple[str, list[Value]]:
    if isinstance(value[2], str) and value[1] != "null":
        return value[2], []
    fields = _fields(value)
    label = _scalar(fields, "label")
    if label is None:
        raise FormatError(
            'a node has no "label"; to read the document as a tree of its keys, '
            "pass explicit=False (--no-explicit)"
        )
    if len(fields) < len(value[2]):
        raise FormatError(f"the node {excerpt(label)} has a key twice")
    _, kind, children = fields.get("children", (None, "null", None))
    if kind not in ("array", "null"):
        raise FormatError(f'the "children" of {excerpt(label)} are not an array')
    return label, children if kind == "array" else []
