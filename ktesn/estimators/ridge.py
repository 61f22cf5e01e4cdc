"""Kernel ridge regression, for AutoRegressor."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import LinAlgError, cho_factor, cho_solve
from scipy.linalg.lapack import dsysv, dsysv_lwork
from scipy.sparse import csr_array

from ktesn._utils.blas import blas_threads
from ktesn._utils.checks import check_number
from ktesn._utils.constraints import Floats, Shape
from ktesn._utils.declared import fitted
from ktesn._utils.workers import Workers, count_threads
from ktesn.estimators.base import GramModel, Regressor
from ktesn.estimators.targets import Folds, Split
from ktesn.kernels import TreeKernel
from ktesn.kernels.attribution import Attributions, kernel_attributions
from ktesn.trees import Dataset

ROWS_FOR_THREADS = 2048


class MergedRows(NamedTuple):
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
        fractions = weights[kept] / totals[places]
        averaging = csr_array((fractions, (places, kept)), (len(distinct), len(y)))
        return cls(distinct, kept[firsts], totals, averaging @ y.reshape(len(y), -1))


def solve_ridge(
    gram: NDArray[np.float64], merged: MergedRows, alpha: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The rows' weights and the unpenalised intercepts. It overwrites the matrix."""
    gram = np.asarray(gram, np.float64)
    diagonal = gram.diagonal() + check_number("alpha", alpha) / merged.weights
    sides = np.column_stack([merged.targets, np.ones(len(gram))])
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


class HeldOutNumbers(NamedTuple):
    """What one fold's regressor says of its held-out trees."""

    predictions: Floats

    def predict(self) -> Floats:
        return self.predictions.copy()


class TreeRidge(Regressor, GramModel):
    """Kernel ridge regression with an unpenalised intercept."""

    weights_: Annotated[Floats, Shape("n_kept_trees", "n_outputs")] = fitted()

    def cross_validate(
        self, gram: Any, rows: Any, folds: Folds, penalties: Sequence[float], workers: Workers
    ) -> Iterator[list[Any]]:
        def held_out(split: Split) -> list[Any]:
            train, test = split
            y, given_weights = folds.y[train], folds.weights[train]
            # Only a trend reads the trees.
            known_trees, new_trees = (folds.trees[p] if self.trend_targets else None for p in split)
            transform = self.new_transform(known_trees, y, given_weights)
            merged = MergedRows.of(rows[train], transform.forward(y, known_trees), given_weights)
            known, new = (gram[part].take(merged.rows, 1) for part in (merged.rows, rows[test]))
            results = []
            for alpha in penalties:
                weights, intercepts = solve_ridge(known.copy(), merged, alpha)
                predictions = transform.inverse(new @ weights + intercepts, new_trees)
                results.append(HeldOutNumbers(predictions.reshape(folds.y[test].shape)))
            return results

        with blas_threads(1):  # for matrices this small, a thread for each fold does better
            return iter(workers.map(held_out, folds.splits, len(penalties) * len(gram) ** 3))

    def fit_gram(
        self, kernel: TreeKernel, trees: Dataset, gram: Any, rows: Any, y: Any, weights: Any
    ) -> None:
        merged = MergedRows.of(rows, self._fit_transform(trees, y, weights), weights)
        if len(merged.rows) < len(gram):
            gram = gram[np.ix_(merged.rows, merged.rows)]
        with blas_threads(count_threads(kernel.n_jobs) if len(gram) > ROWS_FOR_THREADS else 1):
            self.weights_, self.intercept_ = solve_ridge(gram, merged, self.alpha)
        self.kernel_ = kernel.against(trees[merged.samples])

    def outputs(self, trees: Dataset) -> Floats:
        return self.kernel_.times(trees, self.weights_) + self.intercept_

    def attributions(self, trees: Dataset, mixing: Any) -> Iterator[Attributions]:
        return kernel_attributions(self.kernel_, trees, self.weights_ @ mixing)
