"""The Tree Echo State Network itself: pooled states, and a ridge readout on them."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.base import (
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    MultiOutputMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.utils.validation import check_is_fitted

from ktesn._utils.checks import check_choice, check_number
from ktesn._utils.constraints import Between, Floats, Shape, require
from ktesn._utils.declared import fitted, internal, parameter, parameter_values
from ktesn.estimators.base import TreeEstimator
from ktesn.estimators.svm.machines import Prediction, Voting
from ktesn.estimators.targets import classes_of, targets_of, weights_of
from ktesn.io import Reading, read_like
from ktesn.kernels.conventions import draw_seed, training_trees
from ktesn.reservoir import Reservoir, ReservoirParameters
from ktesn.trees import Dataset, Forest
from ktesn.trees.distinct import count_per_tree
from ktesn.trees.features import check_same_input

STATE_ENTRIES = 2**24  # how many numbers of node states are held at once


class _Pooling(ReservoirParameters, TreeEstimator, kw_only=True):
    pooling: Literal["mean", "root"] = parameter(
        "mean", '"mean" or "root"', "A tree's vector: the mean of its nodes' states, or its root's."
    )

    reservoir_: Reservoir = fitted()
    reading_: Reading | None = fitted()
    n_node_features_: Annotated[int, Between(0)] = fitted()

    @internal
    def check_parameters(self) -> None:
        check_choice("pooling", self.pooling, ("mean", "root"))

    def _draw(self, trees: Dataset) -> None:
        self.check_parameters()
        forest = trees.require_forest()
        given = parameter_values(self, ReservoirParameters)
        given["random_state"] = draw_seed(self.random_state)
        self.reservoir_ = Reservoir(forest, **given)
        self.n_node_features_, self.reading_ = forest.n_features, forest.reading

    def _pool(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self)
        forest = read_like(X, self.reading_).require_forest()
        check_same_input(forest, self.n_node_features_)
        batch_of = forest.offsets[:-1] * self.reservoir_.n_units // STATE_ENTRIES
        batches = np.split(np.arange(len(forest)), np.flatnonzero(np.diff(batch_of)) + 1)
        return np.concatenate([self._pool_batch(forest[batch]) for batch in batches])

    def _pool_batch(self, forest: Forest) -> NDArray[np.float64]:
        subtrees, states = self.reservoir_.encode(forest)
        if self.pooling == "root":
            return states[subtrees.of_node[forest.offsets[:-1]]]
        counts = count_per_tree(subtrees.of_node, len(states), forest.offsets)
        return (
            csr_array(counts[::-1], (len(forest), len(states)))
            @ states
            / forest.sizes[:, np.newaxis]
        )


class TreeESN(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _Pooling):
    """A transformer from trees to their root's state or their mean state.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    reservoir_ : Reservoir
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Draw the reservoir."""
        self._draw(training_trees(X))
        return self

    def transform(self, X: Any) -> NDArray[np.float64]:
        """A row of `n_units` numbers for each tree."""
        return self._pool(X)

    @property
    def _n_features_out(self) -> int:
        return self.reservoir_.n_units


class _Readout(_Pooling, kw_only=True):
    alpha: float = parameter(1e-3, "float", "The ridge penalty.")

    coef_: Annotated[Floats, Shape()] = fitted()
    intercept_: Annotated[Floats, Shape()] = fitted()

    @internal
    def check_state(self) -> None:
        outputs = self.coef_.shape[:-1][:1]
        fits = self.coef_.shape == (*outputs, self.reservoir_.n_units)
        require(fits and self.intercept_.size == np.prod(outputs), "the readout has a wrong shape")

    def _train(self, ridge: Any, forest: Dataset, y: NDArray[Any], sample_weight: Any) -> None:
        ridge.set_params(alpha=check_number("alpha", self.alpha, least=0))
        weights = weights_of(forest, sample_weight)
        self._draw(forest)
        ridge.fit(self._pool(forest), y, weights)
        self.coef_, self.intercept_ = ridge.coef_, np.asarray(ridge.intercept_)

    def _outputs(self, X: Any) -> NDArray[np.float64]:
        return self._pool(X) @ self.coef_.T + self.intercept_


class TreeESNRegressor(MultiOutputMixin, RegressorMixin, _Readout):
    """`TreeESN` with a ridge regression on top.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    reservoir_ : Reservoir
    coef_, intercept_ : array
        The readout, as in scikit-learn's Ridge.
    """

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Train on trees X with values y, by default the forest's own targets."""
        forest = training_trees(X)
        self._train(Ridge(), forest, targets_of(forest, y), sample_weight)
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Each tree's value or values."""
        return self._outputs(X)


class TreeESNClassifier(ClassifierMixin, _Readout, kw_only=True):
    """`TreeESN` with a ridge classifier on top.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    reservoir_ : Reservoir
    classes_, coef_, intercept_ : array
        The readout, as in scikit-learn's RidgeClassifier.
    """

    class_weight: dict[Any, float] | Literal["balanced"] | None = parameter(
        None, 'dict, "balanced" or None', "How much each class counts."
    )

    classes_: Annotated[NDArray[Any], Shape(None, dtype=None)] = fitted()

    @internal
    def check_state(self) -> None:
        super().check_state()
        n_machines = Voting(self.classes_, pairwise=False).n_machines
        require(0 < n_machines == self.intercept_.size, "the readout does not fit the classes")

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Train on trees X with classes y, by default the forest's own targets."""
        forest = training_trees(X)
        y = classes_of(forest, y)
        if len(np.unique(y)) < 2:
            raise ValueError("a classifier needs two classes or more, not 1 class")
        ridge = RidgeClassifier(class_weight=self.class_weight)
        self._train(ridge, forest, y, sample_weight)
        self.classes_ = ridge.classes_
        return self

    @internal
    def prediction(self, X: Any) -> Prediction:
        outputs = self._outputs(X).reshape(-1, self.intercept_.size)
        return Voting(self.classes_, pairwise=False).prediction(outputs)

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """A row of scores for each tree; for two classes one value, positive for the second."""
        return self.prediction(X).scores

    def predict(self, X: Any) -> NDArray[Any]:
        """Each tree's class."""
        return self.prediction(X).predicted
