"""Sparse features whose dot products are a tree kernel."""

from typing import Any, Self

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin, clone

from ktesn._utils.checks import check_integer
from ktesn._utils.declared import fitted, internal
from ktesn.estimators.base import KernelEstimator
from ktesn.kernels import TreeKernel
from ktesn.kernels.conventions import training_trees
from ktesn.kernels.default import kernel_or_default
from ktesn.kernels.features import MOST_COLUMNS, Hashing
from ktesn.trees import Dataset


def _require_features(kernel: TreeKernel) -> None:
    if not kernel.has_features:
        raise ValueError(
            "TreeHasher needs a KTESN with epsilon=0, such as KTESN(depth=2, epsilon=0), or a sum "
            "of such; one with gamma has no sparse features. TreeNystroem takes any kernel"
        )


class TreeHasher(ClassNamePrefixFeaturesOutMixin, TransformerMixin, KernelEstimator):
    """Hashed subtree counts: a sparse row for each tree, whose products are the kernel.

    They are exact unless two subtrees fall into one column. A row depends on its tree alone, and
    on any fitted IDF and bins, and a subtree keeps its column in every release.

    Parameters
    ----------
    kernel : kernel, optional
        A KTESN with ``epsilon=0`` and no `gamma`, or a sum of such. By default the exact matches
        of `default_kernel`, with bins for any measurements. These use the IDF, so fit on a sample
        that is like the trees to come.
    n_features : int, default=1048576
        The number of columns, below 2**31. More make collisions rarer, and a linear model larger.

    Attributes
    ----------
    kernel_ : kernel
        The fitted kernel. It keeps no tree.
    """

    n_features: int = 2**20
    hashing_: Hashing = fitted()

    @internal
    def check_state(self) -> None:
        _require_features(self.kernel_)

    def new_kernel(self, trees: Dataset) -> TreeKernel:
        # Only exact matches have sparse features. So bins take the place of the profile, and the
        # nodes' features match only where they are equal.
        exact = {"epsilon": 0, "features": True, "bins": (4, 12)}
        return clone(kernel_or_default(self.kernel, trees, ("profile", "vectors", "pair"), **exact))

    def fit(self, X: Any, y: Any = None) -> Self:
        """Take the IDF and the bins from X. For a kernel without them, any one tree will do."""
        hashing = Hashing(check_integer("n_features", self.n_features, most=MOST_COLUMNS))
        trees = training_trees(X)
        kernel = self.new_kernel(trees).fit(trees)
        _require_features(kernel)
        if isinstance(self.kernel, TreeKernel):  # which may need no training, and get one tree
            kernel.keys_ = None
        self.kernel_, self.hashing_ = kernel.against(trees[:0]), hashing
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and return the features of X."""
        trees = training_trees(X)
        return self.fit(trees).transform(trees)

    def transform(self, X: Any) -> Any:
        """The features, as a SciPy CSR matrix of the shape (len(X), n_features)."""
        trees = self.read(X)
        with self.kernel_.workers() as workers:
            return self.hashing_.transform(self.kernel_, trees, workers)

    @property
    def _n_features_out(self) -> int:
        return self.hashing_.n_columns
