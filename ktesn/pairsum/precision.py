"""Single precision, wherever it keeps a tile within 1e-5 of the items' own values.

A block that can work in single precision has a `single_tile` beside its `tile`. That still falls
back to double precision where it must, so a tile may come in either, whatever the matrix holds.

Equal points weigh exactly, as their distance is 0 and ε is applied only to the sums. No sum has
more than 256 terms in a row, since equal terms all round the same way. That is not enough where ε
is small beside the points' length times the exponent, for a fractional exponent or a steep
Gaussian, for very large sets, and near the ends of the range.
"""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

DTYPES = np.dtype(np.float64), np.dtype(np.float32)
SINGLE_RANGE = 1e10  # of factors, so that long sums of their products stay in range
STEEPEST_SINGLE = 1  # a Gaussian with a larger γ magnifies the rounding too much


def check_dtype(dtype: Any) -> np.dtype[Any]:
    with suppress(TypeError, ValueError):
        if dtype is not None and np.dtype(dtype) in DTYPES:
            return np.dtype(dtype)
    raise ValueError(f'dtype must be "float64" or "float32", not {dtype!r}')


def fit_single(factors: Any) -> bool:
    sizes = np.abs(factors)
    return not np.any((sizes > SINGLE_RANGE) | (sizes < 1 / SINGLE_RANGE) & (sizes > 0))


def tile_maker(block: Any, single: bool) -> Any:
    return getattr(block, "single_tile", block.tile) if single else block.tile


def converted(values: NDArray[Any], dtype: Any) -> NDArray[Any]:
    try:
        with np.errstate(over="raise", under="ignore"):
            return values.astype(check_dtype(dtype), copy=False)
    except FloatingPointError:
        raise ValueError(
            'the kernel\'s values are too large for float32; use normalize=True or dtype="float64"'
        ) from None
