"""A Gram matrix in square pieces, for an output that is not held in memory.

A band is a few thousand consecutive trees; a piece is the matrix between two bands. Each piece
is an ordinary Gram matrix, made by the ordinary tiles.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.workers import Workers
from ktesn.trees import Forest

if TYPE_CHECKING:
    from ktesn.engine.base import Engine

BAND = 2048
COMPLETE = "ktesn_complete"  # a Zarr array's attribute, true once every piece is written

Pair = tuple[int, int]


@dataclass(frozen=True)
class Bands:
    rows: Forest
    columns: Forest
    width: int = BAND

    @property
    def symmetric(self) -> bool:
        return self.rows is self.columns

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    def count(self, forest: Forest) -> int:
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

    def pieces(
        self, engine: Engine, pairs: Iterable[Pair], workers: Workers
    ) -> Iterator[NDArray[np.float64]]:
        for i, j in pairs:
            rows = self.rows[self.span(i)]
            columns = rows if self.symmetric and i == j else self.columns[self.span(j)]
            yield engine.gram(rows, columns, workers)

    def write(self, out: Any, pair: Pair, piece: NDArray[np.float64]) -> None:
        i, j = pair
        out[self.span(i), self.span(j)] = piece
        if self.symmetric and i != j:
            out[self.span(j), self.span(i)] = piece.T


def is_zarr(out: Any) -> bool:
    return all(hasattr(out, name) for name in ("chunks", "attrs", "store"))


def fill_zarr(out: Any, engine: Engine, rows: Forest, columns: Forest, workers: Workers) -> None:
    # Whole chunks are written without being read first.
    chunk = max(out.shards or out.chunks, default=BAND)
    bands = Bands(rows, columns, chunk * max(1, BAND // chunk) if chunk <= 2 * BAND else BAND)
    if out.dtype != np.float64 or out.shape != bands.shape:
        raise ValueError(
            f"out must be float64 of the shape {bands.shape}, not {out.dtype} of {out.shape}"
        )
    out.attrs[COMPLETE] = False
    pairs = bands.pairs()
    pieces = bands.pieces(engine, pairs, workers)
    for pair, piece in zip(workers.track(pairs, "piece"), pieces, strict=True):
        bands.write(out, pair, piece)
    out.attrs[COMPLETE] = True
