"""A forest's distinct ordered subtrees, with what these kernels ask of them."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ktesn.kernels import TreeKernel
from ktesn.trees import Dataset, Forest, distinct_subtrees
from ktesn.trees.distinct import count_per_tree


def require_labels(forest: Forest) -> None:
    if forest.features is not None:
        raise ValueError(
            "these trees have features, but this kernel compares labels; only KTESN reads features"
        )


class LabelKernel(TreeKernel):
    """A kernel that reads only the labels and the shape."""

    @property
    def columns_read(self) -> frozenset[str]:
        return frozenset()

    def check_kind(self, trees: Dataset) -> None:
        require_labels(trees.require_forest())


class DistinctSubtrees:
    """Subtrees are numbered so that children come before their parents."""

    def __init__(self, forest: Forest) -> None:
        require_labels(forest)
        shared = distinct_subtrees(forest, ordered=True)
        self.of_node = shared.of_node
        self.child_offsets, self.children = shared.child_offsets, shared.children
        self.degrees = np.diff(shared.child_offsets)
        symbols = forest.symbols
        self.labels = [symbols[code] for code in forest.labels[shared.example].tolist()]
        # How often each tree holds each subtree, as the arrays of a CSR matrix.
        self.offsets, self.members, self.counts = count_per_tree(
            self.of_node, len(self), forest.offsets
        )

    def __len__(self) -> int:
        return len(self.labels)

    def occurrences(self) -> NDArray[np.float64]:
        """At how many nodes of the forest each subtree stands."""
        return np.bincount(self.of_node, minlength=len(self)).astype(np.float64)

    def child_lists(self) -> list[list[int]]:
        children = self.children.tolist()
        return [children[start:end] for start, end in pairwise(self.child_offsets.tolist())]

    def edges(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """For each entry of `children`, its parent and its position among its siblings."""
        parents = np.repeat(np.arange(len(self)), self.degrees)
        return parents, np.arange(len(parents)) - self.child_offsets[parents]

    def vocabulary(self) -> list[str]:
        return sorted(set(self.labels))

    def codes(self, vocabulary: list[str]) -> NDArray[np.int32]:
        """The place of each subtree's label in a vocabulary, or -1."""
        places = {label: place for place, label in enumerate(vocabulary)}
        return np.array([places.get(label, -1) for label in self.labels], np.int32)
