"""For two classes: the decision value at which to divide them, fitted on held-out trees."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

from ktesn._utils.constraints import Floats
from ktesn.search.scoring import Scorer

N_THRESHOLDS = 24


class DecisionValues(NamedTuple):
    """One fold's held-out trees."""

    values: Floats
    y: NDArray[Any]
    weights: Floats


class _Threshold(ClassifierMixin, BaseEstimator):
    """A classifier of decision values, which is all that a scorer of classes needs."""

    def __init__(self, classes: NDArray[Any], threshold: float) -> None:
        self.classes_, self.threshold = classes, threshold

    def predict(self, values: Floats) -> NDArray[Any]:
        return self.classes_[(values > self.threshold).astype(int)]


def best_threshold(
    folds: Sequence[DecisionValues], classes: NDArray[Any], scorer: Scorer
) -> tuple[float, Floats]:
    """The threshold that scores best on all folds together, and each fold's score with it."""

    def score(threshold: float, fold: DecisionValues) -> float:
        try:
            return scorer(_Threshold(classes, threshold), *fold, None)
        except ValueError:  # the scorer may need both classes
            return np.nan

    pooled = DecisionValues(*map(np.concatenate, zip(*folds, strict=True)))
    thresholds = sorted([0.0, *_thresholds(pooled.values, pooled.y)], key=abs)
    scores = [score(threshold, pooled) for threshold in thresholds]
    best = thresholds[int(np.nan_to_num(scores, nan=-np.inf).argmax())]
    return best, np.array([score(best, fold) for fold in folds])


def _thresholds(values: Floats, y: NDArray[Any]) -> list[float]:
    """Midway between neighbouring values, throughout the range of those of the rarer class."""
    distinct = np.unique(values)
    midpoints = (distinct[1:] + distinct[:-1]) / 2
    gaps = np.concatenate([distinct[:1] - 1, midpoints, distinct[-1:] + 1])
    rarer = min((values[y == each] for each in np.unique(y)), key=len)
    quantiles = np.quantile(rarer, np.linspace(0, 1, N_THRESHOLDS), method="lower")
    below = distinct.searchsorted(quantiles)
    return gaps[np.union1d(below, below[-1] + 1)].tolist()
