"""The folds, and the samples of the training trees on which candidates are compared."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import check_cv

from ktesn._utils.checks import check_integer, is_integer
from ktesn.estimators.targets import Split
from ktesn.trees import Dataset, Forest, concatenate
from ktesn.trees.columns import INPUTS
from ktesn.trees.distinct import joint_numbering

SAMPLE_TREES, SAMPLE_NODES = 20_000, 2**20
GRADED_NODES = 2**17  # where nodes have vectors, all pairs of them are compared
LEAST_TREES = 120  # a sample is not cut below this to save time
FEW_TREES = 1000  # below this, five folds are cheap and three are noisy
ENOUGH_DISTINCT = 12  # with fewer, new trees will be copies too, so a fold may hold out copies
A_CLASS = 12  # a sample drops classes before it lets their mean size fall below this
MOST_UNSEEN = 0.25  # of the held-out trees, the share whose class their fold may lack


def equal_examples(trees: Dataset) -> NDArray[np.int32]:
    """A number for each example, the same where all that the default kernel reads is equal."""
    if not trees.forests:  # nodes, whose places depend on the order
        return trees.equal_groups(INPUTS, True)
    return joint_numbering(
        forest.equal_groups(INPUTS, forest.reading is None or forest.reading.sibling_order)
        for forest in trees.forests.values()
    )


def _equal_in_any_order(trees: Dataset, equal: NDArray[Any]) -> NDArray[Any]:
    """`equal`, but also the same for examples that differ only by which view holds which tree.

    A model that has seen the pair (a, b) knows the answer for (b, a).
    """
    forests = list(trees.forests.values())
    if len(forests) < 2:
        return equal
    comparable = defaultdict(list)
    for forest in forests:
        comparable[forest.n_features, forest.vectors is None].append(forest)
    numberings = []
    for views in comparable.values():
        numbers = equal_examples(_joined(views)).reshape(len(views), -1)
        numberings += list(np.sort(numbers, axis=0))
    return joint_numbering(numberings)


def _joined(views: list[Forest]) -> Forest:
    """The views' trees in turn, without vectors that differ in length."""
    if len({np.shape(forest.vectors) for forest in views}) > 1:
        views = [forest.replace(vectors=None) for forest in views]
    return concatenate(forest.keep_columns(INPUTS) for forest in views)


def strata_of(y: NDArray[Any], classifies: bool) -> NDArray[Any]:
    return np.unique(y, return_inverse=True)[1] if classifies else np.zeros(len(y), int)


def numbered_groups(trees: Any, groups: Any) -> NDArray[Any] | None:
    if groups is None:
        return None
    if np.shape(groups) != trees.shape:
        raise ValueError(f"groups must have the shape {trees.shape}, not {np.shape(groups)}")
    return np.unique(groups, return_inverse=True)[1]


def _random(seed: int) -> np.random.RandomState:
    return np.random.RandomState(seed % 2**32)  # its stream is the same in every NumPy


class Sampler:
    """Stratified samples of any size, of which the smaller lie within the larger.

    `strata` are the classes' numbers, or all 0 for regression. `whole` numbers the groups that
    are kept whole.
    """

    def __init__(self, strata: NDArray[Any], seed: int, whole: NDArray[Any] | None = None) -> None:
        random, self.strata, self.counts = _random(seed), strata, np.bincount(strata)
        shuffled, ranks = random.permutation(len(strata)), np.empty(len(strata))
        ranks[shuffled[np.argsort(strata[shuffled], kind="stable")]] = np.arange(len(strata))
        ranks -= (np.cumsum(self.counts) - self.counts)[strata]
        self.class_order = random.permutation(len(self.counts))
        # Every start of this order holds the classes in their true proportions, or whole groups.
        places = ranks / self.counts[strata] if whole is None else shuffled[whole]
        self.order = np.argsort(places, kind="stable")

    def take(self, count: int) -> NDArray[Any]:
        """About `count` trees, by class, so that the solver reads a machine's rows in runs."""
        learnable = self.class_order[np.argsort(self.counts[self.class_order] < 2, kind="stable")]
        enough = np.cumsum(self.counts[learnable]).searchsorted(count) + 1
        classes = learnable[: max(2, count // A_CLASS, enough)]
        rows = np.sort(self.order[np.isin(self.strata[self.order], classes)][:count])
        return rows[np.argsort(self.strata[rows], kind="stable")]


def sample_size(
    trees: Dataset, equal: NDArray[Any], sampler: Sampler, most_distinct: int, graded: bool
) -> int:
    """How many trees to compare candidates on. Repeated trees cost little, and large ones much."""
    order = sampler.order[:SAMPLE_TREES]
    is_new = np.zeros(len(order), bool)
    is_new[np.unique(equal[order], return_index=True)[1]] = True
    by_trees = np.cumsum(is_new).searchsorted(most_distinct, "right")
    most_nodes, least = (GRADED_NODES, LEAST_TREES) if graded else (SAMPLE_NODES, 4 * LEAST_TREES)
    by_nodes = np.cumsum(is_new * trees.sizes[order]).searchsorted(most_nodes, "right")
    return min(int(by_trees), max(int(by_nodes), least))


def _is_untestable(units: NDArray[Any], strata: NDArray[Any]) -> NDArray[np.bool_]:
    """The trees of units whose classes no other unit has. Those can be learnt, but not tested."""
    n_strata = strata.max() + 1
    n_holders = np.bincount(np.unique(units.astype(np.int64) * n_strata + strata) % n_strata)
    return np.bincount(units, n_holders[strata] > 1)[units] == 0


def _units(equal: NDArray[Any], strata: NDArray[Any], groups: Any, n_folds: int) -> NDArray[Any]:
    """The same number for trees that share a fold: those of a group, and copies."""
    units, apart = equal, numbered_groups(equal, groups)
    if apart is None:
        apart = np.arange(len(equal))
    elif apart.max() == 0:
        raise ValueError("cross-validation needs two groups or more")
    else:
        ends = apart.max() + 1 + units
        links = coo_array((np.ones(len(units)), (apart, ends)), (ends.max() + 1,) * 2)
        units = connected_components(links, directed=False)[1][apart]
    enough = units.max() + 1 >= max(ENOUGH_DISTINCT, n_folds)
    return units if enough and _is_untestable(units, strata).mean() <= 0.5 else apart


def _assign_folds(
    units: NDArray[Any], strata: NDArray[Any], n_folds: int, seed: int
) -> NDArray[Any]:
    """Each tree's fold. Units take turns by their rarest class, the largest first."""
    by_rarity = np.argsort(-np.bincount(strata)[strata], kind="stable")
    of_units = np.empty(units.max() + 1, np.int64)
    of_units[units[by_rarity]] = strata[by_rarity]  # the last assignment stays
    shuffled = _random(seed).permutation(len(of_units))
    order = shuffled[np.lexsort((-np.bincount(units)[shuffled], of_units[shuffled]))]
    return np.argsort(order)[units] % n_folds


def _splits_of(folds: NDArray[Any]) -> list[Split]:
    tested = np.unique(folds[folds >= 0])
    return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in tested]


def _own_splits(
    equal: Any, strata: NDArray[Any], groups: Any, n_folds: int, seed: int, test_all: bool
) -> list[Split]:
    units = _units(equal, strata, groups, n_folds)
    folds = _assign_folds(units, strata, n_folds, seed)
    if groups is not None:
        _check_classes(_splits_of(folds), strata)
    return _splits_of(folds if test_all else np.where(_is_untestable(units, strata), -1, folds))


def cross_validation(
    trees: Dataset, y: Any, n_folds: int, *, classifies: bool, groups: Any = None, seed: int = 0
) -> list[Split]:
    """Stratified folds, in which equal trees and the trees of one group stay together."""
    check_integer("the number of folds", n_folds, least=2, most=max(2, len(trees)))
    strata = strata_of(y, classifies)
    # A class with one unit counts as missed, unless its fold would have only one class to learn.
    equal = _equal_in_any_order(trees, equal_examples(trees))
    return _own_splits(equal, strata, groups, n_folds, seed, test_all=strata.max() != 1)


def search_splits(
    cv: Any, trees: Dataset, equal: Any, y: NDArray[Any], groups: Any, classifies: bool, seed: int
) -> list[Split]:
    if cv is not None and not is_integer(cv):
        return given_splits(cv, trees, y, groups, classifies)
    default = 5 if len(trees) < FEW_TREES else 3
    n_folds = default if cv is None else check_integer("cv", cv, least=2)
    equal = _equal_in_any_order(trees, equal)
    return _own_splits(equal, strata_of(y, classifies), groups, n_folds, seed, test_all=False)


def given_splits(cv: Any, trees: Dataset, y: Any, groups: Any, classifies: bool) -> list[Split]:
    made, every = check_cv(cv, y, classifier=classifies), np.arange(len(trees))
    splits = [(every[train], every[test]) for train, test in made.split(trees, y, groups)]
    if classifies:
        _check_classes(splits, strata_of(y, True))
    return splits


def _check_classes(splits: list[Split], strata: NDArray[Any]) -> None:
    """Refuse folds that test classes which they do not train on, as unshuffled folds may."""
    counts, lacking, n_unseen = np.bincount(strata), [], 0.0
    for number, (train, test) in enumerate(splits, 1):
        known = np.bincount(strata[train], minlength=len(counts)) > 0
        unseen = (~known & (counts > 1))[strata[test]].sum()
        n_unseen += np.inf if unseen and known.sum() < 2 else unseen
        lacking += [str(number)] * bool(unseen)
    if n_unseen > MOST_UNSEEN * sum(len(test) for _, test in splits):
        raise ValueError(
            f"of the {len(splits)} folds, the training trees of {', '.join(lacking[:10])} lack a "
            "class that is held out there; use stratified or shuffled folds, and groups that "
            "spread each class"
        )
