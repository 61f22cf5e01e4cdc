"""A regressor of trees that tunes itself."""

from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import make_interp_spline
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score

from ktesn._utils.checks import check_number
from ktesn._utils.constraints import Between, Floats, Shape, require
from ktesn._utils.declared import fitted
from ktesn.estimators.base import Regressor
from ktesn.estimators.linear import LinearTreeRidge
from ktesn.estimators.ridge import TreeRidge
from ktesn.estimators.targets import numbers_of
from ktesn.kernels import TreeKernel
from ktesn.kernels.conventions import training_trees
from ktesn.search.auto import ATTRIBUTES, PARAMETERS, AutoModel, Training
from ktesn.search.candidates import Candidate, Step
from ktesn.search.evaluate import CrossValidation
from ktesn.search.targets import choose_transforms, held_out_predictions
from ktesn.trees import Dataset

MOST_FOR_GRAM = 15_000  # the solve takes time in the cube of their number
MOST_HELD_OUT = 5000
MOST_LISTED = 12  # targets in a summary
LEVELS = np.linspace(0, 1, 401)  # at which the residuals' quantiles are kept
BY_DEFAULT = "By default it is R², against the variance\n        of all the trees."


class AutoRegressor(MultiOutputMixin, RegressorMixin, AutoModel):
    __doc__ = f"""Kernel ridge regression on trees that tunes itself.

    It searches as `AutoClassifier` does, on at most 2,000 distinct training trees, and may also add
    a kernel in which a tree's size counts. All targets share one kernel and one `alpha`.

    For each positive target it chooses whether to fit the logarithm, and for each of up to eight
    whether to fit a linear trend, which carries on past the training trees. `best_params_` lists
    the numbers of those targets as `log_targets` and `trend_targets`, which can also be fixed.

    Parameters
    ----------
    {PARAMETERS.format(score=BY_DEFAULT, most=MOST_FOR_GRAM)}

    Attributes
    ----------
    {ATTRIBUTES}
    """

    # Ridge's small penalties need double precision.
    _dtype, _most_searched, _most_for_gram = "float64", 2000, MOST_FOR_GRAM
    _machine_names = "alpha", "log_targets", "trend_targets"

    # From held-out trees; None if there were none, or in a model from before 0.3.0.
    target_scores_: Annotated[Floats, Shape("n_targets"), Between(-np.inf, 1)] | None = fitted()
    residual_quantiles_: Annotated[Floats, Shape(len(LEVELS), "n_targets")] | None = fitted()

    def check_state(self) -> None:
        require(isinstance(self.best_estimator_, Regressor), "the search lacks its regressor")
        quantiles, n_targets = self.residual_quantiles_, len(self.best_estimator_.intercept_)
        require(quantiles is None or quantiles.shape[1] == n_targets, "a target has no interval")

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

    def _chosen_beforehand(
        self, y: NDArray[Any], validation: CrossValidation, model: Any, fixed: Candidate
    ) -> Candidate:
        if self.kernel is not None:  # a trend would read numbers that the user's kernel may not
            fixed = {"trend_targets": ()} | fixed
        chosen = choose_transforms(y, validation, model, fixed)
        return {name: targets for name, targets in chosen.items() if name not in fixed}

    def _machine_steps(self, y: NDArray[Any]) -> list[Step]:
        """A score that the user names may overrule the logarithms."""

        def without_logarithms(best: Candidate) -> list[Candidate]:
            return [{"log_targets": ()}] if best.get("log_targets") else []

        return [] if self.scoring is None else [without_logarithms]

    def _fold_model(self, kernel: TreeKernel, machine: Candidate, y: Any) -> TreeRidge:
        return TreeRidge(kernel, **machine)

    def _refit(
        self,
        training: Training,
        searched: CrossValidation,
        model: Any,
        best: Candidate,
        linear: bool,
    ) -> None:
        trees, (y, weights, splits, *_) = training.trees, training.folds
        self.target_scores_ = self.residual_quantiles_ = None
        truth = predictions = None
        if searched.folds.splits:
            rows, predictions = held_out_predictions(searched, model)
            truth, held_weights = searched.folds.y[rows], searched.folds.weights[rows]
            scores = r2_score(
                truth, predictions, sample_weight=held_weights, multioutput="raw_values"
            )
            self.target_scores_ = np.nan_to_num(scores)
        searched.matrices.clear()
        if linear:
            model = LinearTreeRidge(**model.get_params(deep=False))
        if splits and (linear or len(training.sample) < len(trees) / 2):
            # The search's models saw too few trees, or were of another kind, to show the errors.
            train, test = splits[0]
            test = test[:: 1 + len(test) // MOST_HELD_OUT]
            truth = y[test]
            predictions = model.fit(trees[train], y[train], weights[train]).predict(trees[test])
        self.best_estimator_ = model.fit(trees, y, weights)
        if truth is not None:
            residuals = model.transform_.logarithms(truth) - model.transform_.logarithms(
                predictions
            )
            # Weibull's positions, k / (n + 1), are those of conformal prediction.
            self.residual_quantiles_ = np.quantile(residuals, LEVELS, axis=0, method="weibull")

    def predict_interval(self, X: Any, coverage: float = 0.9) -> tuple[Floats, Floats]:
        """Bounds between which each tree's target lies with the probability `coverage`.

        They come from the errors on held-out training trees, and hold on average over trees like
        those. For a target whose logarithm is fitted, they are in proportion to the prediction.

        Returns
        -------
        low, high : array
            Each has the shape of ``predict(X)``.
        """
        model = self.best_model()
        if not 0 < check_number("coverage", coverage) < 1:
            raise ValueError(f"coverage must lie between 0 and 1, such as 0.9, not {coverage!r}")
        if self.residual_quantiles_ is None:
            raise ValueError(
                "this model has no held-out errors for an interval, as it had too few trees or was "
                "stored before 0.3.0"
            )
        predictions, levels = model.predict(X), [(1 - coverage) / 2, (1 + coverage) / 2]
        below, above = make_interp_spline(LEVELS, self.residual_quantiles_, k=1)(levels)
        middle = model.transform_.logarithms(predictions)
        low = model.transform_.exponentials(middle + np.minimum(below, 0))
        high = model.transform_.exponentials(middle + np.maximum(above, 0))
        return low.reshape(predictions.shape), high.reshape(predictions.shape)

    def _summary_details(self) -> list[str]:
        lines, scores = [], self.target_scores_
        if scores is not None and 1 < len(scores) <= MOST_LISTED:
            lines.append("r2 of each target: " + ", ".join(f"{score:.4f}" for score in scores))
        elif scores is not None and len(scores) > 1:
            lines.append(f"r2 of the targets: from {scores.min():.4f} to {scores.max():.4f}")
        for trend in self.best_model().transform_.trends:
            lines.append(
                f"trend of target {trend.target}: in {', '.join(map(str, trend.summaries))}"
            )
        return lines

    def _explained_outputs(self, trees: Dataset) -> tuple[list[Any], NDArray[np.bool_]]:
        model = self.best_model()
        outputs = model.transform_.with_trends(model.outputs(trees), trees)
        return list(range(outputs.shape[1])), outputs * len(outputs) > outputs.sum(axis=0)

    def node_scores(self, tree: Any) -> Floats:
        """Each node's part of the prediction, in preorder.

        If y had columns, so has the result. The scores and `intercept_` sum to the prediction.
        """
        scores = self._node_scores(tree)
        return scores[:, 0] if self.best_model().n_targets_ is None else scores
