"""Targets and sample weights, checked against their trees, and their folds."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import assert_all_finite, check_array, column_or_1d, compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from ktesn.trees import Dataset

Split = tuple[NDArray[Any], NDArray[Any]]  # the training trees, and the held-out ones


class Folds(NamedTuple):
    y: NDArray[Any]
    weights: NDArray[np.float64]
    splits: list[Split]
    groups: NDArray[Any] | None = None  # a number for each tree's group, if the user gave groups
    trees: Any = None  # for a model that reads more than their matrix

    def among(self, rows: NDArray[Any], classifies: bool) -> "Folds":
        """The folds among these rows alone, less any that then has nothing to learn or to test."""
        places, y = np.full(len(self.y), -1), self.y[rows]
        places[rows] = np.arange(len(rows))
        splits = []
        for split in self.splits:
            train, test = (places[part][places[part] >= 0] for part in split)
            if len(train) and len(test) and not (classifies and (y[train] == y[train[0]]).all()):
                splits.append((train, test))
        groups = None if self.groups is None else self.groups[rows]
        return Folds(y, self.weights[rows], splits, groups)


def _is_missing(target: Any) -> bool:
    try:
        return target is None or bool(target != target)
    except TypeError:  # pandas' NA is neither equal nor unequal
        return True


def targets_of(trees: Dataset, y: Any) -> NDArray[Any]:
    """y, or else the trees' own targets."""
    given = trees.targets if y is None else y
    if given is None:
        raise ValueError(
            "this requires y to be passed, but the target y is None and the trees have no targets"
        )
    targets = np.asarray(given)
    if targets.shape[:1] != trees.shape:
        raise ValueError(f"there are {len(trees)} trees, but y has the shape {targets.shape}")
    # Among strings, NumPy would turn a NaN into the class "nan".
    if targets.dtype == object or (targets.dtype.kind == "U" and targets is not given):
        missing = np.frompyfunc(_is_missing, 1, 1)(np.asarray(given, object))
        if missing.any():
            raise ValueError(f"the target of tree {missing.nonzero()[0][0]} is missing (NaN)")
    return targets


def classes_of(trees: Dataset, y: Any) -> NDArray[Any]:
    labels = column_or_1d(targets_of(trees, y), warn=True)
    assert_all_finite(labels, input_name="y")
    check_classification_targets(labels)
    return labels


def numbers_of(trees: Dataset, y: Any) -> NDArray[np.float64]:
    return check_array(targets_of(trees, y), dtype=np.float64, ensure_2d=False, input_name="y")


def weights_of(trees: Dataset, sample_weight: Any) -> NDArray[np.float64]:
    if sample_weight is None:
        return np.ones(len(trees))
    weights = np.asarray(sample_weight, np.float64)
    if weights.shape != trees.shape:
        raise ValueError(f"sample_weight must have the shape {trees.shape}, not {weights.shape}")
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
