"""Random weights from SHAKE-128, whose stream no library release can change.

What a seed draws is a promise to users: nothing here may change.
"""

from collections.abc import Iterable
from hashlib import shake_128

import numpy as np
from numpy.typing import NDArray


def words(seed: int, purpose: str, keys: Iterable[str], count: int) -> NDArray[np.uint64]:
    """A row of `count` random words for each key, which depends on no other key."""
    prefix, length = f"ktesn {purpose} {seed} ", 8 * count
    rows = [
        shake_128((prefix + key).encode("utf-8", "surrogatepass")).digest(length) for key in keys
    ]
    return np.frombuffer(b"".join(rows), "<u8").reshape(len(rows), count)


def uniform(seed: int, purpose: str, keys: Iterable[str], count: int) -> NDArray[np.float64]:
    """A row of `count` random numbers in (-1, 1) for each key. None is zero."""
    return (words(seed, purpose, keys, count) >> np.uint64(11) | np.uint64(1)) * 2.0**-52 - 1


def recurrent_weights(
    seed: int, n_units: int, connectivity: float, norm: float
) -> NDArray[np.float64]:
    """A matrix of the given spectral norm, with at least one entry that is not zero."""
    n_entries = max(1, round(connectivity * n_units**2))
    ranks = words(seed, "pattern", [""], n_units**2)[0]
    weights = uniform(seed, "recurrent", [""], n_units**2)[0]
    weights[ranks > np.partition(ranks, n_entries - 1)[n_entries - 1]] = 0
    matrix = weights.reshape(n_units, n_units)
    return matrix * (norm / np.linalg.svd(matrix, compute_uv=False)[0])


def signed_permutation(seed: int, n_units: int) -> NDArray[np.float64]:
    """An orthogonal matrix with just one entry in each row, so that it costs little to apply."""
    ranks = words(seed, "permutation", [""], n_units)[0]
    matrix = np.zeros((n_units, n_units))
    matrix[np.arange(n_units), np.argsort(ranks, kind="stable")] = np.where(ranks % 2, 1, -1)
    return matrix
