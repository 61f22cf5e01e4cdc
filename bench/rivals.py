"""What a user could write instead, each given the distinct states and their counts for free.

All use two threads and compute one triangle. With `every` above 1, a rival does only that share
of its work and returns nothing useful: that tells which rivals are worth running in full. They sum
in the precision of what they are given, though SciPy's distances are always double.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array
from scipy.sparse._sparsetools import csc_matvecs
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

import ktesn
from bench.measuring import THREADS
from ktesn.pairsum import Combined
from ktesn.pairsum.tiling import first_places

Matrix = NDArray[np.float64]

WORTH_THREADS = 1000  # rows of a matrix


@dataclass(eq=False)
class Given:
    """One round of a kernel. Only a kernel with a depth has several."""

    states: Matrix
    counts: Any  # sparse, distinct trees by distinct states
    groups: NDArray[np.int32]
    epsilon: float

    @classmethod
    def rounds_of(cls, forest: ktesn.Forest, **parameters: Any) -> list["Given"]:
        kernel = ktesn.KTESN(**parameters).fit(forest)
        groups = kernel.equal_groups(forest)
        items = kernel.items(forest[first_places(groups)])
        rounds = [part.items for part in items.parts] if isinstance(items, Combined) else [items]
        return [
            cls(r.points, csr_array((r.weights, r.members, r.offsets)), groups, r.epsilon)
            for r in rounds
        ]

    def in_single(self) -> "Given":
        single = {name: getattr(self, name).astype(np.float32) for name in ("states", "counts")}
        return replace(self, **single)

    def reordered(self, order: NDArray[np.int64]) -> "Given":
        return replace(self, states=self.states[order], counts=self.counts[:, order])


# From the first state of a block, and the counts of the states from there on, to the block's W·Cᵀ.
Products = Callable[[Given, int, Any], Matrix]


def _on_threads(function: Callable[[Any], Any], tasks: Iterable[Any]) -> list[Any]:
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(function, tasks))


def _stripes(count: int, step: int = 128) -> list[slice]:
    return [slice(first, first + step) for first in range(0, count, step)]


def _on_stripes(function: Callable[[slice], Any], count: int) -> None:
    if count > WORTH_THREADS:
        _on_threads(function, _stripes(count))
    else:
        function(slice(None))


def expanded(distinct: Matrix, groups: NDArray[np.int32]) -> Matrix:
    """From the matrix of the distinct trees to that of all."""
    if len(distinct) == len(groups):
        return distinct
    out = np.empty((len(groups), len(groups)), distinct.dtype)
    _on_stripes(lambda s: distinct[groups[s]].take(groups, 1, out[s], "clip"), len(groups))
    return out


def _with_transposes(halves: list[Matrix]) -> Matrix:
    half, out = halves[0], np.empty_like(halves[0])
    for other in halves[1:]:
        _on_stripes(lambda s, other=other: np.add(half[s], other[s], out=half[s]), len(half))
    _on_stripes(lambda s: np.add(half[s], half[:, s].copy().T, out=out[s]), len(half))
    return out


def _by_blocks(rounds: list[Given], step: int, every: int, products: Products) -> Matrix:
    """Sum C·W·Cᵀ over blocks of states."""
    n_trees, by_state = rounds[0].counts.shape[0], [given.counts.T.tocsr() for given in rounds]
    blocks = [
        (given, counts, start)
        for given, counts in zip(rounds, by_state, strict=True)
        for start in range(0, len(given.states), step)
    ]
    blocks = blocks[min(every, len(blocks)) // 2 :: every]

    def share(thread: int) -> Matrix:
        half = np.zeros((n_trees, n_trees), by_state[0].dtype)
        for given, counts, start in blocks[thread::THREADS]:
            first = counts.indptr[start]
            arrays = counts.data[first:], counts.indices[first:], counts.indptr[start:] - first
            found = products(given, start, csr_array(arrays, (len(given.states) - start, n_trees)))
            # The routine behind SciPy's product adds in place, which `half +=` would not.
            csc_matvecs(n_trees, len(found), n_trees, *arrays[::-1], found.ravel(), half.ravel())
        return half

    halves = _on_threads(share, range(THREADS))
    return halves[0] if every > 1 else expanded(_with_transposes(halves), rounds[0].groups)


def scipy_blocks(given: Given, every: int = 1) -> Matrix:
    def products(given: Given, start: int, later: Any) -> Matrix:
        weights = cdist(given.states[start:], given.states[start : start + 64])
        np.maximum(np.subtract(given.epsilon, weights, out=weights), 0, out=weights)
        weights[:64] /= 2
        return (later.T @ weights.astype(later.dtype, copy=False)).T

    return _by_blocks([given], 64, every, products)


def _near_products(
    rows: Any, columns: Any, distances: Matrix, epsilon: float, step: int, later: Any
) -> Matrix:
    """C·W from a block's listed pairs. Both kinds of index count from the block's first state."""
    weights = np.maximum(epsilon - distances, 0) * np.where(columns < step, 0.5, 1)
    shape = min(step, later.shape[0]), later.shape[0]
    near = coo_array((weights, (rows, columns)), shape, later.dtype)
    near.has_canonical_format = True  # no pair is listed twice, and the product needs no order
    return (near.tocsr() @ later).toarray()


def kdtree(given: Given, every: int = 1) -> Matrix:
    """In the order of a k-d tree's leaves a block is compact, so most others are soon ruled out."""
    step, chunk = 256, 8192
    given = given.reordered(cKDTree(given.states).indices)
    states = given.states
    chunks = {
        first: cKDTree(states[first : first + chunk]) for first in range(0, len(states), chunk)
    }

    def products(given: Given, start: int, later: Any) -> Matrix:
        block = cKDTree(states[start : start + step])
        others = {start: cKDTree(states[start : start - start % chunk + chunk])}
        others |= {first: tree for first, tree in chunks.items() if first > start}
        found = []
        for first, tree in others.items():
            found.append(block.sparse_distance_matrix(tree, given.epsilon, output_type="ndarray"))
            found[-1]["j"] += first - start
        pairs = np.concatenate(found)
        return _near_products(pairs["i"], pairs["j"], pairs["v"], given.epsilon, step, later)

    return _by_blocks([given], step, every, products)


def numpy_distances(states: Matrix, rows: Any, columns: Any) -> Matrix:
    squares = np.empty(len(rows))
    for part in _stripes(len(rows), 2**15 // states.shape[1]):  # each stays in the L2 cache
        differences = states.take(rows[part], axis=0)
        differences -= states.take(columns[part], axis=0)
        np.einsum("pd,pd->p", differences, differences, out=squares[part])
    return np.sqrt(squares)


@numba.njit(nogil=True, fastmath=True)
def numba_distances(states: Matrix, rows: Any, columns: Any) -> Matrix:
    distances = np.empty(len(rows))
    for pair in range(len(rows)):
        x, y, square = states[rows[pair]], states[columns[pair]], 0.0
        for d in range(len(x)):
            square += (x[d] - y[d]) ** 2
        distances[pair] = np.sqrt(square)
    return distances


def _factors(states: Matrix) -> tuple[Any, Any, float]:
    """In single precision: two matrices whose product is ‖x − y‖², and a bound on its rounding."""
    squares, ones = np.square(states).sum(axis=1), np.ones(len(states))
    left, right = np.c_[-2 * states, squares, ones], np.c_[states, ones, squares]
    return left.astype(np.float32), right.astype(np.float32), 1e-4 * squares.max()


def blas(rounds: list[Given], distances: Callable[..., Matrix], normalize: bool) -> Matrix:
    """A matrix product lists the candidates, and `distances` measures them."""
    step, width = 256, 2048
    factors = {given: _factors(given.states) for given in rounds}

    def products(given: Given, start: int, later: Any) -> Matrix:
        left, right, margin = factors[given]
        limit, found = np.float32(given.epsilon**2 + margin), []
        for first in range(start, len(right), width):
            rough = left[start : start + step] @ right[first : first + width].T
            rows, columns = np.divmod(np.flatnonzero(rough < limit), rough.shape[1])
            columns += first - start
            found.append((rows, columns, distances(given.states[start:], rows, columns)))
        pairs = map(np.concatenate, zip(*found, strict=True))
        return _near_products(*pairs, given.epsilon, step, later)

    with threadpool_limits(1):  # each of the two threads runs products of its own
        out = _by_blocks(rounds, step, 1, products)
    if normalize:
        scales = 1 / np.sqrt(out.diagonal())
        _on_stripes(lambda s: np.multiply(out[s], np.outer(scales[s], scales), out[s]), len(out))
    return out


@numba.njit(parallel=True, fastmath=True)
def _pairs_of_trees(
    states: Matrix, offsets: Any, members: Any, counts: Any, epsilon: float, every: int
) -> Matrix:
    n = len(offsets) - 1
    out = np.empty((n, n), states.dtype)
    for turn in numba.prange(n):
        s = turn // 2 if turn % 2 else n - 1 - turn // 2  # long and short rows, in equal shares
        for t in range(s + (-2 * s) % every, n, every):
            total = 0.0
            for a in range(offsets[s], offsets[s + 1]):
                x = states[members[a]]
                for b in range(offsets[t], offsets[t + 1]):
                    y = states[members[b]]
                    square = states.dtype.type(0)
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
    return out if every > 1 else expanded(out, given.groups)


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
