"""Python strings that hold a tree each."""

from collections.abc import Callable
from functools import partial

from ktesn.io.collector import Collector
from ktesn.io.documents import document_of
from ktesn.io.errors import FormatError
from ktesn.io.languages import CODE_FORMATS
from ktesn.io.notations import ADDERS, adder_of, documents_in, is_tree, settle_strings, shown
from ktesn.io.readers import kcf
from ktesn.io.record_keys import settle_keys
from ktesn.io.records import Records
from ktesn.io.registry import FORMATS
from ktesn.io.request import Request
from ktesn.io.source import Source

# A model that was trained on such files takes their texts as strings.
DOCUMENTS = ("conllu", "html", "kcf", "nexus", "phyloxml", "swc", "xml", *CODE_FORMATS)


def string_adder(texts: list[str], out: Collector) -> tuple[str, Callable[[str], None]]:
    """The format or notation that the strings share, and a function that adds the tree of one."""
    request = out.request
    if format := _file_format(texts, request):
        return format, partial(_add_file, format, out)
    reading = settle_strings(texts, request, request.given.get("format"))
    if reading.notation != "json":
        out.note(reading)
        return reading.notation or "these", adder_of(reading, out)
    out.note(reading := settle_keys(lambda: documents_in(texts), request))
    records = Records(reading, out)
    return "json", lambda text: records.add(document_of(text), 0)


def _file_format(texts: list[str], request: Request) -> str | None:
    """That which was named or which the training files had, unless it is a one-line notation."""
    format, like = request.given.get("format"), request.like
    if format or "notation" in request.given:
        return None if format in ADDERS else format
    if like.notation == "iupac" and kcf.START.match(texts[0]):
        return "kcf"
    if like.format not in DOCUMENTS:
        return None
    if like.notation:
        return None if shown(texts, like.notation) else like.format
    return None if all(text[:1] == "(" and is_tree(text) for text in texts[:3]) else like.format


def _add_file(format: str, out: Collector, text: str) -> None:
    before = len(out)
    FORMATS[format].collect(format, Source("<string>", text), out.request, out.file("<string>"))
    if len(out) != before + 1:
        raise FormatError(f"the string holds {len(out) - before} trees, not one")
