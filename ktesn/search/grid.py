"""A grid search that computes each Gram matrix once."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import KW_ONLY
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import ParameterGrid
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted
from tqdm import tqdm

from ktesn._utils.checks import check_integer, is_integer
from ktesn._utils.declared import internal
from ktesn._utils.memory import available_bytes
from ktesn._utils.workers import Workers
from ktesn.estimators.base import GramModel, TreeEstimator
from ktesn.estimators.targets import Folds, weights_of
from ktesn.kernels import TreeKernel
from ktesn.kernels.conventions import training_trees
from ktesn.kernels.default import kernel_or_default
from ktesn.search.evaluate import CrossValidation
from ktesn.search.matrices import identity
from ktesn.search.routing import RoutesGroups
from ktesn.search.scoring import Scorer, results_table
from ktesn.search.splits import cross_validation, given_splits, numbered_groups
from ktesn.trees import Dataset

CHEAP = "depth", "gamma", "normalize", "weight"  # kernels that differ in these alone share work
N_FOLDS = 5

Candidate = dict[str, Any]


def _of_the_kernel(name: str) -> bool:
    return name.startswith("kernel")


def _is_expensive(name: str) -> bool:
    """Whether a change of this parameter needs new matrices."""
    return _of_the_kernel(name) and name.rpartition("__")[2] not in CHEAP


def _grouped(
    candidates: list[Candidate], among: Any, matters: Callable[[str], bool]
) -> list[list[int]]:
    """The indices in `among`, grouped by their candidates' values of the parameters that matter."""
    groups: dict[Any, list[int]] = {}
    for index in among:
        own = candidates[index]
        key = [(name, identity(own[name]) if matters(name) else None) for name in sorted(own)]
        groups.setdefault(tuple(key), []).append(index)
    return list(groups.values())


def _depths(candidate: Candidate) -> list[int]:
    depths = (candidate[name] for name in sorted(candidate) if name.endswith("depth"))
    return [depth if is_integer(depth) else -1 for depth in depths]


def _cheap_part(candidate: Candidate) -> Candidate:
    return {name: value for name, value in candidate.items() if not _is_expensive(name)}


def _validation(
    model: GramModel, n_kernels: int, trees: Dataset, folds: Folds, workers: Workers
) -> CrossValidation:
    """The cross-validation of related kernels, which keeps their parts' matrices if they fit."""
    kernel = model.new_kernel(trees)
    rows = kernel.trained(trees).equal_groups(trees)
    n_kept = 1 + sum(isinstance(each, TreeKernel) for each in kernel.get_params().values())
    keep_parts = n_kernels > 1 and 8 * (n_kept + 2) * (int(rows.max()) + 1) ** 2 < available_bytes()
    return CrossValidation(trees, rows, folds, kernel.dtype, workers, keep_parts)


class GramSearchCV(RoutesGroups, TreeEstimator):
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

    __metadata_request__score: ClassVar = {"groups": True}  # a ranking is scored within them

    estimator: GramModel
    param_grid: Mapping[str, Any] | Sequence[Mapping[str, Any]]
    _: KW_ONLY
    scoring: str | Callable[..., float] | None = None
    cv: Any = None
    n_jobs: int | None = None
    refit: bool | Callable[[dict[str, Any]], int] = True
    progress: bool = False

    def __sklearn_tags__(self) -> Tags:
        return (
            get_tags(self.estimator)
            if isinstance(self.estimator, GramModel)
            else super().__sklearn_tags__()
        )

    def _makes_own_folds(self) -> bool:
        return self.cv is None  # a number of folds means scikit-learn's

    def _model(self, candidate: Candidate) -> Any:
        return clone(self.estimator).set_params(**clone(candidate, safe=False))

    def fit(self, X: Any, y: Any = None, *, groups: Any = None, sample_weight: Any = None) -> Self:
        """Search. `groups` goes to the splitter; `sample_weight` weighs training and scoring."""
        if not isinstance(self.estimator, GramModel):
            raise ValueError(f"estimator must be a TreeSVC, not {self.estimator!r}")
        trees = training_trees(X)
        y, weights = self.estimator.targets_of(trees, y), weights_of(trees, sample_weight)
        groups, classifies = trees.group_ids if groups is None else groups, is_classifier(self)
        if self.cv is None:
            splits = cross_validation(trees, y, N_FOLDS, classifies=classifies, groups=groups)
        else:
            splits = given_splits(self.cv, trees, y, groups, classifies=classifies)
        folds = Folds(y, weights, splits, numbered_groups(trees, groups))
        scorer = Scorer(self.estimator, self.scoring, y, sample_weight, groups)
        candidates = list(ParameterGrid(self.param_grid))
        penalty = self.estimator.penalty_name
        for candidate in candidates:
            self._model(candidate).check_parameters()

        self.__dict__.pop("best_estimator_", None)
        scores, validation = np.empty((len(candidates), len(splits))), None
        with (
            tqdm(total=scores.size, unit="fit", disable=not self.progress) as bar,
            Workers(self.n_jobs) as workers,
        ):
            for family in _grouped(candidates, range(len(candidates)), _is_expensive):
                family.sort(key=lambda index: _depths(candidates[index]))
                kernels = _grouped(candidates, family, _of_the_kernel)
                model, validation = self._model(candidates[family[0]]), None  # frees its matrices
                validation = _validation(model, len(kernels), trees, folds, workers)
                for same_kernel in kernels:
                    for path in _grouped(candidates, same_kernel, lambda name: name != penalty):
                        model.set_params(**_cheap_part(candidates[path[0]]))
                        costs = [candidates[i].get(penalty, getattr(model, penalty)) for i in path]
                        scores[path] = validation.scores(scorer, model, costs)
                        bar.update(scores[path].size)
                    validation.matrices.forget_unused()
            if validation and np.isnan(scores).any(axis=1).all():
                raise validation.failure()
            self._record(candidates, scores)
            if self.refit and validation and self.best_index_ in family:  # its matrices still serve
                model.set_params(**_cheap_part(self.best_params_))
                kernel = copy(kernel_or_default(model.kernel, trees))
                validation.fit(model, kernel.fit(trees, model.kernel_targets(y)))
                self.best_estimator_ = model
            elif self.refit:
                del validation
                self.best_estimator_ = self._model(self.best_params_).fit(trees, y, weights)
        return self

    def _record(self, candidates: list[dict[str, Any]], scores: NDArray[np.float64]) -> None:
        results = results_table(candidates, scores)
        means, ranks = results["mean_test_score"], results["rank_test_score"]
        self.cv_results_, self.n_splits_ = results, scores.shape[1]
        best = self.refit(results) if callable(self.refit) else ranks.argmin()
        self.best_index_ = check_integer("the index from refit", best, 0, len(candidates) - 1)
        self.best_params_, self.best_score_ = candidates[self.best_index_], means[self.best_index_]

    @internal
    def best_model(self) -> Any:
        check_is_fitted(self)
        if not hasattr(self, "best_estimator_"):
            raise NotFittedError("only a search with refit=True has a model to predict with")
        return self.best_estimator_

    @property
    def classes_(self) -> NDArray[Any]:
        """The classes, sorted."""
        return self.best_model().classes_

    def predict(self, X: Any) -> NDArray[Any]:
        """The best model's predictions."""
        return self.best_model().predict(X)

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """The best model's decision values."""
        return self.best_model().decision_function(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> float:
        """The best model's score, by `scoring`. A ranking needs `groups`."""
        best, y = self.best_model(), np.asarray(y)
        scorer = Scorer(best, self.scoring, y, sample_weight, groups)
        return scorer(best, X, y, sample_weight, groups)
