"""Taking epsilon from the training trees."""

import re

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import SMALLEST
from ktesn.reservoir import Reservoir
from ktesn.trees import Forest
from ktesn.trees.rounds import Rounds, View

AUTO = 0.01  # the share of pairs of distinct states that epsilon="auto" lets match
SAMPLE_NODES = 2**16
SAMPLE_STATES = 700
NO_DISTANCES = 0.1  # epsilon where all states are equal


def matching_share(epsilon: object) -> float:
    """The share that "auto" or a text such as "5%" asks for; 0 for any other value."""
    if not isinstance(epsilon, str):
        return 0
    if re.fullmatch(r"\d+(\.\d+)?%", epsilon) and float(epsilon[:-1]) <= 100:
        return float(epsilon[:-1]) / 100
    return AUTO if epsilon == "auto" else 0


def evenly(count: int, most: int) -> NDArray[np.int64]:
    return np.linspace(0, count, min(count, most), endpoint=False).astype(np.int64)


def _radius(states: NDArray[np.float64], keys: NDArray[np.uint64], share: float) -> float:
    from scipy.spatial.distance import pdist

    # Keys are as good as random, and choose the same states in whatever order the trees come.
    distances = pdist(states[np.argsort(keys[:, 0])[:SAMPLE_STATES]])
    distances = distances[distances > SMALLEST]
    return float(np.quantile(distances, share)) if len(distances) else NO_DISTANCES


def automatic_radii(
    reservoir: Reservoir, training: Forest, view: View, share: float
) -> list[float]:
    n_trees = max(1, len(training) * SAMPLE_NODES // max(1, len(training.labels)))
    rounds = Rounds(training[evenly(len(training), n_trees)], view)
    states = reservoir._states_of(rounds)
    return [_radius(states[span], rounds.keys[span], share) for span in rounds.spans]
