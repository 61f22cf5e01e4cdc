"""A kernel on statistics of the trees' numbers, labels and reservoir states."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from ktesn._utils.checks import check_flag, check_integer, check_number
from ktesn._utils.parameters import documents, parameter
from ktesn._utils.workers import Workers
from ktesn.engine.profile import ProfileEngine
from ktesn.engine.subtrees import MAX_DEPTH
from ktesn.kernels.algebra import TreeKernel
from ktesn.kernels.base import draw_seed
from ktesn.pairsum import Items, Part
from ktesn.trees import Forest

FAR = 64  # a search keeps 1 - d / FAR, on which the usual Gaussian gives exp(-gamma * d)


@dataclass(kw_only=True, eq=False, repr=False)
class _Parameters(TreeKernel):
    gamma: float = parameter(
        0.8, "float", "The sharpness. Two trees at the mean distance have the value exp(-gamma)."
    )
    depth: int = parameter(
        3,
        "int",
        "The rounds in which each node hears its children and its parent. With 0 every node stands "
        "alone, and the shape of a tree does not count.",
    )
    random_state: Any = parameter(0, "int or None", "The seed of the reservoir.")


@documents(_Parameters)
class ProfileKernel(_Parameters):
    """A kernel for trees with measurements, which also reads their labels and shape.

    A tree's profile holds statistics of its measurements, counts of its common labels, and
    statistics of a reservoir's states. The kernel is exp(-gamma * d), where d is the L1 distance
    between the ranks that two profiles have among the training trees. The order of siblings does
    not count. ``fit(X, y)`` also weighs each column by how much it tells of y, which holds numbers
    if it is of floats or of integers that mostly differ, and else classes.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    trees_ : Forest
        The training trees.
    """

    engine_: ProfileEngine
    _supervised = True

    def _checked(self) -> tuple[float, int]:
        check_flag("normalize", self.normalize)
        depth = check_integer("depth", self.depth, least=0, most=MAX_DEPTH)
        return check_number("gamma", self.gamma), depth

    def _fitted(self, training: Forest, workers: Workers) -> ProfileEngine:
        seed = check_integer("random_state", draw_seed(self.random_state), least=0)
        return ProfileEngine.fit(training, *self._checked(), seed, workers)

    def _build(self, training: Forest) -> ProfileEngine:
        with self._workers() as workers:
            return self._fitted(training, workers)

    def _learned(self) -> dict[str, Any]:
        return self.engine_.learned()

    def _rebuild(self, learned: dict[str, Any], trees: Forest) -> ProfileEngine:
        return ProfileEngine.restore(learned, *self._checked())

    def _fold_matrices(
        self, trees: Forest, y: Any, trains: Sequence[Any], workers: Workers
    ) -> list[NDArray[np.float64]]:
        engine = self._fitted(trees, workers)
        return [1 - d / FAR for d in engine.fold_distances(trees, y, trains, workers)]

    def _from_plain(self, plain: Callable[[TreeKernel], Items]) -> Part:
        return Part(plain(replace(self, gamma=1.0)), 1, True, self._checked()[0] * FAR / 2)

    @property
    def columns_(self) -> list[str]:
        """The names of the columns of `profiles`."""
        return self.engine_.names()

    @property
    def importances_(self) -> dict[str, float]:
        """After ``fit(X, y)``, how much each measurement counts, as shares, largest first."""
        return self.engine_.importances()

    def profiles(self, X: Any) -> Any:
        """The trees' profiles as a table for any learner, a row a tree.

        Returns
        -------
        DataFrame, or an array where pandas is not installed
            Its columns are `columns_`: those that vary among the training trees and repeat no
            other. Summaries are in the measurements' own units. All values are finite, since a
            gap becomes the training trees' median; a column of counts tells where one was.
        """
        check_is_fitted(self)
        forest = self._forest(X)
        self.engine_.check(forest, self.trees_)
        with self._workers() as workers:
            table = self.engine_.table(forest, workers)
        if find_spec("pandas") is None:
            return table
        from pandas import DataFrame

        return DataFrame(table, columns=self.columns_, copy=False)
