"""The reservoir activation kernel: subtrees match as far as their states lie within epsilon."""

import warnings
from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import LARGEST, check_choice, check_flag
from ktesn._utils.constraints import Between, Floats, Shape, require
from ktesn._utils.declared import fitted, internal, parameter, parameter_values
from ktesn._utils.workers import Workers
from ktesn.kernels.base import TreeKernel
from ktesn.kernels.bins import BinKernel, bin_kernels, checked_bins
from ktesn.kernels.compose import Weighted, weighted_sum
from ktesn.kernels.conventions import draw_seed
from ktesn.kernels.matches import Pairs
from ktesn.kernels.packing import PackedTrees
from ktesn.kernels.parameters import CommonOptions, Exponent, ExponentParameters, resolve_exponent
from ktesn.kernels.patterns import Counting, PatternKernel
from ktesn.kernels.radius import (
    automatic_radii,
    check_epsilon,
    distance_beyond,
    is_zero,
    matching_fraction,
)
from ktesn.kernels.terms import FeaturePart, SubtreeTerm
from ktesn.pairsum import Combined, Items, Part, PointSets
from ktesn.reservoir import Reservoir, ReservoirOptions, ReservoirParameters
from ktesn.reservoir.isometric import IsometricReservoir, training_vectors
from ktesn.reservoir.label_vectors import warn_if_unused
from ktesn.trees import Forest
from ktesn.trees.distinct import Counts
from ktesn.trees.features import check_same_input
from ktesn.trees.rounds import PatternSpec, Rounds, groups_by_key

LEAST_UNITS = 32  # for vectors, under epsilon=None; with 10, word vectors gain nothing
LABELS_WEIGHT = 0.25  # beside bins; from 0 to 0.5, the mean over six tasks stays within 0.2 points
BLOCK_PAIRS = 2**20

Along = Literal["children", "preorder"]


class KTESNOptions(CommonOptions, ReservoirOptions, total=False):
    """KTESN's parameters as keyword arguments, for type checkers."""

    epsilon: float | str | None
    exponent: Exponent
    depth: int | None
    min_depth: int
    parents: bool
    along: Along
    first_word: bool
    features: bool
    counts: Counting
    idf: bool
    bins: int | Sequence[int] | None
    gamma: float | None


class KTESN(PatternKernel, ExponentParameters, ReservoirParameters, kw_only=True):
    """The reservoir activation kernel. With ``epsilon=0`` it counts equal subtrees.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    reservoir_ : Reservoir or None
        The reservoir, drawn at fit. With ``epsilon=0`` there is none.
    """

    epsilon: float | str | None = parameter(
        0.1,
        'float, "auto", a percentage or None',
        "States closer than this match. With 0 only equal subtrees match, each pair with the "
        'weight 1. "auto" takes the radius, and the scale of any label vectors or features, from '
        'the training trees, so that 1% of the pairs of distinct states match. A text such as "5%" '
        'does the same for another percentage. None is "auto" with at least 32 units where there '
        "are label vectors or features, and else 0.",
    )
    along: Along = parameter(
        "children",
        '"children" or "preorder"',
        'With "preorder", the next node in preorder takes the place of a node\'s children. Round r '
        "then compares runs of r + 1 labels, which stop short at the end of the tree.",
    )
    first_word: bool = parameter(
        False,
        "bool",
        "Cut each label after its first word, so that Gal(b1-4) reads Gal, and identifier:x reads "
        "identifier. A label that does not start with a letter, a digit or _ stays whole.",
    )
    features: bool = parameter(
        True, "bool", "Where nodes have features, read those. False reads all nodes by label."
    )
    bins: int | Sequence[int] | None = parameter(
        None,
        "int, several or None",
        "Also compare the nodes' measurements, each cut into so many bins at the training trees' "
        "quantiles. Several numbers, such as (4, 12), are averaged. Bins match exactly, whatever "
        "epsilon, along and first_word are. Without measurements in the training trees, it has no "
        "effect.",
    )

    n_features_: Annotated[int, Between(0)] = fitted()  # of the training trees' nodes
    reservoir_: Reservoir | None = fitted()
    radii_: Annotated[Floats, Shape("n_rounds"), Between(0, LARGEST)] = fitted()
    bin_kernels_: list[BinKernel] = fitted()  # one for each number of bins

    def check_parameters(self) -> None:
        super().check_parameters()
        check_epsilon(self.epsilon)
        resolve_exponent(self.exponent, 1)
        check_choice("along", self.along, ("children", "preorder"))
        check_flag("first_word", self.first_word)
        check_flag("features", self.features)
        checked_bins(self.bins)
        self.check_reservoir_parameters()

    def check_state(self) -> None:
        super().check_state()
        if self.reservoir_ is not None:
            require(self.radii_.all(), "graded matches need a radius")
            require(self.reservoir_.ordered == self.ordered, "the reservoir reads another order")

    @property
    def spec(self) -> PatternSpec:
        return PatternSpec(
            depth=self.depth,
            parents=self.parents,
            ordered=self.ordered,
            features=self.features,
            min_depth=self.min_depth,
            preorder=self.along == "preorder",
            first_word=self.first_word,
        )

    @property
    @internal
    def n_rounds(self) -> int:
        return 1 + (self.depth or 0)

    def learn(self, trees: Forest, y: Any) -> None:
        labels = trees.keep_columns({"features", "labelled"} if self.features else ())
        super().learn(labels, y)
        self.n_features_ = labels.n_features
        self._learn_reservoir(labels)
        has_bins = bool(checked_bins(self.bins) and len(trees.measurements.numbers))
        self.bin_kernels_ = bin_kernels(self, checked_bins(self.bins), trees) if has_bins else []

    def _learn_reservoir(self, trees: Forest) -> None:
        given, epsilon = parameter_values(self, ReservoirParameters), self.epsilon
        if epsilon is None and (trees.features is not None or self.label_vectors is not None):
            epsilon, given["n_units"] = "auto", max(self.n_units, LEAST_UNITS)
        if epsilon is None or is_zero(epsilon):
            self.reservoir_, self.radii_ = None, np.zeros(self.n_rounds)
            return
        given["random_state"] = draw_seed(self.random_state)
        seen = self.spec.of(trees)
        if not isinstance(epsilon, str):
            self.reservoir_ = Reservoir(seen, **given)
            self.radii_ = np.full(self.n_rounds, float(epsilon))
            return
        vectors = training_vectors(seen, self.label_vectors)
        if vectors.size:
            self.reservoir_ = IsometricReservoir(ReservoirParameters(**given), vectors)
        else:
            self.reservoir_ = Reservoir(seen, **given)
        self.radii_ = automatic_radii(self.reservoir_, trees, self.spec, matching_fraction(epsilon))
        if self.exponent == "psd":
            # A steep weight would leave nothing of those matches, so give it the linear one's area.
            self.radii_ *= (self._exponent + 1) / 2

    def warn_about(self, trees: Forest) -> None:
        if self.label_vectors is None or not len(trees):
            return
        trees = self.spec.of(trees)
        warn_if_unused(self.label_vectors, trees)
        if is_zero(self.epsilon):
            cause = "has no effect with epsilon=0, where only equal labels match; try epsilon=None"
            warnings.warn(f"label_vectors {cause}", stacklevel=3)
        elif not isinstance(self.epsilon, str | None) and trees.features is None:
            given = parameter_values(self, ReservoirParameters)
            given["random_state"] = 0
            distance = distance_beyond(self.epsilon, Reservoir(**given), trees.used_labels()[0])
            if distance is not None:
                warnings.warn(
                    "label_vectors has almost no effect: a label's nearest other label lies about "
                    f"{distance:.2g} away, and epsilon is {self.epsilon:g}; try epsilon=None with "
                    "depth=2",
                    stacklevel=3,
                )

    def check_input(self, trees: Forest) -> None:
        if self.features:
            check_same_input(trees, self.n_features_)

    @property
    def columns_read(self) -> frozenset[str]:
        columns = {"features", "labelled"} if self.features else set()
        if self.bin_kernels_:
            columns.add("measurements")
        return frozenset(columns)

    @property
    def has_features(self) -> bool:
        return super().has_features and self.reservoir_ is None

    def equal_groups(self, trees: Forest) -> NDArray[np.int32]:
        if self.bin_kernels_:
            return super().equal_groups(trees)
        trees = trees.keep_columns(self.columns_read)
        if self.reservoir_ is None:
            return groups_by_key(trees, self.reads_order)
        return trees.groups(ordered=self.reads_order)

    # Graded matches. Without a reservoir, those of `PatternKernel` apply.

    @property
    def _exponent(self) -> float:
        assert self.reservoir_ is not None
        return resolve_exponent(self.exponent, self.reservoir_.n_units)

    def items(self, trees: Forest) -> Items:
        if self.bin_kernels_:
            return self._sum_with_bins.items(trees)
        if self.reservoir_ is None:
            return super().items(trees)
        rounds = self.rounds(trees)
        return self.gather(rounds, self.encode(rounds), self.weigh(rounds))

    def encode(self, rounds: Rounds) -> NDArray[Any]:
        if self.reservoir_ is None:
            return super().encode(rounds)
        return self.reservoir_.states_of(rounds)

    def gather(self, rounds: Rounds, codes: NDArray[Any], sets: Counts) -> Items:
        if self.reservoir_ is None:
            return super().gather(rounds, codes, sets)
        if len(rounds) == 1:
            return PointSets(codes, *sets, float(self.radii_[0]), self._exponent)
        parts = []
        offsets, members, weights = sets
        for round_ in rounds.compared:
            span, radius = rounds.spans[round_], float(self.radii_[round_])
            kept = np.flatnonzero((span.start <= members) & (members < span.stop))
            own_offsets = kept.searchsorted(offsets).astype(np.int64)
            own = own_offsets, members[kept] - np.int32(span.start), weights[kept]
            parts.append(Part(PointSets(codes[span], *own, radius, self._exponent)))
        return Combined(parts)

    def matching(self, round_: int, left: NDArray[Any], right: NDArray[Any]) -> Iterator[Pairs]:
        if self.reservoir_ is None:
            yield from super().matching(round_, left, right)
            return
        from scipy.spatial import KDTree

        epsilon, others = self.radii_[round_], KDTree(right)
        n_near = others.query_ball_point(left, epsilon, return_length=True)
        block_of_row = np.cumsum(n_near, dtype=np.int64) // BLOCK_PAIRS
        for rows in np.split(np.arange(len(left)), np.flatnonzero(np.diff(block_of_row)) + 1):
            near = KDTree(left[rows]).sparse_distance_matrix(others, epsilon, output_type="ndarray")
            near = near[near["v"] < epsilon]
            yield rows[near["i"]], near["j"], epsilon * (1 - near["v"] / epsilon) ** self._exponent

    # With bins, it is a sum of the kernel on labels and of one kernel for each number of bins.

    @cached_property
    def _sum_with_bins(self) -> TreeKernel:
        """The weighted sum of the kernels on labels and on bins, which is not yet normalised."""
        labels = copy(self)
        labels.normalize, labels.gamma = self.is_normalised, None
        labels.bin_kernels_ = []
        weight = (1 - LABELS_WEIGHT) / len(self.bin_kernels_)
        terms: list[Weighted] = [(weight, kernel) for kernel in self.bin_kernels_]
        return weighted_sum([(LABELS_WEIGHT, labels), *terms]).ready_for(Forest([], [], []))

    def summands(self) -> list[Weighted]:
        if getattr(self, "bin_kernels_", None) and not self.is_normalised:
            return self._sum_with_bins.summands()
        return super().summands()

    def _unnormalised_features(self, trees: Forest) -> list[FeaturePart]:
        if self.bin_kernels_:
            return self._sum_with_bins.feature_parts(trees)
        return super()._unnormalised_features(trees)

    def _unnormalised_terms(
        self, rows: Forest, columns: PackedTrees, workers: Workers
    ) -> list[SubtreeTerm]:
        if self.bin_kernels_:
            return self._sum_with_bins.subtree_terms(rows, columns, workers)
        return super()._unnormalised_terms(rows, columns, workers)

    @property
    def max_degree_(self) -> int:
        """The largest degree for which the reservoir is scaled, resolved at fit."""
        if self.reservoir_ is None:
            raise AttributeError("with epsilon=0 the kernel needs no reservoir")
        return self.reservoir_.max_degree

    @property
    def epsilon_(self) -> float | Floats:
        """Epsilon, resolved at fit. With a `depth` it is an array, with a value for each round."""
        return float(self.radii_[0]) if self.depth is None else self.radii_.copy()
