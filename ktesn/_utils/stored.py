"""Checks of what a model file holds, which may have been edited."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray


def stored_array(
    state: dict[str, Any],
    name: str,
    shape: tuple[int | None, ...],
    least: float = -sys.float_info.max,
    most: float = sys.float_info.max,
) -> NDArray[np.float64]:
    """`state[name]`, as a new array. None in `shape` stands for any length."""
    array = np.asarray(state.get(name))
    fits = array.ndim == len(shape) and all(
        wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
    )
    if not fits or array.dtype.kind not in "iuf":
        raise ValueError(f"the model's {name} must be a real array of the shape {shape}")
    array = np.array(array, np.float64, order="C")
    if not ((least <= array) & (array <= most)).all():
        raise ValueError(f"the model's {name} must lie between {least:g} and {most:g}")
    return array


def stored_labels(state: dict[str, Any]) -> list[str]:
    labels = state.get("labels")
    if not isinstance(labels, list) or not all(isinstance(label, str) for label in labels):
        raise ValueError("the model's labels must be a list of strings")
    if len(set(labels)) < len(labels):
        raise ValueError("the model's labels must be distinct")
    return labels


def stored_classes(state: dict[str, Any]) -> NDArray[Any]:
    classes = state.get("classes")
    if not isinstance(classes, np.ndarray) or classes.ndim != 1 or len(classes) < 2:
        raise ValueError("the model must have two or more classes")
    return classes
