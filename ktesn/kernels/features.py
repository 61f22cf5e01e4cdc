"""Explicit features of a kernel: exact sparse ones, hashed into columns, and Nyström's."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

from ktesn._utils.constraints import Between, Floats, Integers
from ktesn._utils.declared import Declared
from ktesn._utils.workers import Workers
from ktesn.kernels._hashing import places, sorted_rows
from ktesn.kernels.terms import FeaturePart
from ktesn.pairsum import Bags, LazyBags, converted
from ktesn.reservoir.weights import words
from ktesn.trees import Dataset
from ktesn.trees.arrays import batches
from ktesn.trees.rounds import Keys

if TYPE_CHECKING:
    from ktesn.kernels.base import TreeKernel

MOST_COLUMNS = 2**31 - 1
BATCH_NODES = 2**15  # a batch's arrays stay in cache
BATCHES_A_THREAD = 12  # that are made before they are copied into the result
NODE_COST = 2000
FEW_TREES = 64
PART_TAG = 0xA0761D6478BD642F
NEGLIGIBLE = 1e-10  # of the largest eigenvalue

CSRArrays = tuple[Any, Any, Any]  # values, columns and offsets


def joined_features(parts: Sequence[FeaturePart], part_tag: int = PART_TAG) -> Bags:
    """One scaled bag for each tree. The keys of part i are set apart by i times the tag."""
    tags = [index * part_tag % 2**64 for index in range(len(parts))]
    return Bags.joined([part.bags for part in parts], [part.scales for part in parts], tags)


def lazy_bags(trees: Dataset, make: Callable[[Any], Bags]) -> Bags | LazyBags:
    """The bags that `make` gives for these trees. Many are made later, in blocks and on threads."""
    if len(trees) <= FEW_TREES:
        return make(trees)
    cost = NODE_COST * int(trees.sizes.sum())
    return LazyBags(len(trees), lambda batch: make(trees.in_batch(batch)), cost)


class Hashing(Declared):
    """How the keys of a kernel's sparse features fall into columns."""

    n_columns: Annotated[int, Between(1, MOST_COLUMNS)]
    part_tag: Annotated[int, Between(0, 2**64 - 1)] = PART_TAG

    def columns_of(self, keys: Keys, part: int) -> Any:
        """The column and the sign of each key of the kernel's part with this number."""
        return places(keys ^ np.uint64(part * self.part_tag % 2**64), self.n_columns)

    def _arrays(self, kernel: "TreeKernel", trees: Dataset) -> CSRArrays:
        bags = joined_features(kernel.feature_parts(trees), self.part_tag)
        columns, signs = places(bags.keys, self.n_columns)
        return sorted_rows(bags.offsets, bags.members, bags.values, columns, signs, self.n_columns)

    def batch(self, kernel: "TreeKernel", trees: Dataset) -> Any:
        """The hashed features of a few trees, as a CSR matrix."""
        from scipy.sparse import csr_matrix

        return csr_matrix(self._arrays(kernel, trees), (len(trees), self.n_columns))

    def transform(
        self, kernel: "TreeKernel", trees: Dataset, workers: Workers, dtype: Any = np.float64
    ) -> Any:
        """A CSR matrix of the trees' rows, whose dot products are the kernel up to collisions."""
        from scipy.sparse import csr_matrix

        def make(batch: slice) -> CSRArrays:
            return self._arrays(kernel, trees.in_batch(batch))

        arrays = stacked_rows(make, trees.sizes, workers, dtype)
        return csr_matrix(arrays, (len(trees), self.n_columns))


def stacked_rows(
    make: Callable[[slice], CSRArrays], sizes: Any, workers: Workers, dtype: Any = np.float64
) -> CSRArrays:
    """Join the sparse rows that `make` gives for batches of trees, without holding them twice.

    `sizes` is the number of nodes in each tree, and `dtype` is that of the values.
    """
    values, columns = np.empty(0, dtype), np.empty(0, np.int32)
    offsets, nodes = np.zeros(len(sizes) + 1, np.int64), np.cumsum(sizes)
    runs, step = batches(sizes, BATCH_NODES), BATCHES_A_THREAD * workers.n_threads
    cost = NODE_COST * sizes.sum()

    def move(made: tuple[slice, CSRArrays]) -> None:
        batch, (own_values, own_columns, _) = made
        span = slice(offsets[batch.start], offsets[batch.stop])
        values[span], columns[span] = converted(own_values, dtype), own_columns

    for start in workers.track(range(0, len(runs), step), "batch"):
        some = runs[start : start + step]
        made = list(zip(some, workers.map(make, some, cost), strict=True))
        for batch, (_, _, own_offsets) in made:
            offsets[batch.start : batch.stop + 1] = offsets[batch.start] + np.int64(own_offsets)
        if (needed := offsets[some[-1].stop]) > len(values):
            room = int(1.25 * needed * (nodes[-1] / nodes[some[-1].stop - 1]))
            values, columns = (_grown(a, offsets[some[0].start], room) for a in (values, columns))
        workers.map(move, made, cost)
    return values[: offsets[-1]], columns[: offsets[-1]], offsets


def _grown(array: Any, used: int, room: int) -> Any:
    larger = np.empty(room, array.dtype)  # unused pages cost no memory
    larger[:used] = array[:used]
    return larger


def landmarks(kernel: "TreeKernel", trees: Dataset, count: int, seed: int) -> Integers:
    """The indices of `count` random trees that the kernel tells apart, or of as many as exist."""
    order = np.argsort(words(seed, "landmark", [""], len(trees))[0], kind="stable")
    drawn = count
    while True:
        _, firsts = np.unique(kernel.equal_groups(trees[order[:drawn]]), return_index=True)
        if len(firsts) >= count or drawn >= len(trees):
            return order[firsts[:count]]
        drawn *= 2


def nystroem_projection(gram: Floats, width: int) -> Floats:
    """U·Λ^(−1/2) on the reliable eigenvalues, largest first, padded with zeros to `width`."""
    values, vectors = np.linalg.eigh(np.asarray(gram, np.float64))
    rounding = max(NEGLIGIBLE, np.finfo(gram.dtype).eps) * values[-1]
    # An indefinite kernel's negative eigenvalues measure its noise, which 1/√λ would blow up.
    kept = np.flatnonzero(values > max(rounding, -values[0]))[::-1]
    projection = np.zeros((len(gram), width))
    projection[:, : len(kept)] = vectors[:, kept] / np.sqrt(values[kept])
    return projection
