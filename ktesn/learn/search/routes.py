"""Choosing between a Gram matrix and a linear model, for the final training."""

import numpy as np

from ktesn._utils.checks import check_choice
from ktesn._utils.memory import SURELY_FITS, available_bytes
from ktesn.learn.search.settings import Parameters

# What the linear route needs, so that the trees' labels have hashed features.
LINEAR = {"epsilon": 0, "gamma": None, "multi_class": "ovr", "vector_combine": "sum"}


def is_linear(
    route: str, n_distinct: int, most_distinct: int, dtype: str, fixed: Parameters
) -> bool:
    check_choice("route", route, ("auto", "gram", "linear"))
    against = [name for name, value in LINEAR.items() if fixed.get(name, value) != value]
    if route == "linear" and against:
        raise ValueError(f"the linear route needs {against[0]}={LINEAR[against[0]]!r}")
    n_bytes = 2 * np.dtype(dtype).itemsize * n_distinct**2  # as much again, to work in
    pays = n_distinct <= most_distinct and (n_bytes <= SURELY_FITS or n_bytes <= available_bytes())
    return route == "linear" or (route == "auto" and not pays and not against)
