"""Checks of a parameter's value, with errors that name it."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

# Squares and sums of numbers in this range neither overflow nor vanish.
SMALLEST, LARGEST = 1e-100, 1e100


def is_integer(value: Any) -> bool:
    return isinstance(value, int | Integral) and not isinstance(value, bool)


def check_integer(name: str, value: Any, least: int = 1, most: int | None = None) -> int:
    if not is_integer(value) or value < least or (most is not None and value > most):
        span = f"of at least {least}" if most is None else f"from {least} to {most:,}"
        raise ValueError(f"{name} must be an integer {span}, not {value!r}")
    return int(value)


def _plain(value: Any) -> Any:
    """NumPy would cast the bounds to a float32's own type, where they overflow."""
    return value.item() if isinstance(value, np.generic) else value


def check_number(name: str, value: Any, least: float = SMALLEST, most: float = LARGEST) -> float:
    real = isinstance(value, float | Real) and not isinstance(value, bool)
    if not real or not least <= _plain(value) <= most:
        kind = "a positive number" if least > 0 else "a number"
        raise ValueError(f"{name} must be {kind}, from {least:g} to {most:g}, not {value!r}")
    return float(value)


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value
