"""HTML, as the tree of elements that a browser builds from it."""

import re
from contextlib import suppress
from typing import Any

from ktesn.formats import xml
from ktesn.formats._builder import Builder
from ktesn.formats.collector import Collector
from ktesn.formats.errors import FormatError
from ktesn.formats.html_growth import doubtful_places, too_many_elements
from ktesn.formats.source import Source, suffix_of

MAX_DEPTH = 20_000  # below <body>
FREE_ELEMENTS = 250_000  # a page may have these, and one more for each of its characters
XML_DECLARATION = re.compile(r"\s*<\?xml\s")


def read(source: Source, out: Collector) -> None:
    suffix = suffix_of(source.name)
    if suffix == ".xhtml":
        xml.read_xhtml(source, out)
        return
    # Tags are ASCII, so any encoding that extends ASCII will do. UTF-16, with its NULs, will not.
    page = source.document
    if isinstance(page, bytes):
        page = source.text if b"\0" in page[:64] else page.decode("utf-8-sig", "replace")
    # A browser goes by the extension. Without one, a page that says it is XML and is, is XHTML.
    if suffix not in (".html", ".htm") and XML_DECLARATION.match(page):
        size = out.nodes.size
        with suppress(FormatError):
            xml.read_xhtml(source, out)
            return
        out.nodes.truncate(size)
        out.record()

    max_elements = FREE_ELEMENTS + len(page)
    for end in doubtful_places(page, max_elements):
        _add_page(page[:end], max_elements, Builder())
    _add_page(page, max_elements, out.nodes)
    out.keep()


def _add_page(page: str, max_elements: int, nodes: Builder) -> None:
    try:
        from selectolax.lexbor import LexborHTMLParser
    except ImportError:
        raise ValueError("reading HTML needs selectolax: pip install 'ktesn[html]'") from None

    def describe(element: tuple[Any, int]) -> tuple[str, list[Any]]:
        node, depth = element
        if depth > MAX_DEPTH:
            raise FormatError(f"passes the limit of {MAX_DEPTH:,} HTML tags open at once")
        if nodes.size >= max_size:
            raise too_many_elements(max_elements)
        return node.tag, [(child, depth + 1) for child in node.iter() if child.is_element_node]

    max_size = nodes.size + max_elements
    nodes.unfold((LexborHTMLParser(page.encode("utf-8", "replace")).root, -1), describe)
