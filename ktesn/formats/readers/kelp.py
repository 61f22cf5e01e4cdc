"""KeLP's data sets: a class, then named fields such as `|BT:grct| (a (b)) |ET|`."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import count

from ktesn.formats.collector import Collector
from ktesn.formats.errors import FormatError, excerpt, listing
from ktesn.formats.readers import bracket
from ktesn.formats.source import Source
from ktesn.formats.targets import NUMBER
from ktesn.formats.vectors import Row, dense, named

FIELD = re.compile(r"\|(B[A-Z]+)(:[^|\s]*)?\|")
TREE_FIELD = re.compile(r"\|BT:([^|\s]*)\|")
VECTOR_FIELD = re.compile(r"\|B(D?V)(?::[^|\s]*)?\|")
VECTOR_END = re.compile(r"\|ED?V\|")


def read(source: Source, out: Collector) -> None:
    view, target_column = out.option("view"), out.given.get("target_column")
    if not any(_examples(source)):
        return
    if (view is None or f"|BT:{view}|" not in source.text) and "|BT|" in source.text:
        source = Source(source.name, "\n".join(map(_name_fields, source.text.split("\n"))))
    opener = f"|BT:{(view := _choose_view(source, view))}|"
    out.settle("view", view, decisive=True)
    heads = (line.partition("|")[0] for _, line in _examples(source) if opener in line)
    labels = _labels(next(filter(None, heads), ""))
    target = _choose_target(source, labels, target_column, out)
    out.expects_targets = target in labels
    vector_field = VECTOR_FIELD.search(source.text) if out.wants_vectors else None
    for number, line in _examples(source):
        with out.record(number):
            head, _, fields = line.partition("|")
            if fields.startswith("<|"):
                raise FormatError("pairs of examples, in |<| |>|, are not supported")
            start = line.find(opener)
            if start < 0:
                raise FormatError(f"the field {excerpt(opener)} is missing")
            end = line.find("|ET|", start)
            if end < 0:
                raise FormatError(f"the field {excerpt(opener)} lacks its |ET|")
            bracket.add_foreign_tree(line[start + len(opener) : end], out)
            vector = _vector(line, vector_field[0]) if vector_field else None
            out.keep(target=_labels(head).get(target), vector=vector)


def _examples(source: Source) -> Iterator[tuple[int, str]]:
    """A class may start with '#', so such a line is a comment only if it has no field."""
    return ((number, line) for number, line in source.lines() if line[0] != "#" or "|" in line)


def _name_fields(line: str) -> str:
    """KeLP calls an unnamed field by its place on the line."""
    places = count()

    def with_name(field: re.Match[str]) -> str:
        place = next(places)
        return field[0] if field[2] else f"|{field[1]}:{place}|"

    return FIELD.sub(with_name, line)


@lru_cache(256)
def _labels(head: str) -> dict[str, str]:
    """The value of each label such as `score:0.5`, and under the empty name the set of classes."""
    labels: dict[str, str] = {}
    classes = set()
    for label in head.split():
        name, _, value = label.rpartition(":")
        if name and NUMBER.fullmatch(value):
            labels[name] = value
        else:
            classes.add(label)
    if classes:
        labels[""] = " ".join(sorted(classes))
    return labels


def _choose_target(
    source: Source, labels: dict[str, str], given: str | int | None, out: Collector
) -> str:
    names = list(filter(None, labels))
    choice = f"choose with target_column= (--target-column) among {listing(names)}"
    if given is not None:
        if str(given) not in names:
            problem = f"{source.name} has no label such as {given}:0.5"
            raise ValueError(f"{problem}; {choice}" if names else problem)
        return str(given)
    if len(labels) > 1:
        out.warn(f"a line has several targets, and its numbers were left out; {choice}")
    return names[0] if len(names) == len(labels) == 1 else ""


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
