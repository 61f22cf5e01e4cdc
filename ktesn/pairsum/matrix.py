"""Writing the tiles between two sides into one matrix."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.memory import require_floats, reserve_disk
from ktesn._utils.workers import Workers
from ktesn.pairsum._matrix import copy, place
from ktesn.pairsum.precision import DTYPES, check_dtype
from ktesn.pairsum.tiling import Side, Tile, even_cuts, for_each_tile

TASK_ENTRIES = 2**21
ENTRY_COST = 20
MOSTLY_REPEATS = 2 / 3  # of the entries, the largest fraction of distinct ones
WAYS_ROUND = (
    "Write it to disk (out= a memmap or a Zarr array, or `ktesn gram -o K.zarr`), spread it over a "
    "cluster (dask_gram), or do without it (TreeNystroem to learn, nearest to search)"
)


def new_matrix(n_rows: int, n_columns: int, out: Any = None, dtype: Any = np.float64) -> Tile:
    """A matrix to fill: `out` once checked, or else a new one if it fits in memory."""
    dtype = check_dtype(dtype)
    if out is None:
        doubles = n_rows * n_columns * dtype.itemsize / 8
        require_floats(doubles, f"a Gram matrix of {n_rows:,} × {n_columns:,}", WAYS_ROUND)
        return np.empty((n_rows, n_columns), dtype)
    if not isinstance(out, np.ndarray) or out.dtype != dtype:
        kind = getattr(out, "dtype", type(out).__name__)
        advice = (
            f'; pass dtype="{kind}" to fill this one'
            if isinstance(kind, np.dtype) and kind in DTYPES
            else ""
        )
        raise ValueError(f"out must be an array of {dtype}, not {kind}{advice}")
    if out.shape != (n_rows, n_columns):
        raise ValueError(f"out must have the shape {(n_rows, n_columns)}, not {out.shape}")
    if not (out.flags.c_contiguous and out.flags.aligned and out.flags.writeable):
        raise ValueError("out must be C-contiguous, aligned and writable")
    if isinstance(out, np.memmap) and out.filename and out.mode != "c":
        reserve_disk(out.filename)
    return out


def clear_pages(out: Tile, workers: Workers) -> None:
    """Have an idle thread take a new matrix's page faults while the caller encodes its trees."""
    parts, page = _parts(0, *out.shape), 4096 // out.itemsize
    if len(parts) > 1:
        workers.meanwhile(lambda part: np.copyto(out[part].reshape(-1)[::page], 0), parts)


def fill_matrix(out: Tile, rows: Side, columns: Side, workers: Workers) -> None:
    """Fill a matrix from `new_matrix`, in its precision. One Side twice makes it symmetric."""
    if out.size == 0:
        return
    n_rows, n_columns = len(rows.firsts), len(columns.firsts)
    few_repeats = n_rows * n_columns > MOSTLY_REPEATS * out.size or out.size < TASK_ENTRIES
    if few_repeats or not (rows.in_order and columns.in_order):
        # A tile is written in whole runs of a row, so its columns must lie side by side.
        places = columns.firsts if columns.in_order else np.arange(n_columns, dtype=np.int64)
        _place_tiles(out, rows, rows.firsts, columns, places, workers)
        _copy_repeats(out, rows, columns, workers)
    else:
        # Most pages are then written just once, straight after the system has cleared them.
        distinct = out.reshape(-1)[: n_rows * n_columns].reshape(n_rows, n_columns)
        places = np.arange(max(n_rows, n_columns), dtype=np.int64)
        _place_tiles(distinct, rows, places, columns, places, workers)
        _expand_in_place(out, distinct, rows, columns, workers)


def matrix_of(rows: Side, columns: Side, workers: Workers) -> Tile:
    """A new matrix between two sides, in double precision."""
    out = new_matrix(len(rows), len(columns))
    fill_matrix(out, rows, columns, workers)
    return out


def _parts(start: int, end: int, width: int) -> list[slice]:
    cuts = even_cuts(end - start, 1 + TASK_ENTRIES // max(1, width))
    return [slice(start + first, start + last) for first, last in pairwise(cuts)]


def _in_parts(
    function: Callable[[slice], None], start: int, end: int, width: int, workers: Workers
) -> None:
    workers.map(function, _parts(start, end, width), (end - start) * width * ENTRY_COST)


def _place_tiles(
    out: Tile,
    rows: Side,
    row_places: NDArray[np.int64],
    columns: Side,
    column_places: NDArray[np.int64],
    workers: Workers,
) -> None:
    def put(tile: Tile, row_items: slice, column_items: slice) -> None:
        place(out, tile, row_places[row_items], column_places[column_items])
        if rows is columns and row_items != column_items:
            place(out, tile.T, row_places[column_items], column_places[row_items])

    # The rows of a tile go through the vector lanes, which the larger side fills better.
    if columns.size > rows.size:
        for_each_tile(columns, rows, lambda t, j, i: put(t.T, i, j), workers, "tile", out.dtype)
    else:
        for_each_tile(rows, columns, put, workers, "tile", out.dtype)


def _copy_repeats(out: Tile, rows: Side, columns: Side, workers: Workers) -> None:
    """Tiles went to one row and one column for each item. Copy those to all its positions."""
    moves = columns.repeats if columns.in_order else (None, columns.groups.astype(np.int64))

    def across(part: slice) -> None:
        copy(out, out, (rows.firsts[part], rows.firsts[part]), moves)

    def down(part: slice) -> None:
        copy(out, out, (rows.repeats[0][part], rows.repeats[1][part]))

    if len(columns.firsts) < len(columns) or not columns.in_order:
        _in_parts(across, 0, len(rows.firsts), len(columns), workers)
    if len(rows.firsts) < len(rows):
        _in_parts(down, 0, len(rows) - len(rows.firsts), len(columns), workers)


def _expand_in_place(
    out: Tile,
    distinct: Tile,
    rows: Side,
    columns: Side,
    workers: Workers,
) -> None:
    """`distinct` lies at the start of `out`, so fill from the last row back, in rounds.

    A round takes the rows that lie past all that the unfilled rows still read. Items are numbered
    as they first appear, so earlier rows read less.
    """
    down, across = rows.groups.astype(np.int64), columns.groups.astype(np.int64)

    def fill(part: slice) -> None:
        copy(out[part], distinct, (None, down[part]), (None, across))

    end = len(rows)
    while end:
        n_read = rows.firsts.searchsorted(end) * distinct.shape[1]
        start = min(int(-(-n_read // len(columns))), end - 1)  # one row may overlap its source
        _in_parts(fill, start, end, len(columns), workers)
        end = start
