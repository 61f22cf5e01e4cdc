"""What all kernels share, once their parameters are checked and their weights fixed."""

from abc import ABC, abstractmethod
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import check_flag, check_number
from ktesn._utils.workers import Workers
from ktesn.engine.bands import fill_zarr, is_zarr
from ktesn.pairsum import Items, PointSets, Side, clear_pages, fill_matrix, new_matrix
from ktesn.pairsum.tiling import finished_diagonal, first_places, unit_scales
from ktesn.trees import Forest


def check_same_input(forest: Forest, n_features: int) -> None:
    """Labels cannot be compared with features, nor features with more or fewer of them."""
    if len(forest) and forest.n_features != n_features:
        found, wanted = (
            f"{n} features" if n else "labels" for n in (forest.n_features, n_features)
        )
        raise ValueError(f"these trees have {found}, but the training trees have {wanted}")


class Engine(ABC):
    """A kernel that is ready to run. It never changes, so threads may share it.

    A subclass says which trees are equal and what a tree's item is. Packing, tiles, threads and
    normalising come from here.
    """

    ordered = True  # whether trees that differ only in the order of siblings may differ
    reads_vectors = False  # whether it needs `forest.vectors`
    positive_definite = True  # False where its parameters let it be indefinite

    def __init__(self, normalize: bool, gamma: float | None = None) -> None:
        self.gamma = None if gamma is None else check_number("gamma", gamma)
        self.normalize = check_flag("normalize", normalize) or gamma is not None

    @abstractmethod
    def items(self, forest: Forest) -> Items:
        """What the kernel compares: an item for each tree, made from that tree alone."""

    def groups(self, forest: Forest) -> NDArray[np.int32]:
        """A number for each tree, the same where this kernel cannot tell the trees apart.

        The numbers count up from 0 as they first appear.
        """
        return forest.groups(ordered=self.ordered)

    def check(self, forest: Forest, training: Forest) -> None:
        """Refuse trees that cannot be compared with the training trees."""
        if len(training):
            check_same_input(forest, training.n_features)

    def _distinct_items(self, forest: Forest) -> tuple[Items, NDArray[np.int32]]:
        """The items of the distinct trees, and which of them each tree has."""
        groups = self.groups(forest) if len(forest) != 1 else np.zeros(1, np.int32)
        firsts = first_places(groups)
        return self.items(forest if len(firsts) == len(forest) else forest[firsts]), groups

    def _side(self, items: Items, groups: NDArray[np.int32], workers: Workers) -> Side:
        scales = unit_scales(items, workers) if self.normalize else None
        return Side(items.pack(workers), groups, scales, self.gamma)

    def pack(self, forest: Forest, workers: Workers) -> Side:
        """The trees as one side of a matrix. Equal trees are packed once."""
        items, groups = self._distinct_items(forest)
        if isinstance(items, PointSets) and (found := items.regrouped(len(groups))):
            items, order = found
            groups = np.argsort(order).astype(np.int32)[groups]
        return self._side(items, groups, workers)

    def pack_distinct(self, forest: Forest, workers: Workers) -> Side:
        """The same for trees that are known to differ. They keep their order."""
        return self._side(self.items(forest), np.arange(len(forest), dtype=np.int32), workers)

    def diagonal(self, forest: Forest, workers: Workers) -> NDArray[np.float64]:
        items, groups = self._distinct_items(forest)
        return finished_diagonal(items.self_values(workers), self.normalize, self.gamma)[groups]

    def gram(
        self, rows: Forest, columns: Forest, workers: Workers, out: Any = None
    ) -> NDArray[np.float64]:
        """The matrix between two forests; exactly symmetric if they are one object."""
        self.check(rows, columns)
        if is_zarr(out):
            fill_zarr(out, rows, columns, partial(self.gram, workers=workers), workers)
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
    """Trees that an engine packs at the first need, and again only in another process."""

    def __init__(self, trees: Forest) -> None:
        self.trees = trees
        self._sides: dict[Engine, Side] = {}

    def side(self, engine: Engine, workers: Workers) -> Side:
        # Two threads may both pack; their results are equal, so either may stay.
        if engine not in self._sides:
            self._sides[engine] = engine.pack(self.trees, workers)
        return self._sides[engine]

    def __reduce__(self) -> tuple[Any, ...]:
        return PackedOnce, (self.trees,)
