"""Python strings that hold a tree each."""

from collections.abc import Callable

from ktesn.io.collector import Collector
from ktesn.io.documents import document_of
from ktesn.io.errors import FormatError
from ktesn.io.notations import ADDERS, OneLiners, documents_in, is_tree
from ktesn.io.readers import kcf
from ktesn.io.readers.json import Records
from ktesn.io.registry import READERS
from ktesn.io.source import Source

# A model that was trained on such files takes their texts as strings.
DOCUMENTS = ("conllu", "html", "kcf", "nexus", "phyloxml", "python", "swc", "xml")


class Strings:
    """In the format that was named, or that of the training trees, or the notation they show."""

    def __init__(self, texts: list[str], out: Collector) -> None:
        format, like = out.given.get("format"), out.like
        self._out, self._document = out, None if format in ADDERS else format
        self._texts = texts
        self._lines = OneLiners(texts, out, format if format in ADDERS else None)
        if not texts or format or "notation" in out.given:
            return
        if like.notation == "iupac" and kcf.START.match(texts[0]):
            self._document = "kcf"
        elif like.format in DOCUMENTS and not self._are_one_liners():
            self._document = like.format

    def _are_one_liners(self) -> bool:
        if self._out.like.notation:
            return self._lines.notation is not None
        return all(text[:1] == "(" and is_tree(text) for text in self._texts[:3])

    @property
    def format(self) -> str:
        return self._document or self._lines.notation or "these"

    def adder(self) -> Callable[[str], None]:
        if self._document:
            return self._add_document
        if self._lines.notation != "json" or not self._texts:
            return self._lines.add
        records = Records(lambda: documents_in(self._texts), self._out)
        return lambda text: records.add(document_of(text), 0)

    def _add_document(self, text: str) -> None:
        out, before = self._out, len(self._out)
        out.settle("format", self.format)
        READERS[self.format](Source("<string>", text), out.file("<string>", None))
        if len(out) != before + 1:
            raise FormatError(f"the string holds {len(out) - before} trees, not one")
