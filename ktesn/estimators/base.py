"""What the models share, whether they are trained on a Gram matrix or on features."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array
from scipy.special import exprel
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    MultiOutputMixin,
    RegressorMixin,
    clone,
    is_classifier,
)
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ktesn._utils.checks import check_number
from ktesn._utils.constraints import Floats, Shape, require
from ktesn._utils.declared import Declared, fitted, forget_fit, internal
from ktesn._utils.workers import Workers
from ktesn.estimators.svm.machines import Prediction, Voting
from ktesn.estimators.targets import Folds, classes_of, numbers_of, weights_of
from ktesn.estimators.trend import TargetTransform
from ktesn.io import Reading, read_like
from ktesn.kernels import TreeKernel
from ktesn.kernels.attribution import Attributions, by_node
from ktesn.kernels.conventions import training_trees
from ktesn.kernels.default import DefaultKernel, kernel_or_default
from ktesn.kernels.matches import one_example, require_subtrees
from ktesn.trees import Dataset


class TreeEstimator(Declared, BaseEstimator):
    """A scikit-learn estimator whose X is a sequence of trees, and not a table."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags


class KernelEstimator(TreeEstimator):
    """An estimator with a kernel as its first parameter. None stands for the default kernel."""

    kernel: TreeKernel | None = None
    kernel_: TreeKernel = fitted()

    @internal
    def new_kernel(self, trees: Dataset) -> TreeKernel:
        """An unfitted copy of the kernel for these trees."""
        return clone(kernel_or_default(self.kernel, trees))

    @property
    @internal
    def n_kept_trees(self) -> int:
        """The number of training trees that new trees are compared with."""
        return len(self.kernel_.packed_trees.trees)

    @internal
    def read(self, X: Any) -> Dataset:
        """X as trees that are read like the training trees, and checked against them."""
        check_is_fitted(self)
        return self.kernel_.read(X)

    @property
    def reading_(self) -> Reading | None:
        """How the training trees were read."""
        return self.kernel_.reading_

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Without a kernel, ``kernel__depth`` and so on go to `default_kernel`."""
        nested = any(name.startswith("kernel__") for name in params)
        if nested and params.get("kernel", self.kernel) is None:
            params["kernel"] = DefaultKernel()
        return super().set_params(**params)


class Explanation(NamedTuple):
    """Why one tree got its prediction. For regression there is no winner and no rival."""

    winner: Any
    rival: Any
    scores: Floats  # each node's part of the margin, or of the prediction
    intercept: float


class KernelModel(KernelEstimator, ABC):
    """A model whose outputs are linear in a kernel's features.

    A regressor has an output for each target, and a classifier one for each of its machines.
    """

    penalty_name: ClassVar[str]  # the parameter for all of whose values one matrix serves

    intercept_: Annotated[Floats, Shape("n_outputs")] = fitted()

    @abstractmethod
    @internal
    def targets_of(self, trees: Dataset, y: Any) -> NDArray[Any]:
        """y, or else the trees' own targets, checked."""

    @abstractmethod
    def _fit(self, trees: Dataset, y: NDArray[Any], weights: Floats) -> None: ...

    @abstractmethod
    @internal
    def outputs(self, trees: Dataset) -> Floats:
        """A row for each of the trees, which have come through `read`."""

    @abstractmethod
    @internal
    def attributions(self, trees: Dataset, mixing: Any) -> Iterator[Attributions]:
        """The subtrees' parts of ``outputs(trees) @ mixing``, where `mixing` is sparse."""

    @abstractmethod
    @internal
    def output_mixing(self) -> Any:
        """The sparse matrix that turns the outputs into a score for each class or target."""

    @abstractmethod
    def _closest_rival(self, outputs: Floats) -> tuple[Any, Any, Floats]:
        """One tree's class, its closest rival, and the signs by which outputs make the margin."""

    @internal
    def check_parameters(self) -> None:
        check_number(self.penalty_name, getattr(self, self.penalty_name))

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Train on trees X with targets y, by default the forest's own."""
        trees = training_trees(X)
        y, weights = self.targets_of(trees, y), weights_of(trees, sample_weight)
        self.check_parameters()
        forget_fit(self)
        self._fit(trees, y, weights)
        return self

    @internal
    def kernel_targets(self, y: NDArray[Any]) -> NDArray[Any]:
        """The targets for a supervised kernel, which would take classes such as 1.0 as numbers."""
        return np.unique(y, return_inverse=True)[1] if is_classifier(self) else y

    @property
    @internal
    def baseline(self) -> Floats:
        """For each output, what `scores_by_node` leaves to no node."""
        return self.intercept_

    @internal
    def scores_by_node(self, tree: Any, mixing: Any) -> Floats:
        """One tree's ``outputs @ mixing`` without the intercepts, split among its nodes."""
        whole, keys = one_example(read_like(tree, self.reading_)), self.kernel_.keys_
        scores = self._scores_by_node(self.read(whole), mixing)
        return scores if keys is None else keys.with_unseen(scores, whole)

    def _scores_by_node(self, example: Dataset, mixing: Any) -> Floats:
        """The same for an example that has come through `read`."""
        total = (self.outputs(example) - self.intercept_) @ mixing
        return by_node(self.attributions(example, mixing), total[0], example)

    @internal
    def explanation(self, example: Dataset) -> Explanation:
        require_subtrees(self.kernel_)
        winner, rival, signs = self._closest_rival(self.outputs(self.read(example))[0])
        scores = self.scores_by_node(example, csr_array(signs[:, np.newaxis]))
        return Explanation(winner, rival, scores[:, 0], float(self.baseline @ signs))


class GramModel(KernelModel):
    """A model that is trained on a Gram matrix, which a search may make for it.

    The matrix is among the distinct trees, and `rows` gives each tree's row and column in it.
    """

    @abstractmethod
    @internal
    def cross_validate(
        self, gram: Any, rows: Any, folds: Folds, penalties: Sequence[float], workers: Workers
    ) -> Iterator[list[Any]]:
        """For each fold, and in it for each penalty, what the model says of the held-out trees."""

    @abstractmethod
    @internal
    def fit_gram(
        self, kernel: TreeKernel, trees: Dataset, gram: Any, rows: Any, y: Any, weights: Any
    ) -> None:
        """Train on the matrix that the trained kernel made, which may be overwritten."""

    def _fit(self, trees: Dataset, y: NDArray[Any], weights: Floats) -> None:
        kernel = self.new_kernel(trees).fit(trees, self.kernel_targets(y))
        rows = kernel.equal_groups(trees)
        gram = kernel(trees[np.unique(rows, return_index=True)[1]])
        self.fit_gram(kernel, trees, gram, rows, y, weights)


class Classifier(ClassifierMixin, KernelModel):
    penalty_name = "C"

    voting_: Voting = fitted()

    def targets_of(self, trees: Dataset, y: Any) -> NDArray[Any]:
        return classes_of(trees, y)

    @property
    @internal
    def n_outputs(self) -> int:
        return self.voting_.n_machines

    @internal
    def prediction(self, X: Any) -> Prediction:
        """The trees' classes together with their scores."""
        outputs = self.outputs(self.read(X))
        return self.voting_.prediction(outputs)

    @property
    def classes_(self) -> NDArray[Any]:
        return self.voting_.classes

    def decision_function(self, X: Any) -> Floats:
        """A row of scores for each tree; for two classes one value, positive for the second."""
        return self.prediction(X).scores

    def predict(self, X: Any) -> NDArray[Any]:
        """Each tree's class."""
        return self.prediction(X).predicted

    def output_mixing(self) -> Any:
        if not self.voting_.pairwise:
            return eye_array(self.n_outputs, format="csr")
        first, second = self.voting_.pairs()
        return (first - second) / (len(self.classes_) - 1)

    def _closest_rival(self, outputs: Floats) -> tuple[Any, Any, Floats]:
        return self.voting_.closest_rival(outputs)


class Regressor(MultiOutputMixin, RegressorMixin, KernelModel):
    penalty_name = "alpha"

    alpha: float = 1
    # The numbers of the targets whose logarithm is fitted, and of those that get a linear trend.
    log_targets: Sequence[int] = ()
    trend_targets: Sequence[int] = ()

    n_targets_: int | None = fitted()  # None if y had no columns
    transform_: TargetTransform = fitted()

    def check_state(self) -> None:
        super().check_state()
        targets = [*self.transform_.logged, *(trend.target for trend in self.transform_.trends)]
        require(all(target < self.n_outputs for target in targets), "a target is missing")

    def targets_of(self, trees: Dataset, y: Any) -> NDArray[Any]:
        return numbers_of(trees, y)

    def kernel_targets(self, y: NDArray[Any]) -> NDArray[Any]:
        """On one scale, so that all targets count alike."""
        y = y / np.maximum(abs(y).max(axis=0), np.finfo(float).tiny)
        return y / np.where(np.ptp(y, axis=0) > 0, y.std(axis=0), 1)

    @property
    @internal
    def n_outputs(self) -> int:
        return self.n_targets_ or 1

    @internal
    def new_transform(self, trees: Any, y: NDArray[Any], weights: Floats) -> TargetTransform:
        return TargetTransform.fit(self.log_targets, self.trend_targets, trees, y, weights)

    def _fit_transform(self, trees: Dataset, y: NDArray[Any], weights: Floats) -> Floats:
        """A column for each target, of what the kernel is to learn."""
        self.n_targets_ = None if y.ndim == 1 else y.shape[1]
        self.transform_ = self.new_transform(trees, y, weights)
        return self.transform_.forward(y, trees)

    def predict(self, X: Any) -> Floats:
        """Each tree's target, or its row of targets."""
        trees = self.read(X)
        predictions = self.transform_.inverse(self.outputs(trees), trees)
        return predictions[:, 0] if self.n_targets_ is None else predictions

    @property
    def baseline(self) -> Floats:
        return self.transform_.exponentials(self.intercept_)

    def _scores_by_node(self, example: Dataset, mixing: Any) -> Floats:
        """Under a logarithm, the scores are scaled so that they still add up to the prediction."""
        scores = super()._scores_by_node(example, self.output_mixing())
        for trend in self.transform_.trends:
            scores[:, trend.target] += trend.by_node(example)
        logged = self.transform_.logged
        scores[:, logged] *= self.baseline[logged] * exprel(scores[:, logged].sum(axis=0))
        return scores @ mixing

    def output_mixing(self) -> Any:
        return eye_array(self.n_outputs, format="csr")

    def _closest_rival(self, outputs: Floats) -> tuple[Any, Any, Floats]:
        if len(outputs) > 1:
            raise ValueError("this model has several targets; use its node_scores in Python")
        return None, None, np.ones(1)
