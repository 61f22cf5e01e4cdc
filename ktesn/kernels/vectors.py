"""A kernel on each tree's own vector, to combine with a tree kernel."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse

from ktesn._utils.checks import LARGEST, SMALLEST, check_choice, check_number
from ktesn._utils.parameters import documents, parameter
from ktesn._utils.stored import stored_array
from ktesn.engine.vectors import VectorEngine, common_mean, shifted, spread_of, vectors_of
from ktesn.kernels.algebra import TreeKernel
from ktesn.trees import Forest


@dataclass(eq=False, repr=False)
class _Parameters(TreeKernel):
    kind: str = parameter(
        "linear", '"linear" or "rbf"', "The dot product, or exp(-gamma * squared distance)."
    )
    gamma: float | None = parameter(
        None,
        "float or None",
        'For "rbf". By default it is one over the mean squared distance of the training vectors '
        "from their mean.",
    )


@documents(_Parameters)
class VectorKernel(_Parameters):
    """A kernel on `forest.vectors`, dense or sparse, such as embeddings of the whole sentences.

    It does not look at the trees. Add it to a tree kernel, or multiply the two.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    trees_ : Forest
        The training trees.
    """

    engine_: VectorEngine

    def _is_gaussian(self) -> bool:
        gaussian = check_choice("kind", self.kind, ("linear", "rbf")) == "rbf"
        if self.gamma is not None and not gaussian:
            raise ValueError('gamma belongs to VectorKernel("rbf"), not to the linear kernel')
        return gaussian

    def _build(self, training: Forest) -> VectorEngine:
        dense = isinstance(training.vectors, np.ndarray) and len(training) > 0
        rows, gamma = vectors_of(training, sparse=not dense), self.gamma
        shift = None
        if self._is_gaussian() and not dense and (mean := common_mean(rows)).nnz:
            rows, shift = shifted(rows, mean), mean
        if self._is_gaussian() and gamma is None:
            spread = spread_of(rows) if len(training) else 0
            gamma = 1 / np.clip(spread, SMALLEST, LARGEST) if spread else 1
        centre = rows.mean(axis=0) if dense else None
        return self._rebuild({"centre": centre, "shift": shift, "gamma": gamma}, training)

    def _learned(self) -> dict[str, Any]:
        engine = self.engine_
        return {"centre": engine.centre, "shift": engine.shift, "gamma": engine.sharpness}

    def _rebuild(self, learned: dict[str, Any], trees: Forest) -> VectorEngine:
        gamma = check_number("gamma", learned["gamma"]) if self._is_gaussian() else None
        sparse = learned["centre"] is None
        centre = None if sparse else stored_array(learned, "centre", (None,), -LARGEST, LARGEST)
        if (shift := learned.get("shift")) is not None:
            if not issparse(shift) or shift.shape[0] != 1:
                raise ValueError("the model's shift must be one sparse row")
            stored_array({"shift": shift.data}, "shift", (None,), -LARGEST, LARGEST)
        return VectorEngine(self.normalize, centre, shift, gamma)
