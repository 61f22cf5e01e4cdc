"""The reservoir activation kernel: a tree is the weighted set of its subtrees' states."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import check_choice
from ktesn._utils.parameters import values_of
from ktesn.engine.base import Engine
from ktesn.engine.parameters import KernelParameters
from ktesn.pairsum import PointSets
from ktesn.reservoir import Reservoir, ReservoirParameters
from ktesn.trees import Forest
from ktesn.trees.sharing import count_per_tree

COUNTS: dict[str, Callable[[Any], NDArray[np.float64]]] = {
    "all": np.asarray,
    "sqrt": np.sqrt,
    "binary": np.sign,
}
ALIKE = 1e-3  # of epsilon


class ActivationEngine(Engine):
    def __init__(self, given: KernelParameters, reservoir: Reservoir) -> None:
        super().__init__(given.normalize, given.gamma)
        self.reservoir = reservoir
        self.ordered = reservoir.ordered
        self.epsilon, self.exponent = given._ball(reservoir.n_units)
        self.counts = check_choice("counts", given.counts, COUNTS)

    @classmethod
    def for_training(cls, given: KernelParameters, training: Forest) -> "ActivationEngine":
        return cls(given, Reservoir(training, **values_of(given, ReservoirParameters)))

    def items(self, forest: Forest) -> PointSets:
        subtrees, states = self.reservoir._encode(forest)
        self._warn_if_all_alike(states)
        offsets, members, counts = count_per_tree(subtrees.of_node, len(states), forest.offsets)
        weights = COUNTS[self.counts](counts)
        return PointSets(states, offsets, members, weights, self.epsilon, self.exponent)

    def _warn_if_all_alike(self, states: NDArray[np.float64]) -> None:
        limit = ALIKE * self.epsilon
        if len(states) < 2 or abs(states[0, 0] - states[-1, 0]) > limit:
            return
        if np.linalg.norm(np.ptp(states, axis=0)) < limit:
            warnings.warn(
                f"all states lie far closer together than epsilon = {self.epsilon:g}, so only the "
                "trees' sizes count; raise input_scaling or lower epsilon",
                stacklevel=2,
            )
