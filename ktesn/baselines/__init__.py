"""The kernels that KTESN is compared with, each behind the same interface."""

from ktesn.baselines.fragments import PartialTreeKernel, SubsetTreeKernel, SubtreeKernel
from ktesn.baselines.gtm import GTMKernel
from ktesn.baselines.linkage import LinkageKernel
from ktesn.baselines.som import SOMKernel
from ktesn.kernels import TreeKernel

__all__ = [
    "GTMKernel",
    "LinkageKernel",
    "PartialTreeKernel",
    "SOMKernel",
    "SubsetTreeKernel",
    "SubtreeKernel",
]

# As the commands and model files call them.
_BY_NAME: dict[str, type[TreeKernel]] = {
    "st": SubtreeKernel,
    "sst": SubsetTreeKernel,
    "pt": PartialTreeKernel,
    "som": SOMKernel,
    "gtm": GTMKernel,
    "lk": LinkageKernel,
}
