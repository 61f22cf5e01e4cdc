"""Two ways to take a kernel apart: into sparse features, and into sums over subtrees."""

from typing import Any, NamedTuple

import numpy as np

from ktesn._utils.constraints import Floats
from ktesn.kernels.packing import PackedTrees
from ktesn.pairsum import Bags
from ktesn.trees import Forest


class FeaturePart(NamedTuple):
    """Some columns of a kernel's sparse features: each tree's bag, times that tree's scale."""

    kernel: Any  # the one that made the bags
    trees: Forest
    bags: Bags
    scales: Floats
    view: str | None = None


class SubtreeTerm(NamedTuple):
    """A term of a kernel's matrix: an unnormalised sum over subtrees, times the factors."""

    kernel: Any  # a `PatternKernel`, unless `of_profile`
    rows: Forest
    columns: PackedTrees
    factors: Floats  # one for each entry of the matrix
    under_gaussian: bool = False
    view: str | None = None
    of_profile: bool = False  # a `ProfileKernel` is no such sum, but is split among nodes too


def gaussian_slope(k: Floats, gamma: float) -> Floats:
    """(g(k) − g(0)) / k for g(k) = exp(−2γ(1 − k)), and 0 where k is 0."""
    rise = np.exp(2 * gamma * (k - 1)) * -np.expm1(-2 * gamma * k)
    return np.divide(rise, k, out=np.zeros_like(k), where=k > 0)
