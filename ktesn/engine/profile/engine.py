"""exp(−γ·d), where d is the weighted L1 distance between the ranks of two trees' profiles."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import check_number
from ktesn._utils.memory import require_floats
from ktesn._utils.stored import stored_array
from ktesn._utils.workers import Workers
from ktesn.engine.base import Engine
from ktesn.engine.needs import Needs
from ktesn.engine.profile.profiler import Profiler, Table, stored_indices, stored_scales
from ktesn.engine.profile.relevance import Weights, learn_weights, lessons, shuffled, spacing
from ktesn.pairsum.ranks import N_QUANTILES, RankRows, Ranks, Scales, distances_between, weighted
from ktesn.trees import Forest
from ktesn.trees.sharing import share_rows

SAMPLE_NODES, FEWEST_TREES = 2**19, 64  # from which the labels and the ranks of numbers come
SAMPLE_TREES, SAMPLE_ENTRIES = 2048, 2**24  # from which the ranks of columns come
LARGEST_SINGLE = float(np.finfo(np.float32).max)


def _sample(forest: Forest, count: int) -> Forest:
    return forest if count >= len(forest) else forest[np.sort(shuffled(len(forest))[:count])]


def _telling(table: Table) -> tuple[NDArray[np.intp], Scales, Ranks]:
    """The columns that vary and rank unlike any earlier one, with their scales and ranks."""
    columns = np.flatnonzero(np.fmin.reduce(table) < np.fmax.reduce(table))
    if not len(columns):  # with nothing to rank by, relative differences count
        row = np.nan_to_num(table[0])[:, np.newaxis]
        scales = Scales(row + np.maximum(abs(row), 1) * np.linspace(-1, 1, N_QUANTILES))
        return np.arange(len(row)), scales, scales.in_bytes(table)
    table = table.take(columns, axis=1)
    scales = Scales.of(table.T)
    ranks = np.vstack([scales.in_bytes(rows) for rows in np.array_split(table, 16)])
    padded = np.pad(ranks, ((0, -len(ranks) % 4), (0, 0)))
    kept = share_rows(np.ascontiguousarray(padded.T).view(np.uint32)).example
    return columns[kept], Scales(scales.quantiles[kept]), ranks.take(kept, axis=1)


@dataclass(eq=False, repr=False)
class ProfileEngine(Engine):
    reads = frozenset({"measurements"})
    ordered = False

    sharpness: float
    needs: Needs
    profiler: Profiler
    columns: NDArray[np.intp]  # those of the profiler's table that count
    scales: Scales
    weights: Weights
    spacing: float  # the mean distance between training trees

    def __post_init__(self) -> None:
        super().__init__(normalize=False)  # every tree's kernel with itself is 1 as it is

    @classmethod
    def fit(cls, training: Forest, gamma: float, depth: int, seed: int, workers: Workers) -> Self:
        if not len(training):
            raise ValueError("a profile kernel needs training trees")
        training = training._only(cls.reads)
        count = max(FEWEST_TREES, SAMPLE_NODES * len(training) // len(training.labels))
        profiler = Profiler.choose(_sample(training, count), depth, seed)
        width = len(profiler.columns)
        sample = _sample(training, min(SAMPLE_TREES, SAMPLE_ENTRIES // width))
        table = profiler.fill(np.empty((len(sample), width)), sample, np.asarray, workers)
        columns, scales, ranks = _telling(table)
        weights = np.array([profiler.columns[column].weight for column in columns], np.float64)
        weights /= weights.mean()
        needs = Needs.of(training)
        return cls(gamma, needs, profiler, columns, scales, weights, spacing(ranks, weights))

    def learned(self) -> dict[str, Any]:
        return self.profiler.learned() | {
            "needs": self.needs.learned(),
            "columns": self.columns,
            "quantiles": self.scales.quantiles,
            "weights": self.weights,
            "spacing": self.spacing,
        }

    @classmethod
    def restore(cls, learned: dict[str, Any], gamma: float, depth: int) -> Self:
        """The engine from its `learned()`, which may have been edited and is checked."""
        profiler = Profiler.restore(learned, depth)
        columns = stored_indices(learned, "columns", len(profiler.columns), len(profiler.columns))
        weights = stored_array(learned, "weights", columns.shape, 0, 2 * len(columns))
        if not len(columns) or abs(weights.sum() - len(columns)) > 0.5:
            raise ValueError("the model's weights must average 1")
        scales = stored_scales(learned, "quantiles", len(columns))
        distance = check_number("the model's spacing", learned["spacing"])
        needs = Needs.restore(learned["needs"])
        return cls(gamma, needs, profiler, columns, scales, weights, distance)

    def __reduce__(self) -> tuple[Any, ...]:
        """Restoring copies the arrays, which Dask may unpickle at unaligned addresses."""
        return self.restore, (self.learned(), self.sharpness, self.profiler.depth)

    def check(self, forest: Forest, training: Forest) -> None:
        self.needs.check(forest)

    def names(self) -> list[str]:
        return [self.profiler.columns[column].name for column in self.columns]

    def table(self, forest: Forest, workers: Workers) -> Table:
        """The profiles in their own units, finite also in single precision."""

        def finish(rows: Table) -> Table:
            rows = rows.take(self.columns, axis=1)
            rows = np.where(np.isnan(rows), self.scales.medians, rows)
            return np.clip(rows, -LARGEST_SINGLE, LARGEST_SINGLE)

        require_floats(len(forest) * len(self.columns), f"a table of {len(forest):,} profiles")
        out = np.empty((len(forest), len(self.columns)))
        return self.profiler.fill(out, forest, finish, workers)

    def ranks(self, forest: Forest, workers: Workers) -> Ranks:
        def finish(rows: Table) -> Ranks:
            return self.scales.in_bytes(rows.take(self.columns, axis=1))

        out = np.zeros((len(forest), len(self.columns)), np.uint8)
        return self.profiler.fill(out, forest, finish, workers)

    def items(self, forest: Forest) -> RankRows:
        rate = self.sharpness / self.spacing
        return RankRows(len(forest), partial(self.ranks, forest), self.weights, rate)

    def _reweighted(self, ranks: Ranks, targets: NDArray[np.float64], workers: Workers) -> Self:
        weights = learn_weights(ranks, self.weights, targets, workers)
        return replace(self, weights=weights, spacing=spacing(ranks, weights))

    def taught(self, forest: Forest, y: Any, workers: Workers) -> Self:
        rows, targets = lessons(y, len(forest))
        return self._reweighted(self.ranks(forest[rows], workers), targets, workers)

    def fold_distances(
        self, forest: Forest, y: Any, trains: Sequence[Any], workers: Workers
    ) -> Iterator[NDArray[np.float64]]:
        """For each fold, d between all the trees, with weights from its training rows alone."""
        ranks = self.ranks(forest, workers)
        for train in trains:
            rows, targets = lessons(np.asarray(y)[train], len(train))
            engine = self._reweighted(ranks[train[rows]], targets, workers)
            packed = weighted(ranks, engine.weights)
            yield distances_between(packed, packed, workers.stop) / engine.spacing

    def importances(self) -> dict[str, float]:
        """The weight of each measurement's heaviest summary, as a share, largest first."""
        heaviest = dict.fromkeys(self.profiler.names, 0.0)
        for column, weight in zip(self.columns, self.weights.tolist(), strict=True):
            if (name := self.profiler.columns[column].measurement) is not None:
                heaviest[name] = max(heaviest[name], weight)
        total = sum(heaviest.values()) or 1
        names = sorted(heaviest, key=lambda name: -heaviest[name])
        return {name: heaviest[name] / total for name in names}
