"""Scoring what models say of held-out trees, with scikit-learn's scorers or within groups."""

import inspect
import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn.base import is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import accuracy_score, check_scoring, r2_score
from sklearn.utils import Tags, get_tags

RANKINGS = "map", "mrr"
N_ORDERS = 10
METHODS = "predict", "decision_function", "predict_proba", "predict_log_proba"


class FoldModel:
    """A fold's model, as a scorer sees it.

    Its answers for the held-out trees come from `held`, which took them from the search's matrix.
    The model itself is trained only if a scorer asks for anything else.
    """

    def __init__(self, like: Any, trees: Any, held: Any, train: Callable[[], Any]) -> None:
        self._like, self._trees, self._held, self._trained = like, trees, held, cache(train)

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self._like)

    def _answer(self, method: str, X: Any) -> Any:
        if X is self._trees:
            return getattr(self._held, method)()
        model = self._trained()
        if method == "predict_proba":  # only the fold knows how to calibrate
            return self._held.predict_proba(model.outputs(model.read(X)))
        return getattr(model, method)(X)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or (name in METHODS and not hasattr(self._held, name)):
            raise AttributeError(name)
        if name in METHODS:
            method = partial(self._answer, name)
            method.__name__ = name  # type: ignore[attr-defined]  # scorers look at it
            return method
        return getattr(self._held if name == "classes_" else self._trained(), name)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        metric = accuracy_score if is_classifier(self) else r2_score
        return metric(y, self.predict(X), sample_weight=sample_weight)


class _CommonestClass(DummyClassifier):
    def decision_function(self, X: Any) -> NDArray[np.float64]:
        probabilities = self.predict_proba(X)
        return probabilities[:, 1] if len(self.classes_) == 2 else probabilities


def constant_model(y: NDArray[Any], weights: Any, classifies: bool) -> Any:
    """A model that always gives the commonest class, or the mean."""
    return (_CommonestClass if classifies else DummyRegressor)().fit(y, y, weights)


def ranking_score(metric: str, relevant: NDArray[np.bool_], scores: Any, groups: Any) -> float:
    """The mean average precision or reciprocal rank, over the groups that have a relevant row.

    A row that ties with a relevant one counts as ahead of it.
    """
    if not relevant.any():
        return np.nan
    groups = np.unique(groups, return_inverse=True)[1]
    levels = rankdata(-np.asarray(scores), "dense").astype(np.int64)
    places = groups * (len(groups) + 1) + levels
    wanted, starts = places[relevant], (places - levels)[relevant]

    def ahead(others: NDArray[np.int64]) -> NDArray[np.int64]:
        return others.searchsorted(wanted, "right") - others.searchsorted(starts)

    hits, misses = ahead(np.sort(wanted)), ahead(np.sort(places[~relevant]))
    owners = np.unique(starts, return_inverse=True)[1]
    if metric == "map":
        return float(np.mean(np.bincount(owners, hits / (hits + misses)) / np.bincount(owners)))
    best = np.zeros(owners.max() + 1)
    np.maximum.at(best, owners, 1 / (1 + misses))
    return float(best.mean())


def relevant_target(y: NDArray[Any]) -> Any:
    targets = np.unique(y)
    if y.ndim != 1 or len(targets) != 2:
        raise ValueError(
            f"a ranking needs two targets, the later for the relevant rows, not {len(targets)}"
        )
    return targets[1]


def _r2_of_all(y: NDArray[Any], weights: NDArray[np.float64]) -> Callable[..., float]:
    """R² against each target's variance over all the trees.

    A fold's own variance may be tiny for a skewed target, and would then swamp the mean.
    """
    variances = np.average(np.square(y - np.average(y, 0, weights)), 0, weights)
    scales = np.divide(1, variances, out=np.zeros_like(variances), where=np.ptp(y, 0) > 0)

    def r2(model: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        errors = np.average(np.square(model.predict(X) - y), 0, sample_weight)
        return 1 - float(np.mean(errors * scales))

    return r2


def _accuracy(model: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    """Accuracy without scikit-learn's checks, which would take a tenth of the search."""
    return np.average(model.predict(X) == y, weights=sample_weight)


class Scorer:
    """A user's `scoring`, for these targets. `weights` is None unless the user gave them."""

    def __init__(self, estimator: Any, scoring: Any, y: Any, weights: Any, groups: Any) -> None:
        if isinstance(scoring, list | tuple | set | dict):
            raise ValueError("scoring must be one metric")
        default = "accuracy" if is_classifier(estimator) else "r2"
        self.name = scoring if isinstance(scoring, str) else "score" if scoring else default
        self.ranks, self.weighted = self.name in RANKINGS, weights is not None
        if self.ranks:
            if groups is None:
                raise ValueError(f"{self.name} ranks within groups, so fit needs groups")
            self.relevant = relevant_target(y)
        elif scoring:
            self.function = check_scoring(estimator, scoring)
            inner = getattr(self.function, "_score_func", self.function)
            if self.weighted and "sample_weight" not in inspect.signature(inner).parameters:
                self.weighted = False
                warnings.warn(
                    f"{scoring} takes no sample_weight, so trees score alike", stacklevel=3
                )
        else:
            self.function = _accuracy if default == "accuracy" else _r2_of_all(y, weights)

    def __call__(self, model: Any, X: Any, y: Any, weights: Any, groups: Any) -> float:
        if self.ranks:
            scores = getattr(model, "decision_function", model.predict)(X)
            # Ties count against a model, but one that ranks nothing is as good as chance.
            orders = [scores] if np.ptp(scores) else np.random.RandomState(0).rand(N_ORDERS, len(y))
            relevant = y == self.relevant
            return float(
                np.mean([ranking_score(self.name, relevant, each, groups) for each in orders])
            )
        return self.function(model, X, y, **({"sample_weight": weights} if self.weighted else {}))

    @property
    def sees_only_classes(self) -> bool:
        """Whether it is one of scikit-learn's scorers of predicted classes, such as "f1"."""
        return getattr(getattr(self, "function", None), "_response_method", None) == "predict"


def _scored_folds(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """Without the folds on which no candidate has a score, as the scorer may need every class."""
    scored = scores[:, ~np.isnan(scores).all(axis=0)]
    return scored if scored.size else np.full((len(scores), 1), np.nan)


def mean_scores(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each candidate's mean, from a row of scores for each candidate."""
    return _scored_folds(scores).mean(axis=1)


def results_table(candidates: list[dict[str, Any]], scores: NDArray[np.float64]) -> dict[str, Any]:
    """scikit-learn's `cv_results_`, from a row of scores for each candidate."""
    results: dict[str, Any] = {"params": candidates}
    for index, candidate in enumerate(candidates):
        for name, value in candidate.items():
            if f"param_{name}" not in results:
                results[f"param_{name}"] = np.ma.masked_all(len(candidates), object)
            results[f"param_{name}"][index] = value
    results |= {f"split{i}_test_score": column for i, column in enumerate(scores.T)}
    means = results["mean_test_score"] = mean_scores(scores)
    results["std_test_score"] = _scored_folds(scores).std(axis=1)
    results["rank_test_score"] = rankdata(np.nan_to_num(-means, nan=np.inf), "min")
    return results
