"""What a support vector classifier is trained on."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ktesn.learn.targets import class_weighted


class Problem(NamedTuple):
    """Training rows, with those equal in class and under the kernel merged into one.

    A row's weight scales its bound C, so merging leaves the optimum where it was.
    """

    classes: NDArray[Any]
    samples: NDArray[np.int64]  # for each row, the first sample that it stands for
    groups: NDArray[np.int64]  # its tree's row and column in the Gram matrix
    codes: NDArray[np.int64]  # its class, as an index into `classes`
    weights: NDArray[np.float64]


def merge(
    groups: NDArray[Any], y: NDArray[Any], sample_weight: NDArray[np.float64], class_weight: Any
) -> Problem:
    classes, codes = np.unique(y, return_inverse=True)
    weights = class_weighted(y, sample_weight, class_weight)
    kept = np.flatnonzero(weights)
    present, codes = np.unique(codes[kept], return_inverse=True)
    classes = classes[present]
    if len(classes) < 2:
        raise ValueError(f"a classifier needs two classes or more, not {len(classes)} class")
    keys = groups[kept].astype(np.int64) * len(classes) + codes
    _, firsts, rows = np.unique(keys, return_index=True, return_inverse=True)
    merged = np.bincount(rows, weights[kept]).astype(np.float64)
    return Problem(classes, kept[firsts], groups[kept[firsts]], codes[firsts], merged)
