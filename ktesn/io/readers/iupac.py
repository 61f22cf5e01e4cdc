"""Glycans in IUPAC notation, one a line: `Gal(b1-4)[Fuc(a1-3)]GlcNAc`.

The extended form, `b-D-Galp-(1-4)-D-Glcp`, gives the tree of the condensed one.
"""

import re
from functools import lru_cache

from ktesn.io.collector import Collector
from ktesn.io.errors import FormatError, excerpt
from ktesn.io.options import Reading
from ktesn.io.readers.glycans import (
    KETOSES,
    SPELLINGS,
    STEMS,
    USUALLY_L,
    Residue,
    absorb,
    add_glycan,
    spelling,
)
from ktesn.io.source import Source

_FORM = "[abABαβ?]"
_ANOMER = rf"{_FORM}?[\d?]|{_FORM}"
_DASH = "(?:<?->|[-–→↔])"
LINKAGE = re.compile(
    rf"\((?:(?P<anomer>{_ANOMER}){_DASH}(?P<position>[abαβ]?[\d?/]*|\d[abαβ]|[NOS])"
    r"|(?P<form>[abαβ?])(?P<carbon>[\d?])|-(?P<site>[\d?][\d/]*))\)"
)
# The reducing end may show an anomer that is linked to nothing, as in GlcNAc(b1-
OPEN_END = re.compile(rf"\((?:{_ANOMER}){_DASH}[\d?]?\)?$")
TOKEN = re.compile(
    r"""[][{}] | \([^][()]*\) | \s+
    | (?: [\w?/.'+–→-] | (?<=\d),(?=\d[\w,-]) )++  # a residue, such as Neu5,9Ac2
    | (?P<stray>.)""",
    re.VERBOSE,
)
# What may stand before a linkage without an anomer, as in HSO3(-3)Gal, by its condensed name.
SUBSTITUENTS = {"S": "S", "P": "P", "Me": "Me", "Ac": "Ac", "CH3": "Me", "CH3CO": "Ac"}
SUBSTITUENTS |= dict.fromkeys(["HSO3", "SO3", "SO3H", "SO4", "HSO4", "Su"], "S")
SUBSTITUENTS |= dict.fromkeys(["H2PO3", "HPO3", "PO3", "PO3H2", "PO4"], "P")
OPENER = {"]": "[", "}": "{"}

# CSDB leaves out the dashes: bDGalp(1-4)bDGlcp
IS_EXTENDED = re.compile(
    rf"[-–](?:\(|(?<=[])].)|(?<=\b[abαβ]-)[DL]-)|[DL](?<=\b[abαβ].){STEMS}[pf]"
)
EXTENDED_NAME = re.compile(
    rf"(?:([abαβ?])(?:lpha|eta)?(?:-|(?=[DL]{STEMS})))?(?:([DL?])(?:-|(?<=[abαβ].)))?(.+)"
)
FORM_AFTER_NAME = re.compile(r"(.+?)(-?[abαβ])")  # Galβ(1-4)Glc, but not QuiNAla
PYRANOSE = re.compile(rf"({STEMS})p(?:2(?=N))?")
# Galb1-4Glc or Galb4Glc, and the count of a repeat in [...]3Gal
SEVERAL_RESIDUES = re.compile(
    rf"[abαβ][\d?]{_DASH}[\d?]|{STEMS}\w{{0,12}}?[abαβ?][\d?]{STEMS}|^(?:n|\d+){STEMS}"
)
ONE_SUGAR = re.compile(
    rf"""(?: [abαβDL]- | gro- | [DLc] | [\d,]*[de] | [\d,]+-[Aa]nhydro-? ){{0,5}}
    (?: Hep(?={STEMS}) )?
    (?: {STEMS} | Aco | Cym | Erw | Fus | Gro | Ins | Ole | Pau | Suc
      | (?i: {STEMS} ) (?= Hex | Hep | Oct | Non ) )
    (?: -? (?: Hex | Hep | Pen | Oct | Non | AltNon ) )? [pf]?
    (?: (?: \d (?:,\d)+ [A-Z][a-z]{{0,3}} \d          # 5,9Ac2
          | [\d,/?]* (?!{STEMS}) [A-Z][a-z]{{0,3}}    # NAc, 6S
          | [\d,]+ (?: en | lactone ) ) )*+
    (?: (?: -\d )? -? (?: ol | (?: ur | ulos )? (?: onic | aric ) | ulo (?: se )? ) )*+""",
    re.VERBOSE,
)


def read(source: Source, reading: Reading, out: Collector) -> None:
    for number, line in source.lines():
        with out.record(number):
            add_tree(line, reading, out)
            out.keep()


def add_tree(text: str, reading: Reading, out: Collector) -> None:
    add_glycan(_root(text), reading, out)


def is_glycan(text: str) -> bool:
    if not LINKAGE.search(text):
        return is_one_sugar(text)
    try:
        _root(text)
    except FormatError:
        return False
    return True


def _root(text: str) -> Residue:
    extended = bool(IS_EXTENDED.search(text))
    tokens = _tokens(OPEN_END.sub("", text.strip()))
    # The root comes last, so read backwards. Each residue hangs from the one before it.
    parent = root = _residue(tokens, extended)
    forks: list[Residue] = []
    groups: dict[Residue, Residue] = {}  # each substituent's sugar
    while tokens:
        token = tokens.pop()
        if token == "]":
            forks.append(parent)
        elif token == "}":  # a part whose place is unknown, which may lack a linkage: {6P}
            forks.append(parent)
            parent = root
            if tokens[-1][0] not in "[]{}(":
                tokens.append("(?-?)")
        elif token in ("[", "{"):
            if parent is forks[-1]:
                raise FormatError("a branch in [ ] is empty")
            parent = forks.pop()
        elif bond := LINKAGE.fullmatch(token):
            child = _residue(tokens, extended)
            child.link(*_ends(bond, child))
            if bond["site"] and child.name in SUBSTITUENTS:
                child.name, groups[child] = SUBSTITUENTS[child.name], parent
            parent.children.append(child)
            parent = child
        else:
            raise FormatError(f"expected a linkage such as (b1-4) at {excerpt(token)}")
    if not (root.children or is_one_sugar(root.name)):
        raise FormatError(
            f"{excerpt(text)} is neither one sugar nor a glycan in IUPAC notation, "
            "such as Gal(b1-4)Glc"
        )
    for sugar in set(groups.values()):
        absorb(sugar, groups.__contains__)
    return root


def is_one_sugar(name: str) -> bool:
    """Whether it names a residue, and not a composition, an accession or a glycan in shorthand."""
    return name.lower() in SPELLINGS or bool(ONE_SUGAR.fullmatch(name))


def _tokens(text: str) -> list[str]:
    tokens = []
    opened: list[tuple[str, int]] = []
    for match in TOKEN.finditer(text):
        token, place = match[0], match.start() + 1
        if token == "(":
            raise FormatError(f"the '(' at character {place} is never closed")
        if token == ")" or (token in OPENER and not (opened and opened.pop()[0] == OPENER[token])):
            raise FormatError(f"the {token!r} at character {place} closes nothing")
        if match["stray"]:
            raise FormatError(f"the {token!r} at character {place} is no part of a glycan")
        if token in ("[", "{"):
            opened.append((token, place))
        if token := token.strip().strip("-–"):
            tokens.append(token)
    if opened:
        raise FormatError("the {!r} at character {} is never closed".format(*opened[-1]))
    return tokens


def _residue(tokens: list[str], extended: bool) -> Residue:
    token = tokens.pop() if tokens else ""
    if not token or token[0] in "[]{}(":
        raise FormatError("a residue is missing" + (f" after {excerpt(token)}" if token else ""))
    return Residue(*_name_and_form(token, extended))


@lru_cache(1024)
def _name_and_form(token: str, extended: bool) -> tuple[str, str]:
    """The condensed name leaves out a pyranose's p, and the D or L that the sugar usually has."""
    if SEVERAL_RESIDUES.search(token):
        raise FormatError(
            f"write the linkages of {excerpt(token)} in brackets, as in Gal(b1-4)Glc, "
            "and write out any repeats"
        )
    if not (extended and (parts := EXTENDED_NAME.fullmatch(token))):
        return spelling(token), "?"
    form, series, name = parts.groups()
    name = spelling(PYRANOSE.sub(r"\1", name))
    usual = "L" if re.search(USUALLY_L, name) else "D"
    return name if series in (None, "?", usual) else f"{series}-{name}", form or "?"


def _ends(bond: re.Match[str], child: Residue) -> tuple[str, str]:
    """The anomer and the position. A lone number is the anomeric carbon, if it can be."""
    if bond["site"]:
        return "?", bond["site"]
    if anomer := bond["anomer"]:
        if anomer.isdecimal():
            parts = FORM_AFTER_NAME.fullmatch(child.name)
            if parts and (parts[2] not in "ab" or parts[1].lower() in SPELLINGS):
                child.name, child.anomer = spelling(parts[1]), parts[2][-1]
            anomer = child.anomer.strip("?") + anomer
        return anomer, bond["position"]
    anomeric = "2" if re.search(KETOSES, child.name) else "1"
    if bond["carbon"] in ("1", "?", anomeric):
        return bond["form"] + bond["carbon"], "?"
    return bond["form"] + anomeric, bond["carbon"]
