"""How to step from any node of a forest to the nodes near it, without walking its tree."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ktesn.trees import Forest
from ktesn.trees.arrays import spans
from ktesn.trees.columns import INPUTS
from ktesn.trees.rounds import Keys, PatternSpec, Rounds
from ktesn.trees.shape import parent_nodes, subtree_sizes, subtree_sums

DEPTH = 2  # of the deepest subtrees that have keys
SUBTREES = PatternSpec(DEPTH, parents=False, ordered=False, features=False)
HUGE = 1e290  # stands in for anything larger, so that every sum is finite

Places = NDArray[Any]  # of nodes in a forest; -1 stands for none


class Lists(NamedTuple):
    """A list of nodes for each example, one after another."""

    owners: NDArray[Any]  # the example of each entry
    nodes: Places

    @classmethod
    def of_rows(cls, rows: Places) -> "Lists":
        """From a row for each example, without the places -1."""
        return cls(np.nonzero(rows >= 0)[0], rows[rows >= 0])

    def where(self, mask: NDArray[np.bool_]) -> "Lists":
        return Lists(self.owners[mask], self.nodes[mask])


class Sums(NamedTuple):
    """Sums of one measurement, for each node."""

    totals: NDArray[np.float64]  # in the node's subtree
    counts: NDArray[np.float64]  # of the values there
    remainders: NDArray[np.float64]  # from the node to the end of its tree, in preorder


def ends_of(starts: Any, stops: Any, most: int) -> Lists:
    """The numbers from each start to its stop. Of more than `most`, only those at both ends."""
    lengths = np.clip(stops - starts, 0, most)
    steps = spans(np.zeros_like(lengths), lengths)
    skipped = np.repeat(stops - starts - lengths, lengths) * (steps >= most // 2)
    owners = np.repeat(np.arange(len(starts)), lengths)
    return Lists(owners, starts[owners] + steps + skipped)


def walk(steps: Places, starts: Places, count: int) -> Places:
    """A row for each start: itself, and the nodes that so many steps lead to."""
    columns = [starts]
    for _ in range(count):
        columns.append(steps.take(columns[-1]))
    return np.column_stack(columns)


def _padded(values: NDArray[Any], last: Any) -> NDArray[Any]:
    return np.append(values, np.array(last, values.dtype))


class Links:
    """Tables with an entry for each node, each made once, at its first use.

    They have one more entry at the end, so that the place -1 can be looked up like any other.
    """

    def __init__(self, forest: Forest) -> None:
        self.forest = forest
        self._entries: dict[str, tuple[Places, NDArray[np.float64]]] = {}
        self._sums: dict[str, Sums] = {}

    @cached_property
    def parents(self) -> Places:
        return _padded(parent_nodes(self.forest.degrees), -1)

    @cached_property
    def degrees(self) -> NDArray[np.int32]:
        return _padded(self.forest.degrees, 0)

    @cached_property
    def sizes(self) -> NDArray[np.int32]:
        return _padded(subtree_sizes(self.forest.degrees), 0)

    @cached_property
    def depths(self) -> NDArray[np.int32]:
        """A node lies below all earlier nodes whose subtrees have not ended."""
        places = np.arange(len(self.forest.labels))
        ended = np.cumsum(np.bincount(places + self.sizes[:-1]))[:-1]
        return _padded((places - ended).astype(np.int32), -1)

    @cached_property
    def next_siblings(self) -> Places:
        after = np.arange(len(self.sizes), dtype=np.int32) + self.sizes
        return np.where((self.parents[after] == self.parents) & (self.parents >= 0), after, -1)

    @cached_property
    def previous_siblings(self) -> Places:
        previous, having = np.full_like(self.parents, -1), np.flatnonzero(self.next_siblings >= 0)
        previous[self.next_siblings[having]] = having
        return previous

    @cached_property
    def leaves(self) -> Places:
        return _padded(np.flatnonzero(self.forest.degrees == 0).astype(np.int32), -1)

    @cached_property
    def leaves_before(self) -> NDArray[np.int32]:
        """The number of leaves before each node, and so the place of the next one in `leaves`."""
        return np.cumsum(np.append(False, self.forest.degrees == 0), dtype=np.int32)

    def roots(self, nodes: Places) -> Places:
        return self.forest.offsets[self.forest.offsets.searchsorted(nodes, "right") - 1]

    def ends(self, nodes: Places) -> Places:
        """The place after each node's subtree."""
        return nodes + self.sizes[nodes]

    def _by_parent(self, nodes: Places) -> tuple[Places, NDArray[np.int32]]:
        """These nodes sorted by their parents, and where those of each parent start."""
        nodes = nodes[self.parents[nodes] >= 0].astype(np.int32)
        counts = np.bincount(self.parents[nodes] + 1, minlength=len(self.parents))
        return nodes[np.argsort(self.parents[nodes], kind="stable")], counts.cumsum(dtype=np.int32)

    @cached_property
    def _children(self) -> tuple[Places, NDArray[np.int32]]:
        return self._by_parent(np.arange(len(self.forest.labels)))

    @cached_property
    def _leaf_children(self) -> tuple[Places, NDArray[np.int32]]:
        return self._by_parent(self.leaves[:-1])

    def children(self, nodes: Places, most: int, only_leaves: bool = False) -> Lists:
        """Up to so many children of each node."""
        children, starts = self._leaf_children if only_leaves else self._children
        owners, found = ends_of(starts[nodes], starts[nodes + 1], most)
        return Lists(owners, children[found])

    def leaves_of(self, listed: Lists, most: int) -> Lists:
        """For each list, up to so many of the leaves that are children of each of its nodes."""
        entries, leaves = self.children(listed.nodes, most, only_leaves=True)
        return Lists(listed.owners[entries], leaves)

    def leaves_at(self, nodes: Places, numbers: NDArray[Any]) -> Places:
        """For each node, a row of the leaves with these numbers, or -1 outside the node's tree."""
        roots = self.roots(nodes)[:, np.newaxis]
        first, end = self.leaves_before[roots], self.leaves_before[self.ends(roots)]
        return self.leaves[np.where((first <= numbers) & (numbers < end), numbers, -1)]

    def leaves_between(self, starts: Places, stops: Places, most: int) -> Lists:
        """Up to so many of the leaves from each start to its stop."""
        owners, found = ends_of(self.leaves_before[starts], self.leaves_before[stops], most)
        return Lists(owners, self.leaves[found])

    @cached_property
    def _by_depth(self) -> NDArray[np.int64]:
        """All nodes, sorted by depth and then by place, as one number each."""
        return np.sort(self.depths[:-1].astype(np.int64) << 32 | np.arange(len(self.forest.labels)))

    def ancestors_at(self, nodes: Places, depths: NDArray[Any]) -> Places:
        """Each node's ancestor at a depth, which is the last node of that depth up to the node."""
        found = self._by_depth.searchsorted(depths.astype(np.int64) << 32 | nodes, "right") - 1
        return self._by_depth[found] & 0xFFFFFFFF

    def common_ancestors(self, first: Places, second: Places) -> Places:
        """The lowest common ancestors, by bisecting their depths."""
        low, high = np.zeros_like(first), np.minimum(self.depths[first], self.depths[second])
        while (low < high).any():
            middle = (low + high + 1) // 2
            is_common = self.ancestors_at(first, middle) == self.ancestors_at(second, middle)
            low, high = np.where(is_common, middle, low), np.where(is_common, high, middle - 1)
        return self.ancestors_at(first, low)

    def path(self, first: Places, second: Places, most: int) -> tuple[Lists, NDArray[Any]]:
        """The nodes from each first up to the common ancestor and down to the second.

        Of each side, only the lowest `most` are listed. Each has its slope: 1, 0 at the top, or -1.
        """
        top = self.common_ancestors(first, second)[:, np.newaxis]
        up, down = (walk(self.parents, end, most - 1) for end in (first, second))
        nodes = np.hstack([up, top, down[:, ::-1]])
        slopes = np.repeat([1, 0, -1], [most, 1, most])
        owners, steps = np.nonzero((nodes > top) | (slopes == 0))
        return Lists(owners, nodes[owners, steps]), slopes[steps]

    @cached_property
    def _keys(self) -> tuple[Keys, list[NDArray[np.int32]]]:
        """The keys of the distinct subtrees of all rounds, and each node's in each round."""
        rounds = Rounds(self.forest, SUBTREES)
        keys = np.vstack([rounds.keys, np.zeros((1, 2), np.uint64)])
        return keys, [_padded(column, -1) for column in rounds.of_node().T]

    def keys(self, nodes: Places, depth: int) -> Keys:
        """The keys of the nodes' subtrees, cut so many levels down. Their order does not count."""
        keys, of_node = self._keys
        return keys.take(of_node[depth].take(nodes), axis=0)

    @cached_property
    def rounds(self) -> Rounds:
        """To print subtrees by. `keys` does without them, as they take much memory."""
        return Rounds(self.forest, SUBTREES)

    @cached_property
    def equal_trees(self) -> NDArray[np.int32]:
        """A number for each tree, the same for equal trees."""
        return self.forest.equal_groups(INPUTS, True)

    def entries(self, name: str) -> tuple[Places, NDArray[np.float64]]:
        """The nodes that have a measurement and their values, and last the place -1 and NaN."""
        if name not in self._entries:
            measured, nodes, values = self.forest.measurements, np.empty(0, np.int32), np.empty(0)
            if name in measured:
                nodes, values = measured.entries(name)
            values = np.clip(values, -HUGE, HUGE)
            self._entries[name] = _padded(nodes.astype(np.int64), -1), _padded(values, np.nan)
        return self._entries[name]

    def entries_around(self, name: str, nodes: Places, count: int) -> list[NDArray[Any]]:
        """For each node, a row of the nearest `entries` before it, and one of those after it.

        Where its tree has no more, the entry is -1.
        """
        measured, roots, steps = self.entries(name)[0][:-1], self.roots(nodes), np.arange(count)
        first, end = measured.searchsorted([roots, self.ends(roots)])[..., np.newaxis]
        before = measured.searchsorted(nodes)[:, np.newaxis] - 1 - steps
        after = measured.searchsorted(nodes, "right")[:, np.newaxis] + steps
        return [np.where(first <= before, before, -1), np.where(after < end, after, -1)]

    def values(self, name: str, nodes: Places) -> NDArray[np.float64]:
        """A measurement at these nodes, with NaN for a gap."""
        measured, values = self.entries(name)
        found = measured[:-1].searchsorted(nodes)
        return np.where(measured[found] == nodes, values[found], np.nan)

    def sums(self, name: str) -> Sums:
        if name not in self._sums:
            nodes, values = self.entries(name)
            filled, present = np.zeros((2, len(self.parents)))
            filled[nodes[:-1]], present[nodes[:-1]] = values[:-1], 1
            before = np.arange(-1, len(self.parents) - 1, dtype=np.int32)
            self._sums[name] = Sums(
                subtree_sums(self.parents, filled),
                subtree_sums(self.parents, present),
                subtree_sums(np.where(self.parents < 0, -1, before), filled),
            )
        return self._sums[name]
