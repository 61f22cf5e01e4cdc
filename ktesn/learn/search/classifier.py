"""A classifier of trees that tunes itself."""

import warnings
from collections.abc import Callable, Iterator
from copy import copy
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, identity
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from ktesn._utils.checks import check_number
from ktesn._utils.workers import Workers
from ktesn.formats import as_forest
from ktesn.kernels.base import TreeKernel, training_forest
from ktesn.learn.readouts.linear import LinearTreeSVC
from ktesn.learn.readouts.svc import TreeSVC
from ktesn.learn.search.base import ATTRIBUTES, PARAMETERS, AutoModel
from ktesn.learn.search.climbing import Machine
from ktesn.learn.search.folds import Decided, Folds
from ktesn.learn.search.probabilities import (
    enough_to_calibrate,
    fit_slope,
    held_out,
    in_batches,
    probabilities,
    values_in,
)
from ktesn.learn.search.settings import Setting, machine_of
from ktesn.learn.search.trials import Task
from ktesn.learn.svm.machines import Verdict, judge
from ktesn.learn.svm.problem import merge, training_parts
from ktesn.learn.targets import class_weighted, classes_of
from ktesn.pairsum.tiling import first_places
from ktesn.trees import Forest

MOST_DISTINCT = 30_000
CALIBRATION_TREES = 50_000  # that the linear route trains on, to have held-out values
ROUGHLY: Setting = {"tol": 0.1, "max_iter": 10**6}  # enough for the machines of a fold


class _Probable(Decided):
    """For scorers that want probabilities. Those are calibrated on the held-out trees."""

    def __init__(self, verdict: Verdict, chances: Callable[[], NDArray[np.float64]]) -> None:
        super().__init__(verdict)
        self.chances = chances

    def predict_proba(self, X: NDArray[np.int64]) -> NDArray[np.float64]:
        return self.chances()[X]


class AutoClassifier(ClassifierMixin, AutoModel):
    __doc__ = f"""A support vector classifier of trees that chooses its own kernel.

    It compares depths, order, parents, counts, IDF, gamma, C, the paper's kernel and sums of these
    by cross-validation, on at most 3,000 distinct training trees. It also uses `label_vectors`,
    node features and `forest.vectors` if there are any.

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
    _default_scoring = "accuracy"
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

        Trees with the same value in `groups` stay in one fold.
        """
        forest = training_forest(X)
        y = classes_of(forest, y)
        return self._fit(forest, y, np.unique(y, return_inverse=True)[1], groups, sample_weight)

    def _default_scorer(self, folds: Folds) -> Any:
        """Accuracy. scikit-learn's checks of the classes would take a tenth of the search."""
        return lambda model, X, y, sample_weight=None: np.average(
            model.predict(X) == y, weights=sample_weight
        )

    def _class_weighted(self, y: NDArray[Any], weights: NDArray[np.float64]) -> NDArray[np.float64]:
        return class_weighted(y, weights, self.class_weight)

    def _fold_machines(
        self, gram: Any, groups: Any, folds: Folds, machine: Setting, costs: Any, workers: Workers
    ) -> Iterator[tuple[Any, Any, Any]]:
        """For each fold: the machines for each cost, their training rows, and the tested trees."""
        model = TreeSVC(**machine | ROUGHLY)
        model._check_parameters()
        weights = self._class_weighted(folds.y, folds.weights)
        problems = training_parts(groups, folds.y, weights, None, folds.splits)
        trained = model._solver().train(gram, problems, costs, workers)
        for sets, problem, (_, test) in zip(trained, problems, folds.splits, strict=True):
            yield sets, problem.groups, test

    def _validate(
        self, gram: Any, groups: Any, folds: Folds, setting: Setting, penalties: Any, workers: Any
    ) -> Iterator[list[Any]]:
        def chances(machines: Any, columns: Any, test: Any) -> NDArray[np.float64]:
            values = values_in(gram, machines, groups[test], columns, workers)
            slope = fit_slope([held_out(machines, values, folds.y[test], folds.weights[test])])
            return probabilities(machines, values, slope)

        trained = self._fold_machines(gram, groups, folds, machine_of(setting), penalties, workers)
        for sets, columns, test in trained:
            verdicts = judge(sets, gram, groups[test], columns, workers)
            yield [
                _Probable(verdict, partial(chances, machines, columns, test))
                for verdict, machines in zip(verdicts, sets, strict=True)
            ]

    def _refit(self, task: Task, kernel: TreeKernel, machine: Setting, share: float) -> Any:
        weights = self._class_weighted(task.folds.y, task.folds.weights)
        if share:
            # The best C falls with the root of the number of trees, which also speeds the solver.
            scale = 1 if "C" in (self.fixed or ()) else share**0.5
            return self._refit_linear(
                task, kernel, check_number("C", machine["C"]) * scale, weights
            )

        forest, y, workers = task.forest, task.folds.y, task.workers
        model = TreeSVC(kernel, **machine, class_weight=self.class_weight)
        model._check_parameters()
        fitted = copy(kernel).fit(forest)
        groups = fitted.engine_.groups(forest)
        gram, tested = fitted(forest[first_places(groups)]), []
        with warnings.catch_warnings(action="ignore"):
            folds = self._fold_machines(gram, groups, task.folds, machine, [model.C], workers)
            for [machines], columns, test in folds:
                test = enough_to_calibrate(test, machines)
                values = values_in(gram, machines, groups[test], columns, workers)
                tested.append(held_out(machines, values, y[test], weights[test]))
        self._slope = fit_slope(tested)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "the Gram matrix is indefinite")  # it was validated
            return model._fit_gram(fitted, forest, gram, merge(groups, y, weights, None))

    def _refit_linear(self, task: Task, kernel: TreeKernel, cost: float, weights: Any) -> Any:
        forest, y, tested = task.forest, task.folds.y, []
        for train, test in task.folds.splits[:1]:
            train = np.intersect1d(train, task.sampler.order[:CALIBRATION_TREES])
            if len(np.unique(y[train])) > 1:
                model = LinearTreeSVC(kernel, cost)._fit(forest[train], y[train], weights[train])
                test = enough_to_calibrate(test, model._machines)
                values = model._values(forest[test])
                tested.append(held_out(model._machines, values, y[test], weights[test]))
        self._slope = fit_slope(tested)
        return LinearTreeSVC(kernel, cost)._fit(forest, y, weights)

    @property
    def classes_(self) -> NDArray[Any]:
        """The classes, sorted."""
        return self.best_estimator_.classes_

    def predict(self, X: Any) -> NDArray[Any]:
        """Each tree's class."""
        check_is_fitted(self)
        return self.best_estimator_.predict(X)

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """A row of scores for each tree; for two classes one value, positive for the second."""
        check_is_fitted(self)
        return self.best_estimator_.decision_function(X)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Each class's probability, calibrated on held-out trees. The predicted one is highest."""
        check_is_fitted(self)
        forest, model = as_forest(X), self.best_estimator_
        batches = in_batches(np.arange(len(forest)), model._machines)
        values = (model._values(forest[rows]) for rows in batches)
        return np.vstack([probabilities(model._machines, each, self._slope) for each in values])

    def _mixing(self) -> Any:
        machines = self.best_estimator_._machines
        if not machines.pairwise:
            return csr_array(identity(len(machines.intercepts)))
        first, second = machines._pairs()
        return (first - second) / (len(machines.classes) - 1)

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
        return super()._state() | {"slope": self._slope}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        self._slope = check_number("the model's slope", state["slope"])
