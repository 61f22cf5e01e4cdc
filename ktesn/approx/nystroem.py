"""Features whose dot products approach a tree kernel."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ktesn._utils.checks import check_integer
from ktesn._utils.memory import require_floats
from ktesn._utils.stored import stored_array
from ktesn.engine import Engine
from ktesn.kernels import TreeKernel
from ktesn.kernels.base import draw_seed, training_forest
from ktesn.kernels.wrapping import KernelEstimator, stored_kernel
from ktesn.reservoir.weights import words
from ktesn.trees import Forest

NEGLIGIBLE = 1e-10  # of the largest eigenvalue


def landmarks(forest: Forest, count: int, seed: int, engine: Engine) -> NDArray[np.int64]:
    """Trees at random, passing over repeats, until there are `count` or no more."""
    order = np.argsort(words(seed, "landmark", [""], len(forest))[0], kind="stable")
    drawn = count
    while True:
        _, firsts = np.unique(engine.groups(forest[order[:drawn]]), return_index=True)
        if len(firsts) >= count or drawn >= len(forest):
            return order[firsts[:count]]
        drawn *= 2


def inverse_root(gram: NDArray[np.float64], width: int) -> NDArray[np.float64]:
    """U·Λ^(−1/2) on the reliable eigenvalues, largest first, padded with zeros to `width`."""
    values, vectors = np.linalg.eigh(np.asarray(gram, np.float64))
    # An indefinite kernel's negative eigenvalues measure its noise, which 1/√λ would blow up.
    kept = np.flatnonzero(
        values > max(max(NEGLIGIBLE, np.finfo(gram.dtype).eps) * values[-1], -values[0])
    )[::-1]
    projection = np.zeros((len(gram), width))
    projection[:, : len(kept)] = vectors[:, kept] / np.sqrt(values[kept])
    return projection


class TreeNystroem(ClassNamePrefixFeaturesOutMixin, TransformerMixin, KernelEstimator):
    """Nyström features: a row for each tree, for any linear model, without a Gram matrix.

    Parameters
    ----------
    kernel : KTESN or a kernel of ktesn.baselines, optional
        By default ``KTESN(depth=2, epsilon=0, counts="sqrt", normalize=True)``.
    n_components : int, default=256
        The number of landmark trees, and of features. Features that too few distinct trees or an
        indefinite kernel leave without a direction are zero.
    random_state : int or None, default=0
        The seed that picks the landmarks.

    Attributes
    ----------
    kernel_ : kernel
        Fitted on all the training trees. Its `trees_` are the landmarks.
    component_indices_ : array of int
        Where the landmarks stand among the training trees.
    """

    def __init__(
        self, kernel: TreeKernel | None = None, n_components: int = 256, *, random_state: Any = 0
    ) -> None:
        self.kernel = kernel
        self.n_components = n_components
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Pick the landmarks among X."""
        width = check_integer("n_components", self.n_components)
        seed = check_integer("random_state", draw_seed(self.random_state), least=0)
        forest = training_forest(X)
        require_floats(min(width, len(forest)) * width, f"a projection on {width:,} components")
        kernel = self._new_kernel(forest).fit(forest, y)
        self.component_indices_ = landmarks(forest, width, seed, kernel.engine_)
        self.kernel_ = kernel._against(forest[self.component_indices_])
        self._projection = inverse_root(self.kernel_(self.kernel_.trees_), width)
        return self

    def transform(self, X: Any) -> NDArray[np.float64]:
        """The features, of shape (len(X), n_components). A row depends on its tree alone."""
        check_is_fitted(self)
        return self.kernel_._times(X, self._projection)

    @property
    def _n_features_out(self) -> int:
        return self._projection.shape[1]

    def _state(self) -> dict[str, Any]:
        return {
            "kernel": self.kernel_,
            "indices": self.component_indices_,
            "projection": self._projection,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self.kernel_ = stored_kernel(state)
        count, (_, width) = len(self.kernel_.trees_), np.shape(state["projection"])
        self.component_indices_ = stored_array(state, "indices", (count,)).astype(np.int64)
        self._projection = stored_array(state, "projection", (count, width))
