"""Writing a forest in a format that reads back equal, or refusing to."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, count
from math import inf
from typing import Any, NamedTuple
from urllib.parse import quote

from ktesn.io.annotations import RESERVED_KEYS, SPLIT_KEYS, numbers_in_label, supports_of
from ktesn.io.errors import excerpt, listing
from ktesn.io.table import defused
from ktesn.trees import Dataset, Forest, Tree
from ktesn.trees.brackets import escape, write_tree

Numbers = dict[str, float]

LINE_BREAK_OR_NOT_TEXT = re.compile("[\n\r\0\ud800-\udfff]")
PLAIN_NEWICK = re.compile(r"[A-Za-z0-9.+-]*")  # other programs read a bare _ as a space
PLAIN_ANNOTATION = re.compile(r"[A-Za-z][\w.%-]*")
OWN_KEYS = RESERVED_KEYS | SPLIT_KEYS | {"label", "children", "name", "group", "measurements"}
# svm_learn knows no escapes, so it would take the bracket of \( for one of the tree's own.
SVM_SYNTAX = re.compile(r"\\[()\\]|\|")


def _nested(
    forest: Forest, around: Callable[[str, int, Numbers], tuple[str, str]], between: str
) -> Iterator[str]:
    """Each tree, from what a node's label, degree and numbers put around its children."""
    for index, tree in enumerate(forest):
        numbers: list[Numbers] = [{} for _ in range(tree.size)]
        if forest.measurements:
            own = forest.measurements.take(slice(*forest.offsets[index : index + 2].tolist()))
            entries = own.nodes.tolist(), own.columns.tolist(), own.numbers.tolist()
            for node, column, value in zip(*entries, strict=True):
                numbers[node][own.names[column]] = value
        parts = []
        open_nodes: list[list[Any]] = []  # each one's closing, and the children that it awaits
        for label, degree, own_numbers in zip(
            tree.labels, tree.degrees.tolist(), numbers, strict=True
        ):
            opening, closing = around(label, degree, own_numbers)
            parts.append(opening)
            open_nodes.append([closing, degree])
            while open_nodes and open_nodes[-1][1] == 0:
                parts.append(open_nodes.pop()[0])
                if open_nodes:
                    open_nodes[-1][1] -= 1
            if open_nodes and degree == 0:
                parts.append(between)
        yield "".join(parts)


def _on_one_line(label: str) -> str:
    if LINE_BREAK_OR_NOT_TEXT.search(label):
        raise ValueError(f"this format cannot hold the label {excerpt(label)}; bracket can")
    return label


def _columns(trees: Dataset) -> dict[str, list[Any]]:
    """What stands beside the trees."""
    columns = {"name": trees.names, "target": trees.targets, "group": trees.group_ids}
    return {key: values.tolist() for key, values in columns.items() if values is not None}


def _view_keys(trees: Dataset) -> list[str]:
    keys = ["tree" if name is None else name for name in trees.forests]
    if taken := [key for key in keys if key in _columns(trees)]:
        raise ValueError(f"a view cannot be written under the name {taken[0]!r}")
    return keys


def _bracket(forest: Forest) -> Iterator[str]:
    yield forest.to_brackets()


def _curly(forest: Forest) -> Iterator[str]:
    def around(label: str, *_: Any) -> tuple[str, str]:
        return "{" + re.sub(r"[{}\\]", r"\\\g<0>", _on_one_line(label)), "}"

    return (tree + "\n" for tree in _nested(forest, around, ""))


def _quoted(text: str) -> str:
    return '"' + quote(text, safe=" ()/:=", errors="surrogatepass") + '"'


def _newick_node(label: str, degree: int, numbers: Numbers) -> tuple[str, str]:
    if degree and numbers_in_label(label, is_quoted=True)[0] != label:
        label = '"' + _on_one_line(label).replace('"', '""') + '"'  # which keeps it a label
    elif not PLAIN_NEWICK.fullmatch(label) or (degree and supports_of(label)):
        label = "'" + _on_one_line(label).replace("'", "''") + "'"
    elif degree and not label and 0 <= numbers.get("support", -1) < inf:
        label = _number(numbers.pop("support"))
    length = ":" + _number(numbers.pop("length")) if "length" in numbers else ""
    notes = (
        f"{key if PLAIN_ANNOTATION.fullmatch(key) and key not in RESERVED_KEYS else _quoted(key)}"
        f"={_number(value)}"
        for key, value in numbers.items()
    )
    text = label + (f"[&{','.join(notes)}]" if numbers else "") + length
    return ("(", ")" + text) if degree else ("", text)


def _number(value: float) -> str:
    return repr(value).removesuffix(".0")


def _newick(forest: Forest) -> Iterator[str]:
    targets = _columns(forest).get("target", [None] * len(forest))
    for tree, target in zip(_nested(forest, _newick_node, ","), targets, strict=True):
        if target is not None:
            yield f"[&target={_quoted(target) if isinstance(target, str) else target}] "
        yield ("''" + tree if tree[:1] in ("", "[", ":") else tree) + ";\n"


def _json_node(label: str, degree: int, numbers: Numbers) -> tuple[str, str]:
    if re.search("[\ud800-\udbff][\udc00-\udfff]", label):  # JSON would fuse the two
        _on_one_line(label)
    if clashing := {key: numbers.pop(key) for key in sorted(OWN_KEYS.intersection(numbers))}:
        numbers["measurements"] = clashing  # type: ignore[assignment]
    text = json.dumps({"label": label, **numbers})[:-1]
    return (text + ', "children": [', "]}") if degree else (text, "}")


def _jsonl(trees: Dataset) -> Iterator[str]:
    columns, keys = _columns(trees), _view_keys(trees)
    views = (_nested(forest, _json_node, ", ") for forest in trees.forests.values())
    for index, texts in enumerate(zip(*views, strict=True)):
        fields = [f'"{key}": {json.dumps(values[index])}' for key, values in columns.items()]
        if None not in trees.forests or "group" in columns:
            fields += [f"{json.dumps(key)}: {text}" for key, text in zip(keys, texts, strict=True)]
        else:
            fields.append(texts[0][1:-1])
        yield "{" + ", ".join(fields) + "}\n"


def _json(trees: Dataset) -> Iterator[str]:
    yield "[\n" + ",\n".join(line.rstrip() for line in _jsonl(trees)) + "\n]\n"


def _svmlight_tk(trees: Dataset, classes: Sequence[str] = ()) -> Iterator[str]:
    forests = list(trees.forests.values())
    vectors, origin = forests[0].vectors, forests[0].reading and forests[0].reading.format
    # svm_learn counts features from 1, and KeLP from 0. What a file holds must not decide this.
    shift = int(origin == "kelp")
    queries = _columns(trees).get("group", [])
    if not all(str(query).isdecimal() for query in queries):
        numbers = {query: number for number, query in enumerate(dict.fromkeys(queries), 1)}
        queries = [numbers[query] for query in queries]
    for index, target in enumerate(_svm_targets(trees, classes)):
        fields = [str(target), *(f"qid:{query}" for query in queries[index : index + 1])]
        fields += [f"|BT| {_svm_tree(forest[index])}" for forest in forests] + ["|ET|"]
        if vectors is not None:
            row = slice(*vectors.indptr[index : index + 2])
            features = zip(vectors.indices[row].tolist(), vectors.data[row].tolist(), strict=True)
            fields += [*(f"{column + shift}:{value}" for column, value in sorted(features)), "|EV|"]
        yield " ".join(fields) + "\n"


def _svm_tree(tree: Tree) -> str:
    tokens = (SVM_SYNTAX.sub(_code_point, escape(label)) for label in tree.labels)
    return write_tree(tokens, tree.degrees.tolist())


def _code_point(match: re.Match[str]) -> str:
    return f"\\u{{{ord(match[0][-1]):x}}}"


def _svm_targets(trees: Dataset, named: Sequence[str]) -> list[Any]:
    """svm_learn takes numbers, tells two classes by their sign, and reads 0 as no target.

    A file may lack some classes, so only those that are `named` can be numbered alike in all.
    Without them, the class 0 is -1 in every file that is written.
    """
    if trees.targets is None:
        return [0] * len(trees)
    targets, reading = trees.targets.tolist(), next(iter(trees.forests.values())).reading
    classes = sorted(set(targets))
    if not named and trees.targets.dtype.kind in "iuf":
        are_values = reading and (reading.format == "svmlight-tk" or "target_type" in reading.named)
        if are_values or any(value % 1 for value in classes):
            return targets
        if set(classes) <= {0, 1} and trees.targets.dtype.kind != "f":
            return [1 if target else -1 for target in targets]
        if 0 not in classes and (len(classes) != 2 or classes[0] < 0 < classes[1]):
            return targets
    if unknown := [name for name in map(str, classes) if name not in named]:
        raise ValueError(
            "so that all files number their classes alike, list them all with --classes A,B; "
            f"it lacks {listing(unknown)}"
            + "; or to keep the numbers as they are, pass target_type='number'"
            * (trees.targets.dtype.kind in "iuf")
        )
    numbers = dict(zip(named, (-1, 1) if len(named) == 2 else count(1), strict=False))
    return [numbers[str(target)] for target in targets]


def _table(trees: Dataset, separator: str) -> Iterator[str]:
    def as_text(value: Any) -> str:
        cell = defused(str(value))
        # Spaces at the ends are kept only inside quotes, which the csv module would not add.
        needs_quotes = cell != cell.strip() or any(mark in cell for mark in separator + '"\n\r')
        return '"' + cell.replace('"', '""') + '"' if needs_quotes else cell

    columns = _columns(trees) | dict(zip(_view_keys(trees), trees.forests.values(), strict=True))
    for row in chain([columns], zip(*columns.values(), strict=True)):
        yield separator.join(map(as_text, row)) + "\r\n"


class Writer(NamedTuple):
    pieces: Callable[..., Iterator[str]]  # of a file's text
    keeps: tuple[str, ...] = ()  # beside labels and shapes


WRITERS = {
    "bracket": Writer(_bracket),
    "csv": Writer(lambda trees: _table(trees, ","), ("targets", "views")),
    "curly": Writer(_curly),
    "json": Writer(_json, ("measurements", "targets", "views")),
    "jsonl": Writer(_jsonl, ("measurements", "targets", "views")),
    "newick": Writer(_newick, ("measurements", "targets")),
    "svmlight-tk": Writer(_svmlight_tk, ("targets", "vectors", "views")),
    "tsv": Writer(lambda trees: _table(trees, "\t"), ("targets", "views")),
}


def written(trees: Dataset, format: str, drop: Sequence[str] = (), **options: Any) -> str:
    """The text of a file that holds all that the trees have, but for the columns to `drop`."""
    trees = trees.replace(**dict.fromkeys(drop))
    forests = trees.forests.values()
    held = {
        "views": None not in trees.forests,
        "measurements": any(len(forest.measurements.numbers) for forest in forests),
        "vectors": any(forest.vectors is not None for forest in forests),
        "targets": trees.targets is not None,
    }
    if trees.targets is not None and trees.targets.ndim > 1 and format not in ("json", "jsonl"):
        raise ValueError(f"{format} holds one target a tree; write jsonl, or pass --drop-targets")
    if lost := [what for what in held if held[what] and what not in WRITERS[format].keeps]:
        able = [name for name, writer in WRITERS.items() if {*lost} <= {*writer.keeps}]
        flags = " ".join(f"--drop-{what}" for what in lost)
        way = "convert one view at a time" if "views" in lost else f"pass {flags}"
        instead = f"write {' or '.join(able)}, or " * bool(able)
        raise ValueError(f"{format} cannot hold the {' and '.join(lost)}; {instead}{way}")
    return "".join(WRITERS[format].pieces(trees, **options))
