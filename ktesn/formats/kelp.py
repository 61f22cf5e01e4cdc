"""KeLP's data sets: a class, then named fields such as `|BT:grct| (a (b)) |ET|`."""

import re

from ktesn.formats import bracket
from ktesn.formats.collector import Collector
from ktesn.formats.errors import FormatError, excerpt
from ktesn.formats.source import Source
from ktesn.formats.vectors import Row, dense, named

TREE_FIELD = re.compile(r"\|BT:([^|\s]*)\|")
VECTOR_FIELD = re.compile(r"\|B(D?V)(?::[^|\s]*)?\|")


def read(
    source: Source,
    out: Collector,
    *,
    view: str | int | None = None,
    words: bool = True,
    vectors: bool = True,
) -> None:
    opener = f"|BT:{_choose_view(source, view)}|"
    for number, line in source.lines():
        with out.record(number):
            if "|BP|" in line:
                raise FormatError("pairs of examples (|BP|) are not supported")
            start = line.find(opener)
            if start < 0:
                raise FormatError(f"there is no field {opener}")
            if line.find(opener, start + 1) >= 0:
                raise FormatError(f"the field {opener} comes twice")
            bracket.add_tree(_field(line, start + len(opener), "|ET|"), out.nodes, words=words)
            target = " ".join(line[: line.find("|B")].split())
            out.keep(target=target or None, vector=_vector(line) if vectors else None)


def _choose_view(source: Source, view: str | int | None) -> str:
    if view is not None and f"|BT:{view}|" in source.text:
        return str(view)
    views = list(dict.fromkeys(TREE_FIELD.findall(source.text)))
    if not views:
        raise FormatError("there is no tree field, such as |BT:name| (a (b)) |ET|")
    if view is None and len(views) == 1:
        return views[0]
    problem = "has several trees a line" if view is None else f"has no tree field {view!r}"
    choices = ", ".join(map(excerpt, views[:20]))
    raise ValueError(f"{source.name} {problem}; choose with view= (--view) among {choices}")


def _field(line: str, start: int, closer: str) -> str:
    end = line.find(closer, start)
    if end < 0:
        raise FormatError(f"a field lacks its {closer}")
    return line[start:end]


def _vector(line: str) -> Row | None:
    field = VECTOR_FIELD.search(line)
    if field is None:
        return None
    text = _field(line, field.end(), f"|E{field[1]}|")
    return named(text) if field[1] == "V" else dense(text)
