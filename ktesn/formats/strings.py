"""Python strings that hold a tree each."""

from ktesn.formats.collector import Collector
from ktesn.formats.documents import document_of
from ktesn.formats.errors import FormatError
from ktesn.formats.notations import ADDERS, OneLiners, documents_in, is_tree
from ktesn.formats.readers import kcf
from ktesn.formats.readers.json import Records
from ktesn.formats.registry import READERS
from ktesn.formats.source import Source

# A model that was trained on such files takes their texts as strings.
DOCUMENTS = ("conllu", "html", "kcf", "nexus", "phyloxml", "python", "swc", "xml")


class Strings:
    """In the format that was named, or that of the training trees, or the notation they show."""

    def __init__(self, texts: list[str], out: Collector) -> None:
        format, like = out.given.get("format"), out.like
        self._out, self._document = out, None if format in ADDERS else format
        self._texts = texts
        self._records: Records | None = None
        self._lines = OneLiners(texts, out, format if format in ADDERS else None)
        if not texts or format or "notation" in out.given:
            return
        if like.notation:
            is_one_line = self._lines.notation is not None
        else:
            is_one_line = all(text[:1] == "(" and is_tree(text) for text in texts[:3])
        if like.notation == "iupac" and kcf.START.match(texts[0]):
            self._document = "kcf"
        elif like.format in DOCUMENTS and not is_one_line:
            self._document = like.format

    @property
    def format(self) -> str:
        return self._document or self._lines.notation or "these"

    def add(self, text: str) -> None:
        out = self._out
        if self.format == "json":
            self._records = self._records or Records(lambda: documents_in(self._texts), out)
            self._records.add(document_of(text), 0)
            return
        if self._document is None:
            self._lines.add(text)
            return
        before = len(out)
        out.settle("format", self._document)
        READERS[self._document](Source("<string>", text), out.file("<string>", None))
        if len(out) != before + 1:
            raise FormatError(f"the string holds {len(out) - before} trees, not one")
