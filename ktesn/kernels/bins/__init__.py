"""Measurements as labels: a value counts by its quantile bin, and equal patterns of bins match."""

from ktesn.kernels.bins.kernel import BinKernel, bin_kernels, checked_bins

__all__ = ["BinKernel", "bin_kernels", "checked_bins"]
