"""What ``k1 + k2``, ``k1 * k2``, ``0.5 * k`` and ``k.on(name)`` give."""

from abc import abstractmethod
from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import check_number
from ktesn._utils.constraints import require
from ktesn._utils.declared import fitted, is_fitted
from ktesn._utils.workers import Workers
from ktesn.kernels.base import TreeKernel
from ktesn.kernels.features import joined_features, lazy_bags
from ktesn.kernels.packing import PackedTrees
from ktesn.kernels.parameters import GaussianParameters
from ktesn.kernels.terms import FeaturePart, SubtreeTerm
from ktesn.pairsum import Combined, Items, Part, check_dtype, matrix_of
from ktesn.trees import Dataset
from ktesn.trees.distinct import joint_numbering

Weighted = tuple[float, TreeKernel]


def check_kernel(kernel: Any) -> TreeKernel:
    if not isinstance(kernel, TreeKernel):
        raise ValueError(f"expected one of the kernels of ktesn, such as KTESN(), not {kernel!r}")
    return kernel


def as_part_of(whole: TreeKernel, kernel: Any) -> TreeKernel:
    """A copy of a kernel that uses the threads and the progress bar of the whole."""
    return copy(check_kernel(kernel)).set_params(n_jobs=whole.n_jobs, progress=whole.progress)


class Combination(GaussianParameters, TreeKernel):
    """A weighted sum of kernels. Fitting it fits copies of them, and its own `dtype` applies."""

    parts_: list[TreeKernel] = fitted()

    @abstractmethod
    def operands(self) -> list[Weighted]:
        """Each kernel as it was given, with its weight."""

    def input_of_parts(self, trees: Any) -> Any:
        """What the parts read of a dataset or of `PackedTrees`: all of it, or one view."""
        return trees

    def _parts(self) -> list[TreeKernel]:
        """The trained parts, or before fitting the given ones."""
        if hasattr(self, "parts_"):
            return self.parts_
        return [check_kernel(kernel) for _, kernel in self.operands()]

    def _weighted_parts(self) -> list[Weighted]:
        weights = (float(weight) for weight, _ in self.operands())
        return list(zip(weights, self._parts(), strict=True))

    def check_parameters(self) -> None:
        super().check_parameters()
        self.check_gamma()
        for weight, kernel in self.operands():
            check_number("weight", weight, least=0)
            check_kernel(kernel)

    def check_state(self) -> None:
        require(len(self.parts_) == len(self.operands()), "a combination lacks its parts")
        super().check_state()

    def check_kind(self, trees: Dataset) -> None:
        for part in self._parts():
            part.check_kind(self.input_of_parts(trees))

    def check_input(self, trees: Any) -> None:
        for part in self.parts_:
            part.check_input(self.input_of_parts(trees))

    def warn_about(self, trees: Any) -> None:
        for _, kernel in self.operands():
            kernel.warn_about(self.input_of_parts(trees))

    def learn(self, trees: Any, y: Any) -> None:
        own = self.input_of_parts(trees)
        self.parts_ = [as_part_of(self, kernel).trained(own, y) for kernel in self._parts()]

    def ready_for(self, trees: Dataset) -> Self:
        """Parts that are fitted stay so, and the others learn from these trees."""
        if is_fitted(self):
            return super().ready_for(trees)
        self.check_parameters()
        kernel, own = copy(self), self.input_of_parts(trees)
        kernel.parts_ = [as_part_of(self, part).ready_for(own) for part in self._parts()]
        kernel.trees_ = kernel.keys_ = None
        return kernel

    @property
    def columns_read(self) -> frozenset[str]:
        return frozenset().union(*(part.columns_read for part in self._parts()))

    @property
    def views_read(self) -> frozenset[str]:
        return frozenset().union(*(part.views_read for part in self._parts()))

    @property
    def reads_order(self) -> bool:
        return any(part.reads_order for part in self._parts())

    @property
    def is_supervised(self) -> bool:
        return any(part.is_supervised for part in self._parts())

    @property
    def has_features(self) -> bool:
        return self.gamma is None and all(part.has_features for part in self._parts())

    @property
    def has_subtrees(self) -> bool:
        return any(part.has_subtrees for part in self._parts())

    def equal_groups(self, trees: Any) -> NDArray[np.int32]:
        own = self.input_of_parts(trees)
        groups = self.parts_[0].equal_groups(own)
        for part in self.parts_[1:]:
            tied = np.flatnonzero(np.bincount(groups)[groups] > 1)  # mostly few
            finer = np.zeros(len(groups), np.int32)
            finer[tied] = part.equal_groups(own[tied]) if len(tied) else 0
            groups = joint_numbering([groups, finer])
        return groups

    def importances(self) -> dict[str, float]:
        return {name: value for part in self.parts_ for name, value in part.importances().items()}

    def inner_summands(self) -> list[Weighted]:
        """The weighted kernels that are added up before normalising. Nested sums are flattened."""
        return [
            (outer * inner, kernel)
            for outer, part in self._weighted_parts()
            for inner, kernel in part.summands()
        ]

    def summands(self) -> list[Weighted]:
        return super().summands() if self.is_normalised else self.inner_summands()

    @cached_property
    def _exact_and_others(self) -> tuple[list[Weighted], list[Weighted]]:
        exact: list[Weighted] = []
        others: list[Weighted] = []
        for weight, kernel in self.inner_summands():
            (exact if kernel.joins_exact_matches else others).append((weight, kernel))
        return exact, others

    def items(self, trees: Any) -> Items:
        """All exact matches become one set of sparse features, and so cost one product."""
        trees = self.input_of_parts(trees)
        exact, others = self._exact_and_others
        parts = [kernel.part(trees, weight) for weight, kernel in others]
        if len(exact) == 1:
            [(weight, kernel)] = exact
            return Combined([kernel.part(trees, weight), *parts])
        if not exact:
            return Combined(parts)
        bags = lazy_bags(trees, lambda some: joined_features(_scaled_features(exact, some)))
        return Combined([Part(bags), *parts]) if parts else bags

    def _unnormalised_features(self, trees: Any) -> list[FeaturePart]:
        return _scaled_features(self._weighted_parts(), self.input_of_parts(trees))

    def _unnormalised_terms(
        self, rows: Any, columns: PackedTrees, workers: Workers
    ) -> list[SubtreeTerm]:
        rows, columns = self.input_of_parts(rows), self.input_of_parts(columns)
        return [
            term._replace(factors=term.factors * weight)
            for weight, part in self._weighted_parts()
            for term in part.subtree_terms(rows, columns, workers)
        ]


def _scaled_features(kernels: Sequence[Weighted], trees: Dataset) -> list[FeaturePart]:
    """The sparse features of a weighted sum. Each is scaled by the root of its kernel's weight."""
    return [part for weight, kernel in kernels for part in kernel.feature_parts(trees, weight)]


class _Binary(Combination):
    """A combination of two kernels."""

    k1: TreeKernel
    k2: TreeKernel

    @classmethod
    def of(cls, k1: TreeKernel, k2: TreeKernel) -> Self:
        """Combine two kernels, with the finer `dtype` of the two and the first `n_jobs` set."""
        n_jobs, progress = k1.n_jobs or k2.n_jobs, k1.progress or k2.progress
        dtype = max(check_dtype(k1.dtype), check_dtype(k2.dtype)).name
        return cls(k1, k2, dtype=dtype, n_jobs=n_jobs, progress=progress)

    def operands(self) -> list[Weighted]:
        return [(1, self.k1), (1, self.k2)]


class KernelSum(_Binary):
    """The sum ``k1 + k2``."""


class KernelProduct(_Binary):
    """The product ``k1 * k2``."""

    @property
    def has_features(self) -> bool:
        return False

    def inner_summands(self) -> list[Weighted]:
        return [(1.0, self)]

    def items(self, trees: Any) -> Items:
        return Combined([part.part(trees) for part in self.parts_], multiply=True)

    def _unnormalised_terms(
        self, rows: Any, columns: PackedTrees, workers: Workers
    ) -> list[SubtreeTerm]:
        """Each factor's terms times the other factor. If both have subtrees, each gets half."""
        n_split = sum(part.has_subtrees for part in self.parts_)
        terms = []
        for part, other in zip(self.parts_, self.parts_[::-1], strict=True):
            if part.has_subtrees:
                factor = matrix_of(other.pack(rows, workers), columns.side(other, workers), workers)
                for term in part.subtree_terms(rows, columns, workers):
                    terms.append(term._replace(factors=term.factors * factor / n_split))
        return terms


class ScaledKernel(Combination):
    """The multiple ``weight * kernel``."""

    weight: float
    kernel: TreeKernel

    def operands(self) -> list[Weighted]:
        return [(self.weight, self.kernel)]


class ViewKernel(Combination):
    """A kernel on one view of `Examples`: ``kernel.on(view)``."""

    kernel: TreeKernel
    view: str

    def operands(self) -> list[Weighted]:
        return [(1, self.kernel)]

    def input_of_parts(self, trees: Any) -> Any:
        if not isinstance(self.view, str):
            raise ValueError(f"a view's name must be a string, not {self.view!r}")
        return trees.view(self.view)

    @property
    def views_read(self) -> frozenset[str]:
        return frozenset({self.view})

    def summands(self) -> list[Weighted]:
        return [(1.0, self)]

    def importances(self) -> dict[str, float]:
        return {f"{self.view}: {name}": value for name, value in super().importances().items()}

    def _unnormalised_features(self, trees: Any) -> list[FeaturePart]:
        return [part._replace(view=self.view) for part in super()._unnormalised_features(trees)]

    def _unnormalised_terms(
        self, rows: Any, columns: PackedTrees, workers: Workers
    ) -> list[SubtreeTerm]:
        terms = super()._unnormalised_terms(rows, columns, workers)
        return [term._replace(view=self.view) for term in terms]


def weighted_sum(terms: Sequence[Weighted], **parameters: Any) -> TreeKernel:
    """The sum of the weighted kernels. The parameters, such as `gamma`, are those of the whole."""
    if len(terms) > 1:
        middle = len(terms) // 2  # halves keep a long sum shallow
        return KernelSum(_term(terms[:middle]), _term(terms[middle:]), **parameters)
    weight, kernel = terms[0]
    normalises = parameters.pop("normalize", False) and not kernel.is_normalised
    gamma = parameters.pop("gamma", None)
    if weight == 1 and gamma is None and not normalises:
        return copy(kernel).set_params(**parameters)
    return ScaledKernel(weight, kernel, normalize=normalises, gamma=gamma, **parameters)


def _term(terms: Sequence[Weighted]) -> TreeKernel:
    """The weighted sum as an operand of a larger sum. A lone kernel of weight 1 is not copied."""
    weight, kernel = terms[0]
    return kernel if len(terms) == 1 and weight == 1 else weighted_sum(terms)


def split_by_features(kernel: TreeKernel) -> tuple[TreeKernel | None, TreeKernel | None]:
    """Two kernels that add up to a fitted one: the summands with sparse features, and the rest."""
    if kernel.has_features:
        return kernel, None
    trees = kernel.packed_trees.trees

    def sum_of(terms: list[Weighted]) -> TreeKernel | None:
        if not terms:
            return None
        return weighted_sum(terms, **kernel.how_to_run()).ready_for(trees).against(trees)

    terms = kernel.summands()
    with_features = [(weight, part) for weight, part in terms if part.has_features]
    others = [(weight, part) for weight, part in terms if not part.has_features]
    return sum_of(with_features), sum_of(others)
