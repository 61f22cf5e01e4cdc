"""Finding all pairs above a score without comparing all pairs, for a kernel with features.

Each row's features are sorted from rare to common, and the norm from a feature on is its tail.
Two rows share nothing before their first common feature, so by Cauchy and Schwarz their product
is at most that of their tails there. Tails only fall along a row. So a query need only meet the
rows that hold one of its features with a tail large enough, and those are mostly rare features.

The kernel may also be multiplied by a `MeasurementKernel`, since that only lowers a score.
"""

from itertools import pairwise
from math import inf
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ktesn._utils.keytable import KeyTable
from ktesn._utils.memory import available_bytes
from ktesn._utils.workers import Workers
from ktesn.approx._index import ENTRY, POSTING, fill_tails, probe
from ktesn.kernels import MeasurementKernel, TreeKernel
from ktesn.kernels.compose import KernelProduct
from ktesn.kernels.features import MOST_COLUMNS, joined_features
from ktesn.pairsum.bags import row_sums
from ktesn.pairsum.tiling import even_cuts
from ktesn.trees import Dataset
from ktesn.trees.arrays import batches

BATCH_NODES = 2**16
N_TASKS = 256
LEAST_TREES = 2000  # on each side; with fewer, comparing all pairs is quicker than any index
SAMPLED, MOST_SAMPLED = 1 / 50, 1500  # trees, to foresee the work
# Nanoseconds: with the index, and for a pair of trees without it.
ENTRY_TIME, CANDIDATE_TIME, STEP_TIME = 250, 50, 4
PAIR_TIME, PAIR_ENTRY_TIME, PAIR_NUMBER_TIME = 1, 0.06, 0.5
ENTRY_BYTES = 64


class Selection(NamedTuple):
    """Some of a dataset's trees."""

    dataset: Dataset
    chosen: NDArray[np.int64]  # which of its trees count

    def sample(self) -> "Selection":
        """A random few of the chosen trees, on which to estimate the work."""
        count = int(np.clip(SAMPLED * len(self.chosen), LEAST_TREES / 10, MOST_SAMPLED))
        # Drawn at random, since neighbours in a corpus are more alike than the rest.
        return self._replace(chosen=np.random.default_rng(0).permutation(self.chosen)[:count])


class _Rows(NamedTuple):
    """Sparse rows of features, and each row's product with itself."""

    entries: NDArray[Any]  # of the type ENTRY
    offsets: NDArray[np.int64]
    own_scores: NDArray[np.float64]


def _factors(kernel: TreeKernel) -> tuple[TreeKernel, MeasurementKernel | None]:
    """The kernel to index, and any kernel on measurements by which it is multiplied."""
    if isinstance(kernel, KernelProduct) and not kernel.is_normalised:
        first, second = kernel.parts_
        if isinstance(second, MeasurementKernel):
            return first, second
    return kernel, None


def _numbers(kernel: MeasurementKernel | None, trees: Selection, workers: Workers) -> Any:
    """The kernel's row for each tree. Without a kernel, the rows are empty."""
    if kernel is None:
        return np.empty((len(trees.chosen), 0))
    runs = batches(trees.dataset.sizes[trees.chosen], BATCH_NODES)
    rows = workers.map(lambda run: kernel.rows(trees.dataset[trees.chosen[run]]), runs, inf)
    return np.concatenate(rows)


def _features(kernel: TreeKernel, trees: Selection, table: KeyTable, workers: Workers) -> list[Any]:
    """For each batch a sparse matrix, whose columns are the numbers of the keys in the table."""
    lock = Lock()

    def matrix(batch: slice) -> Any:
        bags = joined_features(kernel.feature_parts(trees.dataset[trees.chosen[batch]]))
        with lock:
            columns = table.add(bags.keys)
        shape = len(bags.offsets) - 1, MOST_COLUMNS
        return csr_array((bags.values, columns, bags.offsets.astype(np.int32)), shape)

    return workers.map(matrix, batches(trees.dataset.sizes[trees.chosen], BATCH_NODES), inf)


def _rows(matrices: list[Any], ranks: NDArray[np.int32], workers: Workers) -> _Rows:
    """The rows, sorted by rank and without the features of rank -1. It empties the list."""

    def rank(rows: Any) -> int:
        rows.indices = ranks.take(rows.indices)
        return int(np.count_nonzero(rows.indices >= 0))

    starts = np.cumsum([0, *workers.map(rank, matrices, inf)], dtype=np.int64)
    entries = np.empty(starts[-1], ENTRY)  # its pages are taken as those of the matrices are freed

    def sort(batch: int) -> tuple[Any, Any]:
        rows, matrices[batch] = matrices[batch], None
        own_scores, kept = row_sums(rows.data**2, rows.indptr), np.flatnonzero(rows.indices >= 0)
        offsets = kept.searchsorted(rows.indptr).astype(np.int32)
        rows = csr_array((rows.data.take(kept), rows.indices.take(kept), offsets), rows.shape)
        rows.sort_indices()
        own = entries[starts[batch] : starts[batch + 1]]
        own["feature"], own["value"] = rows.indices, rows.data
        fill_tails(own, offsets.astype(np.int64))
        return np.diff(offsets), own_scores

    parts = zip(*workers.map(sort, range(len(matrices)), inf), strict=True)
    lengths, own_scores = map(np.concatenate, parts)
    return _Rows(entries, np.cumsum(np.append(0, lengths), dtype=np.int64), own_scores)


class Index:
    """An inverted index of `trees`, which finds each query's matches that score at least `least`.

    Pass one object as `queries` and `trees` to search the trees among themselves.
    """

    def __init__(
        self,
        kernel: TreeKernel,
        queries: Selection,
        trees: Selection,
        least: float,
        workers: Workers,
    ) -> None:
        self.mutual = queries is trees
        table = KeyTable()
        selections = [trees] if self.mutual else [trees, queries]
        kernel, on_numbers = _factors(kernel)
        self.numbers = [_numbers(on_numbers, each, workers) for each in selections]
        sides = [_features(kernel, each, table, workers) for each in selections]
        holders = np.zeros((len(sides), table.count), np.int64)
        for counts, matrices in zip(holders, sides, strict=True):
            for matrix in matrices:
                np.add.at(counts, matrix.indices, 1)
        self.n_entries = int(holders.sum())
        other_holders = holders[0] - 1 if self.mutual else holders[1]
        n_pairs = holders[0] * other_holders  # that a feature joins
        shared = np.flatnonzero(n_pairs)
        # Threads number the keys in any order, so the keys themselves break ties.
        order = shared[np.lexsort((table.to_array()[shared, 0], n_pairs[shared]))]
        ranks = np.full(table.count, -1, np.int32)
        ranks[order] = np.arange(len(order))
        del table, holders, other_holders, n_pairs
        rows = [_rows(matrices, ranks, workers) for matrices in sides]
        self.known, self.asked = rows[0], rows[-1]
        longest_tail = float(self.asked.entries["tail"].max(initial=0)) or 1
        self._list_postings(len(order), least / longest_tail)

    def _list_postings(self, n_features: int, least_tail: float) -> None:
        """For each feature, the known rows that it may make a candidate, by falling tail."""
        listed = np.flatnonzero(self.known.entries["tail"] >= np.float64(least_tail) * (1 - 1e-6))
        entries = self.known.entries[listed]
        # One integer key sorts quicker than two. Positive floats are ordered as their bits are.
        falling_tails = ~entries["tail"].view(np.uint32)
        order = np.argsort(entries["feature"].astype(np.int64) << 32 | falling_tails)
        self.postings = np.empty(len(listed), POSTING)
        self.postings["entry"], self.postings["tail"] = listed[order], entries["tail"][order]
        self.postings["row"] = (self.known.offsets.searchsorted(listed, "right") - 1)[order]
        lengths = np.bincount(entries["feature"] + 1, minlength=n_features + 1)
        self.lists = np.cumsum(lengths, dtype=np.int64)

    def search(self, heaps: tuple[Any, Any], places: tuple[Any, Any], workers: Workers) -> float:
        """Put each query's best matches on its heap, and return the estimated nanoseconds.

        `heaps` are the scores and the indices, with a row for each query. `places` are the starts
        and the members of the groups of equal trees that the known rows stand for.
        """
        asked, known = self.asked, self.known
        rows = asked.entries, asked.offsets, asked.own_scores if self.mutual else None
        listed = known.entries, known.offsets, self.postings, self.lists
        arrays: Any = *rows, *listed, self.numbers[-1], self.numbers[0], *heaps, *places
        count = len(asked.own_scores)
        cuts = even_cuts(count, max(count // N_TASKS, 64))
        tasks: list[Any] = [(first, last, workers.stop) for first, last in pairwise(cuts)]
        work = workers.map(lambda task: probe(*arrays, *task), tasks, inf, "batch")
        return float(np.sum(work, axis=0) @ (CANDIDATE_TIME, STEP_TIME))


def index_pays(
    kernel: TreeKernel, queries: Selection, trees: Selection, least: float, workers: Workers
) -> bool:
    """Whether an index applies, fits in memory, and saves time to judge by the work on a sample."""
    n_queries, n_trees = len(queries.chosen), len(trees.chosen)
    if not _factors(kernel)[0].has_features or least <= 0 or min(n_queries, n_trees) < LEAST_TREES:
        return False
    asked, known = queries.sample(), trees.sample()
    index = Index(kernel, known if queries is trees else asked, known, least, workers.inline())
    shape = len(asked.chosen), 1
    each = np.arange(len(known.chosen) + 1, dtype=np.int64)
    # Heaps whose worst score stays `least`, as each row stands for no tree.
    heaps = np.full(shape, least), np.zeros(shape, np.int64)
    work = index.search(heaps, (np.zeros_like(each), each), workers.inline())

    n_sampled = len(known.chosen) if index.mutual else len(known.chosen) + len(asked.chosen)
    row_length = index.n_entries / n_sampled
    n_entries = row_length * (n_trees if index.mutual else n_trees + n_queries)
    n_pairs = n_queries * n_trees
    indexed = ENTRY_TIME * n_entries + work * n_pairs / (len(asked.chosen) * len(known.chosen))
    n_compared = n_pairs / 2 if index.mutual else n_pairs
    of_numbers = PAIR_NUMBER_TIME * index.numbers[0].shape[1]
    exhaustive = (PAIR_TIME + PAIR_ENTRY_TIME * row_length + of_numbers) * n_compared
    return indexed < exhaustive and ENTRY_BYTES * n_entries < available_bytes()
