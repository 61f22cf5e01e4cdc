"""The most similar trees, exactly. Each tile is ranked as it is made, and then dropped."""

from functools import partial
from itertools import pairwise
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import LARGEST, check_integer, check_number
from ktesn._utils.memory import require_floats
from ktesn._utils.workers import Workers
from ktesn.engine import Engine
from ktesn.formats import as_forest
from ktesn.kernels.wrapping import kernel_or_default
from ktesn.pairsum.tiling import for_each_tile
from ktesn.scale._best import offer
from ktesn.trees import Forest

BATCH_NODES = 2**19  # of the trees that are encoded and packed at once
BATCH_TREES = 2**15
NOBODY = np.iinfo(np.int64).max


class Neighbours(NamedTuple):
    indices: NDArray[np.int64]
    scores: NDArray[np.float64]


class _Distinct:
    """A forest's distinct trees, in batches. Equal trees are scored once, so they tie exactly."""

    def __init__(self, forest: Forest, engine: Engine) -> None:
        self.forest, self.groups = forest, engine.groups(forest)
        self.members = np.argsort(self.groups, kind="stable")
        self.starts = np.concatenate([[0], np.cumsum(np.bincount(self.groups))])
        self.firsts = self.members[self.starts[:-1]]
        load = np.cumsum(np.maximum(forest.sizes[self.firsts], BATCH_NODES // BATCH_TREES))
        cuts = np.flatnonzero(np.diff(load // BATCH_NODES, prepend=-1, append=-1))
        self.batches = [slice(*bounds) for bounds in pairwise(cuts.tolist())]

    def batch(self, index: int) -> Forest:
        return self.forest[self.firsts[self.batches[index]]]


class _Ranking:
    """The best `k` of `trees` so far for each distinct query."""

    def __init__(self, queries: _Distinct, trees: _Distinct, k: int, least: float) -> None:
        self.queries, self.trees = queries, trees
        self.scores = np.full((len(queries.firsts), k), least)
        self.indices: NDArray[Any] = np.full(self.scores.shape, NOBODY, np.int64)
        self._locks: dict[int, Lock] = {}

    def _offer(self, tile: NDArray[np.float64], row: int, column: int) -> None:
        rows, starts = slice(row, row + len(tile)), self.trees.starts[column:]
        with self._locks.setdefault(row, Lock()):
            offer(self.scores[rows], self.indices[rows], tile, starts, self.trees.members)

    def _take(self, i: int, j: int, tile: NDArray[np.float64], rows: slice, columns: slice) -> None:
        row = self.queries.batches[i].start + rows.start
        column = self.trees.batches[j].start + columns.start
        self._offer(tile, row, column)
        if self.queries is self.trees and row != column:
            self._offer(tile.T, column, row)

    def search(self, engine: Engine, workers: Workers) -> None:
        among_themselves = self.queries is self.trees
        pairs = [
            (i, j)
            for i in range(len(self.queries.batches))
            for j in range(i if among_themselves else 0, len(self.trees.batches))
        ]
        packed, pack = None, partial(engine.pack, workers=workers, keep_order=True)
        for i, j in workers.track(pairs, "batch") if len(pairs) > 1 else pairs:
            if i != packed:
                packed, rows = i, pack(self.queries.batch(i))
            same = among_themselves and i == j
            columns = rows if same else pack(self.trees.batch(j))
            for_each_tile(rows, columns, partial(self._take, i, j), workers, unit="tile")

    def result(self) -> Neighbours:
        order = np.lexsort((self.indices, -self.scores))
        sorted_ = (np.take_along_axis(each, order, 1) for each in (self.indices, self.scores))
        indices, scores = (each[self.queries.groups] for each in sorted_)
        if self.queries is self.trees:
            # Each list has one place to spare: the tree's own, or else the last.
            others = indices != np.arange(len(indices))[:, np.newaxis]
            others[others.all(axis=1), -1] = False
            indices, scores = (each[others].reshape(len(each), -1) for each in (indices, scores))
        scores[indices == NOBODY] = np.nan
        indices[indices == NOBODY] = -1
        return Neighbours(indices, scores)


def nearest(
    queries: Any,
    trees: Any = None,
    k: int = 10,
    min_score: float | None = None,
    kernel: Any = None,
) -> Neighbours:
    """Each query's most similar trees, exactly, without ever holding the Gram matrix.

    Parameters
    ----------
    queries : Forest or sequence of trees
    trees : Forest or sequence of trees, optional
        Where to search. By default the queries are searched among themselves, each left out of
        its own list.
    k : int, default=10
        How many to return for each query; fewer if there are not that many trees.
    min_score : float, optional
        Leave out matches that score less.
    kernel : KTESN or a kernel of ktesn.baselines, optional
        By default ``KTESN(normalize=True)``. An unfitted one is trained on `trees`.

    Returns
    -------
    indices, scores : arrays of shape (len(queries), k)
        Best first. Scores are rounded to about 12 digits, and ties go to the lower index. A place
        that `min_score` leaves empty holds -1 and NaN.
    """
    k = check_integer("k", k)
    least = -np.inf if min_score is None else check_number("min_score", min_score, least=-LARGEST)
    kernel = kernel_or_default(kernel)
    asked = as_forest(queries)
    searched = asked if trees is None else as_forest(trees)
    own = trees is None
    k = max(0, min(k, len(searched) - own))
    if k == 0 or len(asked) == 0:
        return Neighbours(np.empty((len(asked), k), np.int64), np.empty((len(asked), k)))
    require_floats(6 * k * len(asked), f"ranking {k:,} trees for each of {len(asked):,}", "Lower k")

    engine = kernel._engine_for(searched)
    engine.check(asked, searched)
    rows = _Distinct(asked, engine)
    ranking = _Ranking(rows, rows if own else _Distinct(searched, engine), k + own, least)
    with kernel._workers() as workers:
        ranking.search(engine, workers)
    return ranking.result()
