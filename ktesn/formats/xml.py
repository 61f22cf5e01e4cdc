"""XML, as the tree of its elements. Expat streams it, so depth is unlimited."""

import re
from typing import Any
from xml.parsers import expat

from ktesn.formats.collector import Collector
from ktesn.formats.errors import FormatError, excerpt
from ktesn.formats.source import Source

# XML allows nothing before its declaration, but editors and templates leave blank lines there.
LEADING_SPACE = re.compile(rb"(?:\xef\xbb\xbf)?\s+(?=<)")
BAD_BYTES = expat.errors.codes[expat.errors.XML_ERROR_INVALID_TOKEN]


def read(source: Source, out: Collector, *, namespaces: bool = True) -> None:
    document, encoding = source.document, None
    if isinstance(document, str):
        document, encoding = document.encode("utf-8", "surrogatepass"), "utf-8"
    space = match[0] if (match := LEADING_SPACE.match(document)) else b""

    def open_element(name: str, attributes: Any) -> None:
        uri, _, local = name.rpartition("}")
        out.nodes.open(f"{{{name}" if uri and namespaces else local)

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
    parser = expat.ParserCreate(encoding, "}")
    parser.StartElementHandler = open_element
    parser.EndElementHandler = lambda name: out.nodes.close()
    parser.EntityDeclHandler = declare_entity
    try:
        parser.Parse(document[len(space) :], True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        out.record(parser.CurrentLineNumber + space.count(b"\n"))
        raise FormatError(_cause(error)) from None
    out.keep()


def _cause(error: Exception) -> str:
    if isinstance(error, FormatError):
        return str(error)
    if not isinstance(error, expat.ExpatError):
        return "cannot use the declared encoding; name one with encoding= (--encoding)"
    if error.code == BAD_BYTES:
        return "not well-formed XML; if it is not UTF-8, name its encoding (--encoding)"
    return expat.ErrorString(error.code)
