"""Finding all pairs above a score without comparing all pairs, for a kernel with features.

Features have levels, from rare to common. An entry's tail is the norm of its row over the entry's
level and all later ones. An inverted index adds up a pair's products wherever the two tails
multiply to most of the least score. Those are mostly rare features, which few rows hold. By Cauchy
and Schwarz, all the other products together stay below that part of the score. So a pair is a
candidate only if its sum makes up the rest, and then it is scored exactly.

The kernel may also be multiplied by a `MeasurementKernel`, since that only lowers a score.
"""

from itertools import pairwise
from math import inf
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ktesn._utils.constraints import Floats
from ktesn._utils.keytable import KeyTable
from ktesn._utils.memory import available_bytes
from ktesn._utils.workers import Workers
from ktesn.approx._index import N_LEVELS, Candidates, prefixes, probe
from ktesn.kernels import MeasurementKernel, TreeKernel
from ktesn.kernels.compose import KernelProduct
from ktesn.kernels.features import joined_features, stacked_rows
from ktesn.pairsum.bags import row_products
from ktesn.pairsum.tiling import even_cuts
from ktesn.trees import Dataset
from ktesn.trees.arrays import batches

# Of the least score, what the index may leave out of a sum. Less means more postings to read, and
# more means more candidates.
LEFT_OUT = 0.875
N_BUCKETS = 12  # of a feature's postings, by falling tail
BATCH_NODES = 2**16
N_TASKS, LEAST_TASK_ROWS = 96, 64
LEAST_TREES = 2000  # on each side; with fewer, comparing all pairs is quicker than any index
SAMPLED, MOST_SAMPLED = 1 / 50, 1500  # trees, to foresee the work
# Nanoseconds: with the index, and for a pair of trees without it.
ENTRY_TIME, POSTING_TIME, CANDIDATE_ENTRY_TIME = 60, 2.5, 2.5
PAIR_TIME, PAIR_ENTRY_TIME, PAIR_NUMBER_TIME = 2, 0.05, 0.5
ENTRY_BYTES = 40


class Selection(NamedTuple):
    """Some of a dataset's trees."""

    dataset: Dataset
    chosen: NDArray[np.int64]  # which of its trees count

    def sample(self, seed: int) -> "Selection":
        """A random few of the chosen trees, on which to estimate the work."""
        count = int(np.clip(SAMPLED * len(self.chosen), LEAST_TREES / 10, MOST_SAMPLED))
        # Drawn at random, since neighbours in a corpus are more alike than the rest.
        return self._replace(chosen=np.random.default_rng(seed).permutation(self.chosen)[:count])


class Rows(NamedTuple):
    """Sparse rows of features in the arrays of a CSR matrix, and rows of measurements."""

    offsets: NDArray[np.int64]
    features: NDArray[np.int32]
    values: Floats
    numbers: Floats

    def longest_norm(self) -> float:
        return float(row_products(self.offsets, self.values, self.values).max()) ** 0.5 or 1

    def tasks(self) -> list[tuple[int, int]]:
        """The first row and the end of each of some nearly equal runs."""
        count = len(self.offsets) - 1
        return list(pairwise(even_cuts(count, max(count // N_TASKS, LEAST_TASK_ROWS))))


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


def _rows(kernel: TreeKernel, trees: Selection, table: KeyTable, workers: Workers) -> Rows:
    """The trees' rows, whose features are the numbers of their keys in the table."""
    lock, (indexed, on_numbers) = Lock(), _factors(kernel)

    def make(batch: slice) -> Any:
        bags = joined_features(indexed.feature_parts(trees.dataset[trees.chosen[batch]]))
        with lock:
            return bags.values, table.add(bags.keys), bags.offsets

    sizes = trees.dataset.sizes[trees.chosen]
    values, features, offsets = stacked_rows(make, sizes, workers)
    return Rows(offsets, features, values, _numbers(on_numbers, trees, workers))


def _levels(asked: Rows, known: Rows, n_features: int) -> NDArray[np.uint8]:
    """Each feature's level, which rises with the pairs of rows that share it; 0 if none do."""

    def n_holders(rows: Rows) -> NDArray[np.int64]:
        counts = np.zeros(n_features, np.int64)
        np.add.at(counts, rows.features, 1)  # `bincount` would copy them all into 64 bits
        return counts

    holders = n_holders(known)
    n_pairs = holders * (holders - 1 if asked is known else n_holders(asked))
    return np.minimum(2 * np.log2(1 + n_pairs), N_LEVELS - 1).astype(np.uint8)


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
        table = KeyTable()
        self.known = _rows(kernel, trees, table, workers)
        self.asked = self.known if queries is trees else _rows(kernel, queries, table, workers)
        n_features = table.count
        del table
        self._levels = _levels(self.asked, self.known, n_features)
        self._first_buckets = N_BUCKETS * (np.cumsum(self._levels > 0) - 1)
        self._least, self._longest = least, self.known.longest_norm()
        self._least_tail = LEFT_OUT * least / self.asked.longest_norm()
        self._postings = self._list_postings(workers)

    def _prefixes(self, rows: Rows, task: tuple[int, int], least_tail: float) -> Any:
        offsets = rows.offsets[task[0] : task[1] + 1]
        return prefixes(offsets, rows.features, rows.values, self._levels, least_tail)

    def _bucket(self, tails: Floats) -> NDArray[np.int64]:
        """Among a feature's buckets, that of each tail of a known row."""
        width = max(1 - self._least_tail / self._longest, 1e-3) / N_BUCKETS
        return np.clip((1 - tails / self._longest) / width, 0, N_BUCKETS - 1).astype(np.int64)

    def _list_postings(self, workers: Workers) -> Any:
        """A CSC array with a column for each bucket, of absolute values over the longest norm."""
        n_buckets = N_BUCKETS * max(1, int(np.count_nonzero(self._levels)))
        integer = np.int32 if max(n_buckets, len(self.known.values)) < 2**31 else np.int64

        def listed(task: tuple[int, int]) -> Any:
            offsets, places, tails = self._prefixes(self.known, task, self._least_tail)
            buckets = self._first_buckets[self.known.features[places]] + self._bucket(tails)
            values = np.maximum(np.abs(self.known.values[places]) / self._longest, 1e-30)
            return values.astype(np.float32), buckets.astype(integer), np.diff(offsets)

        parts = zip(*workers.map(listed, self.known.tasks(), inf), strict=True)
        values, buckets, lengths = map(np.concatenate, parts)
        offsets = np.append(0, np.cumsum(lengths)).astype(integer)
        return csr_array((values, buckets, offsets), (len(lengths), n_buckets)).tocsc()

    def search(self, heaps: tuple[Any, Any], places: tuple[Any, Any], workers: Workers) -> float:
        """Put each query's best matches on its heap, and return the estimated nanoseconds.

        `heaps` are the scores and the indices, with a row for each query. `places` are the starts
        and the members of the groups of equal trees that the known rows stand for.
        """
        asked, postings, left_out = self.asked, self._postings, LEFT_OUT * self._least
        holders = postings.indices.astype(np.int32, copy=False)

        def run(task: tuple[int, int]) -> float:
            offsets, entries, tails = self._prefixes(asked, task, left_out / self._longest)
            firsts = self._first_buckets[asked.features[entries]]
            ends = firsts + self._bucket(left_out / tails) + 1
            runs = postings.indptr[np.column_stack([firsts, ends])].astype(np.int64)
            with np.errstate(over="ignore"):
                factors = np.abs(asked.values[entries]) * self._longest / self._least
                factors /= 1 - LEFT_OUT
            candidates = Candidates(holders, postings.data, postings.shape[0])
            arrays = offsets, runs, factors, *heaps, *places
            n_entries = probe(
                asked, self.known, candidates, *arrays, task[0], len(self._levels), workers.stop
            )
            return POSTING_TIME * np.diff(runs).sum() + CANDIDATE_ENTRY_TIME * n_entries

        return sum(workers.map(run, asked.tasks(), inf, "batch"))


def index_pays(
    kernel: TreeKernel, queries: Selection, trees: Selection, least: float, workers: Workers
) -> bool:
    """Whether an index applies, fits in memory, and saves time to judge by the work on a sample."""
    n_queries, n_trees = len(queries.chosen), len(trees.chosen)
    if not _factors(kernel)[0].has_features or least <= 0 or min(n_queries, n_trees) < LEAST_TREES:
        return False
    # Draw twice even from the same trees, or too many of the pairs would be a tree with itself.
    asked, known = queries.sample(0), trees.sample(1)
    index = Index(kernel, asked, known, least, workers.inline())
    shape = len(asked.chosen), 1
    each = np.arange(len(known.chosen) + 1, dtype=np.int64)
    # Heaps whose worst score stays `least`, as each row stands for no tree.
    heaps = np.full(shape, least), np.zeros(shape, np.int64)
    work = index.search(heaps, (np.zeros_like(each), each), workers.inline())

    mutual = queries is trees
    own_length, row_length = (np.diff(rows.offsets).mean() for rows in (index.asked, index.known))
    n_entries = row_length * n_trees + (0 if mutual else own_length * n_queries)
    n_pairs = n_queries * n_trees
    indexed = ENTRY_TIME * n_entries + work * n_pairs / (len(asked.chosen) * len(known.chosen))
    n_compared = n_pairs / 2 if mutual else n_pairs
    of_numbers = PAIR_NUMBER_TIME * index.known.numbers.shape[1]
    exhaustive = (PAIR_TIME + PAIR_ENTRY_TIME * row_length + of_numbers) * n_compared
    return bool(indexed < exhaustive and ENTRY_BYTES * n_entries < available_bytes())
