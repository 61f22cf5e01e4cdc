"""The tree of a JSON value: its keys and values, or the explicit tree that it spells."""

from collections.abc import Iterable

from ktesn.formats._builder import Builder
from ktesn.formats._document import Document
from ktesn.formats._scanner import Scanner
from ktesn.formats.annotations import RESERVED_KEYS
from ktesn.formats.collector import Collector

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

    def add(self, document: Document, root: int) -> None:
        out = self._out
        if self.explicit:
            hidden = self._hidden | RESERVED_KEYS | {"name"}
            document.add_explicit(out.nodes, root, *self._keys, hidden, self._measures)
            out.settle("label_key", self._keys[0], decisive=True)
            out.settle("children_key", self._keys[1], decisive=True)
        else:
            self._add_keys(document, root)
        out.settle("explicit", self.explicit, decisive=True)
        out.settle("measurements", self._measures, decisive=document.met_numbers)
        out.settle("notation", "json")

    def _add_keys(self, document: Document, root: int) -> None:
        reserved = RESERVED_KEYS if self._records else frozenset()
        hidden, hides_unasked = set(), False
        for member in document.members(root):
            if (key := document.keys[member]) in self._hidden:
                hidden.add(member)
            elif key in reserved and document.texts[member] is not None:
                hidden.add(member)
                hides_unasked = True
        out = self._out
        document.add_keys(out.nodes, root, hidden, reserved, self._values, self._measures)
        out.settle("values", self._values, decisive=document.met_values)
        decisive = hides_unasked or document.met_reserved or not self._records
        out.settle("records", self._records, decisive)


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
