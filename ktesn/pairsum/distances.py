"""1 / (1 + d), where d is the L1 distance between two dense rows."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.workers import Workers
from ktesn.pairsum.tiling import Block, Tile, even_cuts

BLOCK_ROWS = 256


class DistanceBlock:
    """This is a `tiling.Block`."""

    def __init__(self, rows: NDArray[np.float64]) -> None:
        self.rows = rows
        self.n_items = self.size = len(rows)
        self.pair_cost = 20 + 4 * rows.shape[1]

    def n_strips(self, columns: Any) -> int:
        return 1

    def tile(self, columns: Any, strip: int, n_strips: int, stop: NDArray[np.int32]) -> Tile:
        from scipy.spatial.distance import cdist

        tile = cdist(self.rows, columns.rows, "cityblock")
        tile += 1
        return np.reciprocal(tile, out=tile)


@dataclass(frozen=True)
class DistanceRows:
    """The rows of an array. These are `tiling.Items`."""

    rows: NDArray[np.float64]

    def cuts(self) -> list[int]:
        return even_cuts(len(self.rows), BLOCK_ROWS)

    def pack(self, workers: Workers, cuts: list[int] | None = None) -> list[Block]:
        return [DistanceBlock(self.rows[start:end]) for start, end in pairwise(cuts or self.cuts())]

    def self_values(self, workers: Workers) -> NDArray[np.float64]:
        return np.ones(len(self.rows))
