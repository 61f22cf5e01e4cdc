"""The reservoir activation kernel as a transformer."""

from dataclasses import replace
from typing import Any

from ktesn.engine import ActivationEngine, KernelParameters
from ktesn.kernels.base import TreeKernel, draw_seed
from ktesn.reservoir import Reservoir
from ktesn.reservoir.parameters import documents
from ktesn.trees import Forest


@documents(KernelParameters)
class KTESN(KernelParameters, TreeKernel):
    """The reservoir activation kernel, as a scikit-learn transformer.

    Put it before ``SVC(kernel="precomputed")`` in a pipeline, or pass it as ``SVC(kernel=...)``.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    trees_ : Forest
        The training trees.
    """

    engine_: ActivationEngine

    def _build(self, training: Forest) -> ActivationEngine:
        seeded = replace(self, random_state=draw_seed(self.random_state))
        return ActivationEngine.for_training(seeded, training)

    def _learned(self) -> dict[str, Any]:
        return self.reservoir_._learned()

    def _rebuild(self, learned: dict[str, Any], trees: Forest) -> ActivationEngine:
        return ActivationEngine(self, Reservoir._restore(self, learned))

    @property
    def reservoir_(self) -> Reservoir:
        """The reservoir, drawn at fit."""
        return self.engine_.reservoir

    @property
    def max_degree_(self) -> int:
        """D, resolved at fit."""
        return self.reservoir_.max_degree
