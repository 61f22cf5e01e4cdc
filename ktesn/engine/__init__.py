"""From trees to a Gram matrix: the reservoir's states, summed by pairsum."""

from ktesn.engine.activation import ActivationEngine
from ktesn.engine.base import Engine, PackedOnce
from ktesn.engine.functions import gram, set_gram
from ktesn.engine.parameters import CommonParameters, KernelParameters

__all__ = [
    "ActivationEngine",
    "CommonParameters",
    "Engine",
    "KernelParameters",
    "PackedOnce",
    "gram",
    "set_gram",
]
