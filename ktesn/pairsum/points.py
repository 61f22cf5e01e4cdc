"""Weighted point sets, whose pairs of points within ε are summed."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.workers import Workers
from ktesn.pairsum._points import Packing, PointBlock, Sets
from ktesn.pairsum.planning import Plan, choose_path, instruction_set, make_plan
from ktesn.pairsum.tiling import Block, Side, even_cuts, for_each_tile

# Larger blocks share more points, until their tile falls out of the cache. Two paths spend so long
# on each pair of points that blocks twice as large still pay, and so does regrouping the sets.
BLOCK_SETS = 768
SLOW_PATHS = ("dense", "codes")
RARE = 3  # a point that no more sets hold can be kept within one block
POINTS_A_ROW = 3  # with fewer, sorting the matrix's columns back costs more than regrouping saves
LARGE_SET = 4096  # from this many points on, a set's own sum is cut into tasks


@dataclass(frozen=True)
class PointSets:
    """Set s holds points[members[i]] with weights[i], for i from offsets[s] to offsets[s + 1].

    These are `regrouping.Sortable`. Two points at distance d < ε weigh ε·(1 − d/ε)^exponent. The
    arrays must be C-ordered, consistent and finite: native code trusts them.
    """

    points: NDArray[np.float64]
    offsets: NDArray[np.int64]
    members: NDArray[np.int32]
    weights: NDArray[np.float64]
    epsilon: float
    exponent: float

    @cached_property
    def _path(self) -> str:
        return choose_path(self.points, self.epsilon)

    @cached_property
    def _plan(self) -> Plan:
        return make_plan(self.points, self.epsilon, self._path)

    def _native(self, plan: Plan) -> Sets:
        packing = Packing(plan, self.epsilon, self.exponent, instruction_set())
        return Sets(self.points, self.offsets, self.members, self.weights, packing)

    @property
    def n_points(self) -> int:
        return len(self.points)

    def _as_csr(self) -> Any:
        from scipy.sparse import csr_array

        return csr_array((self.weights, self.members, self.offsets))

    def better_order(self, n_rows: int) -> NDArray[np.int32] | None:
        """An order of the sets that brings those with a rare point in common together; None if it
        would not pay. A point is met once for each block that it is in."""
        many = len(self.offsets) - 1 > 2 * BLOCK_SETS and len(self.points) > POINTS_A_ROW * n_rows
        if not many or len(self.members) == len(self.points) or self._path not in SLOW_PATHS:
            return None
        from scipy.sparse.csgraph import reverse_cuthill_mckee

        rare = self._as_csr()[:, np.flatnonzero(np.bincount(self.members) <= RARE)]
        return reverse_cuthill_mckee(rare @ rare.T, symmetric_mode=True)

    def in_order(self, order: NDArray[np.int32]) -> Self:
        sets = self._as_csr()[order]
        offsets, members = sets.indptr.astype(np.int64), sets.indices.astype(np.int32)
        return replace(self, offsets=offsets, members=members, weights=sets.data)

    def cuts(self) -> list[int]:
        """The bounds of the blocks that suit these sets best."""
        n_sets = len(self.offsets) - 1
        # Codes gain too little from large blocks to leave threads without tiles for it.
        large = self._path == "dense" or (self._path == "codes" and n_sets > 4 * BLOCK_SETS)
        return even_cuts(n_sets, 2 * BLOCK_SETS if large else BLOCK_SETS)

    def pack(self, workers: Workers, cuts: list[int] | None = None) -> list[Block]:
        """A block between each two `cuts`, which are by default those of `self.cuts()`."""
        sets, spans = self._native(self._plan), list(pairwise(cuts or self.cuts()))
        cost = len(self.members) * (self.points.shape[1] + 8) * 100
        return workers.map(lambda span: PointBlock(sets, *span, len(spans)), spans, cost)

    def self_values(self, workers: Workers) -> NDArray[np.float64]:
        sizes = np.diff(self.offsets)
        values = np.empty(len(sizes))
        sets = self._native(Plan("auto" if self._path == "codes" else self._path))
        small = np.flatnonzero(sizes < LARGE_SET)
        costs = np.cumsum((sizes[small] + 32) ** 2 * (self.points.shape[1] + 8.0))
        parts = np.split(small, np.flatnonzero(np.diff(costs // Workers.TASK_COST)) + 1)
        workers.map(
            lambda part: sets.self_sums(part, values, workers.stop), parts, costs[-1:].sum()
        )
        for large in np.flatnonzero(sizes >= LARGE_SET).tolist():
            values[large] = _self_value(self.pack(workers, [large, large + 1]), workers)
        return values


def _self_value(blocks: list[Block], workers: Workers) -> float:
    side = Side(blocks, np.zeros(1, np.int32))
    return for_each_tile(side, side, lambda tile, *_: float(tile[0, 0]), workers)[0]
