"""HTML, as the tree of elements that a browser builds from it."""

import re
from codecs import BOM_UTF8
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ktesn.io.collector import Collector
from ktesn.io.errors import FormatError
from ktesn.io.options import Reading
from ktesn.io.readers import xml
from ktesn.io.readers.elements import Elements, PlainElements, elements_for
from ktesn.io.request import Request
from ktesn.io.source import Source, suffix_of

MAX_DEPTH = 20_000  # below <body>
MAX_ATTRIBUTES = 1000  # the parser compares each with all the others
FREE_COPIES = 250_000  # a page may make these, and one more for each 8 of its characters
COPY_LENGTH = 16  # attributes are copied too, so each such length of them counts as a copy

XML_DECLARATION = re.compile(r"\s*<\?xml\s")
ATTRIBUTE = re.compile(r"""([^\s/=]++)\s*+(?:=\s*+(?:"[^"]*+"?|'[^']*+'?|\S*+))?""")
TAG = re.compile(
    r"""<!--(?:-?>|.*?(?:--!?>|\Z)) | <(script|style)[\s>].*?(?:</\1|\Z)
    | <(/?)([a-z][^\s/>]*+)((?:[^>=]++|=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+))*+)""",
    re.VERBOSE | re.DOTALL | re.ASCII | re.IGNORECASE,
)
FORMATTING = re.compile("b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u")
# These often lack an end tag, and never lie directly in each other, not even within SVG.
FLAT = {"br", "hr", "img", "meta", "p"}


def settle(source: Source, request: Request) -> Reading:
    """A model that says nothing of details was trained without them."""
    default = request.model is None or bool(request.model.details)
    return request.settle(details=request.given.get("details", default))


def read(source: Source, reading: Reading, out: Collector) -> None:
    suffix = suffix_of(source.name)
    if suffix == ".xhtml":
        xml.read_xhtml(source, reading, out)
        return
    page = source.decoded("replace")  # tags are ASCII, so any encoding that extends it will do
    # A browser goes by the extension. Without one, a page that says it is XML and is, is XHTML.
    if suffix not in (".html", ".htm") and XML_DECLARATION.match(page):
        size = out.nodes.size
        with suppress(FormatError):
            xml.read_xhtml(source, reading, out)
            return
        out.nodes.truncate(size)
        out.record()

    if reading.details:
        page = _as_declared(source) or page
    for end in _doubtful_places(page):
        _add_page(page[:end], PlainElements(Collector(out.request)))
    elements = elements_for(reading, out, is_html=True)
    _add_page(page, elements)
    elements.keep()


def _parsed(page: bytes, **options: Any) -> Any:
    try:
        from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser
    except ImportError:
        raise ValueError("reading HTML needs selectolax: pip install 'ktesn[html]'") from None

    # With events, each <option> searches all the others, and may be copied.
    return LexborHTMLParser(page, options=LexborDocumentOptions.WO_EVENTS, **options)


def _as_declared(source: Source) -> str | None:
    """The page in the encoding that it declares, unless a mark or the caller has named one."""
    document = source.content
    if isinstance(document, str) or source.encoding or document.startswith(BOM_UTF8):
        return None
    # After <plaintext>, the parser only decodes. The tags must pass the limits first.
    return _parsed(b"<plaintext>" + document, encoding=True).body.text()


def _doubtful_places(page: str) -> Iterator[int]:
    """Where so many tags lack their end tag that the page may be too deep up to there.

    HTML's rules search the open elements at each tag, and may copy an unclosed formatting tag at
    any later tag of its table cell. The parser cannot be stopped halfway, so this count goes first.
    """
    unclosed: defaultdict[str, list[str]] = defaultdict(list)  # their attributes, by name
    merged: dict[str, set[str]] = {"html": set(), "body": set()}  # a second <body> joins the first
    cells, loads = [Counter[str]()], [0]  # what each open table's cell may copy, at what cost
    depth, doubtful, copies = 0, MAX_DEPTH, 0
    for tag in TAG.finditer(page):
        _, closes, name, attributes = tag.groups()
        if not (name := name and name.lower()):
            continue
        if len(attributes) > 2 * MAX_ATTRIBUTES or name in merged:
            (names := merged.get(name, set())).update(ATTRIBUTE.findall(attributes))
            if len(names) > MAX_ATTRIBUTES:
                raise FormatError(f"passes the limit of {MAX_ATTRIBUTES:,} attributes an element")
        if name == "table" and not closes:
            cells.append(Counter())
            loads.append(0)
        elif len(cells) > 1 and name in ("table", "td", "th"):
            cells[-1:], loads[-1:] = ([], []) if name == "table" else ([Counter()], [0])
        step = -bool(unclosed[name]) if closes else int(name not in FLAT)
        if step > 0:
            unclosed[name].append(attributes)
        elif step < 0:
            attributes = unclosed[name].pop()
        depth += step
        if FORMATTING.fullmatch(name):
            before = cells[-1][name + attributes]
            cells[-1][name + attributes] = after = max(before + step, 0)
            # Of equal tags, the rules remember three.
            loads[-1] += (min(after, 3) - min(before, 3)) * (1 + len(attributes) // COPY_LENGTH)
        elif (copies := copies + loads[-1]) > FREE_COPIES + len(page) // 8:
            raise FormatError(
                "its unclosed formatting tags, such as <b>, pass the limit for a page of its length"
            )
        if depth > doubtful:
            doubtful += max(MAX_DEPTH, doubtful // 4)
            yield tag.end()


def _add_page(page: str, elements: Elements) -> None:
    root = _parsed(page.encode("utf-8", "replace")).root
    path, on_text = [root.parent.mem_id], elements.text
    for node in root.traverse(include_text=bool(on_text)):
        is_element = node.is_element_node
        if not (is_element or node.is_text_node):
            continue
        parent = node.parent.mem_id
        while path[-1] != parent:
            path.pop()
            elements.close()
        if is_element:
            if len(path) > MAX_DEPTH + 2:
                raise FormatError(f"passes the limit of {MAX_DEPTH:,} HTML tags open at once")
            path.append(node.mem_id)
            elements.open(node.tag, node.attributes if on_text else {})
        elif on_text:
            on_text(node.text_content)
    for _ in path[1:]:
        elements.close()
