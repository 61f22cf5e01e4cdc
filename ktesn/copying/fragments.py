"""The stretches of nodes that two submissions share, by greedy string tiling (Wise, 1993)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.workers import Workers
from ktesn.copying.patterns import Patterns, keys_at_nodes, masked, runs, weight
from ktesn.copying.submissions import Submissions
from ktesn.pairsum.tiling import first_places
from ktesn.trees.arrays import spans
from ktesn.trees.rounds import groups_by_key

RUN = 9  # the fewest nodes of a fragment
LEAST_RUNS = 3  # a fragment must weigh as much as so many runs that only its two submissions hold
MOST_PARTNERS = 8  # of a run that occurs many times


class Fragment(NamedTuple):
    """Equally many nodes of the forest from each of two submissions, whose masked labels agree."""

    first: NDArray[np.int64]
    second: NDArray[np.int64]


def _equal_places(first: NDArray[Any], second: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The places of equal numbers other than -1. The nth of many meets only a few near the nth."""
    order, other_order = np.argsort(first, kind="stable"), np.argsort(second, kind="stable")
    numbers, others = first[order], second[other_order]
    low, high = others.searchsorted(numbers, "left"), others.searchsorted(numbers, "right")
    counts = np.where(numbers < 0, 0, np.minimum(high - low, MOST_PARTNERS))
    nth = np.arange(len(numbers)) - numbers.searchsorted(numbers)
    starts = np.clip(low + nth - MOST_PARTNERS // 2, low, high - counts)
    return np.repeat(order, counts), other_order[spans(starts, counts)]


def _diagonals(i: NDArray[Any], j: NDArray[Any]) -> NDArray[Any]:
    """A row of i, j and n for each longest series of places (i, j), (i + 1, j + 1), ... of n."""
    order = np.lexsort((i, j - i))
    i, j = i[order], j[order]
    starts = np.flatnonzero((np.diff(i, prepend=-2) != 1) | (np.diff(j, prepend=-2) != 1))
    return np.column_stack([i[starts], j[starts], np.diff(starts, append=len(i))])


class FragmentFinder:
    """Finds the fragments of any pair. What most submissions hold makes no fragment by itself."""

    def __init__(self, submissions: Submissions) -> None:
        self.submissions, self._kernel = submissions, runs(RUN)
        self._trees = submissions.compared(masked(submissions.forest))
        distinct = self._trees[first_places(groups_by_key(self._trees, ordered=True))]
        with Workers(1) as workers:
            patterns = Patterns(self._kernel, distinct, masked(submissions.base), workers)
        self._table = patterns.table
        self._weights = patterns.weights / weight(min(2, len(distinct)), len(distinct))

    def _runs(self, submission: int) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
        """A submission's nodes, and the run that starts at each, or -1 near the end of its tree."""
        nodes = self.submissions.own_nodes(self.submissions.trees_of(submission))
        keys = keys_at_nodes(self._kernel, self._trees[submission : submission + 1])
        numbers = self._table.find(keys[-len(nodes) :])  # without any root that was added
        trees = self.submissions.forest.offsets.searchsorted(nodes, "right")
        trees_at_end = np.append(trees, np.full(RUN - 1, -1))[RUN - 1 :]
        return nodes, np.where(trees == trees_at_end, numbers, -1)

    def fragments(self, first: int, second: int) -> list[Fragment]:
        """The fragments of two submissions, in the order of the first. No node lies in two."""
        (nodes, numbers), (other_nodes, other_numbers) = self._runs(first), self._runs(second)
        weight_before = np.append(0, self._weights[numbers].cumsum())

        def weighs_enough(start: Any, n_runs: Any) -> Any:
            return weight_before[start + n_runs] - weight_before[start] > LEAST_RUNS - 1e-6

        matches = _diagonals(*_equal_places(numbers, other_numbers))
        matches = matches[weighs_enough(matches[:, 0], matches[:, 2])]
        is_free, other_is_free = np.ones(len(nodes), bool), np.ones(len(other_nodes), bool)
        found = []
        for i, j, n_runs in matches[np.argsort(-matches[:, 2], kind="stable")].tolist():
            length = n_runs + RUN - 1
            free = is_free[i : i + length] & other_is_free[j : j + length]
            for start, end in np.flatnonzero(np.diff(free, prepend=0, append=0)).reshape(-1, 2):
                if end - start >= RUN and weighs_enough(i + start, end - start - RUN + 1):
                    own, other = slice(i + start, i + end), slice(j + start, j + end)
                    is_free[own] = other_is_free[other] = False
                    found.append(Fragment(nodes[own], other_nodes[other]))
        return sorted(found, key=lambda fragment: fragment.first[0])
