"""Sums and products of kernels. The parts are cut into the same blocks and combined tile by tile,
so no second matrix is ever held."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.workers import Workers
from ktesn.pairsum._matrix import fold
from ktesn.pairsum.points import PointSets
from ktesn.pairsum.tiling import Block, Items, Side, finished_diagonal, unit_scales


class Part(NamedTuple):
    items: Items
    weight: float = 1
    normalize: bool = False
    gamma: float | None = None


class CombinedBlock:
    """The block of one index in each part's side. This is a `tiling.Block`."""

    def __init__(self, sides: list[Side], index: int, weights: list[float], multiply: bool) -> None:
        self.sides, self.index, self.weights, self.multiply = sides, index, weights, multiply
        self.blocks = [side.blocks[index] for side in sides]
        self.n_items = self.blocks[0].n_items
        self.size = max(block.size for block in self.blocks)
        self.pair_cost = sum(block.pair_cost for block in self.blocks)
        # Strips add up to the tile only where nothing but a sum is done to them.
        self._additive = not multiply and all(side.scales is None for side in sides)

    def _strips(self, columns: "CombinedBlock") -> list[int]:
        pairs = zip(self.blocks, columns.blocks, strict=True)
        return [mine.n_strips(theirs) if self._additive else 1 for mine, theirs in pairs]

    def n_strips(self, columns: "CombinedBlock") -> int:
        return max(self._strips(columns))

    def tile(
        self, columns: "CombinedBlock", strip: int, n_strips: int, stop: NDArray[np.int32]
    ) -> NDArray[np.float64]:
        total = None
        for part, n_own in enumerate(self._strips(columns)):
            if strip >= n_own:
                continue
            term = self.blocks[part].tile(columns.blocks[part], strip, n_own, stop)
            if stop[0]:
                return term
            self.sides[part].normalize(term, self.index, columns.sides[part], columns.index)
            if total is not None:
                fold(total, term, self.weights[part], self.multiply)
            elif self.weights[part] == 1:
                total = term
            else:
                total = np.multiply(term, self.weights[part], out=term)
        assert total is not None
        return total


@dataclass(frozen=True)
class Combined:
    """The sum, or the product, of weighted parts with an item each. These are `tiling.Items`."""

    parts: list[Part]
    multiply: bool = False

    def regrouped(self, n_rows: int) -> tuple[Self, NDArray[np.int32]] | None:
        """As for `PointSets`, if all parts are such. The one with most points sets the order."""
        each = [part.items for part in self.parts if isinstance(part.items, PointSets)]
        if len(each) < len(self.parts):
            return None
        order = max(each, key=lambda sets: len(sets.points)).better_order(n_rows)
        if order is None:
            return None
        pairs = zip(self.parts, each, strict=True)
        parts = [part._replace(items=sets.in_order(order)) for part, sets in pairs]
        return replace(self, parts=parts), order

    def cuts(self) -> list[int]:
        return max((part.items.cuts() for part in self.parts), key=len)

    def pack(self, workers: Workers, cuts: list[int] | None = None) -> list[Block]:
        cuts = cuts or self.cuts()
        each = np.arange(cuts[-1], dtype=np.int32)
        sides = [
            Side(
                items.pack(workers, cuts),
                each,
                unit_scales(items, workers) if scaled else None,
                gamma,
            )
            for items, _, scaled, gamma in self.parts
        ]
        weights = [part.weight for part in self.parts]
        return [CombinedBlock(sides, i, weights, self.multiply) for i in range(len(cuts) - 1)]

    def self_values(self, workers: Workers) -> NDArray[np.float64]:
        terms = [
            weight * finished_diagonal(items.self_values(workers), normalize, gamma)
            for items, weight, normalize, gamma in self.parts
        ]
        return np.prod(terms, axis=0) if self.multiply else np.sum(terms, axis=0)
