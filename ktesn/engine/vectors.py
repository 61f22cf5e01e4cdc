"""Kernels on `forest.vectors`, which do not look at the trees."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import LARGEST
from ktesn.engine.base import Engine
from ktesn.pairsum import Bags, Items
from ktesn.pairsum.vectors import Gaussian, Vectors
from ktesn.trees import Forest
from ktesn.trees._keys import keys_of_rows
from ktesn.trees.sharing import share_rows
from ktesn.trees.vectors import as_sparse


def vectors_of(forest: Forest, sparse: bool) -> Any:
    """The forest's vectors, checked: a CSR array in canonical form, or else a dense one."""
    rows = forest.vectors if len(forest) else np.empty((0, 1))
    if rows is None:
        raise ValueError("a vector kernel needs vectors, from the file or from Forest.with_vectors")
    if sparse:
        rows = as_sparse(rows).astype(np.float64)  # a copy
        rows.sum_duplicates()
    elif not isinstance(rows, np.ndarray):
        rows = rows.toarray().astype(np.float64)
    if not np.abs(rows.data if sparse else rows).max(initial=0) <= LARGEST:
        raise ValueError(f"the vectors hold NaN, infinity or a value above {LARGEST:g}")
    return rows


def spread_of(rows: Any) -> float:
    """The mean squared distance of the vectors from their mean."""
    if isinstance(rows, np.ndarray):
        return float(rows.var(axis=0).sum())
    sums = np.bincount(np.unique(rows.indices, return_inverse=True)[1], rows.data)
    return float(
        max(0, rows.data @ rows.data / rows.shape[0] - np.square(sums / rows.shape[0]).sum())
    )


class VectorEngine(Engine):
    """`centre` is the training vectors' mean, or None if they are sparse.

    With a `sharpness` γ the kernel is exp(−γ·‖x − y‖²), and otherwise the dot product.
    """

    reads_vectors = True

    def __init__(
        self, normalize: bool, centre: NDArray[np.float64] | None, sharpness: float | None
    ) -> None:
        super().__init__(normalize)
        self.centre, self.sharpness = centre, sharpness

    def _rows(self, forest: Forest) -> Any:
        if self.centre is None:
            return vectors_of(forest, sparse=True)
        if not len(forest):
            return np.empty((0, len(self.centre)))
        if forest.vectors is not None and forest.vectors.shape[1] != len(self.centre):
            raise ValueError(
                f"these trees' vectors have {forest.vectors.shape[1]} numbers, but those of the "
                f"training trees have {len(self.centre)}"
            )
        return vectors_of(forest, sparse=False)

    def check(self, forest: Forest, training: Forest) -> None:
        """Labels and features do not matter here, and vectors are checked as they are read."""

    def groups(self, forest: Forest) -> NDArray[np.int32]:
        rows = self._rows(forest)
        if self.centre is not None:
            return share_rows(np.ascontiguousarray(rows).view(np.uint32)).of_node
        entries = np.column_stack([rows.indices.astype(np.uint64), rows.data.view(np.uint64)])
        sums = np.zeros((rows.nnz + 1, 2), np.uint64)  # a row's key is the sum of its entries'
        np.cumsum(keys_of_rows(entries, np.arange(rows.nnz, dtype=np.int32)), axis=0, out=sums[1:])
        return share_rows(np.diff(sums[rows.indptr], axis=0).view(np.uint32)).of_node

    def items(self, forest: Forest) -> Items:
        rows = self._rows(forest)
        if self.centre is None:
            products: Items = Bags.of_rows(rows)
        else:  # distances from dot products lose digits far from the origin
            products = Vectors(rows if self.sharpness is None else rows - self.centre)
        return products if self.sharpness is None else Gaussian(products, self.sharpness)
