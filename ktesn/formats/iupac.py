"""Glycans in IUPAC-condensed notation, one a line: `Gal(b1-4)[Fuc(a1-3)]GlcNAc`."""

import re

from ktesn.formats._builder import Builder
from ktesn.formats.collector import Collector
from ktesn.formats.errors import FormatError, excerpt
from ktesn.formats.glycans import Residue, add_glycan, spelling
from ktesn.formats.source import Source

_ANOMER = r"[abABαβ?]?[\d?]"
_DASH = "[-–→]"
LINKAGE = re.compile(rf"\(({_ANOMER}){_DASH}([\d?/]*|[NOS])\)")
# The reducing end may show an anomer that is linked to nothing, as in GlcNAc(b1-
OPEN_END = re.compile(rf"\((?:{_ANOMER}){_DASH}[\d?]?\)?$")
SHORT_LINKAGE = re.compile(rf"[abαβ][\d?]{_DASH}[\d?]")
TOKEN = re.compile(
    r"""[][] | \([^][()]*\) | \s+
    | (?: [\w?/.'+–→-] | (?<=\d),(?=\d) )++  # a residue, such as Neu5,9Ac2
    | (?P<stray>.)""",
    re.VERBOSE,
)


def read(source: Source, out: Collector, *, linkage: str = "label") -> None:
    for number, line in source.lines():
        with out.record(number):
            add_tree(line, out.nodes, linkage=linkage)
            out.keep()


def add_tree(text: str, nodes: Builder, *, linkage: str = "label") -> None:
    tokens = _tokens(OPEN_END.sub("", text.strip()))
    # The root comes last, so read backwards. Each residue hangs from the one before it.
    parent = root = _residue(tokens)
    forks: list[Residue] = []
    while tokens:
        token = tokens.pop()
        if token == "]":
            forks.append(parent)
        elif token == "[":
            if parent is forks[-1]:
                raise FormatError("a branch in [ ] is empty")
            parent = forks.pop()
        elif bond := LINKAGE.fullmatch(token):
            child = _residue(tokens)
            child.link(*bond.groups())
            parent.children.append(child)
            parent = child
        else:
            raise FormatError(f"expected a linkage such as (b1-4) at {excerpt(token)}")
    add_glycan(root, linkage, nodes)


def _tokens(text: str) -> list[str]:
    tokens = []
    open_at: list[int] = []
    for match in TOKEN.finditer(text):
        token, place = match[0], match.start() + 1
        if token == "{":
            raise FormatError("a part in { } has no known place in the tree")
        if token == "(":
            raise FormatError(f"the '(' at character {place} is never closed")
        if token == ")" or (token == "]" and not open_at):
            raise FormatError(f"the {token!r} at character {place} closes nothing")
        if match["stray"]:
            raise FormatError(f"the {token!r} at character {place} is no part of a glycan")
        if token == "[":
            open_at.append(place)
        elif token == "]":
            open_at.pop()
        if not token.isspace():
            tokens.append(token)
    if open_at:
        raise FormatError(f"the '[' at character {open_at[-1]} is never closed")
    return tokens


def _residue(tokens: list[str]) -> Residue:
    name = tokens.pop() if tokens else ""
    if not name or name[0] in "[](":
        raise FormatError("a residue is missing" + (f" after {excerpt(name)}" if name else ""))
    if SHORT_LINKAGE.search(name):
        raise FormatError(f"write the linkages of {excerpt(name)} in brackets, as in Gal(b1-4)Glc")
    return Residue(spelling(name))
