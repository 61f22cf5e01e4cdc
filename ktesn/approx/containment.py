"""Finding the pairs of weighted sets of which one holds much of the other, exactly.

The features fall into parts. A pair's score is the fraction of the lighter set's weight that the
heavier holds too, as a mean over the parts. That is no dot product, so the bounds of `index.py` do
not apply. But a set whose commonest features weigh less than the least score need only meet the
sets that hold one of its other features.
"""

from itertools import pairwise
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, hstack

from ktesn._utils.workers import Workers
from ktesn.approx._containment import probe
from ktesn.approx.neighbours import EMPTY, Neighbours
from ktesn.pairsum.tiling import even_cuts, positions_by_group

N_TASKS = 256


class Containment:
    """An inverted index of sets. `add` their features, and then `search` once.

    A part's weight in a set is taken to be at least `least_weight`, so that sharing all of next to
    nothing scores little.
    """

    def __init__(self, n_sets: int, n_parts: int, least_weight: float) -> None:
        self._least_weight = least_weight
        self._totals = np.zeros((n_sets, n_parts))
        self._holders: list[csc_array] = []
        self._weights: list[NDArray[np.float64]] = []
        self._parts: list[NDArray[np.uint8]] = []

    def add(self, part: int, holders: csc_array, weights: NDArray[np.float64]) -> None:
        """Add features. `holders` is a mask with a row for each set and a column for each."""
        self._totals[:, part] += holders @ weights
        shared = np.flatnonzero((np.diff(holders.indptr) > 1) & (weights > 0))
        self._holders.append(holders[:, shared])
        self._weights.append(weights[shared])
        self._parts.append(np.full(len(shared), part, np.uint8))

    def _sorted_arrays(self, lightest_first: NDArray[Any]) -> list[NDArray[Any]]:
        """The index both ways, with sets from light to heavy and features from rare to common."""
        # One name for all the steps, so that no more than two copies exist at a time.
        matrix, self._holders = hstack(self._holders, "csc"), []
        rarest_first = np.argsort(np.diff(matrix.indptr), kind="stable")
        matrix = matrix[:, rarest_first]
        matrix = matrix.tocsr()
        matrix = matrix[lightest_first]
        arrays = []
        for each in matrix, matrix.tocsc():
            each.sort_indices()
            arrays += [each.indptr.astype(np.int64), each.indices.astype(np.int32, copy=False)]
        weights, parts = np.concatenate(self._weights), np.concatenate(self._parts)
        return [*arrays, weights[rarest_first], parts[rarest_first]]

    def search(self, set_of: NDArray[Any], k: int, least: float, workers: Workers) -> Neighbours:
        """For each owner of a set, the best `k` owners of that set or a heavier one, unsorted.

        `set_of` is each owner's set. Owners of the same set score 1. Places for which nothing
        reaches `least` hold the index -1.
        """
        n_sets, n_parts = self._totals.shape
        lightest_first = np.argsort(self._totals.sum(axis=1), kind="stable")
        place_of = np.argsort(lightest_first)[set_of]
        scales = 1 / (n_parts * np.maximum(self._totals[lightest_first], self._least_weight))
        scores, indices = np.full((n_sets, k), float(least)), np.full((n_sets, k), EMPTY, np.int64)
        arrays: Any = *self._sorted_arrays(lightest_first), scales, scores, indices
        arrays += positions_by_group(place_of)
        cuts = even_cuts(n_sets, max(n_sets // N_TASKS, 64))
        tasks: Any = [(first, last, workers.stop) for first, last in pairwise(cuts)]
        workers.map(lambda task: probe(*arrays, *task), tasks, inf, "batch")
        indices[indices == EMPTY] = -1
        return Neighbours(indices[place_of], scores[place_of])
