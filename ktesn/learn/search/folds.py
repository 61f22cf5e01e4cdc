"""Scoring what models say of held-out trees, with scikit-learn's scorers."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from ktesn.learn.svm.machines import Verdict

Split = tuple[NDArray[Any], NDArray[Any]]  # the training trees, and the held-out ones


class Decided(ClassifierMixin, BaseEstimator):
    """What a scorer needs of a classifier, where X numbers the trees of a verdict."""

    def __init__(self, verdict: Verdict) -> None:
        self.verdict = verdict
        self.classes_ = verdict.classes

    def decision_function(self, X: NDArray[np.int64]) -> NDArray[np.float64]:
        return self.verdict.scores[X]

    def predict(self, X: NDArray[np.int64]) -> NDArray[Any]:
        return self.verdict.predictions[X]


class Predicted(RegressorMixin, BaseEstimator):
    """The same for a regressor."""

    def __init__(self, values: NDArray[np.float64]) -> None:
        self.values = values

    def predict(self, X: NDArray[np.int64]) -> NDArray[np.float64]:
        return self.values[X]


def weighing(sample_weight: Any) -> dict[str, Any]:
    """A scorer's keywords. A plain function need not take weights."""
    return {} if sample_weight is None else {"sample_weight": sample_weight}


class Folds(NamedTuple):
    y: NDArray[Any]
    weights: NDArray[np.float64]
    splits: list[Split]
    weighted: bool  # whether the user gave the weights

    def score(self, scorer: Any, said: Decided | Predicted, fold: int) -> float:
        test = self.splits[fold][1]
        weights = self.weights[test] if self.weighted else None
        return scorer(said, np.arange(len(test)), self.y[test], **weighing(weights))


def results_table(settings: list[dict[str, Any]], scores: NDArray[np.float64]) -> dict[str, Any]:
    """scikit-learn's `cv_results_`, from a row of scores for each setting."""
    results: dict[str, Any] = {"params": settings}
    for index, setting in enumerate(settings):
        for name, value in setting.items():
            if f"param_{name}" not in results:
                results[f"param_{name}"] = np.ma.masked_all(len(settings), object)
            results[f"param_{name}"][index] = value
    results |= {f"split{i}_test_score": column for i, column in enumerate(scores.T)}
    scored = scores[:, ~np.isnan(scores).all(axis=0)]  # a fold may be beyond the scorer
    scored = scored if scored.size else np.full((len(settings), 1), np.nan)
    means = results["mean_test_score"] = scored.mean(axis=1)
    results["std_test_score"] = scored.std(axis=1)
    results["rank_test_score"] = rankdata(np.nan_to_num(-means, nan=np.inf), "min")
    return results
