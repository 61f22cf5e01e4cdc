"""What is compared: a tree or a folder's trees, without the starter code."""

import os
import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.keytable import KeyTable
from ktesn.copying.patterns import BATCH_NODES, keys_at_nodes, named, runs
from ktesn.pairsum.tiling import positions_by_group
from ktesn.trees import Forest
from ktesn.trees.arrays import spans
from ktesn.trees.shape import parent_nodes

STARTER_RUN = 13  # so many labels in a row are seldom those of the starter code by chance
ROOT = "<submission>"
PLACE_IN_FILE = re.compile(r":\d+(:[^/\\]*)?\Z")  # as in main.py:12:solve


def tree_names(forest: Forest) -> NDArray[np.object_]:
    """The trees' names, or else their places as text."""
    names = range(len(forest)) if forest.names is None else forest.names
    return np.array([str(name) for name in names], object)


def _numbered(values: Iterable[Any]) -> tuple[NDArray[np.int32], list[Any]]:
    """Each value's place among the distinct ones, and those in the order in which they come."""
    places: dict[Any, int] = {}
    numbers = [places.setdefault(value, len(places)) for value in values]
    return np.array(numbers, np.int32), list(places)


def folders_of(forest: Forest) -> list[str]:
    """For each tree, its folder or file directly below the folder that holds them all."""
    if forest.names is None:
        raise ValueError('by="folder" needs trees that were read from files')
    paths = [os.path.abspath(PLACE_IN_FILE.sub("", str(name))) for name in forest.names]
    shared = os.path.commonpath([os.path.dirname(path) for path in paths] or [""])
    return [os.path.relpath(path, shared).split(os.sep)[0] for path in paths]


def _starter_nodes(forest: Forest, base: Forest) -> NDArray[np.bool_]:
    """Which nodes lie in a long run of labels that `base` has too."""
    is_starter = np.zeros(len(forest.labels), bool)
    if not len(base):
        return is_starter
    kernel = runs(STARTER_RUN)
    in_base = KeyTable(kernel.counted(named(base))[0])
    for batch in forest.batches(BATCH_NODES):
        trees = named(forest[batch])
        room = np.repeat(trees.offsets[1:], trees.sizes) - np.arange(len(trees.labels))
        matches = (in_base.find(keys_at_nodes(kernel, trees)) >= 0) & (room >= STARTER_RUN)
        starts = forest.offsets[batch.start] + np.flatnonzero(matches)
        is_starter[spans(starts, np.full(len(starts), STARTER_RUN))] = True
    return is_starter


def _nearest_kept_ancestors(parents: NDArray[np.int32], kept: NDArray[np.bool_]) -> NDArray[Any]:
    """For each node, its nearest kept ancestor or -1. Each pass doubles the reach."""
    above = parents.copy()
    pending = np.flatnonzero((above >= 0) & ~kept[above])
    while len(pending):
        above[pending] = above[above[pending]]
        pending = pending[(above[pending] >= 0) & ~kept[above[pending]]]
    return above


class Submissions:
    """The trees of `forest`, of which those with the same entry in `owners` are one submission."""

    def __init__(self, forest: Forest, base: Forest, owners: Any = None) -> None:
        self.forest, self.base = forest, base
        self.is_starter = _starter_nodes(forest, base)
        self._is_grouped = owners is not None
        if owners is None:
            self.names = tree_names(forest)
            self.of_tree = np.arange(len(forest), dtype=np.int32)
        else:
            self.of_tree, distinct = _numbered(owners)
            self.names = np.array([str(owner) for owner in distinct], object)
        self._starts, self._members = positions_by_group(self.of_tree)

    def __len__(self) -> int:
        return len(self.names)

    def trees_of(self, submission: int) -> NDArray[np.int64]:
        """The places of a submission's trees in the forest."""
        return self._members[self._starts[submission] : self._starts[submission + 1]]

    def own_nodes(self, trees: NDArray[Any]) -> NDArray[np.int64]:
        """The nodes of these trees that are no starter code."""
        nodes = spans(self.forest.offsets[trees], self._tree_sizes[trees])
        return nodes[~self.is_starter[nodes]]

    @cached_property
    def _tree_sizes(self) -> NDArray[np.int64]:
        return self.forest.sizes

    @cached_property
    def sizes(self) -> NDArray[np.int64]:
        """Each submission's number of nodes that are no starter code."""
        n_starter = np.diff(np.flatnonzero(self.is_starter).searchsorted(self.forest.offsets))
        return np.bincount(self.of_tree, self._tree_sizes - n_starter).astype(np.int64)

    def compared(self, view: Forest) -> Forest:
        """A tree for each submission, from the forest's nodes as `view` labels them.

        Where there is starter code or several trees, a new root takes the place of what is missing:
        each remaining node hangs from its nearest remaining ancestor, or else from that root.
        """
        if not (self._is_grouped or len(self.base)):
            return view
        nodes = self.own_nodes(self._members)
        owners = np.repeat(np.arange(len(self)), self.sizes)
        places = np.empty(len(view.labels), np.int32)
        places[nodes] = np.arange(len(nodes)) + owners + 1
        roots = np.cumsum(self.sizes + 1) - self.sizes - 1
        above = _nearest_kept_ancestors(parent_nodes(view.degrees), ~self.is_starter)[nodes]
        parents = np.where(above >= 0, places[above], roots[owners])

        def spread(values: Any, of_root: Any) -> Any:
            result = np.full((len(nodes) + len(self), *values.shape[1:]), of_root, values.dtype)
            result[places[nodes]] = values[nodes]
            return result

        labels = spread(view.labels, len(view.symbols))
        degrees = np.bincount(parents, minlength=len(labels))
        trees = Forest([*view.symbols, ROOT], labels, degrees)
        if view.features is None:
            return trees
        labelled = spread(view.is_labelled(slice(None)), True)
        return trees.replace(features=spread(view.features, 0), labelled=labelled)

    def are_nested(self, pairs: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Whether one of a pair lies within the other in their source, as a function may."""
        forest = self.forest
        if self._is_grouped or forest.spans is None or forest.sources is None:
            return np.zeros(len(pairs), bool)
        # Two spans are nested or apart. Only where they are nested do these signs not cancel.
        starts, ends = forest.spans[forest.offsets[:-1]].T
        first, second = pairs.T
        later_start = np.sign(starts[first] - starts[second])
        earlier_end = np.sign(ends[second] - ends[first])
        source, _ = _numbered(forest.sources)
        return (source[first] == source[second]) & (later_start + earlier_end != 0)
