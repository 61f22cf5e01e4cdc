"""A classifier of trees that tunes itself."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from ktesn._utils.checks import check_number
from ktesn._utils.stored import stored_array
from ktesn.kernels import TreeKernel
from ktesn.kernels.base import training_forest
from ktesn.learn.readouts.base import Readout
from ktesn.learn.readouts.linear import LinearTreeSVC
from ktesn.learn.readouts.svc import TreeSVC
from ktesn.learn.search.base import ATTRIBUTES, PARAMETERS, AutoModel
from ktesn.learn.search.climbing import Machine
from ktesn.learn.search.copies import Copies
from ktesn.learn.search.evaluator import Evaluator
from ktesn.learn.search.settings import Parameters
from ktesn.learn.search.trials import Task, Trials
from ktesn.learn.svm.probabilities import Calibration, Duels, favouring, in_batches
from ktesn.learn.svm.solver import Solver
from ktesn.learn.targets import class_weighted, classes_of
from ktesn.trees import Forest

MOST_DISTINCT = 40_000
CALIBRATION_TREES = 50_000  # that the linear route trains on, to have held-out values


class _RoughSVC(TreeSVC):
    """Solved well enough for a fold."""

    def _solver(self) -> Solver:
        return replace(super()._solver(), tol=0.1, max_iter=10**6, quiet=True)


class AutoClassifier(ClassifierMixin, AutoModel):
    __doc__ = f"""A support vector classifier of trees that chooses its own kernel.

    It compares depths, order, parents, counts, IDF, gamma, C, the paper's kernel and sums of these
    by cross-validation, on at most 3,000 distinct training trees. It also uses measurements,
    `label_vectors`, node features and `forest.vectors` if there are any. Of `Examples` it searches
    every view, and what the trees of a pair share.

    Parameters
    ----------
    {PARAMETERS.format(score="accuracy", most=MOST_DISTINCT)}
    class_weight : dict or "balanced", optional
        Multiplies C for each class. To let rare classes count in the search too, also pass
        ``scoring="balanced_accuracy"``.

    Attributes
    ----------
    {ATTRIBUTES}
    """

    _machine = Machine(
        start={"C": 10, "multi_class": "ovo"},
        penalty="C",
        ladder=(0.1, 0.3, 1, 3, 10, 30, 100),
        window=(0,),
    )
    _sample_distinct, _most_distinct = 3000, MOST_DISTINCT
    _models = TreeSVC, LinearTreeSVC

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
        class_weight: Any = None,
    ) -> None:
        self.label_vectors = label_vectors
        self.scoring = scoring
        self.cv = cv
        self.fixed = fixed
        self.route = route
        self.n_jobs = n_jobs
        self.progress = progress
        self.random_state = random_state
        self.class_weight = class_weight

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Search, then train on all the trees. y is by default the forest's own targets.

        Trees with the same value in `groups`, by default their own `group_ids`, stay in one fold.
        """
        forest = training_forest(X)
        return self._fit(forest, classes_of(forest, y), groups, sample_weight)

    def _class_weighted(self, y: NDArray[Any], weights: NDArray[np.float64]) -> NDArray[np.float64]:
        return class_weighted(y, weights, self.class_weight)

    def _readout(self, y: NDArray[Any]) -> Callable[[TreeKernel, Parameters], TreeSVC]:
        by_class = None
        if self.class_weight is not None:  # a sample or a fold must not change the weights
            classes, firsts = np.unique(y, return_index=True)
            by_class = dict(
                zip(classes, self._class_weighted(y, np.ones(len(y)))[firsts], strict=True)
            )
        return lambda kernel, machine: _RoughSVC(kernel, **machine, class_weight=by_class)

    def _refit(self, task: Task, kernel: TreeKernel, machine: Parameters, share: float) -> Readout:
        forest, y, classes = task.forest, task.folds.y, np.unique(task.folds.y)
        weights = self._class_weighted(y, task.folds.weights)
        if share:
            # The best C falls with the root of the number of trees, which also speeds the solver.
            cost = check_number("C", machine["C"]) * (
                1 if "C" in (self.fixed or ()) else share**0.5
            )
            duels = self._linear_duels(task, LinearTreeSVC(kernel, cost), weights)
            self._calibration, self._copies = (
                Calibration.fit(duels, len(classes)),
                Copies.none(len(classes)),
            )
            return LinearTreeSVC(kernel, cost)._fit(forest, y, weights)

        model = TreeSVC(kernel, **machine, class_weight=self.class_weight)
        fitted = model._fitted_kernel(forest, y, shared=True)
        rows = fitted.engine_.groups(forest)
        evaluator = Evaluator(forest, rows, task.folds, task.scorer, 0, task.dtype, task.workers)
        # A kernel that learns from the classes needs a matrix for each fold, so it gets a sample.
        sample = Trials(task, task.sample_size(self._sample_distinct))
        calibrating = sample.evaluator if kernel._supervised else evaluator
        folds = calibrating.answers(task.readout(fitted, machine), [machine["C"]])
        self._calibration = Calibration.fit(
            (each["duels"](classes) for [each] in folds), len(classes)
        )
        evaluator.fit(model, fitted)
        self._copies = Copies.among(rows, rows[model.support_], classes.searchsorted(y), weights)
        return model

    def _linear_duels(self, task: Task, model: LinearTreeSVC, weights: Any) -> list[Duels]:
        forest, y = task.forest, task.folds.y
        if not task.folds.splits:
            return []
        train, test = task.folds.splits[0]
        train = np.intersect1d(train, task.sampler.order[:CALIBRATION_TREES])
        if len(np.unique(y[train])) < 2:
            return []
        machines = model._fit(forest[train], y[train], weights[train])._machines
        tested = y[test], weights[test], np.unique(y)
        return [Duels.of(machines, lambda some: model._values(forest[test[some]]), *tested)]

    @property
    def classes_(self) -> NDArray[Any]:
        """The classes, sorted."""
        return self.best_estimator_.classes_

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """A row of scores for each tree; for two classes one value, positive for the second."""
        check_is_fitted(self)
        return self.best_estimator_.decision_function(X)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Each class's probability, calibrated on held-out trees. The predicted one is highest."""
        check_is_fitted(self)
        model = self.best_estimator_
        forest, machines, parts = model._forest(X), model._machines, []
        for rows in in_batches(np.arange(len(forest)), machines):
            values = model._values(trees := forest[rows])
            chances = self._calibration.chances(machines, values)
            winners = self.classes_.searchsorted(machines.verdict(values).predictions)
            parts.append(favouring(winners, self._copies.blend(self.kernel_, trees, chances)))
        return np.vstack(parts)

    def _outputs(self, forest: Forest) -> tuple[list[Any], NDArray[np.bool_]]:
        return self.classes_.tolist(), self.predict(forest)[:, np.newaxis] == self.classes_

    def node_scores(self, tree: Any) -> NDArray[np.float64]:
        """Each node's share of the decision, in preorder.

        With more than two classes, there is a column for each.
        The scores and `intercept_` sum to the decision value. With one-vs-one machines they sum to
        the class's mean margin over the others. See `TreeSVC.node_scores` for `gamma` and sums.
        """
        scores = self._node_scores(tree)
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def _state(self) -> dict[str, Any]:
        return super()._state() | self._calibration._asdict() | self._copies._asdict()

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        n_classes, slope = len(self.classes_), check_number("the model's slope", state["slope"])
        self._calibration = Calibration(
            slope, stored_array(state, "biases", (n_classes,), -1e6, 1e6)
        )
        self._copies = Copies.restore(state, len(self.kernel_.trees_), n_classes)
