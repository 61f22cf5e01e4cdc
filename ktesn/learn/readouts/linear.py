"""scikit-learn's linear models on hashed subtrees, for more trees than a Gram matrix can hold."""

import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack, issparse
from sklearn.base import ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC

from ktesn._utils.stored import stored_array, stored_classes
from ktesn.engine._hashing import places
from ktesn.engine.hashing import (
    BATCH_NODES,
    NODE_COST,
    hashed,
    hashed_batch,
    linear_parts,
    row_scales,
)
from ktesn.engine.subtrees import ExactEngine
from ktesn.formats import as_forest
from ktesn.kernels.base import TreeKernel
from ktesn.kernels.shares import Shares
from ktesn.kernels.wrapping import KernelEstimator, stored_kernel
from ktesn.learn.svm.machines import Machines
from ktesn.trees import Forest
from ktesn.trees.rounds import Rounds

COLUMNS_A_NODE, WIDEST = 16, 2**22
VISITS = 2**29  # of entries by one machine, after which more passes are not worth their time
LEAST_PASSES, MOST_PASSES = 6, 1000
SVM_TOLERANCE = 0.1  # LIBLINEAR's own default
RIDGE_TOLERANCE = 1e-3
_ONE_AT_A_TIME = threading.Lock()  # LIBLINEAR has one random generator for the whole process


def _interruptibly(function: Callable[[], Any]) -> Any:
    """LIBLINEAR ignores Ctrl-C, so it runs on a thread that the caller can leave behind."""
    result: Future[Any] = Future()

    def run() -> None:
        try:
            with _ONE_AT_A_TIME:
                result.set_result(function())
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return result.result()


class LinearModel(KernelEstimator):
    """Its values are ``features @ weights + intercepts``, a column for each class or target."""

    def _features(self, forest: Forest) -> Any:
        self.kernel_ = self._new_kernel().fit(forest)._against(forest[[0]])
        width = min(WIDEST, COLUMNS_A_NODE * len(forest.labels) + 2**16)
        with self.kernel_._workers() as workers:
            return hashed(self.kernel_.engine_, forest, width, workers)

    def _fit_columns(self, fit: Callable[[Any], Any], targets: list[Any]) -> None:
        """Each fitted model's dense weights are made sparse before the next is fitted."""
        columns, intercepts = [], []
        with (
            self.kernel_._workers() as workers,
            warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        ):
            for target in workers.track(targets, "machine"):
                model = fit(target)
                columns.append(csr_array(model.coef_.reshape(1, -1)).T)
                intercepts.append(np.ravel(model.intercept_)[0])
        self._weights, self.intercept_ = csr_array(hstack(columns)), np.array(intercepts)

    def _values(self, X: Any) -> NDArray[np.float64]:
        forest, engine = as_forest(X), self.kernel_.engine_
        engine.check(forest, self.kernel_.trees_)
        width, n_outputs = self._weights.shape
        values = np.empty((len(forest), n_outputs))

        def fill(batch: slice) -> None:
            values[batch] = (hashed_batch(engine, forest[batch], width) @ self._weights).toarray()

        with self.kernel_._workers() as workers:
            workers.map(fill, forest._batches(BATCH_NODES), NODE_COST * len(forest.labels), "batch")
        return values + self.intercept_

    def _shares(self, forest: Forest, mixing: Any) -> Iterator[Shares]:
        self.kernel_.engine_.check(forest, self.kernel_.trees_)
        for factor, engine in linear_parts(self.kernel_.engine_):
            if not isinstance(engine, ExactEngine):
                continue
            for batch in forest._batches(BATCH_NODES):
                rounds = Rounds(forest[batch], engine.view)
                bags = engine.gather(rounds, rounds.keys, engine.weigh(rounds))
                columns, signs = places(bags.keys, self._weights.shape[0])
                owners = np.repeat(np.arange(len(rounds.forest)), np.diff(bags.offsets))
                scales = factor * row_scales(bags, engine.normalize)[owners] * signs[bags.members]
                values = (self._weights[columns] @ mixing).toarray()[bags.members]
                values *= (bags.values * scales)[:, np.newaxis]
                yield Shares(rounds, owners + batch.start, bags.members, values)

    def _state(self) -> dict[str, Any]:
        return {"kernel": self.kernel_, "weights": self._weights.T, "intercepts": self.intercept_}

    def _restore(self, state: dict[str, Any]) -> None:
        self.kernel_, weights = stored_kernel(state), state["weights"]
        list(linear_parts(self.kernel_.engine_))
        if not issparse(weights) or not 0 < weights.shape[1] <= WIDEST:
            raise ValueError("the model's weights must be a sparse row for each output")
        stored_array({"weights": weights.data}, "weights", (weights.nnz,))
        self.intercept_ = stored_array(state, "intercepts", weights.shape[:1])
        self._weights = csr_array(weights.T, dtype=np.float64)


class LinearTreeSVC(ClassifierMixin, LinearModel):
    def __init__(self, kernel: TreeKernel | None = None, C: float = 10) -> None:
        self.kernel = kernel
        self.C = C

    def _fit(self, forest: Forest, y: NDArray[Any], weights: NDArray[np.float64]) -> Self:
        features = self._features(forest)
        self.classes_, codes = np.unique(y, return_inverse=True)
        passes = int(np.clip(VISITS // features.nnz, LEAST_PASSES, MOST_PASSES))

        def fit(code: int) -> LinearSVC:
            model = LinearSVC(
                C=self.C, dual=True, tol=SVM_TOLERANCE, max_iter=passes, random_state=0
            )
            return _interruptibly(lambda: model.fit(features, codes == code, weights))

        self._fit_columns(fit, [1] if len(self.classes_) == 2 else [*range(len(self.classes_))])
        return self

    @property
    def _machines(self) -> Machines:
        return Machines(self.classes_, self._weights, self.intercept_, False, np.empty(0, np.int64))

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        return self._machines.by_class(self._values(X))

    def predict(self, X: Any) -> NDArray[Any]:
        return self._machines.choose(self._values(X))

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"classes": self.classes_}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        self.classes_ = stored_classes(state)
        if len(self.intercept_) != (1 if len(self.classes_) == 2 else len(self.classes_)):
            raise ValueError("the machines' weights do not fit the classes")


class LinearTreeRidge(LinearModel):
    def __init__(self, kernel: TreeKernel | None = None, alpha: float = 1) -> None:
        self.kernel = kernel
        self.alpha = alpha

    def _fit(self, forest: Forest, y: NDArray[Any], weights: NDArray[np.float64]) -> Self:
        features = self._features(forest)
        passes = int(np.clip(4 * VISITS // features.nnz, 4 * LEAST_PASSES, MOST_PASSES))
        model = Ridge(self.alpha, solver="lsqr", tol=RIDGE_TOLERANCE, max_iter=passes, copy_X=False)
        targets = list(y.reshape(len(y), -1).T)
        self._fit_columns(lambda target: model.fit(features, target, weights), targets)
        return self
