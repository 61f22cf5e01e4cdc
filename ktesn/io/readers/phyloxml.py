"""PhyloXML: a tree for each `phylogeny`, and a node for each `clade`."""

from ktesn.io.annotations import IS_NUMBER, support_name
from ktesn.io.collector import Collector
from ktesn.io.errors import FormatError, excerpt
from ktesn.io.options import Reading
from ktesn.io.readers import xml
from ktesn.io.source import Source


def read(source: Source, reading: Reading, out: Collector) -> None:
    reader = _Reader(reading, out)
    xml.stream(source, out, reader.start, reader.end, reader.texts.append)
    if not reader.n_phylogenies:
        raise FormatError("this PhyloXML file has no phylogeny")


class _Reader:
    def __init__(self, reading: Reading, out: Collector) -> None:
        self.reading, self.out = reading, out
        self.texts: list[str] = []
        self.n_phylogenies = self.n_roots = 0
        self.name: str | None = None
        self.path: list[tuple[str, dict[str, str]]] = [("", {})]  # each tag and its attributes
        self.n_supports: list[int] = []  # for each open clade
        self.errors: list[str] = []

    def start(self, name: str, attributes: dict[str, str]) -> None:
        tag, parent = name.rpartition("}")[2], self.path[-1][0]
        if tag == "phylogeny" and len(self.path) <= 2:
            self.n_phylogenies += 1
            self.n_roots, self.name, self.errors = 0, None, []
        elif tag == "clade" and parent in ("clade", "phylogeny"):
            self.n_roots += parent == "phylogeny"
            self.out.nodes.open("")
            self.n_supports.append(0)
            self.measure("length", attributes.get("branch_length", ""))
        elif tag in ("clade", "phylogeny"):  # of some other schema, deep inside
            tag = ""
        self.path.append((tag, attributes))
        self.texts.clear()

    def end(self, _: str) -> None:
        (tag, attributes), parent = self.path.pop(), self.path[-1][0]
        text = " ".join("".join(self.texts).split())
        self.texts.clear()
        match parent, tag:
            case _, "clade":
                self.out.nodes.close()
                self.n_supports.pop()
            case _, "phylogeny" if self.n_roots:
                self.keep()
            case "phylogeny", "name":
                self.name = text
            case "clade", "name":
                self.out.nodes.name(text)
            case "clade", "branch_length":
                self.measure("length", text)
            case "clade", "confidence":
                self.measure(support_name(self.n_supports[-1]), text)
                self.n_supports[-1] += 1
            case "clade", "property" if IS_NUMBER.fullmatch(text):
                if attributes.get("datatype") != "xsd:string":
                    self.measure(attributes.get("ref", tag), text)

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
