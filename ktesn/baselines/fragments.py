"""The kernels that count the fragments two trees share: ST, SST and PT."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from ktesn._utils.checks import check_flag, check_number
from ktesn._utils.parameters import documents, parameter
from ktesn._utils.workers import Workers
from ktesn.baselines._matching import PartialTile, ProductTile, Tile
from ktesn.baselines.matching import KeyedTrees, check_finite
from ktesn.baselines.subtrees import LabelEngine, SharedForest, require_labels
from ktesn.engine import Engine
from ktesn.kernels import TreeKernel
from ktesn.pairsum import Bags
from ktesn.trees import Forest
from ktesn.trees._shape import subtree_sizes
from ktesn.trees.rounds import Rounds, View

Keys = Callable[[SharedForest], Iterable[Hashable]]


def labels(forest: SharedForest) -> Iterable[Hashable]:
    return forest.labels


def productions(forest: SharedForest) -> Iterable[Hashable]:
    below = [forest.labels[child] for child in forest.children.tolist()]
    bounds = pairwise(forest.child_offsets.tolist())
    return (
        (label, *below[start:end])
        for label, (start, end) in zip(forest.labels, bounds, strict=True)
    )


class SubtreeCountEngine(LabelEngine):
    """ST is a weighted product of the counts of whole subtrees."""

    def __init__(self, normalize: bool, decay: float, leaf: float) -> None:
        super().__init__(normalize)
        self.decay, self.leaf = decay, leaf

    def items(self, forest: Forest) -> Bags:
        require_labels(forest)
        rounds = Rounds(forest, View(depth=None, parents=False, ordered=True))
        roots = rounds.each[0].example
        inner_before = np.concatenate([[0], np.cumsum(forest.degrees > 0)])
        n_inner = inner_before[roots + subtree_sizes(forest.degrees)[roots]] - inner_before[roots]
        offsets, members, counts = rounds.counts()
        with np.errstate(over="ignore"):
            weights = np.where(n_inner > 0, self.decay**n_inner, self.leaf)
            kept = np.flatnonzero(weights[members])
            bags = Bags(
                rounds.keys, kept.searchsorted(offsets), members[kept], counts[kept], weights
            )
            # No value exceeds the largest of a tree with itself.
            check_finite(bags.self_values(Workers(1)))
        return bags


class FragmentEngine(LabelEngine):
    def __init__(self, normalize: bool, keys: Keys, new_tile: Callable[[], Tile]) -> None:
        super().__init__(normalize)
        self.keys, self.new_tile = keys, new_tile

    def items(self, forest: Forest) -> KeyedTrees:
        shared = SharedForest(forest)
        return KeyedTrees(shared, self.keys(shared), self.new_tile)


def _check_weight(name: str, value: float) -> float:
    # Within these bounds no tree's kernel with itself is too small to normalise by.
    return check_number(name, value, 1e-30, 1e30)


@dataclass(eq=False, repr=False)
class _ProductionKernel(TreeKernel):
    decay: float = parameter(0.4, "float", "λ, the factor by which larger fragments count less.")
    leaves: bool = parameter(False, "bool", "Let each pair of equal leaves add decay.")

    def _decay_and_leaf(self, training: Forest) -> tuple[float, float]:
        require_labels(training)
        decay = _check_weight("decay", self.decay)
        return decay, decay * check_flag("leaves", self.leaves)


@documents(_ProductionKernel)
class SubtreeKernel(_ProductionKernel):
    """The subtree kernel (ST), which counts equal complete subtrees.

    Each pair of them adds `decay` to the power of its inner nodes. Sibling order counts.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    trees_ : Forest
        The training trees.
    """

    def _build(self, training: Forest) -> Engine:
        return SubtreeCountEngine(self.normalize, *self._decay_and_leaf(training))


@documents(_ProductionKernel)
class SubsetTreeKernel(_ProductionKernel):
    """The subset tree kernel (SST), which counts equal fragments made of whole productions.

    Each pair of them adds `decay` to the power of its productions. Sibling order counts.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    trees_ : Forest
        The training trees.
    """

    def _build(self, training: Forest) -> Engine:
        new_tile = partial(ProductTile, *self._decay_and_leaf(training))
        return FragmentEngine(self.normalize, productions, new_tile)


@dataclass(eq=False, repr=False)
class _PartialParameters(TreeKernel):
    decay: float = parameter(
        0.4, "float", "λ: a skipped child costs this factor, and a fragment's leaf its square."
    )
    mu: float = parameter(0.4, "float", "μ, the factor for each node of a fragment.")
    terminal_factor: float = parameter(1.0, "float", "A further factor for a match with a leaf.")


@documents(_PartialParameters)
class PartialTreeKernel(_PartialParameters):
    """The partial tree kernel (PT), whose fragments may keep any subsequence of a node's children.

    Sibling order counts.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    trees_ : Forest
        The training trees.
    """

    def _build(self, training: Forest) -> Engine:
        require_labels(training)
        names = "decay", "mu", "terminal_factor"
        weights = [_check_weight(name, getattr(self, name)) for name in names]
        return FragmentEngine(self.normalize, labels, partial(PartialTile, *weights))
