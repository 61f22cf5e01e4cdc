"""Pairs of trees: a Gaussian on their overlaps, times a kernel on each side's marked trees."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import check_flag, check_integer, check_number
from ktesn._utils.constraints import Floats, Shape
from ktesn._utils.declared import fitted, parameter
from ktesn._utils.workers import Workers
from ktesn.kernels.base import TreeKernel
from ktesn.kernels.compose import as_part_of, check_kernel, weighted_sum
from ktesn.kernels.ktesn import KTESN
from ktesn.kernels.overlaps import Compared, Overlaps, with_common_columns
from ktesn.kernels.packing import PackedTrees
from ktesn.kernels.patterns import MAX_DEPTH
from ktesn.kernels.terms import SubtreeTerm
from ktesn.pairsum import Combined, Items, Part, Side, matrix_of
from ktesn.pairsum.dense import Gaussian, Vectors
from ktesn.pairsum.mirrored import Mirrored
from ktesn.reservoir.label_vectors import check_label_vectors, warn_if_unused
from ktesn.trees import Dataset, Forest
from ktesn.trees.distinct import joint_numbering

UNMATCHED_GAMMA = 0.5  # on two unit vectors for each pair, which gives exp(cosine - 1) for each

Order = tuple[int, int]  # which of a pair's trees is taken first, and which second


def default_inner_kernel() -> KTESN:
    return KTESN(depth=2, epsilon=0, counts="sqrt", bins=(4, 12), idf=True, normalize=True)


def _gaussian(sides: Floats, order: Order, gamma: float) -> Items:
    return Gaussian(Vectors(np.hstack([sides[side] for side in order])), gamma)


class PairKernel(TreeKernel):
    """A kernel on `Examples` that compares pairs of trees by what their two trees share.

    It is g · (1 + k₁)/2 · (1 + k₂)/2. Here g is a Gaussian on how much of each tree the other
    holds. k₁ compares the first trees and k₂ the second, in which the leaves and rare labels that
    both trees of a pair hold are marked: they read ``<shared>``.

    Parameters
    ----------
    {parameters}
    """

    kernel: TreeKernel | None = parameter(
        None,
        "kernel or None",
        "Compares the marked trees, and is normalised. Its depth, order and label vectors also "
        'serve the overlaps. By default KTESN(depth=2, epsilon=0, counts="sqrt", idf=True, '
        "bins=(4, 12)).",
    )
    symmetric: bool = parameter(
        False, "bool", "Whether the order of a pair's two trees means nothing."
    )
    views: Sequence[str] | None = parameter(
        None, "two names or None", "The views that make a pair, where the examples have more."
    )
    gamma: float = parameter(0.25, "float", "The sharpness of the Gaussian on the overlaps.")

    views_: Annotated[list[str], Shape(2)] = fitted()
    overlaps_: Overlaps = fitted()
    kernel_: TreeKernel = fitted()

    def _inner(self) -> TreeKernel:
        return default_inner_kernel() if self.kernel is None else check_kernel(self.kernel)

    def _names(self, examples: Dataset) -> list[str]:
        if None in examples.forests:
            examples.view("")  # which says that Examples are needed
        names = examples.forests if self.views is None else self.views
        names = [names] if isinstance(names, str) else [*map(str, names)]
        if len(set(names)) != len(names) or len(names) != 2:
            raise ValueError(f"a pair is two views, not {names}; name two with views=[...]")
        return names

    def _sides(self, examples: Dataset) -> list[Forest]:
        names = self.views_ if hasattr(self, "views_") else self._names(examples)
        return [examples.view(name).require_forest() for name in names]

    def check_parameters(self) -> None:
        super().check_parameters()
        check_number("gamma", self.gamma)
        check_flag("symmetric", self.symmetric)

    def check_kind(self, trees: Dataset) -> None:
        self._inner().check_kind(self._sides(trees)[0])

    def learn(self, trees: Dataset, y: Any) -> None:
        if not len(trees):
            raise ValueError("a pair kernel needs training pairs")
        inner, sides = as_part_of(self, self._inner()), self._sides(trees)
        depth = getattr(inner, "depth", None)
        self.views_ = self._names(trees)
        self.overlaps_ = Overlaps.fit(
            sides[0],
            sides[1],
            check_integer("depth", 2 if depth is None else depth, least=0, most=MAX_DEPTH),
            check_flag("ordered", getattr(inner, "ordered", True)),
            check_label_vectors(getattr(inner, "label_vectors", None)),
            bool(self.symmetric),
        )
        first, second = self.overlaps_.marked(*sides)
        self.kernel_ = inner.trained(first + second.replace(reading=first.reading))

    def warn_about(self, trees: Dataset) -> None:
        if (vectors := getattr(self._inner(), "label_vectors", None)) is not None:
            warn_if_unused(vectors, self._sides(trees)[0].keep_columns(()))

    def check_input(self, trees: Dataset) -> None:
        for side in with_common_columns(*self._sides(trees)):
            self.kernel_.check_input(side)

    @property
    def columns_read(self) -> frozenset[str]:
        return self.kernel_.columns_read

    @property
    def views_read(self) -> frozenset[str]:
        return frozenset(self.views_)

    @property
    def reads_order(self) -> bool:
        return self.overlaps_.ordered or self.kernel_.reads_order

    @property
    def has_subtrees(self) -> bool:
        return self.kernel_.has_subtrees

    def equal_groups(self, trees: Dataset) -> NDArray[np.int32]:
        sides = self._sides(trees)
        return joint_numbering(s.equal_groups(self.columns_read, self.reads_order) for s in sides)

    @cached_property
    def _normalised(self) -> TreeKernel:
        return weighted_sum([(1, self.kernel_)], normalize=True).ready_for(Forest([], [], []))

    @property
    def _orders(self) -> list[Order]:
        return [(0, 1), (1, 0)] if self.symmetric else [(0, 1)]

    @property
    def _weight_of_trees(self) -> float:
        """The weight of the kernel on marked trees, beside any Gaussian on unmatched vectors."""
        return 0.5 if len(self.overlaps_.centre) else 1

    def _overlap_items(self, compared: Compared, order: Order) -> Items:
        return _gaussian(compared.overlaps, order, self.gamma / self.overlaps_.means.size)

    def items(self, trees: Dataset) -> Items:
        if not len(trees):
            return Vectors(np.empty((0, 1)))
        compared = self.overlaps_.compare(*self._sides(trees))
        half = Part(Vectors(np.ones((len(trees), 1))), 0.5)
        factors = [Part(Combined([self._normalised.part(s, 0.5), half])) for s in compared.marked]

        def in_order(order: Order) -> Items:
            rest = Combined([factors[side] for side in order], multiply=True)
            if compared.unmatched.size:
                unmatched = _gaussian(compared.unmatched, order, UNMATCHED_GAMMA)
                weight = self._weight_of_trees
                rest = Combined([Part(rest, weight), Part(unmatched, 1 - weight)])
            return Combined([Part(rest), Part(self._overlap_items(compared, order))], multiply=True)

        if self.symmetric:
            return Mirrored(in_order((0, 1)), in_order((1, 0)))
        return in_order((0, 1))

    def _unnormalised_terms(
        self, rows: Dataset, columns: PackedTrees, workers: Workers
    ) -> list[SubtreeTerm]:
        """In (1 + k₁)(1 + k₂), the first trees get k₁ + k₁k₂/2 and the second k₂ + k₁k₂/2."""

        def overlap_side(compared: Compared, order: Order) -> Side:
            blocks = self._overlap_items(compared, order).pack(workers)
            return Side(blocks, np.arange(len(compared.marked[0]), dtype=np.int32))

        inner, terms = self._normalised, []
        ours, theirs = (self.overlaps_.compare(*self._sides(s)) for s in (rows, columns.trees))
        packed = [inner.pack(trees, workers) for trees in ours.marked]
        others = [PackedTrees(trees) for trees in theirs.marked]
        for order in self._orders:
            overlap = matrix_of(overlap_side(ours, (0, 1)), overlap_side(theirs, order), workers)
            overlap *= self._weight_of_trees / 4 / len(self._orders)
            for side, name in enumerate(self.views_):
                opposite = others[order[1 - side]].side(inner, workers)
                factors = overlap * (1 + matrix_of(packed[1 - side], opposite, workers) / 2)
                for term in inner.subtree_terms(ours.marked[side], others[order[side]], workers):
                    terms.append(term._replace(factors=term.factors * factors, view=name))
        return terms
