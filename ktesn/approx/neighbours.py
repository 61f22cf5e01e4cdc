"""The most similar trees, exactly. Each tile is ranked as it is made, and then dropped."""

from functools import partial
from math import inf
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import LARGEST, check_integer, check_number
from ktesn._utils.declared import is_fitted
from ktesn._utils.memory import require_floats
from ktesn._utils.workers import Workers
from ktesn.approx._best import offer
from ktesn.approx.index import Index, Selection, index_pays
from ktesn.io import read_sides
from ktesn.kernels import TreeKernel
from ktesn.kernels.default import is_default, similarity_kernel
from ktesn.kernels.keys import KnownKeys, without_numerals
from ktesn.pairsum.tiling import Side, for_each_tile, positions_by_group
from ktesn.trees import Dataset
from ktesn.trees.arrays import batches

BATCH_NODES = 2**19  # of the trees that are encoded and packed at once
BATCH_TREES = 2**15
BATCHES_A_THREAD = 3
LOPSIDED = 100  # a side with so many times the items of the other is taken as the rows
EMPTY = np.iinfo(np.int64).max  # the index in an empty place, which sorts last


class Neighbours(NamedTuple):
    """For each query, the indices of its most similar trees, and their kernel values."""

    indices: NDArray[np.int64]
    scores: NDArray[np.float64]


class _Batched:
    """A dataset's distinct trees, in batches. Equal trees are scored once, so they tie exactly."""

    def __init__(self, dataset: Dataset, kernel: TreeKernel) -> None:
        self.dataset, self.kernel = dataset, kernel
        self.groups = kernel.equal_groups(dataset) if len(dataset) > 1 else np.zeros(1, np.int32)
        self.starts, self.members = positions_by_group(self.groups)
        self.firsts = self.members[self.starts[:-1]]
        self.distinct = Selection(dataset, self.firsts)
        runs = batches(dataset.sizes[self.firsts], BATCH_NODES, BATCH_TREES)
        self.bounds = [0, *(run.stop for run in runs)]

    def pack(self, batch: int, workers: Workers) -> Side:
        trees = self.dataset[self.firsts[self.bounds[batch] : self.bounds[batch + 1]]]
        return self.kernel.pack_distinct(trees, workers)


class _Packed:
    """A fitted kernel's own trees, as one batch that is packed already."""

    def __init__(self, dataset: Dataset, side: Side) -> None:
        self.side, self.groups, self.bounds = side, side.groups, [0, len(side.firsts)]
        self.distinct = Selection(dataset, side.firsts)
        self.starts, self.members = side.positions

    def pack(self, batch: int, workers: Workers) -> Side:
        return self.side


_Trees = _Batched | _Packed


class _Ranking:
    """The best `k` of `trees` so far for each distinct query."""

    def __init__(self, queries: _Trees, trees: _Trees, k: int, least: float) -> None:
        self.queries, self.trees = queries, trees
        self.scores: NDArray[Any] = np.full((queries.bounds[-1], k), least)
        self.indices: NDArray[Any] = np.full(self.scores.shape, EMPTY, np.int64)
        self._locks: dict[int, Lock] = {}

    def _offer(self, tile: NDArray[np.float64], row: int, column: int) -> None:
        rows, starts = slice(row, row + len(tile)), self.trees.starts[column:]
        with self._locks.setdefault(row, Lock()):
            offer(self.scores[rows], self.indices[rows], tile, starts, self.trees.members)

    def _compare(self, i: int, rows: Side, workers: Workers, j: int) -> None:
        """Compare batch i of the queries, packed as `rows`, with batch j of the trees."""
        mutual = self.queries is self.trees
        columns = rows if mutual and i == j else self.trees.pack(j, workers)

        def take(tile: NDArray[np.float64], row_items: slice, column_items: slice) -> None:
            row = self.queries.bounds[i] + row_items.start
            column = self.trees.bounds[j] + column_items.start
            self._offer(tile, row, column)
            if mutual and row != column:
                self._offer(tile.T, column, row)

        if columns.size > LOPSIDED * rows.size:  # the larger side fills the vector lanes better
            for_each_tile(columns, rows, lambda tile, j, i: take(tile.T, i, j), workers, "tile")
        else:
            for_each_tile(rows, columns, take, workers, "tile")

    def search(self, workers: Workers) -> None:
        """Compare every batch of the queries with every batch of the trees."""
        for i in range(len(self.queries.bounds) - 1):
            rows = self.queries.pack(i, workers)
            others = range(i if self.queries is self.trees else 0, len(self.trees.bounds) - 1)
            if len(others) >= BATCHES_A_THREAD * workers.n_threads:
                # A batch is encoded by one thread, so each thread takes whole batches.
                workers.map(partial(self._compare, i, rows, workers.inline()), others, inf, "batch")
            else:
                for j in others:
                    self._compare(i, rows, workers, j)

    def result(self) -> Neighbours:
        """The sorted neighbours of every query, equal ones included."""
        order = np.lexsort((self.indices, -self.scores))
        indices = np.take_along_axis(self.indices, order, 1)[self.queries.groups]
        scores = np.take_along_axis(self.scores, order, 1)[self.queries.groups]
        if self.queries is self.trees:
            # Each list has one place to spare: the tree's own, or else the last.
            others = indices != np.arange(len(indices))[:, np.newaxis]
            others[others.all(axis=1), -1] = False
            indices = indices[others].reshape(len(others), -1)
            scores = scores[others].reshape(len(others), -1)
        scores[indices == EMPTY] = np.nan
        indices[indices == EMPTY] = -1
        return Neighbours(indices, scores)


def _prepared(
    kernel: TreeKernel | None, queries: Dataset, trees: Dataset
) -> tuple[TreeKernel, Dataset, Dataset]:
    """The user's kernel or else the default one, and the queries and trees that it is to read."""
    if not is_default(kernel):
        return similarity_kernel(kernel, trees), queries, trees
    has_vectors = any(forest.vectors is not None for forest in queries.forests.values())
    # As a label, a common numeral would be more similar to all others than a rare one.
    asked = searched = without_numerals(trees)
    if queries is not trees:
        asked, keys = without_numerals(queries), KnownKeys.fit(searched)
        asked = asked if keys is None else keys.pruned(asked)
    return similarity_kernel(kernel, searched, () if has_vectors else ["vectors"]), asked, searched


def nearest(
    queries: Any,
    trees: Any = None,
    k: int = 10,
    min_score: float | None = None,
    kernel: TreeKernel | None = None,
) -> Neighbours:
    """Each query's most similar trees, exactly, without ever holding the Gram matrix.

    Parameters
    ----------
    queries : Forest, Examples or sequence of trees
    trees : Forest, Examples or sequence of trees, optional
        Where to search. By default the queries are searched among themselves, each left out of
        its own list.
    k : int, default=10
        How many to return for each query; fewer if there are not that many trees.
    min_score : float, optional
        Leave out matches that score less. With exact matches and many trees, a high one is far
        quicker, as an index then passes over the pairs that cannot reach it.
    kernel : kernel, optional
        Any of this package; by default the `default_kernel` of `trees` without its profile, times a
        `MeasurementKernel`. It leaves out vectors if the queries have none, and the keys of records
        that none of `trees` has. An unfitted kernel is trained on `trees`. One that was fitted on
        this very Forest keeps it packed, which makes repeated queries quick.

    Returns
    -------
    indices, scores : arrays of shape (len(queries), k)
        Best first. Scores are rounded to about 12 digits, and ties go to the lower index. A place
        that `min_score` leaves empty holds -1 and NaN.
    """
    k = check_integer("k", k)
    least = -np.inf if min_score is None else check_number("min_score", min_score, least=-LARGEST)
    asked, searched = read_sides(queries, trees, getattr(kernel, "reading_", None))
    kernel, asked, searched = _prepared(kernel, asked, searched)
    mutual = trees is None
    n_own = 1 if mutual else 0  # the places that a query's own tree takes in its list
    k = max(0, min(k, len(searched) - n_own))
    if k == 0 or len(asked) == 0:
        return Neighbours(np.empty((len(asked), k), np.int64), np.empty((len(asked), k)))
    require_floats(6 * k * len(asked), f"ranking {k:,} trees for each of {len(asked):,}", "Lower k")

    keeps_trees = is_fitted(kernel) and kernel.packed_trees.holds(searched)
    if keeps_trees:
        asked = kernel.read(asked)
    else:
        kernel = kernel.read_sides(asked, searched)[0]
    with kernel.workers() as workers:
        known: _Trees = (
            _Packed(searched, kernel.packed_trees.side(kernel, workers))
            if keeps_trees
            else _Batched(searched, kernel)
        )
        ranking = _Ranking(known if mutual else _Batched(asked, kernel), known, k + n_own, least)
        sides = ranking.queries.distinct, known.distinct
        if index_pays(kernel, *sides, least, workers):
            heaps, places = (ranking.scores, ranking.indices), (known.starts, known.members)
            Index(kernel, *sides, least, workers).search(heaps, places, workers)
        else:
            ranking.search(workers)
    return ranking.result()
