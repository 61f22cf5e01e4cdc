"""The reservoir activation kernel as a transformer."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import check_flag, check_number
from ktesn._utils.parameters import documents
from ktesn.engine import Engine, KernelParameters, build_engine
from ktesn.engine.advice import warn_of_idle_vectors
from ktesn.engine.bins import BinnedEngine, checked_bins
from ktesn.engine.family import restore_engine
from ktesn.engine.subtrees import SubtreeEngine, view_of
from ktesn.kernels.algebra import TreeKernel
from ktesn.kernels.base import draw_seed
from ktesn.pairsum import Items, Part
from ktesn.reservoir import Reservoir
from ktesn.trees import Forest


@documents(KernelParameters)
class KTESN(KernelParameters, TreeKernel):
    """The reservoir activation kernel, as a scikit-learn transformer.

    Put it before ``SVC(kernel="precomputed")`` in a pipeline, or pass it as ``SVC(kernel=...)``.
    Kernels combine as ``k1 + k2``, ``k1 * k2`` and ``0.5 * k``. The result's nested parameters are
    ``k1__...`` and ``k2__...``, or for a multiple ``weight`` and ``kernel__...``. ``k.on(name)``
    reads one view of `Examples`.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    trees_ : Forest
        The training trees, with only what the kernel reads of them: never names or targets.
    """

    engine_: SubtreeEngine | BinnedEngine

    def _build(self, training: Forest) -> Engine:
        return build_engine(replace(self, random_state=draw_seed(self.random_state)), training)

    def _advise(self, training: Forest) -> None:
        warn_of_idle_vectors(self, training)

    def _learned(self) -> dict[str, Any]:
        return self.engine_.learned()

    def _rebuild(self, learned: dict[str, Any], trees: Forest) -> Engine:
        return restore_engine(self, learned)

    def _from_plain(self, plain: Callable[[TreeKernel], Items]) -> Part:
        gamma = None if self.gamma is None else check_number("gamma", self.gamma)
        normalize = check_flag("normalize", self.normalize) or gamma is not None
        of_parts = normalize and bool(checked_bins(self.bins))  # which cannot be done afterwards
        return Part(plain(replace(self, normalize=of_parts, gamma=None)), 1, normalize, gamma)

    def _shallower(self, trees: Forest) -> list[TreeKernel]:
        count = 0 if checked_bins(self.bins) else view_of(self).depth or 0
        return [replace(self, depth=depth) for depth in range(count)]

    @property
    def reservoir_(self) -> Reservoir:
        """The reservoir, drawn at fit. With ``epsilon=0`` there is none."""
        if (reservoir := self.engine_.labels.reservoir) is None:
            raise AttributeError("with epsilon=0 the kernel needs no reservoir")
        return reservoir

    @property
    def max_degree_(self) -> int:
        """D, resolved at fit."""
        return self.reservoir_.max_degree

    @property
    def epsilon_(self) -> float | NDArray[np.float64]:
        """Epsilon, resolved at fit. With a `depth` it is an array, with a value for each round."""
        engine = self.engine_.labels
        return engine.radii[0] if engine.view.depth is None else np.array(engine.radii)
