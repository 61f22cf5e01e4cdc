"""Explicit features of a kernel: exact sparse ones, hashed into columns, and Nyström's."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

from ktesn._utils.constraints import Between, Floats, Integers
from ktesn._utils.declared import Declared
from ktesn._utils.workers import Workers
from ktesn.kernels._hashing import places, sorted_rows
from ktesn.kernels.terms import FeaturePart
from ktesn.pairsum import Bags, LazyBags
from ktesn.reservoir.weights import words
from ktesn.trees import Dataset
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


def joined_features(parts: Sequence[FeaturePart], part_tag: int = PART_TAG) -> Bags:
    """One scaled bag for each tree. The keys of part i are set apart by i times the tag."""
    tags = [index * part_tag % 2**64 for index in range(len(parts))]
    return Bags.joined([part.bags for part in parts], [part.scales for part in parts], tags)


def lazy_bags(trees: Dataset, make: Callable[[Any], Bags]) -> Bags | LazyBags:
    """The bags that `make` gives for these trees. Many are made later, in blocks and on threads."""
    count = len(trees)
    if count <= FEW_TREES:
        return make(trees)

    def of_span(span: slice) -> Bags:
        return make(trees if span.stop - span.start == count else trees[span])

    return LazyBags(count, of_span, NODE_COST * trees.sizes.sum())


class Hashing(Declared):
    """How the keys of a kernel's sparse features fall into columns."""

    n_columns: Annotated[int, Between(1, MOST_COLUMNS)]
    part_tag: Annotated[int, Between(0, 2**64 - 1)] = PART_TAG

    def columns_of(self, keys: Keys, part: int) -> Any:
        """The column and the sign of each key of the kernel's part with this number."""
        return places(keys ^ np.uint64(part * self.part_tag % 2**64), self.n_columns)

    def batch(self, kernel: "TreeKernel", trees: Dataset) -> Any:
        """The hashed features of a few trees, as a CSR matrix."""
        from scipy.sparse import csr_matrix

        bags = joined_features(kernel.feature_parts(trees), self.part_tag)
        columns, signs = places(bags.keys, self.n_columns)
        arrays = sorted_rows(
            bags.offsets, bags.members, bags.values, columns, signs, self.n_columns
        )
        return csr_matrix(arrays, (len(trees), self.n_columns))

    def transform(self, kernel: "TreeKernel", trees: Dataset, workers: Workers) -> Any:
        """A CSR matrix of the trees' rows, whose dot products are the kernel up to collisions."""
        from scipy.sparse import csr_matrix

        data, indices = np.empty(0), np.empty(0, np.int32)
        offsets, nodes = np.zeros(len(trees) + 1, np.int64), np.cumsum(trees.sizes)
        batches, step = trees.batches(BATCH_NODES), BATCHES_A_THREAD * workers.n_threads
        cost = NODE_COST * trees.sizes.sum()

        def make(batch: slice) -> Any:
            return self.batch(kernel, trees[batch] if len(batches) > 1 else trees)

        def move(made: tuple[slice, Any]) -> None:
            batch, rows = made
            span = slice(offsets[batch.start], offsets[batch.stop])
            data[span], indices[span] = rows.data, rows.indices

        for start in workers.track(range(0, len(batches), step), "batch"):
            some = batches[start : start + step]
            made = list(zip(some, workers.map(make, some, cost), strict=True))
            for batch, rows in made:
                offsets[batch.start : batch.stop + 1] = offsets[batch.start] + np.int64(rows.indptr)
            if (needed := offsets[some[-1].stop]) > len(data):
                room = int(1.25 * needed * (nodes[-1] / nodes[some[-1].stop - 1]))
                data, indices = (_grown(a, offsets[some[0].start], room) for a in (data, indices))
            workers.map(move, made, cost)
        arrays = data[: offsets[-1]], indices[: offsets[-1]], offsets
        return csr_matrix(arrays, (len(trees), self.n_columns))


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
