"""The Gram matrices of related kernels, without repeating their common work.

Normalising, a Gaussian and a weight are cheap steps on a plain matrix, and a deeper KTESN only
adds rounds to a shallower one. So plain matrices are kept, and the rest is done anew.
"""

from collections.abc import Callable
from dataclasses import fields
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import check_flag, check_number
from ktesn._utils.workers import Workers
from ktesn.engine.subtrees import view_of
from ktesn.kernels import KTESN, TreeKernel
from ktesn.kernels.algebra import Combination
from ktesn.pairsum import Side, fill_matrix, new_matrix
from ktesn.pairsum._matrix import rescale
from ktesn.pairsum.tiling import apply_gaussian, finished_diagonal, scales_of
from ktesn.trees import Forest

CHEAP = "depth", "gamma", "normalize", "weight"  # kernels that differ in these alone share work
CHUNK_ENTRIES = 2**16  # all steps are done on so many entries at a time, while they are in cache
ENTRY_COST = 30

Matrix = NDArray[np.float64]


class _Recipe(NamedTuple):
    rows: Callable[[slice], Matrix]  # makes those rows, as a new array
    diagonal: NDArray[np.float64]


def identity(value: Any) -> Any:
    """What tells a parameter's values apart. A mapping or a kernel is equal only to itself."""
    return (type(value), value) if isinstance(value, int | float | str) else id(value)


def _key(kernel: TreeKernel, without: tuple[str, ...]) -> tuple[Any, ...]:
    names = (field.name for field in fields(kernel) if field.name not in without)
    return type(kernel), *(identity(getattr(kernel, name)) for name in names)


def _normalised(recipe: _Recipe, gamma: float | None) -> _Recipe:
    scales = scales_of(recipe.diagonal)

    def rows(part: slice) -> Matrix:
        block = recipe.rows(part)
        rescale(block, scales[part], scales)
        if gamma is not None:
            apply_gaussian(block, gamma)
        return block

    return _Recipe(rows, finished_diagonal(recipe.diagonal, True, gamma))


class Grams:
    """Makes matrices among `trees`, for kernels that are fitted on `training`.

    It keeps the `capacity` plain matrices that were used last. A result is overwritten by the next.
    """

    def __init__(self, trees: Forest, training: Forest, capacity: int, workers: Workers) -> None:
        self.trees, self.training, self.capacity, self.workers = trees, training, capacity, workers
        self._out = new_matrix(len(trees), len(trees))
        self._kept: dict[tuple[Any, int | None], Matrix] = {}  # by key and depth, the oldest first

    def __call__(self, kernel: TreeKernel) -> Matrix:
        recipe = self._recipe(kernel)
        self._by_rows(lambda part: np.copyto(self._out[part], recipe.rows(part)))
        return self._out

    def _by_rows(self, function: Callable[[slice], Any]) -> None:
        count, n_threads = len(self.trees), self.workers.n_threads
        step = max(1, CHUNK_ENTRIES // count)

        def run(thread: int) -> None:
            for start in range(thread * step, count, n_threads * step):
                if not self.workers.stop[0]:
                    function(slice(start, start + step))

        self.workers.map(run, range(n_threads), ENTRY_COST * count**2)

    def _recipe(self, kernel: TreeKernel) -> _Recipe:
        gamma = None
        if isinstance(kernel, Combination):
            recipe = self._combined(kernel)
        else:
            matrix = self._plain(kernel)
            recipe = _Recipe(lambda part: matrix[part].copy(), matrix.diagonal().copy())
            if not isinstance(kernel, KTESN):
                return recipe
            gamma = None if kernel.gamma is None else check_number("gamma", kernel.gamma)
        if check_flag("normalize", kernel.normalize) or gamma is not None:
            return _normalised(recipe, gamma)
        return recipe

    def _combined(self, kernel: Combination) -> _Recipe:
        terms = list(zip(kernel._weights(), map(self._recipe, kernel._parts()), strict=True))
        join = np.multiply if kernel._multiply else np.add
        return _Recipe(
            lambda part: reduce(join, [weight * each.rows(part) for weight, each in terms]),
            reduce(join, [weight * each.diagonal for weight, each in terms]),
        )

    def _plain(self, kernel: TreeKernel) -> Matrix:
        """KTESN's sum over subtrees, or another kernel's whole matrix."""
        if isinstance(kernel, KTESN):
            place = _key(kernel, CHEAP), view_of(kernel).depth
        else:
            place = _key(kernel, ()), None
        matrix = self._kept.pop(place, None)
        if matrix is None:
            matrix = new_matrix(len(self.trees), len(self.trees))
            if isinstance(kernel, KTESN):
                self._sum_rounds(kernel, *place, matrix)
            else:
                kernel._build(self.training).gram(self.trees, self.trees, self.workers, matrix)
        self._kept[place] = matrix
        if len(self._kept) > self.capacity:
            del self._kept[next(iter(self._kept))]
        return matrix

    def _sum_rounds(self, kernel: KTESN, key: Any, depth: int | None, out: Matrix) -> None:
        """Only the rounds are computed that no kept matrix of a lesser depth holds."""
        done = max((d for d in range(depth or 0) if (key, d) in self._kept), default=-1)
        engine = kernel._build(self.training)
        items = engine.items(self.trees, done + 1)
        side = Side(items.pack(self.workers), np.arange(len(out), dtype=np.int32))
        fill_matrix(out, side, side, self.workers)
        if done >= 0:
            earlier = self._kept[key, done]
            self._by_rows(lambda part: np.add(out[part], earlier[part], out=out[part]))
