"""The kernels. Each is one object, and none needs scikit-learn to be imported.

Start with `base`, which has `TreeKernel`. `patterns` adds exact matches of subtrees, and `ktesn`
graded ones. `profile`, `measurement`, `pair` and `vector` are the other kernels, `compose` has sums
and products, and `default` the kernel that the estimators use when they are given none. `keys`
takes out the keys of records that training never saw. `matches`, `attribution` and `top_subtrees`
explain a kernel's values and a model's outputs by subtrees.
"""

from ktesn.kernels.base import TreeKernel
from ktesn.kernels.default import default_kernel
from ktesn.kernels.functions import gram, set_gram
from ktesn.kernels.ktesn import KTESN
from ktesn.kernels.measurement import MeasurementKernel
from ktesn.kernels.pair import PairKernel
from ktesn.kernels.profile import ProfileKernel
from ktesn.kernels.vector import VectorKernel

__all__ = [
    "KTESN",
    "MeasurementKernel",
    "PairKernel",
    "ProfileKernel",
    "TreeKernel",
    "VectorKernel",
    "default_kernel",
    "gram",
    "set_gram",
]
