"""The self-organising map for structured data, and its batch training."""

import math
from functools import cached_property
from itertools import pairwise
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import LARGEST
from ktesn._utils.constraints import Between, Floats, Shape, require
from ktesn._utils.declared import Declared, fitted
from ktesn._utils.memory import require_floats
from ktesn.baselines._maps import blur, find_winners
from ktesn.baselines.subtrees import DistinctSubtrees
from ktesn.pairsum.tiling import even_cuts
from ktesn.reservoir.weights import words

MAX_SIDE = 1000
LAST_RADIUS = 1.0
FAINTEST = 1e-100  # the neighbourhood never quite ends, so that every cell has a mean
CALL_SUBTREES = 1024  # Ctrl-C is heard between native calls


class StructureMap(Declared):
    """A grid of cells, each with a prototype of a node's input.

    The input is the two coordinates of each child's winning cell, zero for a missing child, and
    then the one-hot label. `codebook` has a row for each of these and a column for each cell.
    """

    width: Annotated[int, Between(1, MAX_SIDE)]
    height: Annotated[int, Between(1, MAX_SIDE)]
    label_weight: Annotated[float, Between(0, 1)]
    labels: list[str]
    n_positions: Annotated[int, Between(0)]
    codebook: Annotated[Floats, Shape("n_inputs", "n_cells"), Between(0, LARGEST)] = fitted()

    def check_state(self) -> None:
        require(len(set(self.labels)) == len(self.labels), "labels must be distinct")

    @property
    def n_inputs(self) -> int:
        return 2 * self.n_positions + len(self.labels)

    @property
    def n_cells(self) -> int:
        return self.width * self.height

    @property
    def label_input(self) -> float:
        return math.sqrt(self.label_weight)

    @cached_property
    def cell_inputs(self) -> Floats:
        """What each cell, as the winner of a child, adds to its parent's input."""
        coordinates = np.column_stack(np.divmod(np.arange(self.n_cells), self.width)) + 1
        return coordinates * (math.sqrt(1 - self.label_weight) / max(self.width, self.height))

    def winners(self, forest: DistinctSubtrees) -> NDArray[np.int32]:
        """Each subtree's nearest cell.

        An unknown label, or a child past the last position, is equally far from every cell.
        """
        half_norms = np.zeros(self.n_cells)
        for row in self.codebook:
            half_norms += row * row / 2
        model = self.codebook, half_norms, self.label_input, self.cell_inputs, self.n_positions
        trees = forest.codes(self.labels), forest.child_offsets, forest.children
        winners = np.empty(len(forest), np.int32)
        for start, end in pairwise(even_cuts(len(forest), CALL_SUBTREES)):
            find_winners(*model, *trees, winners, start, end)
        return winners

    def adapt(self, forest: DistinctSubtrees, winners: NDArray[np.int32], radius: float) -> None:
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
        totals = np.zeros(self.n_cells)
        np.add.at(totals, winners, counts)

        reach = max(self.width, self.height)
        # NumPy's exp rounds differently from one instruction set to another.
        bell = np.array([math.exp(-0.5 * (d / radius) ** 2) for d in range(-reach, reach + 1)])
        bell += FAINTEST
        for plane in totals, *sums:
            blur(plane.reshape(self.height, self.width), bell)
        sums /= totals

    def train(self, forest: DistinctSubtrees, n_epochs: int, seed: int) -> None:
        """From random winners, with a radius that shrinks from a quarter of the map to one cell."""
        require_floats(
            self.n_inputs * self.n_cells,
            f"a map of {self.n_cells:,} cells for {len(self.labels):,} labels and "
            f"{self.n_positions:,} children a node",
        )
        self.codebook = np.empty((self.n_inputs, self.n_cells))
        draws = words(seed, "map", [""], len(forest))[0]
        winners = (draws % np.uint64(self.n_cells)).astype(np.int32)
        first_radius = max(self.width / 4, self.height / 4, LAST_RADIUS)
        for epoch in range(1, n_epochs + 1):
            if epoch > 1:
                winners = self.winners(forest)
            radius = first_radius * (LAST_RADIUS / first_radius) ** (epoch / n_epochs)
            self.adapt(forest, winners, radius)
