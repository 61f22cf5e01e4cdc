"""JSON and JSON Lines, as the documents from which `records` reads trees."""

import re
from collections.abc import Iterator
from itertools import islice

from ktesn.io._document import Document
from ktesn.io._scanner import Scanner
from ktesn.io.documents import NO_NODES, document_of
from ktesn.io.errors import FormatError
from ktesn.io.records import Documents, Entry
from ktesn.io.request import Request
from ktesn.io.source import Source
from ktesn.io.wrappers import refuse_wrapped

OBJECT_AHEAD, DOCUMENT_AHEAD = re.compile(rb"(?=\{)"), re.compile(rb"(?=[{[])")
UP_TO_UNINDENTED_OBJECT = re.compile(rb"(?s).*?^(?=\{)", re.MULTILINE)


def load_documents(source: Source, request: Request) -> Documents:
    """One document, or several that follow each other."""
    scanner = Scanner(source.text, NO_NODES)
    entries: list[Entry] = []
    while scanner.more():
        line, is_object = scanner.line, scanner.take(OBJECT_AHEAD) is not None
        try:
            document = Document(*scanner.json())
            if scanner.more() and scanner.take(DOCUMENT_AHEAD) is None:
                scanner.finish()
            entries.append((line, document))
        except FormatError as error:
            entries.append((scanner.line, error))
            if not is_object or scanner.take(UP_TO_UNINDENTED_OBJECT) is None:
                break
    if len(entries) == 1 and isinstance(only := entries[0][1], Document):
        refuse_wrapped(only, request)
        entries = [(None, only)]
    return Documents(lambda: iter(entries))


def load_lines(source: Source, request: Request) -> Documents:
    """A document a line."""

    def entries() -> Iterator[Entry]:
        for number, line in source.lines():
            try:
                yield number, document_of(line)
            except FormatError as error:
                yield number, error

    return load_documents(source, request) if _is_indented(source) else Documents(entries)


def _is_indented(source: Source) -> bool:
    """Whether the first document spreads over lines, as `jq` and `mongoexport --pretty` write."""
    lines = [line for _, line in islice(source.lines(), 2)]
    return len(lines) == 2 and lines[0] + lines[1][0] in ('{"', "[{")


def has_a_document_a_line(source: Source) -> bool:
    """Whether the first of several lines leaves no document open."""
    lines = [line for _, line in islice(source.lines(), 2)]
    if len(lines) < 2:
        return False
    try:
        document_of(lines[0])
    except FormatError:
        return lines[0][0] not in "[{" and lines[1][0] + lines[1][-1] in ("{}", "[]")
    return not lines[1].endswith(("{", "["))
