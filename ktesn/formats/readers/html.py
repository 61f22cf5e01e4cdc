"""HTML, as the tree of elements that a browser builds from it."""

import re
from contextlib import suppress
from typing import Any

from ktesn.formats._builder import Builder
from ktesn.formats.collector import Collector
from ktesn.formats.errors import FormatError
from ktesn.formats.readers import xml
from ktesn.formats.readers.html_growth import doubtful_places
from ktesn.formats.source import Source, suffix_of

MAX_DEPTH = 20_000  # below <body>
FREE_COPIES = 250_000  # a page may make these, and one more for each 8 of its characters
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

    for end in doubtful_places(page, FREE_COPIES + len(page) // 8):
        _add_page(page[:end], Builder())
    _add_page(page, out.nodes)
    out.keep()


def _add_page(page: str, nodes: Builder) -> None:
    try:
        from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser
    except ImportError:
        raise ValueError("reading HTML needs selectolax: pip install 'ktesn[html]'") from None

    # With events, each <option> searches all the others, and may be copied.
    options = LexborDocumentOptions.WO_EVENTS
    root: Any = LexborHTMLParser(page.encode("utf-8", "replace"), options=options).root
    path = [root.parent.mem_id]
    for element in root.traverse():
        if not element.is_element_node:
            continue
        parent = element.parent.mem_id
        while path[-1] != parent:
            path.pop()
            nodes.close()
        if len(path) > MAX_DEPTH + 2:
            raise FormatError(f"passes the limit of {MAX_DEPTH:,} HTML tags open at once")
        path.append(element.mem_id)
        nodes.open(element.tag)
    for _ in path[1:]:
        nodes.close()
