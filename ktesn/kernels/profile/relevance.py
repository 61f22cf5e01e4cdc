"""Which columns of ranks bear on the targets.

A first kernel ridge model is nearly a sum of one function for each column, whose slope at a rank
is the sum of the dual coefficients below it. A column's weight is multiplied by the mean square of
that slope. Where few columns decide, doing so again keeps paying.
"""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.workers import Workers
from ktesn.pairsum.ranks import TOP, Ranks, distances_between, weighted
from ktesn.reservoir.weights import words

MOST_ROWS, FEWEST_ROWS, MOST_OUTPUTS, MOST_STEPS = 1024, 8, 16, 4
SHARPNESS, RIDGE = 0.8, 1.0  # of the first model
GAIN = 0.85  # a further step must shrink the leave-one-out error to this fraction
LEVELS = 16  # of a column, at which the slope is taken
DISTANCE_ROWS = 256

Weights = NDArray[np.float64]


def shuffled(count: int) -> NDArray[np.intp]:
    return np.argsort(words(0, "profile sample", [""], count)[0], kind="stable")


def mean_distance(ranks: Ranks, weights: Weights) -> float:
    """The mean distance between rows. Where all are equal, that of random rows stands in."""
    rows = weighted(ranks[shuffled(len(ranks))[:DISTANCE_ROWS]], weights)
    total = distances_between(rows, rows, np.zeros(1, np.int32)).sum(dtype=np.int64)
    return float(total / (len(rows) * (len(rows) - 1))) if total else len(weights) * TOP / 3


def sampled_targets(y: Any, count: int) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """The rows to learn from, and their targets as centred columns."""
    y = np.asarray(y)
    if y.dtype == object and all(isinstance(each, Real) for each in y.flat):
        y = np.array(y.tolist())
    if y.ndim not in (1, 2) or len(y) != count:
        raise ValueError(f"y needs a target for each of {count} trees, not the shape {y.shape}")
    rows = shuffled(count)
    if y.ndim == 1 and y.dtype.kind != "f":
        _, classes, sizes = np.unique(y[rows].astype(str), return_inverse=True, return_counts=True)
        if y.dtype.kind not in "iu" or len(sizes) <= max(MOST_OUTPUTS, count // 2):
            # The classes take turns, so that a rare one is kept whole.
            by_class = np.argsort(classes, kind="stable")
            turns = np.arange(count) - (np.cumsum(sizes) - sizes)[classes[by_class]]
            kept = by_class[np.argsort(turns, kind="stable")[:MOST_ROWS]]
            return rows[kept], _centred(classes[kept, np.newaxis] == np.unique(classes[kept]))
    targets = y[rows[:MOST_ROWS]].astype(np.float64).reshape(min(count, MOST_ROWS), -1)
    if not np.isfinite(targets).all():
        raise ValueError("y holds NaN or infinity")
    return rows[:MOST_ROWS], _centred(targets / (abs(targets).max() or 1))


def _centred(targets: NDArray[Any]) -> NDArray[np.float64]:
    """The targets minus their means. Many columns are first mixed at random into a few."""
    if targets.shape[1] > MOST_OUTPUTS:
        signs = words(0, "profile outputs", [""], targets.shape[1] * MOST_OUTPUTS) % 2 * 2.0 - 1
        targets = targets @ signs.reshape(-1, MOST_OUTPUTS)
    return targets - targets.mean(axis=0)


def _ridge(ranks: Ranks, weights: Weights, targets: Any, workers: Workers) -> tuple[Any, float]:
    """The dual coefficients, and the leave-one-out error."""
    from scipy.linalg import lapack

    from ktesn._utils.blas import blas_threads

    rows = weighted(ranks, weights)
    gram = distances_between(rows, rows, workers.stop) * (
        -SHARPNESS / mean_distance(ranks, weights)
    )
    np.exp(gram, out=gram)
    gram.flat[:: len(gram) + 1] += RIDGE
    with blas_threads(1):
        root = lapack.dtrtri(lapack.dpotrf(gram.T, overwrite_a=True)[0], overwrite_c=True)[0]
        duals = root @ (root.T @ targets)
    return duals, np.square(duals.T / np.einsum("ij,ij->i", root, root)).sum()


def _slopes(ranks: Ranks, duals: NDArray[np.float64]) -> Weights:
    """The sum of each column's squared slopes."""
    from scipy.sparse import csc_array

    count, width = ranks.shape
    levels = ranks // ((TOP + 1) // LEVELS) + LEVELS * np.arange(width, dtype=np.int32)
    members = np.ones(levels.size), levels.ravel(), width * np.arange(count + 1)
    sums = csc_array(members, (LEVELS * width, count)) @ (duals - duals.mean(axis=0))
    return np.square(sums.reshape(width, LEVELS, -1).cumsum(axis=1)).sum(axis=(1, 2))


def learn_weights(ranks: Ranks, weights: Weights, targets: Any, workers: Workers) -> Weights:
    """Better weights for the columns. Like the given ones, they average 1."""
    if len(ranks) < FEWEST_ROWS or not np.ptp(targets, axis=0).any():
        return weights
    targets = targets / abs(targets).max()
    duals, error = _ridge(ranks, weights, targets, workers)
    for step in range(MOST_STEPS):
        trial = weights * _slopes(ranks, duals)
        if not trial.any() or workers.stop[0]:
            break
        # Rounding hides the last bits, which vary from one BLAS to another.
        trial = np.round(trial / trial.mean(), 5)
        last, (duals, error) = error, _ridge(ranks, trial, targets, workers)
        if step and error > GAIN * last:
            break
        weights = trial
    return weights
