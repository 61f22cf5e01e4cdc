"""Items whose matrix is known already, so that it can be combined with others tile by tile."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.workers import Workers
from ktesn.pairsum.tiling import Block, Tile, even_cuts

BLOCK_ROWS = 256  # a tile stays in cache through all its steps


class PrecomputedBlock:
    """This is a `tiling.Block`."""

    pair_cost = 10

    def __init__(self, matrix: Tile, start: int, end: int) -> None:
        self.matrix, self.span = matrix, slice(start, end)
        self.n_items = self.size = end - start

    def n_strips(self, columns: Any) -> int:
        return 1

    def tile(self, columns: "PrecomputedBlock", strip: int, n_strips: int, stop: Any) -> Tile:
        return self.matrix[self.span, columns.span].copy()


@dataclass(frozen=True)
class Precomputed:
    """The rows of a symmetric matrix. These are `tiling.Items`."""

    matrix: Tile

    def cuts(self) -> list[int]:
        return even_cuts(len(self.matrix), BLOCK_ROWS)

    def pack(self, workers: Workers, cuts: list[int] | None = None) -> list[Block]:
        return [PrecomputedBlock(self.matrix, *bounds) for bounds in pairwise(cuts or self.cuts())]

    def self_values(self, workers: Workers) -> NDArray[np.float64]:
        return self.matrix.diagonal().astype(np.float64)
