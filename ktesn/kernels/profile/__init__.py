"""The kernel on profiles. `profiler` makes a wide table, and `kernel` compares its ranks."""

from ktesn.kernels.profile.kernel import ProfileKernel

__all__ = ["ProfileKernel"]
