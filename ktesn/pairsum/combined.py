"""Sums and products of kernels. The parts are cut into the same blocks and combined tile by tile,
so no second matrix is ever held."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.workers import Workers
from ktesn.pairsum._matrix import fold
from ktesn.pairsum.precision import fit_single, tile_maker
from ktesn.pairsum.regrouping import Sortable
from ktesn.pairsum.tiling import Block, Items, Side, Tile, finished_diagonal, unit_scales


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
        # A product of parts that are not normalised could leave the range.
        bounded = not multiply or all(side.scales is not None for side in sides)
        self._takes_single = bounded and fit_single(weights)

    def _strips(self, columns: "CombinedBlock") -> list[int]:
        pairs = zip(self.blocks, columns.blocks, strict=True)
        return [mine.n_strips(theirs) if self._additive else 1 for mine, theirs in pairs]

    def n_strips(self, columns: "CombinedBlock") -> int:
        return max(self._strips(columns))

    def single_tile(
        self, columns: Self, strip: int, n_strips: int, stop: NDArray[np.int32]
    ) -> Tile:
        return self.tile(columns, strip, n_strips, stop, self._takes_single)

    def tile(
        self, columns: Any, strip: int, n_strips: int, stop: NDArray[np.int32], single: bool = False
    ) -> Tile:
        total = None
        for part, wanted in enumerate(self._strips(columns)):
            n_own = min(wanted, n_strips)  # a combination around this one may ask for a whole tile
            if strip >= n_own:
                continue
            side = self.sides[part]
            make = tile_maker(self.blocks[part], single and side.takes_single)
            term = make(columns.blocks[part], strip, n_own, stop)
            if stop[0]:
                return term
            if not single:
                term = term.astype(np.float64, copy=False)
            side.normalize(term, self.index, columns.sides[part], columns.index)
            if total is not None:
                both = np.result_type(total, term)
                total = total.astype(both, copy=False)
                fold(total, term.astype(both, copy=False), self.weights[part], self.multiply)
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

    @property
    def n_points(self) -> int:
        """As `regrouping.Sortable`; 0 unless all parts are such."""
        sizes = [getattr(part.items, "n_points", 0) for part in self.parts]
        return max(sizes) if all(sizes) else 0

    def _sortable(self) -> list[Sortable]:
        return [cast(Sortable, part.items) for part in self.parts]

    def better_order(self, n_rows: int) -> NDArray[np.int32] | None:
        """The part with most points sets the order."""
        return max(self._sortable(), key=lambda items: items.n_points).better_order(n_rows)

    def in_order(self, order: NDArray[np.int32]) -> Self:
        pairs = zip(self.parts, self._sortable(), strict=True)
        return replace(self, parts=[p._replace(items=each.in_order(order)) for p, each in pairs])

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
