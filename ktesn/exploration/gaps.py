"""Whether there is a gap between two clusters that differ only in their measurements.

The kernels rank and bin measurements, which cuts even a smooth cloud of numbers into pieces that
hold their neighbours well. So this looks at the numbers themselves.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from ktesn.trees import Forest

MOST_COLUMNS = 100
LEAST_SHIFT = 0.5  # in standard deviations; with less, something else parts the two
SKEWED = 5  # the greatest value over the median
SURE = 2.5  # standard errors


def _means(forest: Forest) -> NDArray[np.float64]:
    """Each tree's mean of a measurement under a label, for the commonest such pairs."""
    found = forest.measurements
    keys = forest.labels[found.nodes].astype(np.int64) * len(found.names) + found.columns
    _, columns, counts = np.unique(keys, return_inverse=True, return_counts=True)
    places, shape = (found.owners(forest.offsets), columns), (len(forest), len(counts))
    commonest = np.argsort(-counts, kind="stable")[:MOST_COLUMNS]
    sums, sizes = (
        csc_array((values, places), shape)[:, commonest].toarray()
        for values in (found.numbers.clip(-1e100, 1e100), np.ones(len(keys)))
    )
    means = sums / np.maximum(sizes, 1)
    # Costs and sizes span orders of magnitude, and their long tails would pass for gaps.
    skewed = (means > 0).all(axis=0) & (means.max(axis=0) > SKEWED * np.median(means, axis=0))
    return np.log(means, out=means, where=skewed)


class Gaps:
    def __init__(self, forest: Forest) -> None:
        self.shapes, self.means = forest.equal_groups((), ordered=False), _means(forest)

    def run_together(self, a: NDArray[Any], b: NDArray[Any]) -> bool:
        """Whether these two sets of rows have the same shapes, and numbers that run together."""
        ours, theirs = self.shapes[a], self.shapes[b]
        if max(np.isin(ours, theirs).mean(), np.isin(theirs, ours).mean()) < 0.5:
            return False
        spread = self.means[a | b].std(axis=0)
        scaled = self.means[:, spread > 0] / spread[spread > 0]
        line = scaled @ (scaled[b].mean(axis=0) - scaled[a].mean(axis=0))
        low, high, both = line[a], line[b], line[a | b]
        start, end = np.median(low), np.median(high)
        if end - start <= LEAST_SHIFT * both.std():
            return False
        if high.min() - low.max() > max(np.ptp(low), np.ptp(high)):
            return False
        first, middle, last = (
            np.sum(abs(both - place) <= (end - start) / 4) for place in np.linspace(start, end, 3)
        )
        peak = min(first, last)
        return peak - middle <= max(peak / 2, SURE * np.sqrt(peak + middle))
