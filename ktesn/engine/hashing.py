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
from ktesn.engine.algebra import CombinedEngine
from ktesn.engine.base import Engine
from ktesn.engine.subtrees import ExactEngine
from ktesn.engine.vectors import VectorEngine, vectors_of
from ktesn.pairsum import Bags
from ktesn.pairsum.tiling import unit_scales
from ktesn.trees import Forest

MOST_COLUMNS = 2**31 - 1
BATCH_NODES = 2**15  # a batch's arrays stay in cache
BATCHES_A_THREAD = 12  # that are made before they are copied into the result
NODE_COST = 2000


def linear_parts(engine: Engine, factor: float = 1) -> Iterator[tuple[float, Engine]]:
    """The engines whose features, each times its factor, add up to this one's."""
    if isinstance(engine, CombinedEngine) and not (engine.multiply or engine.normalize):
        for weight, part in zip(engine.weights, engine.parts, strict=True):
            yield from linear_parts(part, factor * weight**0.5)
    elif (isinstance(engine, ExactEngine) and engine.gamma is None) or (
        isinstance(engine, VectorEngine) and engine.sharpness is None
    ):
        yield factor, engine
    else:
        raise ValueError("only a kernel with epsilon=0 and without gamma has explicit features")


def row_scales(bags: Bags, normalize: bool) -> NDArray[np.float64]:
    return unit_scales(bags, Workers(1).inline()) if normalize else np.ones(len(bags.offsets) - 1)


def _rows_of_part(engine: Engine, factor: float, forest: Forest, n_columns: int) -> Any:
    bags: Any
    if isinstance(engine, VectorEngine):
        engine.groups(forest[:1])  # which refuses vectors of another length
        bags = Bags.of_rows(vectors_of(forest, sparse=True))
    else:
        bags = engine.items(forest)
    entries = bags.offsets, bags.members, bags.values, factor * row_scales(bags, engine.normalize)
    arrays = sorted_rows(*entries, *places(bags.keys, n_columns), n_columns)
    return csr_matrix(arrays, (len(forest), n_columns))


def hashed_batch(engine: Engine, forest: Forest, n_columns: int) -> Any:
    parts = linear_parts(engine)
    return reduce(add, (_rows_of_part(part, factor, forest, n_columns) for factor, part in parts))


def _most_entries(engine: Engine, forest: Forest) -> int:
    if isinstance(engine, ExactEngine):
        return len(forest.labels) * (1 + (engine.view.depth or 0))
    return 0 if forest.vectors is None else forest.vectors.size


def hashed(engine: Engine, forest: Forest, n_columns: int, workers: Workers) -> Any:
    """A CSR matrix with a row for each tree, whose products are the kernel but for collisions."""
    room = sum(_most_entries(part, forest) for _, part in linear_parts(engine))
    data, indices = np.empty(room), np.empty(room, np.int32)  # unused pages cost no memory
    offsets = np.zeros(len(forest) + 1, np.int64)

    def make(batch: slice) -> Any:
        return hashed_batch(engine, forest[batch], n_columns)

    def move(made: tuple[slice, Any]) -> None:
        span = slice(offsets[made[0].start], offsets[made[0].stop])
        data[span], indices[span] = made[1].data, made[1].indices

    batches, step = forest._batches(BATCH_NODES), BATCHES_A_THREAD * workers.n_threads
    cost = NODE_COST * len(forest.labels)
    for start in workers.track(range(0, len(batches), step), "batch"):
        some = batches[start : start + step]
        made = list(zip(some, workers.map(make, some, cost), strict=True))
        for batch, rows in made:
            offsets[batch.start : batch.stop + 1] = offsets[batch.start] + rows.indptr.astype(
                np.int64
            )
        workers.map(move, made, cost)
    return csr_matrix(
        (data[: offsets[-1]], indices[: offsets[-1]], offsets), (len(forest), n_columns)
    )
