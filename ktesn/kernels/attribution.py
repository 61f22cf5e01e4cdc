"""Splitting a model's outputs among the subtrees of its input, and then among the nodes."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.constraints import Floats, Integers
from ktesn._utils.keytable import KeyTable
from ktesn._utils.workers import Workers
from ktesn.kernels.base import BLOCK_ENTRIES, TreeKernel
from ktesn.kernels.features import Hashing
from ktesn.kernels.profile.explaining import source_attributions
from ktesn.kernels.terms import SubtreeTerm
from ktesn.pairsum import Side, matrix_of
from ktesn.trees import Dataset
from ktesn.trees.arrays import batches, rows_of_entries
from ktesn.trees.distinct import Counts
from ktesn.trees.rounds import Keys, Rounds

BATCH_NODES, BLOCK_MATCHES = 2**16, 2**20


class Attributions(NamedTuple):
    """Row i of `values` is what subtree `members[i]` of tree `owners[i]` adds to each output."""

    rounds: Rounds  # of one batch of the trees
    owners: Integers
    members: NDArray[np.int32]
    values: Floats
    first_tree: int  # of that batch
    view: str | None
    by_node: bool = False  # whether row i also belongs to node i of the rounds alone


def _holders(kernel: Any, trees: Dataset, workers: Workers) -> tuple[KeyTable, Any]:
    """The keys of the trees' patterns, and for each a sparse row of its weight in each tree.

    The last row is empty, for a pattern that no tree holds.
    """
    from scipy.sparse import csr_array

    bags, table = kernel.items(trees).whole, KeyTable()
    numbers = table.add(bags.keys)[bags.members]
    by_tree = csr_array((bags.values, numbers, bags.offsets), (len(trees), table.count + 1))
    return table, by_tree.T.tocsr()


def _exact_values(
    term: SubtreeTerm, keys: Keys, sets: Counts, weights: Any, workers: Workers
) -> Any:
    """Each subtree meets only the columns that hold it too."""
    (offsets, members, amounts), values = sets, np.empty((len(sets[1]), weights.shape[1]))
    table, holders = term.columns.derived(term.kernel, _holders, workers)
    numbers, owners = table.find(keys)[members] % holders.shape[0], rows_of_entries(offsets)
    for part in batches(1 + np.diff(holders.indptr)[numbers], BLOCK_MATCHES):
        block = holders[numbers[part]]
        block.data *= term.factors[np.repeat(owners[part], np.diff(block.indptr)), block.indices]
        values[part] = block @ weights
    return values * amounts[:, np.newaxis]


def _graded_values(
    term: SubtreeTerm, rounds: Rounds, states: Any, sets: Counts, weights: Any, workers: Workers
) -> Any:
    """Each subtree meets the columns as if it were a tree's only one."""
    kernel, (offsets, members, amounts) = term.kernel, sets
    owners, columns = rows_of_entries(offsets), term.columns.side(kernel, workers)
    values = np.empty((len(members), weights.shape[1]))
    step = max(1, BLOCK_ENTRIES // len(columns))
    for start in range(0, len(members), step):
        part = slice(start, start + step)
        each = np.arange(len(members[part]) + 1, dtype=np.int64)
        alone = kernel.gather(rounds, states, (each, members[part], amounts[part]))
        block = matrix_of(Side(alone.pack(workers), each[:-1].astype(np.int32)), columns, workers)
        block *= term.factors[owners[part]]
        values[part] = block @ weights
    return values


def _of_term(term: SubtreeTerm, weights: Any, first_tree: int, workers: Workers) -> Attributions:
    if term.of_profile:
        sources, values = source_attributions(term, weights, workers)
        owners, members = sources.owners() + first_tree, sources.of_node().ravel()
        return Attributions(sources, owners, members, values, first_tree, term.view, by_node=True)
    rounds = term.kernel.rounds(term.rows)
    codes, sets = term.kernel.encode(rounds), term.kernel.weigh(rounds)
    if codes.dtype == np.uint64:
        values = _exact_values(term, codes, sets, weights, workers)
    else:
        values = _graded_values(term, rounds, codes, sets, weights, workers)
    owners, members = rows_of_entries(sets[0]) + first_tree, sets[1]
    return Attributions(rounds, owners, members, values, first_tree, term.view)


def kernel_attributions(kernel: TreeKernel, trees: Dataset, weights: Any) -> Iterator[Attributions]:
    """The subtrees' parts of ``kernel.transform(trees) @ weights``, a batch at a time."""
    columns = kernel.packed_trees
    weights = weights.toarray() if hasattr(weights, "toarray") else weights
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
            owners, values = rows_of_entries(offsets), weights[columns].toarray()[members]
            values *= (amounts * part.scales[owners] * signs[members])[:, np.newaxis]
            yield Attributions(
                rounds, owners + batch.start, members, values, batch.start, part.view
            )


def scores_of_nodes(each: Attributions) -> Floats:
    """A row for each node of the rounds. A tree's nodes with one subtree get equal parts of it."""
    if each.by_node:
        return each.values
    rounds, n_subtrees = each.rounds, each.rounds.bounds[-1]
    listed = (each.owners - each.first_tree) * n_subtrees + each.members
    held = rounds.owners()[:, np.newaxis] * n_subtrees + rounds.of_node()
    distinct, places = np.unique(np.append(listed, held), return_inverse=True)
    of_listed, of_held = np.split(places, [len(listed)])
    parts = np.zeros((len(distinct), each.values.shape[1]))
    np.add.at(parts, of_listed, each.values)
    parts /= np.maximum(np.bincount(of_held, minlength=len(distinct)), 1)[:, np.newaxis]
    return np.sum([parts[column] for column in of_held.reshape(held.shape).T], axis=0)


def by_node(attributions: Iterable[Attributions], total: Floats, example: Dataset) -> Floats:
    """One example's attributions, with a row for each node of each of its views in turn.

    What remains of `total` is spread evenly over the nodes that the example stands for.
    """
    forests = example.whole_trees()[0].forests
    scores = {name: np.zeros((len(each.labels), np.size(total))) for name, each in forests.items()}
    for each in attributions:
        np.add.at(scores[each.view], each.rounds.origins(), scores_of_nodes(each))
    joined = np.concatenate([*scores.values()])
    own = np.unique(np.arange(len(joined))[example.own_nodes()])
    joined[own] += (total - joined.sum(axis=0)) / len(own)
    return joined
