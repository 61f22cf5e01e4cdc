"""From the machines' values to probabilities.

Each class has a margin against the predicted one, which is 0 for that class and negative for the
rest. The probabilities are the softmax of those margins times one slope, so the likeliest class is
always the predicted one, and a class needs no held-out trees of its own.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from ktesn._utils.workers import Workers
from ktesn.learn.machines import Machines, judge

LEAST_MARGIN, LEAST_SLOPE = 1e-6, 1e-3
UNCALIBRATED = 2.0  # the slope where no tree could be held out
MOST_PAIRS = 2**15  # of a held-out tree and a class, in one fold
MOST_VALUES = 2**23


class HeldOut(NamedTuple):
    classes: NDArray[Any]
    margins: NDArray[np.float64]
    y: NDArray[Any]
    weights: NDArray[np.float64]


def rows_at_once(machines: Machines) -> int:
    return max(1, MOST_VALUES // len(machines.intercepts))


def margins_of(machines: Machines, values: NDArray[np.float64]) -> NDArray[np.float64]:
    rows = np.arange(len(values))[:, np.newaxis]
    winners = machines.classes.searchsorted(machines.choose(values))[:, np.newaxis]
    if machines.pairwise:
        n_classes = len(machines.classes)
        duels = np.zeros((n_classes, n_classes), np.int64)
        duels[np.triu_indices(n_classes, 1)] = np.arange(values.shape[1])
        signs = np.sign(winners - np.arange(n_classes))
        margins = signs * values[rows, (duels + duels.T)[winners[:, 0]]]
    else:
        scores = np.hstack([0 * values, values]) if len(machines.classes) == 2 else values
        margins = scores - scores[rows, winners]
    margins = np.minimum(margins, -LEAST_MARGIN)
    margins[rows, winners] = 0
    return margins


def margins_in(
    gram: NDArray[np.float64], machines: Machines, rows: Any, columns: Any, workers: Workers
) -> NDArray[np.float64]:
    """The margins of some rows of a matrix, whose `columns` are the machines' training rows."""
    # As if each machine had a class of its own, the verdict's scores are the values themselves.
    apart = replace(machines, classes=np.arange(len(machines.intercepts)), pairwise=False)
    parts = np.array_split(rows, -(-len(rows) // rows_at_once(machines)))
    verdicts = (judge([apart], gram, part, columns, workers)[0] for part in parts)
    return np.vstack([margins_of(machines, verdict.scores) for verdict in verdicts])


def enough_to_calibrate(test: NDArray[Any], n_classes: int) -> NDArray[Any]:
    return test[:: 1 + len(test) * n_classes // MOST_PAIRS]


def fit_slope(folds: Iterable[HeldOut]) -> float:
    """Under the softmax, the true class against any other is a logistic regression on their gap."""
    gaps, weights = [np.empty(0)], [np.empty(0)]
    for classes, margins, y, of_trees in folds:
        true = y[:, np.newaxis] == classes
        known = true.any(axis=1)
        margins, true = margins[known], true[known]
        gaps.append((margins[true][:, np.newaxis] - margins)[~true])
        weights.append(np.repeat(of_trees[known], len(classes) - 1))
    gap, weight = np.concatenate(gaps), np.concatenate(weights)
    if not weight.any():
        return UNCALIBRATED
    model = LogisticRegression(C=10, fit_intercept=False, solver="newton-cholesky")
    both_ways = np.concatenate([gap, -gap])[:, np.newaxis]
    model.fit(both_ways, np.repeat([1, 0], len(gap)), np.tile(weight / weight.mean(), 2) / 2)
    return max(LEAST_SLOPE, float(model.coef_[0, 0]))


def probabilities(margins: NDArray[np.float64], slope: float) -> NDArray[np.float64]:
    return softmax(slope * margins, axis=1) if len(margins) else margins
