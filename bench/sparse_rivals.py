"""Kernels of exact matches as a user could write them: hashes in NumPy, then a product of counts.

They are given each node's parent for free, use two threads and compute one triangle.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack
from scipy.sparse._sparsetools import csr_todense
from threadpoolctl import ThreadpoolController

import ktesn
from bench.measuring import THREADS
from ktesn.trees.shape import parent_nodes

Hashes = NDArray[np.uint64]

STRIPE = 256
_blas = cache(ThreadpoolController)


class Nodes(NamedTuple):
    labels: Hashes
    trees: NDArray[np.int64]  # for each node, its tree
    children: NDArray[np.int64]  # all nodes but the roots, and for each of them:
    parents: NDArray[np.int64]
    places: Hashes  # among its siblings
    levels: list[NDArray[np.int64]]  # indices into `children` by depth, the deepest first

    @classmethod
    def of(cls, forest: ktesn.Forest) -> "Nodes":
        parents = parent_nodes(forest.degrees).astype(np.int64)
        children = np.flatnonzero(parents >= 0)
        depths, born = np.zeros((2, len(parents)), np.int64)
        places = np.empty(len(children), np.uint64)
        for index, (child, parent) in enumerate(zip(children, parents[children], strict=True)):
            depths[child], places[index] = depths[parent] + 1, born[parent]
            born[parent] += 1
        levels = [np.flatnonzero(depths[children] == d) for d in range(depths.max(), 0, -1)]
        trees = np.repeat(np.arange(len(forest)), forest.sizes)
        return cls(
            forest.labels.astype(np.uint64), trees, children, parents[children], places, levels
        )


def _mixed(hashes: Hashes) -> Hashes:
    """SplitMix64."""
    hashes = hashes + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        hashes ^= hashes >> np.uint64(shift)
        hashes *= np.uint64(factor)
    return hashes ^ hashes >> np.uint64(31)


def _counts(hashes: Hashes, values: NDArray[np.float64], trees: NDArray[np.int64]) -> Any:
    features = np.unique(hashes, return_inverse=True)[1]
    return csr_array((values, (trees, features)))


def _product(counts: Any, common_share: float, precision: type) -> NDArray[np.float64]:
    """BLAS takes the features that more than `common_share` of the trees hold."""
    n = counts.shape[0]
    is_common = np.bincount(counts.indices, minlength=counts.shape[1]) > common_share * n
    common = counts[:, np.flatnonzero(is_common)].astype(precision).toarray()
    rare, out = counts[:, np.flatnonzero(~is_common)].astype(precision), np.empty((n, n))

    def fill(start: int) -> None:
        own = slice(start, start + STRIPE)
        tile, sparse = common[start:] @ common[own].T, rare[start:] @ rare[own].T
        # The routine behind `toarray` adds in place.
        csr_todense(*tile.shape, sparse.indptr, sparse.indices, sparse.data, tile.ravel())
        out[start:, own] = tile
        for first in range(0, len(tile), STRIPE):
            out[own, start + first : start + first + STRIPE] = tile[first : first + STRIPE].T

    with _blas().limit(limits=1), ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(fill, range(0, n, STRIPE)))
    return out


def weisfeiler_lehman(nodes: Nodes, depth: int, common_share: float) -> NDArray[np.float64]:
    """Its sums are whole numbers below 2²⁴, so single precision holds them exactly."""
    rounds, ones = [nodes.labels], np.ones(len(nodes.labels))
    for _ in range(depth):
        hashes = nodes.labels.copy()
        np.add.at(hashes, nodes.parents, _mixed(rounds[-1])[nodes.children])
        rounds.append(hashes)
    with ThreadPoolExecutor(THREADS) as pool:
        counts = list(pool.map(lambda hashes: _counts(hashes, ones, nodes.trees), rounds))
    return _product(hstack(counts, format="csr"), common_share, np.float32)


def _rounds(labels: Hashes, step: Callable[[Hashes], Hashes]) -> list[Hashes]:
    """Rounds 1 and 2, where `step` gives what each node hears of the round before."""
    first = _mixed(labels) + step(labels)
    return [first, _mixed(_mixed(labels)) + step(first)]


def default_features(nodes: Nodes, first_words: Hashes) -> Any:
    """The four parts of `default_kernel`. `first_words` numbers each node's first word."""
    n_trees, has_next = nodes.trees[-1] + 1, np.diff(nodes.trees, append=-1) == 0
    places = _mixed(nodes.places)

    def from_children(last: Hashes, ordered: bool = False) -> Hashes:
        heard, said = np.zeros_like(last), last[nodes.children]
        np.add.at(heard, nodes.parents, _mixed(_mixed(said) + (places if ordered else 1)))
        return heard

    def from_next(last: Hashes) -> Hashes:
        return _mixed(_mixed(np.roll(last, -1)) + 1) * has_next

    def part(make_rounds: Callable[[], list[Hashes]]) -> Any:
        ones = np.ones(len(nodes.labels))
        held = hstack([_counts(hashes, ones, nodes.trees) for hashes in make_rounds()], "csr")
        idf = 1 + np.log((1 + n_trees) / (1 + np.bincount(held.indices)))
        held.data = idf[held.indices]
        norms = np.sqrt(4 * np.add.reduceat(held.data**2, held.indptr[:-1]))
        held.data /= np.repeat(norms, np.diff(held.indptr))
        return held

    parts = [
        partial(_rounds, first_words, partial(from_children, ordered=True)),
        partial(_rounds, nodes.labels, from_children),
        partial(_rounds, nodes.labels, from_next),
        lambda: [nodes.labels],
    ]
    with ThreadPoolExecutor(THREADS) as pool:
        return hstack(list(pool.map(part, parts)), format="csr")


def default_gram(nodes: Nodes, first_words: Hashes, common_share: float) -> NDArray[np.float64]:
    return _product(default_features(nodes, first_words), common_share, np.float64)


def subtree_kernel(nodes: Nodes, decay: float, common_share: float) -> NDArray[np.float64]:
    hashes, n_inner = nodes.labels.copy(), np.zeros(len(nodes.labels), np.int64)
    n_inner[nodes.parents] = 1
    for level in nodes.levels:
        children, parents = nodes.children[level], nodes.parents[level]
        np.add.at(hashes, parents, _mixed(_mixed(hashes[children]) + nodes.places[level]))
        np.add.at(n_inner, parents, n_inner[children])
    inner = np.flatnonzero(n_inner)
    counts = _counts(hashes[inner], np.sqrt(decay) ** n_inner[inner], nodes.trees[inner])
    return _product(counts, common_share, np.float64)


def as_graphs(forest: ktesn.Forest) -> list[Any]:
    """For GraKeL, with edges that run from parent to child."""
    from grakel import Graph

    graphs, parents = [], parent_nodes(forest.degrees)
    for first, end in zip(forest.offsets[:-1].tolist(), forest.offsets[1:].tolist(), strict=True):
        edges: dict[int, dict[int, int]] = {node: {} for node in range(end - first)}
        for child, parent in enumerate(parents[first + 1 : end].tolist(), 1):
            edges[parent - first][child] = 1
        graphs.append(Graph(edges, dict(enumerate(forest.labels[first:end].tolist()))))
    return graphs
