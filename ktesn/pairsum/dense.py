"""Dense vectors under the dot product, and a Gaussian on the distances of any dot product."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.workers import Workers
from ktesn.pairsum.precision import STEEPEST_SINGLE, fit_single, tile_maker
from ktesn.pairsum.tiling import Block, Items, Tile, even_cuts

BLOCK_VECTORS = 512
LONGEST_SINGLE = 2**14  # numbers in a vector; BLAS sums them a few hundred at a time


class VectorBlock:
    """This is a `tiling.Block`."""

    def __init__(self, vectors: NDArray[np.float64]) -> None:
        self.vectors = vectors
        self.n_items = self.size = len(vectors)
        self.pair_cost = 1 + vectors.shape[1]

    def n_strips(self, columns: Any) -> int:
        return 1

    @cached_property
    def _in_single(self) -> NDArray[np.float32] | None:
        largest = np.abs(self.vectors).max(axis=1, initial=0)
        fit = self.vectors.shape[1] <= LONGEST_SINGLE and fit_single(largest)
        return self.vectors.astype(np.float32) if fit else None

    def single_tile(
        self, columns: Self, strip: int, n_strips: int, stop: NDArray[np.int32]
    ) -> Tile:
        if self._in_single is None or columns._in_single is None:
            return self.tile(columns, strip, n_strips, stop)
        return _products(self._in_single, columns._in_single, columns is self)

    def tile(self, columns: Any, strip: int, n_strips: int, stop: NDArray[np.int32]) -> Tile:
        return _products(self.vectors, columns.vectors, columns is self)


def _products(rows: Tile, columns: Tile, symmetric: bool) -> Tile:
    sums = rows @ columns.T
    return np.maximum(sums, sums.T) if symmetric else sums


@dataclass(frozen=True)
class Vectors:
    """The rows of an array. These are `tiling.Items`."""

    rows: NDArray[np.float64]

    def cuts(self) -> list[int]:
        return even_cuts(len(self.rows), BLOCK_VECTORS)

    def pack(self, workers: Workers, cuts: list[int] | None = None) -> list[Block]:
        return [VectorBlock(self.rows[start:end]) for start, end in pairwise(cuts or self.cuts())]

    def self_values(self, workers: Workers) -> NDArray[np.float64]:
        return np.einsum("ij,ij->i", self.rows, self.rows)


class GaussianBlock:
    """This is a `tiling.Block`."""

    def __init__(self, products: Block, squares: NDArray[np.float64], gamma: float) -> None:
        self.products, self.halves, self.gamma = products, squares / 2, gamma
        self.n_items, self.size = products.n_items, products.size
        self.pair_cost = products.pair_cost + 20

    def n_strips(self, columns: Any) -> int:
        return 1

    def single_tile(
        self, columns: Self, strip: int, n_strips: int, stop: NDArray[np.int32]
    ) -> Tile:
        """Distances from products lose digits as the vectors grow."""
        longest = max(self.halves.max(), columns.halves.max())
        fit = self.gamma * longest <= 2 * STEEPEST_SINGLE and fit_single(self.gamma)
        return self.tile(columns, strip, n_strips, stop, bool(fit))

    def tile(
        self, columns: Any, strip: int, n_strips: int, stop: NDArray[np.int32], single: bool = False
    ) -> Tile:
        tile = tile_maker(self.products, single)(columns.products, 0, 1, stop)
        if stop[0]:
            return tile
        tile -= np.add.outer(self.halves, columns.halves, dtype=tile.dtype)
        if columns is self:
            np.fill_diagonal(tile, 0)
        np.minimum(tile, 0, out=tile)
        tile *= 2 * self.gamma
        return np.exp(tile, out=tile)


@dataclass(frozen=True)
class Gaussian:
    """exp(−γ·‖x − y‖²), from the dot products of other items. These are `tiling.Items`."""

    products: Items
    gamma: float

    def cuts(self) -> list[int]:
        return self.products.cuts()

    def pack(self, workers: Workers, cuts: list[int] | None = None) -> list[Block]:
        cuts = cuts or self.cuts()
        squares = np.split(self.products.self_values(workers), cuts[1:-1])
        blocks = self.products.pack(workers, cuts)
        return [GaussianBlock(*each, self.gamma) for each in zip(blocks, squares, strict=False)]

    def self_values(self, workers: Workers) -> NDArray[np.float64]:
        return np.ones(self.cuts()[-1])
