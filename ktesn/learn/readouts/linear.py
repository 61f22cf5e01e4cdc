"""scikit-learn's linear models on features, for more trees than a Gram matrix can hold.

Exact matches are hashed. The kernel's other terms get Nyström features, so that every input counts.
"""

import re
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack, issparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC

from ktesn._utils.memory import available_bytes
from ktesn._utils.stored import stored_array, stored_classes
from ktesn.approx.nystroem import inverse_root, landmarks
from ktesn.engine.hashing import BATCH_NODES, NODE_COST, hashed, hashed_batch
from ktesn.kernels import TreeKernel
from ktesn.kernels.shares import Shares, hashed_shares, subtree_shares
from ktesn.kernels.wrapping import stored_kernel
from ktesn.learn.readouts.base import Classifier, Readout, Regressor
from ktesn.learn.svm.machines import Machines
from ktesn.trees import Forest

COLUMNS_A_NODE, WIDEST = 16, 2**22
LEAST_LANDMARKS, MOST_LANDMARKS = 64, 1024
MOST_DENSE, DENSE_BYTES = 2**26, 100  # Nyström features in all, and the room to leave for each
VISITS = 2**29  # of entries by one machine, after which more passes are not worth their time
LEAST_PASSES, MOST_PASSES = 6, 1000
SVM_TOLERANCE = 0.1  # LIBLINEAR's own default
RIDGE_TOLERANCE = 1e-3
NOT_CONVERGED = re.compile("Liblinear failed to converge")
_ONE_AT_A_TIME = threading.Lock()  # LIBLINEAR has one random generator for the whole process


@contextmanager
def _liblinear() -> Iterator[None]:
    """Its passes are limited on purpose. `catch_warnings` would undo other threads' filters."""
    with _ONE_AT_A_TIME:
        ours: Any = ("ignore", NOT_CONVERGED, ConvergenceWarning, None, 0)
        filters: Any = warnings.filters
        filters.insert(0, ours)
        try:
            yield
        finally:
            with suppress(ValueError):
                filters.remove(ours)


class LinearModel(Readout):
    """`_weights` has a row for each hashed column, and `_landmark_weights` for each landmark."""

    def _set_kernel(self, kernel: TreeKernel) -> None:
        self.kernel_, self._rest = kernel, None
        self._hashed, rest = kernel.engine_.parted()
        if rest is not None:
            self._rest = copy(kernel)
            self._rest._set_fitted(rest, kernel.trees_)

    def _fit_columns(
        self, forest: Forest, y: Any, targets: list[Any], fit: Callable[[Any, Any], Any]
    ) -> None:
        """`fit` takes the features and one target. Each model's weights are kept sparse."""
        kernel = self._fitted_kernel(forest, y)
        explicit, rest = kernel.engine_.parted()
        room = min(MOST_DENSE, available_bytes() / DENSE_BYTES) // len(forest)
        count = int(np.clip(room, LEAST_LANDMARKS, MOST_LANDMARKS))
        self._set_kernel(kernel._against(forest[landmarks(forest, count, 0, rest) if rest else []]))
        width = min(WIDEST, COLUMNS_A_NODE * int(forest.sizes.sum()) + 2**16) if explicit else 1
        with kernel._workers() as workers:
            features = csr_array((len(forest), 1))
            if explicit:
                features = hashed(explicit, forest, width, workers)
            if self._rest:
                projection = inverse_root(self._rest(self._rest.trees_), len(self._rest.trees_))
                features = hstack(
                    [features, csr_array(self._rest._times(forest, projection))], "csr"
                )
            models = (fit(features, target) for target in workers.track(targets, "machine"))
            found = [
                (csr_array(m.coef_.reshape(1, -1)).T, np.ravel(m.intercept_)[0]) for m in models
            ]
        weights = csr_array(hstack([column for column, _ in found]))
        self._weights, self.intercept_ = weights[:width], np.array([level for _, level in found])
        self._landmark_weights = projection @ weights[width:].toarray() if self._rest else None

    def _values(self, X: Any) -> NDArray[np.float64]:
        forest = self._forest(X)
        engine: Any = self._hashed
        self.kernel_.engine_.check(forest, self.kernel_.trees_)
        values = np.tile(self.intercept_, (len(forest), 1))

        def add(batch: slice) -> None:
            features = hashed_batch(engine, forest[batch], self._weights.shape[0])
            values[batch] += (features @ self._weights).toarray()

        with self.kernel_._workers() as workers:
            batches = forest._batches(BATCH_NODES) if engine else []
            workers.map(add, batches, NODE_COST * forest.sizes.sum(), "batch")
        return values + self._rest._times(forest, self._landmark_weights) if self._rest else values

    def _shares(self, forest: Forest, mixing: Any) -> Iterator[Shares]:
        self.kernel_.engine_.check(forest, self.kernel_.trees_)
        if self._hashed:
            yield from hashed_shares(self._hashed, forest, csr_array(self._weights @ mixing))
        if self._rest:
            yield from subtree_shares(self._rest, forest, self._landmark_weights @ mixing)

    def _state(self) -> dict[str, Any]:
        weights = {"weights": self._weights.T, "landmark_weights": self._landmark_weights}
        return weights | {"kernel": self.kernel_, "intercepts": self.intercept_}

    def _restore(self, state: dict[str, Any]) -> None:
        self._set_kernel(stored_kernel(state))
        weights = state["weights"]
        if not issparse(weights) or not 0 < weights.shape[1] <= WIDEST:
            raise ValueError("the model's weights must be a sparse row for each output")
        stored_array({"weights": weights.data}, "weights", (weights.nnz,))
        self.intercept_ = stored_array(state, "intercepts", weights.shape[:1])
        self._weights, shape = (
            csr_array(weights.T, dtype=np.float64),
            (len(self.kernel_.trees_), weights.shape[0]),
        )
        self._landmark_weights = (
            stored_array(state, "landmark_weights", shape) if self._rest else None
        )


class LinearTreeSVC(Classifier, LinearModel):
    def __init__(self, kernel: TreeKernel | None = None, C: float = 10) -> None:
        self.kernel = kernel
        self.C = C

    def _fit(self, forest: Forest, y: NDArray[Any], weights: NDArray[np.float64]) -> Self:
        classes, codes = np.unique(y, return_inverse=True)

        def fit(features: Any, code: int) -> LinearSVC:
            passes = int(np.clip(VISITS // features.nnz, LEAST_PASSES, MOST_PASSES))
            model = LinearSVC(
                C=self.C, dual=True, tol=SVM_TOLERANCE, max_iter=passes, random_state=0
            )
            with _liblinear():
                return model.fit(features, codes == code, weights)

        self._fit_columns(forest, y, [1] if len(classes) == 2 else [*range(len(classes))], fit)
        self._set_machines(classes)
        return self

    def _set_machines(self, classes: NDArray[Any]) -> None:
        if len(self.intercept_) != (1 if len(classes) == 2 else len(classes)):
            raise ValueError("the machines' weights do not fit the classes")
        self._machines = Machines(
            classes, self._weights, self.intercept_, False, np.empty(0, np.int64)
        )

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"classes": self.classes_}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        self._set_machines(stored_classes(state))


class LinearTreeRidge(Regressor, LinearModel):
    def _fit(self, forest: Forest, y: NDArray[Any], weights: NDArray[np.float64]) -> Self:
        def fit(features: Any, target: NDArray[np.float64]) -> Ridge:
            passes = int(np.clip(4 * VISITS // features.nnz, 4 * LEAST_PASSES, MOST_PASSES))
            model = Ridge(
                self.alpha, solver="lsqr", tol=RIDGE_TOLERANCE, max_iter=passes, copy_X=False
            )
            return model.fit(features, target, weights)

        self._fit_columns(forest, y, list(y.reshape(len(y), -1).T), fit)
        self._one_target = y.ndim == 1
        return self

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"one_target": self._one_target}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        self._restore_shape(state)
