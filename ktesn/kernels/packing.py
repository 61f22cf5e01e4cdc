"""From a kernel's items to one side of a matrix."""

import weakref
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ktesn._utils.checks import LARGEST
from ktesn._utils.workers import Workers
from ktesn.kernels.keys import are_records
from ktesn.pairsum import Bags, Items, Side
from ktesn.pairsum.dense import Vectors
from ktesn.pairsum.summed import Product, summed
from ktesn.trees import Dataset
from ktesn.trees.features import as_sparse

if TYPE_CHECKING:
    from ktesn.kernels.base import TreeKernel


def as_items(items: Any, n_examples: int) -> Items:
    """Check what `TreeKernel.items` returned. A table's rows are compared by their dot product."""
    if hasattr(items, "pack"):
        return items
    if not n_examples and isinstance(items, list):
        items = np.empty((0, 1))  # an empty list has no width
    is_sparse = hasattr(items, "tocsr")
    rows: Any = as_sparse(items).astype(np.float64) if is_sparse else np.array(items, np.float64)
    if rows.ndim != 2 or rows.shape[0] != n_examples:
        raise ValueError(f"items must have a row for each of {n_examples} trees, not {rows.shape}")
    if not np.abs(rows.data if is_sparse else rows).max(initial=0) <= LARGEST:
        raise ValueError(f"the items hold NaN, infinity or a value above {LARGEST:g}")
    if not is_sparse:
        return Vectors(rows)
    rows.sum_duplicates()
    return Bags.of_rows(rows)


class PackedTrees:
    """Trees that are the columns of many matrices. A kernel packs them once, at the first need."""

    def __init__(self, trees: Any, source: Any = None) -> None:
        """`source` is the same trees with more columns, as the user gave them."""
        self.trees = trees
        self._source = weakref.ref(trees if source is None else source)
        self._sides: weakref.WeakKeyDictionary[TreeKernel, Side] = weakref.WeakKeyDictionary()
        self._summed: tuple[Any, Product | None] = None, None  # for the last weights
        self._derived: weakref.WeakKeyDictionary[TreeKernel, Any] = weakref.WeakKeyDictionary()
        self._views: dict[str, PackedTrees] = {}

    def view(self, name: str) -> "PackedTrees":
        if name not in self._views:
            self._views[name] = PackedTrees(self.trees.view(name))
        return self._views[name]

    @cached_property
    def usual_measurements(self) -> dict[str | None, set[str]]:
        """For each view, those that all the trees have. In records, any key may be absent."""
        return {
            view: set(forest.measurements.in_every_tree(forest.offsets))
            for view, forest in (self.trees.forests if self.trees else {}).items()
            if not are_records(forest)
        }

    def holds(self, trees: Dataset) -> bool:
        """Whether these are the very trees that it was made from, and so need no packing."""
        return trees is self.trees or trees is self._source()

    def side(self, kernel: "TreeKernel", workers: Workers) -> Side:
        # Two threads may both pack; their results are equal, so either may stay.
        if kernel not in self._sides:
            self._sides[kernel] = kernel.pack(self.trees, workers)
        return self._sides[kernel]

    def summed(self, kernel: "TreeKernel", weights: Any) -> Product | None:
        """These trees summed with a row of weights each, if that pays. Weights must not change."""
        known, product = self._summed
        if known is not weights:
            from scipy.sparse import csr_array

            with kernel.workers() as workers:
                product = summed(kernel.part(self.trees), csr_array(weights), workers)
            self._summed = weights, product
        return product

    def derived(self, kernel: "TreeKernel", make: Callable[..., Any], workers: Workers) -> Any:
        """``make(kernel, trees, workers)``, made once. Explanations keep one such for a kernel."""
        if kernel not in self._derived:
            self._derived[kernel] = make(kernel, self.trees, workers)
        return self._derived[kernel]

    def __reduce__(self) -> tuple[Any, ...]:
        return PackedTrees, (self.trees,)
