"""What all kernels share, once their parameters are checked and their weights fixed."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import check_flag, check_number
from ktesn._utils.workers import Workers
from ktesn.engine.bands import fill_zarr, is_zarr
from ktesn.pairsum import Items, PointSets, Side, clear_pages, fill_matrix, new_matrix
from ktesn.trees import Forest


def check_same_input(forest: Forest, n_features: int) -> None:
    """Labels cannot be compared with features, nor features with more or fewer of them."""
    if len(forest) and forest.n_features != n_features:
        found, wanted = (
            f"{n} features" if n else "labels" for n in (forest.n_features, n_features)
        )
        raise ValueError(f"these trees have {found}, but the training trees have {wanted}")


class Description(NamedTuple):
    """Trees as a kernel sees them."""

    items: Items  # one for each distinct tree
    groups: NDArray[np.int32]  # for each tree, its item
    firsts: NDArray[np.int64]  # for each item, its first tree

    def regrouped(self) -> "Description":
        """The same trees, with their items in the order that makes the cheapest tiles."""
        found = isinstance(self.items, PointSets) and self.items.regrouped(len(self.groups))
        if not found:
            return self
        items, order = found
        places = np.argsort(order).astype(np.int32)
        return Description(items, places[self.groups], self.firsts[order])

    def pack(self, workers: Workers, normalize: bool, gamma: float | None = None) -> Side:
        scales = None
        if normalize:
            values = self.items.self_values(workers)
            scales = np.divide(1, np.sqrt(values), out=np.zeros(len(values)), where=values > 0)
        return Side(self.items.pack(workers), self.groups, self.firsts, scales, gamma)


class Engine(ABC):
    """A kernel that is ready to run. It never changes, so threads may share it.

    A subclass says how it sees trees; tiles, threads and normalising come from here.
    """

    ordered = True  # whether trees that differ only in the order of siblings may differ

    def __init__(self, normalize: bool, gamma: float | None = None) -> None:
        self.gamma = None if gamma is None else check_number("gamma", gamma)
        self.normalize = check_flag("normalize", normalize) or gamma is not None

    @abstractmethod
    def describe(self, forest: Forest) -> Description:
        """An item for each of `forest.groups(ordered=self.ordered)`, from its tree alone."""

    def groups(self, forest: Forest) -> NDArray[np.int32]:
        """A number for each tree, the same where this kernel cannot tell the trees apart.

        The numbers count up from 0 as they first appear.
        """
        return forest.groups(ordered=self.ordered)

    def check(self, forest: Forest, training: Forest) -> None:
        """Refuse trees that cannot be compared with the training trees."""
        if len(training):
            check_same_input(forest, training.n_features)

    def pack(self, forest: Forest, workers: Workers, keep_order: bool = False) -> Side:
        described = self.describe(forest) if keep_order else self.describe(forest).regrouped()
        return described.pack(workers, self.normalize, self.gamma)

    def diagonal(self, forest: Forest, workers: Workers) -> NDArray[np.float64]:
        items, groups, _ = self.describe(forest)
        values = items.self_values(workers)[groups]
        return (values > 0).astype(np.float64) if self.normalize else values

    def gram(
        self, rows: Forest, columns: Forest, workers: Workers, out: Any = None
    ) -> NDArray[np.float64]:
        """The matrix between two forests; exactly symmetric if they are one object."""
        self.check(rows, columns)
        if is_zarr(out):
            fill_zarr(out, self, rows, columns, workers)
            return out
        matrix = new_matrix(len(rows), len(columns), out)
        if out is None:
            clear_pages(matrix, workers)
        packed = self.pack(columns, workers)
        fill_matrix(
            matrix, packed if rows is columns else self.pack(rows, workers), packed, workers
        )
        return matrix


class PackedOnce:
    """Trees that one engine packs at the first need, and again only in another process."""

    def __init__(self, trees: Forest) -> None:
        self.trees = trees
        self._side: Side | None = None

    def side(self, engine: Engine, workers: Workers) -> Side:
        # Two threads may both pack; their results are equal, so either may stay.
        if self._side is None:
            self._side = engine.pack(self.trees, workers)
        return self._side

    def __reduce__(self) -> tuple[Any, ...]:
        return PackedOnce, (self.trees,)
