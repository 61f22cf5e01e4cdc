"""XML, as the tree of its elements. Expat streams it, so depth is unlimited."""

import re
from collections import Counter
from collections.abc import Callable
from html.entities import html5
from typing import Any
from xml.parsers import expat

from ktesn.io.collector import Collector
from ktesn.io.errors import FormatError, excerpt, too_long
from ktesn.io.options import Reading
from ktesn.io.readers.elements import Elements, elements_for
from ktesn.io.source import Source

# XML allows nothing before its declaration, but editors and templates leave blank lines there.
LEADING_SPACE = re.compile(rb"(?:\xef\xbb\xbf)?\s+(?=<)")
DECLARED_ENCODING = re.compile(
    rb"""(?:\xef\xbb\xbf)?\s*<\?xml\s[^>]*?encoding\s*=\s*["']([\w.:-]+)"""
)
BAD_BYTES = expat.errors.codes[expat.errors.XML_ERROR_INVALID_TOKEN]
MAX_NAMESPACE_LENGTH = 500  # it is repeated in the name of each of its elements
MAX_DECLARED_ATTRIBUTES = 200  # Expat goes through them at each use of the element


def read(source: Source, reading: Reading, out: Collector) -> None:
    elements = elements_for(reading, out, is_html=False)
    if _read(source, out, elements, bool(reading.namespaces), has_html_entities=False):
        out.depends_on(reading, "namespaces")


def read_xhtml(source: Source, reading: Reading, out: Collector) -> None:
    """With the labels that the same page has as HTML."""
    out.note(Reading(namespaces=False))
    elements = elements_for(reading, out, is_html=True)
    _read(source, out, elements, namespaces=False, has_html_entities=True)


def _read(
    source: Source, out: Collector, elements: Elements, namespaces: bool, has_html_entities: bool
) -> bool:
    """Say whether any element has a namespace."""
    used: set[str] = set()

    def open_element(name: str, attributes: Any) -> None:
        uri, _, local = name.rpartition("}")
        elements.open(f"{{{name}" if uri and namespaces else local, attributes)
        if uri:
            used.add(uri)

    stream(
        source, out, open_element, lambda name: elements.close(), elements.text, has_html_entities
    )
    elements.keep()
    return bool(used)


def stream(
    source: Source,
    out: Collector,
    on_start: Callable[[str, dict[str, str]], None],
    on_end: Callable[[str], None],
    on_text: Callable[[str], None] | None,
    has_html_entities: bool = False,
) -> None:
    """Pass each tag to a handler, with its name as `namespace}local`."""
    document, encoding = _document(source)
    space = match[0] if (match := LEADING_SPACE.match(document)) else b""

    def declare_namespace(prefix: str | None, uri: str | None) -> None:
        if uri and len(uri) > MAX_NAMESPACE_LENGTH:
            raise too_long("namespace", uri, MAX_NAMESPACE_LENGTH)

    def declare_attribute(element: str, *_: Any) -> None:
        declared[element] += 1
        if declared[element] > MAX_DECLARED_ATTRIBUTES:
            raise FormatError(
                f"the DTD passes the limit of {MAX_DECLARED_ATTRIBUTES} attributes an element"
            )

    def declare_entity(name: str, is_parameter: bool, value: str | None, *_: Any) -> None:
        # With a default handler set, Expat hands references to it and expands none.
        parser.DefaultHandler = refuse_hidden_elements
        if not is_parameter:
            if value and re.search(r"&(?!#|(amp|lt|gt|quot|apos);)", value):
                raise FormatError(f"the entity {excerpt(name)} holds others, and none is expanded")
            if value is None or "<" in value:
                hiding.add(f"&{name};")

    def refuse_hidden_elements(text: str) -> None:
        if text in hiding:
            raise FormatError(f"the entity {excerpt(text)} may hold elements, and is not expanded")

    hiding: set[str] = set()
    declared: Counter[str] = Counter()
    parser = expat.ParserCreate(encoding, "}", intern=None)
    parser.UseForeignDTD(has_html_entities)  # which is not read, so &nbsp; is no error
    parser.specified_attributes = True
    parser.StartNamespaceDeclHandler = declare_namespace
    parser.StartElementHandler, parser.EndElementHandler = on_start, on_end
    parser.CharacterDataHandler = on_text
    if has_html_entities and on_text:
        parser.SkippedEntityHandler = lambda name, _: on_text(html5.get(f"{name};", ""))
    parser.AttlistDeclHandler = declare_attribute
    parser.EntityDeclHandler = declare_entity
    try:
        parser.Parse(document[len(space) :], True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        out.record(parser.CurrentLineNumber + space.count(b"\n"))
        raise FormatError(_cause(error)) from None


def _document(source: Source) -> tuple[bytes, str | None]:
    """The bytes for Expat and their encoding. Python knows many more encodings than Expat."""
    document = source.document
    if isinstance(document, bytes):
        if not (declared := DECLARED_ENCODING.match(document)):
            return document, None
        try:
            document = document.decode(name := declared[1].decode())
        except (LookupError, UnicodeError):
            raise FormatError(
                f"cannot use the declared encoding {excerpt(name)}; name one with encoding="
            ) from None
    return document.encode("utf-8", "surrogatepass"), "utf-8"


def _cause(error: Exception) -> str:
    if isinstance(error, FormatError):
        return str(error)
    if not isinstance(error, expat.ExpatError):
        return "cannot use the declared encoding; name one with encoding="
    if error.code == BAD_BYTES:
        return "not well-formed XML; if it is not UTF-8, name its encoding with encoding="
    return expat.ErrorString(error.code)
