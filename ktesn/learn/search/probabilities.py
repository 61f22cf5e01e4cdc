"""From the machines' values to probabilities.

The odds of one class against another are taken as exp(slope · margin), where the margin is their
machine's value, or the difference of their values. All pairs share the slope, so a class needs no
held-out trees of its own. A class's probability is then 1 / (1 + the others' odds against it).
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from ktesn._utils.workers import Workers
from ktesn.learn.svm.machines import Machines, judge

LEAST_SLOPE = 1e-3
UNCALIBRATED = 2.0  # the slope where no tree could be held out
MOST_LOG_ODDS = 300
MOST_PAIRS = 2**15  # of a held-out tree and a class, in one fold
MOST_VALUES = 2**22


class HeldOut(NamedTuple):
    """The margins of trees' true classes over each other class."""

    margins: NDArray[np.float64]
    weights: NDArray[np.float64]


def in_batches(rows: NDArray[Any], machines: Machines) -> list[NDArray[Any]]:
    """So that memory does not grow with the trees times the pairs of classes."""
    return np.array_split(rows, 1 + len(rows) * len(machines.intercepts) // MOST_VALUES)


def values_in(
    gram: NDArray[np.float64], machines: Machines, rows: Any, columns: Any, workers: Workers
) -> NDArray[np.float64]:
    """The values for some rows of a matrix, whose `columns` are the machines' training rows."""
    # As if each machine had a class of its own, the verdict's scores are the values themselves.
    apart = replace(machines, classes=np.arange(len(machines.intercepts)), pairwise=False)
    return judge([apart], gram, rows, columns, workers)[0].scores


def enough_to_calibrate(test: NDArray[Any], machines: Machines) -> NDArray[Any]:
    most = min(MOST_PAIRS // len(machines.classes), MOST_VALUES // len(machines.intercepts))
    return test[:: 1 + len(test) // max(1, most)]


def _by_class(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.hstack([0 * values, values]) if values.shape[1] == 1 else values


def held_out(machines: Machines, values: NDArray[np.float64], y: Any, weights: Any) -> HeldOut:
    n_classes = len(machines.classes)
    trees, true = np.nonzero(y[:, np.newaxis] == machines.classes)
    others = (true[:, np.newaxis] + np.arange(1, n_classes)) % n_classes
    trees, true = trees[:, np.newaxis], true[:, np.newaxis]
    if machines.pairwise:
        duels = np.zeros((n_classes, n_classes), np.int64)
        duels[np.triu_indices(n_classes, 1)] = np.arange(values.shape[1])
        margins = np.sign(others - true) * values[trees, (duels + duels.T)[true, others]]
    else:
        scores = _by_class(values)
        margins = scores[trees, true] - scores[trees, others]
    return HeldOut(margins.ravel(), np.repeat(weights[trees], n_classes - 1))


def fit_slope(folds: Iterable[HeldOut]) -> float:
    margins, weights = map(np.concatenate, zip((np.empty(0), np.empty(0)), *folds, strict=True))
    if not weights.any():
        return UNCALIBRATED
    model = LogisticRegression(C=10, fit_intercept=False, solver="newton-cholesky")
    both_ways = np.concatenate([margins, -margins])[:, np.newaxis]
    model.fit(both_ways, np.repeat([1, 0], len(margins)), np.tile(weights / weights.mean(), 2) / 2)
    return max(LEAST_SLOPE, float(model.coef_[0, 0]))


def probabilities(machines: Machines, values: NDArray[np.float64], slope: float) -> Any:
    """Where votes and odds disagree, the predicted class is raised just above the likeliest."""
    if not len(values):
        return np.empty((0, len(machines.classes)))
    if machines.pairwise:
        first, second = machines._pairs()
        odds = np.exp(np.clip(slope * values, -MOST_LOG_ODDS, MOST_LOG_ODDS))
        chances = 1 / (1 + (1 / odds) @ first + odds @ second)
    else:
        chances = softmax(slope * _by_class(values), axis=1)
    winners = machines.classes.searchsorted(machines.choose(values))
    chances[np.arange(len(values)), winners] = chances.max(axis=1) * (1 + 1e-12)
    return chances / chances.sum(axis=1, keepdims=True)
