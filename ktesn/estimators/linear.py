"""Linear models on features, for more trees than a Gram matrix can hold.

Exact matches are hashed. The kernel's other terms get Nyström features, so that every input counts.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array, hstack, vstack
from sklearn.linear_model import Ridge

from ktesn._utils.constraints import Floats, Shape, Sparse, require
from ktesn._utils.declared import fitted
from ktesn._utils.memory import available_bytes
from ktesn._utils.workers import Workers
from ktesn.estimators.base import Classifier, KernelModel, Regressor
from ktesn.estimators.svm.descent import train_linear
from ktesn.estimators.svm.machines import Voting
from ktesn.kernels import TreeKernel
from ktesn.kernels.attribution import Attributions, hashed_attributions, kernel_attributions
from ktesn.kernels.compose import split_by_features
from ktesn.kernels.features import BATCH_NODES, NODE_COST, Hashing, landmarks, nystroem_projection
from ktesn.pairsum import converted
from ktesn.trees import Dataset

COLUMNS_A_NODE, WIDEST = 16, 2**22
LEAST_LANDMARKS, MOST_LANDMARKS = 64, 1024
MOST_DENSE, DENSE_BYTES = 2**26, 100  # Nyström features in all, and the room to leave for each
VISITS = 2**29  # of entries by one machine, after which more passes are not worth their time
LEAST_PASSES, MOST_PASSES = 6, 1000
RIDGE_TOLERANCE = 1e-3


class LinearModel(KernelModel):
    """Its kernel keeps only the landmarks of the Nyström features, if there are any."""

    hashing_: Hashing = fitted()
    weights_: Annotated[Sparse, Shape("n_columns", "n_outputs")] = fitted()
    landmark_weights_: Annotated[Floats, Shape("n_kept_trees", "n_outputs")] = fitted()

    @property
    def n_columns(self) -> int:
        return self.hashing_.n_columns

    def check_state(self) -> None:
        super().check_state()
        require(self.n_columns <= WIDEST, "it has too many columns")

    @cached_property
    def _kernels(self) -> tuple[TreeKernel | None, TreeKernel | None]:
        """The part of the kernel that is hashed, and the part with Nyström features."""
        return split_by_features(self.kernel_)

    @cached_property
    def _weight_rows(self) -> Any:
        return csr_array(self.weights_)

    def _fit_outputs(
        self, trees: Dataset, y: Any, fit: Callable[[Any, Workers], Any], dtype: Any
    ) -> None:
        """`fit` takes features of this dtype, and gives a sparse row for each output.

        A row holds the weights, and then the intercept.
        """
        kernel = self.new_kernel(trees).fit(trees, self.kernel_targets(y))
        hashed, rest = split_by_features(kernel)
        room = min(MOST_DENSE, available_bytes() / DENSE_BYTES) // len(trees)
        count = int(np.clip(room, LEAST_LANDMARKS, MOST_LANDMARKS))
        self.kernel_ = kernel.against(trees[landmarks(rest, trees, count, 0) if rest else []])
        width = min(WIDEST, COLUMNS_A_NODE * int(trees.sizes.sum()) + 2**16) if hashed else 1
        self.hashing_ = Hashing(width)

        hashed, rest = self._kernels
        features, projection = csr_array((len(trees), 1), dtype=dtype), np.empty((0, 0))
        with kernel.workers() as workers:
            if hashed:
                features = self.hashing_.transform(hashed, trees, workers, dtype)
            if rest:
                projection = nystroem_projection(rest(rest.trees_), self.n_kept_trees)
                dense = csr_array(converted(rest.times(trees, projection), dtype))
                features = hstack([features, dense], "csr")
            weights = csc_array(fit(features, workers).T)
        self.weights_, self.intercept_ = weights[:width], weights[[-1]].toarray()[0]
        self.landmark_weights_ = projection @ weights[width:-1].toarray()

    def outputs(self, trees: Dataset) -> Floats:
        hashed, rest = self._kernels
        outputs = np.tile(self.intercept_, (len(trees), 1))
        if hashed:
            weights = self._weight_rows

            def add(batch: slice) -> None:
                outputs[batch] += (self.hashing_.batch(hashed, trees[batch]) @ weights).toarray()

            cost = NODE_COST * int(trees.sizes.sum())
            with self.kernel_.workers() as workers:
                workers.map(add, trees.batches(BATCH_NODES), cost, "batch")
        return outputs + rest.times(trees, self.landmark_weights_) if rest else outputs

    def attributions(self, trees: Dataset, mixing: Any) -> Iterator[Attributions]:
        hashed, rest = self._kernels
        if hashed:
            weights = csr_array(self.weights_ @ mixing)
            yield from hashed_attributions(hashed, self.hashing_, trees, weights)
        if rest:
            yield from kernel_attributions(rest, trees, self.landmark_weights_ @ mixing)


class LinearTreeSVC(Classifier, LinearModel):
    """One-vs-rest machines, trained by dual coordinate descent."""

    C: float = 10

    def _fit(self, trees: Dataset, y: NDArray[Any], weights: Floats) -> None:
        classes, codes = np.unique(y, return_inverse=True)

        machines, count = (codes - 1, 1) if len(classes) == 2 else (codes, len(classes))

        def fit(features: Any, workers: Workers) -> Any:
            passes = int(np.clip(VISITS // max(1, features.nnz), LEAST_PASSES, MOST_PASSES))
            return train_linear(features, machines, count, self.C * weights, passes, workers)

        # The solver's tolerance is far coarser than single precision.
        self._fit_outputs(trees, y, fit, np.float32)
        self.voting_ = Voting(classes, pairwise=False)


class LinearTreeRidge(Regressor, LinearModel):
    """Ridge regression, solved by LSQR."""

    def _fit(self, trees: Dataset, y: NDArray[Any], weights: Floats) -> None:
        targets = self._fit_transform(trees, y, weights).T

        def fit(features: Any, workers: Workers) -> Any:
            passes = int(np.clip(4 * VISITS // max(1, features.nnz), 4 * LEAST_PASSES, MOST_PASSES))
            model = Ridge(
                self.alpha, solver="lsqr", tol=RIDGE_TOLERANCE, max_iter=passes, copy_X=False
            )
            rows = []
            for target in workers.track(targets, "target", len(targets)):
                model.fit(features, target, weights)
                rows.append(csr_array([np.append(model.coef_, model.intercept_)]))
            return vstack(rows)

        self._fit_outputs(trees, y, fit, np.float64)
