"""What every kernel shares: fitting, equal trees, normalising, threads and the operators."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property, partial, reduce
from math import inf
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import check_flag, check_number, is_integer
from ktesn._utils.constraints import Floats
from ktesn._utils.declared import fitted, forget_fit, internal, is_fitted
from ktesn._utils.workers import Workers, check_jobs
from ktesn.io import Reading, read_like, read_sides
from ktesn.kernels.bands import fill_zarr, is_zarr
from ktesn.kernels.conventions import Transformer, training_trees
from ktesn.kernels.features import BATCH_NODES
from ktesn.kernels.keys import KnownKeys
from ktesn.kernels.matches import Match, matches, one_example
from ktesn.kernels.packing import PackedTrees, as_items
from ktesn.kernels.parameters import HOW_TO_RUN, CommonParameters
from ktesn.kernels.terms import FeaturePart, SubtreeTerm, gaussian_slope
from ktesn.pairsum import (
    Items,
    Part,
    Side,
    check_dtype,
    clear_pages,
    converted,
    fill_matrix,
    matrix_of,
    new_matrix,
    regrouped,
)
from ktesn.pairsum.tiling import finished_diagonal, first_places, scales_of, unit_scales
from ktesn.trees import Dataset
from ktesn.trees.columns import INPUTS

BLOCK_ENTRIES = 2**23  # how much of a Gram matrix is held when only its product is wanted
BLOCK_TREES = 2**14


class TreeKernel(CommonParameters, Transformer, ABC):
    """The base of every kernel. A kernel is a function of two forests, and a transformer.

    Put one before ``SVC(kernel="precomputed")`` in a pipeline, or pass it as ``SVC(kernel=...)``.
    Kernels combine as ``k1 + k2``, ``k1 * k2`` and ``0.5 * k``. The result's nested parameters are
    ``k1__...`` and ``k2__...``, or for a multiple ``weight`` and ``kernel__...``. It also has a
    `gamma`, as `KTESN` does. Changing a parameter of a fitted kernel makes it unfitted.

    To write a kernel, subclass it and define `items`. Annotated class attributes become its
    parameters, as in a dataclass. Define `learn` too if it takes anything from the training trees.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    trees_ : Forest or Examples
        The training trees, with only what the kernel reads of them: never names or targets.
    """

    trees_: Dataset | None = fitted()  # None for a part of another kernel
    keys_: KnownKeys | None = fitted()  # None there too, and if the trees are no JSON records

    __array_ufunc__ = None  # so that a NumPy number times a kernel comes to __rmul__

    # What a subclass defines. Only `items` is required.

    @abstractmethod
    def items(self, trees: Any) -> Any:
        """What the kernel compares: an array or a sparse matrix with a row for each tree.

        The kernel is the dot product of the rows. A row must depend only on its own tree.
        """

    def learn(self, trees: Any, y: Any) -> None:
        """Set the attributes that come from the training trees. y is None if there is none."""

    @internal
    def check_parameters(self) -> None:
        """Raise ValueError for a parameter whose value is not allowed."""
        check_flag("normalize", self.normalize)
        check_dtype(self.dtype)
        check_jobs(self.n_jobs)

    @internal
    def check_kind(self, trees: Dataset) -> None:
        """Refuse a kind of example that the kernel cannot read, such as several views."""
        trees.require_forest()

    @internal
    def check_input(self, trees: Any) -> None:
        """Refuse trees that cannot be compared with the training trees."""

    @internal
    def warn_about(self, trees: Any) -> None:
        """Warn of parameters that have no effect on these trees. A search does not call it."""

    @property
    @internal
    def columns_read(self) -> frozenset[str]:
        """The columns of a Forest that the kernel reads, besides the labels and the shape."""
        return INPUTS

    @property
    @internal
    def views_read(self) -> frozenset[str]:
        """The names of the views that the kernel reads of `Examples`."""
        return frozenset()

    @property
    @internal
    def reads_order(self) -> bool:
        """Whether trees that differ only in the order of siblings may differ."""
        return True

    @property
    @internal
    def is_supervised(self) -> bool:
        """Whether `learn` reads y, so that each fold of a search needs its own matrix."""
        return False

    @property
    @internal
    def gaussian(self) -> float | None:
        """γ if the kernel is the Gaussian exp(−γ·(2 − 2k)) of its normalised value k, else None."""
        return None

    @property
    @internal
    def has_features(self) -> bool:
        """Whether the kernel is the dot product of the sparse features in `feature_parts`."""
        return False

    @property
    @internal
    def has_subtrees(self) -> bool:
        """Whether `subtree_terms` splits at least a part of the kernel among subtrees."""
        return False

    @property
    @internal
    def joins_exact_matches(self) -> bool:
        """Whether a sum should put its features into the one sparse product of its exact parts."""
        return self.has_features and self.has_subtrees

    @internal
    def equal_groups(self, trees: Any) -> NDArray[np.int32]:
        """A number for each tree, counting up from 0, shared by those that it cannot tell apart."""
        return trees.equal_groups(self.columns_read, self.reads_order)

    @internal
    def importances(self) -> dict[str, float]:
        """How much each measurement counts, if the kernel has learnt that from the targets."""
        return {}

    @internal
    def summands(self) -> list[tuple[float, "TreeKernel"]]:
        """The weights and the kernels that add up to this one."""
        return [(1.0, self)]

    def _unnormalised_features(self, trees: Any) -> list[FeaturePart]:
        """What `feature_parts` returns, before normalising."""
        return [FeaturePart(self, trees, self.items(trees), np.ones(len(trees)))]

    def _unnormalised_terms(
        self, rows: Any, columns: PackedTrees, workers: Workers
    ) -> list[SubtreeTerm]:
        """What `subtree_terms` returns, before normalising and any Gaussian."""
        return []

    # Fitting has two steps: `trained` learns from trees, and `against` keeps some as the columns.

    @internal
    def trained(self, trees: Dataset, y: Any = None) -> Self:
        """A copy that has learnt from these trees, but does not keep them."""
        kernel = copy(self)
        forget_fit(kernel)
        kernel.check_parameters()
        kernel.check_kind(trees)
        kernel.learn(trees, y)
        kernel.trees_ = kernel.keys_ = None
        return kernel

    @internal
    def ready_for(self, trees: Dataset) -> Self:
        """The kernel itself if it is fitted, or else a copy that has learnt from these trees."""
        if is_fitted(self):
            self.check_kind(trees)
            return self
        if not is_integer(getattr(self, "random_state", 0)):
            raise ValueError(
                "an unfitted kernel needs an integer random_state, or two calls would not match"
            )
        return self.trained(trees)

    @internal
    def against(self, trees: Dataset) -> Self:
        """A copy of a trained kernel, with these trees as the columns of its `transform`."""
        kernel = copy(self)
        kernel.trees_ = trees.keep_views(self.views_read).keep_columns(self.columns_read)
        return kernel

    def fit(self, X: Any, y: Any = None) -> Self:
        """Take X as the training trees, the columns of every later `transform`."""
        trees = training_trees(X)
        kernel = self.trained(trees, y).against(trees)
        kernel.keys_ = KnownKeys.fit(trees)
        self.warn_about(trees)
        forget_fit(self)
        vars(self).update(vars(kernel), _packed=PackedTrees(kernel.trees_, trees))
        return self

    def set_params(self, **parameters: Any) -> Self:
        if parameters.keys() - HOW_TO_RUN:
            forget_fit(self)
        return super().set_params(**parameters)

    @internal
    def check_state(self) -> None:
        if self.trees_ is not None:
            self.check_kind(self.trees_)

    @cached_property
    def _packed(self) -> PackedTrees:
        return PackedTrees(self.trees_)

    @property
    @internal
    def packed_trees(self) -> PackedTrees:
        """The training trees, with a cache of their packed items."""
        return self._packed

    @property
    def reading_(self) -> Reading | None:
        """How the training trees were read."""
        return None if self.trees_ is None else self.trees_.reading

    def _n_columns(self) -> int:
        return len(self.packed_trees.trees)

    # From trees to a matrix: the trees' items are packed into a `Side`, the blocks that native code
    # reads, and `fill_matrix` compares the side of the rows with the side of the columns.

    @internal
    def workers(self) -> Workers:
        """The threads and the progress bar for one call."""
        return Workers(self.n_jobs, self.progress)

    @internal
    def read(self, X: Any) -> Dataset:
        """X as trees. A fitted kernel reads them like its training trees, and checks them.

        It also takes out the keys of records that it was not fitted on.
        """
        trees = read_like(X, getattr(self, "reading_", None))
        self.check_kind(trees)
        if not is_fitted(self):
            return trees
        self.check_input(trees)
        self._warn_of_absent_measurements(trees)
        return trees if self.keys_ is None else self.keys_.pruned(trees)

    def _warn_of_absent_measurements(self, trees: Dataset) -> None:
        """Such as a phylogeny's lengths. Refusing would make a tree's fate depend on its batch."""
        for view, usual in self.packed_trees.usual_measurements.items():
            if absent := len(trees) and usual - set(trees.forests[view].measurements):
                warnings.warn(
                    f"these trees lack the measurement {min(absent)!r}, which the training trees "
                    "have; it counts as a gap",
                    stacklevel=4,
                )

    @internal
    def read_sides(self, X: Any, Y: Any) -> tuple[Self, Dataset, Dataset]:
        """The kernel ready for use, the rows and the columns. An unfitted kernel learns from Y."""
        rows, columns = read_sides(X, Y, getattr(self, "reading_", None))
        kernel = self.ready_for(columns)
        kernel.check_kind(rows)
        kernel.check_input(rows)
        if kernel is self and columns is not rows and columns is not self.trees_:
            kernel.check_input(columns)
        return kernel, rows, columns

    @internal
    def part(self, trees: Any, weight: float = 1) -> Part:
        """The trees' items, with what is then done to their sums: normalising and a Gaussian."""
        items = as_items(self.items(trees), len(trees))
        return Part(items, weight, self.is_normalised, self.gaussian)

    @property
    @internal
    def is_normalised(self) -> bool:
        return bool(self.normalize) or self.gaussian is not None

    def _distinct_items(self, trees: Dataset) -> tuple[Items, NDArray[np.int32]]:
        """The items of the distinct trees, and which of them each tree has."""
        groups = self.equal_groups(trees) if len(trees) != 1 else np.zeros(1, np.int32)
        firsts = first_places(groups)
        distinct = trees if len(firsts) == len(trees) else trees[firsts]
        return self.part(distinct).items, groups

    def _side(self, items: Items, groups: NDArray[np.int32], workers: Workers) -> Side:
        blocks = items.pack(workers)
        scales = unit_scales(items, workers) if self.is_normalised else None
        return Side(blocks, groups, scales, self.gaussian)

    @internal
    def pack(self, trees: Dataset, workers: Workers) -> Side:
        """The trees as one side of a matrix. Equal trees are packed once."""
        return self._side(*regrouped(*self._distinct_items(trees)), workers)

    @internal
    def pack_distinct(self, trees: Dataset, workers: Workers) -> Side:
        """Trees that are known to differ as one side of a matrix, in their own order."""
        return self._side(self.part(trees).items, np.arange(len(trees), dtype=np.int32), workers)

    @internal
    def matrix(
        self, rows: Dataset, columns: Dataset, workers: Workers, out: Any = None, dtype: Any = float
    ) -> Floats:
        """A trained kernel's matrix; exactly symmetric if the rows and columns are one object."""
        if is_zarr(out):
            piece = partial(self.matrix, workers=workers, dtype=dtype)
            fill_zarr(out, rows, columns, piece, workers, dtype)
            return out
        matrix = new_matrix(len(rows), len(columns), out, dtype)
        if out is None:
            clear_pages(matrix, workers)
        packed = self.pack(columns, workers)
        packed_rows = packed if rows is columns else self.pack(rows, workers)
        fill_matrix(matrix, packed_rows, packed, workers)
        return matrix

    @internal
    def fold_matrices(
        self, trees: Any, y: Any, trains: Sequence[Any], workers: Workers
    ) -> Iterator[Floats]:
        """For each fold, the matrix among all the trees, learnt from its training rows alone."""
        for train in trains:
            yield self.trained(trees[train], y[train]).matrix(trees, trees, workers)

    def _transform(self, trees: Dataset, workers: Workers) -> Floats:
        out = new_matrix(len(trees), self._n_columns(), dtype=self.dtype)
        columns = self.packed_trees.side(self, workers)
        rows = columns if self.packed_trees.holds(trees) else self.pack(trees, workers)
        fill_matrix(out, rows, columns, workers)
        return out

    def _block_rows(self) -> int:
        return min(BLOCK_TREES, max(1, BLOCK_ENTRIES // max(1, self._n_columns())))

    @internal
    def row_blocks(self, trees: Dataset) -> Iterator[tuple[slice, Floats]]:
        """The rows of ``transform(trees)``, a bounded block at a time, each with its place."""
        step = self._block_rows()
        with self.workers() as workers:
            for start in workers.track(range(0, len(trees), step), "block"):
                rows = slice(start, start + step)
                yield rows, self._transform(trees[rows], workers)

    @internal
    def sums_up(self, weights: Any) -> bool:
        """Whether `times` does without the matrix, by summing the training trees at first use."""
        return self.packed_trees.summed(self, weights) is not None

    @internal
    def times(self, trees: Dataset, weights: Any) -> Floats:
        """``transform(trees) @ weights``, in bounded memory. The weights must never change."""
        product = np.empty((len(trees), weights.shape[1]))
        summed = self.packed_trees.summed(self, weights) if len(trees) else None
        if summed is None:
            for rows, block in self.row_blocks(trees):
                product[rows] = block @ weights
            return product
        with self.workers() as workers:
            batches = trees.batches(BATCH_NODES, self._block_rows()) if len(trees) > 1 else []
            if len(batches) <= 1:
                return summed(self.part(trees).items, workers)

            def fill(rows: slice) -> None:
                product[rows] = summed(self.part(trees[rows]).items, workers.inline())

            workers.map(fill, batches, inf, "block")
        return product

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        """Fit, and return the training trees' exactly symmetric Gram matrix."""
        with self.fit(X, y).workers() as workers:
            return self._as_output(self._transform(self.packed_trees.trees, workers), X)

    def transform(self, X: Any) -> Floats:
        """The kernel between X and the training trees, of shape (len(X), training trees).

        A key of a JSON record has no effect unless a training record has it too.
        """
        self._require_fitted()
        with self.workers() as workers:
            return self._as_output(self._transform(self.read(X), workers), X)

    def __call__(self, X: Any, Y: Any = None, *, out: Any = None) -> Floats:
        """The kernel between X and Y, by default X. An unfitted kernel trains on Y for this call.

        `out` is where to write: a C-ordered array, a `numpy.memmap` or a Zarr array.
        """
        kernel, rows, columns = self.read_sides(X, Y)
        with self.workers() as workers:
            return kernel.matrix(rows, columns, workers, out, self.dtype)

    def diagonal(self, X: Any) -> Floats:
        """Each tree's kernel with itself, without the rest of the matrix."""
        kernel, trees, _ = self.read_sides(X, None)
        items, groups = kernel._distinct_items(trees)
        with self.workers() as workers:
            values = items.self_values(workers)
        values = finished_diagonal(values, kernel.is_normalised, kernel.gaussian)
        return converted(values[groups], self.dtype)

    # Splitting the kernel into sparse features, or among subtrees.

    @internal
    def feature_parts(self, trees: Dataset, weight: float = 1) -> list[FeaturePart]:
        """Sparse vectors whose dot products add up to weight * kernel, if it `has_features`."""
        parts = self._unnormalised_features(trees)
        scales: Any = weight**0.5
        if self.is_normalised:
            squares = [part.scales * part.scales * part.bags.self_values() for part in parts]
            scales *= scales_of(reduce(np.add, squares))
        return [part._replace(scales=part.scales * scales) for part in parts]

    @internal
    def subtree_terms(
        self, rows: Dataset, columns: PackedTrees, workers: Workers
    ) -> list[SubtreeTerm]:
        """The terms of the matrix that are sums over subtrees.

        Normalising scales them. A Gaussian g on a value k scales them by (g(k) − g(0)) / k, which
        is their integrated gradient. What then remains belongs to no subtree.
        """
        terms = self._unnormalised_terms(rows, columns, workers)
        if not (terms and self.is_normalised):
            return terms
        left, right = self.pack(rows, workers), columns.side(self, workers)
        row_scales, column_scales = (np.asarray(side.scales)[side.groups] for side in (left, right))
        factors: Any = np.outer(row_scales, column_scales)
        if self.gaussian is not None:
            unnormalised = matrix_of(Side(left.blocks, left.groups), right, workers)
            factors *= gaussian_slope(factors * unnormalised, self.gaussian)
            terms = [term._replace(under_gaussian=True) for term in terms]
        return [term._replace(factors=term.factors * factors) for term in terms]

    def explain(self, a: Any, b: Any, *, limit: int | None = None) -> list[Match]:
        """The pairs of nodes that make up k(a, b), heaviest first.

        With a `depth`, a pair is listed once for each round in which it matches, with its subtrees
        cut as that round sees them. A profile pairs the nodes behind its heaviest columns. Other
        parts of a sum, such as a `VectorKernel`, are left out.

        Parameters
        ----------
        a, b : tree
            An unfitted kernel is trained on b, as in ``kernel([a], [b])``.
        limit : int, optional
            Return only this many.

        Returns
        -------
        list of named tuples
            `node_a` and `node_b` are places in preorder, `subtree_a` and `subtree_b` the Trees
            there. The `weight` values sum to k(a, b). For `Examples`, each also names its `view`.
        """
        kernel, first, second = self.read_sides(a, b)
        with self.workers() as workers:
            return matches(kernel, one_example(first), one_example(second), limit, workers)

    # The operators. Their results are subclasses, so they are imported late.

    def __add__(self, other: Any) -> "TreeKernel":
        from ktesn.kernels.compose import KernelSum

        if isinstance(other, TreeKernel):
            return KernelSum.of(self, other)
        if is_integer(other) and other == 0:  # the built-in `sum` starts from 0
            return self
        return NotImplemented

    def __mul__(self, other: Any) -> "TreeKernel":
        from ktesn.kernels.compose import KernelProduct, ScaledKernel

        if isinstance(other, TreeKernel):
            return KernelProduct.of(self, other)
        if not isinstance(other, Real):
            return NotImplemented
        weight = check_number("a kernel's weight", other, least=0)
        return ScaledKernel(weight, self, **self.how_to_run())

    __radd__, __rmul__ = __add__, __mul__

    def on(self, name: str) -> "TreeKernel":
        """A kernel on `Examples` that applies this kernel to the view of this name."""
        from ktesn.kernels.compose import ViewKernel

        return ViewKernel(self, name, **self.how_to_run())

    @internal
    def how_to_run(self) -> dict[str, Any]:
        """The parameters that say how to compute the kernel, and not which kernel it is."""
        return {name: getattr(self, name) for name in HOW_TO_RUN}
