"""A grid search that computes each Gram matrix once."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import check_scoring
from sklearn.model_selection import ParameterGrid, check_cv
from sklearn.utils.validation import check_is_fitted
from tqdm import tqdm

from ktesn._utils.checks import check_integer
from ktesn._utils.workers import Workers
from ktesn.kernels.base import TakesTrees, TreeKernel, training_forest
from ktesn.learn.machines import Verdict
from ktesn.learn.problem import merge, training_parts
from ktesn.learn.svc import TreeSVC
from ktesn.learn.targets import classes_of, weights_of
from ktesn.trees import Forest


class _Decided(ClassifierMixin, BaseEstimator):
    """What a scorer needs of a classifier, where X numbers the trees of a verdict."""

    def __init__(self, verdict: Verdict) -> None:
        self.verdict = verdict
        self.classes_ = verdict.classes

    def decision_function(self, X: NDArray[np.int64]) -> NDArray[np.float64]:
        return self.verdict.scores[X]

    def predict(self, X: NDArray[np.int64]) -> NDArray[Any]:
        return self.verdict.predictions[X]


class _SharedGram(NamedTuple):
    """One kernel's Gram matrix of the distinct trees, for all folds and all other parameters."""

    kernel: TreeKernel
    groups: NDArray[Any]  # each tree's row and column
    matrix: NDArray[np.float64]


def _shared_gram(model: TreeSVC, forest: Forest, n_jobs: int | None) -> _SharedGram:
    kernel = model._new_kernel()
    own = {"n_jobs": kernel.n_jobs, "progress": kernel.progress}
    groups = kernel.set_params(n_jobs=n_jobs, progress=False).fit(forest).engine_.groups(forest)
    matrix = kernel(forest[np.unique(groups, return_index=True)[1]])
    return _SharedGram(kernel.set_params(**own), groups, matrix)


def _alike(candidates: list[dict[str, Any]], matters: Callable[[str], bool]) -> list[list[int]]:
    """The candidates' indices, grouped by the parameters that matter."""
    groups: dict[Any, list[int]] = {}
    for index, candidate in enumerate(candidates):
        # Values may be mappings or kernels; a grid hands out the very objects that it was given.
        key = [
            (name, value if isinstance(value, int | float | str) else id(value))
            for name, value in sorted(candidate.items())
            if matters(name)
        ]
        groups.setdefault(tuple(key), []).append(index)
    return list(groups.values())


def _weighing(sample_weight: Any) -> dict[str, Any]:
    """A scorer's keywords. A plain function need not take weights."""
    return {} if sample_weight is None else {"sample_weight": sample_weight}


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
    refit : bool or callable, default=True
        Train the best candidate on all the trees, so that the search can predict. A callable
        takes `cv_results_` and returns the index of the candidate to count as best.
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
        refit: bool | Callable[[dict[str, Any]], int] = True,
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
        models = [self._model(candidate) for candidate in candidates]
        weights = weights_of(forest, sample_weight)

        scores = np.empty((len(candidates), len(splits)))
        paths = _alike(candidates, lambda name: name != "C")
        with (
            tqdm(total=scores.size, unit="fit", disable=not self.progress) as bar,
            Workers(self.n_jobs) as workers,
        ):
            for sharing in _alike(candidates, lambda name: name.startswith("kernel")):
                gram = None  # one matrix is held at a time
                gram = _shared_gram(models[sharing[0]], forest, self.n_jobs)
                for path in (path for path in paths if path[0] in sharing):
                    model, costs = models[path[0]], [models[index].C for index in path]
                    problems = training_parts(gram.groups, y, weights, model.class_weight, splits)
                    tested = [gram.groups[test] for _, test in splits]
                    folds = model._solver().validate(gram.matrix, problems, tested, costs, workers)
                    for fold, verdicts in enumerate(folds):
                        test = splits[fold][1]
                        weighing = _weighing(None if sample_weight is None else weights[test])
                        scores[path, fold] = [
                            self.scorer_(_Decided(each), np.arange(len(test)), y[test], **weighing)
                            for each in verdicts
                        ]
                        bar.update(len(path))
        self._record(candidates, scores)

        self.__dict__.pop("best_estimator_", None)
        if self.refit:
            best = models[self.best_index_]
            if gram is not None and self.best_index_ in sharing:
                problem = merge(gram.groups, y, weights, best.class_weight)
                self.best_estimator_ = best._fit_gram(gram.kernel, forest, gram.matrix, problem)
            else:
                del gram
                self.best_estimator_ = best.fit(forest, y, sample_weight)
        return self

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
        best = self.refit(results) if callable(self.refit) else ranks.argmin()
        self.best_index_ = check_integer("the index from refit", best, 0, len(candidates) - 1)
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
        return self.scorer_(best, X, y, **_weighing(sample_weight))
