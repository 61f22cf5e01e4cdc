"""Probabilities for trees that training saw many times.

A machine's value stops at the margin, so it is the same for a tree whose copies have one class six
times in ten and for one whose copies always do. Their counts tell the two apart.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array

from ktesn._utils.stored import stored_array
from ktesn.kernels import TreeKernel
from ktesn.trees import Forest

WORTH = 10  # copies, which the machines' own estimate counts as
EQUAL = 1e-5  # the squared distance under the kernel, against a tree's kernel with itself


class Copies(NamedTuple):
    repeated: NDArray[np.int64]  # among the support trees
    counts: NDArray[np.float64]  # of each one's copies, by class

    @classmethod
    def none(cls, n_classes: int) -> Self:
        return cls(np.empty(0, np.int64), np.empty((0, n_classes)))

    @classmethod
    def among(cls, rows: Any, support: Any, codes: Any, weights: Any) -> Self:
        """`rows` is the same for equal training trees, and `support` holds some of its values."""
        sizes = np.bincount(rows)[support]
        repeated = np.flatnonzero(sizes >= WORTH)
        shares = coo_array((weights, (rows, codes))).tocsr()[support[repeated]].toarray()
        return cls(repeated, shares * (sizes[repeated] / shares.sum(axis=1))[:, np.newaxis])

    @classmethod
    def restore(cls, state: dict[str, Any], n_support: int, n_classes: int) -> Self:
        repeated = stored_array(state, "repeated", (None,), 0, n_support - 1).astype(np.int64)
        return cls(repeated, stored_array(state, "counts", (len(repeated), n_classes), 0, 2**53))

    def blend(self, kernel: TreeKernel, forest: Forest, chances: Any) -> NDArray[np.float64]:
        if len(self.repeated) and len(forest):
            known = kernel.trees_[self.repeated]
            own = kernel.diagonal(known)
            distances = own - 2 * kernel(forest, known)
            closest = distances.argmin(axis=1)
            equal = distances.min(axis=1) + kernel.diagonal(forest) <= EQUAL * own[closest]
            counts = self.counts[closest[equal]] + WORTH * chances[equal]
            chances[equal] = counts / counts.sum(axis=1, keepdims=True)
        return chances
