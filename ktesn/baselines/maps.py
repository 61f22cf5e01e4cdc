"""The self-organising map for structured data, and its batch training."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.memory import require_floats
from ktesn.baselines._maps import blur, find_winners
from ktesn.baselines.subtrees import SharedForest
from ktesn.pairsum.tiling import even_cuts
from ktesn.reservoir.weights import words

LAST_RADIUS = 1.0
FAINTEST = 1e-100  # the neighbourhood never quite ends, so that every cell has a mean
CALL_SUBTREES = 1024  # Ctrl-C is heard between native calls


class StructureMap:
    """A grid of cells, each with a prototype of a node's input.

    The input is the two coordinates of each child's winning cell, zero for a missing child, and
    then the one-hot label. `codebook` has a row for each of these and a column for each cell.
    """

    codebook: NDArray[np.float64]

    def __init__(
        self, width: int, height: int, label_weight: float, labels: list[str], n_positions: int
    ) -> None:
        self.width, self.height, self.labels, self.n_positions = width, height, labels, n_positions
        self.shape = 2 * n_positions + len(labels), width * height
        self.label_input = math.sqrt(label_weight)
        coordinates = np.column_stack(np.divmod(np.arange(width * height), width)) + 1
        self.cell_inputs = coordinates * (math.sqrt(1 - label_weight) / max(width, height))

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Native code needs these aligned, which Dask's unpickling does not ensure.
        vars(self).update(state)
        self.codebook = np.require(self.codebook, requirements="A")
        self.cell_inputs = np.require(self.cell_inputs, requirements="A")

    def winners(self, forest: SharedForest) -> NDArray[np.int32]:
        """Each subtree's nearest cell.

        An unknown label, or a child past the last position, is equally far from every cell.
        """
        half_norms = np.zeros(self.shape[1])
        for row in self.codebook:
            half_norms += row * row / 2
        model = self.codebook, half_norms, self.label_input, self.cell_inputs, self.n_positions
        trees = forest.codes(self.labels), forest.child_offsets, forest.children
        winners = np.empty(len(forest), np.int32)
        for start, end in pairwise(even_cuts(len(forest), CALL_SUBTREES)):
            find_winners(*model, *trees, winners, start, end)
        return winners

    def adapt(self, forest: SharedForest, winners: NDArray[np.int32], radius: float) -> None:
        """Make each prototype the mean input of all nodes, under a Gaussian about their winners."""
        counts, sums = forest.occurrences(), self.codebook
        sums.fill(0)
        label_rows = 2 * self.n_positions + forest.codes(self.labels)
        np.add.at(sums, (label_rows, winners), counts * self.label_input)
        parents, positions = forest.edges()
        kept = positions < self.n_positions
        parents, positions = parents[kept], positions[kept]
        for axis, inputs in enumerate(self.cell_inputs[winners[forest.children[kept]]].T):
            np.add.at(sums, (2 * positions + axis, winners[parents]), counts[parents] * inputs)
        totals = np.zeros(self.shape[1])
        np.add.at(totals, winners, counts)

        reach = max(self.width, self.height)
        # NumPy's exp rounds differently from one instruction set to another.
        bell = np.array([math.exp(-0.5 * (d / radius) ** 2) for d in range(-reach, reach + 1)])
        bell += FAINTEST
        for plane in totals, *sums:
            blur(plane.reshape(self.height, self.width), bell)
        sums /= totals

    def train(self, forest: SharedForest, n_epochs: int, seed: int) -> None:
        """From random winners, with a radius that shrinks from a quarter of the map to one cell."""
        require_floats(
            math.prod(self.shape),
            f"a map of {self.shape[1]:,} cells for {len(self.labels):,} labels and "
            f"{self.n_positions:,} children a node",
        )
        self.codebook = np.empty(self.shape)
        draws = words(seed, "map", [""], len(forest))[0]
        winners = (draws % np.uint64(self.shape[1])).astype(np.int32)
        first_radius = max(self.width / 4, self.height / 4, LAST_RADIUS)
        for epoch in range(1, n_epochs + 1):
            if epoch > 1:
                winners = self.winners(forest)
            radius = first_radius * (LAST_RADIUS / first_radius) ** (epoch / n_epochs)
            self.adapt(forest, winners, radius)
