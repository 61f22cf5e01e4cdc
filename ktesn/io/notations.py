"""The notations that write a tree on one line, for table cells and Python strings."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain, islice
from typing import Any

from ktesn.io.collector import Collector
from ktesn.io.documents import JsonTrees, Value, document_of, json_options
from ktesn.io.errors import FormatError, excerpt, listing
from ktesn.io.foreign import refuse_foreign
from ktesn.io.options import Reading
from ktesn.io.readers import bracket, curly, inex, iupac, newick, rna
from ktesn.io.request import Request

ADDERS: dict[str, Callable[[str, Reading, Collector], None]] = {
    "bracket": bracket.add_tree,
    "curly": curly.add_tree,
    "inex": inex.add_tree,
    "iupac": iupac.add_tree,
    "json": lambda text, reading, out: JsonTrees(reading, out).add(document_of(text), 0),
    "newick": newick.add_tree,
    "rna": rna.add_tree,
}
TEXTS_PROBED = 50
BY_DEFAULT = Request()

NEWICK_END = re.compile(r";\s*+(?:\[[^][]*+\])?\Z")
INEX = re.compile(r"[^\s():,;|]+\(.*\$\)")
JSON = re.compile(r'(?:\[\s*+)*+\{\s*+"(?:[^"\\]|\\.)*+"\s*+:(?!\s*+\{[^"}\s])|\[\s*+[]["{\d-]')


def notation_of(text: str) -> str | None:
    """The notation that a line seems to be in. Raises FormatError if it could be two."""
    text = text.strip()
    if NEWICK_END.search(text, max(len(text) - 1000, 0)):
        return "newick"
    if rna.IN_STRING.match(text):
        return "rna"
    if text.startswith("("):
        return round_notation(text)
    if JSON.match(text) and text[-1] in "]}" and not iupac.LINKAGE.search(text.partition('"')[0]):
        return "json"
    if iupac.LINKAGE.search(text) and not text.endswith("}"):
        return "iupac"
    if text.startswith("{"):
        return "curly"
    return "inex" if INEX.match(text) else None


def round_notation(text: str) -> str:
    """Brackets may hold commas too, so their reader would accept most of Newick."""
    if newick.is_shown_by(text):
        if newick.END.search(text):
            return "newick"
        raise FormatError(
            f"{excerpt(text)} could be 'bracket', or 'newick' without its ';'; "
            "choose with format=, or for a column with notation="
        )
    return "bracket"


def settle_strings(
    texts: Iterable[str], request: Request, notation: str | None = None, **found: Any
) -> Reading:
    """For strings that share a notation: the one named, or the first that any of them shows."""
    texts = iter(texts)
    first = list(islice(texts, TEXTS_PROBED))
    notation = notation or request.given.get("notation")
    if notation is None:
        if first and request.like.named.isdisjoint(["format", "notation"]):
            refuse_foreign(first[0].lstrip())
        notation = shown(first, request.like.notation) or _first_seeming(first)
    if notation == "json":
        found = json_options(documents_in(chain(first, texts)), request) | found
        found["arrays"] = 2 * sum(text.lstrip()[:1] == "[" for text in first) > len(first) or None
    return request.settle(notation=notation, **found)


def adder_of(reading: Reading, out: Collector) -> Callable[[str], None]:
    """A function that adds the tree of one string."""
    if reading.notation == "json":
        trees = JsonTrees(reading, out)
        return lambda text: trees.add(document_of(text), 0)
    if reading.notation is None:
        return _refuse
    add = ADDERS[reading.notation]
    return lambda text: add(text, reading, out)


def _refuse(text: str) -> None:
    notation_of(text)  # which may know better
    raise FormatError(f"{excerpt(text)} is no tree in any of {listing(list(ADDERS))}")


def _first_seeming(texts: Iterable[str]) -> str | None:
    for text in texts:
        with suppress(FormatError):
            if notation := notation_of(text):
                return notation
    return None


def documents_in(texts: Iterable[str]) -> Iterator[Value]:
    for text in texts:
        with suppress(FormatError):
            yield document_of(text), 0


def shown(texts: Sequence[str], usual: str | None) -> str | None:
    """The usual notation or another, by the first text that tells. The lone sugar Glc may not."""
    if len(texts) == 1 and not usual and texts[0][:1] == "(":
        return None  # reading it will tell, so spare a trial
    for text in texts[:TEXTS_PROBED]:
        if usual and (usual != "newick" or "(" in text) and _size(text, usual):
            return usual
        with suppress(FormatError):
            if is_tree(text):
                return notation_of(text)
    return None


@cache
def _default_reading(notation: str) -> Reading:
    return settle_strings((), BY_DEFAULT, notation)


def _size(text: str, notation: str) -> int:
    """The number of nodes, or 0 if the text is no such tree."""
    out = Collector(BY_DEFAULT)
    try:
        ADDERS[notation](text, _default_reading(notation), out)
    except FormatError:
        return 0
    return out.nodes.size


def is_tree(text: str) -> bool:
    """Whether the text reads as a tree of several nodes, which prose hardly ever does."""
    if "(" not in text and "{" not in text:
        return False
    try:
        notation = notation_of(text)
    except FormatError:
        return True
    return notation is not None and _size(text, notation) > 1


def meant_as_tree(text: str) -> bool:
    """Whether it is a tree, if only a broken one or a lone sugar, and so no column's name."""
    broken = text.startswith(("(", "{")) or "$)" in text or iupac.LINKAGE.search(text)
    return bool(broken or rna.IN_STRING.match(text)) or iupac.is_one_sugar(text) or is_tree(text)
