"""Finding the equal subtrees of a forest, exactly."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ktesn.trees._sharing import number_subtrees
from ktesn.trees.arrays import renumber

if TYPE_CHECKING:
    from ktesn.trees.forest import Forest

Counts = tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float64]]  # the arrays of CSR


class Subtrees(NamedTuple):
    """A forest's distinct subtrees, numbered so that children come before their parents."""

    of_node: NDArray[np.int32]  # the subtree at each node of the forest
    example: NDArray[np.int32]  # for each subtree, a node where it occurs
    child_offsets: NDArray[np.int64]
    children: NDArray[np.int32]  # of subtree s: children[child_offsets[s] : child_offsets[s + 1]]
    parents: NDArray[np.int32] | None = None  # where they count, each subtree's parent or -1


def _label_bytes(forest: Forest) -> NDArray[np.uint32]:
    """A row for each node: its features, or else its label."""
    labels = forest.labels[:, np.newaxis]
    if forest.features is None:
        return labels.view(np.uint32)
    features = forest.features.view(np.uint32)
    if forest.labelled is None:
        return features
    return np.hstack(
        [np.where(forest.labelled[:, np.newaxis], labels, -1).view(np.uint32), features]
    )


def share(forest: Forest, *, ordered: bool) -> Subtrees:
    """Number the subtrees by label (or features) and children, whose order counts if `ordered`."""
    return Subtrees(*number_subtrees(_label_bytes(forest), forest.degrees, forest.offsets, ordered))


def share_rows(rows: NDArray[np.uint32]) -> Subtrees:
    """Number equal rows alike, as leaves, counting up as they first appear."""
    degrees, offsets = np.zeros(len(rows), np.int32), np.arange(len(rows) + 1, dtype=np.int64)
    return Subtrees(*number_subtrees(rows, degrees, offsets, True))


def share_labels(forest: Forest) -> Subtrees:
    """Number the nodes by label (or features) alone."""
    if forest.features is not None:
        return share_rows(_label_bytes(forest))
    used, of_node = renumber(forest.labels, len(forest.symbols))
    example = np.empty(len(used), np.int32)
    example[of_node] = np.arange(len(of_node), dtype=np.int32)
    return Subtrees(of_node, example, np.zeros(len(used) + 1, np.int64), np.empty(0, np.int32))


def share_round(
    forest: Forest,
    labels: NDArray[np.int32],
    last: NDArray[np.int32],
    parents: NDArray[np.int32] | None,
    ordered: bool,
) -> Subtrees:
    """Number the nodes by their label and by their neighbours' numbers in the last round."""
    above = None if parents is None else np.where(parents < 0, np.int32(-1), last[parents])
    own = labels[:, np.newaxis] if above is None else np.column_stack([labels, above])
    found = number_subtrees(own.view(np.uint32), forest.degrees, forest.offsets, ordered, last)
    subtrees = Subtrees(*found)
    return subtrees if above is None else subtrees._replace(parents=above[subtrees.example])
