"""Kernel ridge regression, for AutoRegressor."""

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import LinAlgError, LinAlgWarning, cho_solve, cholesky, solve, solve_triangular

from ktesn._utils.checks import check_number
from ktesn._utils.stored import stored_array
from ktesn.kernels.base import TreeKernel
from ktesn.kernels.shares import Shares, subtree_shares
from ktesn.kernels.wrapping import KernelEstimator, stored_kernel
from ktesn.trees import Forest

PANEL = 512  # columns that are factored between two chances to hear Ctrl-C


class Means(NamedTuple):
    """Equal trees as one row, with their summed weight and their mean targets."""

    groups: NDArray[Any]
    samples: NDArray[Any]  # for each row, the first sample that it stands for
    weights: NDArray[Any]
    targets: NDArray[np.float64]

    @classmethod
    def of(cls, groups: NDArray[Any], y: NDArray[Any], weights: NDArray[np.float64]) -> Self:
        distinct, firsts, rows = np.unique(groups, return_index=True, return_inverse=True)
        totals, sums = np.bincount(rows, weights), np.zeros((len(distinct), y[0].size))
        np.add.at(sums, rows, y.reshape(len(y), -1) * weights[:, np.newaxis])
        return cls(distinct, firsts, totals, sums / totals[:, np.newaxis])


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
        with warnings.catch_warnings(action="ignore", category=LinAlgWarning):
            solved = solve(gram.T, sides, lower=True, overwrite_a=True, assume_a="sym")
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
        self._weights, self.intercept_ = solve_ridge(kernel(distinct), means, alpha)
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
