"""Measurements as labels: a value counts by its quantile bin, and equal patterns of bins match.

Leaves, inner nodes and common labels have their own bins, and rarer labels print as `*`. A
measurement's patterns consist of the nodes that have it, and of their ancestors up to `depth`
levels above. KTESN's `depth`, `parents`, `ordered`, `counts` and `idf` apply to them, but not its
`epsilon`. With `normalize` or `gamma`, each measurement is normalised, then their sum, the labels'
term, and the whole.
"""

from ktesn.kernels.bins.kernel import BinKernel, bin_kernels, checked_bins

__all__ = ["BinKernel", "bin_kernels", "checked_bins"]
