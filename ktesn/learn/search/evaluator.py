"""Cross-validating readouts on Gram matrices that they share. Every search runs on this."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from ktesn._utils.workers import Workers
from ktesn.kernels import TreeKernel
from ktesn.kernels.wrapping import kernel_or_default
from ktesn.learn.readouts.base import OnGram
from ktesn.learn.search.grams import Grams
from ktesn.learn.search.scoring import FoldModel, Scorer, guess
from ktesn.learn.targets import Folds
from ktesn.trees import Forest


class Evaluator:
    """`rows` numbers the trees from 0, alike for those that no kernel to come tells apart.

    It keeps up to `capacity` plain matrices; with none, it holds just the one in use.
    """

    def __init__(
        self,
        trees: Forest,
        rows: Any,
        folds: Folds,
        scorer: Scorer,
        capacity: int,
        dtype: Any,
        workers: Workers,
    ) -> None:
        self.trees, self.rows, self.folds = trees, rows, folds
        self.scorer, self.workers = scorer, workers
        self._firsts = np.unique(rows, return_index=True)[1]
        self.grams = Grams(trees[self._firsts], trees, capacity, dtype, workers)
        self._complaint: ValueError | None = None  # the scorer's last

    @cached_property
    def _held_out(self) -> list[Forest]:
        return [self.trees[test] for _, test in self.folds.splits]

    def answers(self, model: OnGram, penalties: Sequence[float]) -> Iterator[list[Any]]:
        """For each fold and penalty, what the model says of the held-out trees."""
        kernel, folds = kernel_or_default(model.kernel, self.trees), self.folds
        if not kernel._supervised:
            yield from model._validate(
                self.grams(kernel), self.rows, folds, penalties, self.workers
            )
            return
        y = model._supervision(folds.y)[self._firsts]
        # A row has the target of its first tree, which must then be a training tree.
        trains = [np.flatnonzero(np.isin(self._firsts, train)) for train, _ in folds.splits]
        for fold, split in enumerate(folds.splits):
            gram, one = self.grams(kernel, fold, y, trains), folds._replace(splits=[split])
            yield from model._validate(gram, self.rows, one, penalties, self.workers)

    def _score(self, model: Any, fold: int) -> float:
        (y, weights, splits, groups), trees = self.folds, self._held_out[fold]
        test = splits[fold][1]
        try:
            return self.scorer(model, trees, y[test], weights[test], _at(groups, test))
        except ValueError as error:  # such as AUC, on a fold that lacks a class
            self._complaint = error
            return np.nan

    def failure(self) -> ValueError:
        """Why no fold gave a score."""
        cause = self._complaint or "does each of them hold out every class?"
        return ValueError(
            f"the scorer gave no score on the {len(self.folds.splits)} folds: {cause}"
        )

    def _trained(self, model: OnGram, penalty: float, fold: int) -> OnGram:
        train = self.folds.splits[fold][0]
        model = clone(model).set_params(**{model._penalty: penalty})
        return model._fit(self.trees[train], self.folds.y[train], self.folds.weights[train])

    def scores(self, model: OnGram, penalties: Sequence[float]) -> NDArray[np.float64]:
        """A row for each penalty and a column for each fold; NaN where the scorer gave none."""
        scores = np.empty((len(penalties), len(self.folds.splits)))
        for fold, answers in enumerate(self.answers(model, penalties) if scores.size else ()):
            for index, penalty in enumerate(penalties):
                train = partial(self._trained, model, penalty, fold)
                seen = FoldModel(model, self._held_out[fold], answers[index], train)
                scores[index, fold] = self._score(seen, fold)
        return scores

    def constant_scores(self, classifies: bool) -> list[float]:
        """For each fold, the score that takes no learning."""
        y, weights, splits, _ = self.folds
        guesses = (guess(y[train], weights[train], classifies) for train, _ in splits)
        return [self._score(each, fold) for fold, each in enumerate(guesses)]

    def fit(self, model: OnGram, kernel: TreeKernel) -> Any:
        """The model on all the trees, from its fitted kernel. The last matrix may serve again."""
        y, weights = self.folds.y, self.folds.weights
        return model._fit_gram(kernel, self.trees, self.grams(kernel), self.rows, y, weights)


def _at(values: Any, places: NDArray[Any]) -> Any:
    return None if values is None else values[places]
