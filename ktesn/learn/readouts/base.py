"""What every fitted readout offers, whether it was trained on a Gram matrix or on features."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin, is_classifier
from sklearn.utils.validation import check_is_fitted

from ktesn._utils.checks import check_number
from ktesn._utils.workers import Workers
from ktesn.kernels import TreeKernel
from ktesn.kernels.base import training_forest
from ktesn.kernels.explain import one_tree, require_subtrees
from ktesn.kernels.shares import Shares, by_node
from ktesn.kernels.wrapping import KernelEstimator, kernel_or_default
from ktesn.learn.svm.machines import Machines, Verdict
from ktesn.learn.targets import Folds, classes_of, numbers_of, weights_of
from ktesn.trees import Forest


class Contest(NamedTuple):
    """Why one tree got its prediction. For regression there is no winner and no rival."""

    winner: Any
    rival: Any
    scores: NDArray[np.float64]  # each node's share of the margin, or of the prediction
    intercept: float


class Readout(KernelEstimator, ABC):
    """A model whose values are linear in a kernel's features, with a column for each output."""

    _penalty: ClassVar[str]  # the parameter for all of whose values one matrix serves
    intercept_: NDArray[np.float64]

    @abstractmethod
    def _targets(self, forest: Forest, y: Any) -> NDArray[Any]: ...

    @abstractmethod
    def _fit(self, forest: Forest, y: NDArray[Any], weights: NDArray[np.float64]) -> Self: ...

    @abstractmethod
    def _values(self, X: Any) -> NDArray[np.float64]: ...

    @abstractmethod
    def _shares(self, forest: Forest, mixing: Any) -> Iterator[Shares]:
        """The subtrees' parts of ``_values(forest) @ mixing``, where `mixing` is sparse."""

    @abstractmethod
    def _mixing(self) -> Any:
        """The sparse matrix that turns the values into a score for each class or target."""

    @abstractmethod
    def _contest(self, values: NDArray[np.float64]) -> tuple[Any, Any, NDArray[np.float64]]:
        """One tree's class, its closest rival, and the signs by which `values` make the margin."""

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Train on trees X with targets y, by default the forest's own."""
        forest = training_forest(X)
        return self._fit(forest, self._targets(forest, y), weights_of(forest, sample_weight))

    def _supervision(self, y: NDArray[Any]) -> NDArray[Any]:
        """The targets for a kernel that learns from them. It takes floats as numbers."""
        return np.unique(y, return_inverse=True)[1] if is_classifier(self) else y

    def _fitted_kernel(
        self, forest: Forest, y: NDArray[Any], *, shared: bool = False
    ) -> TreeKernel:
        """If `shared`, its parameters are not copied, so that a search knows it again."""
        kernel = (
            copy(kernel_or_default(self.kernel, forest)) if shared else self._new_kernel(forest)
        )
        return kernel.fit(forest, self._supervision(y))

    def _forest(self, X: Any) -> Forest:
        check_is_fitted(self)
        return self.kernel_._forest(X)

    @property
    def reads_vectors_(self) -> bool:
        return "vectors" in self.kernel_.engine_.reads

    def _node_scores(self, tree: Any, mixing: Any) -> NDArray[np.float64]:
        forest = one_tree(self._forest(tree))
        total = (self._values(forest) - self.intercept_) @ mixing
        return by_node(self._shares(forest, mixing), total[0], forest)


class OnGram(Readout):
    """A readout that a search can train on matrices of its own making."""

    def _check_parameters(self) -> None:
        check_number(self._penalty, getattr(self, self._penalty))

    @abstractmethod
    def _validate(
        self, gram: Any, rows: Any, folds: Folds, penalties: Sequence[float], workers: Workers
    ) -> Iterator[list[Any]]:
        """For each fold and penalty, the answers for the held-out trees, by the methods' names.

        `rows` gives each tree's row and column of the matrix.
        """

    @abstractmethod
    def _fit_gram(
        self, kernel: TreeKernel, forest: Forest, gram: Any, rows: Any, y: Any, weights: Any
    ) -> Self:
        """Train on the matrix that the fitted kernel made, which may be overwritten."""

    def _fit(self, forest: Forest, y: NDArray[Any], weights: NDArray[np.float64]) -> Self:
        self._check_parameters()
        kernel = self._fitted_kernel(forest, y)
        rows = kernel.engine_.groups(forest)
        gram = kernel(forest[np.unique(rows, return_index=True)[1]])
        return self._fit_gram(kernel, forest, gram, rows, y, weights)


class Classifier(ClassifierMixin, Readout):
    _penalty = "C"
    _machines: Machines

    def _targets(self, forest: Forest, y: Any) -> NDArray[Any]:
        return classes_of(forest, y)

    def _verdict(self, X: Any) -> Verdict:
        return self._machines.verdict(self._values(X))

    @property
    def classes_(self) -> NDArray[Any]:
        return self._machines.classes

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """A row of scores for each tree; for two classes one value, positive for the second."""
        return self._verdict(X).scores

    def predict(self, X: Any) -> NDArray[Any]:
        """Each tree's class."""
        return self._verdict(X).predictions

    def _mixing(self) -> Any:
        if not self._machines.pairwise:
            return eye_array(len(self.intercept_), format="csr")
        first, second = self._machines.pairs()
        return (first - second) / (len(self.classes_) - 1)

    def _contest(self, values: NDArray[np.float64]) -> tuple[Any, Any, NDArray[np.float64]]:
        return self._machines.contest(values)


class Regressor(MultiOutputMixin, RegressorMixin, Readout):
    _penalty = "alpha"
    _one_target: bool  # whether y had no columns

    def __init__(self, kernel: TreeKernel | None = None, alpha: float = 1) -> None:
        self.kernel = kernel
        self.alpha = alpha

    def _targets(self, forest: Forest, y: Any) -> NDArray[Any]:
        return numbers_of(forest, y)

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Each tree's target, or its row of targets."""
        values = self._values(X)
        return values[:, 0] if self._one_target else values

    def _mixing(self) -> Any:
        return eye_array(len(self.intercept_), format="csr")

    def _contest(self, values: NDArray[np.float64]) -> tuple[Any, Any, NDArray[np.float64]]:
        if len(values) > 1:
            raise ValueError("this model has several targets; use its node_scores in Python")
        return None, None, np.ones(1)

    def _restore_shape(self, state: dict[str, Any]) -> None:
        self._one_target = bool(state["one_target"])
        if not (count := len(self.intercept_)) or (self._one_target and count > 1):
            raise ValueError("the model's weights do not fit its targets")


def decide(model: Any, forest: Forest) -> tuple[NDArray[Any], NDArray[np.float64]]:
    """Any model's predictions, and the score of each; for two classes, that of the second."""
    model = getattr(model, "best_estimator_", model)
    if not is_classifier(model):
        return (predictions := model.predict(forest)), predictions
    classes, predictions, scores = model._verdict(forest)
    if scores.ndim == 2:
        scores = scores[np.arange(len(forest)), classes.searchsorted(predictions)]
    return predictions, scores


def contest(model: Any, tree: Forest) -> Contest:
    readout: Readout = getattr(model, "best_estimator_", model)
    require_subtrees(readout.kernel_.engine_)
    winner, rival, signs = readout._contest(readout._values(tree)[0])
    scores = readout._node_scores(tree, csr_array(signs[:, np.newaxis]))
    return Contest(winner, rival, scores[:, 0], float(readout.intercept_ @ signs))
