"""The kernels that count the fragments two trees share: ST, SST and PT.

Each is the sum of Δ(a, b) over all pairs of nodes. λ is `decay`, and a production is a node's label
with its children's labels in order.

For ST (c = 0) and SST (c = 1), Δ is 0 if either node is a leaf or the productions differ. Otherwise
it is λ·Π fⱼ over the children, where fⱼ is 1 for two leaves and else c + Δ(aⱼ, bⱼ). With `leaves`,
each pair of equal leaves adds λ. KeLP's ST gives other values than this definition.

For PT, Δ is 0 if the labels differ, and μ·λ²·`terminal_factor` if either node is a leaf. Otherwise
it is μ·(λ² + Σ λ^g·Π Δ) over all pairs of equally long subsequences of the children, where g counts
the children that are skipped inside both.
"""

from collections.abc import Callable, Hashable, Iterable
from functools import partial
from itertools import pairwise

import numpy as np

from ktesn._utils.checks import check_flag, check_number
from ktesn._utils.declared import parameter
from ktesn._utils.workers import Workers
from ktesn.baselines._matching import PartialTile, ProductTile, Tile
from ktesn.baselines.matching import KeyedTrees, check_finite
from ktesn.baselines.subtrees import DistinctSubtrees, LabelKernel
from ktesn.pairsum import Bags
from ktesn.trees import Forest
from ktesn.trees.rounds import PatternSpec, Rounds
from ktesn.trees.shape import subtree_sizes

Keys = Callable[[DistinctSubtrees], Iterable[Hashable]]


def labels(forest: DistinctSubtrees) -> Iterable[Hashable]:
    return forest.labels


def productions(forest: DistinctSubtrees) -> Iterable[Hashable]:
    below = [forest.labels[child] for child in forest.children.tolist()]
    bounds = pairwise(forest.child_offsets.tolist())
    return (
        (label, *below[start:end])
        for label, (start, end) in zip(forest.labels, bounds, strict=True)
    )


def _check_weight(name: str, value: float) -> float:
    # Within these bounds no tree's kernel with itself is too small to normalise by.
    return check_number(name, value, 1e-30, 1e30)


def _keyed(trees: Forest, keys: Keys, new_tile: Callable[[], Tile]) -> KeyedTrees:
    subtrees = DistinctSubtrees(trees)
    return KeyedTrees(subtrees, keys(subtrees), new_tile)


class _ProductionKernel(LabelKernel):
    decay: float = parameter(0.4, "float", "λ, the factor by which larger fragments count less.")
    leaves: bool = parameter(False, "bool", "Let each pair of equal leaves add decay.")

    def check_parameters(self) -> None:
        super().check_parameters()
        self._decay_and_leaf()

    def _decay_and_leaf(self) -> tuple[float, float]:
        """The weight of a production, and that of a leaf."""
        decay = _check_weight("decay", self.decay)
        return decay, decay if check_flag("leaves", self.leaves) else 0.0


class SubtreeKernel(_ProductionKernel):
    """The subtree kernel (ST), which counts equal complete subtrees.

    Each pair of them adds `decay` to the power of its inner nodes. Sibling order counts.

    Parameters
    ----------
    {parameters}
    """

    def items(self, trees: Forest) -> Bags:
        decay, leaf = self._decay_and_leaf()
        rounds = Rounds(trees, PatternSpec(depth=None, parents=False, ordered=True))
        roots = rounds.each[0].example
        inner_before = np.concatenate([[0], np.cumsum(trees.degrees > 0)])
        n_inner = inner_before[roots + subtree_sizes(trees.degrees)[roots]] - inner_before[roots]
        offsets, members, counts = rounds.counts()
        with np.errstate(over="ignore"):
            weights = np.where(n_inner > 0, decay**n_inner, leaf)
            kept = np.flatnonzero(weights[members])
            bags = Bags(
                rounds.keys, kept.searchsorted(offsets), members[kept], counts[kept], weights
            )
            # No value exceeds the largest of a tree with itself.
            check_finite(bags.self_values(Workers(1)))
        return bags


class SubsetTreeKernel(_ProductionKernel):
    """The subset tree kernel (SST), which counts equal fragments made of whole productions.

    Each pair of them adds `decay` to the power of its productions. Sibling order counts. Time grows
    with the pairs of distinct subtrees that have an equal production. Values can grow exponentially
    with a tree's size, and one beyond a double raises a ValueError; lower `decay` then.

    Parameters
    ----------
    {parameters}
    """

    def items(self, trees: Forest) -> KeyedTrees:
        return _keyed(trees, productions, partial(ProductTile, *self._decay_and_leaf()))


class PartialTreeKernel(LabelKernel):
    """The partial tree kernel (PT), whose fragments may keep any subsequence of a node's children.

    Sibling order counts. Time grows with the pairs of distinct subtrees that have an equal label,
    times the product of their degrees. A value beyond a double raises a ValueError; lower `decay`
    or `mu` then. With `terminal_factor` above 1, the kernel can be indefinite if a label stands
    both on leaves and on inner nodes.

    Parameters
    ----------
    {parameters}
    """

    decay: float = parameter(
        0.4, "float", "λ: a skipped child costs this factor, and a fragment's leaf its square."
    )
    mu: float = parameter(0.4, "float", "μ, the factor for each node of a fragment.")
    terminal_factor: float = parameter(1.0, "float", "A further factor for a match with a leaf.")

    def check_parameters(self) -> None:
        super().check_parameters()
        self._weights()

    def _weights(self) -> list[float]:
        names = "decay", "mu", "terminal_factor"
        return [_check_weight(name, getattr(self, name)) for name in names]

    def items(self, trees: Forest) -> KeyedTrees:
        return _keyed(trees, labels, partial(PartialTile, *self._weights()))
