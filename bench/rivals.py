"""What a user could write instead, each given the distinct states and their counts for free.

All use two threads and compute one triangle. With `every` above 1, a rival does only that share
of its work and returns nothing useful: that tells which rivals are worth running in full.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

import ktesn
from bench.measuring import THREADS

Matrix = NDArray[np.float64]


@dataclass
class Given:
    states: Matrix
    counts: Any  # sparse, distinct trees by distinct states
    groups: NDArray[np.int32]
    epsilon: float

    @classmethod
    def of(cls, forest: ktesn.Forest, epsilon: float, **parameters: Any) -> "Given":
        subtrees, states = ktesn.Reservoir(forest, **parameters)._encode(forest)
        return cls(states, csr_array(subtrees.counts(forest)[::-1]), subtrees.groups, epsilon)

    def expanded(self, distinct: Matrix) -> Matrix:
        if len(distinct) == len(self.groups):
            return distinct
        return distinct.take(self.groups, axis=1).take(self.groups, axis=0)


def _on_threads(function: Callable[[int], Any]) -> list[Any]:
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(function, range(THREADS)))


def _by_blocks(
    given: Given, step: int, every: int, products: Callable[[int, Any], Matrix]
) -> Matrix:
    """Sum C·W·Cᵀ over blocks of states. `products` gives C·W between a block and later states."""
    by_state = given.counts.T.tocsr()
    starts = range(0, len(given.states), step)
    starts = starts[min(every, len(starts)) // 2 :: every]

    def share(thread: int) -> Matrix:
        half = np.zeros((given.counts.shape[0],) * 2)
        for start in starts[thread::THREADS]:
            block = by_state[start : start + step]
            trees = np.unique(block.indices)
            first, last = by_state.indptr[start], by_state.indptr[-1]
            parts = by_state.data[first:last], by_state.indices[first:last]
            later = csr_array(
                (*parts, by_state.indptr[start:] - first), (len(given.states) - start, len(half))
            )
            half[trees] += block[:, trees].T @ products(start, later)
        return half

    halves = _on_threads(share)
    if every > 1:
        return halves[0]
    half = sum(halves[1:], halves[0])
    return given.expanded(half + half.T)


def scipy_blocks(given: Given, every: int = 1) -> Matrix:
    def products(start: int, later: Any) -> Matrix:
        weights = cdist(given.states[start:], given.states[start : start + 64])
        np.maximum(np.subtract(given.epsilon, weights, out=weights), 0, out=weights)
        weights[:64] /= 2
        return (later.T @ weights).T

    return _by_blocks(given, 64, every, products)


def kdtree(given: Given, every: int = 1) -> Matrix:
    step = 512  # a block's pairs always fit in memory

    def products(start: int, later: Any) -> Matrix:
        block, rest = cKDTree(given.states[start : start + step]), tree
        pairs = block.sparse_distance_matrix(rest, given.epsilon, output_type="ndarray")
        pairs = pairs[pairs["j"] >= start]
        weights = (given.epsilon - pairs["v"]) * np.where(pairs["j"] < start + step, 0.5, 1)
        near = csr_array((weights, (pairs["i"], pairs["j"] - start)), (block.n, later.shape[0]))
        return (near @ later).toarray()

    tree = cKDTree(given.states)
    return _by_blocks(given, step, every, products)


@numba.njit(parallel=True, fastmath=True)
def _pairs_of_trees(
    states: Matrix, offsets: Any, members: Any, counts: Any, epsilon: float, every: int
) -> Matrix:
    n = len(offsets) - 1
    out = np.empty((n, n))
    for turn in numba.prange(n):
        s = turn // 2 if turn % 2 else n - 1 - turn // 2  # long and short rows, in equal shares
        for t in range(s + (-2 * s) % every, n, every):
            total = 0.0
            for a in range(offsets[s], offsets[s + 1]):
                x = states[members[a]]
                for b in range(offsets[t], offsets[t + 1]):
                    y = states[members[b]]
                    square = 0.0
                    for d in range(len(x)):
                        square += (x[d] - y[d]) ** 2
                    if square < epsilon * epsilon:
                        total += counts[a] * counts[b] * (epsilon - np.sqrt(square))
            out[s, t] = out[t, s] = total
    return out


def numba_loop(given: Given, every: int = 1) -> Matrix:
    numba.set_num_threads(THREADS)
    c = given.counts
    out = _pairs_of_trees(given.states, c.indptr, c.indices, c.data, given.epsilon, every)
    return out if every > 1 else given.expanded(out)


def literal(given: Given, pairs: NDArray[np.int64]) -> Matrix:
    """The formula as it reads, for some pairs of trees."""
    trees = given.counts[given.groups[pairs.ravel()]]
    nodes = given.states[np.repeat(trees.indices, trees.data.astype(int))]
    sets = np.split(nodes, np.cumsum(trees.sum(axis=1).astype(int))[:-1])
    return np.array(
        [
            np.maximum(given.epsilon - cdist(a, b), 0).sum()
            for a, b in zip(sets[::2], sets[1::2], strict=True)
        ]
    )


RIVALS = {"scipy": scipy_blocks, "kdtree": kdtree, "numba": numba_loop}
