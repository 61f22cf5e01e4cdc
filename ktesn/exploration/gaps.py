"""Making clusters follow the gaps in the trees' measurements.

The kernels rank and bin measurements. That hides a gap between two groups of numbers, and cuts even
a smooth cloud into pieces that hold their neighbours well. So this looks at the numbers themselves.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from ktesn.trees import Forest

MOST_COLUMNS = 100
LEAST_SHIFT = 0.5  # in standard deviations; with less, something else parts the two
SKEWED = 5  # the greatest value over the median
STANDARD_ERRORS = 2.5  # by which a gap must be emptier than its two sides
FEWEST_VALUES = 10  # on each side of a wide gap, so that a flag or an outlier makes none

Mask = NDArray[np.bool_]


def _mean_measurements(forest: Forest) -> NDArray[np.float64]:
    """Each tree's mean of a measurement under a label, for the commonest such pairs."""
    found = forest.measurements
    keys = forest.labels[found.nodes].astype(np.int64) * len(found.names) + found.columns
    _, columns, counts = np.unique(keys, return_inverse=True, return_counts=True)
    places, shape = (found.owners(forest.offsets), columns), (len(forest), len(counts))
    commonest = np.argsort(-counts, kind="stable")[:MOST_COLUMNS]

    def totals(values: NDArray[np.float64]) -> NDArray[np.float64]:
        return csc_array((values, places), shape)[:, commonest].toarray()

    return totals(found.numbers.clip(-1e100, 1e100)) / np.maximum(totals(np.ones(len(keys))), 1)


def _without_skew(means: NDArray[np.float64]) -> NDArray[np.float64]:
    """The logarithms of the columns with long tails, such as costs, which would pass for gaps."""
    skewed = (means > 0).all(axis=0) & (means.max(axis=0) > SKEWED * np.median(means, axis=0))
    return np.log(means, out=means.copy(), where=skewed)


def sides_of_wide_gaps(forest: Forest) -> NDArray[np.float32]:
    """A column of -1 and 1 for each way in which a wide gap in a measurement divides the trees.

    A gap is wide if it exceeds the range of the values below it, and of those above it.
    """
    sides = []
    for column in _mean_measurements(forest).T:
        values = np.unique(column)
        if len(values) < 2 * FEWEST_VALUES:
            continue
        low, high = np.split(values, [np.diff(values).argmax() + 1])
        is_wide = high[0] - low[-1] > max(np.ptp(low), np.ptp(high))
        if is_wide and min(len(low), len(high)) >= FEWEST_VALUES:
            is_high = column >= high[0]
            sides.append(np.where(is_high == is_high[0], 1, -1))
    return np.unique(np.array(sides, np.float32).reshape(-1, len(forest)), axis=0).T


def _share_shapes(shapes: NDArray[np.int32], a: Mask, b: Mask) -> bool:
    """Whether at least half the trees of one cluster have a shape that the other has too."""
    shared = np.isin(shapes[a], shapes[b]).mean(), np.isin(shapes[b], shapes[a]).mean()
    return bool(max(shared) >= 0.5)


def _run_together(means: NDArray[np.float64], a: Mask, b: Mask) -> bool:
    """Whether two clusters' numbers differ, but without a gap on the line between their centres."""
    spread = means[a | b].std(axis=0)
    scaled = means[:, spread > 0] / spread[spread > 0]
    on_line = scaled @ (scaled[b].mean(axis=0) - scaled[a].mean(axis=0))
    low, high, both = on_line[a], on_line[b], on_line[a | b]
    start, end = np.median(low), np.median(high)
    if end - start <= LEAST_SHIFT * both.std():
        return False
    if high.min() - low.max() > max(np.ptp(low), np.ptp(high)):
        return False

    def n_around(place: float) -> int:
        return int(np.sum(abs(both - place) <= (end - start) / 4))

    peak, middle = min(n_around(start), n_around(end)), n_around((start + end) / 2)
    return peak - middle <= max(peak / 2, STANDARD_ERRORS * np.sqrt(peak + middle))


def join_without_gaps(
    labels: NDArray[np.int64], merges: NDArray[np.int64], sample: Forest
) -> NDArray[np.int64]:
    """Go on with Ward's merges past the cut that gave `labels`, wherever no gap parts two clusters.

    `sample` holds the first trees, which are those that the merges name.
    """
    has_vectors = sample.features is not None or sample.vectors is not None
    if not labels.any() or not sample.measurements.present() or has_vectors:
        return labels
    shapes = sample.equal_groups((), ordered=False)
    means = _without_skew(_mean_measurements(sample))
    labels = labels.copy()
    finished: set[int] = set()  # a cluster whose next merge was refused takes part in no later one
    for left, right in merges[len(sample) - 1 - labels.max() :]:
        pair = {labels[left], labels[right]}
        a, b = labels[: len(sample)] == labels[left], labels[: len(sample)] == labels[right]
        if finished.isdisjoint(pair) and _share_shapes(shapes, a, b) and _run_together(means, a, b):
            labels[labels == labels[right]] = labels[left]
        else:
            finished |= pair
    return np.unique(labels, return_inverse=True)[1]
