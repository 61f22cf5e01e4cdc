"""From trees to a wide table: statistics of their numbers, labels and reservoir states."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import check_integer, check_number
from ktesn._utils.stored import stored_array, stored_labels
from ktesn._utils.workers import Workers
from ktesn.engine.profile._summaries import STATISTICS, merge_numbers, summarise
from ktesn.engine.profile.groups import (
    COMMON,
    FIXED,
    MOST_KEYS,
    MOST_LABELS,
    MOST_PAIRS,
    PAIRS,
    Groups,
    Nodes,
    few,
    largest,
)
from ktesn.engine.profile.numerals import numeral_keys, with_numerals
from ktesn.pairsum import instruction_set
from ktesn.pairsum.ranks import N_QUANTILES, Scales
from ktesn.reservoir.pooled import SHAPE, Numbers, PooledReservoir
from ktesn.trees import Forest

MOST_NAMES, MOST_CELLS = 8192, 1024
HUGE = 1e290  # stands in for anything larger, so that every sum is finite
LIMIT = 1e301  # of a statistic
BATCH_NODES, BATCH_ENTRIES = 2**15, 2**18
NODE_COST = 3000
PLAIN = 12  # the weight of a plain summary, against the far more numerous states and finer groups

Table = NDArray[np.float64]


class Column(NamedTuple):
    name: str
    weight: float  # before any targets are seen
    measurement: str | None = None  # that it summarises


def stored_indices(learned: dict[str, Any], name: str, limit: int, most: int) -> NDArray[np.intp]:
    """At most so many ascending integers below the limit."""
    indices = stored_array(learned, name, (None,), 0, limit - 1).astype(np.intp)
    if len(indices) > most or (np.diff(indices) <= 0).any():
        raise ValueError(f"the model's {name} must be at most {most:,} ascending numbers")
    return indices


def stored_scales(learned: dict[str, Any], name: str, count: int) -> Scales:
    quantiles = stored_array(learned, name, (count, N_QUANTILES), -LIMIT, LIMIT)
    if (np.diff(quantiles) < 0).any():
        raise ValueError(f"the model's {name} must ascend")
    return Scales(quantiles)


def _channels(names: list[str], forest: Forest) -> NDArray[np.int32]:
    """The channel of each of the forest's measurements, or -1."""
    channel_of = {name: channel for channel, name in enumerate(names, len(SHAPE))}
    return np.array([channel_of.get(name, -1) for name in forest.measurements], np.int32)


def _choose_cells(sample: Forest, names: list[str], groups: Groups, nodes: Nodes) -> Any:
    """All channels over all nodes, the leaves' depth, the root's degree, and each measurement in
    those groups that hold a fair part of it, but not all."""
    measured, width = sample.measurements, len(SHAPE) + len(names)
    channels = _channels(names, sample)[measured.columns]
    at, channels = measured.nodes[channels >= 0], channels[channels >= 0]
    counts = np.zeros((len(groups) + 1) * width, np.int64)
    for row in groups.of(nodes):
        counts += np.bincount((row.take(at) + 1) * width + channels, minlength=len(counts))
    counts = counts.reshape(-1, width)[1:]
    counts[len(FIXED) :] *= counts[len(FIXED) :] >= np.maximum(COMMON * counts[0], few(sample))
    counts *= counts < counts[0]
    counts[1, 0] = counts[2, 1] = len(nodes.labels)
    return np.append(np.arange(width), largest(counts.ravel(), MOST_CELLS))


@dataclass(frozen=True, eq=False)
class Profiler:
    """A channel is one of SHAPE or a measurement. A cell is a channel in a group of nodes."""

    depth: int
    seed: int
    names: list[str]  # of the measurements
    numerals: list[str]  # those of them that also come from leaves' text
    density: float  # how many measurements a node has that has any
    scales: Scales  # of the channels
    groups: Groups
    cells: NDArray[np.intp]  # flat indices of groups by channels, the first group's first

    @classmethod
    def choose(cls, sample: Forest, depth: int, seed: int) -> Self:
        numerals = numeral_keys(sample)
        sample = with_numerals(sample, numerals)
        measured, groups = sample.measurements, Groups.choose(sample, depth > 0)
        counts = np.bincount(measured.columns)
        counts[counts < few(sample) - 1] = 0
        names = [measured.names[i] for i in largest(counts, MOST_NAMES)]
        nodes = Nodes.of(sample, groups.codes(sample), depth > 0)
        values = [np.clip(measured.entries(name)[1], -HUGE, HUGE) for name in names]
        n_measured = int(np.count_nonzero(np.diff(measured.nodes, prepend=-1)))
        return cls(
            depth,
            seed,
            names,
            sorted(set(numerals) & set(names)),
            max(1.0, sum(map(len, values)) / max(1, n_measured)),
            Scales.of([*nodes.shape, *values]),
            groups,
            _choose_cells(sample, names, groups, nodes),
        )

    def learned(self) -> dict[str, Any]:
        return {
            "seed": self.seed,
            "names": self.names,
            "numerals": np.searchsorted(np.array(self.names, object), self.numerals),
            "density": self.density,
            "scales": self.scales.quantiles,
            "labels": self.groups.labels,
            "keys": np.array(self.groups.keys, np.int64),
            "pairs": self.groups.pairs,
            "cells": self.cells,
        }

    @classmethod
    def restore(cls, learned: dict[str, Any], depth: int) -> Self:
        labels, names = stored_labels(learned), stored_labels({"labels": learned.get("names")})
        if len(labels) > MOST_LABELS or len(names) > MOST_NAMES:
            raise ValueError("the model has more labels or measurements than a profile takes")
        side, width = len(labels) + 1, len(SHAPE) + len(names)
        keys = stored_indices(learned, "keys", side, MOST_KEYS).tolist()
        pairs = stored_indices(learned, "pairs", len(PAIRS) * side**2, MOST_PAIRS)
        groups = Groups(labels, keys, pairs)
        cells = stored_indices(learned, "cells", len(groups) * width, width + MOST_CELLS)
        if np.count_nonzero(cells < width) < width:
            raise ValueError("the model's cells must include each measurement over all nodes")
        return cls(
            depth,
            check_integer("the model's seed", learned["seed"], least=0),
            names,
            [names[i] for i in stored_indices(learned, "numerals", len(names), len(names))],
            check_number("the model's density", learned["density"], least=1),
            stored_scales(learned, "scales", width),
            groups,
            cells,
        )

    @cached_property
    def reservoir(self) -> PooledReservoir:
        labels = self.groups.labels
        return PooledReservoir(self.seed, self.depth + 1, labels, self.names, self.density)

    @cached_property
    def _cell_of(self) -> NDArray[np.int32]:
        table = np.full((len(self.groups), len(self.scales.quantiles)), -1, np.int32)
        table.flat[self.cells] = np.arange(len(self.cells))
        return table

    @cached_property
    def columns(self) -> list[Column]:
        places = self.groups.places()
        counted = [place.removeprefix("at ") for place in places[: self.groups.n_counted]]
        columns = [Column(f"{what} of {g}", PLAIN) for what in ("number", "share") for g in counted]
        channels = [*((name, None) for name in SHAPE), *((repr(name), name) for name in self.names)]
        for group, channel in zip(*np.divmod(self.cells, len(channels)), strict=True):
            (text, name), place = channels[channel], f" {places[group]}" if group else ""
            weight = PLAIN if group < self.groups.first_pair else 1
            columns += [Column(f"{what} of {text}{place}", weight, name) for what in STATISTICS]
        return columns + [Column(name, 1) for name in self.reservoir.column_names()]

    def _numbers(self, nodes: Nodes, measured: Any, channel_of: NDArray[np.int32]) -> Any:
        """The few numbers that a shape can have are each ranked once."""
        integers, kinds = np.indices((nodes.shape.max() + 1, len(SHAPE)), np.int32).reshape(2, -1)
        of_shape = self.scales.ranks(integers.astype(np.float64), kinds).reshape(-1, len(SHAPE))
        channels, values = channel_of.take(measured.columns), np.clip(measured.numbers, -HUGE, HUGE)
        ranks = self.scales.ranks(values, np.maximum(channels, 0))
        return merge_numbers(nodes.shape, of_shape, measured.nodes, channels, values, ranks)

    def _table(self, batch: Forest, codes: Any, channel_of: Any, stop: NDArray[np.int32]) -> Table:
        nodes = Nodes.of(batch, codes, self.depth > 0)
        starts, channels, ranks, values = self._numbers(nodes, batch.measurements, channel_of)
        cells = self.groups.of(nodes), self._cell_of, len(self.cells)
        counts, summaries = summarise(batch.offsets, starts, channels, values, ranks, *cells, stop)
        centres = summaries[:, : len(self.scales.quantiles), -1].copy()
        inputs = nodes.shape, nodes.labels, Numbers(starts, channels, ranks), centres
        pools = self.reservoir.pools(batch.offsets, *inputs, stop, instruction_set())
        counts = counts[:, : self.groups.n_counted]
        shares = counts / batch.sizes[:, np.newaxis]
        return np.hstack([counts, shares, summaries.reshape(len(batch), -1), pools])

    def fill(
        self, out: NDArray[Any], forest: Forest, finish: Callable[[Table], Any], workers: Workers
    ) -> NDArray[Any]:
        """Put what `finish` makes of each tree's row in `out`. NaN in a row is a gap."""
        forest = with_numerals(forest._only({"measurements"}), self.numerals)
        codes, channel_of = self.groups.codes(forest), _channels(self.names, forest)

        def run(batch: slice) -> None:
            table = self._table(forest[batch], codes, channel_of, workers.stop)
            if not workers.stop[0]:
                out[batch] = finish(table)

        batches = forest._batches(BATCH_NODES, max(1, BATCH_ENTRIES // len(self.columns)))
        workers.map(run, batches, NODE_COST * len(forest.labels) + 200 * out.size)
        return out
