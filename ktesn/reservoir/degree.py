"""Resolving D, the degree that scales the recurrent weights."""

import numpy as np

from ktesn._utils.checks import is_integer
from ktesn.trees import Forest


def typical_degree(forest: Forest) -> int:
    """The least degree that 99% of the inner nodes do not exceed."""
    at_most = np.cumsum(np.bincount(forest.degrees, minlength=2)[1:])
    return 1 + int(np.searchsorted(100 * at_most, 99 * at_most[-1]))


def resolve_degree(max_degree: object, forest: Forest) -> int:
    if isinstance(max_degree, str) and max_degree == "typical":
        return typical_degree(forest)
    if max_degree is not None:
        if not is_integer(max_degree) or not 1 <= max_degree < 2**63:  # type: ignore[operator]
            raise ValueError(
                f'max_degree must be a positive integer, "typical" or None, not {max_degree!r}'
            )
        return int(max_degree)  # type: ignore[call-overload]
    return int(forest.degrees.max(initial=1))
