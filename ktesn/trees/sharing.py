"""Finding the equal subtrees of a forest, exactly."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ktesn.trees._sharing import count_subtrees, number_subtrees

if TYPE_CHECKING:
    from ktesn.trees.forest import Forest

Counts = tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float64]]  # the arrays of CSR


class Subtrees(NamedTuple):
    """A forest's distinct subtrees, numbered so that children come before their parents."""

    of_node: NDArray[np.int32]  # the subtree at each node of the forest
    example: NDArray[np.int32]  # for each subtree, a node where it occurs
    child_offsets: NDArray[np.int64]
    children: NDArray[np.int32]  # of subtree s: children[child_offsets[s] : child_offsets[s + 1]]
    groups: NDArray[np.int32]  # for each tree, its number among the distinct trees
    firsts: NDArray[np.int64]  # for each distinct tree, its first place in the forest

    def counts(
        self, forest: Forest
    ) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float64]]:
        """How often each distinct tree holds each subtree, as CSR offsets, indices and values."""
        return count_subtrees(self.of_node, len(self.example), forest.offsets, self.firsts)


def count_per_tree(
    of_node: NDArray[np.int32], n_subtrees: int, offsets: NDArray[np.int64]
) -> Counts:
    """How often each tree holds each subtree."""
    return count_subtrees(of_node, n_subtrees, offsets, np.arange(len(offsets) - 1, dtype=np.int64))


def share(forest: Forest, *, ordered: bool) -> Subtrees:
    """Number the subtrees by label (or features) and children, whose order counts if `ordered`."""
    keys = forest.labels[:, np.newaxis] if forest.features is None else forest.features
    return Subtrees(*number_subtrees(keys.view(np.uint32), forest.degrees, forest.offsets, ordered))
