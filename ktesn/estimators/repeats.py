"""Probabilities for trees that training saw many times.

A machine's value stops at the margin, so it is the same for a tree whose copies have one class six
times in ten and for one whose copies always do. Their counts tell the two apart.
"""

from typing import Annotated, Any, Self

import numpy as np
from scipy.sparse import coo_array

from ktesn._utils.constraints import Between, Floats, Integers, Shape
from ktesn._utils.declared import Declared
from ktesn.kernels import TreeKernel
from ktesn.trees import Dataset

PRIOR_COUNT = 10  # copies, which the machines' own estimate counts as
EQUAL = 1e-5  # the squared distance under the kernel, against a tree's kernel with itself


class RepeatedTrees(Declared):
    """The support trees that training saw many times, and their copies' counts by class."""

    indices: Annotated[Integers, Shape("repeated", dtype=np.int64), Between(0)]
    counts: Annotated[Floats, Shape("repeated", None), Between(0, 2**53)]

    @classmethod
    def none(cls, n_classes: int) -> Self:
        return cls(np.empty(0, np.int64), np.empty((0, n_classes)))

    @classmethod
    def fit(cls, rows: Any, support: Any, codes: Any, weights: Any) -> Self:
        """`rows` is the same for equal training trees, and `support` holds some of its values."""
        sizes = np.bincount(rows)[support]
        indices = np.flatnonzero(sizes >= PRIOR_COUNT)
        by_class = coo_array((weights, (rows, codes))).tocsr()[support[indices]].toarray()
        return cls(indices, by_class * (sizes[indices] / by_class.sum(axis=1))[:, np.newaxis])

    def blend(self, kernel: TreeKernel, trees: Dataset, probabilities: Floats) -> Floats:
        """The probabilities, moved towards the counts for the trees that are such a copy."""
        if len(self.indices) and len(trees):
            known = kernel.packed_trees.trees[self.indices]
            own = kernel.diagonal(known)
            distances = own - 2 * kernel(trees, known)
            closest = distances.argmin(axis=1)
            equal = distances.min(axis=1) + kernel.diagonal(trees) <= EQUAL * own[closest]
            counts = self.counts[closest[equal]] + PRIOR_COUNT * probabilities[equal]
            probabilities[equal] = counts / counts.sum(axis=1, keepdims=True)
        return probabilities
