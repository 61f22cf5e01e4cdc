"""From trees to a Gram matrix. `base.Engine` is all that other parts need of a kernel."""

from ktesn.engine.base import Engine, PackedOnce
from ktesn.engine.family import build_engine
from ktesn.engine.functions import gram, set_gram
from ktesn.engine.parameters import CommonParameters, KernelParameters

__all__ = [
    "CommonParameters",
    "Engine",
    "KernelParameters",
    "PackedOnce",
    "build_engine",
    "gram",
    "set_gram",
]
