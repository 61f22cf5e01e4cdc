"""What a fitted attribute may hold, for use in `typing.Annotated`. Loading a model enforces it.

A length in a shape is a number, None for any length, or a name. If the object has an attribute of
that name, it gives the length. Otherwise all uses of the name in one object must agree.
"""

import sys
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
IS_SPARSE = "a SciPy sparse array"
Sparse = Annotated[Any, IS_SPARSE]
Length = int | str | None
FINITE = sys.float_info.max


class Shape:
    """The shape of an array, a sparse matrix or a list, and the type of an array's entries."""

    def __init__(self, *lengths: Length, dtype: Any = np.float64, gaps: bool = False) -> None:
        """Without lengths, any shape will do. With `gaps`, entries may be NaN.

        With the dtype None, they may be of any type.
        """
        self.lengths, self.dtype, self.gaps = lengths, dtype, gaps


class Between(NamedTuple):
    """The bounds of a number, or of an array's entries. Without any, they must be finite."""

    least: float = -FINITE
    most: float = FINITE


def require(condition: Any, requirement: str) -> None:
    """For `check_state`: refuse a loaded model unless the condition holds."""
    if not condition:
        raise ValueError(requirement)
