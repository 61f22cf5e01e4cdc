"""The reservoir activation kernel: subtrees match as far as their states lie within epsilon."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn.engine.parameters import KernelParameters
from ktesn.engine.rarity import Rarity
from ktesn.engine.subtrees import Pairs, SubtreeEngine, within
from ktesn.pairsum import Combined, Items, Part, PointSets
from ktesn.reservoir import Reservoir
from ktesn.trees.rounds import Rounds
from ktesn.trees.sharing import Counts

BLOCK_PAIRS = 2**20


class ActivationEngine(SubtreeEngine):
    def __init__(
        self,
        given: KernelParameters,
        rarity: Rarity | None,
        reservoir: Reservoir,
        radii: list[float],
    ) -> None:
        super().__init__(given, rarity)
        self.reservoir, self.radii = reservoir, radii
        self.exponent = given._exponent(reservoir.n_units)

    def encode(self, rounds: Rounds) -> NDArray[np.float64]:
        return self.reservoir._states_of(rounds)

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

    def matching(self, round_: int, left: NDArray[Any], right: NDArray[Any]) -> Iterator[Pairs]:
        from scipy.spatial import KDTree

        epsilon, others = self.radii[round_], KDTree(right)
        lengths = others.query_ball_point(left, epsilon, return_length=True)
        loads = np.cumsum(lengths, dtype=np.int64) // BLOCK_PAIRS
        for rows in np.split(np.arange(len(left)), np.flatnonzero(np.diff(loads)) + 1):
            near = KDTree(left[rows]).sparse_distance_matrix(others, epsilon, output_type="ndarray")
            near = near[near["v"] < epsilon]
            yield rows[near["i"]], near["j"], epsilon * (1 - near["v"] / epsilon) ** self.exponent
