"""exp(−γ·d), where d is the weighted L1 distance between the ranks of two trees' profiles."""

from collections.abc import Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import LARGEST, SMALLEST, check_flag, check_integer, check_number
from ktesn._utils.constraints import Between, Floats, Integers, Shape, require
from ktesn._utils.declared import fitted, internal, parameter
from ktesn._utils.memory import require_floats
from ktesn._utils.workers import Workers
from ktesn.kernels.base import TreeKernel
from ktesn.kernels.conventions import draw_seed
from ktesn.kernels.packing import PackedTrees
from ktesn.kernels.patterns import MAX_DEPTH
from ktesn.kernels.profile.groups import require_indices
from ktesn.kernels.profile.profiler import Profiler
from ktesn.kernels.profile.relevance import learn_weights, mean_distance, sampled_targets, shuffled
from ktesn.kernels.terms import SubtreeTerm
from ktesn.pairsum.ranks import (
    N_QUANTILES,
    QuantileTransform,
    RankRows,
    Ranks,
    distances_between,
    weighted,
)
from ktesn.reservoir.parameters import Seed
from ktesn.trees import Forest
from ktesn.trees.distinct import distinct_rows

SAMPLE_NODES, FEWEST_TREES = 2**19, 64  # from which the labels and the ranks of numbers come
SAMPLE_TREES, SAMPLE_ENTRIES = 2048, 2**24  # from which the ranks of columns come
LARGEST_SINGLE = float(np.finfo(np.float32).max)


def _sample(forest: Forest, count: int) -> Forest:
    return forest if count >= len(forest) else forest[np.sort(shuffled(len(forest))[:count])]


def _informative(table: Floats) -> tuple[NDArray[np.intp], QuantileTransform, Ranks]:
    """The columns that vary and rank unlike any earlier one, with their quantiles and ranks."""
    columns = np.flatnonzero(np.fmin.reduce(table) < np.fmax.reduce(table))
    if not len(columns):  # with nothing to rank by, relative differences count
        row = np.nan_to_num(table[0])[:, np.newaxis]
        transform = QuantileTransform(
            row + np.maximum(abs(row), 1) * np.linspace(-1, 1, N_QUANTILES)
        )
        return np.arange(len(row)), transform, transform.in_bytes(table)
    table = table.take(columns, axis=1)
    transform = QuantileTransform.fit(table.T)
    ranks = np.vstack([transform.in_bytes(rows) for rows in np.array_split(table, 16)])
    padded = np.pad(ranks, ((0, -len(ranks) % 4), (0, 0)))
    kept = distinct_rows(np.ascontiguousarray(padded.T).view(np.uint32)).example
    return columns[kept], QuantileTransform(transform.quantiles[kept]), ranks.take(kept, axis=1)


class ProfileKernel(TreeKernel, kw_only=True):
    """A kernel for trees with measurements, which also reads their labels and shape.

    A tree's profile holds statistics of its measurements, counts of its common labels, and
    statistics of a reservoir's states. The kernel is exp(-gamma * d), where d is the L1 distance
    between the ranks that two profiles have among the training trees. The order of siblings does
    not count. ``fit(X, y)`` also weighs each column by how much it tells of y, which holds numbers
    if it is of floats or of integers that mostly differ, and else classes.

    Parameters
    ----------
    {parameters}
    """

    gamma: float = parameter(
        0.8, "float", "The sharpness. Two trees at the mean distance have the value exp(-gamma)."
    )
    depth: int = parameter(
        3,
        "int",
        "The rounds in which a node reads its children's and its parent's states. With 0 it stands "
        "alone, and the shape of a tree does not count.",
    )
    derive: bool = parameter(
        True,
        "bool",
        "Also summarise the commonest measurements' sums from the root, and their values relative "
        "to their own tree's largest.",
    )
    random_state: Seed = parameter(0, "int or None", "The seed of the reservoir.")

    profiler_: Profiler = fitted()
    # The columns of the profiler's table that count, their quantiles and their weights.
    kept_: Annotated[Integers, Shape("kept", dtype=np.int64)] = fitted()
    ranking_: QuantileTransform = fitted()
    weights_: Annotated[Floats, Shape("kept"), Between(0)] = fitted()
    mean_distance_: Annotated[float, Between(SMALLEST, LARGEST)] = fitted()

    def check_parameters(self) -> None:
        super().check_parameters()
        check_integer("depth", self.depth, least=0, most=MAX_DEPTH)
        check_number("gamma", self.gamma)
        check_flag("derive", self.derive)

    def check_state(self) -> None:
        super().check_state()
        n_columns, n_kept = len(self.profiler_.columns), len(self.kept_)
        require_indices("columns", self.kept_, n_columns, n_columns)
        require(len(self.ranking_.quantiles) == n_kept, "each column needs its quantiles")
        require(n_kept and abs(self.weights_.sum() - n_kept) <= 0.5, "weights must average 1")

    @property
    def columns_read(self) -> frozenset[str]:
        return frozenset({"measurements"})

    @property
    def reads_order(self) -> bool:
        return False

    @property
    def is_supervised(self) -> bool:
        return True

    @property
    def is_normalised(self) -> bool:
        return False  # every tree's kernel with itself is 1 as it is

    @property
    def has_subtrees(self) -> bool:
        return True

    def _unnormalised_terms(
        self, rows: Forest, columns: PackedTrees, workers: Workers
    ) -> list[SubtreeTerm]:
        factors = np.ones((len(rows), len(columns.trees)))
        return [SubtreeTerm(self, rows, columns, factors, of_profile=True)]

    def learn(self, trees: Forest, y: Any) -> None:
        if not len(trees):
            raise ValueError("a profile kernel needs training trees")
        trees = trees.keep_columns(self.columns_read)
        count = max(FEWEST_TREES, SAMPLE_NODES * len(trees) // len(trees.labels))
        seed = draw_seed(self.random_state)
        self.profiler_ = Profiler.fit(_sample(trees, count), int(self.depth), seed, self.derive)

        width = len(self.profiler_.columns)
        sample = _sample(trees, min(SAMPLE_TREES, SAMPLE_ENTRIES // width))
        with self.workers() as workers:
            table = self.profiler_.fill(np.empty((len(sample), width)), sample, np.asarray, workers)
            self.kept_, self.ranking_, ranks = _informative(table)
            weights = np.array([self.profiler_.columns[i].weight for i in self.kept_], np.float64)
            self.weights_ = weights / weights.mean()
            if y is not None:
                rows, targets = sampled_targets(y, len(trees))
                ranks = self.ranks(trees[rows], workers)
                self.weights_ = learn_weights(ranks, self.weights_, targets, workers)
        self.mean_distance_ = mean_distance(ranks, self.weights_)

    @internal
    def ranks(self, trees: Forest, workers: Workers) -> Ranks:
        """The trees' ranks in the columns that count."""

        def finish(rows: Floats) -> Ranks:
            return self.ranking_.in_bytes(rows.take(self.kept_, axis=1))

        out = np.zeros((len(trees), len(self.kept_)), np.uint8)
        return self.profiler_.fill(out, trees, finish, workers)

    def items(self, trees: Forest) -> RankRows:
        rate = self.gamma / self.mean_distance_
        return RankRows(len(trees), partial(self.ranks, trees), self.weights_, rate)

    def fold_matrices(
        self, trees: Forest, y: Any, trains: Sequence[Any], workers: Workers
    ) -> Iterator[Floats]:
        """The ranks do not depend on y, so all folds share them and learn only the weights."""
        kernel = self.trained(trees)
        ranks = kernel.ranks(trees, workers)
        for train in trains:
            rows, targets = sampled_targets(y[train], len(train))
            learnt_from = ranks[train[rows]]
            weights = learn_weights(learnt_from, kernel.weights_, targets, workers)
            packed = weighted(ranks, weights)
            distances = distances_between(packed, packed, workers.stop)
            yield np.exp(distances * (-self.gamma / mean_distance(learnt_from, weights)))

    def importances(self) -> dict[str, float]:
        """The weight of each measurement's heaviest column, as a fraction of their sum."""
        derived = self.profiler_.derived.sources
        heaviest = {name: 0.0 for name in self.profiler_.names if name not in derived}
        for column, weight in zip(self.kept_, self.weights_.tolist(), strict=True):
            if (name := self.profiler_.columns[column].measurement) is not None:
                heaviest[name] = max(heaviest[name], weight)
        total = sum(heaviest.values()) or 1
        names = sorted(heaviest, key=lambda name: -heaviest[name])
        return {name: heaviest[name] / total for name in names}

    @property
    def columns_(self) -> list[str]:
        """The names of the columns of `profiles`."""
        return [self.profiler_.columns[column].name for column in self.kept_]

    @property
    def importances_(self) -> dict[str, float]:
        """After ``fit(X, y)``, how much each measurement counts, as fractions, largest first."""
        return self.importances()

    def profiles(self, X: Any) -> Any:
        """The trees' profiles as a table for any learner, with a row for each tree.

        Returns
        -------
        DataFrame, or an array where pandas is not installed
            Its columns are `columns_`: those that vary among the training trees and repeat no
            other. Summaries are in the measurements' own units. All values are finite, since a
            gap becomes the training trees' median; a column of counts tells where one was.
        """

        def finish(rows: Floats) -> Floats:
            rows = rows.take(self.kept_, axis=1)
            rows = np.where(np.isnan(rows), self.ranking_.medians, rows)
            return np.clip(rows, -LARGEST_SINGLE, LARGEST_SINGLE)

        self._require_fitted()
        trees = self.read(X).require_forest()
        require_floats(len(trees) * len(self.kept_), f"a table of {len(trees):,} profiles")
        with self.workers() as workers:
            out = np.empty((len(trees), len(self.kept_)))
            table = self.profiler_.fill(out, trees, finish, workers)
        if find_spec("pandas") is None:
            return table
        from pandas import DataFrame

        return DataFrame(table, columns=self.columns_, copy=False)
