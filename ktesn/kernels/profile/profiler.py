"""From trees to a wide table: statistics of their numbers, labels and reservoir states."""

from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import LARGEST
from ktesn._utils.constraints import Between, Floats, Integers, Shape, require
from ktesn._utils.declared import Declared
from ktesn._utils.workers import Workers
from ktesn.kernels.patterns import MAX_DEPTH
from ktesn.kernels.profile._summaries import STATISTICS, merge_numbers, summarise
from ktesn.kernels.profile.derived import HUGE, DerivedMeasurements
from ktesn.kernels.profile.groups import (
    COMMON,
    FIXED,
    Groups,
    NodeShapes,
    largest,
    least_count,
    require_indices,
)
from ktesn.kernels.profile.numerals import numeral_keys, with_numerals
from ktesn.pairsum import instruction_set
from ktesn.pairsum.ranks import QuantileTransform
from ktesn.reservoir.pooled import SHAPE, Numbers, PooledReservoir
from ktesn.trees import Forest

MOST_NAMES, MOST_CELLS = 8192, 1024
BATCH_NODES, BATCH_ENTRIES = 2**15, 2**18
NODE_COST = 3000
SUMMARY_WEIGHT = 12  # of a simple summary, against the far more numerous states and finer groups


class ProfileColumn(NamedTuple):
    name: str
    weight: float  # before any targets are seen
    measurement: str | None = None  # that it summarises


def _channels(names: list[str], forest: Forest) -> NDArray[np.int32]:
    """The channel of each of the forest's measurements, or -1."""
    channel_of = {name: channel for channel, name in enumerate(names, len(SHAPE))}
    return np.array([channel_of.get(name, -1) for name in forest.measurements], np.int32)


def _choose_cells(sample: Forest, names: list[str], groups: Groups, nodes: NodeShapes) -> Any:
    """The cells that get columns, as flat indices of groups by channels.

    They are all channels over all nodes, the leaves' depth, the root's degree, and each measurement
    in those groups that hold a fair part of it, but not all.
    """
    measured, width = sample.measurements, len(SHAPE) + len(names)
    channels = _channels(names, sample)[measured.columns]
    at, channels = measured.nodes[channels >= 0], channels[channels >= 0]
    flat = np.zeros((len(groups) + 1) * width, np.int64)
    for row in groups.of(nodes):
        flat += np.bincount((row.take(at) + 1) * width + channels, minlength=len(flat))
    counts = flat.reshape(-1, width)[1:]
    counts[len(FIXED) :] *= counts[len(FIXED) :] >= np.maximum(
        COMMON * counts[0], least_count(sample)
    )
    counts *= counts < counts[0]
    counts[1, 0] = counts[2, 1] = len(nodes.labels)
    return np.append(np.arange(width), largest(counts.ravel(), MOST_CELLS))


class Profiler(Declared):
    """Which columns a profile has, and how to fill them.

    A channel is a kind of number that nodes have: one of SHAPE, or a measurement. A cell is a
    channel within one group of nodes, and gets a column for each of STATISTICS.
    """

    depth: Annotated[int, Between(0, MAX_DEPTH)]
    seed: Annotated[int, Between(0)]
    names: list[str]  # of the measurements
    numerals: list[str]  # those of them that also come from leaves' text
    derived: DerivedMeasurements  # which are among them too
    density: Annotated[float, Between(1, LARGEST)]  # measurements on a node that has any
    ranking: QuantileTransform  # of the channels
    groups: Groups
    cells: Annotated[Integers, Shape(None, dtype=np.int64)]  # flat indices of groups by channels

    @classmethod
    def fit(cls, sample: Forest, depth: int, seed: int, derive: bool) -> Self:
        numerals = numeral_keys(sample)
        sample = with_numerals(sample, numerals)
        derived = (
            DerivedMeasurements.fit(sample, depth > 0) if derive else DerivedMeasurements([], [])
        )
        sample = derived.added_to(sample)
        measured, groups = sample.measurements, Groups.fit(sample, depth > 0)
        counts = np.bincount(measured.columns)
        counts[counts < least_count(sample) - 1] = 0
        names = [measured.names[i] for i in largest(counts, MOST_NAMES)]
        nodes = NodeShapes.of(sample, groups.codes(sample), depth > 0)
        values = [np.clip(measured.entries(name)[1], -HUGE, HUGE) for name in names]
        n_measured = int(np.count_nonzero(np.diff(measured.nodes, prepend=-1)))
        return cls(
            depth,
            seed,
            names,
            sorted(set(numerals) & set(names)),
            derived,
            max(1.0, sum(map(len, values)) / max(1, n_measured)),
            QuantileTransform.fit([*nodes.shape, *values]),
            groups,
            _choose_cells(sample, names, groups, nodes),
        )

    def check_state(self) -> None:
        width = len(SHAPE) + len(self.names)
        require(len(set(self.names)) == len(self.names) <= MOST_NAMES, "too many measurements")
        require(set(self.numerals) <= set(self.names), "a numeral is no measurement")
        require(len(self.ranking.quantiles) == width, "each measurement needs its quantiles")
        require_indices("cells", self.cells, len(self.groups) * width, width + MOST_CELLS)
        require(np.count_nonzero(self.cells < width) == width, "a measurement has no cell")

    @cached_property
    def reservoir(self) -> PooledReservoir:
        labels = self.groups.labels
        return PooledReservoir(self.seed, self.depth + 1, labels, self.names, self.density)

    @cached_property
    def _cell_of(self) -> NDArray[np.int32]:
        table = np.full((len(self.groups), len(self.ranking.quantiles)), -1, np.int32)
        table.flat[self.cells] = np.arange(len(self.cells))
        return table

    @cached_property
    def columns(self) -> list[ProfileColumn]:
        places = self.groups.places()
        counted = [place.removeprefix("at ") for place in places[: self.groups.n_counted]]
        columns = [
            ProfileColumn(f"{what} of {g}", SUMMARY_WEIGHT)
            for what in ("number", "share")
            for g in counted
        ]
        sources = self.derived.sources
        channels: list[tuple[str, str | None]] = [(name, None) for name in SHAPE]
        channels += [(repr(name), sources.get(name, name)) for name in self.names]
        for group, channel in zip(*np.divmod(self.cells, len(channels)), strict=True):
            (text, name), place = channels[channel], f" {places[group]}" if group else ""
            weight = SUMMARY_WEIGHT if group < self.groups.first_pair else 1
            columns += [
                ProfileColumn(f"{what} of {text}{place}", weight, name) for what in STATISTICS
            ]
        return columns + [ProfileColumn(name, 1) for name in self.reservoir.column_names()]

    def _numbers(self, nodes: NodeShapes, measured: Any, channel_of: NDArray[np.int32]) -> Any:
        """Each node's numbers with their ranks. Each depth, degree and size is ranked once."""
        grid = int(nodes.shape.max()) + 1, len(SHAPE)
        integers, kinds = np.indices(grid, np.int32).reshape(2, -1)
        of_shape = self.ranking.ranks(integers.astype(np.float64), kinds).reshape(-1, len(SHAPE))
        channels, values = channel_of.take(measured.columns), np.clip(measured.numbers, -HUGE, HUGE)
        ranks = self.ranking.ranks(values, np.maximum(channels, 0))
        return merge_numbers(nodes.shape, of_shape, measured.nodes, channels, values, ranks)

    def _table(self, batch: Forest, codes: Any, channel_of: Any, stop: NDArray[np.int32]) -> Floats:
        nodes = NodeShapes.of(batch, codes, self.depth > 0)
        starts, channels, ranks, values = self._numbers(nodes, batch.measurements, channel_of)
        cells = self.groups.of(nodes), self._cell_of, len(self.cells)
        counts, summaries = summarise(batch.offsets, starts, channels, values, ranks, *cells, stop)
        centres = summaries[:, : len(self.ranking.quantiles), -1].copy()
        inputs = nodes.shape, nodes.labels, Numbers(starts, channels, ranks), centres
        pools = self.reservoir.pools(batch.offsets, *inputs, stop, instruction_set())
        counts = counts[:, : self.groups.n_counted]
        fractions = counts / batch.sizes[:, np.newaxis]
        return np.hstack([counts, fractions, summaries.reshape(len(batch), -1), pools])

    def prepared(self, forest: Forest) -> Forest:
        """The trees with all the measurements that a profile summarises, and no other column."""
        forest = with_numerals(forest.keep_columns({"measurements"}), self.numerals)
        return self.derived.added_to(forest)

    def channels(self, forest: Forest) -> NDArray[np.int32]:
        """The channel of each of the forest's measurements, or -1."""
        return _channels(self.names, forest)

    def fill(
        self, out: NDArray[Any], forest: Forest, finish: Callable[[Floats], Any], workers: Workers
    ) -> NDArray[Any]:
        """Put what `finish` makes of each tree's row in `out`. NaN in a row is a gap."""
        forest = self.prepared(forest)
        codes, channel_of = self.groups.codes(forest), self.channels(forest)

        def run(batch: slice) -> None:
            table = self._table(forest[batch], codes, channel_of, workers.stop)
            if not workers.stop[0]:
                out[batch] = finish(table)

        batches = forest.batches(BATCH_NODES, max(1, BATCH_ENTRIES // len(self.columns)))
        workers.map(run, batches, NODE_COST * len(forest.labels) + 200 * out.size)
        return out
