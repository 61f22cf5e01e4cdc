"""Splitting a model's outputs among the subtrees of its input, and then among the nodes."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.constraints import Floats, Integers
from ktesn._utils.workers import Workers
from ktesn.kernels.base import BLOCK_ENTRIES, TreeKernel
from ktesn.kernels.features import Hashing
from ktesn.kernels.terms import SubtreeTerm
from ktesn.pairsum import Side, matrix_of
from ktesn.trees import Dataset
from ktesn.trees.rounds import Rounds

BATCH_NODES = 2**16


class Attributions(NamedTuple):
    """Row i of `values` is what subtree `members[i]` of tree `owners[i]` adds to each output."""

    rounds: Rounds  # of one batch of the trees
    owners: Integers
    members: NDArray[np.int32]
    values: Floats
    first_tree: int  # of that batch
    view: str | None


def _owners(offsets: Integers) -> Integers:
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def _of_term(term: SubtreeTerm, weights: Any, first_tree: int, workers: Workers) -> Attributions:
    """One term's attributions. Each subtree meets the columns as if it were a tree's only one."""
    kernel, rounds = term.kernel, term.kernel.rounds(term.rows)
    codes, (offsets, members, amounts) = kernel.encode(rounds), kernel.weigh(rounds)
    owners, columns = _owners(offsets), term.columns.side(kernel, workers)
    values = np.empty((len(members), weights.shape[1]))
    step = max(1, BLOCK_ENTRIES // len(columns))
    for start in range(0, len(members), step):
        part = slice(start, start + step)
        each = np.arange(len(members[part]) + 1, dtype=np.int64)
        alone = kernel.gather(rounds, codes, (each, members[part], amounts[part]))
        block = matrix_of(Side(alone.pack(workers), each[:-1].astype(np.int32)), columns, workers)
        block *= term.factors[owners[part]]
        values[part] = block @ weights
    return Attributions(rounds, owners + first_tree, members, values, first_tree, term.view)


def kernel_attributions(kernel: TreeKernel, trees: Dataset, weights: Any) -> Iterator[Attributions]:
    """The subtrees' parts of ``kernel.transform(trees) @ weights``, a batch at a time."""
    columns = kernel.packed_trees
    most_trees = max(1, BLOCK_ENTRIES // len(columns.trees))
    with kernel.workers() as workers:
        for batch in workers.track(trees.batches(BATCH_NODES, most_trees), "batch"):
            for term in kernel.subtree_terms(trees[batch], columns, workers):
                yield _of_term(term, weights, batch.start, workers)


def hashed_attributions(
    kernel: TreeKernel, hashing: Hashing, trees: Dataset, weights: Any
) -> Iterator[Attributions]:
    """The subtrees' parts of the trees' hashed features times `weights`, which is a CSR array."""
    for batch in trees.batches(BATCH_NODES):
        for index, part in enumerate(kernel.feature_parts(trees[batch])):
            if not part.kernel.has_subtrees:
                continue
            rounds = part.kernel.rounds(part.trees)
            offsets, members, amounts = part.kernel.weigh(rounds)
            columns, signs = hashing.columns_of(rounds.keys, index)
            owners, values = _owners(offsets), weights[columns].toarray()[members]
            values *= (amounts * part.scales[owners] * signs[members])[:, np.newaxis]
            yield Attributions(
                rounds, owners + batch.start, members, values, batch.start, part.view
            )


def by_node(attributions: Iterable[Attributions], total: Floats, example: Dataset) -> Floats:
    """One example's attributions, with a row for each node of each of its views in turn.

    Nodes with the same subtree get equal parts of it. What remains of `total` is spread evenly.
    """
    forests = example.forests
    scores = {name: np.zeros((len(each.labels), np.size(total))) for name, each in forests.items()}
    for each in attributions:
        of_node = each.rounds.of_node()
        n_nodes = np.bincount(of_node.ravel(), minlength=each.rounds.bounds[-1])
        of_subtree = np.zeros((len(n_nodes), np.size(total)))
        of_subtree[each.members] = each.values / n_nodes[each.members, np.newaxis]
        added = sum(of_subtree[subtrees] for subtrees in of_node.T)
        np.add.at(scores[each.view], each.rounds.origins(), added)
    joined = np.concatenate([*scores.values()])
    return joined + (total - joined.sum(axis=0)) / len(joined)
