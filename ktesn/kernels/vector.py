"""A kernel on each tree's own vector, to combine with a tree kernel."""

from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import LARGEST, SMALLEST, check_choice, check_number
from ktesn._utils.constraints import Between, Floats, Shape, Sparse, require
from ktesn._utils.declared import fitted, parameter
from ktesn.kernels.base import TreeKernel
from ktesn.kernels.terms import FeaturePart
from ktesn.pairsum import Bags, Items
from ktesn.pairsum.dense import Gaussian, Vectors
from ktesn.trees import Forest
from ktesn.trees.columns import COLUMNS
from ktesn.trees.distinct import joint_numbering
from ktesn.trees.features import as_sparse, stack_vectors

BOUNDED = Between(-LARGEST, LARGEST)


def _vectors_of(forest: Forest, sparse: bool) -> Any:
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


def _common_mean(rows: Any) -> Any:
    """The mean of sparse rows as one sparse row, in the columns that most of them fill."""
    columns, places, counts = np.unique(rows.indices, return_inverse=True, return_counts=True)
    common = 2 * counts > rows.shape[0]
    means = np.bincount(places, rows.data, len(columns))[common] / rows.shape[0]
    return type(rows)((means, columns[common], [0, len(means)]), (1, rows.shape[1]))


def _shifted(rows: Any, shift: Any) -> Any:
    """Sparse rows minus one such row, whatever their widths."""
    count = rows.shape[0]
    both = stack_vectors([rows, shift[np.zeros(count, int)]]).tocsr()
    return both[:count] - both[count:]


def _variance(rows: Any) -> float:
    """The mean squared distance of the vectors from their mean."""
    if isinstance(rows, np.ndarray):
        return float(rows.var(axis=0).sum())
    sums = np.bincount(np.unique(rows.indices, return_inverse=True)[1], rows.data)
    mean_square = rows.data @ rows.data / rows.shape[0]
    return float(max(0, mean_square - np.square(sums / rows.shape[0]).sum()))


class VectorKernel(TreeKernel):
    """A kernel on `forest.vectors`, dense or sparse, such as embeddings of the whole sentences.

    It does not look at the trees. Add it to a tree kernel, or multiply the two.

    Parameters
    ----------
    {parameters}
    """

    kind: Literal["linear", "rbf"] = parameter(
        "linear", '"linear" or "rbf"', "The dot product, or exp(-gamma * squared distance)."
    )
    gamma: float | None = parameter(
        None,
        "float or None",
        'For "rbf". By default it is one over the mean squared distance of the training vectors '
        "from their mean.",
    )

    # Distances from dot products lose digits far from the origin, so "rbf" first subtracts the
    # training vectors' mean: `centre_` if they are dense, and `shift_` if they are sparse.
    centre_: Annotated[Floats, Shape(None), BOUNDED] | None = fitted()
    shift_: Annotated[Sparse, Shape(1, None), BOUNDED] | None = fitted()
    gamma_: Annotated[float, Between(SMALLEST, LARGEST)] | None = fitted()

    def check_parameters(self) -> None:
        super().check_parameters()
        check_choice("kind", self.kind, ("linear", "rbf"))
        if self.gamma is not None:
            check_number("gamma", self.gamma)
            if self.kind != "rbf":
                raise ValueError('gamma belongs to VectorKernel("rbf"), not to the linear kernel')

    def check_state(self) -> None:
        super().check_state()
        require((self.kind == "rbf") == (self.gamma_ is not None), "gamma does not fit the kind")

    @property
    def columns_read(self) -> frozenset[str]:
        return frozenset({"vectors"})

    @property
    def reads_order(self) -> bool:
        return False

    @property
    def has_features(self) -> bool:
        return self.kind == "linear"

    @property
    def joins_exact_matches(self) -> bool:
        return self.has_features and self.centre_ is None  # dense vectors are quicker by themselves

    def learn(self, trees: Forest, y: Any) -> None:
        dense = isinstance(trees.vectors, np.ndarray) and len(trees) > 0
        rows = _vectors_of(trees, sparse=not dense)
        self.centre_ = rows.mean(axis=0) if dense else None
        self.shift_ = self.gamma_ = None
        if self.kind == "linear":
            return
        if not dense and (mean := _common_mean(rows)).nnz:
            rows, self.shift_ = _shifted(rows, mean), mean
        if self.gamma is not None:
            self.gamma_ = float(self.gamma)
        else:
            variance = _variance(rows) if len(trees) else 0
            self.gamma_ = float(1 / np.clip(variance or 1, SMALLEST, LARGEST))

    def _rows(self, trees: Forest) -> Any:
        if self.centre_ is None:
            return _vectors_of(trees, sparse=True)
        if not len(trees):
            return np.empty((0, len(self.centre_)))
        if trees.vectors is not None and trees.vectors.shape[1] != len(self.centre_):
            raise ValueError(
                f"these trees' vectors have {trees.vectors.shape[1]} numbers, but those of the "
                f"training trees have {len(self.centre_)}"
            )
        return _vectors_of(trees, sparse=False)

    def equal_groups(self, trees: Forest) -> NDArray[np.int32]:
        return joint_numbering([COLUMNS["vectors"].to_words(self._rows(trees))])

    def _unnormalised_features(self, trees: Forest) -> list[FeaturePart]:
        rows = self._rows(trees)
        bags = Bags.of_rows(rows if self.centre_ is None else as_sparse(rows))
        return [FeaturePart(self, trees, bags, np.ones(len(trees)))]

    def items(self, trees: Forest) -> Items:
        rows = self._rows(trees)
        products: Items
        if self.centre_ is None:
            products = Bags.of_rows(rows if self.shift_ is None else _shifted(rows, self.shift_))
        else:
            products = Vectors(rows if self.gamma_ is None else rows - self.centre_)
        return products if self.gamma_ is None else Gaussian(products, self.gamma_)
