"""The tree of a JSON value: its keys and values, or the explicit tree that it spells."""

from collections.abc import Iterable

from ktesn.io._builder import Builder
from ktesn.io._document import Document
from ktesn.io._scanner import Scanner
from ktesn.io.annotations import RESERVED_KEYS
from ktesn.io.collector import Collector

Value = tuple[Document, int]
EXPLICIT_KEYS = RESERVED_KEYS | {"label", "children", "name", "measurements"}
NO_NODES = Builder()


def document_of(text: str) -> Document:
    return scanned(Scanner(text, NO_NODES))


def scanned(scanner: Scanner) -> Document:
    document = Document(*scanner.json())
    scanner.finish()
    return document


class JsonTrees:
    """Reads values that are all of one sort, which is guessed from `roots` unless it is known."""

    def __init__(self, roots: Iterable[Value], out: Collector, hidden: Iterable[str] = ()) -> None:
        """The `hidden` keys hold what is no part of a tree, such as its target."""
        self._out, self._hidden = out, out.like.hidden.union(hidden)
        self._keys = out.option("label_key", "label"), out.option("children_key", "children")
        self._values, self._records = out.option("values", True), out.option("records", True)
        self._measures = out.option("measurements", True)
        explicit = known_to_be_explicit(out)
        self.explicit = are_explicit(roots, out, self._hidden) if explicit is None else explicit
        self._reserved = RESERVED_KEYS if self._records or self.explicit else frozenset()
        self._left_out = self._hidden | self._reserved | ({"name"} if self.explicit else set())
        self._met: set[tuple[bool, bool, bool]] = set()

    def add(self, document: Document, root: int) -> None:
        nodes, measures = self._out.nodes, self._measures
        document.names_nulls = self._out.model is not None  # the model may know a number there
        if self.explicit:
            document.add_explicit(nodes, root, *self._keys, self._left_out, measures)
        else:
            document.add_keys(nodes, root, self._hidden, self._reserved, self._values, measures)
        if (
            met := (document.met_values, document.met_numbers, document.met_reserved)
        ) not in self._met:
            self._met.add(met)
            self._settle(*met)

    def _settle(self, met_values: bool, met_numbers: bool, met_reserved: bool) -> None:
        out = self._out
        out.settle("notation", "json")
        out.settle("explicit", self.explicit, decisive=True)
        out.settle("measurements", self._measures, decisive=met_numbers)
        if self.explicit:
            out.settle("label_key", self._keys[0], decisive=True)
            out.settle("children_key", self._keys[1], decisive=True)
        else:
            out.settle("values", self._values, decisive=met_values)
            out.settle("records", self._records, decisive=met_reserved or not self._records)


def known_to_be_explicit(out: Collector) -> bool | None:
    has_keys = out.given.keys() & {"label_key", "children_key"}
    return out.given.get("explicit", True) if has_keys else out.option("explicit")


def are_explicit(
    roots: Iterable[Value], out: Collector, hidden: frozenset[str] = frozenset()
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
            bare &= out.option("measurements", True) and others == {"number"}
            bare &= document.kinds[fields.get("label", root)] == "string"
        if "children" in fields:
            branching = True
            children = document.members(fields["children"])
            labelled |= any("label" in document.fields(child) for child in children)
        if labelled and branching:
            return True
    return labelled and bare
