"""A grid search that computes each Gram matrix once."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import ParameterGrid
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted
from tqdm import tqdm

from ktesn._utils.checks import check_integer, is_integer
from ktesn._utils.memory import available_bytes
from ktesn._utils.workers import Workers
from ktesn.kernels import TreeKernel
from ktesn.kernels.base import TakesTrees, training_forest
from ktesn.learn.readouts.base import OnGram
from ktesn.learn.search.evaluator import Evaluator
from ktesn.learn.search.grams import identity
from ktesn.learn.search.sampling import cross_validation, given_splits, numbered_groups
from ktesn.learn.search.scoring import Scorer, results_table
from ktesn.learn.targets import Folds, weights_of
from ktesn.trees import Forest

CHEAP = "depth", "gamma", "normalize", "weight"  # kernels that differ in these alone share work
N_FOLDS = 5

Candidate = dict[str, Any]


def _of_the_kernel(name: str) -> bool:
    return name.startswith("kernel")


def _is_dear(name: str) -> bool:
    return _of_the_kernel(name) and name.rpartition("__")[2] not in CHEAP


def _alike(
    candidates: list[Candidate], among: Any, matters: Callable[[str], bool]
) -> list[list[int]]:
    """These candidates' indices, grouped by the parameters that matter."""
    groups: dict[Any, list[int]] = {}
    for index in among:
        own = candidates[index]
        key = [(name, identity(own[name]) if matters(name) else None) for name in sorted(own)]
        groups.setdefault(tuple(key), []).append(index)
    return list(groups.values())


def _depths(candidate: Candidate) -> list[int]:
    depths = (candidate[name] for name in sorted(candidate) if name.endswith("depth"))
    return [depth if is_integer(depth) else -1 for depth in depths]


def _but_dear(candidate: Candidate) -> Candidate:
    return {name: value for name, value in candidate.items() if not _is_dear(name)}


def _evaluator(
    model: OnGram, shares: bool, forest: Forest, folds: Folds, scorer: Scorer, workers: Workers
) -> Evaluator:
    """It keeps matrices only if several kernels share them, and there is room."""
    kernel = model._new_kernel(forest)
    rows = kernel._build(forest).groups(forest)
    n_kept = 1 + sum(isinstance(each, TreeKernel) for each in kernel.get_params().values())
    shares = shares and 8 * (n_kept + 2) * (int(rows.max()) + 1) ** 2 < available_bytes()
    return Evaluator(forest, rows, folds, scorer, n_kept * shares, kernel.dtype, workers)


class GramSearchCV(TakesTrees, BaseEstimator):
    """A grid search over a `TreeSVC` that computes each Gram matrix once, for all folds and C.

    Kernels that differ only in `gamma`, `depth` or a weight also share their work. What a kernel
    takes from its training trees alone, such as the IDF, comes from all the trees. Where it takes
    nothing, the scores are those of scikit-learn's GridSearchCV on the same folds.

    Parameters
    ----------
    estimator : TreeSVC
    param_grid : dict or list of dicts
        As for GridSearchCV, such as ``{"kernel__epsilon": [0.1, 0.2], "C": [1, 10]}``.
    scoring : str or scorer, optional
        As in scikit-learn, or "map" or "mrr" to rank within `groups`; by default accuracy.
    cv : int, splitter or iterable of splits, optional
        As in scikit-learn. By default five stratified folds, which keep equal trees together, and
        also `groups`.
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
        estimator: OnGram,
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

    def __sklearn_tags__(self) -> Tags:
        return (
            get_tags(self.estimator)
            if isinstance(self.estimator, OnGram)
            else super().__sklearn_tags__()
        )

    def _model(self, candidate: Candidate) -> Any:
        return clone(self.estimator).set_params(**clone(candidate, safe=False))

    def fit(self, X: Any, y: Any = None, *, groups: Any = None, sample_weight: Any = None) -> Self:
        """Search. `groups` goes to the splitter; `sample_weight` weighs training and scoring."""
        if not isinstance(self.estimator, OnGram):
            raise ValueError(f"estimator must be a TreeSVC, not {self.estimator!r}")
        forest = training_forest(X)
        y, weights = self.estimator._targets(forest, y), weights_of(forest, sample_weight)
        groups, classifies = forest.group_ids if groups is None else groups, is_classifier(self)
        if self.cv is None:
            splits = cross_validation(forest, y, N_FOLDS, classifies=classifies, groups=groups)
        else:
            splits = given_splits(self.cv, forest, y, groups, classifies=classifies)
        folds = Folds(y, weights, splits, numbered_groups(forest, groups))
        scorer = Scorer(self.estimator, self.scoring, y, sample_weight, groups)
        candidates = list(ParameterGrid(self.param_grid))
        penalty = self.estimator._penalty
        for candidate in candidates:
            self._model(candidate)._check_parameters()

        scores, evaluator = np.empty((len(candidates), len(splits))), None
        with (
            tqdm(total=scores.size, unit="fit", disable=not self.progress) as bar,
            Workers(self.n_jobs) as workers,
        ):
            for family in _alike(candidates, range(len(candidates)), _is_dear):
                family.sort(key=lambda index: _depths(candidates[index]))
                kernels = _alike(candidates, family, _of_the_kernel)
                model, evaluator = self._model(candidates[family[0]]), None  # frees its matrices
                evaluator = _evaluator(model, len(kernels) > 1, forest, folds, scorer, workers)
                for sharing in kernels:
                    for path in _alike(candidates, sharing, lambda name: name != penalty):
                        model.set_params(**_but_dear(candidates[path[0]]))
                        costs = [candidates[i].get(penalty, getattr(model, penalty)) for i in path]
                        scores[path] = evaluator.scores(model, costs)
                        bar.update(scores[path].size)
            if evaluator and np.isnan(scores).any(axis=1).all():
                raise evaluator.failure()
            self._record(candidates, scores)

            self.__dict__.pop("best_estimator_", None)
            if self.refit and evaluator and self.best_index_ in family:
                model.set_params(**_but_dear(self.best_params_))
                kernel = model._fitted_kernel(forest, y, shared=True)
                self.best_estimator_ = evaluator.fit(model, kernel)
            elif self.refit:
                del evaluator
                self.best_estimator_ = self._model(self.best_params_)._fit(forest, y, weights)
        return self

    def _record(self, candidates: list[dict[str, Any]], scores: NDArray[np.float64]) -> None:
        results = results_table(candidates, scores)
        means, ranks = results["mean_test_score"], results["rank_test_score"]
        self.cv_results_, self.n_splits_ = results, scores.shape[1]
        best = self.refit(results) if callable(self.refit) else ranks.argmin()
        self.best_index_ = check_integer("the index from refit", best, 0, len(candidates) - 1)
        self.best_params_, self.best_score_ = candidates[self.best_index_], means[self.best_index_]

    def _best(self) -> Any:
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

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> float:
        """The best model's score, by `scoring`. A ranking needs `groups`."""
        best, y = self._best(), np.asarray(y)
        return Scorer(best, self.scoring, y, sample_weight, groups)(
            best, X, y, sample_weight, groups
        )
