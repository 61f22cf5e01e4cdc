"""The distinct trees among those explored. Equal trees are worked on once, and then counted."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn.approx.neighbours import Neighbours
from ktesn.trees import Dataset


class DistinctTrees:
    """The distinct trees in the order that a shuffle of all meets them, so any start is a sample.

    `of_tree` is each tree's place among them. `firsts` and `counts` say where the first copy of
    each stands among all the trees, and how many copies there are.
    """

    def __init__(self, trees: Dataset, equal_groups: NDArray[Any], seed: int) -> None:
        shuffle = np.random.RandomState(seed).permutation(len(trees))
        _, first_met = np.unique(equal_groups[shuffle], return_index=True)
        self.of_tree = np.argsort(np.argsort(first_met))[equal_groups]
        _, self.firsts, self.counts = np.unique(self.of_tree, return_index=True, return_counts=True)
        self.trees: Dataset = trees[self.firsts]
        self._shuffled = self.of_tree[shuffle]

    def __len__(self) -> int:
        return len(self.firsts)

    def sample_counts(self, n_distinct: int) -> NDArray[np.int64]:
        """The copies of the first so many distinct trees, in a random sample that has no others."""
        if n_distinct >= len(self):
            return self.counts
        sample_size = np.argmax(self._shuffled == n_distinct)
        return np.bincount(self._shuffled[:sample_size])

    def nearest_of_each(self, near: Neighbours) -> Neighbours:
        """From the distinct trees' neighbours to every tree's nearest: a copy, if it has one."""
        every = np.arange(len(self.of_tree))
        lasts = np.zeros_like(self.firsts)
        np.maximum.at(lasts, self.of_tree, every)
        first_copy, last_copy = self.firsts[self.of_tree], lasts[self.of_tree]
        indices = np.where(every == first_copy, last_copy, first_copy)
        scores = np.ones(len(every))
        if near.indices.size:
            single = first_copy == last_copy
            indices[single] = self.firsts[near.indices[self.of_tree[single], 0]]
            scores[single] = near.scores[self.of_tree[single], 0]
        return Neighbours(indices, scores)
