"""Choosing, for each target of a regression, whether to take its logarithm and to fit a trend."""

from copy import copy
from typing import Any

import numpy as np

from ktesn._utils.constraints import Floats
from ktesn.estimators.ridge import TreeRidge
from ktesn.estimators.trend import TargetTransform
from ktesn.search.candidates import Candidate
from ktesn.search.evaluate import CrossValidation

MOST_TREND_TARGETS = 8
EXTREME = 0.1  # the fraction of the trees at each end of a trend, on which it is tested
TOLERANCE = 1.05  # the factor by which a trend may raise the squared error among ordinary trees
CLEARLY = 0.9  # the factor by which a logarithm or a trend must lower the error that it is for


def held_out_predictions(validation: CrossValidation, model: TreeRidge) -> tuple[Any, Floats]:
    """The trees that some fold holds out, and a row of predictions for each."""
    tests = [test for _, test in validation.folds.splits]
    predictions = [held.predict() for [held] in validation.held_out(model, [model.alpha])]
    rows = np.concatenate(tests)
    return rows, np.concatenate(predictions).reshape(len(rows), -1)


def _errors(validation: CrossValidation, model: TreeRidge, logged: Any, trended: Any) -> Floats:
    """Each target's mean squared error on held-out trees, on the scale on which it is fitted.

    An error of logarithms is multiplied by the square of the target's geometric mean. The two
    scales then compare by their likelihood, as in the method of Box and Cox.
    """
    model = copy(model).set_params(log_targets=tuple(logged), trend_targets=tuple(trended))
    rows, predictions = held_out_predictions(validation, model)
    transform, weights = TargetTransform(list(logged), []), validation.folds.weights[rows]
    truth = transform.logarithms(validation.folds.y[rows])
    errors = np.average(np.square(transform.logarithms(predictions) - truth), 0, weights)
    errors[logged] *= np.exp(2 * np.average(truth[:, logged], 0, weights))
    return errors


def _extrapolates(validation: CrossValidation, model: TreeRidge, logged: Any, target: int) -> bool:
    """Whether a trend that is fitted between its extremes predicts those better than no trend."""
    y, weights, splits = validation.folds.y, validation.folds.weights, validation.folds.splits
    trends = TargetTransform.fit(logged, [target], validation.trees, y, weights).trends
    if not trends:
        return False
    values = trends[0](validation.trees)
    low, high = np.quantile(values, [EXTREME, 1 - EXTREME])
    extreme = (values < low) | (values > high)
    if not extreme.any():
        extreme = values == values.max()
    splits = [(train[~extreme[train]], test[extreme[test]]) for train, test in splits]
    on_extremes = validation.with_splits(splits)
    if not on_extremes.folds.splits:
        return False
    without, with_trend = (_errors(on_extremes, model, logged, each) for each in ([], [target]))
    return bool(with_trend[target] < CLEARLY * without[target])


def choose_transforms(
    y: Floats, validation: CrossValidation, model: TreeRidge, fixed: Candidate
) -> Candidate:
    """The parameters `log_targets` and `trend_targets`, each only if it lists any target.

    y holds the targets of all the training trees, of which `validation` may have only a sample.
    """
    y = y.reshape(len(y), -1)
    # This refuses fixed targets that are not valid.
    model.new_transform(validation.trees, validation.folds.y, validation.folds.weights)
    if not validation.folds.splits:
        return {}
    has_trees = bool(validation.trees.forests)  # a trend reads a tree for each example
    free = has_trees and "trend_targets" not in fixed and y.shape[1] <= MOST_TREND_TARGETS
    every = list(range(y.shape[1])) if free else list(fixed.get("trend_targets", ()))

    def best_errors(logged: list[int]) -> tuple[Floats, list[int]]:
        """Each target's error on this scale, with a trend for those that are listed."""
        errors = _errors(validation, model, logged, [] if free else every)
        if not free:
            return errors, every
        with_trends = _errors(validation, model, logged, every)
        harmless = np.flatnonzero(with_trends <= TOLERANCE * errors).tolist()
        trended = [each for each in harmless if _extrapolates(validation, model, logged, each)]
        errors[trended] = with_trends[trended]
        return errors, trended

    logged = list(fixed.get("log_targets", ()))
    errors, trended = best_errors(logged)
    positive = np.flatnonzero((y > 0).all(axis=0)).tolist()
    if positive and "log_targets" not in fixed:
        log_errors, log_trended = best_errors(positive)
        logged = [each for each in positive if log_errors[each] < CLEARLY * errors[each]]
        trended = sorted({*trended} - {*logged} | {*log_trended} & {*logged})
    chosen = {"log_targets": tuple(logged), "trend_targets": tuple(trended)}
    return {name: targets for name, targets in chosen.items() if targets}
