"""Weighted point sets, whose pairs of points within ε are summed."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.workers import Workers
from ktesn.pairsum._points import INSTRUCTION_SETS, N_AXES, PATHS, PointBlock, Sets
from ktesn.pairsum.tiling import Block, Side, even_cuts, for_each_tile

# Larger blocks share more points, until their tile falls out of the cache. The dense path spends
# so long on each pair of points that blocks twice as large still pay.
BLOCK_SETS = 768
CELL_LIST_POINTS = 2048  # with fewer points, scanning their boxes is as quick as a look-up
SAMPLE = 256
CROWDED = 0.8  # the share of pairs within ε above which no filter repays its time
RARE = 3  # a point that no more sets hold can be kept within one block
POINTS_A_ROW = 3  # with fewer, sorting the matrix's columns back costs more than regrouping saves
LARGE_SET = 4096  # from this many points on, a set's own sum is cut into tasks


def _forced(variable: str, choices: Sequence[str]) -> str:
    choice = os.environ.get(variable, "").lower() or choices[0]
    if choice not in choices:
        raise ValueError(f"{variable} is {choice!r}, but this machine has {', '.join(choices)}")
    return choice


def instruction_set() -> str:
    """The fastest instruction set of this CPU, or the one that KTESN_SIMD names."""
    return _forced("KTESN_SIMD", INSTRUCTION_SETS)


def principal_axes(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """The leading principal axes of a sample, padded with zeros to N_AXES rows."""
    sample = points[:: 1 + len(points) // SAMPLE]
    leading = np.linalg.svd(sample - sample.mean(axis=0), full_matrices=False).Vh[:N_AXES]
    axes = np.zeros((N_AXES, points.shape[1]))
    axes[: len(leading)] = leading
    return axes


@dataclass(frozen=True)
class PointSets:
    """Set s holds points[members[i]] with weights[i], for i from offsets[s] to offsets[s + 1].

    These are `tiling.Items`. Two points at distance d < ε weigh ε·(1 − d/ε)^exponent. The arrays
    must be C-ordered, consistent and finite: native code trusts them.
    """

    points: NDArray[np.float64]
    offsets: NDArray[np.int64]
    members: NDArray[np.int32]
    weights: NDArray[np.float64]
    epsilon: float
    exponent: float

    def _native(self, path: str) -> Sets:
        arrays = self.points, self.offsets, self.members, self.weights
        return Sets(*arrays, self.epsilon, self.exponent, instruction_set(), path)

    def _path(self) -> str:
        path = _forced("KTESN_PATH", PATHS)
        if path != "auto" or len(self.points) < SAMPLE:
            return path
        sample = self.points[:: len(self.points) // SAMPLE][:SAMPLE]
        squares = np.square(sample[: SAMPLE // 2] - sample[SAMPLE // 2 :]).sum(axis=1)
        crowded = np.count_nonzero(squares < self.epsilon**2) > CROWDED * len(squares)
        return "dense" if crowded else "auto"

    def regrouped(self, n_rows: int) -> tuple[Self, NDArray[np.int32]] | None:
        """The sets in an order that brings those with a rare point in common together, and that
        order; None if it would not pay. The dense path weighs a point once for each block it is in.
        """
        many = len(self.offsets) - 1 > 2 * BLOCK_SETS and len(self.points) > POINTS_A_ROW * n_rows
        if not many or len(self.members) == len(self.points) or self._path() != "dense":
            return None
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import reverse_cuthill_mckee

        sets = csr_array((self.weights, self.members, self.offsets))
        rare = sets[:, np.flatnonzero(np.bincount(self.members) <= RARE)]
        order = reverse_cuthill_mckee(rare @ rare.T, symmetric_mode=True)
        sets = sets[order]
        offsets, members = sets.indptr.astype(np.int64), sets.indices.astype(np.int32)
        return replace(self, offsets=offsets, members=members, weights=sets.data), order

    def _pack(self, cuts: list[int], path: str, workers: Workers) -> list[Block]:
        sets = self._native(path)
        least_points = {"auto": CELL_LIST_POINTS, "cells": 1}.get(path, np.inf)
        axes = principal_axes(self.points) if len(self.points) >= least_points else None
        cost = len(self.members) * (self.points.shape[1] + 8) * 100
        return workers.map(lambda span: PointBlock(sets, *span, axes), list(pairwise(cuts)), cost)

    def cuts(self) -> list[int]:
        """The bounds of the blocks that suit these sets best."""
        most = 2 * BLOCK_SETS if self._path() == "dense" else BLOCK_SETS
        return even_cuts(len(self.offsets) - 1, most)

    def pack(self, workers: Workers, cuts: list[int] | None = None) -> list[Block]:
        """A block between each two `cuts`, which are by default those of `self.cuts()`."""
        return self._pack(self.cuts() if cuts is None else cuts, self._path(), workers)

    def self_values(self, workers: Workers) -> NDArray[np.float64]:
        sizes = np.diff(self.offsets)
        values = np.empty(len(sizes))
        path = self._path()
        sets = self._native(path)
        small = np.flatnonzero(sizes < LARGE_SET)
        costs = np.cumsum((sizes[small] + 32) ** 2 * (self.points.shape[1] + 8.0))
        parts = np.split(small, np.flatnonzero(np.diff(costs // Workers.TASK_COST)) + 1)
        workers.map(
            lambda part: sets.self_sums(part, values, workers.stop), parts, costs[-1:].sum()
        )
        for large in np.flatnonzero(sizes >= LARGE_SET).tolist():
            values[large] = _self_value(self._pack([large, large + 1], path, workers), workers)
        return values


def _self_value(blocks: list[Block], workers: Workers) -> float:
    side = Side(blocks, np.zeros(1, np.int32))
    return for_each_tile(side, side, lambda tile, *_: float(tile[0, 0]), workers)[0]
