"""Finding the equal subtrees of a forest, exactly."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ktesn.trees._distinct import count_per_tree as count_per_tree
from ktesn.trees._distinct import number_subtrees
from ktesn.trees.arrays import renumber
from ktesn.trees.table import Table

Counts = tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float64]]  # the arrays of CSR


class Subtrees(NamedTuple):
    """A forest's distinct subtrees, numbered so that children come before their parents."""

    of_node: NDArray[np.int32]  # the subtree at each node of the forest
    example: NDArray[np.int32]  # for each subtree, a node where it occurs
    child_offsets: NDArray[np.int64]
    children: NDArray[np.int32]  # of subtree s: children[child_offsets[s] : child_offsets[s + 1]]
    parents: NDArray[np.int32] | None = None  # where they count, each subtree's parent or -1


def label_words(forest: Table) -> NDArray[np.uint32]:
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


def distinct_subtrees(forest: Table, *, ordered: bool) -> Subtrees:
    """Number the subtrees by label (or features) and children, whose order counts if `ordered`."""
    return Subtrees(*number_subtrees(label_words(forest), forest.degrees, forest.offsets, ordered))


def distinct_rows(rows: NDArray[np.uint32]) -> Subtrees:
    """Give equal rows the same number, counting up as they first appear. Each row is a leaf."""
    degrees, offsets = np.zeros(len(rows), np.int32), np.arange(len(rows) + 1, dtype=np.int64)
    return Subtrees(*number_subtrees(rows, degrees, offsets, True))


def joint_numbering(numberings: Iterable[NDArray[Any]]) -> NDArray[np.int32]:
    """One numbering in which two places are equal only if they are so in each of the given."""
    return distinct_rows(np.column_stack([each.view(np.uint32) for each in numberings])).of_node


def _differ_in_numbers(forest: Table) -> bool:
    """Whether the sums of their values' bits tell all trees apart, as they mostly do."""
    measured = forest.measurements
    sums = np.cumsum(np.append(np.uint64(0), measured.numbers.view(np.uint64)))
    sums = np.diff(sums[measured.nodes.searchsorted(forest.offsets.astype(np.int32))])
    return len(np.unique(sums)) == len(forest)


def equal_trees(forest: Table, labels: Any, reads: Collection[str], ordered: bool) -> Any:
    """Number the trees by their shapes, these labels and the columns that are read."""
    if "measurements" in reads and forest.measurements and _differ_in_numbers(forest):
        return np.arange(len(forest), dtype=np.int32)
    of_nodes: list[Any] = [labels]
    of_trees: list[Any] = []
    for name, column, values in forest._columns():
        if name in reads:
            (of_nodes if column.of_nodes else of_trees).append(column.to_words(values))
    words = np.column_stack(of_nodes) if len(of_nodes) > 1 else labels
    subtrees = number_subtrees(words, forest.degrees, forest.offsets, ordered)[0]
    return joint_numbering([subtrees[forest.offsets[:-1]], *of_trees])


def distinct_labels(forest: Table) -> Subtrees:
    """Number the nodes by label (or features) alone."""
    if forest.features is not None:
        return distinct_rows(label_words(forest))
    used, of_node = renumber(forest.labels, len(forest.symbols))
    example = np.empty(len(used), np.int32)
    example[of_node] = np.arange(len(of_node), dtype=np.int32)
    return Subtrees(of_node, example, np.zeros(len(used) + 1, np.int64), np.empty(0, np.int32))


def distinct_in_round(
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
