"""Neurons in SWC: a point a line, with its id, type, x, y, z, radius and parent.

The nodes are the roots, somata, forks and tips. Each stands for the unbranched run that ends in
it.
"""

import re
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn.io.annotations import NUMBER
from ktesn.io.collector import Collector
from ktesn.io.errors import FormatError, excerpt
from ktesn.io.options import Reading
from ktesn.io.source import Source

SOMA = 1
TYPES = {SOMA: "soma", 2: "axon", 3: "dendrite", 4: "apical"}
# Some programs mark forks and tips as 5 and 6, which says no more than the shape does.
TYPES |= dict.fromkeys([0, 5, 6], "undefined")
ADDED_ROOT = "ROOT"
_CELL = rf"(?:{NUMBER}|(?i:nan?))"
ROW = re.compile(rf"(?:{_CELL}[ \t,;]++){{6}}{NUMBER}(?![^\s,;#])")
ROOT_ROW = re.compile(
    rf"^[ \t]*+(?:{_CELL}[ \t,;]++){{6}}-1(?:\.0*(?:[eE]\+0+)?)?(?![^\s,;#])", re.MULTILINE
)
HAS_OTHER_SEPARATOR = re.compile(r"[^\s,;]++[ \t;]++[^\s,;]")  # so a comma is a decimal one
# What headers call the seven columns, with the likeliest name first.
COLUMN_NAMES = [
    ("id", "nodeid", "pointno", "sampleid", "samplenumber", "n", "sample", "node", "index"),
    ("type", "t", "label", "structure", "structureid", "structureidentifier", "compartment"),
    ("x", "xpos", "xcoord"),
    ("y", "ypos", "ycoord"),
    ("z", "zpos", "zcoord"),
    ("radius", "r", "rad"),
    ("parent", "parentid", "pid", "p", "parentsample", "parentnumber", "parentnode"),
]
ID, PARENT = 0, 6
EXACT_BELOW = 2.0**53  # larger ids are no longer told apart as floats


def read(source: Source, reading: Reading, out: Collector) -> None:
    source.allow_bad_bytes_in("#.*")
    lines, points, links = _points(source, out)
    order = np.argsort(links[:, 0], kind="stable")
    lines, points, links = lines[order], points[order], links[order]
    parents = _parents(links[:, 0], links[:, 1], lines, out)
    is_root = parents < 0
    above = np.where(is_root, np.arange(len(points)), parents)
    lengths = np.linalg.norm(points[:, 2:5] - points[above, 2:5], axis=1)

    # A soma is often drawn with several points. The first stands for all, and takes their children.
    is_soma = points[:, 1] == SOMA
    is_soma &= len(points) <= 3 or not is_soma.all()  # or else the file has no types
    is_merged = is_soma & is_soma[above] & ~is_root
    lengths[is_merged] = 0
    n_children = np.bincount(parents[~is_root], minlength=len(points))
    is_node = (is_root | is_soma | (n_children != 1)) & ~is_merged

    # Each point jumps twice as far up as before, until it reaches the node above its run.
    for _ in range(len(points).bit_length()):
        on_run = np.flatnonzero(~is_node[above])
        lengths[on_run] += lengths[above[on_run]]
        above[on_run] = above[above[on_run]]
    if not is_node[above].all():
        raise FormatError("there is a cycle, which cuts points off from the root")

    nodes = np.flatnonzero(is_node)
    labels = [TYPES.get(kind) or f"{kind:g}" for kind in points[nodes, 1].tolist()]
    uppers = np.where(is_root[nodes], -1, nodes.searchsorted(above[nodes]))
    if is_root.sum() > 1:  # the pieces of one neuron
        labels, uppers = [ADDED_ROOT, *labels], np.append(-1, uppers + 1)
    added = np.array(out.nodes.add_parents(labels, uppers.tolist())) - (len(labels) - len(nodes))
    nodes = nodes[added[added >= 0]]
    if reading.measurements:
        columns = {"length": lengths, "radius": points[:, 5]}
        for name, values in (columns | dict(zip("xyz", points.T[2:5], strict=True))).items():
            out.nodes.measure_last(name, values[nodes])
    out.keep()


def _points(source: Source, out: Collector) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """The numbers of the lines that hold points, their seven columns, and their ids and parents."""
    numbers: list[int] = []
    rows: list[str] = []
    for number, line in source.lines():
        # A title or a header may stand above the points without its '#'.
        if line[0] != "#" and line.strip(",;") and (rows or line[0] in "+-0123456789"):
            numbers.append(number)
            rows.append(line)
    if not rows:
        raise FormatError("there is no point, such as 1 1 0 0 0 1 -1")
    text = "\n".join(rows)
    text = text.replace(",", "." if HAS_OTHER_SEPARATOR.match(text) else " ")
    rows = re.sub(r"\bNA\b", "nan", text).replace(";", " ").split("\n")
    places = _places(source.text.split("\n", numbers[0] - 1)[:-1], rows)
    try:
        points = np.loadtxt(rows, usecols=places, ndmin=2)
        is_bad = ~np.isfinite(np.delete(points, 5, axis=1)).all(axis=1)
    except ValueError:
        is_bad = np.array([not ROW.match(row) for row in rows])
        is_bad[0] |= not is_bad.any()
    if is_bad.any():
        out.record(numbers[first := int(is_bad.argmax())])
        raise FormatError(
            f"expected SWC's id, type, x, y, z, radius and parent, not {excerpt(rows[first])}"
        )
    links: NDArray[Any] = points[:, [ID, PARENT]]
    if np.abs(links).max() >= EXACT_BELOW:
        cells = (row.partition("#")[0].split() for row in rows)
        links = np.array([[Decimal(each[places[at]]) for at in (ID, PARENT)] for each in cells])
    return np.array(numbers), points, links


def _places(above: list[str], rows: list[str]) -> list[int]:
    """Where the seven columns stand, by any header in the lines above the points."""
    places, n_names = list(range(7)), None
    for line in above:
        words = re.split(r"[\s,;]+", line.lower().replace("unnamed: ", "").strip("#,; \t"))
        names = [re.sub(r"[\W_]", "", word) for word in words]
        found = [next((names.index(n) for n in own if n in names), None) for own in COLUMN_NAMES]
        known = [place for place in found if place is not None]
        is_out_of_order = any(place not in (None, usual) for usual, place in enumerate(found))
        is_comment = line.lstrip().startswith("#")
        if len(known) == 7 and not is_comment:
            places, n_names = known, len(names)
        elif len(known) == 7 == max(known) - min(known) + 1:  # prose may come before the names
            places = [place - min(known) for place in known]
        elif not is_comment and len(known) > 3 and len(names) >= 7 and is_out_of_order:
            raise FormatError(
                f"the header {excerpt(line)} is not in SWC's order, and does not name all of "
                "id, type, x, y, z, radius and parent"
            )
    return [place + 1 for place in places] if _has_index(rows, places, n_names) else places


def _has_index(rows: list[str], places: list[int], n_names: int | None) -> bool:
    """Whether pandas or R numbered the rows, in a first column that has no name."""
    width = len(rows[0].partition("#")[0].split())
    if width <= max(places) + 1 or n_names not in (None, width - 1):
        return False

    def has_root(place: int) -> bool:
        cells = (row.split()[place : place + 1] for row in rows)
        return any(cell in (["-1"], ["-1.0"]) for cell in cells)

    return has_root(places[PARENT] + 1) and not has_root(places[PARENT])


def _parents(
    ids: NDArray[Any], named: NDArray[Any], lines: NDArray[np.int64], out: Collector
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
