"""From the machines' values to probabilities.

The odds of one class against another are exp(slope · margin + the difference of their biases),
where the margin is their machine's value, or the difference of their values. All pairs share the
slope, and the biases are drawn towards 0, so a class needs no held-out trees of its own. A class's
probability is then 1 / (1 + the others' odds against it).
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, softmax

from ktesn._utils.blas import blas_threads
from ktesn._utils.workers import Workers
from ktesn.learn.svm.machines import Machines, judge

LEAST_SLOPE = 1e-3
UNCALIBRATED = 2.0  # the slope where no tree could be held out
SLOPE_PENALTY = 0.1
MOST_LOG_ODDS = 300
MOST_PAIRS = 2**15  # of a held-out tree and a class, in one fold
MOST_VALUES = 2**22


class Duels(NamedTuple):
    """The margins of held-out trees' true classes over each other class."""

    margins: NDArray[np.float64]
    winners: NDArray[np.int64]
    losers: NDArray[np.int64]
    weights: NDArray[np.float64]

    @classmethod
    def of(
        cls,
        machines: Machines,
        values_of: Callable[[slice], Any],
        y: Any,
        weights: Any,
        classes: Any,
    ) -> Self:
        """Of enough trees to calibrate. The machines may know only some of the `classes`."""
        n_classes, numbers = len(machines.classes), classes.searchsorted(machines.classes)
        most = min(MOST_PAIRS // n_classes, MOST_VALUES // len(machines.intercepts))
        some = slice(None, None, 1 + len(y) // max(1, most))
        values, y, weights = values_of(some), y[some], weights[some]
        trees, true = np.nonzero(y[:, np.newaxis] == machines.classes)
        others = (true[:, np.newaxis] + np.arange(1, n_classes)) % n_classes
        trees, true = np.broadcast_arrays(trees[:, np.newaxis], true[:, np.newaxis], others)[:2]
        if machines.pairwise:
            duels = np.zeros((n_classes, n_classes), np.int64)
            duels[np.triu_indices(n_classes, 1)] = np.arange(values.shape[1])
            margins = np.sign(others - true) * values[trees, (duels + duels.T)[true, others]]
        else:
            scores = _by_class(values)
            margins = scores[trees, true] - scores[trees, others]
        return cls(*map(np.ravel, (margins, numbers[true], numbers[others], weights[trees])))


class Calibration(NamedTuple):
    slope: float
    biases: NDArray[np.float64]

    @classmethod
    def fit(cls, folds: Iterable[Duels], n_classes: int) -> Self:
        """A logistic regression on the duels."""
        joined = [np.concatenate(column) for column in zip(*folds, strict=True)]
        if not joined or not joined[-1].any():
            return cls(UNCALIBRATED, np.zeros(n_classes))
        margins, winners, losers, weights = joined
        weights = weights / weights.mean()
        # One tree makes a duel with every other class, so its evidence for a bias repeats.
        penalties = np.append(np.full(n_classes, n_classes - 1.0), SLOPE_PENALTY)

        def loss(point: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            odds = point[-1] * margins + point[winners] - point[losers]
            pulls = weights * expit(-odds)
            pulled = np.bincount(winners, pulls, n_classes) - np.bincount(losers, pulls, n_classes)
            value = (weights * np.logaddexp(0, -odds)).sum() + (penalties * point**2).sum() / 2
            return value, penalties * point - np.append(pulled, (pulls * margins).sum())

        start = np.append(np.zeros(n_classes), UNCALIBRATED)
        bounds = [(None, None)] * n_classes + [(LEAST_SLOPE, None)]
        with blas_threads(1):  # its matrices are tiny
            best = minimize(loss, start, jac=True, bounds=bounds, options={"ftol": 1e-6}).x
        return cls(float(best[-1]), best[:-1])

    def chances(self, machines: Machines, values: NDArray[np.float64]) -> NDArray[np.float64]:
        if not machines.pairwise:
            return softmax(self.slope * _by_class(values) + self.biases, axis=1)
        first, second = machines.pairs()
        logarithms = self.slope * values + (first - second) @ self.biases
        odds = np.exp(np.clip(logarithms, -MOST_LOG_ODDS, MOST_LOG_ODDS))
        chances = 1 / (1 + (1 / odds) @ first + odds @ second)
        return chances / chances.sum(axis=1, keepdims=True)


def _by_class(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.hstack([0 * values, values]) if values.shape[1] == 1 else values


def favouring(winners: NDArray[Any], chances: NDArray[np.float64]) -> NDArray[np.float64]:
    """Where votes and odds disagree, the predicted class is raised just above the likeliest."""
    chances[np.arange(len(chances)), winners] = chances.max(axis=1) * (1 + 1e-12)
    return chances / chances.sum(axis=1, keepdims=True)


def in_batches(rows: NDArray[Any], machines: Machines) -> list[NDArray[Any]]:
    """So that memory does not grow with the trees times the pairs of classes."""
    return np.array_split(rows, 1 + len(rows) * len(machines.intercepts) // MOST_VALUES)


def values_in(gram: Any, machines: Machines, rows: Any, columns: Any, workers: Workers) -> Any:
    """The values for some rows of a matrix, whose `columns` are the machines' training rows."""
    # As if each machine had a class of its own, the verdict's scores are the values themselves.
    apart = replace(machines, classes=np.arange(len(machines.intercepts)), pairwise=False)
    return judge([apart], gram, rows, columns, workers)[0].scores
