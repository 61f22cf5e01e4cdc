"""JSON and JSON Lines: any document as a tree of its keys, explicit trees, or trees in a field."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from ktesn.formats._builder import Builder
from ktesn.formats._scanner import Scanner
from ktesn.formats.collector import Collector
from ktesn.formats.errors import FormatError, excerpt, listing
from ktesn.formats.notations import OneLiners
from ktesn.formats.source import Source

EXPLICIT_KEYS = {"label", "children", "name", "id", "target"}
Fields = dict[Any, int]


class Document(NamedTuple):
    """A document's values, numbered as they start. Flat lists take a tenth of nested ones' room."""

    kinds: list[str]  # such as "array" or "null"
    keys: list[Any]  # None outside an object
    texts: list[Any]  # None for an object or array
    ends: Sequence[int]  # the number after each value's last descendant

    def members(self, value: int) -> list[int]:
        members, ends = [], self.ends
        member, end = value + 1, ends[value]
        while member < end:
            members.append(member)
            member = ends[member]
        return members

    def records(self) -> Iterable[tuple[int | None, int]]:
        """An array's items with their places, or else the whole document."""
        return enumerate(self.members(0)) if self.kinds[0] == "array" else [(None, 0)]

    def fields(self, value: int) -> Fields:
        """An object's members by their keys. Of a repeated key, the last counts."""
        fields, (kinds, keys, _, ends) = {}, self
        member, end = value + 1, ends[value] if kinds[value] == "object" else 0
        while member < end:
            fields[keys[member]] = member
            member = ends[member]
        return fields

    def scalar(self, value: int | None) -> str | None:
        if value is None or self.kinds[value] == "null":
            return None
        is_nan = self.kinds[value] == "number" and self.texts[value] == "NaN"  # Python's missing
        return None if is_nan else self.texts[value]


Documents = Iterator[tuple[int | None, Document]]  # each with its line


def whole_file(source: Source, out: Collector) -> Documents:
    scanner = Scanner(source.text, out.nodes)
    if not scanner.more():
        return
    try:
        document = _parse(scanner)
    except FormatError:
        out.record(scanner.line)
        raise
    yield None, document


def each_line(source: Source, out: Collector) -> Documents:
    for number, line in source.lines():
        with out.record(number):
            yield number, _parse(Scanner(line, out.nodes))


def has_a_document_a_line(source: Source) -> bool:
    """Whether the first of several lines leaves no document open."""
    lines = [line for _, line in islice(source.lines(), 2)]
    if len(lines) < 2:
        return False
    try:
        _parse(Scanner(lines[0], Builder()))
    except FormatError:
        return lines[0][0] not in "[{" and lines[1][0] + lines[1][-1] in ("{}", "[]")
    return True


def _parse(scanner: Scanner) -> Document:
    document = Document(*scanner.json())
    scanner.finish()
    return document


def read(split: Callable[[Source, Collector], Documents], source: Source, out: Collector) -> None:
    explicit, values = out.option("explicit"), out.option("values", False)
    tree_column, target_column, name_column = (
        out.option(f"{part}_column") for part in ("tree", "target", "name")
    )
    columns = [None if c is None else str(c) for c in (tree_column, target_column, name_column)]
    tree_key, target_key, name_key = columns
    if target_key is not None and target_key == tree_key:
        raise ValueError(f"{target_key!r} cannot hold both the trees and their targets")
    strings = OneLiners([], out)
    out.expects_targets = target_key is not None
    for line, document in split(source, out):
        if explicit is None:
            ahead = split(source, Collector(skip_bad=True))
            documents = [document] if line is None else (later for _, later in ahead)
            explicit = _are_explicit(_roots(documents, tree_key))
        has_records = explicit or any(columns)
        for item, record in document.records() if has_records else [(None, 0)]:
            with out.record(line, item=item):
                fields = document.fields(record) if has_records else {}
                if explicit and target_key is None and tree_key != "target" and "target" in fields:
                    target_key, out.expects_targets = "target", True
                name = document.scalar(fields[name_key]) if name_key in fields else None
                if explicit and name_key is None and ("name" in fields or "id" in fields):
                    name = document.scalar(fields.get("name")) or document.scalar(fields.get("id"))

                tree = record if tree_key is None else _tree_field(document, fields, tree_key)
                if tree_key is not None and document.kinds[tree] == "string":
                    strings.add(document.texts[tree])
                elif explicit:
                    out.nodes.unfold(tree, partial(_describe_explicit, document))
                else:
                    # The target must not leak into the tree that predicts it.
                    hidden = {target_key, name_key} - {None} if tree == record else set()
                    out.nodes.unfold(tree, partial(_describe_keys, document, tree, hidden, values))
                out.keep(name=name, target=document.scalar(fields.get(target_key)))


def _tree_field(document: Document, fields: Fields, key: str) -> int:
    if key not in fields or document.kinds[fields[key]] == "null":
        raise FormatError(f"there is no {excerpt(key)}; the keys are {listing(list(fields))}")
    return fields[key]


def _roots(documents: Iterable[Document], key: str | None) -> Iterator[tuple[Document, Fields]]:
    for document in documents:
        for _, record in document.records():
            fields = document.fields(record)
            yield document, document.fields(fields[key]) if key in fields else fields


def _are_explicit(roots: Iterator[tuple[Document, Fields]]) -> bool:
    """Whether nodes have both "label" and "children" as keys, or are all bare explicit leaves."""
    labelled, branching, bare = False, False, True
    for document, fields in roots:
        if not (labelled or branching or fields.keys() & {"label", "children"}):
            return False
        labelled |= "label" in fields
        bare &= fields.keys() <= EXPLICIT_KEYS
        if "children" in fields:
            branching = True
            children = document.members(fields["children"])
            labelled |= any("label" in document.fields(child) for child in children)
        if labelled and branching:
            return True
    return labelled and bare


def _describe_keys(
    document: Document, root: int, hidden: set[Any], values: bool, value: int | str
) -> tuple[str, list[Any]]:
    if isinstance(value, str):
        return value, []
    kinds, keys, texts, _ = document
    label = kinds[value] if value == root or keys[value] is None else keys[value]
    if texts[value] is not None:
        return label, [texts[value]] if values else []
    members = document.members(value)
    if kinds[value] == "object":  # the order of keys means nothing in JSON
        members.sort(key=keys.__getitem__)
    return label, [m for m in members if keys[m] not in hidden] if value == root else members


def _describe_explicit(document: Document, value: int) -> tuple[str, list[int]]:
    kinds, _, texts, _ = document
    if texts[value] is not None and kinds[value] != "null":
        return texts[value], []
    fields = document.fields(value)
    label = document.scalar(fields.get("label"))
    way_out = "to read the document as a tree of its keys, pass explicit=False (--no-explicit)"
    if label is None:
        raise FormatError(f'a node has no "label"; {way_out}')
    if len(fields) < len(document.members(value)):
        raise FormatError(f"the node {excerpt(label)} has a key twice")
    if "children" not in fields:
        return label, []
    if kinds[fields["children"]] not in ("array", "null"):
        raise FormatError(f'the "children" of {excerpt(label)} are not an array; {way_out}')
    return label, document.members(fields["children"])
