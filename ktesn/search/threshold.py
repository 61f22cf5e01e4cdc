"""For two classes: the decision value at which to divide them, fitted on held-out trees."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

from ktesn._utils.constraints import Floats
from ktesn.search.scoring import Scorer, mean_scores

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
    """The threshold with the best mean score, and each fold's score with it."""

    def score(threshold: float, fold: DecisionValues) -> float:
        try:
            return scorer(_Threshold(classes, threshold), *fold, None)
        except ValueError:  # the scorer may need both classes
            return np.nan

    values, y, _ = map(np.concatenate, zip(*folds, strict=True))
    # The best threshold lies among the decision values of the rarer class.
    rarer = min((values[y == each] for each in np.unique(y)), key=len)
    quantiles = np.quantile(rarer, np.linspace(0, 1, N_THRESHOLDS))
    thresholds = sorted([0.0, *quantiles.tolist()], key=abs)
    scores = np.array([[score(threshold, fold) for fold in folds] for threshold in thresholds])
    best = int(np.nan_to_num(mean_scores(scores), nan=-np.inf).argmax())
    return thresholds[best], scores[best]
