"""Scoring candidates by cross-validation, and the loop that chooses among them."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from ktesn._utils.constraints import Floats
from ktesn.estimators.base import GramModel
from ktesn.search.candidates import REPEATED, Candidate, Step
from ktesn.search.evaluate import CrossValidation
from ktesn.search.scoring import Scorer, mean_scores
from ktesn.search.threshold import DecisionValues, best_threshold


class Result(NamedTuple):
    candidate: Candidate
    scores: Floats  # by the user's scorer, for each fold
    auc: Floats  # likewise; NaN unless it takes part in the choice
    criterion: Floats  # what the search maximises

    @property
    def mean(self) -> float:
        return float(np.nan_to_num(mean_scores(self.criterion[np.newaxis])[0], nan=-np.inf))

    def beats(self, other: "Result") -> bool:
        """Whether its mean gain over the folds is larger than that gain's standard error."""
        gains = self.criterion - other.criterion
        gains = gains[~np.isnan(gains)]
        error = gains.std(ddof=1) / np.sqrt(len(gains)) if len(gains) > 1 else 0
        return bool(len(gains) and gains.mean() > error)


def mean_auc(held: Any) -> float:
    """The AUC of each class against the rest on one fold, averaged over the classes in it."""
    scores, inside = held.prediction.scores, held.y[:, np.newaxis] == held.classes_
    if scores.ndim == 1:
        scores, inside = scores[:, np.newaxis], inside[:, 1:]
    aucs = []
    for own, ordered, is_inside in zip(scores.T, np.sort(scores.T), inside.T, strict=True):
        own = own[is_inside]
        if 0 < len(own) < len(ordered):
            ranks = (ordered.searchsorted(own) + ordered.searchsorted(own, "right")).sum() / 2
            aucs.append((ranks - len(own) ** 2 / 2) / (len(own) * (len(ordered) - len(own))))
    return float(np.mean(aucs or np.nan))


@dataclass
class CoordinateSearch:
    """Scores each candidate once, and keeps the results in the order in which they were tried."""

    validation: CrossValidation
    scorer: Scorer
    model_of: Callable[[Candidate], GramModel]
    by_auc: bool
    fits_threshold: Callable[[Candidate], bool]
    bar: tqdm
    results: dict[str, Result] = field(default_factory=dict)

    def evaluate(self, candidate: Candidate) -> Result:
        key = repr(sorted(candidate.items()))
        if key not in self.results:
            self.results[key] = self._cross_validate(candidate)
            self.bar.update()
        return self.results[key]

    def _cross_validate(self, candidate: Candidate) -> Result:
        model = self.model_of(candidate)
        penalty = candidate[model.penalty_name]
        y, weights, splits, *_ = self.validation.folds
        scores, auc = np.full((2, len(splits)), np.nan)
        decisions = []
        for fold, [held] in enumerate(self.validation.held_out(model, [penalty])):
            test = splits[fold][1]
            if self.fits_threshold(candidate):
                decisions.append(DecisionValues(held.prediction.scores, y[test], weights[test]))
            else:
                scores[fold] = self.validation.score(self.scorer, model, penalty, fold, held)
            if self.by_auc:
                auc[fold] = mean_auc(held)
        if decisions:
            scores = best_threshold(decisions, np.unique(y), self.scorer)[1]
        if not self.by_auc:
            return Result(candidate, scores, auc, scores)
        # Among many classes, the AUC alone says little about which one comes first.
        two_classes = len(np.unique(y)) == 2
        criterion = auc.copy() if two_classes else (auc + 3 * scores) / 4
        criterion[np.isnan(auc)] = scores[np.isnan(auc)]
        return Result(candidate, scores, auc, criterion)

    def run(self, first: Candidate, steps: Iterable[Step], fixed: Collection[str]) -> Result:
        """At each step, take the best of its changes if that beats the best candidate so far.

        A step to neighbouring values is repeated until none of them scores higher.
        """
        best = self.evaluate(first)
        if not best.scores.size:
            return best
        if np.isnan(best.scores).all():
            raise self.validation.failure()
        pending = list(steps)
        while pending:
            changes = [each for each in pending[0](best.candidate) if each.keys().isdisjoint(fixed)]
            tried = [self.evaluate(best.candidate | change) for change in changes]
            better = [result for result in tried if result.beats(best)]
            best = max(better, key=lambda result: result.mean, default=best)
            if not (better and pending[0] in REPEATED):
                del pending[0]
        return best
