"""Sparse features whose dot products are a tree kernel."""

from typing import Any, Self

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ktesn._utils.checks import check_integer
from ktesn.engine.hashing import MOST_COLUMNS, hashed
from ktesn.engine.parameters import FOR_LEARNING
from ktesn.kernels import TreeKernel
from ktesn.kernels.base import training_forest
from ktesn.kernels.wrapping import KernelEstimator, stored_kernel


def _without_trees(kernel: TreeKernel) -> TreeKernel:
    if not kernel.engine_.has_features:
        raise ValueError(
            "TreeHasher needs a KTESN with epsilon=0, such as KTESN(depth=2, epsilon=0), or a sum "
            "of such; one with gamma has no sparse features. TreeNystroem takes any kernel"
        )
    return kernel._against(kernel.trees_[:0])


class TreeHasher(ClassNamePrefixFeaturesOutMixin, TransformerMixin, KernelEstimator):
    """Hashed subtree counts: a sparse row for each tree, whose products are the kernel.

    They are exact unless two subtrees fall into one column. A row depends on its tree alone, and
    on any fitted IDF and bins, and a subtree keeps its column in every release.

    Parameters
    ----------
    kernel : KTESN, optional
        One with ``epsilon=0`` and no `gamma`. By default
        ``KTESN(depth=2, epsilon=0, counts="sqrt", bins=(4, 12), normalize=True)``.
    n_features : int, default=1048576
        The number of columns, below 2**31. More make collisions rarer, and a linear model larger.

    Attributes
    ----------
    kernel_ : KTESN
        The fitted kernel. It keeps no tree.
    """

    _default = FOR_LEARNING | {"epsilon": 0}

    def __init__(self, kernel: TreeKernel | None = None, n_features: int = 2**20) -> None:
        self.kernel = kernel
        self.n_features = n_features

    def _width(self) -> int:
        return check_integer("n_features", self.n_features, most=MOST_COLUMNS)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Take the IDF and the bins from X. For a kernel without them, any one tree will do."""
        width, forest = self._width(), training_forest(X)
        self.kernel_ = _without_trees(self._new_kernel(forest).fit(forest))
        self._n_features_out = width
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and return the features of X."""
        forest = training_forest(X)
        return self.fit(forest).transform(forest)

    def transform(self, X: Any) -> Any:
        """The features, as a SciPy CSR matrix of the shape (len(X), n_features)."""
        check_is_fitted(self)
        forest, kernel = self.kernel_._forest(X), self.kernel_
        kernel.engine_.check(forest, kernel.trees_)
        with kernel._workers() as workers:
            return hashed(kernel.engine_, forest, self._n_features_out, workers)

    def _state(self) -> dict[str, Any]:
        return {"kernel": self.kernel_, "width": self._n_features_out}

    def _restore(self, state: dict[str, Any]) -> None:
        self.kernel_ = _without_trees(stored_kernel(state))
        self._n_features_out = check_integer("the model's width", state["width"], most=MOST_COLUMNS)
