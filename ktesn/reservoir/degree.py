"""Resolving D, the degree that scales the recurrent weights."""

import warnings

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
    widest = int(forest.degrees.max(initial=1))
    if widest > 100 and widest > 10 * (typical := typical_degree(forest)):
        warnings.warn(
            f"one node has {widest:,} children where 99% of inner nodes have at most {typical}, "
            'which makes the kernel nearly a bag of labels; try max_degree="typical"',
            stacklevel=2,
        )
    return widest
