"""Splitting a kernel's values, and a model's decisions, among a tree's subtrees."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.workers import Workers
from ktesn.engine import Engine
from ktesn.engine.base import Term, matrix_of
from ktesn.engine.hashing import columns_of, tagged
from ktesn.kernels.algebra import TreeKernel
from ktesn.kernels.base import PRODUCT_ENTRIES
from ktesn.pairsum import Side
from ktesn.trees import Forest, views_of
from ktesn.trees.rounds import Rounds

BATCH_NODES = 2**16


class Shares(NamedTuple):
    """Entry i says what subtree `members[i]` of tree `owners[i]` adds to each output.

    The rounds are those of a batch of trees that starts with tree `first`.
    """

    rounds: Rounds
    owners: NDArray[np.int64]
    members: NDArray[np.int32]
    values: NDArray[np.float64]
    first: int = 0
    view: str | None = None


def _owners(offsets: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def _shares_of(term: Term, weights: Any, first: int, workers: Workers) -> Shares:
    engine, rounds = term.engine, term.engine.rounds(term.rows)
    codes, (offsets, members, amounts) = engine.encode(rounds), engine.weigh(rounds)
    owners, columns = _owners(offsets), term.columns.side(engine, workers)
    values = np.empty((len(members), weights.shape[1]))
    step = max(1, PRODUCT_ENTRIES // len(columns))
    for start in range(0, len(members), step):
        part = slice(start, start + step)
        each = np.arange(len(members[part]) + 1, dtype=np.int64)
        alone = engine.gather(rounds, codes, (each, members[part], amounts[part]))
        block = matrix_of(Side(alone.pack(workers), each[:-1].astype(np.int32)), columns, workers)
        block *= term.factors[owners[part]]
        values[part] = block @ weights
    return Shares(rounds, owners + first, members, values, first, term.view)


def subtree_shares(kernel: TreeKernel, forest: Forest, weights: Any) -> Iterator[Shares]:
    """The subtrees' parts of ``kernel.transform(forest) @ weights``, for batches of trees."""
    kernel.engine_.check(forest, kernel.trees_)
    most_trees = max(1, PRODUCT_ENTRIES // len(kernel.trees_))
    with kernel._workers() as workers:
        for batch in workers.track(forest._batches(BATCH_NODES, most_trees), "batch"):
            for term in kernel.engine_.terms(forest[batch], kernel._columns, workers):
                yield _shares_of(term, weights, batch.start, workers)


def hashed_shares(engine: Engine, forest: Forest, weights: Any) -> Iterator[Shares]:
    """The same for ``hashed(engine, forest) @ weights``, where the weights are a CSR array."""
    for batch in forest._batches(BATCH_NODES):
        for part, tag in tagged(engine, forest[batch]):
            if part.engine.has_subtrees:
                rounds = part.engine.rounds(part.rows)
                offsets, members, amounts = part.engine.weigh(rounds)
                columns, signs = columns_of(rounds.keys, tag, weights.shape[0])
                owners, values = _owners(offsets), weights[columns].toarray()[members]
                values *= (amounts * part.scales[owners] * signs[members])[:, np.newaxis]
                yield Shares(rounds, owners + batch.start, members, values, batch.start, part.view)


def by_node(shares: Iterable[Shares], total: NDArray[np.float64], tree: Any) -> Any:
    """One tree's shares, a row a node. What they leave of `total` is spread evenly.

    For Examples of length one, the rows are the nodes of each view in turn.
    """
    views = views_of(tree)
    parts = {name: np.zeros((len(each.labels), np.size(total))) for name, each in views.items()}
    for share in shares:
        of_node, values = share.rounds.of_node(), share.values
        each = np.empty_like(values)
        each[share.members] = values / np.bincount(of_node.ravel())[share.members, np.newaxis]
        added = sum(each[subtrees] for subtrees in of_node.T)
        np.add.at(parts[share.view], share.rounds.origins(), added)
    scores = np.concatenate([*parts.values()])
    return scores + (total - scores.sum(axis=0)) / len(scores)
