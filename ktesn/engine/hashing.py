"""Explicit features, for kernels that are products of sparse vectors."""

from collections.abc import Iterator
from functools import reduce
from operator import add
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ktesn._utils.workers import Workers
from ktesn.engine._hashing import places, sorted_rows
from ktesn.engine.base import Engine, Features
from ktesn.trees import Forest

MOST_COLUMNS = 2**31 - 1
BATCH_NODES = 2**15  # a batch's arrays stay in cache
BATCHES_A_THREAD = 12  # that are made before they are copied into the result
NODE_COST = 2000
PART_TAG = 0xA0761D6478BD642F  # stored models depend on it


def tagged(engine: Engine, forest: Forest) -> Iterator[tuple[Features, np.uint64]]:
    """The features, each part with a tag by which its keys differ from those of the others."""
    for index, part in enumerate(engine.features(forest)):
        yield part, np.uint64(index * engine.apart * PART_TAG % 2**64)


def columns_of(keys: NDArray[np.uint64], tag: np.uint64, n_columns: int) -> Any:
    """Each key's column and sign."""
    return places(keys ^ tag if tag else keys, n_columns)


def hashed_batch(engine: Engine, forest: Forest, n_columns: int) -> Any:
    def rows(part: Features, tag: np.uint64) -> Any:
        entries = part.bags.offsets, part.bags.members, part.bags.values, part.scales
        columns, signs = columns_of(part.bags.keys, tag, n_columns)
        arrays = sorted_rows(*entries, columns, signs, n_columns)
        return csr_matrix(arrays, (len(forest), n_columns))

    return reduce(add, (rows(*each) for each in tagged(engine, forest)))


def _grown(array: NDArray[Any], used: int, room: int) -> NDArray[Any]:
    larger = np.empty(room, array.dtype)  # unused pages cost no memory
    larger[:used] = array[:used]
    return larger


def hashed(engine: Engine, forest: Forest, n_columns: int, workers: Workers) -> Any:
    """A CSR matrix with a row for each tree, whose products are the kernel but for collisions."""
    data, indices = np.empty(0), np.empty(0, np.int32)
    offsets, nodes = np.zeros(len(forest) + 1, np.int64), np.cumsum(forest.sizes)

    def make(batch: slice) -> Any:
        return hashed_batch(engine, forest[batch] if len(batches) > 1 else forest, n_columns)

    def move(made: tuple[slice, Any]) -> None:
        span = slice(offsets[made[0].start], offsets[made[0].stop])
        data[span], indices[span] = made[1].data, made[1].indices

    batches, step = forest._batches(BATCH_NODES), BATCHES_A_THREAD * workers.n_threads
    cost = NODE_COST * forest.sizes.sum()
    for start in workers.track(range(0, len(batches), step), "batch"):
        some = batches[start : start + step]
        made = list(zip(some, workers.map(make, some, cost), strict=True))
        for batch, rows in made:
            offsets[batch.start : batch.stop + 1] = offsets[batch.start] + np.int64(rows.indptr)
        if (needed := offsets[some[-1].stop]) > len(data):
            room = int(1.25 * needed * (nodes[-1] / nodes[some[-1].stop - 1]))
            data, indices = (_grown(a, offsets[some[0].start], room) for a in (data, indices))
        workers.map(move, made, cost)
    return csr_matrix(
        (data[: offsets[-1]], indices[: offsets[-1]], offsets), (len(forest), n_columns)
    )
