"""The kernels. Each is one object, and none needs scikit-learn to be imported.

`base` has what they share, `compose` their sums and products, and `default` the kernel that the
estimators use when they are given none. `attribution` splits a kernel's values among subtrees.
"""

from ktesn.kernels.base import TreeKernel
from ktesn.kernels.default import default_kernel
from ktesn.kernels.functions import gram, set_gram
from ktesn.kernels.ktesn import KTESN
from ktesn.kernels.pair import PairKernel
from ktesn.kernels.profile import ProfileKernel
from ktesn.kernels.vector import VectorKernel

__all__ = [
    "KTESN",
    "PairKernel",
    "ProfileKernel",
    "TreeKernel",
    "VectorKernel",
    "default_kernel",
    "gram",
    "set_gram",
]
