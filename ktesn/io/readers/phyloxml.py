"""PhyloXML: a tree for each `phylogeny`, and a node for each `clade`."""

from dataclasses import dataclass, field

from ktesn.io.annotations import IS_NUMBER, RESERVED_KEYS, SPLIT_KEYS, confidence_names
from ktesn.io.collector import Collector
from ktesn.io.errors import FormatError, excerpt
from ktesn.io.options import Reading
from ktesn.io.readers import xml
from ktesn.io.source import Source

NAMESPACE = "http://www.phyloxml.org"
# The elements that may name a clade, each within its parent. The first that it has counts.
NAMES = [
    ("clade", "name"),
    ("taxonomy", "scientific_name"),
    ("taxonomy", "code"),
    ("taxonomy", "common_name"),
    ("sequence", "name"),
    ("sequence", "symbol"),
    ("sequence", "accession"),
]
HIDDEN_PROPERTIES = RESERVED_KEYS | SPLIT_KEYS


def read(source: Source, reading: Reading, out: Collector) -> None:
    reader = _Reader(reading, out)
    xml.stream(source, out, reader.start, reader.end, reader.texts.append)
    if not reader.n_phylogenies:
        raise FormatError("this PhyloXML file has no phylogeny")


@dataclass
class _Clade:
    name_rank: int = len(NAMES)  # of the element that has named it so far
    confidences: list[tuple[str | None, str]] = field(default_factory=list)  # types and values


class _Reader:
    def __init__(self, reading: Reading, out: Collector) -> None:
        self.reading, self.out = reading, out
        self.texts: list[str] = []
        self.n_phylogenies = self.n_roots = 0
        self.name: str | None = None
        self.namespaces = {"", NAMESPACE}
        self.path: list[tuple[str, dict[str, str]]] = [("", {})]  # each tag and its attributes
        self.clades: list[_Clade] = []  # the open ones
        self.errors: list[str] = []

    def start(self, name: str, attributes: dict[str, str]) -> None:
        (namespace, _, tag), parent = name.rpartition("}"), self.path[-1][0]
        if len(self.path) == 1:
            self.namespaces.add(namespace)
        if namespace not in self.namespaces:
            tag = ""
        elif tag == "phylogeny" and len(self.path) <= 2:
            self.n_phylogenies += 1
            self.n_roots, self.name, self.errors = 0, None, []
        elif tag == "clade" and parent in ("clade", "phylogeny"):
            self.n_roots += parent == "phylogeny"
            self.out.nodes.open("")
            self.clades.append(_Clade())
            self.measure("length", attributes.get("branch_length", ""))
        elif tag in ("clade", "phylogeny") or (
            tag in ("taxonomy", "sequence") and parent != "clade"
        ):
            tag = ""  # of some other schema, deep inside
        self.path.append((tag, attributes))
        self.texts.clear()

    def end(self, _: str) -> None:
        (tag, attributes), parent = self.path.pop(), self.path[-1][0]
        text = " ".join("".join(self.texts).split())
        self.texts.clear()
        match parent, tag:
            case _, "clade":
                self.close_clade(self.clades.pop())
            case _, "phylogeny" if self.n_roots:
                self.keep()
            case "phylogeny", "name":
                self.name = text
            case "clade", "branch_length":
                self.measure("length", text)
            case "clade", "confidence":
                self.clades[-1].confidences.append((attributes.get("type"), text))
            case "clade", "property" if IS_NUMBER.fullmatch(text):
                name = attributes.get("ref", tag)
                is_hidden = name.rpartition(":")[2] in HIDDEN_PROPERTIES
                if attributes.get("datatype") != "xsd:string" and not is_hidden:
                    self.measure(name, text)
            case place if text and place in NAMES:
                if (rank := NAMES.index(place)) < self.clades[-1].name_rank:
                    self.clades[-1].name_rank = rank
                    self.out.nodes.name(text)

    def close_clade(self, clade: _Clade) -> None:
        if clade.confidences:
            types, texts = zip(*clade.confidences, strict=True)
            for name, text in zip(confidence_names(types), texts, strict=True):
                self.measure(name, text)
        self.out.nodes.close()

    def measure(self, name: str, text: str) -> None:
        if IS_NUMBER.fullmatch(text := text.strip()):
            if self.reading.measurements:
                self.out.nodes.measure(name, float(text))
        elif text and text != "NaN":
            self.errors.append(f"the {name} {excerpt(text)} is no number")

    def keep(self) -> None:
        with self.out.record(id=self.name, item=self.n_phylogenies - 1):
            if self.errors or self.n_roots > 1:
                raise FormatError(self.errors[0] if self.errors else "it has several root clades")
            self.out.keep()
