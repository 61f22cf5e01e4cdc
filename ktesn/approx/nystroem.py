"""Features whose dot products approach a tree kernel."""

from dataclasses import KW_ONLY
from typing import Annotated, Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from ktesn._utils.checks import check_integer
from ktesn._utils.constraints import Floats, Integers, Shape
from ktesn._utils.declared import fitted
from ktesn._utils.memory import require_floats
from ktesn.estimators.base import KernelEstimator
from ktesn.kernels.conventions import draw_seed, training_trees
from ktesn.kernels.features import landmarks, nystroem_projection
from ktesn.reservoir.parameters import Seed


class TreeNystroem(ClassNamePrefixFeaturesOutMixin, TransformerMixin, KernelEstimator):
    """Nyström features: a row for each tree, for any linear model, without a Gram matrix.

    Parameters
    ----------
    kernel : kernel, optional
        Any of this package; by default the `default_kernel` of the training trees.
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

    n_components: int = 256
    _: KW_ONLY
    random_state: Seed = 0

    component_indices_: Annotated[Integers, Shape("n_kept_trees", dtype=np.int64)] = fitted()
    projection_: Annotated[Floats, Shape("n_kept_trees", None)] = fitted()

    def fit(self, X: Any, y: Any = None) -> Self:
        """Pick the landmarks among X."""
        width, seed = check_integer("n_components", self.n_components), draw_seed(self.random_state)
        trees = training_trees(X)
        require_floats(min(width, len(trees)) * width, f"a projection on {width:,} components")
        kernel = self.new_kernel(trees).fit(trees, y)
        self.component_indices_ = landmarks(kernel, trees, width, seed)
        self.kernel_ = kernel.against(trees[self.component_indices_])
        self.projection_ = nystroem_projection(self.kernel_(self.kernel_.trees_), width)
        return self

    def transform(self, X: Any) -> Floats:
        """The features, of shape (len(X), n_components). A row depends on its tree alone."""
        trees = self.read(X)
        return self.kernel_.times(trees, self.projection_)

    @property
    def _n_features_out(self) -> int:
        return self.projection_.shape[1]
