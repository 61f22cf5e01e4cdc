"""Numbers as ranks among quantiles, and exp(−rate · L1 distance) between rows of ranks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.constraints import Between, Floats, Shape, require
from ktesn._utils.declared import Declared
from ktesn._utils.workers import Workers
from ktesn.pairsum._ranks import N_QUANTILES as N_QUANTILES
from ktesn.pairsum._ranks import STEP, distances, interpolate, look_up
from ktesn.pairsum.planning import instruction_set
from ktesn.pairsum.tiling import Block, even_cuts

BLOCK_ROWS = 192
LIMIT = 1e301  # of a quantile, so that differences are finite
TOP = 255  # the highest rank in a byte

Ranks = NDArray[np.uint8]


class QuantileTransform(Declared):
    """From numbers to ranks, by a row of ascending quantiles for each kind of number.

    Ranks run from 0 to 1 along straight lines between the quantiles, and equal quantiles share
    their middle rank. So a rank never jumps, not even beside a value that many share.
    """

    quantiles: Annotated[Floats, Shape(None, N_QUANTILES), Between(-LIMIT, LIMIT)]

    def check_state(self) -> None:
        require((np.diff(self.quantiles) >= 0).all(), "quantiles must ascend")

    @cached_property
    def _levels(self) -> Floats:
        """The rank of each quantile."""
        runs = np.cumsum(np.diff(self.quantiles, prepend=-np.inf) > 0).ravel() - 1
        places = np.tile(np.linspace(0, 1, N_QUANTILES), len(self.quantiles))
        mean_places = np.bincount(runs, places) / np.bincount(runs)
        return mean_places[runs].reshape(-1, N_QUANTILES)

    @classmethod
    def fit(cls, samples: Any) -> Self:
        """From a sample of each kind of number, in which NaN is a gap."""
        quantiles = np.zeros((len(samples), N_QUANTILES))
        steps = np.linspace(0, 1, N_QUANTILES)
        for row, sample in zip(quantiles, samples, strict=True):
            if count := np.count_nonzero(sample == sample):
                row[:] = np.sort(sample)[(steps * (count - 1) + 0.5).astype(np.intp)]
        return cls(quantiles)

    @property
    def medians(self) -> NDArray[np.float64]:
        return self.quantiles[:, N_QUANTILES // 2]

    def ranks(self, values: NDArray[np.float64], kinds: NDArray[np.int32]) -> NDArray[np.float64]:
        return interpolate(values, kinds, self.quantiles, self._levels)

    def in_bytes(self, table: NDArray[np.float64]) -> Ranks:
        """The ranks of a table with a column for each kind of number. NaN counts as the median."""
        kinds = np.tile(np.arange(len(self.quantiles), dtype=np.int32), len(table))
        ranks = self.ranks(np.where(np.isnan(table), self.medians, table).ravel(), kinds)
        return np.rint(TOP * ranks).astype(np.uint8).reshape(table.shape)


def weighted(ranks: Ranks, weights: NDArray[np.float64]) -> Ranks:
    """Padded rows in whose L1 distance the columns count by their weights, which average 1.

    A light column shrinks. A heavy one would overflow its byte, so it is repeated.
    """
    copies = np.maximum(1, np.ceil(weights)).astype(np.intp)
    shrunk = ranks * np.rint(256 * weights / copies).astype(np.uint16)
    shrunk += 128
    shrunk >>= 8
    width = -(-copies.sum() // STEP) * STEP
    room = np.zeros(len(ranks) * width + STEP, np.uint8)
    rows = room[-room.ctypes.data % STEP :][: len(ranks) * width].reshape(-1, width)  # aligned
    rows[:, : len(copies)] = shrunk
    repeats = np.repeat(np.arange(len(copies)), copies - 1)
    rows[:, len(copies) : copies.sum()] = shrunk.take(repeats, axis=1)
    return rows


def distances_between(rows: Ranks, columns: Ranks, stop: NDArray[np.int32]) -> NDArray[np.int32]:
    """Both must come from `weighted`, with the same weights."""
    return distances(rows, columns, stop, instruction_set())


class RankBlock:
    """This is a `tiling.Block`."""

    def __init__(self, rows: Ranks, powers: tuple[Any, Any]) -> None:
        self.rows, self.powers = rows, powers
        self.n_items = self.size = len(rows)
        self.pair_cost = 40 + rows.shape[1] // 8

    def n_strips(self, columns: Any) -> int:
        return 1

    def tile(
        self, columns: "RankBlock", strip: int, n_strips: int, stop: NDArray[np.int32]
    ) -> NDArray[np.float64]:
        return look_up(distances_between(self.rows, columns.rows, stop), *self.powers)


@dataclass(frozen=True)
class RankRows:
    """Rows of ranks, which are made only where there are workers. These are `tiling.Items`."""

    count: int
    make: Callable[[Workers], Ranks]
    weights: NDArray[np.float64]
    rate: float

    def cuts(self) -> list[int]:
        return even_cuts(self.count, BLOCK_ROWS)

    def pack(self, workers: Workers, cuts: list[int] | None = None) -> list[Block]:
        ranks, steps = self.make(workers), np.arange(2 * len(self.weights) + 1)
        powers = np.exp(-self.rate * 256 * steps), np.exp(-self.rate * np.arange(256))

        def block(span: tuple[int, int]) -> Block:
            return RankBlock(weighted(ranks[slice(*span)], self.weights), powers)

        return workers.map(block, list(pairwise(cuts or self.cuts())), 20 * ranks.size)

    def self_values(self, workers: Workers) -> NDArray[np.float64]:
        return np.ones(self.count)
