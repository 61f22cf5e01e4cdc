"""The refusals that these kernels share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn.pairsum.memory import SURELY_FITS, available_bytes, gigabytes
from ktesn.reservoir.checks import LARGEST
from ktesn.trees import Forest


class TooLargeError(MemoryError, ValueError):
    """A kernel's working arrays are larger than the free memory."""


def require_labels(forest: Forest) -> None:
    if forest.features is not None:
        raise ValueError(
            "these trees have features, but this kernel compares labels; only KTESN reads features"
        )


def require_floats(count: float, purpose: str) -> None:
    """Refuse to hold `count` doubles that would not fit, before the system kills the process."""
    if 8 * count > SURELY_FITS and 8 * count > (available := available_bytes()):
        raise TooLargeError(
            f"{purpose} would take {gigabytes(8 * count)}, and {gigabytes(available)} of memory "
            "is free"
        )


def learned_labels(learned: dict[str, Any]) -> list[str]:
    """The vocabulary in a model file."""
    labels = learned.get("labels")
    if not isinstance(labels, list) or not all(isinstance(label, str) for label in labels):
        raise ValueError("the model's labels must be a list of strings")
    if len(set(labels)) < len(labels):
        raise ValueError("the model's labels must be distinct")
    return labels


def learned_array(
    learned: dict[str, Any],
    name: str,
    shape: tuple[int | None, ...],
    least: float = 0,
    most: float = LARGEST,
) -> NDArray[np.float64]:
    """An array in a model file. None in `shape` stands for any length."""
    array = np.asarray(learned.get(name))
    fits = array.ndim == len(shape) and all(
        wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
    )
    if not fits or array.dtype.kind not in "iuf":
        raise ValueError(f"the model's {name} must be a real array of the shape {shape}")
    array = np.array(array, np.float64, order="C")
    if not ((least <= array) & (array <= most)).all():
        raise ValueError(f"the model's {name} must lie between {least:g} and {most:g}")
    return array
