"""Foreseeing the pages on which HTML's parsing rules take quadratic time or memory.

The rules search the open elements at each tag, and they copy each unclosed formatting tag into
every later block. The parser cannot be stopped halfway, so a sketch of those rules goes first,
and says up to where the parser should be tried before it is given the whole page.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache

from ktesn.formats.errors import FormatError

COPY_LENGTH = 16  # attributes are copied too, so each such length of them counts as a copy
MAX_ATTRIBUTES = 1000  # the parser compares each with all the others
FIRST_DOUBTFUL_DEPTH = 625  # doubled five times, it is the limit

_ATTRIBUTES = r"""(?:[^>=]++|=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+))*+"""
ATTRIBUTE = re.compile(r"""([^\s/=]++)\s*+(?:=\s*+(?:"[^"]*+"?|'[^']*+'?|\S*+))?""")
_RAW_TEXT = "script|style|textarea|title|xmp|iframe|noembed|noframes"
TAG = re.compile(
    rf"""<!--(?:-?>|.*?(?:--!?>|\Z))
    | <({_RAW_TEXT})(?=[\s/>]){_ATTRIBUTES}(?:(?<=/)>|.*?(?:</\1(?=[\s/>])|\Z))
    | <(/?)([a-z][^\s/>]*+)({_ATTRIBUTES})>?
    | <[!?/][^>]*+""",
    re.VERBOSE | re.DOTALL | re.ASCII | re.IGNORECASE,
)


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


NEVER_OPEN = _names(
    "area base basefont bgsound br col colgroup embed frame hr image img input keygen link meta "
    "param source track wbr html head body"
)
FORMATTING = _names("a b big code em font i nobr s small strike strong tt u")
HEADINGS = _names("h1 h2 h3 h4 h5 h6")
BLOCKS = HEADINGS | _names(
    "address article aside blockquote center dd details dir div dl dt fieldset figcaption figure "
    "footer form header hgroup hr li listing main menu nav ol p pre search section summary ul"
)
TABLE_PARTS = _names("caption tbody td tfoot th thead tr")
CELLS = _names("applet caption marquee object td template th")  # formatting stays inside them
HOLD_HTML = _names("foreignobject desc mi mo mn ms mtext annotation-xml")  # in SVG and MathML
SCOPES = CELLS | HOLD_HTML | _names("table select")
SPECIAL = BLOCKS | TABLE_PARTS | SCOPES | _names("button noscript")
LEAVE_SVG = BLOCKS | FORMATTING | _names("br img span table")
# An end tag closes nothing beyond the innermost element of some group.
GROUPS = {
    " special": SPECIAL,
    " special in a list": SPECIAL - _names("address div p"),
    " scope": SCOPES,
    " button": SCOPES | {"button"},
    " list": SCOPES | {"ol", "ul"},
    " table": _names("table template"),
    " foreign": _names("svg math"),
    " html": LEAVE_SVG | HOLD_HTML,
    " heading": HEADINGS,
    " term": _names("dd dt"),
}


def doubtful_places(page: str, max_copies: int) -> Iterator[int]:
    """The places where the depth seems to have doubled. Too many copies are refused at once."""
    sketch, max_depth = _Sketch(), FIRST_DOUBTFUL_DEPTH
    merged: dict[str, set[str]] = {"html": set(), "body": set()}
    for tag in TAG.finditer(page):
        _, closes, name, attributes = tag.groups()
        name = name and name.lower()
        if attributes and (len(attributes) > 2 * MAX_ATTRIBUTES or name in merged):
            # A second <body> gives its attributes to the first.
            names = merged.get(name, set())
            names.update(ATTRIBUTE.findall(attributes))
            if len(names) > MAX_ATTRIBUTES:
                raise FormatError(f"passes the limit of {MAX_ATTRIBUTES:,} attributes an element")
        if name and closes:
            sketch.end(name)
        elif name:
            sketch.start(name, attributes)
        if sketch.pending and not page.startswith("<", tag.end()):
            sketch.reopen()
        if len(sketch.open) > max_depth:
            max_depth *= 2
            yield tag.end()
        if sketch.copies > max_copies:
            raise FormatError(
                f"its unclosed formatting tags, such as <b>, make over {max_copies:,} copies of "
                "tags and attributes, which is the limit for a page of its length"
            )


@lru_cache(1024)
def _keys_of(name: str) -> list[str]:
    return [name, *(group for group, names in GROUPS.items() if name in names)] if name else []


class _Sketch:
    """The open elements, and the formatting tags that a block's end has closed for a while."""

    def __init__(self) -> None:
        self.open: list[tuple[str, str]] = []  # each name and its attributes
        self.pending: dict[str, list[str]] = {}  # their attributes by name, the innermost first
        self.copies = 0
        self._places: defaultdict[str, list[int]] = defaultdict(lambda: [-1])  # by name and group
        self._pending_outside: list[dict[str, list[str]]] = []  # for each open cell

    def start(self, name: str, attributes: str) -> None:
        if name not in LEAVE_SVG and self._innermost(" foreign") > self._innermost(" html"):
            if not attributes.endswith("/"):
                self._push(name, attributes)
            return
        if name in BLOCKS:
            if name in ("li", "dd", "dt"):
                self._close("li" if name == "li" else " term", " special in a list")
            self._close("p", " button")
        elif name in TABLE_PARTS:
            if self._innermost(" table") < 0:
                return
            parent = self._innermost("tr") if name in ("td", "th") else -1
            self._pop_to(max(parent, self._innermost(" table")) + 1)
        elif name == "table":
            self._close(name, " scope")
        else:
            in_ruby = name in ("rp", "rt") and self._innermost("ruby") >= 0
            if in_ruby or name in ("a", "button", "nobr", "option"):
                self.end(name)
            if self.pending:
                self.reopen()
        if not (name in NEVER_OPEN or (name in ("svg", "math") and attributes.endswith("/"))):
            self._push(name, attributes)

    def end(self, name: str) -> None:
        if name in self.pending:
            self.pending[name].pop()
            if not self.pending[name]:
                del self.pending[name]
        elif self.open and self.open[-1][0] == name:
            self._pop()
        elif name in ("tr", "tbody") and self._innermost(name) < self._innermost(" table"):
            self._pop_to(self._innermost(" table") + 1)  # its start tag may be left out
        elif name == "table" or name in TABLE_PARTS:
            self._close(name, " table")
        elif name in SPECIAL:
            barrier = {"p": " button", "li": " list"}.get(name, " scope")
            self._close(" heading" if name in HEADINGS else name, barrier)
        elif name in FORMATTING and self._innermost(" scope") < self._innermost(name):
            if not self._close(name, " special"):  # as in <b><p></b>, where the <p> stays open
                self.open[self._places[name].pop()] = ("", "")
        else:
            self._close(name, " special")

    def reopen(self) -> None:
        """Of equal tags, the rules remember three."""
        for name, tags in self.pending.items():
            for attributes, count in Counter(reversed(tags)).items():
                for _ in range(min(count, 3)):
                    self.copies += 1 + len(attributes) // COPY_LENGTH
                    self._push(name, attributes)
        self.pending = {}

    def _innermost(self, key: str) -> int:
        return self._places[key][-1]

    def _push(self, name: str, attributes: str) -> None:
        for key in _keys_of(name):
            self._places[key].append(len(self.open))
        self.open.append((name, attributes))
        if name in CELLS:
            self._pending_outside.append(self.pending)
            self.pending = {}

    def _close(self, key: str, barrier: str) -> bool:
        place = self._places[key][-1]
        if place < 0 or place < self._innermost(barrier):
            return False
        self._pop_to(place + 1)
        self._pop()
        return True

    def _pop_to(self, depth: int) -> None:
        while len(self.open) > depth:
            name, attributes = self._pop()
            if name in FORMATTING:
                self.pending.setdefault(name, []).append(attributes)

    def _pop(self) -> tuple[str, str]:
        name, _ = element = self.open.pop()
        for key in _keys_of(name):
            self._places[key].pop()
        if name in CELLS:
            self.pending = self._pending_outside.pop()
        return element
