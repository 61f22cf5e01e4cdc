"""A classifier of trees that tunes itself."""

from collections.abc import Callable
from dataclasses import KW_ONLY, replace
from functools import partial
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from ktesn._utils.checks import check_number
from ktesn._utils.constraints import Floats, require
from ktesn._utils.declared import fitted
from ktesn.estimators.base import Classifier
from ktesn.estimators.calibration import (
    Calibration,
    PairwiseMargins,
    in_batches,
    with_winners_highest,
)
from ktesn.estimators.linear import LinearTreeSVC
from ktesn.estimators.repeats import RepeatedTrees
from ktesn.estimators.svc import TreeSVC
from ktesn.estimators.svm.machines import Voting
from ktesn.estimators.svm.solver import Solver
from ktesn.estimators.targets import class_weighted, classes_of
from ktesn.kernels import TreeKernel
from ktesn.kernels.conventions import training_trees
from ktesn.search.auto import ATTRIBUTES, PARAMETERS, AutoModel, Training
from ktesn.search.candidates import Candidate, Step, machine_of
from ktesn.search.evaluate import CrossValidation
from ktesn.search.threshold import DecisionValues, best_threshold
from ktesn.trees import Dataset

MOST_FOR_GRAM = 40_000
MOST_PAIRED_CLASSES = 300  # for which a machine for each pair is tried
RARE = 1 / 3  # of two classes, the fraction below which balanced weights are tried
ENOUGH_HELD_OUT = 1500  # trees, to calibrate on
CALIBRATION_TREES = 50_000  # that the linear route trains on, to have held-out decision values
COST_STEP, MOST_COST_STEPS, LEAST_GAIN = 3, 3, 0.002  # in C and in accuracy, on those trees
BY_DEFAULT = """By default it is the AUC. With more than two
        classes, the accuracy counts three times as much beside it."""


class HeldOut(NamedTuple):
    """What the probabilities and the threshold are fitted to, from one fold."""

    margins: PairwiseMargins
    decisions: DecisionValues


class _Trial(NamedTuple):
    """What a linear model that was trained on one fold says of the held-out trees."""

    voting: Voting
    outputs: Floats
    accuracy: float


def _linear_trial(
    kernel: TreeKernel, trees: Dataset, y: Any, weights: Any, train: Any, test: Any, cost: float
) -> _Trial:
    model = LinearTreeSVC(kernel, cost).fit(trees[train], y[train], weights[train])
    outputs = model.outputs(trees[test])
    is_right = model.voting_.prediction(outputs).predicted == y[test]
    return _Trial(model.voting_, outputs, float(np.average(is_right, weights=weights[test])))


def _raised_cost(trial: Callable[[float], _Trial], cost: float) -> tuple[float, _Trial]:
    """C, raised for as long as the fold gains by it, and its trial.

    An example may be told by one rare pattern, such as a word. That pays only among many examples,
    and needs a higher C than the search's sample suggests.
    """
    best = trial(cost)
    for _ in range(MOST_COST_STEPS):
        higher = trial(cost * COST_STEP)
        if higher.accuracy < best.accuracy + LEAST_GAIN:
            break
        cost, best = cost * COST_STEP, higher
    return cost, best


class _RoughSVC(TreeSVC):
    """Solved just well enough to compare candidates."""

    def solver(self) -> Solver:
        return replace(super().solver(), tol=0.1, max_iter=10**6, quiet=True)


class AutoClassifier(ClassifierMixin, AutoModel):
    __doc__ = f"""A support vector classifier of trees that tunes itself.

    It starts from `default_kernel`, and chooses C, the weights of the kernel's parts, `gamma`, and
    one-vs-one or one-vs-rest by cross-validation on at most 3,000 distinct training trees. It may
    add deep subtrees and the paper's kernel, and give a rare class more weight. For two classes and
    a `scoring` such as "f1", it also fits the decision threshold.

    Parameters
    ----------
    {PARAMETERS.format(score=BY_DEFAULT, most=MOST_FOR_GRAM)}
    class_weight : dict or "balanced", optional
        Multiplies C for each class.

    Attributes
    ----------
    {ATTRIBUTES}
    threshold_ : float or None
        The fitted threshold, if any. It has been subtracted from the decision values.
    """

    # The solver caches in single precision anyway.
    _dtype, _most_searched, _most_for_gram = "float32", 3000, MOST_FOR_GRAM
    _machine_names = "C", "multi_class", "class_weight"

    _: KW_ONLY
    class_weight: dict[Any, float] | Literal["balanced"] | None = None

    calibration_: Calibration = fitted()
    repeats_: RepeatedTrees = fitted()
    threshold_: float | None = fitted()

    def check_state(self) -> None:
        require(isinstance(self.best_estimator_, Classifier), "the search lacks its classifier")
        lengths = len(self.calibration_.biases), self.repeats_.counts.shape[1]
        require(set(lengths) == {len(self.classes_)}, "the probabilities are for other classes")
        n_trees = self.best_estimator_.n_kept_trees
        require((self.repeats_.indices < n_trees).all(), "a repeated tree is missing")

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Search, then train on all the trees. y is by default the forest's own targets.

        Trees with the same value in `groups`, by default their own `group_ids`, stay in one fold.
        """
        trees = training_trees(X)
        y = classes_of(trees, y)
        if (y == y[0]).all():
            raise ValueError("a classifier needs two classes or more, not 1 class")
        self._fit(trees, y, groups, sample_weight)
        return self

    def _class_weighted(self, y: NDArray[Any], weights: Floats) -> Floats:
        return class_weighted(y, weights, self.class_weight)

    def _first_machine(self) -> Candidate:
        return {"C": 3, "multi_class": "ovr"}

    def _machine_steps(self, y: NDArray[Any]) -> list[Step]:
        counts = np.unique(y, return_counts=True)[1]
        if 2 < len(counts) <= MOST_PAIRED_CLASSES:
            return [lambda best: [{"multi_class": "ovo"}]]
        if len(counts) == 2 and self.class_weight is None and counts.min() < RARE * len(y):
            return [lambda best: [{"class_weight": "balanced"}]]
        return []

    def _fits_threshold(self, training: Training, candidate: Candidate) -> bool:
        """Weights that the search added may improve the ranking, but must not move the boundary."""
        scorer = training.scorer
        if len(training.sampler.counts) != 2:
            return False
        if scorer.name == "accuracy":
            return "class_weight" in candidate
        return scorer.sees_only_classes

    def _with_class_weights(self, machine: Candidate, y: NDArray[Any]) -> Candidate:
        """The class weights as numbers, since a sample or a fold must not change them."""
        given = machine.get("class_weight", self.class_weight)
        if given is None:
            return machine
        classes, firsts = np.unique(y, return_index=True)
        weights = class_weighted(y, np.ones(len(y)), given)[firsts]
        return machine | {"class_weight": dict(zip(classes, weights, strict=True))}

    def _fold_model(self, kernel: TreeKernel, machine: Candidate, y: Any) -> TreeSVC:
        return _RoughSVC(kernel, **self._with_class_weights(machine, y))

    def _refit(
        self,
        training: Training,
        searched: CrossValidation,
        model: Any,
        best: Candidate,
        linear: bool,
    ) -> None:
        if linear:
            model, held_out = self._refit_linear(training, model.kernel, best)
        else:
            model, held_out = self._refit_on_gram(training, searched, model, best)
        classes = model.classes_
        self.calibration_ = Calibration.fit((fold.margins for fold in held_out), len(classes))
        self.best_estimator_, self.threshold_ = model, None
        if held_out and self._fits_threshold(training, best):
            decisions = [fold.decisions for fold in held_out]
            self.threshold_ = best_threshold(decisions, classes, training.scorer)[0]
            model.intercept_ = model.intercept_ - self.threshold_
            self.calibration_.biases[1] += self.calibration_.slope * self.threshold_

    def _held_out(self, validation: CrossValidation, model: TreeSVC, classes: Any) -> list[HeldOut]:
        y, weights, splits, *_ = validation.folds
        folds, with_classes = [], self._class_weighted(y, weights)
        for [held], (_, test) in zip(validation.held_out(model, [model.C]), splits, strict=True):
            margins = replace(held, weights=with_classes[test]).margins(classes)
            values = held.prediction.scores if len(classes) == 2 else np.empty(0)
            folds.append(HeldOut(margins, DecisionValues(values, y[test], weights[test])))
        return folds

    def _refit_on_gram(
        self, training: Training, searched: CrossValidation, rough: TreeSVC, best: Candidate
    ) -> tuple[Classifier, list[HeldOut]]:
        trees, (y, weights, splits, *_) = training.trees, training.folds
        classes, codes = np.unique(y, return_inverse=True)
        model = TreeSVC(rough.kernel, class_weight=self.class_weight).set_params(**machine_of(best))
        trained = model.new_kernel(trees).fit(trees, codes)
        rows = trained.equal_groups(trees)
        validation = CrossValidation(trees, rows, training.folds, self._dtype, training.workers)
        # A kernel that learns from the classes needs a matrix for each fold, as the search has.
        if trained.is_supervised or len(training.sample) == len(trees):
            held_out = self._held_out(searched, rough, classes)
        else:
            enough = np.cumsum([len(test) for _, test in splits]).searchsorted(ENOUGH_HELD_OUT) + 1
            some = splits if self._fits_threshold(training, best) else splits[:enough]
            rough.set_params(kernel=trained)
            held_out = self._held_out(validation.with_splits(some), rough, classes)
        searched.matrices.clear()
        validation.fit(model, trained)
        weights = self._class_weighted(y, weights)
        self.repeats_ = RepeatedTrees.fit(rows, rows[model.support_], codes, weights)
        return model, held_out

    def _refit_linear(
        self, training: Training, kernel: TreeKernel, best: Candidate
    ) -> tuple[Classifier, list[HeldOut]]:
        trees, (y, given_weights, splits, *_) = training.trees, training.folds
        classes, cost = np.unique(y), check_number("C", best["C"])
        weights = class_weighted(y, given_weights, best.get("class_weight", self.class_weight))
        is_fixed = "C" in (self.fixed or ())
        if not is_fixed:
            # The best C falls with the root of the number of trees, which also speeds the solver.
            cost *= (len(training.sample) / len(trees)) ** 0.5
        held_out, few = [], training.sampler.order[:CALIBRATION_TREES]
        for train, test in splits[:1]:
            train, test = np.intersect1d(train, few), np.intersect1d(test, few)
            if len(test) and len(np.unique(y[train])) > 1:
                trial = partial(_linear_trial, kernel, trees, y, weights, train, test)
                cost, fold = (cost, trial(cost)) if is_fixed else _raised_cost(trial, cost)
                known = y[test], self._class_weighted(y, given_weights)[test], classes
                margins = PairwiseMargins.of(fold.voting, fold.outputs.__getitem__, *known)
                decisions = DecisionValues(fold.outputs[:, 0], y[test], given_weights[test])
                held_out.append(HeldOut(margins, decisions))
        self.repeats_ = RepeatedTrees.none(len(classes))
        return LinearTreeSVC(kernel, cost).fit(trees, y, weights), held_out

    @property
    def classes_(self) -> NDArray[Any]:
        """The classes, sorted."""
        return self.best_model().classes_

    def decision_function(self, X: Any) -> Floats:
        """A row of scores for each tree; for two classes one value, positive for the second."""
        return self.best_model().decision_function(X)

    def predict_proba(self, X: Any) -> Floats:
        """Each class's probability, calibrated on held-out trees.

        The predicted class has the highest, unless a threshold was fitted for a score such as "f1".
        """
        model = self.best_model()
        trees, voting, batches = model.read(X), model.voting_, []
        for rows in in_batches(np.arange(len(trees)), voting):
            batch = trees[rows]
            outputs = model.outputs(batch)
            probabilities = self.calibration_.probabilities(voting, outputs)
            probabilities = self.repeats_.blend(self.kernel_, batch, probabilities)
            if self.threshold_ is None or self.results_.metric == "accuracy":
                winners = self.classes_.searchsorted(voting.prediction(outputs).predicted)
                probabilities = with_winners_highest(winners, probabilities)
            batches.append(probabilities)
        return np.vstack(batches)

    def _explained_outputs(self, trees: Dataset) -> tuple[list[Any], NDArray[np.bool_]]:
        return self.classes_.tolist(), self.predict(trees)[:, np.newaxis] == self.classes_

    def node_scores(self, tree: Any) -> Floats:
        """Each node's part of the decision, in preorder.

        With more than two classes, there is a column for each.
        The scores and `intercept_` sum to the decision value. With one-vs-one machines they sum to
        the class's mean margin over the others. See `TreeSVC.node_scores` for `gamma` and sums.
        For one example of `Nodes`, each node of its tree gets what it adds as context.
        """
        scores = self._node_scores(tree)
        return scores[:, 0] if len(self.classes_) == 2 else scores
