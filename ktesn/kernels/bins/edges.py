"""Which values are ranked together, and the edges of their bins."""

from functools import cached_property
from itertools import pairwise
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.constraints import Between, Integers, Shape, require
from ktesn._utils.declared import Declared
from ktesn.kernels.bins._cutting import quantile_edges
from ktesn.trees import Forest
from ktesn.trees.arrays import renumber
from ktesn.trees.measurements import Measurements

# A label gets bins of its own if it has so many, and such a fraction, of a measurement's values on
# leaves or on inner nodes. Rarer labels, such as a phylogeny's tip names, would only split bins.
LEAST_VALUES, LEAST_FRACTION = 10, 1 / 16
HUGE = 1e300  # where infinities are ranked
ANY_LABEL = "*"


def _slots(forest: Forest, measured: Measurements, columns: Any) -> NDArray[np.int32]:
    return 2 * columns + (forest.degrees[measured.nodes] == 0)


class BinGroups(Declared):
    """A group holds the values of one measurement on like nodes, and has its own bins.

    Slot 2m is measurement m on inner nodes, and slot 2m + 1 on leaves. Each slot is a group, for
    its rare labels. Then comes a group for each of `kinds`, which are slot * len(labels) + label.
    """

    names: list[str]
    labels: list[str]
    kinds: Annotated[Integers, Shape(None, dtype=np.int64), Between(0)]

    def check_state(self) -> None:
        require((self.kinds < 2 * len(self.names) * len(self.labels)).all(), "a bin has no label")
        for texts in self.names, self.labels:
            require(len(set(texts)) == len(texts), "the names of bins must be distinct")

    @classmethod
    def fit(cls, training: Forest) -> Self:
        names, n_symbols = training.measurements.present(), len(training.symbols)
        measured = training.measurements.only(set(names))
        slots = _slots(training, measured, measured.columns)
        pairs = slots.astype(np.int64) * n_symbols + training.labels[measured.nodes]
        pairs, counts = np.unique(pairs, return_counts=True)
        least = np.maximum(LEAST_VALUES, LEAST_FRACTION * np.bincount(slots))
        common, codes = np.divmod(pairs[counts >= least[pairs // n_symbols]], n_symbols)
        texts = np.array([training.symbols[code] for code in codes.tolist()], object)
        labels, codes = np.unique(texts, return_inverse=True)
        return cls(names, labels.tolist(), np.sort(common * len(labels) + codes))

    def __len__(self) -> int:
        return 2 * len(self.names) + len(self.kinds)

    @cached_property
    def _places(self) -> list[dict[str, int]]:
        return [{text: i for i, text in enumerate(each)} for each in (self.names, self.labels)]

    def place(self, forest: Forest) -> tuple[Measurements, NDArray[np.int32], NDArray[np.int32]]:
        """The forest's values of these measurements, and each one's measurement and group."""
        names, labels = self._places
        measured = forest.measurements.only(names)
        columns = np.array([names[name] for name in measured.names], np.int32)[measured.columns]
        groups = _slots(forest, measured, columns)
        if len(self.kinds):
            used, codes = renumber(forest.labels[measured.nodes], len(forest.symbols))
            places = [labels.get(forest.symbols[code], -1) for code in used]
            codes = np.array(places, np.int32)[codes]
            pairs = groups.astype(np.int64) * len(labels) + codes
            found = self.kinds[:-1].searchsorted(pairs)
            is_kind = (codes >= 0) & (self.kinds[found] == pairs)
            groups = np.where(is_kind, 2 * len(names) + found, groups).astype(np.int32)
        return measured, columns, groups

    def edges(self, training: Forest, bins: list[int]) -> list[NDArray[np.float64]]:
        """For each number of bins, a row of edges for each group."""
        measured, _, groups = self.place(training)
        order = np.argsort(groups.astype(np.min_scalar_type(len(self))), kind="stable")
        values = np.clip(measured.numbers[order], -HUGE, HUGE)
        starts = np.cumsum(np.bincount(groups + 1, minlength=len(self) + 1), dtype=np.int64)
        for start, end in pairwise(starts.tolist()):
            values[start:end].sort()
        return [quantile_edges(values, starts, n_bins) for n_bins in bins]

    def texts(self, group: int, edges: NDArray[np.float64]) -> list[str]:
        """A group's bins as labels, such as ``reply[2.5≤delay<14]``."""
        slot, label = group, ANY_LABEL
        if (kind := group - 2 * len(self.names)) >= 0:
            slot, code = divmod(int(self.kinds[kind]), len(self.labels))
            label = self.labels[code]
        return range_texts(label, self.names[slot // 2], edges[~np.isnan(edges)])


def range_texts(label: str, name: str, edges: NDArray[np.float64]) -> list[str]:
    """The ranges that the edges cut a measurement into, as labels of a node."""
    shown = _rounded(edges.tolist())
    bounds = zip(["", *(f"{x}≤" for x in shown)], [*(f"<{x}" for x in shown), ""], strict=True)
    return [f"{'' if label == name else label}[{low}{name}{high}]" for low, high in bounds]


def _rounded(edges: list[float]) -> list[str]:
    """With three digits, or as many as it takes to show the bins' widths."""
    error = np.diff(edges).min(initial=np.inf) / 20
    for digits in range(3, 18):
        short = [float(f"{edge:.{digits}g}") for edge in edges]
        if np.abs(np.subtract(short, edges)).max(initial=0) <= error:
            break
    return [repr(edge).removesuffix(".0") for edge in short]
