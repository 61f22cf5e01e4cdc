"""A grid search that computes each Gram matrix once."""

import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import check_scoring
from sklearn.model_selection import ParameterGrid, check_cv
from sklearn.utils.validation import check_is_fitted
from tqdm import tqdm

from ktesn._utils.workers import Workers
from ktesn.kernels.base import TakesTrees, training_forest
from ktesn.learn.machines import Machines, merge
from ktesn.learn.svc import TreeSVC
from ktesn.learn.targets import classes_of, weights_of
from ktesn.trees import Forest

Split = tuple[NDArray[np.int64], NDArray[np.int64]]


class _Decided(ClassifierMixin, BaseEstimator):
    """What a scorer needs of a classifier, where X is the machines' decision values."""

    def __init__(self, machines: Machines) -> None:
        self.machines = machines
        self.classes_ = machines.classes

    def decision_function(self, X: NDArray[np.float64]) -> NDArray[np.float64]:
        return self.machines.by_class(X)

    def predict(self, X: NDArray[np.float64]) -> NDArray[Any]:
        return self.machines.choose(X)


class _SharedGram:
    """One kernel's Gram matrix of the distinct trees, for all folds and all other parameters."""

    def __init__(self, model: TreeSVC, forest: Forest, n_jobs: int | None) -> None:
        kernel = model._new_kernel().set_params(n_jobs=n_jobs, progress=False).fit(forest)
        self.groups = kernel.engine_.groups(forest)
        self.matrix = kernel(forest[np.unique(self.groups, return_index=True)[1]])

    def decide(
        self, model: TreeSVC, y: NDArray[Any], weights: NDArray[np.float64], split: Split
    ) -> tuple[_Decided, NDArray[np.float64]]:
        train, test = split
        problem = merge(self.groups[train], y[train], weights[train], model.class_weight)
        rows = self.groups[train][problem.samples]
        machines = model._solve(self.matrix[np.ix_(rows, rows)], problem)
        tested, places = np.unique(self.groups[test], return_inverse=True)
        values = (machines.weights.T @ self.matrix[np.ix_(rows, tested)]).T + machines.intercepts
        return _Decided(machines), values[places]


def _by_kernel(candidates: list[dict[str, Any]]) -> Iterator[list[int]]:
    """The candidates' indices, grouped by their kernel's parameters."""
    groups: dict[Any, list[int]] = {}
    for index, candidate in enumerate(candidates):
        # Values may be mappings or kernels; a grid hands out the very objects that it was given.
        key = [
            (name, value if isinstance(value, int | float | str) else id(value))
            for name, value in sorted(candidate.items())
            if name.startswith("kernel")
        ]
        groups.setdefault(tuple(key), []).append(index)
    return iter(groups.values())


class GramSearchCV(TakesTrees, ClassifierMixin, BaseEstimator):
    """A grid search over a `TreeSVC` that computes each Gram matrix once, for all folds and C.

    Each kernel is fitted on all the trees, without their classes. For KTESN that fixes only D,
    so with `max_degree` given the scores are those of scikit-learn's GridSearchCV.

    Parameters
    ----------
    estimator : TreeSVC
    param_grid : dict or list of dicts
        As for GridSearchCV, such as ``{"kernel__epsilon": [0.1, 0.2], "C": [1, 10]}``.
    scoring : str or scorer, optional
        A scikit-learn scorer of predictions or decision values; by default accuracy.
    cv : int, splitter or iterable of splits, optional
        By default five stratified folds.
    n_jobs : int, optional
        Threads, for the kernel and for the machines; by default every CPU.
    refit : bool, default=True
        Train the best candidate on all the trees, so that the search can predict.
    progress : bool, default=False
        Show a progress bar on standard error.

    Attributes
    ----------
    cv_results_ : dict
        `params`, `param_<name>`, `split<i>_test_score`, `mean_test_score`, `std_test_score` and
        `rank_test_score`, with an entry for each candidate.
    best_params_, best_score_, best_index_, best_estimator_, n_splits_
        As in GridSearchCV.
    """

    def __init__(
        self,
        estimator: TreeSVC,
        param_grid: Any,
        *,
        scoring: Any = None,
        cv: Any = None,
        n_jobs: int | None = None,
        refit: bool = True,
        progress: bool = False,
    ) -> None:
        self.estimator = estimator
        self.param_grid = param_grid
        self.scoring = scoring
        self.cv = cv
        self.n_jobs = n_jobs
        self.refit = refit
        self.progress = progress

    def _model(self, candidate: dict[str, Any]) -> TreeSVC:
        model = clone(self.estimator).set_params(**clone(candidate, safe=False))
        model._check_parameters()
        return model

    def fit(self, X: Any, y: Any = None, *, groups: Any = None, sample_weight: Any = None) -> Self:
        """Search. `groups` goes to the splitter; `sample_weight` weighs training and scoring."""
        if not isinstance(self.estimator, TreeSVC):
            raise ValueError(f"estimator must be a TreeSVC, not {self.estimator!r}")
        if isinstance(self.scoring, list | tuple | set | dict):
            raise ValueError("scoring must be one metric")
        forest = training_forest(X)
        y = classes_of(forest, y)
        splits = list(check_cv(self.cv, y, classifier=True).split(forest, y, groups))
        candidates = list(ParameterGrid(self.param_grid))
        self.scorer_ = check_scoring(self.estimator, self.scoring or "accuracy")

        scores = np.empty((len(candidates), len(splits)))
        with tqdm(total=scores.size, unit="fit", disable=not self.progress) as bar:
            for indices in _by_kernel(candidates):
                models = [self._model(candidates[index]) for index in indices]
                scores[indices] = self._score(models, forest, y, sample_weight, splits, bar)
        self._record(candidates, scores)
        self.__dict__.pop("best_estimator_", None)
        if self.refit:
            self.best_estimator_ = self._model(self.best_params_).fit(forest, y, sample_weight)
        return self

    def _score(
        self,
        models: list[TreeSVC],
        forest: Forest,
        y: NDArray[Any],
        sample_weight: Any,
        splits: list[Split],
        bar: tqdm,
    ) -> NDArray[np.float64]:
        """The scores of models that have one kernel: a row a model, a column a split."""
        weights = weights_of(forest, sample_weight)
        gram = _SharedGram(models[0], forest, self.n_jobs)

        def score(task: tuple[TreeSVC, Split]) -> float:
            model, (_, test) = task
            weighing = {} if sample_weight is None else {"sample_weight": weights[test]}
            result = self.scorer_(*gram.decide(model, y, weights, task[1]), y[test], **weighing)
            bar.update()
            return result

        with Workers(self.n_jobs) as workers:
            tasks = [(model, split) for model in models for split in splits]
            return np.reshape(workers.map(score, tasks, math.inf), (len(models), len(splits)))

    def _record(self, candidates: list[dict[str, Any]], scores: NDArray[np.float64]) -> None:
        results: dict[str, Any] = {"params": candidates}
        for index, candidate in enumerate(candidates):
            for name, value in candidate.items():
                if f"param_{name}" not in results:
                    results[f"param_{name}"] = np.ma.masked_all(len(candidates), object)
                results[f"param_{name}"][index] = value
        results |= {f"split{i}_test_score": column for i, column in enumerate(scores.T)}
        means = results["mean_test_score"] = scores.mean(axis=1)
        if np.isnan(means).all():
            raise ValueError("no candidate has a score; does every fold hold each class?")
        results["std_test_score"] = scores.std(axis=1)
        ranks = results["rank_test_score"] = rankdata(np.nan_to_num(-means, nan=np.inf), "min")
        self.cv_results_, self.n_splits_ = results, scores.shape[1]
        self.best_index_ = int(ranks.argmin())
        self.best_params_, self.best_score_ = candidates[self.best_index_], means[self.best_index_]

    def _best(self) -> TreeSVC:
        check_is_fitted(self)
        if not hasattr(self, "best_estimator_"):
            raise NotFittedError("only a search with refit=True has a model to predict with")
        return self.best_estimator_

    @property
    def classes_(self) -> NDArray[Any]:
        """The classes, sorted."""
        return self._best().classes_

    def predict(self, X: Any) -> NDArray[Any]:
        """The best model's predictions."""
        return self._best().predict(X)

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """The best model's decision values."""
        return self._best().decision_function(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The best model's score, by `scoring`."""
        best = self._best()
        return self.scorer_(best, X, y, sample_weight=sample_weight)
