"""AM-SOM: a tree is the mask of the map cells near its subtrees' winners.

It is from Aiolli, Da San Martino, Hagenbuchner and Sperduti, "Learning Nonsparse Kernels by
Self-Organizing Maps for Structured Data", IEEE TNN 20(12), 2009. Only the abstract and the opening
were at hand, which say that the kernel is built on a self-organising map's activations. The rest is
this project's reading.

A node's input is its one-hot label and the coordinates of its children's winning cells, padded with
zeros to the largest training degree, or to 100. Coordinates count from 1 and are divided by the
longer side of the rectangular grid. The squared distance to a cell weighs the label by
`label_weight` and the children by the rest. An unseen label and any further children take no part.

Training is the batch algorithm over all nodes, from random winners, on one thread. The
neighbourhood is a Gaussian whose radius shrinks from a quarter of the longer side to one cell.
"""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ktesn._utils.checks import check_integer, check_number
from ktesn._utils.declared import fitted, parameter
from ktesn._utils.memory import require_floats
from ktesn.baselines.maps import MAX_SIDE, StructureMap
from ktesn.baselines.subtrees import DistinctSubtrees, LabelKernel
from ktesn.kernels.conventions import draw_seed
from ktesn.pairsum import Bags
from ktesn.reservoir.parameters import Seed
from ktesn.trees import Forest

MAX_POSITIONS = 100  # each takes two rows of the map, so one wide node must not set their number


class SOMKernel(LabelKernel):
    """The activation mask kernel (AM-SOM), on a self-organising map trained at `fit`.

    Each subtree has a winning cell. A tree's mask holds, for each cell, the largest
    ``max(epsilon − distance to a winner, 0)``, and the kernel is the dot product of masks. The map
    takes 8 × cells × (labels + 2 × largest degree) bytes, which is 0.6 GB for the words of TREC.

    Parameters
    ----------
    {parameters}
    """

    width: int = parameter(110, "int", "The map's cells across; at most 1,000.")
    height: int = parameter(80, "int", "The map's cells down; at most 1,000.")
    epsilon: float = parameter(3.0, "float", "A winner activates the cells nearer than this.")
    label_weight: float = parameter(
        0.5, "float", "The label's weight in the distance to a cell; the children have the rest."
    )
    n_epochs: int = parameter(20, "int", "Passes of batch training.")
    random_state: Seed = parameter(0, "int", "The seed of training; None draws one at fit.")

    map_: StructureMap = fitted()

    def check_parameters(self) -> None:
        super().check_parameters()
        check_integer("width", self.width, most=MAX_SIDE)
        check_integer("height", self.height, most=MAX_SIDE)
        check_number("epsilon", self.epsilon)
        check_number("label_weight", self.label_weight, least=0, most=1)
        check_integer("n_epochs", self.n_epochs)

    def learn(self, trees: Forest, y: Any) -> None:
        subtrees = DistinctSubtrees(trees)
        n_positions = min(int(subtrees.degrees.max(initial=0)), MAX_POSITIONS)
        grid = int(self.width), int(self.height), float(self.label_weight)
        self.map_ = StructureMap(*grid, subtrees.vocabulary(), n_positions)
        self.map_.train(subtrees, self.n_epochs, draw_seed(self.random_state))

    def items(self, trees: Forest) -> Bags:
        return Bags.of_rows(self._masks(DistinctSubtrees(trees)))

    def _masks(self, forest: DistinctSubtrees) -> csr_array:
        height, width = self.map_.height, self.map_.width
        reach = min(math.ceil(self.epsilon), max(height, width)) - 1
        most_cells = np.minimum(np.diff(forest.offsets) * (2 * reach + 1) ** 2, height * width)
        require_floats(4 * int(most_cells.sum()), f"the masks of {len(most_cells):,} trees")
        squares = np.arange(-reach, reach + 1) ** 2
        cone = self.epsilon - np.sqrt(squares[:, np.newaxis] + squares)
        # With a margin all round, no cone has to be clipped.
        canvas = np.zeros((height + 2 * reach, width + 2 * reach))
        winners = self.map_.winners(forest)[forest.members].tolist()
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
