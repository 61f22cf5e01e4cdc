"""Cross-validating models on Gram matrices that they share. Every search runs on this."""

from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property, partial
from typing import Any

import numpy as np
from sklearn.base import clone

from ktesn._utils.constraints import Floats
from ktesn._utils.workers import Workers
from ktesn.estimators.base import GramModel
from ktesn.estimators.targets import Folds, Split
from ktesn.kernels import TreeKernel
from ktesn.kernels.default import kernel_or_default
from ktesn.search.matrices import Fold, GramCache
from ktesn.search.scoring import FoldModel, Scorer, constant_model
from ktesn.trees import Dataset


class CrossValidation:
    """`rows` numbers the trees from 0, alike for those that no kernel to come tells apart.

    With `keep_parts`, the matrices of a kernel's parts are kept for the kernels that follow.
    """

    def __init__(
        self,
        trees: Dataset,
        rows: Any,
        folds: Folds,
        dtype: Any,
        workers: Workers,
        keep_parts: bool = False,
    ) -> None:
        self.trees, self.rows, self.folds = trees, rows, folds._replace(trees=trees)
        self.workers, self.keep_parts = workers, keep_parts
        self._firsts = np.unique(rows, return_index=True)[1]
        # A row has the target of its first tree, which must then be a training tree.
        self._trains = [np.flatnonzero(np.isin(self._firsts, train)) for train, _ in folds.splits]
        self._numbers = list(range(len(folds.splits)))
        self.matrices = GramCache(trees[self._firsts], trees, dtype, workers)
        self._complaint: ValueError | None = None  # the scorer's last

    def with_splits(self, splits: list[Split]) -> "CrossValidation":
        """The same matrices, for `held_out` on a part of each fold. Empty folds are dropped."""
        narrowed = copy(self)
        narrowed._numbers = [i for i, split in enumerate(splits) if all(map(len, split))]
        narrowed.folds = self.folds._replace(splits=[splits[i] for i in narrowed._numbers])
        return narrowed

    def held_out(self, model: GramModel, penalties: Sequence[float]) -> Iterator[list[Any]]:
        """For each fold, and in it for each penalty, what the model says of the held-out trees."""
        kernel, folds = kernel_or_default(model.kernel, self.trees), self.folds
        if not folds.splits:
            return
        if not kernel.is_supervised:
            gram = self._gram(kernel)
            yield from model.cross_validate(gram, self.rows, folds, penalties, self.workers)
            return
        y = model.kernel_targets(folds.y)[self._firsts]
        for number, split in zip(self._numbers, folds.splits, strict=True):
            gram = self.matrices.from_parts(kernel, Fold(number, y, self._trains))
            one_fold = folds._replace(splits=[split])
            yield from model.cross_validate(gram, self.rows, one_fold, penalties, self.workers)

    def _gram(self, kernel: TreeKernel) -> Any:
        from_parts = self.keep_parts and not kernel.is_supervised
        return self.matrices.from_parts(kernel) if from_parts else self.matrices.direct(kernel)

    @cached_property
    def _test_trees(self) -> list[Dataset]:
        return [self.trees[test] for _, test in self.folds.splits]

    def _trained(self, model: GramModel, penalty: float, fold: int) -> GramModel:
        train = self.folds.splits[fold][0]
        model = clone(model).set_params(**{model.penalty_name: penalty})
        return model.fit(self.trees[train], self.folds.y[train], self.folds.weights[train])

    def _score(self, scorer: Scorer, model: Any, fold: int) -> float:
        y, weights, splits, groups, _ = self.folds
        test = splits[fold][1]
        groups = None if groups is None else groups[test]
        try:
            return scorer(model, self._test_trees[fold], y[test], weights[test], groups)
        except ValueError as error:  # such as AUC, on a fold that lacks a class
            self._complaint = error
            return np.nan

    def score(
        self, scorer: Scorer, model: GramModel, penalty: float, fold: int, held: Any
    ) -> float:
        """The score of what `held_out` gave for one fold and penalty, or NaN if there is none."""
        train = partial(self._trained, model, penalty, fold)
        return self._score(scorer, FoldModel(model, self._test_trees[fold], held, train), fold)

    def scores(self, scorer: Scorer, model: GramModel, penalties: Sequence[float]) -> Floats:
        """A row for each penalty, and a column for each fold."""
        scores = np.empty((len(penalties), len(self.folds.splits)))
        for fold, by_penalty in enumerate(self.held_out(model, penalties)):
            for row, (penalty, held) in enumerate(zip(penalties, by_penalty, strict=True)):
                scores[row, fold] = self.score(scorer, model, penalty, fold, held)
        return scores

    def constant_score(self, scorer: Scorer, classifies: bool) -> float:
        """The mean score of always predicting the commonest class, or the mean."""
        y, weights, splits, *_ = self.folds
        models = (constant_model(y[train], weights[train], classifies) for train, _ in splits)
        scores = [self._score(scorer, model, fold) for fold, model in enumerate(models)]
        return float(np.mean([score for score in scores if not np.isnan(score)] or np.nan))

    def failure(self) -> ValueError:
        """The error to raise if no fold gave a score."""
        cause = self._complaint or "does each of them hold out every class?"
        return ValueError(
            f"the scorer gave no score on the {len(self.folds.splits)} folds: {cause}"
        )

    def fit(self, model: GramModel, kernel: TreeKernel) -> None:
        """Train the model on all the trees, with a kernel that has learnt from them."""
        y, weights = self.folds.y, self.folds.weights
        model.fit_gram(kernel, self.trees, self._gram(kernel), self.rows, y, weights)
