"""Kernels on `forest.vectors`, which do not look at the trees."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import LARGEST
from ktesn.engine.base import Engine, Features
from ktesn.pairsum import Bags, Items
from ktesn.pairsum.vectors import Gaussian, Vectors
from ktesn.trees import Forest
from ktesn.trees.columns import COLUMNS
from ktesn.trees.sharing import share_numbers
from ktesn.trees.vectors import as_sparse, stack_vectors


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


def common_mean(rows: Any) -> Any:
    """Sparse rows' mean as one sparse row, in the columns that most of them fill."""
    columns, places, counts = np.unique(rows.indices, return_inverse=True, return_counts=True)
    common = 2 * counts > rows.shape[0]
    means = np.bincount(places, rows.data, len(columns))[common] / rows.shape[0]
    return type(rows)((means, columns[common], [0, len(means)]), (1, rows.shape[1]))


def shifted(rows: Any, shift: Any) -> Any:
    """Sparse rows minus one such row, whatever their widths."""
    count = rows.shape[0]
    both = stack_vectors([rows, shift[np.zeros(count, int)]]).tocsr()
    return both[:count] - both[count:]


def spread_of(rows: Any) -> float:
    """The mean squared distance of the vectors from their mean."""
    if isinstance(rows, np.ndarray):
        return float(rows.var(axis=0).sum())
    sums = np.bincount(np.unique(rows.indices, return_inverse=True)[1], rows.data)
    return float(
        max(0, rows.data @ rows.data / rows.shape[0] - np.square(sums / rows.shape[0]).sum())
    )


class VectorEngine(Engine):
    """`centre` is the training vectors' mean, or None if they are sparse; then a Gaussian has their
    `common_mean` as its `shift`. Distances from dot products lose digits far from the origin.

    With a `sharpness` γ the kernel is exp(−γ·‖x − y‖²), and otherwise the dot product.
    """

    reads = frozenset({"vectors"})

    def __init__(
        self,
        normalize: bool,
        centre: NDArray[np.float64] | None,
        shift: Any,
        sharpness: float | None,
    ) -> None:
        super().__init__(normalize)
        self.centre, self.shift, self.sharpness = centre, shift, sharpness
        self.has_features = sharpness is None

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

    def groups(self, forest: Forest) -> NDArray[np.int32]:
        return share_numbers([COLUMNS["vectors"].to_words(self._rows(forest))])

    def _plain_features(self, rows: Forest) -> list[Features]:
        return [Features(self, rows, Bags.of_rows(as_sparse(self._rows(rows))), np.ones(len(rows)))]

    def items(self, forest: Forest) -> Items:
        rows = self._rows(forest)
        if self.centre is None:
            products: Items = Bags.of_rows(
                rows if self.shift is None else shifted(rows, self.shift)
            )
        else:
            products = Vectors(rows if self.sharpness is None else rows - self.centre)
        return products if self.sharpness is None else Gaussian(products, self.sharpness)
