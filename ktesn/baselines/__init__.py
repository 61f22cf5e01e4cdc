"""The kernels that KTESN is compared with, each behind the same interface."""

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
