"""A reservoir that keeps the distances between its input vectors.

The paper's random projection mixes near words up with far ones. Here a vector enters as its
principal components, and children pass through an orthogonal matrix, so near stays near.

The first N components are scaled so that the training vectors have the length `input_scaling` on
average, and any other label gets a random vector of that length. The recurrent matrix is a signed
permutation times 1.5·σ, there is no bias, and the sum over a node's children is divided by the root
of their number.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import LARGEST
from ktesn._utils.constraints import Between, Floats, Shape
from ktesn.reservoir import weights
from ktesn.reservoir.label_vectors import check_label_vectors, vectors_of
from ktesn.reservoir.parameters import ReservoirParameters
from ktesn.reservoir.reservoir import Reservoir
from ktesn.trees import Forest

SAMPLE = 10_000  # vectors from which the components are taken
GAIN = 1.5  # of Ŵ, at sigma = 1


def training_vectors(forest: Forest, label_vectors: Any) -> NDArray[np.float64]:
    """An even sample of the nodes' features, or else of the distinct labels' vectors."""
    if forest.features is not None:
        nodes = np.flatnonzero(~forest.is_labelled(slice(None)))
        return forest.features[nodes[:: 1 + len(nodes) // SAMPLE]]
    if label_vectors is None:
        return np.empty((0, 0))
    vectors = vectors_of(check_label_vectors(label_vectors), sorted(forest.used_labels()[0]))[1]
    return vectors[:: 1 + len(vectors) // SAMPLE]


class IsometricReservoir(Reservoir):
    """Inputs have the length `input_scaling`: a label's exactly, and vectors on average."""

    _centre: Annotated[Floats, Shape("width"), Between(-LARGEST, LARGEST)]
    _axes: Annotated[Floats, Shape("width", "n_units")]

    _balanced = True

    def __init__(self, given: ReservoirParameters, vectors: NDArray[np.float64]) -> None:
        if not np.abs(vectors).max() <= LARGEST:
            raise ValueError("features or label vectors are so large that they overflow")
        self._set_parameters(given, max_degree=1)
        gain = GAIN * float(given.sigma)
        permutation = weights.signed_permutation(self.random_state, self.n_units)
        self._recurrent, self._bias = gain * permutation, np.zeros(self.n_units)

        self._centre = vectors.mean(axis=0)
        centred = vectors - self._centre
        variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
        variances, axes = variances[::-1][: self.n_units], axes[:, ::-1][:, : self.n_units]
        self._axes = np.zeros((vectors.shape[1], self.n_units))
        self._axes[:, : len(variances)] = (
            axes * self.input_scaling / (np.sqrt(variances.sum()) or 1)
        )

    def _symbol_weights(self, labels: list[str]) -> NDArray[np.float64]:
        drawn = weights.uniform(self.random_state, "label", labels, self.n_units)
        return drawn * (self.input_scaling / np.sqrt(np.square(drawn).sum(axis=1, keepdims=True)))

    def feature_weights(self, n_features: int) -> NDArray[np.float64]:
        """The scaled principal axes, of shape (n_features, N). They apply to centred vectors."""
        if n_features != len(self._axes):
            raise ValueError(
                f"these vectors have {n_features} numbers, but those of the training trees have "
                f"{len(self._axes)}"
            )
        return self._axes.copy()

    def project(self, vectors: NDArray[np.float64]) -> NDArray[np.float64]:
        fits = vectors.shape[1] == len(self._centre)  # if not, `feature_weights` says so
        return super().project(vectors - self._centre if fits else vectors)
