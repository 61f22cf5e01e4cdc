"""The kernel on profiles. `profiler` makes a wide table, and `kernel` compares its ranks.

A profile has three parts. The first is the number and fraction of a tree's nodes with each common
label, alone and under each parent's label. The second is statistics of the measurements, depths,
degrees and subtree sizes, over all nodes and over groups of them. The third is statistics of a
small reservoir's states, over the leaves and over the inner nodes.

Each column becomes its rank among the training trees, in one byte. Ranks run along straight lines
between 33 quantiles, so a small change of a number is a small change of its rank, even at a tie. A
gap counts as the median, and a value outside the training range as the nearest end.
"""

from ktesn.kernels.profile.kernel import ProfileKernel

__all__ = ["ProfileKernel"]
