"""The tree of a JSON value: its keys and values, or the explicit tree that it spells."""

from collections.abc import Iterable
from typing import Any

from ktesn.io._builder import Builder
from ktesn.io._document import Document, ExplicitTrees, KeyTrees
from ktesn.io._scanner import Scanner
from ktesn.io.annotations import RESERVED_KEYS, SPLIT_KEYS
from ktesn.io.collector import Collector
from ktesn.io.options import Reading
from ktesn.io.request import Request

Value = tuple[Document, int]
EXPLICIT_KEYS = RESERVED_KEYS | {"label", "children", "name", "measurements"}
OF_EXPLICIT_TREES = ("label_key", "children_key", "measurements")
OF_KEY_TREES = ("values", "measurements", "records", "nulls", "numerals", "places", "hide_nested")
NO_NODES = Builder()


def document_of(text: str) -> Document:
    scanner = Scanner(text, NO_NODES)
    document = Document(*scanner.json())
    scanner.finish()
    return document


def json_options(
    roots: Iterable[Value], request: Request, hidden: Iterable[str] = ()
) -> dict[str, Any]:
    """The options for values that are all of one sort. `hidden` keys are no part of a tree."""
    hidden = request.like.hidden.union(hidden)
    explicit = known_to_be_explicit(request)
    if explicit is None:
        explicit = are_explicit(roots, request, hidden)
    names = OF_EXPLICIT_TREES if explicit else OF_KEY_TREES
    options = {name: request.option(name) for name in names}
    return options | {"explicit": explicit, "hidden_keys": hidden}


class JsonTrees:
    """Adds the trees of JSON values, as a finished Reading says."""

    def __init__(self, reading: Reading, out: Collector) -> None:
        self._reading, self._out = reading, out
        hidden = reading.hidden_keys or frozenset()
        self._trees: ExplicitTrees | KeyTrees
        if reading.explicit:
            self._trees = ExplicitTrees(reading, hidden | RESERVED_KEYS | {"name"}, SPLIT_KEYS)
        else:
            self._trees = KeyTrees(reading, hidden)
        self._n_noted = 0

    def add(self, document: Document, root: int) -> None:
        self._trees.add(document, root, self._out.nodes)
        if len(decisive := self._trees.decisive) > self._n_noted:
            self._n_noted = len(decisive)
            self._out.depends_on(self._reading, *decisive)


def known_to_be_explicit(request: Request) -> bool | None:
    has_keys = request.given.keys() & {"label_key", "children_key"}
    return request.given.get("explicit", True) if has_keys else request.option("explicit")


def are_explicit(
    roots: Iterable[Value], request: Request, hidden: frozenset[str] = frozenset()
) -> bool:
    """Whether nodes have both "label" and "children" as keys, or are all bare explicit leaves."""
    labelled, branching, bare = False, False, "label" not in hidden
    for document, root in roots:
        fields = document.fields(root)
        if not (labelled or branching or fields.keys() & {"label", "children"}):
            return False
        labelled |= "label" in fields
        if others := {
            document.kinds[fields[key]] for key in fields.keys() - EXPLICIT_KEYS - hidden
        }:
            # A number as "label" beside other numbers is a class beside its features.
            bare &= request.option("measurements") and others == {"number"}
            bare &= document.kinds[fields.get("label", root)] == "string"
        if "children" in fields:
            branching = True
            children = document.members(fields["children"])
            labelled |= any("label" in document.fields(child) for child in children)
        if labelled and branching:
            return True
    return labelled and bare
