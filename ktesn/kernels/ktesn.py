"""The reservoir activation kernel as a transformer."""

from dataclasses import replace
from typing import Any

from ktesn._utils.checks import check_integer
from ktesn._utils.parameters import documents
from ktesn.engine import ActivationEngine, KernelParameters
from ktesn.kernels.base import TreeKernel, draw_seed
from ktesn.kernels.explain import Match, matches, one_tree
from ktesn.reservoir import Reservoir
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

    def explain(self, a: Any, b: Any, *, limit: int | None = None) -> list[Match]:
        """The pairs of nodes that make up k(a, b), heaviest first.

        Parameters
        ----------
        a, b : tree
            An unfitted kernel takes D from b, as ``kernel([a], [b])`` does.
        limit : int, optional
            Return only this many.

        Returns
        -------
        list of named tuples
            `node_a` and `node_b` are places in preorder, `subtree_a` and `subtree_b` the Trees
            there. The `weight` values sum to k(a, b).
        """
        if limit is not None:
            check_integer("limit", limit, least=0)
        first, second = one_tree(a), one_tree(b)
        with self._workers() as workers:
            return matches(self._engine_for(second), first, second, limit, workers)
