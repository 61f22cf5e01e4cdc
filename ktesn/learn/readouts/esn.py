"""The Tree Echo State Network itself: pooled states, and a ridge readout on them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    MultiOutputMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.utils.validation import check_is_fitted

from ktesn._utils.checks import check_choice, check_integer, check_number
from ktesn._utils.parameters import documents, parameter, values_of
from ktesn._utils.stored import stored_array, stored_classes
from ktesn.engine.base import check_same_input
from ktesn.formats import Reading, as_forest, read_like, reading_of
from ktesn.kernels.base import TakesTrees, draw_seed, training_forest
from ktesn.learn.svm.machines import Verdict
from ktesn.learn.targets import classes_of, targets_of, weights_of
from ktesn.reservoir import Reservoir, ReservoirParameters
from ktesn.trees import Forest
from ktesn.trees._sharing import count_per_tree

STATE_ENTRIES = 2**24  # how many numbers of node states are held at once


@dataclass(kw_only=True, eq=False, repr=False)
class _Pooling(ReservoirParameters, TakesTrees, BaseEstimator):
    pooling: str = parameter(
        "mean", '"mean" or "root"', "A tree's vector: the mean of its nodes' states, or its root's."
    )

    reads_vectors_ = False

    def _check_pooling(self) -> None:
        check_choice("pooling", self.pooling, ("mean", "root"))

    def _draw(self, forest: Forest) -> None:
        self._check_pooling()
        forest = as_forest(forest)  # which refuses several views
        seeded = values_of(self, ReservoirParameters) | {
            "random_state": draw_seed(self.random_state)
        }
        self.reservoir_ = Reservoir(forest, **seeded)
        self._n_features, self.reading_ = forest.n_features, reading_of(forest)

    def _pool(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self)
        forest = read_like(X, self.reading_)
        check_same_input(forest, self._n_features)
        batch_of = forest.offsets[:-1] * self.reservoir_.n_units // STATE_ENTRIES
        batches = np.split(np.arange(len(forest)), np.flatnonzero(np.diff(batch_of)) + 1)
        return np.concatenate([self._pool_batch(forest[batch]) for batch in batches])

    def _pool_batch(self, forest: Forest) -> NDArray[np.float64]:
        subtrees, states = self.reservoir_._encode(forest)
        if self.pooling == "root":
            return states[subtrees.of_node[forest.offsets[:-1]]]
        counts = count_per_tree(subtrees.of_node, len(states), forest.offsets)
        return (
            csr_array(counts[::-1], (len(forest), len(states)))
            @ states
            / forest.sizes[:, np.newaxis]
        )

    def _state(self) -> dict[str, Any]:
        of_input = {"n_features": self._n_features, "reading": self.reading_}
        return of_input | {"reservoir": self.reservoir_._learned()}

    def _restore(self, state: dict[str, Any]) -> None:
        self._check_pooling()
        self.reservoir_ = Reservoir._restore(self, state["reservoir"])
        self._n_features = check_integer("n_features", state["n_features"], least=0)
        self.reading_ = state["reading"]
        if not isinstance(self.reading_, Reading | None):
            raise ValueError("the model's reading must be a record of options")


@documents(_Pooling)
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
        self._draw(training_forest(X))
        return self

    def transform(self, X: Any) -> NDArray[np.float64]:
        """A row of `n_units` numbers for each tree."""
        return self._pool(X)

    @property
    def _n_features_out(self) -> int:
        return self.reservoir_.n_units


@dataclass(kw_only=True, eq=False, repr=False)
class _Readout(_Pooling):
    alpha: float = parameter(1e-3, "float", "The ridge penalty.")

    def _train(self, ridge: Any, forest: Forest, y: NDArray[Any], sample_weight: Any) -> None:
        ridge.set_params(alpha=check_number("alpha", self.alpha, least=0))
        weights = weights_of(forest, sample_weight)
        self._draw(forest)
        ridge.fit(self._pool(forest), y, weights)
        self.coef_, self.intercept_ = ridge.coef_, np.asarray(ridge.intercept_)

    def _outputs(self, X: Any) -> NDArray[np.float64]:
        return self._pool(X) @ self.coef_.T + self.intercept_

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"coef": self.coef_, "intercept": self.intercept_}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        outputs = np.shape(state["coef"])[:-1][:1]
        self.coef_ = stored_array(state, "coef", (*outputs, self.reservoir_.n_units))
        self.intercept_ = stored_array(state, "intercept", np.shape(state["intercept"])).reshape(
            outputs
        )


@documents(_Readout)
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
        forest = training_forest(X)
        self._train(Ridge(), forest, targets_of(forest, y), sample_weight)
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Each tree's value or values."""
        return self._outputs(X)


@dataclass(kw_only=True, eq=False, repr=False)
class _WeighedReadout(_Readout):
    class_weight: Any = parameter(None, 'dict, "balanced" or None', "How much each class counts.")


@documents(_WeighedReadout)
class TreeESNClassifier(ClassifierMixin, _WeighedReadout):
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

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Train on trees X with classes y, by default the forest's own targets."""
        forest = training_forest(X)
        y = classes_of(forest, y)
        if len(np.unique(y)) < 2:
            raise ValueError("a classifier needs two classes or more, not 1 class")
        ridge = RidgeClassifier(class_weight=self.class_weight)
        self._train(ridge, forest, y, sample_weight)
        self.classes_ = ridge.classes_
        return self

    def _verdict(self, X: Any) -> Verdict:
        values = self._outputs(X)
        return Verdict.of_scores(self.classes_, values.reshape(len(values), self.intercept_.size))

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """A row of scores for each tree; for two classes one value, positive for the second."""
        return self._verdict(X).scores

    def predict(self, X: Any) -> NDArray[Any]:
        """Each tree's class."""
        return self._verdict(X).predictions

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"classes": self.classes_}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        self.classes_ = stored_classes(state)
        if self.intercept_.size != (1 if len(self.classes_) == 2 else len(self.classes_)):
            raise ValueError("the readout does not fit the classes")
