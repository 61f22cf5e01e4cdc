"""Kernels as scikit-learn transformers."""

from ktesn.kernels.base import TreeKernel
from ktesn.kernels.ktesn import KTESN

__all__ = ["KTESN", "TreeKernel"]
