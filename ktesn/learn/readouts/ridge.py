"""Kernel ridge regression, for AutoRegressor."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import LinAlgError, cho_factor, cho_solve
from scipy.linalg.lapack import dsysv, dsysv_lwork
from scipy.sparse import csr_array

from ktesn._utils.blas import blas_threads
from ktesn._utils.checks import check_number
from ktesn._utils.stored import stored_array
from ktesn._utils.workers import Workers, count_threads
from ktesn.kernels import TreeKernel
from ktesn.kernels.shares import Shares, subtree_shares
from ktesn.kernels.wrapping import stored_kernel
from ktesn.learn.readouts.base import OnGram, Regressor
from ktesn.learn.targets import Folds, Split
from ktesn.trees import Forest

ROWS_FOR_THREADS = 2048


class Means(NamedTuple):
    """Equal trees as one row, with their summed weight and their mean targets."""

    rows: NDArray[Any]  # of the matrix
    samples: NDArray[Any]  # for each row, the first sample that it stands for
    weights: NDArray[Any]
    targets: NDArray[np.float64]

    @classmethod
    def of(cls, rows: NDArray[Any], y: NDArray[Any], weights: NDArray[np.float64]) -> Self:
        kept = np.flatnonzero(weights)
        distinct, firsts, places = np.unique(rows[kept], return_index=True, return_inverse=True)
        totals = np.bincount(places, weights[kept])
        shares = weights[kept] / totals[places]
        averaging = csr_array((shares, (places, kept)), (len(distinct), len(y)))
        return cls(distinct, kept[firsts], totals, averaging @ y.reshape(len(y), -1))


def solve_ridge(
    gram: NDArray[np.float64], means: Means, alpha: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The rows' weights and the unpenalised intercepts. It overwrites the matrix."""
    gram = np.asarray(gram, np.float64)
    diagonal = gram.diagonal() + check_number("alpha", alpha) / means.weights
    sides = np.column_stack([means.targets, np.ones(len(gram))])
    np.fill_diagonal(gram, diagonal)
    try:
        factor = cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
        solved = cho_solve(factor, sides, check_finite=False)
    except LinAlgError:  # the paper's weight is indefinite; the other triangle is still whole
        np.fill_diagonal(gram, diagonal)
        room = int(dsysv_lwork(len(gram))[0])
        solved = dsysv(gram.T, sides, lwork=room, overwrite_a=True)[2]
    intercepts = solved[:, :-1].sum(axis=0) / solved[:, -1].sum()
    return solved[:, :-1] - np.outer(solved[:, -1], intercepts), intercepts


class TreeRidge(Regressor, OnGram):
    def _validate(
        self, gram: Any, rows: Any, folds: Folds, penalties: Sequence[float], workers: Workers
    ) -> Iterator[list[Any]]:
        def answer(split: Split) -> list[Any]:
            train, test = split
            means = Means.of(rows[train], folds.y[train], folds.weights[train])
            known, new = (gram[part].take(means.rows, 1) for part in (means.rows, rows[test]))
            solved = (solve_ridge(known.copy(), means, alpha) for alpha in penalties)
            shape = folds.y[test].shape
            return [{"predict": (new @ each + level).reshape(shape).copy} for each, level in solved]

        with blas_threads(1):  # for matrices this small, a thread for each fold does better
            return iter(workers.map(answer, folds.splits, len(penalties) * len(gram) ** 3))

    def _fit_gram(
        self, kernel: TreeKernel, forest: Forest, gram: Any, rows: Any, y: Any, weights: Any
    ) -> Self:
        means = Means.of(rows, y, weights)
        if len(means.rows) < len(gram):
            gram = gram[np.ix_(means.rows, means.rows)]
        with blas_threads(count_threads(kernel.n_jobs) if len(gram) > ROWS_FOR_THREADS else 1):
            self._weights, self.intercept_ = solve_ridge(gram, means, self.alpha)
        self.kernel_, self._one_target = kernel._against(forest[means.samples]), y.ndim == 1
        return self

    def _values(self, X: Any) -> NDArray[np.float64]:
        return self.kernel_._times(self._forest(X), self._weights) + self.intercept_

    def _shares(self, forest: Forest, mixing: Any) -> Iterator[Shares]:
        return subtree_shares(self.kernel_, forest, self._weights @ mixing)

    def _state(self) -> dict[str, Any]:
        arrays = {"weights": self._weights, "intercepts": self.intercept_}
        return arrays | {"kernel": self.kernel_, "one_target": self._one_target}

    def _restore(self, state: dict[str, Any]) -> None:
        self.kernel_ = stored_kernel(state)
        self._weights = stored_array(state, "weights", (len(self.kernel_.trees_), None))
        self.intercept_ = stored_array(state, "intercepts", self._weights.shape[1:])
        self._restore_shape(state)
