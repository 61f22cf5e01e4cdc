"""A regressor of trees that tunes itself."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, identity
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from ktesn._utils.checks import check_number
from ktesn.kernels.base import TreeKernel, training_forest
from ktesn.learn.readouts.linear import LinearTreeRidge
from ktesn.learn.readouts.ridge import Means, TreeRidge, blas_threads, solve_ridge
from ktesn.learn.search.base import ATTRIBUTES, PARAMETERS, AutoModel
from ktesn.learn.search.climbing import Machine
from ktesn.learn.search.folds import Folds, Predicted, Split
from ktesn.learn.search.settings import Setting
from ktesn.learn.search.trials import Task
from ktesn.learn.targets import targets_of
from ktesn.trees import Forest

MOST_DISTINCT = 15_000  # the solve takes time in the cube of their number


class AutoRegressor(MultiOutputMixin, RegressorMixin, AutoModel):
    __doc__ = f"""Kernel ridge regression on trees that chooses its own kernel.

    It searches as `AutoClassifier` does, on at most 2,000 distinct training trees, and also tries
    kernels in which a tree's size counts. All targets share one kernel and one `alpha`.

    Parameters
    ----------
    {PARAMETERS.format(score="R², against the variance of all the trees", most=MOST_DISTINCT)}

    Attributes
    ----------
    {ATTRIBUTES}
    """

    _machine = Machine(
        start={"alpha": 0.3},
        penalty="alpha",
        ladder=tuple(float(f"{digit}e{power}") for power in range(-4, 7) for digit in (1, 3)),
        window=(0, -1, 1),
    )
    _default_scoring = "r2"
    _sample_distinct, _most_distinct = 2000, MOST_DISTINCT
    _models = TreeRidge, LinearTreeRidge

    def __init__(
        self,
        *,
        label_vectors: Any = None,
        scoring: Any = None,
        cv: Any = None,
        fixed: Any = None,
        route: str = "auto",
        n_jobs: int | None = None,
        progress: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.label_vectors = label_vectors
        self.scoring = scoring
        self.cv = cv
        self.fixed = fixed
        self.route = route
        self.n_jobs = n_jobs
        self.progress = progress
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Search, then train on all the trees. y has a number or a row of numbers for each tree.

        By default it is the forest's own targets. Trees with the same value in `groups` stay in one
        fold.
        """
        forest = training_forest(X)
        y = check_array(targets_of(forest, y), dtype=np.float64, ensure_2d=False, input_name="y")
        self._fit(forest, y, None, groups, sample_weight)
        self._one_target = y.ndim == 1
        return self

    def _default_scorer(self, folds: Folds) -> Any:
        """R² against each target's variance over all the trees.

        A fold's own variance may be tiny for a skewed target, and would then swamp the mean.
        """
        centre = np.average(folds.y, 0, folds.weights)
        variances = np.average(np.square(folds.y - centre), 0, folds.weights)
        scales = np.divide(1, variances, out=np.zeros_like(variances), where=np.ptp(folds.y, 0) > 0)

        def r2(model: Predicted, X: Any, y: Any, sample_weight: Any = None) -> float:
            errors = np.average(np.square(model.predict(X) - y), 0, sample_weight)
            return 1 - float(np.mean(errors * scales))

        return r2

    def _validate(
        self, gram: Any, groups: Any, folds: Folds, setting: Setting, penalties: Any, workers: Any
    ) -> Iterator[list[Any]]:
        alphas = [check_number("alpha", alpha) for alpha in penalties]

        def predict(split: Split) -> list[Predicted]:
            train, test = split
            means = Means.of(groups[train], folds.y[train], folds.weights[train])
            known, new = (gram[rows].take(means.groups, 1) for rows in (means.groups, groups[test]))
            models = (solve_ridge(known.copy(), means, alpha) for alpha in alphas)
            shape = folds.y[test].shape
            return [Predicted((new @ each + level).reshape(shape)) for each, level in models]

        with blas_threads(1):  # for matrices this small, a thread for each fold does better
            return iter(workers.map(predict, folds.splits, len(alphas) * len(gram) ** 3))

    def _refit(self, task: Task, kernel: TreeKernel, machine: Setting, share: float) -> Any:
        model = (LinearTreeRidge if share else TreeRidge)(kernel, machine["alpha"])
        return model._fit(task.forest, task.folds.y, task.folds.weights)

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Each tree's target, or its row of targets."""
        check_is_fitted(self)
        values = self.best_estimator_._values(X)
        return values[:, 0] if self._one_target else values

    def _mixing(self) -> Any:
        return csr_array(identity(len(self.best_estimator_.intercept_)))

    def _outputs(self, forest: Forest) -> tuple[list[Any], NDArray[np.bool_]]:
        values = self.best_estimator_._values(forest)
        return list(range(values.shape[1])), values * len(values) > values.sum(axis=0)

    def node_scores(self, tree: Any) -> NDArray[np.float64]:
        """Each node's share of the prediction, in preorder.

        If y had columns, so has the result. The scores and `intercept_` sum to the prediction.
        """
        scores = self._node_scores(tree)
        return scores[:, 0] if self._one_target else scores

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"one_target": self._one_target}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        self._one_target = bool(state["one_target"])
        if not (n := len(self.best_estimator_.intercept_)) or (self._one_target and n > 1):
            raise ValueError("the model's weights do not fit its targets")
