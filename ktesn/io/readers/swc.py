"""Neurons in SWC: a point a line, with its id, type, x, y, z, radius and parent.

The nodes are the roots, forks and tips. Each stands for the unbranched run that ends in it.
"""

import re

import numpy as np
from numpy.typing import NDArray

from ktesn.io.annotations import NUMBER
from ktesn.io.collector import Collector
from ktesn.io.errors import FormatError, excerpt
from ktesn.io.options import Reading
from ktesn.io.source import Source

TYPES = {1: "soma", 2: "axon", 3: "dendrite", 4: "apical"}
# Some programs mark forks and tips as 5 and 6, which says no more than the shape does.
TYPES |= dict.fromkeys([0, 5, 6], "undefined")
ADDED_ROOT = "ROOT"
_CELL = rf"(?:{NUMBER}|(?i:nan?))"
ROW = re.compile(rf"(?:{_CELL}[ \t,;]++){{6}}{NUMBER}(?![^\s,;#])")
ROOT_ROW = re.compile(
    rf"^[ \t]*+(?:{_CELL}[ \t,;]++){{6}}-1(?:\.0*(?:[eE]\+0+)?)?(?![^\s,;#])", re.MULTILINE
)
HAS_OTHER_SEPARATOR = re.compile(r"[^\s,;]++[ \t;]++[^\s,;]")  # so a comma is a decimal one


def read(source: Source, reading: Reading, out: Collector) -> None:
    lines, points = _points(source, out)
    if not len(points):
        raise FormatError("there is no point, such as 1 1 0 0 0 1 -1")
    order = np.argsort(points[:, 0], kind="stable")
    lines, points = lines[order], points[order]
    parents = _parents(points[:, 0], points[:, 6], lines, out)
    is_root = parents < 0
    n_children = np.bincount(parents[~is_root], minlength=len(points))
    is_node = is_root | (n_children != 1)

    # Each point jumps twice as far up as before, until it reaches the node above its run.
    above = np.where(is_root, np.arange(len(points)), parents)
    lengths = np.linalg.norm(points[:, 2:5] - points[above, 2:5], axis=1)
    for _ in range(len(points).bit_length()):
        on_run = np.flatnonzero(~is_node[above])
        lengths[on_run] += lengths[above[on_run]]
        above[on_run] = above[above[on_run]]
    if not is_node[above].all():
        raise FormatError("there is a cycle, which cuts points off from the root")

    nodes = np.flatnonzero(is_node)
    labels = [TYPES.get(kind) or f"{kind:g}" for kind in points[nodes, 1].tolist()]
    links = np.where(is_root[nodes], -1, nodes.searchsorted(above[nodes]))
    if is_root.sum() > 1:  # the pieces of one neuron
        labels, links = [ADDED_ROOT, *labels], np.append(-1, links + 1)
    added = np.array(out.nodes.add_parents(labels, links.tolist())) - (len(labels) - len(nodes))
    nodes = nodes[added[added >= 0]]
    if reading.measurements:
        columns = {"length": lengths, "radius": points[:, 5]}
        for name, values in (columns | dict(zip("xyz", points.T[2:5], strict=True))).items():
            out.nodes.measure_last(name, values[nodes])
    out.keep()


def _points(source: Source, out: Collector) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """The numbers of the lines that hold points, and their first seven columns."""
    numbers: list[int] = []
    rows: list[str] = []
    for number, line in source.lines():
        # A title or a header may stand above the points without its '#'.
        if line[0] != "#" and line.strip(",;") and (rows or line[0] in "+-0123456789"):
            numbers.append(number)
            rows.append(line)
    text = "\n".join(rows)
    text = text.replace(",", "." if rows and HAS_OTHER_SEPARATOR.match(text) else " ")
    rows = re.sub(r"\bNA\b", "nan", text).replace(";", " ").split("\n") if rows else []
    try:
        points = np.loadtxt(rows, usecols=range(7), ndmin=2) if rows else np.empty((0, 7))
        is_bad = ~np.isfinite(np.delete(points, 5, axis=1)).all(axis=1)
    except ValueError:
        is_bad = np.array([not ROW.match(row) for row in rows])
        is_bad[0] |= not is_bad.any()
    if is_bad.any():
        out.record(numbers[first := int(is_bad.argmax())])
        raise FormatError(
            f"expected SWC's id, type, x, y, z, radius and parent, not {excerpt(rows[first])}"
        )
    return np.array(numbers), points


def _parents(
    ids: NDArray[np.float64], named: NDArray[np.float64], lines: NDArray[np.int64], out: Collector
) -> NDArray[np.intp]:
    """The place of each point's parent among the sorted ids, or -1 for a root."""
    if len(repeats := np.flatnonzero(np.diff(ids) == 0)):
        out.record(int(lines[repeats[0] + 1]))
        raise FormatError(f"two points have the id {ids[repeats[0]]:.0f}")
    parents = np.minimum(ids.searchsorted(named), len(ids) - 1)
    is_known = ids[parents] == named
    is_root = (named == ids) | (~is_known & (named <= 0))
    if len(orphans := np.flatnonzero(~(is_known | is_root))):
        out.record(int(lines[orphans[0]]))
        raise FormatError(f"the parent {named[orphans[0]]:.0f} is no point's id")
    return np.where(is_root, -1, parents)
