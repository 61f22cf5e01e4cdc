"""Splitting the reservoir activation kernel by node."""

from collections.abc import Iterator
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from ktesn._utils.workers import Workers
from ktesn.engine import ActivationEngine, Engine
from ktesn.engine.activation import COUNTS
from ktesn.formats import as_forest
from ktesn.kernels.base import PRODUCT_ENTRIES, TreeKernel
from ktesn.pairsum import PointSets, Side, fill_matrix
from ktesn.trees import Forest, Tree

MAX_MATCHES = 5_000_000


class Match(NamedTuple):
    """A node of each of two trees, whose states lie within ε."""

    node_a: int  # its place in preorder
    node_b: int
    subtree_a: Tree
    subtree_b: Tree
    weight: float


def one_tree(tree: Any) -> Forest:
    """A forest of exactly one tree, from the tree or from such a forest."""
    forest = as_forest(tree)
    if len(forest) != 1:
        raise ValueError(f"expected one tree, not {len(forest)}")
    return forest


def _splittable(engine: Engine) -> ActivationEngine:
    if not isinstance(engine, ActivationEngine):
        raise ValueError("only KTESN is split by node; this kernel has no node scores")
    if engine.gamma is not None:
        raise ValueError("a kernel with gamma does not split by node; use gamma=None to explain")
    return engine


class _Nodes:
    """One tree's distinct states, and how much each node that has one counts."""

    def __init__(self, engine: ActivationEngine, forest: Forest, workers: Workers) -> None:
        subtrees, self.states = engine.reservoir._encode(forest)
        self.state_of = subtrees.of_node
        self.counts = np.bincount(self.state_of)
        self.shares = COUNTS[engine.counts](self.counts) / self.counts
        if engine.normalize:
            self.shares /= np.sqrt(engine.items(forest).self_values(workers))

    def by_state(self) -> list[NDArray[np.int64]]:
        return np.split(np.argsort(self.state_of, kind="stable"), np.cumsum(self.counts)[:-1])


def _refuse_too_many(count: int, advice: str) -> None:
    if count > MAX_MATCHES:
        raise ValueError(f"{count:,} pairs match, and at most {MAX_MATCHES:,} are listed; {advice}")


def matches(
    engine: Engine, a: Forest, b: Forest, limit: int | None, workers: Workers
) -> list[Match]:
    """The matching node pairs of two trees, heaviest first."""
    engine = _splittable(engine)
    engine.check(a, b)
    left, right = _Nodes(engine, a, workers), _Nodes(engine, b, workers)
    near, other = KDTree(left.states), KDTree(right.states)
    _refuse_too_many(near.count_neighbors(other, engine.epsilon), "lower epsilon")
    pairs = near.sparse_distance_matrix(other, engine.epsilon, output_type="ndarray")
    pairs = pairs[pairs["v"] < engine.epsilon]
    i, j = pairs["i"], pairs["j"]
    n_matches = int(left.counts[i] @ right.counts[j])
    _refuse_too_many(n_matches if limit is None else min(limit, n_matches), "pass limit=")
    weights = engine.epsilon * (1 - pairs["v"] / engine.epsilon) ** engine.exponent
    weights *= left.shares[i] * right.shares[j]

    def heaviest_first() -> Iterator[Match]:
        tree_a, tree_b, nodes_a, nodes_b = a[0], b[0], left.by_state(), right.by_state()
        # Among equal weights the later, and so larger, subtrees say more.
        for pair in np.lexsort((-j, -i, -weights)):
            for u, v in product(nodes_a[i[pair]].tolist(), nodes_b[j[pair]].tolist()):
                yield Match(u, v, tree_a.subtree(u), tree_b.subtree(v), float(weights[pair]))

    return list(islice(heaviest_first(), limit))


def node_products(kernel: TreeKernel, tree: Forest, weights: Any) -> NDArray[np.float64]:
    """Each node's term of ``kernel.transform(tree) @ weights``, a row a node."""
    engine = _splittable(kernel.engine_)
    engine.check(tree, kernel.trees_)
    with kernel._workers() as workers:
        nodes, columns = _Nodes(engine, tree, workers), kernel._columns.side(engine, workers)
        step = max(1, PRODUCT_ENTRIES // len(columns))
        products = []
        for start in range(0, len(nodes.states), step):
            states, shares = nodes.states[start : start + step], nodes.shares[start : start + step]
            each = np.arange(len(states), dtype=np.int32)
            alone = PointSets(
                states, np.arange(len(states) + 1), each, shares, engine.epsilon, engine.exponent
            )
            rows = Side(alone.pack(workers), each, np.ones(len(states)))  # shares are normalised
            block = np.empty((len(states), len(columns)))
            fill_matrix(block, rows, columns, workers)
            products.append(block @ weights)
    return np.concatenate(products)[nodes.state_of]
