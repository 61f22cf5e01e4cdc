"""Sums of Δ over the pairs of subtrees that have an equal key: a label or a production.

With C the trees' counts of their distinct subtrees, K = C·Δ·Cᵀ. A block holds a few hundred trees
and their distinct subtrees, grouped by key, so Δ is computed once for each pair of subtrees in a
tile, and never for a pair whose keys differ. Keys are made of the labels' texts, so blocks from
different forests match exactly.
"""

from collections.abc import Callable, Hashable, Iterable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.memory import SURELY_FITS, require_floats
from ktesn._utils.workers import Workers
from ktesn.baselines._matching import Arrays, Tile
from ktesn.baselines.subtrees import DistinctSubtrees
from ktesn.pairsum import Block
from ktesn.pairsum.tiling import even_cuts
from ktesn.trees.arrays import spans

BLOCK_TREES = 512
BLOCK_SUBTREES = 2**14  # large trees make more blocks, so that they too spread over the threads
PACKING_COST = 3000  # a subtree


class KernelOverflowError(OverflowError, ValueError):
    """A kernel value is beyond the range of a double."""


class SubtreeArrays(NamedTuple):
    """A block's subtrees, numbered by key and then by degree, which keeps loops predictable."""

    schedule: NDArray[np.int32]  # the subtrees, children first
    last_use: NDArray[np.int32]  # for each subtree, the step of its last parent, or else its own
    key: NDArray[np.int32]
    key_offsets: NDArray[np.int32]
    child_offsets: NDArray[np.int32]
    children: NDArray[np.int32]
    holder_offsets: NDArray[np.int32]  # each subtree's range in the next three
    held: NDArray[np.int32]
    holders: NDArray[np.int32]  # tree holders[i] has subtree held[i], counts[i] times
    counts: NDArray[np.float64]


def _offsets(lengths: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([[0], np.cumsum(lengths)])


def _require_room(rows: SubtreeArrays, columns: SubtreeArrays, partners: NDArray[np.int32]) -> None:
    """Refuse a tile whose rows of Δ that wait for a parent would not fit in memory."""
    key_widths = np.where(partners < 0, 0, np.diff(columns.key_offsets)[partners]).astype(float)
    if 8 * (key_widths * np.diff(rows.key_offsets)).sum() > SURELY_FITS:
        widths = key_widths[rows.key]
        freed = np.bincount(rows.last_use, widths)
        peak = (np.cumsum(widths[rows.schedule] - freed) + freed).max()
        require_floats(peak, "matching so many distinct subtrees with equal labels")


def check_finite(sums: NDArray[np.float64]) -> NDArray[np.float64]:
    if not np.isfinite(sums.max(initial=0)):
        raise KernelOverflowError(
            "the kernel overflows, as these trees share too many fragments; lower decay (or mu)"
        )
    return sums


class MatchBlock:
    """This is a `tiling.Block`."""

    pair_cost = 2

    def __init__(
        self, layout: SubtreeArrays, keys: list[Hashable], new_tile: Callable[[], Tile]
    ) -> None:
        self.layout, self.arrays, self.new_tile = layout, Arrays(layout), new_tile
        self.keys = {key: number for number, key in enumerate(keys)}
        self.n_items = int(layout.holders.max()) + 1
        self.size = len(layout.held) + len(layout.children)

    def n_strips(self, columns: Any) -> int:
        return 1

    def tile(
        self, columns: "MatchBlock", strip: int, n_strips: int, stop: NDArray[np.int32]
    ) -> NDArray[np.float64]:
        common = self.keys.keys() & columns.keys.keys()
        partners = np.full(len(self.keys), -1, np.int32)
        partners[[self.keys[key] for key in common]] = [columns.keys[key] for key in common]
        _require_room(self.layout, columns.layout, partners)
        sums = np.zeros((self.n_items, columns.n_items))
        self.new_tile().run(self.arrays, columns.arrays, partners, sums, stop)
        return check_finite(np.maximum(sums, sums.T) if columns is self else sums)


class KeyedTrees:
    """Distinct trees with a key on each subtree. These are `tiling.Items`."""

    def __init__(
        self, forest: DistinctSubtrees, keys: Iterable[Hashable], new_tile: Callable[[], Tile]
    ) -> None:
        numbers: dict[Hashable, int] = {}
        self.key = np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)
        self.forest, self.keys, self.new_tile = forest, list(numbers), new_tile

    def cuts(self) -> list[int]:
        offsets = self.forest.offsets
        cuts = even_cuts(len(offsets) - 1, BLOCK_TREES)
        for start, end in list(pairwise(cuts)):
            splits = even_cuts(int(offsets[end] - offsets[start]), BLOCK_SUBTREES)
            cuts += offsets.searchsorted(offsets[start] + splits).tolist()
        return sorted(set(cuts))

    def _lay_out(
        self, start: int, end: int, *, apart: bool
    ) -> tuple[SubtreeArrays, NDArray[np.int64]]:
        """Trees start to end, and their keys. Trees laid `apart` share no subtree and no key."""
        forest = self.forest
        entries = slice(forest.offsets[start], forest.offsets[end])
        sizes = np.diff(forest.offsets[start : end + 1])
        holders = np.repeat(np.arange(end - start, dtype=np.int64), sizes)
        # In ascending order of these names, children come first: that is the schedule.
        names = holders * (len(forest) * apart) + forest.members[entries]
        names, held = np.unique(names, return_inverse=True)
        scopes, subtrees = np.divmod(names, len(forest))
        keys, key = np.unique(scopes * len(self.keys) + self.key[subtrees], return_inverse=True)

        steps = np.lexsort((forest.degrees[subtrees], key))
        schedule = np.empty_like(steps)
        schedule[steps] = np.arange(len(steps))
        scopes, subtrees, held = scopes[steps], subtrees[steps], schedule[held]
        degrees = forest.degrees[subtrees]
        below = forest.children[spans(forest.child_offsets[subtrees], degrees)]
        children = schedule[names.searchsorted(np.repeat(scopes * len(forest), degrees) + below)]
        last_use = steps.copy()
        np.maximum.at(last_use, children, np.repeat(steps, degrees))
        by_subtree = np.argsort(held, kind="stable")

        integers = (
            *(schedule, last_use, key[steps], _offsets(np.bincount(key))),
            *(_offsets(degrees), children),
            *(_offsets(np.bincount(held)), held[by_subtree], holders[by_subtree]),
        )
        arrays: list[Any] = [array.astype(np.int32) for array in integers]
        return SubtreeArrays(*arrays, forest.counts[entries][by_subtree]), keys  # type: ignore[call-arg]

    def pack(self, workers: Workers, cuts: list[int] | None = None) -> list[Block]:
        def block(span: tuple[int, int]) -> Block:
            layout, keys = self._lay_out(*span, apart=False)
            return MatchBlock(layout, [self.keys[key] for key in keys.tolist()], self.new_tile)

        spans = list(pairwise(cuts or self.cuts()))
        return workers.map(block, spans, len(self.forest.members) * PACKING_COST)

    def self_values(self, workers: Workers) -> NDArray[np.float64]:
        def values(span: tuple[int, int]) -> NDArray[np.float64]:
            # Apart, a tree meets only itself, so all the columns may be added up in one.
            rows, keys = self._lay_out(*span, apart=True)
            columns = rows._replace(holders=np.zeros_like(rows.holders))
            partners = np.arange(len(keys), dtype=np.int32)
            _require_room(rows, columns, partners)
            sums = np.zeros((span[1] - span[0], 1))
            self.new_tile().run(Arrays(rows), Arrays(columns), partners, sums, workers.stop)
            return check_finite(sums[:, 0])

        # One wide node can take long, however few the subtrees.
        size = len(self.forest.members) + len(self.forest.children)
        spans = list(pairwise(self.cuts()))
        return np.concatenate([np.empty(0), *workers.map(values, spans, size**2)])
