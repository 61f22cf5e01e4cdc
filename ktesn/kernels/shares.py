"""Splitting a kernel's values, and a model's decisions, among a tree's subtrees.

KTESN is a sum over subtrees, so each has its own term. Normalising, a weight or a product with
another kernel scales those terms. A Gaussian g on a value k scales them by (g(k) − g(0)) / k,
which is their integrated gradient. What then remains belongs to no subtree.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.workers import Workers
from ktesn.engine import Engine, PackedOnce
from ktesn.engine.algebra import CombinedEngine
from ktesn.engine.subtrees import SubtreeEngine
from ktesn.kernels.base import PRODUCT_ENTRIES, TreeKernel
from ktesn.pairsum import Side, fill_matrix
from ktesn.trees import Forest
from ktesn.trees.rounds import Rounds

BATCH_NODES = 2**16


class Term(NamedTuple):
    """A part of a kernel's matrix: the engine's plain sum over subtrees, times the factors."""

    engine: SubtreeEngine
    factors: NDArray[np.float64]


class Shares(NamedTuple):
    """Entry i says what subtree `members[i]` of tree `owners[i]` adds to each output."""

    rounds: Rounds
    owners: NDArray[np.int64]
    members: NDArray[np.int32]
    values: NDArray[np.float64]


def _matrix(rows: Side, columns: Side, workers: Workers) -> NDArray[np.float64]:
    out = np.empty((len(rows), len(columns)))
    fill_matrix(out, rows, columns, workers)
    return out


def _terms(engine: Engine, forest: Forest, columns: PackedOnce, workers: Workers) -> list[Term]:
    if isinstance(engine, SubtreeEngine):
        terms = [Term(engine, np.ones((len(forest), len(columns.trees))))]
    elif isinstance(engine, CombinedEngine):
        terms = _terms_of_parts(engine, forest, columns, workers)
    else:
        return []
    if not engine.normalize:
        return terms
    rows, packed = engine.pack(forest, workers), columns.side(engine, workers)
    factors: Any = np.outer(*(np.asarray(side.scales)[side.groups] for side in (rows, packed)))
    if engine.gamma is not None:
        plain = _matrix(Side(rows.blocks, rows.groups), packed, workers)
        factors *= _gaussian_slope(factors * plain, engine.gamma)
    return [Term(part, own * factors) for part, own in terms]


def _gaussian_slope(k: NDArray[np.float64], gamma: float) -> NDArray[np.float64]:
    """(g(k) − g(0)) / k for g(k) = exp(−2γ(1 − k)). Where k is 0, so is every term."""
    rise = np.exp(2 * gamma * (k - 1)) * -np.expm1(-2 * gamma * k)
    return np.divide(rise, k, out=np.zeros_like(k), where=k > 0)


def _terms_of_parts(
    engine: CombinedEngine, forest: Forest, columns: PackedOnce, workers: Workers
) -> list[Term]:
    of_parts = [_terms(part, forest, columns, workers) for part in engine.parts]
    scales: list[Any] = list(engine.weights)
    if engine.multiply:  # of two factors with subtrees, each accounts for half
        first, second = (
            _matrix(part.pack(forest, workers), columns.side(part, workers), workers)
            for part in engine.parts
        )
        scales = [other / max(1, sum(map(bool, of_parts))) for other in (second, first)]
    return [
        Term(part, factors * scale)
        for terms, scale in zip(of_parts, scales, strict=True)
        for part, factors in terms
    ]


def split(engine: Engine, forest: Forest, columns: PackedOnce, workers: Workers) -> list[Term]:
    """The terms of the matrix between the forest and the columns."""
    engine.check(forest, columns.trees)
    if not (terms := _terms(engine, forest, columns, workers)):
        raise ValueError("only KTESN is split by node; this kernel has no node scores")
    return terms


def _shares_of(term: Term, forest: Forest, columns: Side, weights: Any, workers: Workers) -> Shares:
    engine, rounds = term.engine, Rounds(forest, term.engine.view)
    codes, (offsets, members, amounts) = engine.encode(rounds), engine.weigh(rounds)
    owners = np.repeat(np.arange(len(forest)), np.diff(offsets))
    values = np.empty((len(members), weights.shape[1]))
    step = max(1, PRODUCT_ENTRIES // len(columns))
    for start in range(0, len(members), step):
        part = slice(start, start + step)
        each = np.arange(len(members[part]) + 1, dtype=np.int64)
        alone = engine.gather(rounds, codes, (each, members[part], amounts[part]))
        block = _matrix(Side(alone.pack(workers), each[:-1].astype(np.int32)), columns, workers)
        block *= term.factors[owners[part]]
        values[part] = block @ weights
    return Shares(rounds, owners, members, values)


def subtree_shares(kernel: TreeKernel, forest: Forest, weights: Any) -> Iterator[Shares]:
    """The subtrees' parts of ``kernel.transform(forest) @ weights``, for batches of trees."""
    most_trees = max(1, PRODUCT_ENTRIES // len(kernel.trees_))
    with kernel._workers() as workers:
        for batch in workers.track(forest._batches(BATCH_NODES, most_trees), "batch"):
            trees = forest[batch]
            for term in split(kernel.engine_, trees, kernel._columns, workers):
                columns = kernel._columns.side(term.engine, workers)
                shares = _shares_of(term, trees, columns, weights, workers)
                yield shares._replace(owners=shares.owners + batch.start)


def by_node(shares: Iterator[Shares], total: NDArray[np.float64]) -> NDArray[np.float64]:
    """One tree's shares, a row a node. What they leave of `total` is spread evenly."""
    scores: Any = 0
    for rounds, _, members, values in shares:
        of_node = rounds.of_node()
        each = np.empty_like(values)
        each[members] = values / np.bincount(of_node.ravel())[members, np.newaxis]
        scores = scores + sum(each[subtrees] for subtrees in of_node.T)
    return scores + (total - scores.sum(axis=0)) / len(scores)


def node_products(kernel: TreeKernel, tree: Forest, weights: Any) -> NDArray[np.float64]:
    """Each node's share of ``kernel.transform(tree) @ weights``, a row a node."""
    return by_node(subtree_shares(kernel, tree, weights), kernel._times(tree, weights)[0])
