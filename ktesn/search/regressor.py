"""A regressor of trees that tunes itself."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import MultiOutputMixin, RegressorMixin

from ktesn._utils.constraints import Floats, require
from ktesn.estimators.base import Regressor
from ktesn.estimators.linear import LinearTreeRidge
from ktesn.estimators.ridge import TreeRidge
from ktesn.estimators.targets import numbers_of
from ktesn.kernels import TreeKernel
from ktesn.kernels.conventions import training_trees
from ktesn.search.auto import ATTRIBUTES, PARAMETERS, AutoModel, Training
from ktesn.search.candidates import Candidate, Step, next_penalties
from ktesn.trees import Dataset

MOST_FOR_GRAM = 15_000  # the solve takes time in the cube of their number
BY_DEFAULT = "By default it is R², against the variance\n        of all the trees."


class AutoRegressor(MultiOutputMixin, RegressorMixin, AutoModel):
    __doc__ = f"""Kernel ridge regression on trees that tunes itself.

    It searches as `AutoClassifier` does, on at most 2,000 distinct training trees, and may also add
    a kernel in which a tree's size counts. All targets share one kernel and one `alpha`.

    Parameters
    ----------
    {PARAMETERS.format(score=BY_DEFAULT, most=MOST_FOR_GRAM)}

    Attributes
    ----------
    {ATTRIBUTES}
    """

    # Ridge's small penalties need double precision.
    _dtype, _most_searched, _most_for_gram = "float64", 2000, MOST_FOR_GRAM

    def check_state(self) -> None:
        require(isinstance(self.best_estimator_, Regressor), "the search lacks its regressor")

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Search, then train on all the trees. y has a number or a row of numbers for each tree.

        By default it is the forest's own targets. Trees with the same value in `groups`, by default
        their own `group_ids`, stay in one fold.
        """
        trees = training_trees(X)
        self._fit(trees, numbers_of(trees, y), groups, sample_weight)
        return self

    def _first_machine(self) -> Candidate:
        return {"alpha": 0.1}

    def _machine_steps(self, y: NDArray[Any]) -> list[Step]:
        return [next_penalties]

    def _fold_model(self, kernel: TreeKernel, machine: Candidate, y: Any) -> TreeRidge:
        return TreeRidge(kernel, **machine)

    def _refit(self, training: Training, kernel: TreeKernel, best: Candidate, linear: bool) -> None:
        model = (LinearTreeRidge if linear else TreeRidge)(kernel, best["alpha"])
        self.best_estimator_ = model.fit(training.trees, training.folds.y, training.folds.weights)

    def _explained_outputs(self, trees: Dataset) -> tuple[list[Any], NDArray[np.bool_]]:
        outputs = self.best_estimator_.outputs(trees)
        return list(range(outputs.shape[1])), outputs * len(outputs) > outputs.sum(axis=0)

    def node_scores(self, tree: Any) -> Floats:
        """Each node's part of the prediction, in preorder.

        If y had columns, so has the result. The scores and `intercept_` sum to the prediction.
        """
        scores = self._node_scores(tree)
        return scores[:, 0] if self.best_model().n_targets_ is None else scores
