"""Epsilon, the radius within which states match: as given, or taken from the training trees."""

import re
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import SMALLEST, check_number
from ktesn._utils.constraints import Floats
from ktesn.reservoir import Reservoir
from ktesn.reservoir.label_vectors import vectors_of
from ktesn.trees import Forest
from ktesn.trees.rounds import Keys, PatternSpec, Rounds

AUTO = 0.01  # the fraction of the pairs of distinct states that epsilon="auto" lets match
SAMPLE_NODES = 2**16
SAMPLE_STATES = 700
NO_DISTANCES = 0.1  # epsilon where all states are equal
PROBED_LABELS = 50
HARDLY_ANY = 0.15  # the fraction of the probed labels that must have a match


def check_epsilon(epsilon: Any) -> None:
    if isinstance(epsilon, str):
        matching_fraction(epsilon)
    elif epsilon is not None and not is_zero(epsilon):
        check_number("epsilon", epsilon)


def is_zero(epsilon: Any) -> bool:
    return isinstance(epsilon, Real) and not isinstance(epsilon, bool) and epsilon == 0


def matching_fraction(epsilon: str) -> float:
    """The fraction of the pairs of states that "auto", or a text such as "5%", lets match."""
    if epsilon == "auto":
        return AUTO
    if re.fullmatch(r"\d+(\.\d+)?%", epsilon) and 0 < float(epsilon[:-1]) <= 100:
        return float(epsilon[:-1]) / 100
    raise ValueError(
        f'epsilon must be a number, "auto" or a percentage such as "5%", not {epsilon!r}'
    )


def _evenly_spaced(count: int, most: int) -> NDArray[np.int64]:
    return np.linspace(0, count, min(count, most), endpoint=False).astype(np.int64)


def _radius(states: Floats, keys: Keys, fraction: float) -> float:
    """The distance within which a fraction of the pairs of distinct states lie, from a sample."""
    from scipy.spatial.distance import pdist

    # Keys are as good as random, and choose the same states in whatever order the trees come.
    distances = pdist(states[np.argsort(keys[:, 0])[:SAMPLE_STATES]])
    distances = distances[distances > SMALLEST]
    return float(np.quantile(distances, fraction)) if len(distances) else NO_DISTANCES


def automatic_radii(
    reservoir: Reservoir, training: Forest, spec: PatternSpec, fraction: float
) -> Floats:
    """For each round, the distance within which a `fraction` of the pairs of states lie."""
    n_trees = max(1, len(training) * SAMPLE_NODES // max(1, len(training.labels)))
    rounds = Rounds(training[_evenly_spaced(len(training), n_trees)], spec)
    states = reservoir.states_of(rounds)
    return np.array([_radius(states[span], rounds.keys[span], fraction) for span in rounds.spans])


def distance_beyond(epsilon: float, reservoir: Reservoir, labels: list[str]) -> float | None:
    """The median distance between a label's state and its nearest other, if epsilon is too small.

    It is None if enough of the labels with vectors have a match within epsilon.
    """
    from scipy.spatial.distance import cdist

    vectors = vectors_of(reservoir.label_vectors, labels)[1]
    if len(vectors) < 2:
        return None
    states = np.tanh(reservoir.project(vectors) + reservoir.bias)
    distances = cdist(states[_evenly_spaced(len(states), PROBED_LABELS)], states)
    nearest = np.where(distances > 0, distances, np.inf).min(axis=1)
    if np.mean(nearest < epsilon) >= HARDLY_ANY or not np.isfinite(nearest).all():
        return None
    return float(np.median(nearest))
