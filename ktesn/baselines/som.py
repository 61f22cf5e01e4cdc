"""AM-SOM: a tree is the mask of the map cells near its subtrees' winners."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ktesn._utils.checks import LARGEST, check_integer, check_number
from ktesn._utils.memory import require_floats
from ktesn._utils.parameters import documents, parameter
from ktesn._utils.stored import stored_array, stored_labels
from ktesn.baselines.maps import StructureMap
from ktesn.baselines.subtrees import LabelEngine, SharedForest
from ktesn.kernels import TreeKernel
from ktesn.kernels.base import draw_seed
from ktesn.pairsum import Bags
from ktesn.trees import Forest

MAX_SIDE = 1000
MAX_POSITIONS = 100  # each takes two rows of the map, so one wide node must not set their number


class MaskEngine(LabelEngine):
    def __init__(self, normalize: bool, grid: StructureMap, epsilon: float) -> None:
        super().__init__(normalize)
        self.map, self.epsilon = grid, check_number("epsilon", epsilon)

    def items(self, forest: Forest) -> Bags:
        return Bags.of_rows(self._masks(SharedForest(forest)))

    def _masks(self, forest: SharedForest) -> csr_array:
        height, width = self.map.height, self.map.width
        reach = min(math.ceil(self.epsilon), max(height, width)) - 1
        most_cells = np.minimum(np.diff(forest.offsets) * (2 * reach + 1) ** 2, height * width)
        require_floats(4 * most_cells.sum(), f"the masks of {len(most_cells):,} trees")
        squares = np.arange(-reach, reach + 1) ** 2
        cone = self.epsilon - np.sqrt(squares[:, np.newaxis] + squares)
        # With a margin all round, no cone has to be clipped.
        canvas = np.zeros((height + 2 * reach, width + 2 * reach))
        winners = self.map.winners(forest)[forest.members].tolist()
        cells, values, offsets = [np.empty(0, np.int64)], [np.empty(0)], [0]
        for start, end in pairwise(forest.offsets.tolist()):
            canvas.fill(0)
            for winner in set(winners[start:end]):
                y, x = divmod(winner, width)
                window = canvas[y : y + len(cone), x : x + len(cone)]
                np.maximum(window, cone, out=window)
            mask = canvas[reach : reach + height, reach : reach + width].ravel()
            cells.append(np.flatnonzero(mask > 0))
            values.append(mask[cells[-1]])
            offsets.append(offsets[-1] + len(cells[-1]))
        entries = np.concatenate(values), np.concatenate(cells), offsets
        return csr_array(entries, shape=(len(offsets) - 1, height * width))


@dataclass(eq=False, repr=False)
class _Parameters(TreeKernel):
    width: int = parameter(110, "int", "The map's cells across; at most 1,000.")
    height: int = parameter(80, "int", "The map's cells down; at most 1,000.")
    epsilon: float = parameter(3.0, "float", "A winner activates the cells nearer than this.")
    label_weight: float = parameter(
        0.5, "float", "The label's share in the distance to a cell; the children have the rest."
    )
    n_epochs: int = parameter(20, "int", "Passes of batch training.")
    random_state: Any = parameter(0, "int", "The seed of training; None draws one at fit.")


@documents(_Parameters)
class SOMKernel(_Parameters):
    """The activation mask kernel (AM-SOM), on a self-organising map trained at `fit`.

    Each subtree has a winning cell. A tree's mask holds, for each cell, the largest
    ``max(epsilon − distance to a winner, 0)``, and the kernel is the dot product of masks.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    trees_ : Forest
        The training trees.
    """

    engine_: MaskEngine

    def _untrained(self, labels: list[str], n_positions: int) -> MaskEngine:
        width = check_integer("width", self.width, most=MAX_SIDE)
        height = check_integer("height", self.height, most=MAX_SIDE)
        label_weight = check_number("label_weight", self.label_weight, least=0, most=1)
        grid = StructureMap(width, height, label_weight, labels, n_positions)
        return MaskEngine(self.normalize, grid, self.epsilon)

    def _build(self, training: Forest) -> MaskEngine:
        forest = SharedForest(training)
        n_positions = min(int(forest.degrees.max(initial=0)), MAX_POSITIONS)
        engine = self._untrained(forest.vocabulary(), n_positions)
        n_epochs = check_integer("n_epochs", self.n_epochs)
        seed = check_integer("random_state", draw_seed(self.random_state), least=0)
        engine.map.train(forest, n_epochs, seed)
        return engine

    def _learned(self) -> dict[str, Any]:
        grid = self.engine_.map
        return {"labels": grid.labels, "n_positions": grid.n_positions, "codebook": grid.codebook}

    def _rebuild(self, learned: dict[str, Any], trees: Forest) -> MaskEngine:
        n_positions = check_integer("the model's n_positions", learned.get("n_positions"), least=0)
        engine = self._untrained(stored_labels(learned), n_positions)
        engine.map.codebook = stored_array(learned, "codebook", engine.map.shape, 0, LARGEST)
        return engine
