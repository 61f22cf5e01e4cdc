"""Finding the equal subtrees of a forest, exactly."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ktesn.trees._sharing import number_subtrees
from ktesn.trees.arrays import renumber
from ktesn.trees.measurements import Measurements
from ktesn.trees.table import Table

Counts = tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float64]]  # the arrays of CSR


class Subtrees(NamedTuple):
    """A forest's distinct subtrees, numbered so that children come before their parents."""

    of_node: NDArray[np.int32]  # the subtree at each node of the forest
    example: NDArray[np.int32]  # for each subtree, a node where it occurs
    child_offsets: NDArray[np.int64]
    children: NDArray[np.int32]  # of subtree s: children[child_offsets[s] : child_offsets[s + 1]]
    parents: NDArray[np.int32] | None = None  # where they count, each subtree's parent or -1


def _label_bytes(forest: Table) -> NDArray[np.uint32]:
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


def share(forest: Table, *, ordered: bool) -> Subtrees:
    """Number the subtrees by label (or features) and children, whose order counts if `ordered`."""
    return Subtrees(*number_subtrees(_label_bytes(forest), forest.degrees, forest.offsets, ordered))


def share_rows(rows: NDArray[np.uint32]) -> Subtrees:
    """Number equal rows alike, as leaves, counting up as they first appear."""
    degrees, offsets = np.zeros(len(rows), np.int32), np.arange(len(rows) + 1, dtype=np.int64)
    return Subtrees(*number_subtrees(rows, degrees, offsets, True))


def _share_measurements(measured: Measurements) -> NDArray[np.int32]:
    """Number the nodes by all their measurements, as the roots of stars of their entries."""
    counts = np.bincount(measured.nodes, minlength=measured.n_nodes)
    offsets = np.concatenate([[0], np.cumsum(counts + 1, dtype=np.int64)])
    degrees, rows = np.zeros(offsets[-1], np.int32), np.zeros((offsets[-1], 3), np.uint32)
    degrees[offsets[:-1]] = counts
    leaves = np.arange(len(measured.nodes)) + measured.nodes + 1
    rows[leaves, 0] = measured.columns
    rows[leaves, 1:] = measured.numbers.view(np.uint32).reshape(-1, 2)
    return number_subtrees(rows, degrees, offsets, True)[0][offsets[:-1]]


def equal_trees(forest: Table, ordered: bool) -> NDArray[np.int32]:
    """Number the trees by all that their nodes hold, counting up as they first appear."""
    rows = _label_bytes(forest)
    if forest.measurements:
        rows = np.column_stack([rows, _share_measurements(forest.measurements).view(np.uint32)])
    roots = number_subtrees(rows, forest.degrees, forest.offsets, ordered)[0][forest.offsets[:-1]]
    return share_rows(roots[:, np.newaxis].view(np.uint32)).of_node


def share_labels(forest: Table) -> Subtrees:
    """Number the nodes by label (or features) alone."""
    if forest.features is not None:
        return share_rows(_label_bytes(forest))
    used, of_node = renumber(forest.labels, len(forest.symbols))
    example = np.empty(len(used), np.int32)
    example[of_node] = np.arange(len(of_node), dtype=np.int32)
    return Subtrees(of_node, example, np.zeros(len(used) + 1, np.int64), np.empty(0, np.int32))


def share_round(
    forest: Table,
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
