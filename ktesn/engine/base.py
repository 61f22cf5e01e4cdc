"""What all kernels share, once their parameters are checked and their weights fixed."""

from __future__ import annotations

import weakref
from abc import ABC, abstractmethod
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import check_flag, check_number
from ktesn._utils.workers import Workers
from ktesn.engine.bands import fill_zarr, is_zarr
from ktesn.pairsum import Bags, Items, Side, clear_pages, fill_matrix, new_matrix, regrouped
from ktesn.pairsum.tiling import finished_diagonal, first_places, scales_of, unit_scales
from ktesn.trees import Examples, Forest
from ktesn.trees.columns import INPUTS


class Term(NamedTuple):
    """A part of a kernel's matrix: an engine's plain sum over subtrees, times the factors."""

    engine: Any
    rows: Forest
    columns: PackedOnce
    factors: NDArray[np.float64]
    under_gaussian: bool = False
    view: str | None = None


class Features(NamedTuple):
    """Some of a kernel's explicit features: an engine's bags for these rows, times the scales."""

    engine: Any
    rows: Forest
    bags: Bags
    scales: NDArray[np.float64]
    view: str | None = None


def matrix_of(rows: Side, columns: Side, workers: Workers) -> NDArray[np.float64]:
    out = new_matrix(len(rows), len(columns))
    fill_matrix(out, rows, columns, workers)
    return out


def _gaussian_slope(k: NDArray[np.float64], gamma: float) -> NDArray[np.float64]:
    """(g(k) − g(0)) / k for g(k) = exp(−2γ(1 − k)). Where k is 0, so is every term."""
    rise = np.exp(2 * gamma * (k - 1)) * -np.expm1(-2 * gamma * k)
    return np.divide(rise, k, out=np.zeros_like(k), where=k > 0)


def check_same_input(forest: Forest, n_features: int) -> None:
    """Labels cannot be compared with features, nor features with more or fewer of them."""
    if len(forest) and forest.n_features != n_features:
        found, wanted = (
            f"{n} features" if n else "labels" for n in (forest.n_features, n_features)
        )
        raise ValueError(f"these trees have {found}, but the training trees have {wanted}")


class Engine(ABC):
    """A kernel that is ready to run. It never changes, so threads may share it.

    A subclass says which columns it reads and what a tree's item is. Which trees are equal,
    packing, tiles, threads and normalising come from here. All of that asks of a Forest only what
    Examples can do too, so an engine of views takes those wherever a Forest is named.
    """

    reads: frozenset[str] = INPUTS  # the columns of a Forest that count, besides labels and shape
    views: frozenset[str] | None = None  # those of Examples that it reads, unless all
    ordered = True  # whether trees that differ only in the order of siblings may differ
    has_features = False  # whether it is the product of sparse vectors, which `features` gives
    has_subtrees = False  # whether `terms` splits it
    apart = True  # whether its `Features` get separate columns; in model files 2 they share them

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
        return forest._groups(self.reads, self.ordered)

    def check(self, forest: Forest, training: Forest) -> None:
        """Refuse trees that cannot be compared with the training trees, which may be none."""
        if "features" in self.reads:
            check_same_input(forest, training.n_features)

    def kept(self, trees: Any) -> Any:
        """All that a fitted kernel may keep of these trees: what it reads."""
        if self.views is not None:
            trees = Examples({name: trees[name] for name in trees.views if name in self.views})
        return trees._only(self.reads)

    def taught(self, forest: Forest, y: Any, workers: Workers) -> Engine:
        """The engine once it has learnt what it can from the trees' targets."""
        return self

    def importances(self) -> dict[str, float]:
        """How much each measurement counts, where it has learnt that."""
        return {}

    def _plain_terms(self, rows: Forest, columns: PackedOnce, workers: Workers) -> list[Term]:
        return []

    def terms(self, rows: Forest, columns: PackedOnce, workers: Workers) -> list[Term]:
        """The parts of the matrix that are sums over subtrees.

        Normalising scales them. A Gaussian g on a value k scales them by (g(k) − g(0)) / k, which
        is their integrated gradient. What then remains belongs to no subtree.
        """
        terms = self._plain_terms(rows, columns, workers)
        if not (terms and self.normalize):
            return terms
        left, right = self.pack(rows, workers), columns.side(self, workers)
        factors: Any = np.outer(*(np.asarray(side.scales)[side.groups] for side in (left, right)))
        if self.gamma is not None:
            plain = matrix_of(Side(left.blocks, left.groups), right, workers)
            factors *= _gaussian_slope(factors * plain, self.gamma)
            terms = [term._replace(under_gaussian=True) for term in terms]
        return [term._replace(factors=term.factors * factors) for term in terms]

    def _plain_features(self, rows: Forest) -> list[Features]:
        bags: Any = self.items(rows)
        return [Features(self, rows, bags, np.ones(len(rows)))]

    def features(self, rows: Forest) -> list[Features]:
        """Where it `has_features`: sparse vectors whose products add up to the kernel."""
        parts = self._plain_features(rows)
        if not self.normalize:
            return parts
        inline = Workers(1).inline()
        scales = scales_of(
            np.sum([each.scales**2 * each.bags.self_values(inline) for each in parts], 0)
        )
        return [part._replace(scales=part.scales * scales) for part in parts]

    def parted(self) -> tuple[Engine | None, Engine | None]:
        """Two engines that add up to this one: that with features, and the rest."""
        return (self, None) if self.has_features else (None, self)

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
        return self._side(*regrouped(*self._distinct_items(forest)), workers)

    def pack_distinct(self, forest: Forest, workers: Workers) -> Side:
        """The same for trees that are known to differ. They keep their order."""
        return self._side(self.items(forest), np.arange(len(forest), dtype=np.int32), workers)

    def diagonal(self, forest: Forest, workers: Workers) -> NDArray[np.float64]:
        items, groups = self._distinct_items(forest)
        return finished_diagonal(items.self_values(workers), self.normalize, self.gamma)[groups]

    def gram(
        self, rows: Forest, columns: Forest, workers: Workers, out: Any = None, dtype: Any = float
    ) -> NDArray[np.float64]:
        """The matrix between two forests; exactly symmetric if they are one object."""
        self.check(rows, columns)
        if is_zarr(out):
            piece = partial(self.gram, workers=workers, dtype=dtype)
            fill_zarr(out, rows, columns, piece, workers, dtype)
            return out
        matrix = new_matrix(len(rows), len(columns), out, dtype)
        if out is None:
            clear_pages(matrix, workers)
        packed = self.pack(columns, workers)
        fill_matrix(
            matrix, packed if rows is columns else self.pack(rows, workers), packed, workers
        )
        return matrix


class PackedOnce:
    """Trees that an engine packs at the first need, and again only in another process."""

    def __init__(self, trees: Any, source: Any = None) -> None:
        """`source` is the same trees with more columns."""
        self.trees = trees
        self._source = weakref.ref(trees if source is None else source)
        self._sides: dict[Engine, Side] = {}
        self._views: dict[str, PackedOnce] = {}

    def on(self, name: str) -> PackedOnce:
        """One view of Examples."""
        return self._views.setdefault(name, PackedOnce(self.trees[name]))

    def holds(self, forest: Forest) -> bool:
        return forest is self.trees or forest is self._source()

    def side(self, engine: Engine, workers: Workers) -> Side:
        # Two threads may both pack; their results are equal, so either may stay.
        if engine not in self._sides:
            self._sides[engine] = engine.pack(self.trees, workers)
        return self._sides[engine]

    def __reduce__(self) -> tuple[Any, ...]:
        return PackedOnce, (self.trees,)
