"""The tree kernels that KTESN is compared with, each with the interface of `KTESN`.

All compare labels. They pass over measurements, and refuse trees with features. Work that would not
fit in the free memory is refused with a MemoryError.
"""

from ktesn.baselines.fragments import PartialTreeKernel, SubsetTreeKernel, SubtreeKernel
from ktesn.baselines.gtm import GTMKernel
from ktesn.baselines.linkage import LinkageKernel
from ktesn.baselines.som import SOMKernel

__all__ = [
    "GTMKernel",
    "LinkageKernel",
    "PartialTreeKernel",
    "SOMKernel",
    "SubsetTreeKernel",
    "SubtreeKernel",
]
