"""The pairs of nodes that make up a kernel value."""

from collections.abc import Iterator
from heapq import merge
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from ktesn._utils._table import KeyTable
from ktesn._utils.checks import check_integer
from ktesn.engine import Engine, PackedOnce
from ktesn.engine.activation import ActivationEngine
from ktesn.engine.subtrees import SubtreeEngine
from ktesn.formats import as_forest
from ktesn.kernels.base import TreeKernel
from ktesn.kernels.shares import split
from ktesn.trees import Forest, Tree
from ktesn.trees.rounds import Rounds
from ktesn.trees.sharing import share_rows

MAX_MATCHES = 5_000_000
BLOCK_PAIRS = 2**20

Pairs = tuple[NDArray[Any], NDArray[Any], NDArray[np.float64]]  # left, right and their weight


class Match(NamedTuple):
    """A node of each of two trees, whose subtrees match."""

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


class _Kinds:
    """A tree's nodes in one round. Those of one kind have the same code and count equally."""

    def __init__(self, codes: NDArray[Any], shares: NDArray[np.float64], of_node: Any) -> None:
        kinds = share_rows(np.hstack([codes.view(np.uint32), shares[:, None].view(np.uint32)]))
        self.codes, self.shares = codes[kinds.example], shares[kinds.example]
        self.counts = np.bincount(kinds.of_node[of_node])
        self._nodes = np.argsort(kinds.of_node[of_node], kind="stable")
        self._ends = np.cumsum(self.counts)

    def nodes(self, kind: int) -> list[int]:
        return self._nodes[self._ends[kind] - self.counts[kind] : self._ends[kind]].tolist()


def _kinds_by_round(engine: SubtreeEngine, tree: Forest) -> Iterator[_Kinds]:
    rounds = Rounds(tree, engine.view)
    codes, (_, members, amounts) = engine.encode(rounds), engine.weigh(rounds)
    shares = np.bincount(members, amounts) / np.bincount(rounds.of_node().ravel())
    for span, subtrees in zip(rounds.spans, rounds.each, strict=True):
        yield _Kinds(codes[span], shares[span], subtrees.of_node)


def _near_pairs(engine: SubtreeEngine, round_: int, left: Any, right: Any) -> Iterator[Pairs]:
    """The codes that match, a bounded block at a time."""
    if not isinstance(engine, ActivationEngine):
        partners = KeyTable(right).find(left)
        yield np.flatnonzero(partners >= 0), partners[partners >= 0], np.ones(1)
        return
    epsilon, others = engine.radii[round_], KDTree(right)
    lengths = others.query_ball_point(left, epsilon, return_length=True)
    loads = np.cumsum(lengths, dtype=np.int64) // BLOCK_PAIRS
    for rows in np.split(np.arange(len(left)), np.flatnonzero(np.diff(loads)) + 1):
        pairs = KDTree(left[rows]).sparse_distance_matrix(others, epsilon, output_type="ndarray")
        pairs = pairs[pairs["v"] < epsilon]
        yield rows[pairs["i"]], pairs["j"], epsilon * (1 - pairs["v"] / epsilon) ** engine.exponent


def _heaviest(blocks: Iterator[Pairs], left: _Kinds, right: _Kinds, limit: int | None) -> Pairs:
    """The pairs of kinds, heaviest first; with a limit, just enough to fill it."""
    kept: Any = np.empty(0, int), np.empty(0, int), np.empty(0)
    for i, j, weights in blocks:
        found = i, j, weights * left.shares[i] * right.shares[j]
        i, j, weights = map(np.concatenate, zip(kept, found, strict=True))
        # Among equal weights the later, and so larger, subtrees say more.
        order = np.lexsort((-j, -i, -weights))[:limit]
        kept = i[order], j[order], weights[order]
        count = int(left.counts[kept[0]] @ right.counts[kept[1]])
        if min(count, count if limit is None else limit) > MAX_MATCHES:
            raise ValueError(
                f"over {MAX_MATCHES:,} pairs match, which is the most that are listed; pass limit="
            )
    return kept


def _listed(
    pairs: Pairs, left: _Kinds, right: _Kinds, factor: float, depth: int | None
) -> Iterator[tuple[float, int, int, int | None]]:
    for i, j, weight in zip(*pairs, strict=True):
        for u, v in product(left.nodes(i), right.nodes(j)):
            yield float(weight * factor), u, v, depth


def _has_gaussian(engine: Engine) -> bool:
    return engine.gamma is not None or any(map(_has_gaussian, getattr(engine, "parts", ())))


class ExplainedKernel(TreeKernel):
    def explain(self, a: Any, b: Any, *, limit: int | None = None) -> list[Match]:
        """The pairs of nodes that make up k(a, b), heaviest first.

        With a `depth`, a pair is listed once for each round in which it matches, with its subtrees
        cut as that round sees them. Of a sum of kernels, only the KTESN parts are listed.

        Parameters
        ----------
        a, b : tree
            An unfitted kernel is trained on b, as in ``kernel([a], [b])``.
        limit : int, optional
            Return only this many.

        Returns
        -------
        list of named tuples
            `node_a` and `node_b` are places in preorder, `subtree_a` and `subtree_b` the Trees
            there. The `weight` values sum to k(a, b).
        """
        if limit is not None:
            check_integer("limit", limit, least=0)
        first, second = one_tree(a), one_tree(b)
        engine = self._engine_for(second)
        if _has_gaussian(engine):
            raise ValueError("a kernel with gamma does not split by node pair; use gamma=None")
        with self._workers() as workers:
            terms = split(engine, first, PackedOnce(second), workers)
        lists = []
        for part, factors in terms:
            sides = zip(_kinds_by_round(part, first), _kinds_by_round(part, second), strict=True)
            for round_, (left, right) in enumerate(sides):
                blocks = _near_pairs(part, round_, left.codes, right.codes)
                depth = None if part.view.depth is None else round_
                pairs = _heaviest(blocks, left, right, limit)
                lists.append(_listed(pairs, left, right, factors[0, 0], depth))
        tree_a, tree_b = first[0], second[0]
        return [
            Match(u, v, tree_a.subtree(u)._cut(depth), tree_b.subtree(v)._cut(depth), weight)
            for weight, u, v, depth in islice(merge(*lists[::-1], key=lambda m: -m[0]), limit)
        ]
