"""A grid search that computes each Gram matrix once."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import check_scoring
from sklearn.model_selection import ParameterGrid, check_cv
from sklearn.utils.validation import check_is_fitted
from tqdm import tqdm

from ktesn._utils.checks import check_integer, is_integer
from ktesn._utils.memory import available_bytes
from ktesn._utils.workers import Workers
from ktesn.kernels.algebra import Combination
from ktesn.kernels.base import TakesTrees, TreeKernel, training_forest
from ktesn.kernels.wrapping import kernel_or_default
from ktesn.learn.readouts.svc import TreeSVC
from ktesn.learn.search.folds import Decided, Folds, results_table, weighing
from ktesn.learn.search.grams import CHEAP, Grams, identity
from ktesn.learn.svm.problem import merge
from ktesn.learn.targets import classes_of, weights_of
from ktesn.pairsum import new_matrix
from ktesn.pairsum.tiling import first_places
from ktesn.trees import Forest


class _SharedGram(NamedTuple):
    """One kernel's Gram matrix of the distinct trees, for all folds and all other parameters."""

    candidates: list[int]
    groups: NDArray[Any]  # each tree's row and column
    matrix: NDArray[np.float64]
    kernel: TreeKernel | None = None  # fitted, if it made the matrix itself


def _of_the_kernel(name: str) -> bool:
    return name.startswith("kernel")


def _is_cheap(name: str) -> bool:
    return _of_the_kernel(name) and name.rpartition("__")[2] in CHEAP


def _family_grams(
    models: list[TreeSVC], family: list[list[int]], forest: Forest, workers: Workers
) -> Iterator[_SharedGram]:
    """A matrix for each list of candidates. Their kernels differ only in cheap parameters."""
    kernel = models[family[0][0]]._new_kernel().fit(forest)
    groups = kernel.engine_.groups(forest)
    distinct = forest[first_places(groups)]
    nested = [value for value in kernel.get_params().values() if isinstance(value, TreeKernel)]
    n_plain = sum(not isinstance(each, Combination) for each in [kernel, *nested])
    if len(family) == 1 or 8 * (n_plain + 2) * len(distinct) ** 2 > available_bytes():
        matrix = new_matrix(len(distinct), len(distinct))  # without sharing, one is enough
        for sharing in family:
            if sharing is not family[0]:
                kernel = models[sharing[0]]._new_kernel().fit(forest)
            kernel.engine_.gram(distinct, distinct, workers, matrix)
            yield _SharedGram(sharing, groups, matrix, kernel)
        return

    def cheap_values(sharing: list[int]) -> dict[str, Any]:
        values = kernel_or_default(models[sharing[0]].kernel).get_params()
        return {name: value for name, value in values.items() if _is_cheap(f"kernel__{name}")}

    def depths(sharing: list[int]) -> list[int]:
        values = (value for name, value in cheap_values(sharing).items() if name.endswith("depth"))
        return [value if is_integer(value) else -1 for value in values]

    grams = Grams(distinct, forest, n_plain, workers)
    for sharing in sorted(family, key=depths):
        yield _SharedGram(sharing, groups, grams(kernel.set_params(**cheap_values(sharing))))


def _alike(candidates: list[dict[str, Any]], matters: Callable[[str], bool]) -> list[list[int]]:
    """The candidates' indices, grouped by the parameters that matter."""
    groups: dict[Any, list[int]] = {}
    for index, candidate in enumerate(candidates):
        key = [(name, identity(candidate[name])) for name in sorted(candidate) if matters(name)]
        groups.setdefault(tuple(key), []).append(index)
    return list(groups.values())


class GramSearchCV(TakesTrees, ClassifierMixin, BaseEstimator):
    """A grid search over a `TreeSVC` that computes each Gram matrix once, for all folds and C.

    Kernels that differ only in `gamma`, `depth` or a weight also share their work. Each kernel is
    fitted on all the trees, without their classes. For KTESN that fixes D, the IDF and an automatic
    epsilon. Where none of those is in use, the scores are those of scikit-learn's GridSearchCV.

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
        data = Folds(y, weights, splits, weighted=sample_weight is not None)

        scores = np.empty((len(candidates), len(splits)))
        paths = _alike(candidates, lambda name: name != "C")
        kernels = _alike(candidates, _of_the_kernel)
        gram = None
        with (
            tqdm(total=scores.size, unit="fit", disable=not self.progress) as bar,
            Workers(self.n_jobs) as workers,
        ):
            for related in _alike(candidates, lambda n: _of_the_kernel(n) and not _is_cheap(n)):
                gram = None  # so that the last matrix is gone before the next is made
                family = [sharing for sharing in kernels if sharing[0] in related]
                for gram in _family_grams(models, family, forest, workers):
                    for path in (path for path in paths if path[0] in gram.candidates):
                        model, costs = models[path[0]], [models[index].C for index in path]
                        folds = model._validate(gram.matrix, gram.groups, data, costs, workers)
                        for fold, verdicts in enumerate(folds):
                            scores[path, fold] = [
                                data.score(self.scorer_, Decided(each), fold) for each in verdicts
                            ]
                            bar.update(len(path))
        self._record(candidates, scores)

        self.__dict__.pop("best_estimator_", None)
        if self.refit:
            best = models[self.best_index_]
            if gram and gram.kernel is not None and self.best_index_ in gram.candidates:
                problem = merge(gram.groups, y, weights, best.class_weight)
                self.best_estimator_ = best._fit_gram(gram.kernel, forest, gram.matrix, problem)
            else:
                del gram
                self.best_estimator_ = best.fit(forest, y, sample_weight)
        return self

    def _record(self, candidates: list[dict[str, Any]], scores: NDArray[np.float64]) -> None:
        results = results_table(candidates, scores)
        means, ranks = results["mean_test_score"], results["rank_test_score"]
        if np.isnan(scores).any(axis=1).all():
            raise ValueError("no candidate has a score; does every fold hold each class?")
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
        return self.scorer_(best, X, y, **weighing(sample_weight))
