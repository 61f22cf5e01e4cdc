"""Checked, read-only arrays: what a Forest is made of."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

MAX_NODES = 2**31 - 1
MAX_FIXED_WIDTH = 64


def frozen(values: ArrayLike, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """An aligned copy that nobody can make writable, so that native code may trust it."""
    array = np.asarray(values, dtype)
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


def unmasked(values: Any) -> NDArray[Any]:
    """As an array, with NaN for what a masked array hides, which NumPy would silently uncover."""
    return values.astype(float).filled(np.nan) if hasattr(values, "filled") else np.asarray(values)


def node_integers(name: str, values: ArrayLike, limit: int) -> NDArray[np.int32]:
    """One integer a node, from 0 up to but excluding `limit`."""
    array = np.asarray(values)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise ValueError(f"{name} must be a one-dimensional array of integers")
    if array.size > MAX_NODES:
        raise ValueError(f"a forest holds at most {MAX_NODES:,} nodes, not {array.size:,}")
    # On a small array, argmin and argmax take a fraction of the time of min and max.
    if array.size and not 0 <= array[array.argmin()] <= array[array.argmax()] < limit:
        raise ValueError(f"{name} must lie between 0 and {limit - 1}")
    return frozen(array, np.int32)


def node_mask(name: str, values: Any, n_nodes: int) -> NDArray[np.bool_]:
    mask = np.asarray(values)
    if mask.dtype != bool or mask.shape != (n_nodes,):
        raise ValueError(f"{name} must be an array of {n_nodes} booleans, one for each node")
    return mask


def node_features(values: ArrayLike, n_nodes: int) -> NDArray[np.float64]:
    """One finite row a node."""
    array = unmasked(values)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"features must be a dense array of real numbers, not of {array.dtype}")
    if array.ndim == 1:
        array = array[:, np.newaxis]
    if array.ndim != 2 or len(array) != n_nodes or array.shape[1] == 0:
        raise ValueError(
            f"features need one row for each of the {n_nodes} nodes, not the shape {array.shape}"
        )
    # Subtrees are compared by their bits, and adding zero turns -0.0 into 0.0.
    features = frozen(np.add(array, 0.0, dtype=np.float64))
    if not np.isfinite(features).all():
        row, column = np.argwhere(~np.isfinite(features))[0]
        raise ValueError(f"features hold NaN or infinity, first in row {row}, column {column}")
    return features


def has_long_text(values: Any) -> bool:
    return isinstance(values, list | tuple) and any(
        isinstance(value, str) and len(value) > MAX_FIXED_WIDTH for value in values
    )


def compact(values: Any) -> NDArray[Any]:
    """A copy as an array. NumPy pads all strings to the longest, so long ones stay objects."""
    return np.array(values, object if has_long_text(values) else None)


def per_tree(name: str, values: Any, n_trees: int, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """One value a tree."""
    array = compact(values) if dtype is None else np.array(values, dtype)
    if array.shape != (n_trees,):
        raise ValueError(f"{name} need one value for each of {n_trees} trees, not {array.shape}")
    array.flags.writeable = False
    return array


def spans(starts: NDArray[Any], lengths: NDArray[Any]) -> NDArray[np.int64]:
    """The ranges [start, start + length), one after another."""
    ends = np.cumsum(lengths)
    return np.repeat(starts - ends + lengths, lengths) + np.arange(ends[-1] if len(ends) else 0)


def batches(sizes: NDArray[np.int64], n_nodes: int, n_trees: int | None = None) -> list[slice]:
    """Runs of trees with about so many nodes each, and at most about so many trees."""
    loads = np.maximum(sizes, -(-n_nodes // (n_trees or n_nodes)))
    cuts = np.flatnonzero(np.diff((np.cumsum(loads) - loads) // n_nodes, prepend=-1, append=-1))
    return [slice(*bounds) for bounds in pairwise(cuts.tolist())]


def rows_of_entries(offsets: NDArray[Any]) -> NDArray[Any]:
    """Each entry's row, given where each row starts and the last one ends, as in a CSR array."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def renumber(codes: NDArray[np.int32], limit: int) -> tuple[list[int], NDArray[np.int32]]:
    """The distinct codes, all below `limit`, and each code's place among them."""
    places = np.zeros(limit, np.int32)
    places[codes] = 1
    used = places.nonzero()[0]
    places[used] = np.arange(len(used))
    return used.tolist(), places[codes]
