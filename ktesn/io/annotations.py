"""What programs note beside a tree's nodes: Newick's supports, and comments such as `[&rate=2]`."""

import re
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


def supports_of(label: str) -> list[tuple[str, float]]:
    """An inner label such as 95, or 80.5/95 where a program ran two tests, as measurements."""
    values = label.split("/") if SUPPORTS.fullmatch(label) else []
    return [(support_name(place), float(value)) for place, value in enumerate(values)]


def support_name(place: int) -> str:
    return f"support.{place + 1}" if place else "support"


def pairs_of(notes: Iterable[str]) -> Iterator[tuple[str, str]]:
    """The keys and values of comments, in BEAST's notation or in NHX, still in their quotes."""
    for note in notes:
        pattern = NHX_PAIR if note.startswith("[&&") else PAIR
        for key, value in pattern.findall(note[1:-1]):
            yield key.strip(), value.strip()


def unquoted(text: str) -> str:
    """A quoted text is percent-encoded where it holds the comment's own marks."""
    return unquote(text[1:-1], errors="surrogatepass") if text[:1] == '"' == text[-1:] else text


def measured(notes: list[str], is_leaf: bool) -> Iterator[tuple[str, float]]:
    """The numbers in a node's comments. A range `x={1,2}` gives `x.1` and `x.2`."""
    for note in () if is_leaf else notes:
        yield from supports_of(note[1:-1])  # as RAxML writes them, after the length
    for key, value in pairs_of(notes):
        if key in RESERVED_KEYS:
            continue
        if IS_NUMBER.fullmatch(number := value.strip("\"'")):
            yield unquoted(key), float(number)
        elif value[:1] == "{" and len(ends := value[1:-1].split(",")) == 2:
            for place, end in enumerate(map(str.strip, ends), 1):
                if IS_NUMBER.fullmatch(end):
                    yield f"{unquoted(key)}.{place}", float(end)
