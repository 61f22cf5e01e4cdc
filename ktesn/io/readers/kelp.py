"""KeLP's data sets: a class, then named fields such as `|BT:grct| (a (b)) |ET|`.

A pair is `|<| example |,| example |>|`, and fields of its own may follow.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import count, islice

from ktesn.io.collector import Collector
from ktesn.io.errors import FormatError, excerpt, listing
from ktesn.io.options import PLAIN, Reading
from ktesn.io.readers import bracket
from ktesn.io.request import Request, with_views
from ktesn.io.source import Source
from ktesn.io.sparse_rows import Row, dense, named
from ktesn.io.targets import NUMBER

LINES_PROBED = 50
MAX_NESTING = 8  # KeLP's re-ranking has pairs of pairs
MARK = re.compile(r"\|(?:(B[A-Z]+)(?::([^|\s]*))?|[<,>])\|")
TREE_FIELD = re.compile(r"\|BT:([^|\s]*)\|")
SIDES = re.compile(r"(?:(?:left|right)\.)*")
VECTOR_FIELD = re.compile(r"\|BD?V(?::[^|\s]*)?\|")
VECTOR_END = re.compile(r"\|ED?V\|")


def load(source: Source, request: Request) -> Source:
    """The same lines, with a name on every field."""
    first = _first_lines(source)
    if "|<|" in first or "|BT|" in first:
        return Source(source.name, "\n".join(map(_name_fields, source.text.split("\n"))))
    return source


def settle(source: Source, request: Request) -> Reading:
    if not any(_examples(source)):
        return request.settle()
    views = _choose_views(source, request)
    labels = _first_labels(source)
    options = ("group_column", "target_column")
    return with_views(
        views, **{name: _named_label(source, labels, name, request) for name in options}
    )


def read(source: Source, reading: Reading, out: Collector) -> None:
    views = [(view, f"|BT:{own.view}|", own) for view, own in reading.each_view()]
    group = None if reading.group_column is None else str(reading.group_column)
    others = _first_labels(source).keys() - {group}
    target = str(reading.target_column or (min(others) if len(others) == 1 else ""))
    has_pairs = "|<|" in _first_lines(source)
    fields = VECTOR_FIELD.finditer(source.text) if out.request.wants_vectors else ()
    own = (f[0] for f in fields if not (has_pairs and (":left." in f[0] or ":right." in f[0])))
    vector_field = next(own, None)
    for number, line in _examples(source):
        with out.record(number):
            for view, opener, of_view in views:
                start = line.find(opener)
                if start < 0:
                    raise FormatError(f"the field {excerpt(opener)} is missing")
                end = line.find("|ET|", start)
                if end < 0:
                    raise FormatError(f"the field {excerpt(opener)} lacks its |ET|")
                bracket.add_foreign_tree(
                    line[start + len(opener) : end], of_view, out.turn_to(view)
                )
            vector = _vector(line, vector_field) if vector_field else None
            labels = _labels(line[: line.index("|")])
            out.keep(
                target=labels.get(target, ""), group=group and labels.get(group, ""), vector=vector
            )


def _examples(source: Source) -> Iterator[tuple[int, str]]:
    """A class may start with '#', so such a line is a comment only if it has no field."""
    return ((number, line) for number, line in source.lines() if line[0] != "#" or "|" in line)


def _first_lines(source: Source) -> str:
    return "\n".join(line for _, line in islice(_examples(source), LINES_PROBED))


def _first_labels(source: Source) -> dict[str, str]:
    heads = (line.partition("|")[0] for _, line in _examples(source) if "|BT:" in line)
    return _labels(next(filter(None, heads), ""))


def _name_fields(line: str) -> str:
    """KeLP calls an unnamed field by its place in its example. A side's name goes before that."""
    sides: list[str] = []
    places = [count()]

    def with_name(mark: re.Match[str]) -> str:
        if mark[1]:
            place = next(places[-1])
            return f"|{mark[1]}:{''.join(sides)}{place if mark[2] is None else mark[2]}|"
        if mark[0] != "|<|" and sides:
            del sides[-1], places[-1]
        if mark[0] != "|>|" and len(sides) < MAX_NESTING:
            sides.append("left." if mark[0] == "|<|" else "right.")
            places.append(count())
        return mark[0]

    return MARK.sub(with_name, line)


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


def _named_label(
    source: Source, labels: dict[str, str], option: str, request: Request
) -> str | None:
    names, name = list(filter(None, labels)), request.option(option)
    if name is not None and str(name) in names:
        return str(name)
    if option in request.given:
        problem = f"{source.name} has no label such as {name}:0.5"
        choice = f"; choose with {option}= among {listing(names)}"
        raise ValueError(problem + choice * bool(names))
    return None


def _choose_views(source: Source, request: Request) -> dict[str, Reading]:
    """Each view's field. In pairs, a field's name stands for that of either side."""
    has_pairs = "|<|" in _first_lines(source)
    first = islice((line for _, line in _examples(source) if "|BT:" in line), LINES_PROBED)
    fields = list(dict.fromkeys(TREE_FIELD.findall("\n".join(first))))
    if not fields:
        raise FormatError("there is no tree field, such as |BT:name| (a (b)) |ET|")
    short = {field: SIDES.sub("", field, count=1) if has_pairs else field for field in fields}
    sides = {field: field.removesuffix(short[field]).rstrip(".") for field in fields}
    has_one_a_side = len(fields) == len(set(sides.values()) - {""}) or len(fields) == 1
    chosen = {}
    for view, name in request.columns("view").items():
        found = [field for field in fields if str(name) in (field, short[field])]
        if view == PLAIN and not found and "view" not in request.given:
            found = fields if has_one_a_side else []
        if not found:
            problem = "has several trees a line" if name is None else f"has no tree field {name!r}"
            raise ValueError(
                f"{source.name} {problem}; choose one or several with view= "
                f"among {listing(list(dict.fromkeys(short.values())))}"
            )
        for field in found:
            chosen[view if len(found) == 1 else field if view else sides[field] or field] = field
    decisive = frozenset(["view"] if len(fields) > 1 and not has_pairs else [])
    return {
        view: request.of_view(view).settle(notation="bracket", view=field, decisive=decisive)
        for view, field in chosen.items()
    }


def _vector(line: str, opener: str) -> Row | None:
    start = line.find(opener)
    if start < 0:
        return None
    end = VECTOR_END.search(line, start + len(opener))
    if end is None:
        raise FormatError(f"the field {excerpt(opener)} lacks its |EV|")
    text = line[start + len(opener) : end.start()]
    return dense(text) if opener.startswith("|BDV") else named(text)
