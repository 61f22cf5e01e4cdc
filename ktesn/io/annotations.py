"""What programs note beside a tree's nodes: Newick's supports, and comments such as `[&rate=2]`."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

# These say which example a tree is, or give its answer away, so their values are never learnt from.
ID_KEYS = ("id", "ID", "Id", "_id")
TARGET_KEYS = ("target", "Target", "TARGET")
RESERVED_KEYS = frozenset(ID_KEYS + TARGET_KEYS)
# Beside a tree, or on its root, these say which part of a data set it belongs to.
SPLIT_KEYS = frozenset({"fold", "Fold", "FOLD", "split", "Split", "SPLIT"})

NUMBER = r"[-+]?(?:(?:[0-9]++(?:\.[0-9]*+)?|\.[0-9]++)(?:[eE][-+]?[0-9]++)?|(?i:infinity|inf))"
IS_NUMBER = re.compile(NUMBER)
SUPPORTS = re.compile(rf"(?=[\d.]){NUMBER}(?:/{NUMBER})*+")
VALUE = r"""\{(?:[^{}]|\{[^{}]*+\})*+\}|"[^"]*+"|'[^']*+'|[^,]*+"""
PAIR = re.compile(rf"""(?:^&|,)\s*+("[^"]*+"|[^,=]*+)\s*+=\s*+({VALUE})""")
NHX_PAIR = re.compile(r":([^:=]*+)=([^:]*+)")
# The tags of NHX, and of the programs that write it, whose numbers only identify something.
NHX_IDS = frozenset({"T", "ND", "AC", "GN", "S", "E", "taxid", "name"})
# IQ-TREE adds supports, which are at most 100, to a node's name, and NA where it has none.
_SUPPORT = r"(?:(?:100(?:\.0*+)?|[0-9]{1,2}(?:\.[0-9]*+)?|\.[0-9]++)(?:[eE]-[0-9]++)?|NA)"
NAME_AND_SUPPORTS = re.compile(rf"([^/]*+)((?:/{_SUPPORT})++)")
SUPPORT_AND_NAME = re.compile(rf"({_SUPPORT}):(\D.*+)")  # as in GTDB's '100.0:p__Bacillota'
QUOTED_PAIRS = re.compile(r"\[&?((?:[\w.]++=[^][=;]*+;?)++)\]")  # as in ASTRAL's '[q1=0.6;pp1=1]'

Numbers = list[tuple[str, float]]


def numbers_in_label(label: str, is_quoted: bool) -> tuple[str, Numbers]:
    """What is left of an inner node's label, and the numbers that programs put in it."""
    if is_quoted:
        if match := QUOTED_PAIRS.fullmatch(label):
            return "", list(_numbers_in(pair.partition("=")[::2] for pair in match[1].split(";")))
        match = SUPPORT_AND_NAME.fullmatch(label)
        return (match[2], _supports([match[1]])) if match else (label, [])
    if SUPPORTS.fullmatch(label):
        return "", _supports(label.split("/"))
    if not (match := NAME_AND_SUPPORTS.fullmatch(label)):
        return label, []
    if IS_NUMBER.fullmatch(match[1]) or match[1] in ("", "NA"):
        return "", _supports(label.split("/"))
    return match[1], _supports(match[2].split("/")[1:])


def _supports(texts: list[str]) -> Numbers:
    numbers = ((place, text) for place, text in enumerate(texts) if IS_NUMBER.fullmatch(text))
    return [(support_name(place), float(text)) for place, text in numbers]


def supports_of(label: str) -> list[tuple[str, float]]:
    """An inner label such as 95, or 80.5/95 where a program ran two tests, as measurements."""
    return _supports(label.split("/")) if SUPPORTS.fullmatch(label) else []


def support_name(place: int) -> str:
    return f"support.{place + 1}" if place else "support"


def confidence_names(types: Iterable[str | None]) -> Iterator[str]:
    """PhyloXML's confidences go by their types, and a bootstrap is what Newick calls support."""
    seen: Counter[str] = Counter()
    for kind in types:
        name = (kind or "").strip().lower()
        name = "support" if name in ("", "unknown", "bootstrap") else name
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name}.{seen[name]}"


def pairs_of(notes: Iterable[str]) -> Iterator[tuple[str, str]]:
    """The keys and values of comments, in BEAST's notation or in NHX, still in their quotes."""
    for note in notes:
        pattern = NHX_PAIR if note.startswith("[&&") else PAIR
        for key, value in pattern.findall(note[1:-1]):
            if not (pattern is NHX_PAIR and key.strip() in NHX_IDS):
                yield key.strip(), value.strip()


def unquoted(text: str) -> str:
    """A quoted text is percent-encoded where it holds the comment's own marks."""
    return unquote(text[1:-1], errors="surrogatepass") if text[:1] == '"' == text[-1:] else text


def measured(notes: list[str], is_leaf: bool) -> Iterator[tuple[str, float]]:
    """The numbers in a node's comments. A range `x={1,2}` gives `x.1` and `x.2`."""
    for note in () if is_leaf else notes:
        yield from supports_of(note[1:-1])  # as RAxML writes them, after the length
    yield from _numbers_in(pairs_of(notes))


def _numbers_in(pairs: Iterable[tuple[str, str]]) -> Iterator[tuple[str, float]]:
    for key, value in pairs:
        if key in RESERVED_KEYS:
            continue
        if IS_NUMBER.fullmatch(number := value.strip("\"'")):
            yield unquoted(key), float(number)
        elif value[:1] == "{" and len(ends := value[1:-1].split(",")) == 2:
            for place, end in enumerate(map(str.strip, ends), 1):
                if IS_NUMBER.fullmatch(end):
                    yield f"{unquoted(key)}.{place}", float(end)
