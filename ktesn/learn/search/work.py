"""Counting what a search costs. Its stages are bounded by this, so that results repeat.

The unit is about a nanosecond on two threads.
"""

import numpy as np
from scipy.spatial.distance import pdist

from ktesn.kernels import KTESN
from ktesn.trees import Forest
from ktesn.trees.rounds import Rounds, View

NODE, TREE_PAIR, FOLD = 200, 8, 1e6  # to encode a node; to fill and solve a matrix; to score a fold
NEAR_PAIR, FAR_PAIR = 6, 0.3  # of states
PROBED_STATES, PROBED_NODES = 300, 2**14


def n_subtrees(forest: Forest) -> int:
    return Rounds(forest, View(None, False, True)).bounds[-1]


def of_states(kernel: KTESN, forest: Forest) -> float:
    """Graded matches cost the square of the distinct subtrees, and most where states are near."""
    probed = forest[:: 1 + len(forest.labels) // PROBED_NODES]
    states = np.unique(kernel.fit(forest).reservoir_.states(probed), axis=0)
    distances = pdist(states[:: 1 + len(states) // PROBED_STATES])
    near = np.mean(distances < np.max(kernel.epsilon_)) if len(distances) else 1
    return n_subtrees(forest) ** 2 / 2 * (FAR_PAIR + NEAR_PAIR * near)
