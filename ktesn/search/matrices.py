"""The Gram matrices of related kernels, without repeating their common work.

Weights, normalising and a Gaussian are cheap steps on the matrices of a kernel's parts, and a
deeper KTESN only adds rounds to a shallower one. So the parts' matrices are kept.
"""

from copy import copy
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.workers import Workers
from ktesn.kernels import KTESN, TreeKernel
from ktesn.kernels.compose import Combination, KernelProduct
from ktesn.kernels.parameters import HOW_TO_RUN
from ktesn.pairsum import Combined, Items, Part, Side, fill_matrix, new_matrix
from ktesn.pairsum.precomputed import Precomputed
from ktesn.trees import Dataset

Matrix = NDArray[Any]


@dataclass(frozen=True)
class _SameObject:
    """Equal only to the same object, which it keeps alive so that no other takes its address."""

    address: int
    value: Any = field(compare=False)


def identity(value: Any) -> Any:
    """A hashable key that is equal for equal parameters. Large ones must be the same object."""
    if isinstance(value, TreeKernel):
        own = value.get_params(deep=False)
        return type(value), identity([own[name] for name in own if name not in HOW_TO_RUN])
    if isinstance(value, list | tuple):
        return tuple(map(identity, value))
    is_small = isinstance(value, int | float | str)
    return (type(value), value) if is_small else _SameObject(id(value), value)


class Fold(NamedTuple):
    """For a supervised kernel: one fold, and what all folds learn from."""

    number: int
    y: NDArray[Any]  # for each distinct tree
    trains: list[NDArray[Any]]  # each fold's training rows among the distinct trees


class GramCache:
    """Makes matrices among `distinct`, for kernels that are trained on `training`."""

    def __init__(self, distinct: Dataset, training: Dataset, dtype: Any, workers: Workers) -> None:
        self.distinct, self.training, self.workers = distinct, training, workers
        self._out = new_matrix(len(distinct), len(distinct), dtype=dtype)
        self._in_out: Any = None  # the kernel and the fold whose matrix `_out` holds
        self._kept: dict[Any, list[Matrix]] = {}  # a matrix for each fold, or one for all
        self._used: set[Any] = set()  # by the last kernel

    def direct(self, kernel: TreeKernel) -> Matrix:
        """The matrix of a kernel that shares no work with others. The next call overwrites it."""
        if self._in_out != (key := (identity(kernel), None)):
            self._in_out = None
            ready, out = kernel.ready_for(self.training), self._out
            ready.matrix(self.distinct, self.distinct, self.workers, out, out.dtype)
            self._in_out = key
        return self._out

    def from_parts(self, kernel: TreeKernel, fold: Fold | None = None) -> Matrix:
        """A kernel's matrix, from the kept ones of its parts. The next call overwrites it."""
        if self._in_out != (key := (identity(kernel), fold and fold.number)):
            self._in_out, self._used = None, set()
            part = self._part(kernel, self.distinct, self.training, fold)
            self._fill(self._out, Combined([part]))
            self._in_out = key
        return self._out

    def clear(self) -> None:
        """Free the parts' matrices."""
        self._kept = {}

    def forget_unused(self) -> None:
        """Free the matrices that the last kernel did not need."""
        self._kept = {key: self._kept[key] for key in self._used}

    def _fill(self, out: Matrix, items: Items) -> Matrix:
        side = Side(items.pack(self.workers), np.arange(len(out), dtype=np.int32))
        fill_matrix(out, side, side, self.workers)
        return out

    def _part(self, kernel: TreeKernel, trees: Any, training: Any, fold: Fold | None) -> Part:
        kernel.check_parameters()
        finish = kernel.is_normalised, kernel.gaussian
        if isinstance(kernel, Combination):
            inputs = kernel.input_of_parts(trees), kernel.input_of_parts(training)
            parts = [
                self._part(operand, *inputs, fold)._replace(weight=weight)
                for weight, operand in kernel.operands()
            ]
            return Part(Combined(parts, isinstance(kernel, KernelProduct)), 1, *finish)
        if not isinstance(kernel, KTESN):
            return Part(Precomputed(self._matrix(kernel, trees, training, fold)))
        # With bins, each term is normalised by itself, which cannot be done afterwards.
        unfinished = copy(kernel).set_params(
            normalize=finish[0] and kernel.bins is not None, gamma=None
        )
        return Part(Precomputed(self._matrix(unfinished, trees, training, fold)), 1, *finish)

    def _matrix(self, kernel: TreeKernel, trees: Any, training: Any, fold: Fold | None) -> Matrix:
        key = identity(kernel), identity(trees)
        self._used.add(key)
        if fold is not None and kernel.is_supervised:
            if key not in self._kept:
                matrices = kernel.fold_matrices(trees, fold.y, fold.trains, self.workers)
                self._kept[key] = [each.astype(self._out.dtype, copy=False) for each in matrices]
            return self._kept[key][fold.number]
        if key not in self._kept:
            self._kept[key] = [self._compute(kernel, trees, training)]
        return self._kept[key][0]

    def _compute(self, kernel: TreeKernel, trees: Any, training: Any) -> Matrix:
        out = new_matrix(len(trees), len(trees), dtype=self._out.dtype)
        if isinstance(kernel, KTESN) and kernel.bins is None:
            for depth in reversed(range(kernel.min_depth, kernel.depth or 0)):
                shallower = copy(kernel).set_params(depth=depth)
                if kept := self._kept.get((identity(shallower), identity(trees))):
                    later = copy(kernel).set_params(min_depth=depth + 1).trained(training)
                    return self._fill(
                        out, Combined([later.part(trees), Part(Precomputed(kept[0]))])
                    )
        return kernel.trained(training).matrix(trees, trees, self.workers, out, out.dtype)
