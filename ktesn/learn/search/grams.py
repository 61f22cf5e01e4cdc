"""The Gram matrices of related kernels, without repeating their common work.

Normalising, a Gaussian and a weight are cheap steps on a plain matrix, and a deeper KTESN only
adds rounds to a shallower one. So plain matrices are kept, and they stand in for the trees' items.
"""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.workers import Workers
from ktesn.engine import Engine
from ktesn.kernels import TreeKernel
from ktesn.pairsum import Block, Combined, Items, Part, Side, fill_matrix, new_matrix
from ktesn.pairsum.tiling import even_cuts
from ktesn.trees import Forest

BLOCK_ROWS = 256  # a tile stays in cache through all its steps

Matrix = NDArray[Any]


class _KeptBlock:
    """This is a `tiling.Block`."""

    pair_cost = 10

    def __init__(self, matrix: Matrix, start: int, end: int) -> None:
        self.matrix, self.span = matrix, slice(start, end)
        self.n_items = self.size = end - start

    def n_strips(self, columns: Any) -> int:
        return 1

    def tile(self, columns: "_KeptBlock", strip: int, n_strips: int, stop: Any) -> Matrix:
        return self.matrix[self.span, columns.span].copy()


@dataclass(frozen=True)
class _Kept:
    """Items whose kernel is known already. These are `tiling.Items`."""

    matrix: Matrix

    def cuts(self) -> list[int]:
        return even_cuts(len(self.matrix), BLOCK_ROWS)

    def pack(self, workers: Workers, cuts: list[int] | None = None) -> list[Block]:
        return [_KeptBlock(self.matrix, *bounds) for bounds in pairwise(cuts or self.cuts())]

    def self_values(self, workers: Workers) -> NDArray[np.float64]:
        return self.matrix.diagonal().astype(np.float64)


@dataclass(frozen=True)
class _Itself:
    """Equal only to the same object, which it keeps alive so that no other takes its address."""

    address: int
    value: Any = field(compare=False)


def identity(value: Any) -> Any:
    """What tells a parameter's values apart."""
    if isinstance(value, TreeKernel):
        return type(value), identity([*value.get_params(deep=False).values()])
    if isinstance(value, list | tuple):
        return tuple(map(identity, value))
    plain = isinstance(value, int | float | str)
    return (type(value), value) if plain else _Itself(id(value), value)


class Grams:
    """Makes matrices among `trees`, for kernels that are fitted on `training`.

    It keeps the plain matrices of the last kernel, and others up to `capacity`; with a capacity of
    0 it makes each matrix directly. A result is overwritten by the next.
    """

    def __init__(
        self, trees: Forest, training: Forest, capacity: int, dtype: Any, workers: Workers
    ) -> None:
        self.trees, self.training, self.capacity, self.workers = trees, training, capacity, workers
        self._out = new_matrix(len(trees), len(trees), dtype=dtype)
        self._last: Any = None  # whose matrix `_out` holds
        self._kept: dict[Any, list[Matrix]] = {}  # the oldest first; one for each fold, or for all

    def __call__(self, kernel: TreeKernel, fold: int | None = None, *lessons: Any) -> Matrix:
        """A kernel that learns from targets takes a fold, the targets and each fold's rows."""
        if (key := (identity(kernel), fold)) == self._last:
            return self._out
        self._last, used = None, []

        def plain(part: TreeKernel) -> Items:
            used.append(own := identity(part))
            matrices = self._kept.pop(own, None) or (
                part._fold_matrices(self.trees, *lessons, self.workers)
                if part._supervised
                else [self._plain(part)]
            )
            self._kept[own] = matrices
            return _Kept(matrices[fold if fold and part._supervised else 0])

        if fold is None and (kernel._supervised or not self.capacity):
            self._directly(self._out, kernel._engine_for(self.training))
        else:
            self._fill(self._out, Combined([kernel._from_plain(plain)]))
        for old in [*self._kept][: -max(self.capacity, len(set(used))) or None]:
            del self._kept[old]
        self._last = key
        return self._out

    def _directly(self, out: Matrix, engine: Engine) -> None:
        engine.gram(self.trees, self.trees, self.workers, out, out.dtype)

    def _fill(self, out: Matrix, items: Items) -> None:
        side = Side(items.pack(self.workers), np.arange(len(out), dtype=np.int32))
        fill_matrix(out, side, side, self.workers)

    def _plain(self, kernel: TreeKernel) -> Matrix:
        """Only the rounds are computed that no kept matrix of a lesser depth holds."""
        engine: Any = kernel._build(self.training)
        out = new_matrix(len(self.trees), len(self.trees), dtype=self._out.dtype)
        lesser: Any = [self._kept.get(identity(each)) for each in kernel._shallower(self.trees)]
        while lesser and lesser[-1] is None:
            lesser.pop()
        if lesser:
            later = engine.items(self.trees, len(lesser))
            self._fill(out, Combined([Part(later), Part(_Kept(lesser[-1][0]))]))
        else:
            self._directly(out, engine)
        return out
