"""The notations that write a tree on one line, for table cells and Python strings."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from ktesn.formats._builder import Builder
from ktesn.formats.errors import FormatError, excerpt, listing
from ktesn.formats.readers import bracket, curly, inex, iupac, newick

NOTATIONS = ("bracket", "curly", "inex", "iupac", "newick")

NEWICK_END = re.compile(r";\s*+(?:\[[^][]*+\])?\Z")
INEX = re.compile(r"[^\s():,;|]+\(.*\$\)")


def notation_of(text: str) -> str | None:
    """The notation that a line seems to be in. Raises FormatError if it could be two."""
    text = text.strip()
    if NEWICK_END.search(text):
        return "newick"
    if text.startswith("("):
        if "," in text and text.endswith(")") and newick.starts_with_fork(text):
            raise FormatError(
                f"{excerpt(text)} could be 'bracket', or 'newick' without its ';'; "
                "name the format, or a column's notation"
            )
        return "bracket"
    if iupac.LINKAGE.search(text) and not text.endswith("}"):
        return "iupac"
    if text.startswith("{"):
        return "curly"
    return "inex" if INEX.match(text) else None


class OneLiners:
    """Reads strings that share a notation: the one named, or the first that any of them shows."""

    def __init__(self, notation: str | None, *, words: bool = True, linkage: str = "label") -> None:
        self.notation = notation
        self._adders: dict[str, Callable[[str, Builder], None]] = {
            "bracket": partial(bracket.add_tree, words=words),
            "curly": curly.add_tree,
            "inex": inex.add_tree,
            "iupac": partial(iupac.add_tree, linkage=linkage),
            "newick": newick.add_tree,
        }

    def preview(self, texts: Iterable[str]) -> None:
        """Look ahead for the notation, since a string may show none, as the lone sugar Glc does."""
        for text in texts:
            if self.notation:
                return
            with suppress(FormatError):
                self.notation = notation_of(text) if is_tree(text) else None

    def add(self, text: str, nodes: Builder) -> None:
        self.notation = self.notation or notation_of(text)
        if self.notation is None:
            raise FormatError(f"{excerpt(text)} is no tree in any of {listing(NOTATIONS)}")
        self._adders[self.notation](text, nodes)


def is_tree(text: str) -> bool:
    """Whether the text reads as a tree of several nodes, which prose hardly ever does."""
    if "(" not in text and "{" not in text:
        return False
    try:
        notation = notation_of(text)
    except FormatError:
        return True
    if notation is None:
        return False
    nodes = Builder()
    try:
        OneLiners(notation).add(text, nodes)
    except FormatError:
        return False
    return nodes.size > 1


def meant_as_tree(text: str) -> bool:
    """Whether it is a tree, if only a broken one or a lone sugar, and so no column's name."""
    broken = text.startswith(("(", "{")) or "$)" in text or iupac.LINKAGE.search(text)
    return bool(broken) or iupac.is_one_sugar(text) or is_tree(text)
