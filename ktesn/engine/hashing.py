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


def hashed(engine: Engine, forest: Forest, n_columns: int, workers: Workers) -> Any:
    """A CSR matrix with a row for each tree, whose products are the kernel but for collisions."""
    batches = workers.map(
        lambda batch: hashed_batch(engine, forest[batch], n_columns),
        forest._batches(BATCH_NODES),
        NODE_COST * len(forest.labels),
        "batch",
    )
    offsets = np.cumsum(np.concatenate([[0], *(np.diff(rows.indptr) for rows in batches)]))
    data, indices = np.empty(offsets[-1]), np.empty(offsets[-1], np.int32)
    starts = np.cumsum([0, *(rows.nnz for rows in batches)])

    def move(index: int) -> None:
        rows, batches[index] = batches[index], None  # its memory goes as the whole one's comes
        span = slice(*starts[index : index + 2])
        data[span], indices[span] = rows.data, rows.indices

    workers.map(move, range(len(batches)), 50 * len(data))
    return csr_matrix((data, indices, offsets), (len(forest), n_columns))
