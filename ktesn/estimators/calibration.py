"""From the machines' outputs to probabilities.

The odds of one class against another are exp(slope · margin + the difference of their biases),
where the margin is their machine's value, or the difference of their outputs. All pairs share the
slope, and the biases are drawn towards 0, so a class needs no held-out trees of its own. A class's
probability is then 1 / (1 + the others' odds against it).
"""

from collections.abc import Callable, Iterable
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, softmax

from ktesn._utils.blas import blas_threads
from ktesn._utils.checks import LARGEST
from ktesn._utils.constraints import Between, Floats, Shape
from ktesn._utils.declared import Declared
from ktesn.estimators.svm.machines import Voting

LEAST_SLOPE = 1e-3
UNCALIBRATED = 2.0  # the slope where no tree could be held out
SLOPE_PENALTY = 0.1
MOST_LOG_ODDS = 300
MOST_PAIRS = 2**15  # of a held-out tree and a class, in one fold
MOST_OUTPUTS = 2**22


class PairwiseMargins(NamedTuple):
    """The margins of held-out trees' true classes over each other class."""

    margins: Floats
    winners: NDArray[np.int64]
    losers: NDArray[np.int64]
    weights: Floats

    @classmethod
    def of(
        cls,
        voting: Voting,
        outputs_of: Callable[[slice], Any],
        y: Any,
        weights: Any,
        classes: Any,
    ) -> Self:
        """From the outputs of enough held-out trees. The fold may know only some `classes`."""
        n_classes, numbers = len(voting.classes), classes.searchsorted(voting.classes)
        most = min(MOST_PAIRS // n_classes, MOST_OUTPUTS // voting.n_machines)
        some = slice(None, None, 1 + len(y) // max(1, most))
        outputs, y, weights = outputs_of(some), y[some], weights[some]
        trees, true = np.nonzero(y[:, np.newaxis] == voting.classes)
        others = (true[:, np.newaxis] + np.arange(1, n_classes)) % n_classes
        trees, true = np.broadcast_arrays(trees[:, np.newaxis], true[:, np.newaxis], others)[:2]
        if voting.pairwise:
            machine_of = np.zeros((n_classes, n_classes), np.int64)
            machine_of[np.triu_indices(n_classes, 1)] = np.arange(outputs.shape[1])
            margins = (
                np.sign(others - true) * outputs[trees, (machine_of + machine_of.T)[true, others]]
            )
        else:
            scores = _by_class(outputs)
            margins = scores[trees, true] - scores[trees, others]
        return cls(*map(np.ravel, (margins, numbers[true], numbers[others], weights[trees])))


class Calibration(Declared):
    slope: Annotated[float, Between(LEAST_SLOPE, LARGEST)]
    biases: Annotated[Floats, Shape(None), Between(-1e6, 1e6)]  # one for each class

    @classmethod
    def fit(cls, folds: Iterable[PairwiseMargins], n_classes: int) -> Self:
        """A logistic regression on the margins."""
        joined = [np.concatenate(column) for column in zip(*folds, strict=True)]
        if not joined or not joined[-1].any():
            return cls(UNCALIBRATED, np.zeros(n_classes))
        margins, winners, losers, weights = joined
        weights = weights / weights.mean()
        # One tree has a margin over every other class, so its evidence for a bias repeats.
        penalties = np.append(np.full(n_classes, n_classes - 1.0), SLOPE_PENALTY)

        def loss(point: Floats) -> tuple[float, Floats]:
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

    def probabilities(self, voting: Voting, outputs: Floats) -> Floats:
        if not voting.pairwise:
            return softmax(self.slope * _by_class(outputs) + self.biases, axis=1)
        first, second = voting.pairs()
        logarithms = self.slope * outputs + (first - second) @ self.biases
        odds = np.exp(np.clip(logarithms, -MOST_LOG_ODDS, MOST_LOG_ODDS))
        probabilities = 1 / (1 + (1 / odds) @ first + odds @ second)
        return probabilities / probabilities.sum(axis=1, keepdims=True)


def _by_class(outputs: Floats) -> Floats:
    return np.hstack([0 * outputs, outputs]) if outputs.shape[1] == 1 else outputs


def with_winners_highest(winners: NDArray[Any], probabilities: Floats) -> Floats:
    """Where votes and odds disagree, raise the predicted class just above the likeliest."""
    probabilities[np.arange(len(winners)), winners] = probabilities.max(axis=1) * (1 + 1e-12)
    return probabilities / probabilities.sum(axis=1, keepdims=True)


def in_batches(rows: NDArray[Any], voting: Voting) -> list[NDArray[Any]]:
    """The rows in batches, so that memory does not grow with the trees times the machines."""
    return np.array_split(rows, 1 + len(rows) * voting.n_machines // MOST_OUTPUTS)
