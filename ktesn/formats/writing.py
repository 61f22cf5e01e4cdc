"""Writing a forest in a format that reads back equal, or refusing to."""

import json
import re
import warnings
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

from ktesn.formats.errors import excerpt
from ktesn.formats.table import defused
from ktesn.trees import Forest, Tree
from ktesn.trees.brackets import escape, write_tree

LINE_BREAK_OR_NOT_TEXT = re.compile("[\n\r\0\ud800-\udfff]")
PLAIN_NEWICK = re.compile(r"[A-Za-z0-9.+-]*")  # other programs read a bare _ as a space
# svm_learn knows no escapes, so it would take the bracket of \( for one of the tree's own.
SVM_SYNTAX = re.compile(r"\\[()\\]|\|")


def _nested(
    tree: Tree, opening: Callable[[str, int], str], closing: Callable[[str, int], str], between: str
) -> str:
    """Write what each node's label and degree put before its children, and after them."""
    parts = []
    open_nodes: list[list[Any]] = []  # each one's closing, and the children that it still awaits
    for label, degree in zip(tree.labels, tree.degrees.tolist(), strict=True):
        parts.append(opening(label, degree))
        open_nodes.append([closing(label, degree), degree])
        while open_nodes and open_nodes[-1][1] == 0:
            parts.append(open_nodes.pop()[0])
            if open_nodes:
                open_nodes[-1][1] -= 1
        if open_nodes and degree == 0:
            parts.append(between)
    return "".join(parts)


def _on_one_line(label: str) -> str:
    if LINE_BREAK_OR_NOT_TEXT.search(label):
        raise ValueError(f"this format cannot hold the label {excerpt(label)}; bracket can")
    return label


def _targets(forest: Forest) -> list[Any]:
    return [None] * len(forest) if forest.targets is None else forest.targets.tolist()


def _names(forest: Forest) -> list[Any]:
    return [None] * len(forest) if forest.names is None else forest.names.tolist()


def _bracket(forest: Forest) -> Iterator[str]:
    yield forest.to_brackets()


def _curly(forest: Forest) -> Iterator[str]:
    def opening(label: str, degree: int) -> str:
        return "{" + re.sub(r"[{}\\]", r"\\\g<0>", _on_one_line(label))

    return (_nested(tree, opening, lambda *_: "}", "") + "\n" for tree in forest)


def _newick(forest: Forest) -> Iterator[str]:
    def closing(label: str, degree: int) -> str:
        if not PLAIN_NEWICK.fullmatch(label):
            label = "'" + _on_one_line(label).replace("'", "''") + "'"
        return ")" + label if degree else label

    for tree in forest:
        yield (_nested(tree, lambda _, degree: "(" * (degree > 0), closing, ",") or "''") + ";\n"


def _jsonl(forest: Forest) -> Iterator[str]:
    def opening(label: str, degree: int) -> str:
        if re.search("[\ud800-\udbff][\udc00-\udfff]", label):  # JSON would fuse the two
            _on_one_line(label)
        return '{"label": ' + json.dumps(label) + (', "children": [' if degree else "")

    for tree, name, target in zip(forest, _names(forest), _targets(forest), strict=True):
        text = _nested(tree, opening, lambda _, degree: "]}" if degree else "}", ", ")
        extras = {"name": name, "target": target}
        fields = (f'"{key}": {json.dumps(v)}, ' for key, v in extras.items() if v is not None)
        yield "{" + "".join(fields) + text[1:] + "\n"


def _json(forest: Forest) -> Iterator[str]:
    yield "[\n" + ",\n".join(line.rstrip() for line in _jsonl(forest)) + "\n]\n"


def _svmlight_tk(forest: Forest) -> Iterator[str]:
    vectors = forest.vectors
    shift = int(vectors is not None and 0 in vectors.indices)  # svm_learn counts features from 1
    for index, (tree, target) in enumerate(zip(forest, _svm_targets(forest), strict=True)):
        tokens = (SVM_SYNTAX.sub(_code_point, escape(label)) for label in tree.labels)
        fields = [str(target), "|BT|", write_tree(tokens, tree.degrees.tolist()), "|ET|"]
        if vectors is not None:
            row = slice(*vectors.indptr[index : index + 2])
            features = zip(vectors.indices[row].tolist(), vectors.data[row].tolist(), strict=True)
            fields += [*(f"{column + shift}:{value}" for column, value in sorted(features)), "|EV|"]
        yield " ".join(fields) + "\n"


def _code_point(match: re.Match[str]) -> str:
    return f"\\u{{{ord(match[0][-1]):x}}}"


def _svm_targets(forest: Forest) -> list[Any]:
    """svm_learn takes numbers, tells two classes by their sign, and reads 0 as no target."""
    if forest.targets is None:
        return [0] * len(forest)
    targets = forest.targets.tolist()
    classes = sorted(set(targets))
    numeric = forest.targets.dtype.kind in "iuf"
    if len(classes) == 2 and not (numeric and _suit_svm_learn(*classes)):
        numbers = dict(zip(classes, (-1, 1), strict=True))
    elif numeric:
        return targets
    else:
        numbers = {name: number for number, name in enumerate(classes, 1)}
    key = ", ".join(f"{name!r} is {number}" for name, number in numbers.items())
    warnings.warn(f"svmlight-tk numbers the classes: {key}", stacklevel=1)
    return [numbers[target] for target in targets]


def _suit_svm_learn(low: float, high: float) -> bool:
    """Whether two numbers differ in sign, or are values to regress on."""
    return low < 0 < high or bool(low % 1 or high % 1)


def _table(forest: Forest, separator: str) -> Iterator[str]:
    def as_text(value: Any) -> str:
        cell = defused(str(value))
        # Spaces at the ends are kept only inside quotes, which the csv module would not add.
        needs_quotes = cell != cell.strip() or any(mark in cell for mark in separator + '"\n\r')
        return '"' + cell.replace('"', '""') + '"' if needs_quotes else cell

    columns = {"name": forest.names, "target": forest.targets, "tree": forest}
    given = {name: column for name, column in columns.items() if column is not None}
    for row in chain([given], zip(*given.values(), strict=True)):
        yield separator.join(map(as_text, row)) + "\r\n"


# Each gives the pieces of a file's text.
WRITERS: dict[str, Callable[[Forest], Iterator[str]]] = {
    "bracket": _bracket,
    "csv": lambda forest: _table(forest, ","),
    "curly": _curly,
    "json": _json,
    "jsonl": _jsonl,
    "newick": _newick,
    "svmlight-tk": _svmlight_tk,
    "tsv": lambda forest: _table(forest, "\t"),
}
KEEP_TARGETS = ("csv", "json", "jsonl", "svmlight-tk", "tsv")
