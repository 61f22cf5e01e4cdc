"""Warnings where the user's own parameters leave their label vectors without effect."""

import warnings

import numpy as np

from ktesn._utils.parameters import values_of
from ktesn.engine.family import given_epsilon
from ktesn.engine.parameters import KernelParameters
from ktesn.engine.radius import evenly
from ktesn.engine.subtrees import view_of
from ktesn.reservoir import Reservoir, ReservoirParameters
from ktesn.reservoir.label_vectors import vectors_of, warn_if_unused
from ktesn.trees import Forest

PROBES = 50  # labels for which a near other label is sought
HARDLY_ANY = 0.15  # of those


def _why_idle(given: KernelParameters, training: Forest) -> str | None:
    from scipy.spatial.distance import cdist

    epsilon = None if given.epsilon is None else given_epsilon(given)
    if epsilon == 0:
        return "has no effect with epsilon=0, where only equal labels match; try epsilon=None"
    vectors = vectors_of(given.label_vectors, training._used_labels()[0])[1]
    if epsilon is None or training.features is not None or len(vectors) < 2:
        return None
    reservoir = Reservoir(**values_of(given, ReservoirParameters) | {"random_state": 0})
    states = np.tanh(reservoir._project(vectors) + reservoir.bias)
    distances = cdist(states[evenly(len(states), PROBES)], states)
    nearest = np.where(distances > 0, distances, np.inf).min(axis=1)
    if np.mean(nearest < epsilon) >= HARDLY_ANY or not np.isfinite(nearest).all():
        return None
    return (
        f"has almost no effect: a label's nearest other label lies about {np.median(nearest):.2g} "
        f"away, and epsilon is {epsilon:g}; try epsilon=None with depth=2"
    )


def warn_of_idle_vectors(given: KernelParameters, training: Forest) -> None:
    if given.label_vectors is not None and len(training):
        training = view_of(given).of(training)
        warn_if_unused(given.label_vectors, training)
        if why := _why_idle(given, training):
            warnings.warn(f"label_vectors {why}", stacklevel=3)
