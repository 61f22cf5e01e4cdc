"""The pairs of nodes that make up a kernel value."""

from collections.abc import Iterator
from heapq import merge
from itertools import islice, product
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import check_integer
from ktesn._utils.workers import Workers
from ktesn.io import read_like
from ktesn.kernels.packing import PackedTrees
from ktesn.kernels.terms import SubtreeTerm
from ktesn.trees import Dataset, Tree
from ktesn.trees.distinct import distinct_rows
from ktesn.trees.rounds import Rounds

if TYPE_CHECKING:
    from ktesn.kernels.base import TreeKernel

Pairs = tuple[NDArray[Any], NDArray[Any], NDArray[np.float64]]  # left, right and their weight

MAX_MATCHES = 5_000_000


class Match(NamedTuple):
    """A node of each of two trees, whose subtrees match."""

    node_a: int  # its place in preorder
    node_b: int
    subtree_a: Tree
    subtree_b: Tree
    weight: float


class ViewMatch(NamedTuple):
    """Two nodes whose subtrees match, in the trees that two examples have in one view."""

    node_a: int
    node_b: int
    subtree_a: Tree
    subtree_b: Tree
    weight: float
    view: str


def one_example(tree: Any) -> Dataset:
    """A dataset of exactly one example, from a tree or from such a dataset."""
    forest = read_like(tree, None)
    if len(forest) != 1:
        raise ValueError(f"expected one tree, not {len(forest)}")
    return forest


class _NodeGroups:
    """A tree's nodes in one round. Those of one group have the same code and the same weight."""

    def __init__(self, codes: NDArray[Any], weights: NDArray[np.float64], of_node: Any) -> None:
        groups = distinct_rows(np.hstack([codes.view(np.uint32), weights[:, None].view(np.uint32)]))
        self.codes, self.weights = codes[groups.example], weights[groups.example]
        self.counts = np.bincount(groups.of_node[of_node])
        self._nodes = np.argsort(groups.of_node[of_node], kind="stable")
        self._ends = np.cumsum(self.counts)

    def nodes(self, group: int) -> list[int]:
        return self._nodes[self._ends[group] - self.counts[group] : self._ends[group]].tolist()


def _groups_by_round(kernel: Any, rounds: Rounds) -> Iterator[_NodeGroups]:
    """One tree's node groups in each compared round. A subtree's nodes divide its weight."""
    codes, (_, members, amounts) = kernel.encode(rounds), kernel.weigh(rounds)
    totals = np.bincount(members, amounts, len(codes))
    n_nodes = np.bincount(rounds.of_node().ravel(), minlength=len(codes))
    for round_ in rounds.compared:
        span = rounds.spans[round_]
        yield _NodeGroups(codes[span], totals[span] / n_nodes[span], rounds.each[round_].of_node)


def _heaviest(
    blocks: Iterator[Pairs], left: _NodeGroups, right: _NodeGroups, limit: int | None
) -> Pairs:
    """The pairs of groups, heaviest first; with a limit, just enough to fill it."""
    kept: Any = np.empty(0, int), np.empty(0, int), np.empty(0)
    for i, j, weights in blocks:
        found = i, j, weights * left.weights[i] * right.weights[j]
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


def _matches_by_round(term: SubtreeTerm, limit: int | None) -> Iterator[Iterator[Any]]:
    """For each compared round, the matches between a term's two trees, heaviest first."""
    kernel = term.kernel
    a, b = kernel.rounds(term.rows), kernel.rounds(term.columns.trees)
    nodes_a, nodes_b = a.origins().tolist(), b.origins().tolist()

    def listed(round_: int, left: _NodeGroups, right: _NodeGroups, pairs: Pairs) -> Iterator[Any]:
        for i, j, weight in zip(*pairs, strict=True):
            for u, v in product(left.nodes(i), right.nodes(j)):
                subtrees = a.subtree(u, round_), b.subtree(v, round_)
                found = nodes_a[u], nodes_b[v], *subtrees, float(weight * term.factors[0, 0])
                yield Match(*found) if term.view is None else ViewMatch(*found, term.view)

    sides = zip(_groups_by_round(kernel, a), _groups_by_round(kernel, b), strict=True)
    for round_, (left, right) in zip(a.compared, sides, strict=True):
        blocks = kernel.matching(round_, left.codes, right.codes)
        yield listed(round_, left, right, _heaviest(blocks, left, right, limit))


def _profile_matches(term: SubtreeTerm, workers: Workers) -> Iterator[Any]:
    from ktesn.kernels.profile.explaining import source_pairs  # which imports the kernels' base

    for found in source_pairs(term, workers):
        yield Match(*found) if term.view is None else ViewMatch(*found, term.view)


def require_subtrees(kernel: "TreeKernel") -> None:
    if not kernel.has_subtrees:
        raise ValueError(
            "only KTESN and ProfileKernel are split by node; this kernel has no node scores"
        )


def matches(
    kernel: "TreeKernel", first: Dataset, second: Dataset, limit: int | None, workers: Workers
) -> list[Match]:
    """The pairs of nodes that make up the kernel between two trees, heaviest first."""
    if limit is not None:
        check_integer("limit", limit, least=0)
    require_subtrees(kernel)
    terms = kernel.subtree_terms(first, PackedTrees(second), workers)
    if any(term.under_gaussian for term in terms):
        raise ValueError("a kernel with gamma does not split by node pair; use gamma=None")
    lists: list[Iterator[Any]] = []
    for term in terms:
        if term.of_profile:
            lists.append(_profile_matches(term, workers))
        else:
            lists += _matches_by_round(term, limit)
    return list(islice(merge(*lists[::-1], key=lambda match: -match.weight), limit))
