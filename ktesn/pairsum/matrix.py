"""Writing the tiles between two sides into one matrix."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn.pairsum._matrix import copy_columns, copy_rows, place
from ktesn.pairsum.memory import require_memory, reserve_disk
from ktesn.pairsum.tiling import Side, even_cuts, for_each_tile
from ktesn.pairsum.workers import Workers

TASK_ENTRIES = 2**21
ENTRY_COST = 20


def new_matrix(n_rows: int, n_columns: int, out: Any = None) -> NDArray[np.float64]:
    """A matrix to fill: `out` once checked, or else a new one if it fits in memory."""
    if out is None:
        require_memory(n_rows, n_columns)
        return np.empty((n_rows, n_columns))
    if not isinstance(out, np.ndarray) or out.dtype != np.float64:
        kind = getattr(out, "dtype", type(out).__name__)
        raise ValueError(f"out must be an array of float64, not {kind}")
    if out.shape != (n_rows, n_columns):
        raise ValueError(f"out must have the shape {(n_rows, n_columns)}, not {out.shape}")
    if not (out.flags.c_contiguous and out.flags.aligned and out.flags.writeable):
        raise ValueError("out must be C-contiguous, aligned and writable")
    if isinstance(out, np.memmap) and out.filename and out.mode != "c":
        reserve_disk(out.filename)
    return out


def fill_matrix(out: NDArray[np.float64], rows: Side, columns: Side, workers: Workers) -> None:
    """Fill a matrix from `new_matrix`. Pass one Side twice for an exactly symmetric one."""
    if out.size == 0:
        return
    # The rows of a tile go through the vector lanes, which the larger side fills better.
    across = columns.size > rows.size
    lanes, others = (columns, rows) if across else (rows, columns)

    def put(tile: NDArray[np.float64], lane_items: slice, other_items: slice) -> None:
        here, there = lanes.firsts[lane_items], others.firsts[other_items]
        if not across:
            place(out, tile, here, there)
        if across or (rows is columns and lane_items != other_items):
            place(out, tile.T, there, here)

    for_each_tile(lanes, others, put, workers, unit="tile")
    _copy_repeats(out, rows, columns, workers)


def _copy_repeats(out: NDArray[np.float64], rows: Side, columns: Side, workers: Workers) -> None:
    """Tiles went to each item's first row and column. Copy those to its other positions."""

    def in_parts(function: Any, count: int, width: int) -> None:
        bounds = pairwise(even_cuts(count, 1 + TASK_ENTRIES // width))
        workers.map(function, [slice(*pair) for pair in bounds], count * width * ENTRY_COST)

    if len(columns.firsts) < len(columns):
        targets, sources = columns.repeats
        in_parts(
            lambda part: copy_columns(out, rows.firsts[part], targets, sources),
            len(rows.firsts),
            len(columns),
        )
    if len(rows.firsts) < len(rows):
        targets, sources = rows.repeats
        in_parts(
            lambda part: copy_rows(out, targets[part], sources[part]), len(targets), len(columns)
        )
