"""A kernel on things that can be turned round, averaged so that turning one changes nothing."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.workers import Workers
from ktesn.pairsum.tiling import Block, Items


class MirroredBlock:
    """This is a `tiling.Block`."""

    def __init__(self, given: Block, turned: Block) -> None:
        self.given, self.turned = given, turned
        self.n_items, self.size, self.pair_cost = given.n_items, given.size, 2 * given.pair_cost

    def n_strips(self, columns: Any) -> int:
        return 1

    def tile(
        self, columns: "MirroredBlock", strip: int, n_strips: int, stop: NDArray[np.int32]
    ) -> NDArray[np.float64]:
        tile, across = (self.given.tile(b, 0, 1, stop) for b in (columns.given, columns.turned))
        if stop[0]:
            return tile
        tile += np.maximum(across, across.T) if columns is self else across
        return np.multiply(tile, 0.5, out=tile)


@dataclass(frozen=True)
class Mirrored:
    """Turning both of two things must leave their kernel as it is. These are `tiling.Items`."""

    given: Items
    turned: Items

    def cuts(self) -> list[int]:
        return self.given.cuts()

    def pack(self, workers: Workers, cuts: list[int] | None = None) -> list[Block]:
        cuts = cuts or self.cuts()
        both = self.given.pack(workers, cuts), self.turned.pack(workers, cuts)
        return list(map(MirroredBlock, *both))

    def self_values(self, workers: Workers) -> NDArray[np.float64]:
        def diagonal(block: Block) -> NDArray[np.float64]:
            return block.tile(block, 0, 1, workers.stop).diagonal().copy()

        blocks = self.pack(workers)
        cost = sum(block.size**2 * block.pair_cost for block in blocks)
        return np.concatenate([[], *workers.map(diagonal, blocks, cost)])
