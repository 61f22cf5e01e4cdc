"""Running the tiles between two sides, whatever their blocks hold."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from threading import Lock
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.workers import Workers
from ktesn.pairsum._matrix import rescale
from ktesn.pairsum._matrix import scales_of as scales_of
from ktesn.pairsum.precision import STEEPEST_SINGLE, converted, tile_maker

Result = TypeVar("Result")
Tile = NDArray[Any]  # of float64 or float32

FEW_STRIPS = 16  # more are added up in double precision


class Block(Protocol):
    """A few hundred items, packed so that their kernel with another block is quick."""

    @property
    def n_items(self) -> int: ...
    @property
    def size(self) -> int:
        """A tile costs at most rows.size * columns.size * rows.pair_cost operations."""

    @property
    def pair_cost(self) -> int: ...

    def n_strips(self, columns: Any) -> int:
        """Into how many tasks the tile is cut. It must depend on the two blocks alone."""

    def tile(self, columns: Any, strip: int, n_strips: int, stop: NDArray[np.int32]) -> Tile:
        """One strip's term of the tile, as a new array; exactly symmetric if `columns is self`.

        It may return anything once `stop[0]` is set. `precision` tells of an optional twin.
        """


class Items(Protocol):
    """The distinct things that a kernel compares."""

    def cuts(self) -> list[int]:
        """The bounds of the blocks that suit these items. They depend on the data alone."""

    def pack(self, workers: Workers, cuts: list[int] | None = None) -> list[Block]:
        """Blocks of consecutive items, between the given cuts or else their own."""

    def self_values(self, workers: Workers) -> NDArray[np.float64]:
        """Each item's kernel with itself."""


def even_cuts(count: int, most: int) -> list[int]:
    """The bounds of the fewest, and nearly equal, parts of at most `most`."""
    n_parts = -(-count // most)
    return [0, *(count * part // n_parts for part in range(1, n_parts + 1))]


def first_places(groups: NDArray[np.int32]) -> NDArray[np.int64]:
    """Where each of the numbers 0, 1, ... first stands."""
    firsts = np.empty(groups.max(initial=-1) + 1, np.int64)
    firsts[groups[::-1]] = np.arange(len(groups))[::-1]  # the last assignment stays
    return firsts


def positions_by_group(groups: NDArray[np.int32]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Group g stands at places[starts[g] : starts[g + 1]]; this gives the starts and the places."""
    starts = np.concatenate([[0], np.cumsum(np.bincount(groups))])
    return starts.astype(np.int64), np.argsort(groups, kind="stable").astype(np.int64)


def unit_scales(items: Items, workers: Workers) -> NDArray[np.float64]:
    return scales_of(items.self_values(workers))


def finished_diagonal(
    values: NDArray[np.float64], normalize: bool, gamma: float | None
) -> NDArray[np.float64]:
    """What normalising and a Gaussian make of an unnormalised matrix's diagonal."""
    if normalize:
        values = (values > 0).astype(np.float64)
    if gamma is not None:
        apply_gaussian(values, gamma)
    return values


@dataclass
class Side:
    """The rows or the columns of a matrix: packed distinct items, and where each one stands."""

    blocks: list[Block]
    groups: NDArray[np.int32]  # for each position, its item
    scales: NDArray[np.float64] | None = None  # from `unit_scales`, to normalise
    gamma: float | None = None  # of a Gaussian on the normalised values
    firsts: NDArray[np.int64] = field(init=False)  # for each item, its first position
    spans: list[slice] = field(init=False)  # the items of each block
    size: int = field(init=False)

    def __post_init__(self) -> None:
        self.firsts = first_places(self.groups)
        ends = accumulate(block.n_items for block in self.blocks)
        self.spans = [slice(end - b.n_items, end) for b, end in zip(self.blocks, ends, strict=True)]
        self.size = sum(block.size for block in self.blocks)

    def __len__(self) -> int:
        return len(self.groups)

    @cached_property
    def in_order(self) -> bool:
        """Whether items are numbered as they first appear."""
        return bool(np.all(self.firsts[:-1] < self.firsts[1:]))

    @cached_property
    def repeats(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The positions that repeat an earlier one, and those earlier ones."""
        sources = self.firsts[self.groups]
        targets = np.flatnonzero(sources != np.arange(len(self)))
        return targets, sources[targets]

    @cached_property
    def positions(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        return positions_by_group(self.groups)

    @property
    def takes_single(self) -> bool:
        return self.gamma is None or self.gamma <= STEEPEST_SINGLE

    def normalize(self, tile: Tile, i: int, columns: "Side", j: int) -> None:
        """Apply the scales and the Gaussian, if any, to the tile of blocks i and j."""
        if self.scales is None or columns.scales is None:
            return
        row_scales = self.scales[self.spans[i]]
        rescale(tile, row_scales, columns.scales[columns.spans[j]])
        if self is columns and i == j:
            np.fill_diagonal(tile, row_scales > 0)
        if self.gamma is not None:
            apply_gaussian(tile, self.gamma)


def apply_gaussian(values: Tile, gamma: float) -> None:
    """Turn normalised values k into exp(−γ·(2 − 2k)), in place."""
    values -= 1
    values *= 2 * gamma
    np.exp(values, out=values)


class _Terms:
    """Adds up a tile's strips in their own order, each as soon as those before it have ended."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._waiting: dict[int, Tile] = {}
        self._total: Any = None
        self._n_added = 0
        self._lock = Lock()

    def add(self, strip: int, term: Tile) -> Tile | None:
        """The whole tile if this was its last strip."""
        with self._lock:
            self._waiting[strip] = term
            while self._n_added in self._waiting:
                term = self._waiting.pop(self._n_added)
                if self._n_added:
                    self._total += term
                else:
                    self._total = term.astype(np.float64) if self.count > FEW_STRIPS else term
                self._n_added += 1
            if self._n_added < self.count:
                return None
            total, self._total = self._total, None
            return total


def for_each_tile(
    rows: Side,
    columns: Side,
    use: Callable[[Tile, slice, slice], Result],
    workers: Workers,
    unit: str | None = None,
    dtype: Any = np.float64,
) -> list[Result]:
    """Call `use(tile, row items, column items)` on the workers' threads, in no fixed order.

    If `rows is columns`, only the tiles on and above the diagonal are made.
    """
    itemsize = np.dtype(dtype).itemsize
    single = itemsize == 4 and rows.takes_single

    def run(task: tuple[int, int, int, _Terms]) -> list[Result]:
        i, j, strip, terms = task
        term = tile_maker(rows.blocks[i], single)(
            columns.blocks[j], strip, terms.count, workers.stop
        )
        tile = terms.add(strip, term) if terms.count > 1 else term
        if tile is None or workers.stop[0]:
            return []
        if tile.itemsize < itemsize:
            tile = tile.astype(dtype)
        rows.normalize(tile, i, columns, j)
        if tile.itemsize > itemsize:
            tile = converted(tile, dtype)
        return [use(tile, rows.spans[i], columns.spans[j])]

    tasks = []
    for i, block in enumerate(rows.blocks):
        for j in range(i if rows is columns else 0, len(columns.blocks)):
            terms = _Terms(block.n_strips(columns.blocks[j]))
            tasks += [(i, j, strip, terms) for strip in range(terms.count)]
    if rows is columns:  # the diagonal's tiles are half the work, so they even out the end
        tasks.sort(key=lambda task: task[0] == task[1])
    cost = rows.size * columns.size * rows.blocks[0].pair_cost if tasks else 0
    cost += 20 * len(rows.firsts) * len(columns.firsts)
    return [result for results in workers.map(run, tasks, cost, unit) for result in results]
