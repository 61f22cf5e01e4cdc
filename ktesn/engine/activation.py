"""The reservoir activation kernel: subtrees match as far as their states lie within epsilon."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn.engine.parameters import KernelParameters
from ktesn.engine.rarity import Rarity
from ktesn.engine.subtrees import SubtreeEngine, within
from ktesn.pairsum import Combined, Items, Part, PointSets
from ktesn.reservoir import Reservoir
from ktesn.trees.rounds import Rounds
from ktesn.trees.sharing import Counts

ALIKE = 1e-3  # of epsilon


class ActivationEngine(SubtreeEngine):
    def __init__(
        self,
        given: KernelParameters,
        rarity: Rarity | None,
        reservoir: Reservoir,
        radii: list[float],
    ) -> None:
        super().__init__(given, rarity)
        self.reservoir, self.radii = reservoir, radii  # epsilon, for each round
        self.exponent = given._exponent(reservoir.n_units)
        self.positive_definite = 2 * self.exponent > reservoir.n_units

    def encode(self, rounds: Rounds) -> NDArray[np.float64]:
        states = self.reservoir._states_of(rounds)
        self._warn_if_all_alike(states[rounds.spans[-1]])
        return states

    def gather(self, rounds: Rounds, codes: NDArray[np.float64], sets: Counts) -> Items:
        if len(rounds) == 1:
            return PointSets(codes, *sets, self.radii[0], self.exponent)
        parts = []
        for span, radius in zip(rounds.spans, self.radii, strict=True):
            offsets, members, weights = within(sets, span)
            held = offsets, members - np.int32(span.start), weights
            parts.append(Part(PointSets(codes[span], *held, radius, self.exponent)))
        return Combined(parts)

    def learned(self) -> dict[str, Any]:
        return super().learned() | self.reservoir._learned() | {"radii": np.array(self.radii)}

    def _warn_if_all_alike(self, states: NDArray[np.float64]) -> None:
        epsilon = self.radii[-1]
        if len(states) < 2 or abs(states[0, 0] - states[-1, 0]) > ALIKE * epsilon:
            return
        if np.linalg.norm(np.ptp(states, axis=0)) < ALIKE * epsilon:
            warnings.warn(
                f"all states lie far closer together than epsilon = {epsilon:g}, so only the "
                "trees' sizes count; raise input_scaling or lower epsilon",
                stacklevel=2,
            )
