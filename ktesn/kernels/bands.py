"""A Gram matrix in square pieces, for an output that is not held in memory.

A band is a few thousand consecutive trees; a piece is the matrix between two bands. Each piece
is an ordinary Gram matrix, made by the ordinary tiles.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.files import sole_writer, sync
from ktesn._utils.workers import Workers
from ktesn.pairsum import check_dtype
from ktesn.trees import Dataset

BAND = 2048
COMPLETE = "ktesn_complete"  # a Zarr array's attribute, true once every piece is written

Pair = tuple[int, int]  # a band of rows and a band of columns
Gram = Callable[[Dataset, Dataset], NDArray[np.float64]]
Source = Callable[[list[Pair]], Iterable[NDArray[np.float64]]]  # gives those pieces, in order


@dataclass(frozen=True)
class Bands:
    """The rows and the columns of a Gram matrix, each cut into bands of `width` trees."""

    rows: Dataset
    columns: Dataset
    width: int = BAND
    dtype: Any = "float64"

    @property
    def symmetric(self) -> bool:
        return self.rows is self.columns

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    def count(self, forest: Dataset) -> int:
        return -(-len(forest) // self.width)

    def span(self, band: int) -> slice:
        return slice(band * self.width, (band + 1) * self.width)

    def pairs(self) -> list[Pair]:
        """The pieces to compute: of a symmetric matrix, those on and above the diagonal."""
        return [
            (i, j)
            for i in range(self.count(self.rows))
            for j in range(i if self.symmetric else 0, self.count(self.columns))
        ]

    def compute(self, gram: Gram, pairs: list[Pair]) -> Iterator[NDArray[np.float64]]:
        """The pieces, made in this process. With `gram` bound, this is a `Source`."""
        for i, j in pairs:
            rows = self.rows[self.span(i)]
            yield gram(rows, rows if self.symmetric and i == j else self.columns[self.span(j)])

    def fill(
        self,
        out: Any,
        source: Source,
        workers: Workers,
        done: int = 0,
        record: Callable[[int, Pair], None] | None = None,
    ) -> None:
        """Write all pieces but the first `done`, and give `record` the count and each pair."""
        pairs = self.pairs()[done:]
        pieces = zip(workers.track(pairs, "piece"), source(pairs), strict=True)
        # Recording waits for the disk, so it runs while the next piece is computed.
        with ThreadPoolExecutor(1, "ktesn") as recorder:
            recording = None
            for count, (pair, piece) in enumerate(pieces, done + 1):
                if recording:
                    recording.result()
                self.write(out, pair, piece)
                recording = recorder.submit(record, count, pair) if record else None
            if recording:
                recording.result()

    def write(self, out: Any, pair: Pair, piece: NDArray[np.float64]) -> None:
        i, j = pair
        out[self.span(i), self.span(j)] = piece
        if self.symmetric and i != j:
            out[self.span(j), self.span(i)] = piece.T


def is_zarr(out: Any) -> bool:
    return all(hasattr(out, name) for name in ("chunks", "attrs", "store"))


def fill_zarr(
    out: Any, rows: Dataset, columns: Dataset, gram: Gram, workers: Workers, dtype: Any
) -> None:
    # Whole chunks are written without being read first.
    chunk = max(out.shards or out.chunks, default=BAND)
    bands = Bands(rows, columns, chunk * max(1, BAND // chunk) if chunk <= 2 * BAND else BAND)
    if out.dtype != (dtype := check_dtype(dtype)) or out.shape != bands.shape:
        raise ValueError(
            f"out must be {dtype} of the shape {bands.shape}, not {out.dtype} of {out.shape}"
        )
    folder = _folder_of(out)
    with sole_writer(folder) if folder and os.access(folder.parent, os.W_OK) else nullcontext():
        out.attrs[COMPLETE] = False
        bands.fill(out, partial(bands.compute, gram), workers)
        if folder:
            sync(*folder.rglob("*"), folder)
        mark_complete(out)


def _folder_of(out: Any) -> Path | None:
    """Where a Zarr array lies, if that is on this machine's disks."""
    root = getattr(out.store, "root", None)
    return (root / out.path).resolve() if isinstance(root, Path) else None


def mark_complete(out: Any) -> None:
    """No lock stops a program from deleting the array or creating it anew, so look first."""
    import zarr

    try:
        stored = zarr.open_array(out.store_path, mode="r+").attrs.get(COMPLETE)
    except (FileNotFoundError, ValueError):
        stored = None
    if stored is None:
        raise OSError(f"{out.store_path} was deleted or replaced while it was being written")
    out.attrs[COMPLETE] = True
