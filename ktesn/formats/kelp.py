"""KeLP's data sets: a class, then named fields such as `|BT:grct| (a (b)) |ET|`."""

import re

from ktesn.formats import bracket
from ktesn.formats.collector import Collector
from ktesn.formats.errors import FormatError, excerpt, listing
from ktesn.formats.source import Source
from ktesn.formats.vectors import Row, dense, named

TREE_FIELD = re.compile(r"\|BT:([^|\s]*)\|")
VECTOR_FIELD = re.compile(r"\|B(D?V)(?::[^|\s]*)?\|")
VECTOR_END = re.compile(r"\|ED?V\|")


def read(
    source: Source, out: Collector, *, view: str | int | None = None, words: bool = True
) -> None:
    if not any(source.lines()):
        return
    opener = f"|BT:{_choose_view(source, view)}|"
    out.expects_targets = any(line[0] != "|" and opener in line for _, line in source.lines())
    vector_field = VECTOR_FIELD.search(source.text) if out.wants_vectors else None
    for number, line in source.lines():
        with out.record(number):
            classes, _, fields = line.partition("|")
            if fields.startswith("<|"):
                raise FormatError("pairs of examples, in |<| |>|, are not supported")
            start = line.find(opener)
            if start < 0:
                raise FormatError(f"the field {excerpt(opener)} is missing")
            end = line.find("|ET|", start)
            if end < 0:
                raise FormatError(f"the field {excerpt(opener)} lacks its |ET|")
            bracket.add_tree(line[start + len(opener) : end], out.nodes, words=words)
            vector = _vector(line, vector_field[0]) if vector_field else None
            out.keep(target=" ".join(classes.split()), vector=vector)


def _choose_view(source: Source, view: str | int | None) -> str:
    if view is not None and f"|BT:{view}|" in source.text:
        return str(view)
    views = list(dict.fromkeys(TREE_FIELD.findall(source.text)))
    if not views:
        raise FormatError("there is no tree field, such as |BT:name| (a (b)) |ET|")
    if view is None and len(views) == 1:
        return views[0]
    problem = "has several trees a line" if view is None else f"has no tree field {view!r}"
    raise ValueError(f"{source.name} {problem}; choose with view= (--view) among {listing(views)}")


def _vector(line: str, opener: str) -> Row | None:
    start = line.find(opener)
    if start < 0:
        return None
    end = VECTOR_END.search(line, start + len(opener))
    if end is None:
        raise FormatError(f"the field {excerpt(opener)} lacks its |EV|")
    text = line[start + len(opener) : end.start()]
    return dense(text) if opener.startswith("|BDV") else named(text)
