"""Kernels as scikit-learn transformers."""

from ktesn.kernels.algebra import TreeKernel
from ktesn.kernels.ktesn import KTESN
from ktesn.kernels.vectors import VectorKernel

__all__ = ["KTESN", "TreeKernel", "VectorKernel"]
