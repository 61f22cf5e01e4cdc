"""The numbers around a node, or around a pair of nodes: the tree's shape and its measurements.

Each context is a fixed list of columns. Stored models depend on every context here.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ktesn.nodes.links import Links, Places, walk
from ktesn.nodes.patterns import LEAVES, PATH_SIDE

SHAPE_LEVELS, MEASURED_LEVELS = 4, 6  # of ancestors
NEIGHBOURS, WINDOWS = 2, (4, 16)  # of the measured nodes on each side


class Column(NamedTuple):
    """A number for each example, with NaN for a gap, and the node that it tells of."""

    name: str
    values: NDArray[Any]
    nodes: Places

    def of_end(self, end: str) -> "Column":
        return self._replace(name=f"{end}: {self.name}")


def _upward(links: Links, at: Places, levels: int) -> Iterator[tuple[str, Places]]:
    """The node and its nearest ancestors. The root stands in for those that it lacks."""
    path = np.maximum(walk(links.parents, at, levels), links.roots(at)[:, np.newaxis])
    for level, nodes in enumerate(path.T):
        yield f"ancestor {level}" if level else "the node", nodes


def _ratio(numerators: Any, denominators: Any) -> NDArray[np.float64]:
    with np.errstate(all="ignore"):
        return np.where(denominators == 0, np.nan, numerators / denominators)


def _shape(links: Links, at: Places) -> Iterator[Column]:
    yield Column("depth", links.depths[at], at)
    yield Column("size of the tree", links.sizes[links.roots(at)], links.roots(at))
    for name, nodes in _upward(links, at, SHAPE_LEVELS):
        yield Column(f"degree of {name}", links.degrees[nodes], nodes)
        yield Column(f"size of {name}", links.sizes[nodes], nodes)


def _position(links: Links, at: Places) -> Iterator[Column]:
    roots = links.roots(at)
    yield Column("place in preorder", (at - roots) / links.sizes[roots], at)


def _own(links: Links, at: Places, measurement: str) -> Iterator[Column]:
    yield Column(repr(measurement), links.values(measurement, at), at)


def _above(links: Links, at: Places, measurement: str) -> Iterator[Column]:
    """The sum, the mean and the share of the tree's sum, in each of the nearest subtrees."""
    sums, roots = links.sums(measurement), links.roots(at)
    for name, nodes in *_upward(links, at, MEASURED_LEVELS), ("the root", roots):
        totals, what = sums.totals[nodes], f"of {measurement!r} under {name}"
        yield Column(f"sum {what}", totals, nodes)
        yield Column(f"mean {what}", _ratio(totals, sums.counts[nodes]), nodes)
        if nodes is not roots:
            yield Column(f"share {what}", _ratio(totals, sums.totals[roots]), nodes)


def _beside(links: Links, at: Places, measurement: str) -> Iterator[Column]:
    """The values of the measured nodes just before and after it in preorder, and their means."""
    sums, (nodes, values) = links.sums(measurement), links.entries(measurement)
    to_come = _ratio(sums.remainders[at], sums.totals[links.roots(at)])
    yield Column(f"share of {measurement!r} from here on", to_come, at)
    around = links.entries_around(measurement, at, max(WINDOWS))
    for side, entries in zip(("before", "after"), around, strict=True):
        for step, nearest in enumerate(entries.T[:NEIGHBOURS], 1):
            yield Column(f"{measurement!r} {step} {side}", values[nearest], nodes[nearest])
        for width in WINDOWS:
            window = entries[:, :width]
            means = _ratio(np.nansum(values[window], axis=1), (window >= 0).sum(axis=1))
            yield Column(f"mean {measurement!r} of the {width} {side}", means, nodes[window[:, 0]])


def _path_shape(links: Links, first: Places, second: Places) -> Iterator[Column]:
    top, roots = links.common_ancestors(first, second), links.roots(first)
    up, down = (links.depths[end] - links.depths[top] for end in (first, second))
    yield Column("length of the path", up + down, top)
    yield Column("steps up", up, first)
    yield Column("steps down", down, second)
    yield Column("depth of the first", links.depths[first], first)
    yield Column("depth of the second", links.depths[second], second)
    yield Column("depth of the top", links.depths[top], top)
    yield Column("degree of the top", links.degrees[top], top)
    yield Column("size of the top", links.sizes[top], top)
    yield Column("size of the tree", links.sizes[roots], roots)


def _distance(links: Links, first: Places, second: Places) -> Iterator[Column]:
    leaves = links.leaves_before[second] - links.leaves_before[first]
    yield Column("leaves between", abs(leaves), second)
    yield Column("nodes between", abs(second - first), second)
    yield Column("order", np.sign(second - first), second)


def _along(links: Links, first: Places, second: Places, measurement: str) -> Iterator[Column]:
    """The sum below the path's top, which for the lengths of branches is the distance."""
    path, slopes = links.path(first, second, PATH_SIDE)
    values = np.nan_to_num(links.values(measurement, path.nodes)) * (slopes != 0)
    totals = np.bincount(path.owners, values, len(first))
    yield Column(f"sum of {measurement!r} along the path", totals, path.nodes[slopes == 0])


OF_ONE: dict[str, Callable[..., Iterator[Column]]] = {
    "shape": _shape,
    "position": _position,
    "own": _own,
    "above": _above,
    "beside": _beside,
}
OF_TWO: dict[str, Callable[..., Iterator[Column]]] = {
    "path's shape": _path_shape,
    "distance": _distance,
    "along": _along,
}


def features_of(links: Links, places: Places) -> NDArray[np.float64]:
    """For each end, its features and the mean of those of the leaves below it."""
    from scipy.sparse import csr_array

    features, blocks = links.forest.features, []
    if features is None:
        raise ValueError("these trees have no features, but the training trees have")
    for at in np.atleast_2d(places.T):
        leaves = links.leaves_between(at, links.ends(at), LEAVES)
        leaves = leaves.where(~links.forest.is_labelled(leaves.nodes))
        shares = 1 / np.bincount(leaves.owners)[leaves.owners]
        means = csr_array((shares, tuple(leaves)), (len(at), len(features))) @ features
        blocks += [features[at], means]
    return np.hstack(blocks)
