"""HTML, as the tree of elements that a browser builds from it."""

import re
from collections import Counter
from typing import Any

from ktesn.formats.collector import Collector
from ktesn.formats.errors import FormatError
from ktesn.formats.source import Source

MAX_OPEN_TAGS = 20_000
NEED_NO_END_TAG = (
    "area|base|br|col|embed|hr|img|input|link|meta|param|source|track|wbr"
    "|a|dd|dt|li|option|p|rp|rt|tbody|td|th|tr"
)
TAG = re.compile(rf"<(/?)(?!(?:{NEED_NO_END_TAG})[\s/>])([a-z][^\s/<>]*+)([^<>]*+)>")


def read(source: Source, out: Collector) -> None:
    try:
        from selectolax.lexbor import LexborHTMLParser
    except ImportError:
        raise ValueError("reading HTML needs selectolax: pip install 'ktesn[html]'") from None

    # Tags are ASCII, so any encoding that extends ASCII will do. UTF-16, with its NULs, will not.
    page = source.document
    if isinstance(page, bytes):
        page = source.text if b"\0" in page[:64] else page.decode("utf-8-sig", "replace")
    _refuse_deep_nesting(page)
    out.nodes.walk(LexborHTMLParser(page.encode("utf-8", "replace")).root, _describe)
    out.keep()


def _describe(node: Any) -> tuple[str, list[Any]]:
    return node.tag, [child for child in node.iter() if child.is_element_node]


def _refuse_deep_nesting(page: str) -> None:
    """HTML's parsing rules search the open elements at each tag, which is quadratic in depth."""
    open_tags: Counter[str] = Counter()
    depth = 0
    for closes, name, rest in TAG.findall(page.lower()):
        if closes and not open_tags[name]:
            continue
        if rest.endswith("/") and (open_tags["svg"] or open_tags["math"] or name == "svg"):
            continue  # only there does the slash of <path/> close the tag
        step = -1 if closes else 1
        open_tags[name] += step
        depth += step
        if depth > MAX_OPEN_TAGS:
            raise FormatError(f"passes the limit of {MAX_OPEN_TAGS:,} HTML tags open at once")
