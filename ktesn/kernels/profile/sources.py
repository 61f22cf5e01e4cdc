"""Which nodes and numbers the columns of a profile come from, and how to show them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.constraints import Floats, Integers
from ktesn.kernels.bins.edges import ANY_LABEL, range_texts
from ktesn.kernels.profile._summaries import STATISTICS
from ktesn.kernels.profile.derived import HUGE
from ktesn.kernels.profile.groups import NodeShapes
from ktesn.kernels.profile.profiler import Profiler
from ktesn.pairsum.ranks import N_QUANTILES, TOP, Ranks
from ktesn.reservoir.pooled import SHAPE
from ktesn.trees import Forest
from ktesn.trees.arrays import spans
from ktesn.trees.rounds import PatternSpec, Rounds

N_RANGES = 8  # in which a measurement is shown
OF_THE_NODE = 0  # the channel of a source that is a node, and not one of its numbers
LEAST, GREATEST, SPREAD, COUNT = map(STATISTICS.index, ["least", "greatest", "spread", "count"])


class Sources(Rounds):
    """Nodes and numbers, each as a tree of one node. A number is labelled by its range."""

    def __init__(self, texts: list[str], labels: Any, nodes: Any, forest: Forest) -> None:
        super().__init__(Forest(texts, labels, np.zeros_like(labels)), PatternSpec(0, False, False))
        self._origins, self._owners = nodes, forest.offsets.searchsorted(nodes, "right") - 1

    def origins(self) -> NDArray[Any]:
        return self._origins

    def owners(self) -> NDArray[Any]:
        return self._owners


class Fractions(NamedTuple):
    """Source `sources[i]` makes up `fractions[i]` of column `columns[i]` in its tree's profile."""

    shown: Sources
    sources: Integers
    columns: Integers
    fractions: Floats


def n_columns_with_sources(profiler: Profiler) -> int:
    """The counts and the summaries come first. A reservoir's state belongs to no single node."""
    return 2 * profiler.groups.n_counted + len(STATISTICS) * len(profiler.cells)


def _meanings(profiler: Profiler, columns: Integers) -> tuple[Integers, Integers, Integers]:
    """Each column's group, channel and statistic. One on the shape is as a count of its nodes."""
    n_counted = profiler.groups.n_counted
    cells, statistics = np.divmod(np.maximum(columns - 2 * n_counted, 0), len(STATISTICS))
    groups, channels = np.divmod(profiler.cells[cells], len(profiler.ranking.quantiles))
    is_count = columns < 2 * n_counted
    of_numbers = ~is_count & (channels >= len(SHAPE))
    return (
        np.where(is_count, columns % n_counted, groups),
        np.where(of_numbers, channels, OF_THE_NODE),
        np.where(of_numbers, statistics, COUNT),
    )


def _shown(profiler: Profiler, forest: Forest, nodes: Any, channels: Any, values: Any) -> Sources:
    """The sources: first every node of the forest, and then these numbers at their nodes."""
    texts, labels = forest.used_labels()
    common = np.append(ANY_LABEL, np.array(profiler.groups.labels, object))
    codes, ranges = profiler.groups.codes(forest)[forest.labels[nodes]], np.empty(len(nodes), int)
    for channel in np.unique(channels).tolist():
        own, quantiles = channels == channel, profiler.ranking.quantiles[channel]
        edges = np.unique(quantiles[: -1 : N_QUANTILES // N_RANGES])[1:]
        edges = edges if len(edges) else np.unique(quantiles[[0, -1]])[1:]
        distinct, places = np.unique(codes[own], return_inverse=True)
        bins = edges.searchsorted(values[own], "right")
        ranges[own] = len(texts) + places * (len(edges) + 1) + bins
        for label in common[distinct]:
            texts += range_texts(label, profiler.names[channel - len(SHAPE)], edges)
    every = np.append(np.arange(len(labels)), nodes)
    return Sources(texts, np.append(labels, ranges), every, forest)


def _weights(statistics: Integers, runs: Integers, values: Floats, ranks: Any, is_high: Any) -> Any:
    """How much each value makes of its statistic. `runs` tells which values share one."""
    signed = np.where(statistics == LEAST, -values, values)
    extremes = np.full(runs.max(initial=0) + 1, -np.inf)
    np.maximum.at(extremes, runs, signed)
    # A high mean or sum is mostly due to the high values, and a low one to the low values.
    leaning = np.where(statistics == SPREAD, ranks - 0.5, np.where(is_high, ranks, 1 - ranks))
    kinds = [np.isin(statistics, (LEAST, GREATEST)), statistics == COUNT]
    return np.select(kinds, [signed == extremes[runs], 1], leaning**2 + 1e-6)


def fractions_of(profiler: Profiler, forest: Forest, columns: Integers, table: Ranks) -> Fractions:
    """Trace these columns back to their sources. `table` has the trees' ranks in them."""
    groups, channels, statistics = _meanings(profiler, columns)
    forest, n_nodes = profiler.prepared(forest), len(forest.labels)
    measured, own_channels = forest.measurements, profiler.channels(forest)
    entries = np.flatnonzero(np.isin(own_channels, channels)[measured.columns])
    of_entries = own_channels[measured.columns[entries]]
    values = np.clip(measured.numbers[entries], -HUGE, HUGE)
    shown = _shown(profiler, forest, measured.nodes[entries], of_entries, values)
    ranks = np.append(np.zeros(n_nodes), profiler.ranking.ranks(values, of_entries))
    values = np.append(np.zeros(n_nodes), values)
    of_sources = np.append(np.full(n_nodes, OF_THE_NODE), of_entries)

    # Join the sources with the columns on their cell, which is a group and a channel.
    width, nodes = len(profiler.ranking.quantiles), profiler.groups.codes(forest)
    memberships = profiler.groups.of(NodeShapes.of(forest, nodes, profiler.depth > 0))
    cells = (memberships[:, shown.origins()].astype(np.int64) * width + of_sources).ravel()
    order = np.argsort(groups * width + channels)
    wanted = (groups * width + channels)[order]
    firsts = wanted.searchsorted(cells)
    counts = wanted.searchsorted(cells, "right") - firsts
    sources = np.repeat(np.arange(len(cells)) % len(values), counts)
    places = order[spans(firsts, counts)]

    runs = shown.owners()[sources] * len(columns) + places
    is_high = table.ravel()[runs] > TOP / 2
    weights = _weights(statistics[places], runs, values[sources], ranks[sources], is_high)
    return Fractions(shown, sources, places, weights / np.bincount(runs, weights)[runs])
