"""Choosing between a Gram matrix and a linear model, for the final training."""

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import check_choice
from ktesn._utils.memory import SURELY_FITS, available_bytes
from ktesn.kernels import KTESN, TreeKernel, VectorKernel
from ktesn.learn.search.settings import Setting
from ktesn.trees import Forest

MEMORY_A_PAIR = 16  # bytes: the matrix, and as much again to work in
LINEAR = {"epsilon": 0, "gamma": None, "multi_class": "ovr"}  # all that the linear route can do
LINEAR_VECTORS = {"vector_kernel": "linear", "vector_combine": "sum", "vector_gamma": None}


def example_groups(forest: Forest) -> NDArray[np.int32]:
    """The same number for examples that are equal in labels, order, features and vectors."""
    kernel: TreeKernel = KTESN(epsilon=0, ordered=True)
    if forest.features is not None:
        kernel += KTESN(epsilon=0, ordered=True, features=False)
    if forest.vectors is not None:
        kernel += VectorKernel()
    return kernel._build(forest).groups(forest)


def is_linear(route: str, n_distinct: int, most_distinct: int, fixed: Setting) -> bool:
    check_choice("route", route, ("auto", "gram", "linear"))
    needed = LINEAR | LINEAR_VECTORS
    against = [name for name, value in needed.items() if fixed.get(name, value) != value]
    if route == "linear" and against:
        raise ValueError(f"the linear route needs {against[0]}={needed[against[0]]!r}")
    n_bytes = MEMORY_A_PAIR * n_distinct**2
    pays = n_distinct <= most_distinct and (n_bytes <= SURELY_FITS or n_bytes <= available_bytes())
    return route == "linear" or (route == "auto" and not pays and not against)


def held_linear(fixed: Setting, classifies: bool) -> Setting:
    """What the search must keep fixed, so that the linear route can train its choice."""
    return fixed | {name: LINEAR[name] for name in LINEAR if classifies or name != "multi_class"}
