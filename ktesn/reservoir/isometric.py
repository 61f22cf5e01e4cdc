"""A reservoir that keeps the distances between its input vectors.

The paper's random projection mixes near words up with far ones. Here a vector enters as its
principal components, and children pass through an orthogonal matrix, so near stays near.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import LARGEST, check_number
from ktesn._utils.stored import stored_array
from ktesn.reservoir import weights
from ktesn.reservoir.label_vectors import check_label_vectors, vectors_of
from ktesn.reservoir.parameters import ReservoirParameters
from ktesn.reservoir.reservoir import Reservoir
from ktesn.trees import Forest
from ktesn.trees.arrays import frozen

SAMPLE = 10_000  # vectors from which the components are taken
GAIN = 1.5  # of Ŵ, at sigma = 1


def training_vectors(forest: Forest, label_vectors: Any) -> NDArray[np.float64]:
    """An even sample of the nodes' features, or else of the distinct labels' vectors."""
    if forest.features is not None:
        nodes = np.flatnonzero(~forest._labelled(slice(None)))
        return forest.features[nodes[:: 1 + len(nodes) // SAMPLE]]
    if label_vectors is None:
        return np.empty((0, 0))
    vectors = vectors_of(check_label_vectors(label_vectors), sorted(forest._used_labels()[0]))[1]
    return vectors[:: 1 + len(vectors) // SAMPLE]


class IsometricReservoir(Reservoir):
    """Inputs have the length `input_scaling`: a label's exactly, and vectors on average."""

    _balanced = True

    def __init__(self, given: ReservoirParameters, vectors: NDArray[np.float64]) -> None:
        if not np.abs(vectors).max() <= LARGEST:
            raise ValueError("features or label vectors are so large that they overflow")
        self._take(given, given.random_state, max_degree=1)
        gain = GAIN * check_number("sigma", given.sigma)
        permutation = weights.signed_permutation(self.random_state, self.n_units)
        self._set_weights(gain * permutation, np.zeros(self.n_units))

        self._centre = vectors.mean(axis=0)
        centred = vectors - self._centre
        variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
        variances, axes = variances[::-1][: self.n_units], axes[:, ::-1][:, : self.n_units]
        self._axes = np.zeros((vectors.shape[1], self.n_units))
        self._axes[:, : len(variances)] = (
            axes * self.input_scaling / (np.sqrt(variances.sum()) or 1)
        )

    def _learned(self) -> dict[str, Any]:
        return super()._learned() | {"centre": self._centre, "axes": self._axes}

    @classmethod
    def _restore(cls, given: ReservoirParameters, learned: dict[str, Any]) -> Self:
        reservoir = super()._restore(given, learned)
        reservoir._centre = stored_array(learned, "centre", (None,), -LARGEST, LARGEST)
        shape = len(reservoir._centre), reservoir.n_units
        reservoir._axes = stored_array(learned, "axes", shape)
        return reservoir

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
        return frozen(self._axes)  # aligned, even after Dask's unpickling

    def _project(self, vectors: NDArray[np.float64]) -> NDArray[np.float64]:
        fits = vectors.shape[1] == len(self._centre)  # if not, `feature_weights` says so
        return super()._project(vectors - self._centre if fits else vectors)
