"""The folds, and the samples of the training trees on which settings are compared."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, check_cv

from ktesn._utils.checks import check_integer, is_integer
from ktesn.learn.search.folds import Folds, Split
from ktesn.trees import Forest

FEW_TREES = 1000  # below this, five folds are cheap and three are noisy
MANY_GROUPS = 2000  # above this, stratifying groups is slow and hardly matters
A_CLASS = 12  # a sample drops classes before it lets their mean size fall below this


def _ranks(strata: NDArray[Any], shuffled: NDArray[Any]) -> NDArray[Any]:
    """Each tree's place within its stratum, in the shuffled order."""
    counts, ranks = np.bincount(strata), np.empty(len(strata), np.int64)
    by_stratum = shuffled[np.argsort(strata[shuffled], kind="stable")]
    ranks[by_stratum] = np.arange(len(strata)) - np.repeat(np.cumsum(counts) - counts, counts)
    return ranks


class Sampler:
    """`strata` are the classes' numbers, or all 0 for regression."""

    def __init__(self, strata: NDArray[Any], seed: int) -> None:
        random = np.random.RandomState(seed % 2**32)  # its stream is the same in every NumPy
        self.strata, self.counts = strata, np.bincount(strata)
        self.ranks = _ranks(strata, random.permutation(len(strata)))
        self.class_order = random.permutation(len(self.counts))
        # Every start of this order holds the classes in their true proportions.
        self.order = np.argsort(self.ranks / self.counts[strata], kind="stable")

    def take(self, count: int) -> NDArray[Any]:
        """About `count` trees, by class, so that the solver reads a machine's rows in runs."""
        learnable = self.class_order[np.argsort(self.counts[self.class_order] < 2, kind="stable")]
        enough = np.cumsum(self.counts[learnable]).searchsorted(count) + 1
        classes = learnable[: max(2, count // A_CLASS, enough)]
        rows = np.sort(self.order[np.isin(self.strata[self.order], classes)][:count])
        return rows[np.argsort(self.strata[rows], kind="stable")]

    def splits(self, cv: Any, forest: Forest, y: NDArray[Any], groups: Any) -> list[Split]:
        if groups is not None and np.shape(groups) != forest.shape:
            raise ValueError(f"groups must have the shape {forest.shape}, not {np.shape(groups)}")
        if cv is not None and not is_integer(cv):
            made = check_cv(cv).split(forest, y, groups)
            every = np.arange(len(forest))
            return [(every[train], every[test]) for train, test in made]
        default = 5 if len(forest) < FEW_TREES else 3
        count = default if cv is None else check_integer("cv", cv, least=2)
        folds = self._dealt(count) if groups is None else self._by_group(count, groups)
        folds[self.counts[self.strata] == 1] = -1  # a class of one can only be learnt, not tested
        tested = np.unique(folds[folds >= 0])
        return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in tested]

    def _dealt(self, count: int) -> NDArray[Any]:
        return (self.ranks + (np.cumsum(self.counts) - self.counts)[self.strata]) % count

    def _by_group(self, count: int, groups: Any) -> NDArray[Any]:
        numbers = np.unique(groups, return_inverse=True)[1]
        n_groups, folds = numbers.max() + 1, np.empty(len(numbers), np.int64)
        if n_groups < 2:
            raise ValueError("cross-validation needs two groups or more")
        stratified = n_groups <= MANY_GROUPS and self.counts.min() >= count
        splitter = (StratifiedGroupKFold if stratified else GroupKFold)(min(count, n_groups))
        for fold, (_, test) in enumerate(splitter.split(numbers, self.strata, numbers)):
            folds[test] = fold
        return folds


def restricted(folds: Folds, rows: NDArray[Any], strata: NDArray[Any] | None) -> Folds:
    """The folds among these rows alone, without any that then has nothing to learn or to test."""
    places = np.full(len(folds.y), -1)
    places[rows] = np.arange(len(rows))
    splits = []
    for split in folds.splits:
        train, test = (places[part][places[part] >= 0] for part in split)
        if len(train) and len(test) and (strata is None or np.ptp(strata[rows[train]]) > 0):
            splits.append((train, test))
    return Folds(folds.y[rows], folds.weights[rows], splits, folds.weighted)
