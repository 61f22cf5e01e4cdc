"""Checking targets and sample weights against their trees."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import assert_all_finite, column_or_1d, compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from ktesn.trees import Forest


def targets_of(forest: Forest, y: Any) -> NDArray[Any]:
    """y, or else the forest's own targets."""
    y = forest.targets if y is None else np.asarray(y)
    if y is None:
        raise ValueError(
            "this requires y to be passed, but the target y is None and the trees have no targets"
        )
    if y.shape[:1] != forest.shape:
        raise ValueError(f"there are {len(forest)} trees, but y has the shape {y.shape}")
    return y


def classes_of(forest: Forest, y: Any) -> NDArray[Any]:
    labels = column_or_1d(targets_of(forest, y), warn=True)
    assert_all_finite(labels, input_name="y")
    check_classification_targets(labels)
    return labels


def weights_of(forest: Forest, sample_weight: Any) -> NDArray[np.float64]:
    if sample_weight is None:
        return np.ones(len(forest))
    weights = np.asarray(sample_weight, np.float64)
    if weights.shape != forest.shape:
        raise ValueError(f"sample_weight must have the shape {forest.shape}, not {weights.shape}")
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise ValueError("sample_weight must be finite, not negative and not all zero")
    return weights


def class_weighted(y: NDArray[Any], weights: NDArray[np.float64], class_weight: Any) -> Any:
    """Each tree's weight, times that of its class."""
    if class_weight is None:
        return weights
    classes, codes = np.unique(y, return_inverse=True)
    by_class = compute_class_weight(class_weight, classes=classes, y=y)
    if not (np.isfinite(by_class).all() and by_class.min() >= 0):
        raise ValueError("class_weight must be finite and not negative")
    return weights * by_class[codes]
