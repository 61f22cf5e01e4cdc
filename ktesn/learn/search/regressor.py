"""A regressor of trees that tunes itself."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import MultiOutputMixin, RegressorMixin

from ktesn.kernels import TreeKernel
from ktesn.kernels.base import training_forest
from ktesn.learn.readouts.base import Readout
from ktesn.learn.readouts.linear import LinearTreeRidge
from ktesn.learn.readouts.ridge import TreeRidge
from ktesn.learn.search.base import ATTRIBUTES, PARAMETERS, AutoModel
from ktesn.learn.search.climbing import Machine
from ktesn.learn.search.settings import Parameters
from ktesn.learn.search.trials import Task
from ktesn.learn.targets import numbers_of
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

        By default it is the forest's own targets. Trees with the same value in `groups`, by default
        their own `group_ids`, stay in one fold.
        """
        forest = training_forest(X)
        return self._fit(forest, numbers_of(forest, y), groups, sample_weight)

    def _readout(self, y: NDArray[Any]) -> Callable[[TreeKernel, Parameters], TreeRidge]:
        return lambda kernel, machine: TreeRidge(kernel, **machine)

    def _refit(self, task: Task, kernel: TreeKernel, machine: Parameters, share: float) -> Readout:
        model = (LinearTreeRidge if share else TreeRidge)(kernel, **machine)
        return model._fit(task.forest, task.folds.y, task.folds.weights)

    def _outputs(self, forest: Forest) -> tuple[list[Any], NDArray[np.bool_]]:
        values = self.best_estimator_._values(forest)
        return list(range(values.shape[1])), values * len(values) > values.sum(axis=0)

    def node_scores(self, tree: Any) -> NDArray[np.float64]:
        """Each node's share of the prediction, in preorder.

        If y had columns, so has the result. The scores and `intercept_` sum to the prediction.
        """
        scores = self._node_scores(tree)
        return scores[:, 0] if self.best_estimator_._one_target else scores
