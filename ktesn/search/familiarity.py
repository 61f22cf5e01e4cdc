"""Whether a tree is like the training trees, by its size, its labels and its numbers' magnitudes.

It does not ask the model's kernel, which may ignore just what is wrong with a tree.
"""

from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.constraints import Between, Floats, Shape, require
from ktesn._utils.declared import Declared
from ktesn.estimators.trend import HUGE, commonest_measurements, values_by_tree
from ktesn.trees import Dataset, Forest
from ktesn.trees.arrays import rows_of_entries
from ktesn.trees.rounds import keys_of_texts

MOST_MEASUREMENTS = 256
LEAST_TREES = 8  # that must have a measurement, for it to have a usual range
TAIL = 0.005  # the fraction of the training trees beyond each end of a usual range
MARKED = 0.015  # the fraction of held-out trees that may be marked
LEAST_DISTANCE = 1.1  # from the middle of a usual range, in half its width
LEAST_HALF_WIDTHS = np.log(2), 0.3  # for the size, and for the fraction of known labels
OF_A_MEASUREMENT = 1e-3, 1e-3, 0.3  # likewise, for its two magnitudes and for its presence
N_FOLDS = 5


def _label_hashes(forest: Forest) -> NDArray[np.uint64]:
    """For each node. A model file then holds no text that its kernel does not."""
    symbols, labels = forest.used_labels()
    return keys_of_texts(list(symbols))[:, 0].take(labels)


def _shared_labels(forest: Forest) -> NDArray[np.uint64]:
    """The hashes of the labels that several trees hold."""
    hashes, codes = np.unique(_label_hashes(forest), return_inverse=True)
    in_trees = np.unique(rows_of_entries(forest.offsets) * len(hashes) + codes) % len(hashes)
    return hashes[np.bincount(in_trees) > 1]


class TreeStatistics(Declared):
    """A few numbers for each tree of one view."""

    view: str | None
    labels: Annotated[NDArray[np.uint64], Shape(None, dtype=np.uint64), Between(0, 2**64)]
    measurements: list[str]
    units: Annotated[Floats, Shape(None), Between(0, HUGE)]  # below which a magnitude is small

    def check_state(self) -> None:
        require(len(self.units) == len(self.measurements) and self.units.all(), "a unit is missing")

    @classmethod
    def fit(cls, view: str | None, forest: Forest) -> Self:
        names, units = [], []
        for name in commonest_measurements(forest, MOST_MEASUREMENTS):
            _, owners, values = values_by_tree(forest, name)
            if np.ptp(values) and len(np.unique(owners)) >= LEAST_TREES:
                names.append(name)
                units.append(np.quantile(abs(values[values != 0]), 0.1))
        return cls(view, _shared_labels(forest), names, np.array(units))

    def table(self, forest: Forest) -> Floats:
        """The size, the fraction of nodes with known labels, and three columns a measurement."""
        n_known = np.bincount(
            rows_of_entries(forest.offsets), np.isin(_label_hashes(forest), self.labels)
        )
        columns: list[Any] = [np.log(forest.sizes), n_known / forest.sizes]
        for name, unit in zip(self.measurements, self.units, strict=True):
            _, owners, values = values_by_tree(forest, name)
            counts = np.bincount(owners, minlength=len(forest))
            # A tree whose numbers are all tiny is as far from the usual as one whose are all huge.
            sums = np.bincount(owners, abs(values) / unit, len(forest))
            means = np.where(counts, sums, np.nan) / np.maximum(counts, 1)
            signed = np.bincount(owners, np.arcsinh(values / unit), len(forest))
            columns += [np.log(means + 0.01), signed / np.where(counts, counts, np.nan), counts > 0]
        return np.column_stack(columns)

    @property
    def least_half_widths(self) -> Floats:
        return np.append(LEAST_HALF_WIDTHS, np.tile(OF_A_MEASUREMENT, len(self.measurements)))


def _usual_ranges(table: Floats, least_half_widths: Floats) -> tuple[Floats, Floats]:
    """The middle and half the width of each column's range, without its tails."""
    low, high = np.zeros((2, table.shape[1]))
    known = ~np.isnan(table).all(axis=0)
    low[known], high[known] = np.nanquantile(table[:, known], [TAIL, 1 - TAIL], axis=0)
    return (low + high) / 2, np.where(known, np.maximum((high - low) / 2, least_half_widths), HUGE)


def _distances(table: Floats, middles: Floats, half_widths: Floats) -> Floats:
    return np.nan_to_num(abs(table - middles) / half_widths).max(axis=1)


class Familiarity(Declared):
    """A tree is unfamiliar if any of its statistics lies too far outside its usual range."""

    views: list[TreeStatistics]
    middles: Annotated[Floats, Shape("n_statistics")]
    half_widths: Annotated[Floats, Shape("n_statistics"), Between(1e-3, HUGE)]
    limit: Annotated[float, Between(LEAST_DISTANCE, np.inf)]

    @property
    def n_statistics(self) -> int:
        return sum(len(view.least_half_widths) for view in self.views)

    @classmethod
    def fit(cls, trees: Dataset, views: Any) -> Self:
        """`trees` are distinct training trees, and `views` the names that the model reads."""
        forests = trees.whole_trees()[0].forests
        forests = {view: forest for view, forest in forests.items() if view in {None, *views}}
        statistics = [TreeStatistics.fit(view, forest) for view, forest in forests.items()]
        table = np.hstack([each.table(forests[each.view]) for each in statistics])
        least = np.concatenate([each.least_half_widths for each in statistics])
        folds, distances = np.arange(len(table)) % N_FOLDS, np.zeros(len(table))
        for fold in range(N_FOLDS if len(table) >= N_FOLDS else 0):
            ranges = _usual_ranges(table[folds != fold], least)
            distances[folds == fold] = _distances(table[folds == fold], *ranges)
        limit = np.quantile(distances, 1 - MARKED, method="higher")
        return cls(statistics, *_usual_ranges(table, least), max(LEAST_DISTANCE, float(limit)))

    def is_unfamiliar(self, trees: Dataset) -> NDArray[np.bool_]:
        if not len(trees):
            return np.zeros(0, bool)
        whole, of_example = trees.whole_trees()
        table = np.hstack([each.table(whole.forests[each.view]) for each in self.views])
        return _distances(table, self.middles, self.half_widths)[of_example] > self.limit
