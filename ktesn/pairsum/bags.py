"""Bags: sparse vectors whose entries are named by keys, so that they need no common vocabulary.

For each key, a block lists the bags that hold it. A key that many of them hold gets a dense row
instead, which is multiplied with vector instructions.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.workers import Workers
from ktesn.pairsum._bags import BagBlock, append_scaled
from ktesn.pairsum._bags import row_products as row_products
from ktesn.pairsum.points import instruction_set
from ktesn.pairsum.tiling import Block, even_cuts

BLOCK_BAGS = 768
PACKING_COST = 300  # an entry


def row_sums(values: NDArray[np.float64], offsets: NDArray[np.int64]) -> NDArray[np.float64]:
    """The sum of each row of a CSR array; rows may be empty."""
    filled = offsets[:-1] < offsets[1:]
    sums = np.zeros(len(filled))
    sums[filled] = np.add.reduceat(values, offsets[:-1][filled])
    return sums


@dataclass(frozen=True)
class Bags:
    """Bag s holds keys[members[i]] with values[i], for i from offsets[s] to offsets[s + 1].

    These are `tiling.Items`. Their kernel sums the products of the values of equal keys, each
    times its key's weight if there are `weights`. No bag may hold a key twice. The arrays must be
    C-ordered and consistent: native code trusts them.
    """

    keys: NDArray[np.uint64]  # of the shape (keys, 2)
    offsets: NDArray[np.int64]
    members: NDArray[np.int32]
    values: NDArray[np.float64]
    weights: NDArray[np.float64] | None = None

    @classmethod
    def of_rows(cls, rows: Any) -> Self:
        """The rows of a CSR array without duplicate entries. A column's key is its number."""
        keys = np.zeros((rows.nnz, 2), np.uint64)
        keys[:, 0] = rows.indices
        return cls(
            keys, rows.indptr.astype(np.int64), np.arange(rows.nnz, dtype=np.int32), rows.data
        )

    @classmethod
    def joined(cls, parts: list[Self], scales: list[NDArray[np.float64]], tags: list[int]) -> Self:
        """Bag s holds bag s of every part times its scale. A part's keys are XORed with its tag."""
        offsets = reduce(np.add, [part.offsets for part in parts])
        keys, values = np.empty((offsets[-1], 2), np.uint64), np.empty(offsets[-1])
        ends = offsets[:-1].copy()
        for part, scale, tag in zip(parts, scales, tags, strict=True):
            own = part.keys, part.offsets, part.members, part.values
            append_scaled(keys, values, ends, *own, scale, tag)
        return cls(keys, offsets, np.arange(len(keys), dtype=np.int32), values)

    @property
    def whole(self) -> Self:
        """As `LazyBags.whole`."""
        return self

    def factors(self) -> NDArray[np.float64]:
        """The values times their keys' weights."""
        return self.values if self.weights is None else self.values * self.weights[self.members]

    def cuts(self) -> list[int]:
        return even_cuts(len(self.offsets) - 1, BLOCK_BAGS)

    def pack(self, workers: Workers, cuts: list[int] | None = None) -> list[Block]:
        columns, simd = (self.members, self.values, self.factors()), instruction_set()

        def block(span: tuple[int, int]) -> Block:
            offsets = self.offsets[span[0] : span[1] + 1]
            members, values, factors = (each[offsets[0] : offsets[-1]] for each in columns)
            return BagBlock(self.keys, offsets - offsets[0], members, values, factors, simd)  # type: ignore[arg-type]

        spans = list(pairwise(cuts or self.cuts()))
        return workers.map(block, spans, len(self.members) * PACKING_COST)

    def self_values(self, workers: Workers | None = None) -> NDArray[np.float64]:
        return row_products(self.offsets, self.factors(), self.values)


class LazyBags:
    """Bags that are made by the thread that packs them, a block at a time and so within its cache.

    These are `tiling.Items`. `make` gives the bags of a slice, and `cost` is that of making all.
    """

    def __init__(self, count: int, make: Callable[[slice], Bags], cost: float) -> None:
        self.count, self.make, self.cost = count, make, cost
        self._whole: Bags | None = None
        self._self_values: NDArray[np.float64] | None = None  # packing finds them on the way

    @property
    def whole(self) -> Bags:
        # Not a `cached_property`, whose lock in Python 3.11 would make all threads take turns.
        self._whole = self._whole or self.make(slice(0, self.count))
        return self._whole

    def cuts(self) -> list[int]:
        return even_cuts(self.count, BLOCK_BAGS)

    def pack(self, workers: Workers, cuts: list[int] | None = None) -> list[Block]:
        inline, self_values = workers.inline(), np.empty(self.count)

        def block(span: slice) -> Block:
            bags = self.make(span)
            self_values[span] = bags.self_values()
            return bags.pack(inline, [0, span.stop - span.start])[0]

        spans = [slice(*bounds) for bounds in pairwise(cuts or self.cuts())]
        blocks, self._self_values = workers.map(block, spans, self.cost), self_values
        return blocks

    def self_values(self, workers: Workers) -> NDArray[np.float64]:
        return self.whole.self_values() if self._self_values is None else self._self_values
