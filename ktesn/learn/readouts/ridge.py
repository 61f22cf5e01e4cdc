"""Kernel ridge regression, for AutoRegressor."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import LinAlgError, cho_solve, cholesky, solve_triangular
from scipy.linalg.lapack import dsysv, dsysv_lwork
from scipy.sparse import csr_array
from threadpoolctl import ThreadpoolController

from ktesn._utils.checks import check_number
from ktesn._utils.stoppable import stoppably
from ktesn._utils.stored import stored_array
from ktesn._utils.workers import count_threads
from ktesn.kernels.base import TreeKernel
from ktesn.kernels.shares import Shares, subtree_shares
from ktesn.kernels.wrapping import KernelEstimator, stored_kernel
from ktesn.trees import Forest

PANEL = 512  # columns that are factored between two chances to hear Ctrl-C
_controller = cache(ThreadpoolController)


def blas_threads(count: int) -> Any:
    return _controller().limit(limits=count, user_api="blas")


class Means(NamedTuple):
    """Equal trees as one row, with their summed weight and their mean targets."""

    groups: NDArray[Any]
    samples: NDArray[Any]  # for each row, the first sample that it stands for
    weights: NDArray[Any]
    targets: NDArray[np.float64]

    @classmethod
    def of(cls, groups: NDArray[Any], y: NDArray[Any], weights: NDArray[np.float64]) -> Self:
        distinct, firsts, rows = np.unique(groups, return_index=True, return_inverse=True)
        totals = np.bincount(rows, weights)
        averaging = csr_array((weights / totals[rows], (rows, np.arange(len(y)))))
        return cls(distinct, firsts, totals, averaging @ y.reshape(len(y), -1))


def _factor(matrix: NDArray[np.float64]) -> None:
    """Cholesky's factor, over the lower triangle. Beyond the diagonal panels the rest is kept."""
    for start in range(0, len(matrix), PANEL):
        own, done = slice(start, start + PANEL), slice(0, start)
        corner = matrix[own, own] - matrix[own, done] @ matrix[own, done].T
        matrix[own, own] = corner = cholesky(corner, lower=True, check_finite=False)
        for first in range(start + PANEL, len(matrix), 4 * PANEL):
            rows = slice(first, first + 4 * PANEL)
            rest = matrix[rows, own] - matrix[rows, done] @ matrix[own, done].T
            matrix[rows, own] = solve_triangular(corner, rest.T, lower=True, check_finite=False).T


def _solve_indefinite(lower: NDArray[np.float64], sides: NDArray[np.float64]) -> Any:
    room = int(dsysv_lwork(len(lower), lower=True)[0])
    return dsysv(lower, sides, lwork=room, lower=True, overwrite_a=True)[2]


def solve_ridge(
    gram: NDArray[np.float64], means: Means, alpha: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The rows' weights and the unpenalised intercepts. It overwrites the matrix."""
    gram.flat[:: len(gram) + 1] += alpha / means.weights
    sides = np.column_stack([means.targets, np.ones(len(gram))])
    panels = [slice(start, start + PANEL) for start in range(0, len(gram), PANEL)]
    corners = [gram[own, own].copy() for own in panels]
    try:
        _factor(gram)
        solved = cho_solve((gram.T, False), sides, check_finite=False)
    except LinAlgError:  # the paper's weight can make the matrix indefinite
        for own, corner in zip(panels, corners, strict=True):
            gram[own, own] = corner
        # It takes about as long as finding the eigenvalues of a third as many rows.
        solved = stoppably(len(gram) // 3, _solve_indefinite, gram.T, sides)
    intercepts = solved[:, :-1].sum(axis=0) / solved[:, -1].sum()
    return solved[:, :-1] - np.outer(solved[:, -1], intercepts), intercepts


class TreeRidge(KernelEstimator):
    def __init__(self, kernel: TreeKernel | None = None, alpha: float = 1) -> None:
        self.kernel = kernel
        self.alpha = alpha

    def _fit(self, forest: Forest, y: NDArray[Any], weights: NDArray[np.float64]) -> Self:
        alpha, kernel = check_number("alpha", self.alpha), self._new_kernel().fit(forest)
        means = Means.of(kernel.engine_.groups(forest), y, weights)
        distinct = forest[means.samples]
        gram = kernel(distinct)
        with blas_threads(count_threads(kernel.n_jobs) if len(gram) > 4 * PANEL else 1):
            self._weights, self.intercept_ = solve_ridge(gram, means, alpha)
        self.kernel_ = kernel._against(distinct)
        return self

    def _values(self, X: Any) -> NDArray[np.float64]:
        return self.kernel_._times(X, self._weights) + self.intercept_

    def _shares(self, forest: Forest, mixing: Any) -> Iterator[Shares]:
        return subtree_shares(self.kernel_, forest, self._weights @ mixing)

    def _state(self) -> dict[str, Any]:
        return {"kernel": self.kernel_, "weights": self._weights, "intercepts": self.intercept_}

    def _restore(self, state: dict[str, Any]) -> None:
        self.kernel_ = stored_kernel(state)
        self._weights = stored_array(state, "weights", (len(self.kernel_.trees_), None))
        self.intercept_ = stored_array(state, "intercepts", self._weights.shape[1:])
