"""Looking labels up in a user's mapping or function."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn.trees import Forest


def check_label_vectors(source: Any) -> Any:
    is_mapping = hasattr(source, "__getitem__") and not isinstance(source, str | list | np.ndarray)
    if not (source is None or is_mapping or callable(source)):
        raise ValueError(
            f"label_vectors must be a mapping or a function, not a {type(source).__name__}"
        )
    return source


def look_up(source: Any, label: str) -> Any:
    """The label's vector, or None."""
    try:
        return source(label) if callable(source) else source[label]
    except KeyError:
        return None


def warn_if_unused(source: Any, forest: Forest) -> None:
    labels = forest.used_labels()[0]
    if forest.features is not None:
        warnings.warn("label_vectors is not used, as features replace labels", stacklevel=3)
    elif all(look_up(source, label) is None for label in labels):
        warnings.warn(
            f"label_vectors covers none of the trees' labels, such as {labels[-1]!r}", stacklevel=3
        )


def vectors_of(source: Any, labels: list[str]) -> tuple[list[int], NDArray[np.float64]]:
    """Which of the labels have a vector, and those vectors as rows."""
    covered: list[int] = []
    rows: list[NDArray[np.float64]] = []
    for index, label in enumerate(labels):
        if (found := look_up(source, label)) is None:
            continue
        vector = np.asarray(found)
        if vector.dtype.kind not in "biuf" or vector.ndim != 1:
            raise _not_a_vector(label)
        if rows and len(vector) != len(rows[0]):
            raise ValueError(
                f"label_vectors gives {label!r} {len(vector)} numbers, and others {len(rows[0])}"
            )
        covered.append(index)
        rows.append(vector)
    vectors = np.array(rows, np.float64) if rows else np.empty((0, 0))
    if not (finite := np.isfinite(vectors).all(axis=1)).all():
        raise _not_a_vector(labels[covered[finite.argmin()]])
    return covered, vectors


def _not_a_vector(label: str) -> ValueError:
    return ValueError(f"label_vectors must give {label!r} a vector of finite numbers")
