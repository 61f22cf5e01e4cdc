"""A kernel that falls with the distance between two trees' numbers, however far apart they lie."""

from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import check_number
from ktesn._utils.constraints import Between, Floats, Integers, Shape, require
from ktesn._utils.declared import fitted, internal, parameter
from ktesn._utils.memory import require_floats
from ktesn.kernels.base import TreeKernel
from ktesn.kernels.keys import FACTOR, Hashes, are_records, hashes_of, path_hashes
from ktesn.pairsum.distances import DistanceRows
from ktesn.trees import Forest
from ktesn.trees.rounds import PatternSpec, Rounds
from ktesn.trees.shape import parent_nodes

HUGE, TINY = 1e300, 1e-300
FARTHEST = 1e100  # in spreads, so that every sum is finite
SPREAD_QUANTILE = 0.9  # of the deviations from the median; the rest may be outliers
N_BANDS = 4  # into which a tree's sorted values of one kind are divided
PLACE_WEIGHT = 0.1  # of the column that tells which node has which of those values
LEAST_WIDTH, WIDTH_FACTOR = 64, 4  # of the rows: at least, and over what a tree fills on average
SAMPLE_TREES = 256


def _path_hashes(forest: Forest) -> Hashes:
    symbols, codes = forest.used_labels()
    return path_hashes(hashes_of(symbols)[codes], parent_nodes(forest.degrees))


def _kinds(forest: Forest, by_path: bool) -> Hashes:
    """For each number, a hash of its name, and in records also of its path."""
    measured = forest.measurements
    names = hashes_of(measured.names)[measured.columns]
    return names ^ _path_hashes(forest)[measured.nodes] if by_path else names


def _place_weights(forest: Forest, nodes: NDArray[np.int32]) -> Floats:
    """For these nodes a number in [-1, 1], drawn by their paths and their siblings' labels."""
    rounds = Rounds(forest, PatternSpec(2, False, False, features=False, min_depth=2))
    families = rounds.shape_keys()[rounds.of_node()[:, 0], 0]
    parents = parent_nodes(forest.degrees)[nodes]
    hashes = _path_hashes(forest)[nodes] ^ families[np.where(parents < 0, nodes, parents)]
    return (hashes * FACTOR) / 2.0**63 - 1


def _marks_nodes(forest: Forest) -> NDArray[np.bool_]:
    """For each measurement, whether it tells anything by which nodes have it.

    It does not if it is on all roots, leaves or inner nodes of a sort, nor in records, whose labels
    say as much.
    """
    measured = forest.measurements
    if are_records(forest):
        return np.zeros(len(measured), bool)
    sorts = np.sign(forest.degrees)
    sorts[forest.offsets[:-1]] = 2
    cells = 3 * measured.columns.astype(np.int64) + sorts[measured.nodes]
    counts = np.bincount(cells, minlength=3 * len(measured)).reshape(-1, 3)
    return np.any((counts > 0) & (counts < np.bincount(sorts, minlength=3)), axis=1)


def measurements_vary(forest: Forest) -> bool:
    """Whether the measurements tell anything, unlike a version that all records share."""
    measured = forest.measurements
    if not len(measured.numbers):
        return False
    any_value = np.empty(len(measured))
    any_value[measured.columns] = measured.numbers
    differ = (any_value[measured.columns] != measured.numbers).any()
    return bool(differ or _marks_nodes(forest).any())


class _Runs(NamedTuple):
    """Numbers that are sorted by group and then by value. A group's numbers make a run."""

    order: NDArray[np.intp]
    starts: NDArray[np.intp]
    lengths: NDArray[np.intp]

    @classmethod
    def of(cls, groups: NDArray[Any], values: Floats) -> Self:
        order = np.argsort(groups, kind="stable")
        starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
        if len(starts) < len(order):
            order = np.lexsort((values, groups))
        return cls(order, starts, np.diff(starts, append=len(order)))


def _centres_and_spreads(kinds: NDArray[Any], values: Floats) -> tuple[Floats, Floats]:
    """Each kind's median, and how far its other values lie from that; 0 if there are none."""
    order, starts, lengths = _Runs.of(kinds, values)
    centres = values[order[starts + lengths // 2]]
    deviations = abs(values - centres[kinds])
    order = _Runs.of(kinds, deviations).order
    n_others = np.bincount(kinds, deviations > 0, len(centres))
    from_the_end = np.ceil((1 - SPREAD_QUANTILE) * np.maximum(n_others - 1, 0)).astype(np.intp)
    return centres, deviations[order[starts + lengths - 1 - from_the_end]]


class MeasurementKernel(TreeKernel, kw_only=True):
    """A kernel on the trees' measurements alone, on a scale that has no bins and no ends.

    It is 1 / (1 + gamma * d), where d is the L1 distance between two trees' numbers, each in units
    of its spread among the training trees. So equal numbers give 1, and numbers that lie further
    apart give less. In JSON records, a number is compared with those at the same path. A gap counts
    as the median. Multiply it with a kernel on labels, as `nearest` does.

    Parameters
    ----------
    {parameters}
    """

    gamma: float = parameter(
        0.5, "float", "The sharpness. Two trees at the median distance have 1 / (1 + gamma)."
    )

    by_path_: bool = fitted()
    # A kind of number is a name, or in records a name at a path. These are their ascending hashes.
    kinds_: Annotated[Hashes, Shape("n_kinds", dtype=np.uint64)] = fitted()
    centres_: Annotated[Floats, Shape("n_kinds"), Between(-2 * HUGE, 2 * HUGE)] = fitted()
    spreads_: Annotated[Floats, Shape("n_kinds"), Between(TINY, 2 * HUGE)] = fitted()
    # Each kind's column for each band. A kind of which no tree has several has one for all.
    columns_: Annotated[Integers, Shape("n_kinds", N_BANDS, dtype=np.int64), Between(1)] = fitted()
    median_distance_: Annotated[float, Between(1 / FARTHEST, HUGE)] = fitted()

    def check_parameters(self) -> None:
        super().check_parameters()
        check_number("gamma", self.gamma)

    def check_state(self) -> None:
        super().check_state()
        require(self.columns_.max(initial=0) <= self.columns_.size, "it has too many columns")

    @property
    def columns_read(self) -> frozenset[str]:
        return frozenset({"measurements"})

    @property
    def reads_order(self) -> bool:
        return False

    @property
    def is_normalised(self) -> bool:
        return False  # every tree's kernel with itself is 1 as it is

    def learn(self, trees: Forest, y: Any) -> None:
        from scipy.spatial.distance import pdist

        measured, self.by_path_ = trees.measurements, are_records(trees)
        values = np.clip(measured.numbers, -HUGE, HUGE)
        self.kinds_, firsts, kinds = np.unique(
            _kinds(trees, self.by_path_), return_index=True, return_inverse=True
        )
        centres, spreads = _centres_and_spreads(kinds, values)
        # A constant takes its own size as the unit. If it marks nodes, it must differ from a gap.
        self.spreads_ = np.where(spreads > TINY, spreads, np.maximum(abs(centres), 1))
        is_mark = (spreads == 0) & _marks_nodes(trees)[measured.columns[firsts]]
        self.centres_ = centres - is_mark * self.spreads_
        self.columns_ = self._choose_columns(trees, kinds)

        sample = np.random.RandomState(0).permutation(len(trees))[:SAMPLE_TREES]
        distances = pdist(self._unscaled_rows(trees[sample]), "cityblock")
        distances = distances[distances > 1 / FARTHEST]
        self.median_distance_ = float(np.median(distances)) if len(distances) else 1.0

    def _choose_columns(self, trees: Forest, kinds: NDArray[np.intp]) -> Integers:
        """The commonest kinds come first. Where there are very many, the rare share columns."""
        n_kinds = len(self.kinds_)
        held = np.unique(trees.measurements.owners(trees.offsets) * n_kinds + kinds)
        n_holders = np.bincount(held % max(1, n_kinds), minlength=n_kinds)
        widths = np.where(np.bincount(kinds, minlength=n_kinds) > n_holders, N_BANDS, 1)
        order, firsts = np.argsort(-n_holders, kind="stable"), np.empty(n_kinds, np.int64)
        firsts[order] = np.cumsum(widths[order]) - widths[order]
        columns = firsts[:, np.newaxis] + np.arange(N_BANDS) % widths[:, np.newaxis]
        half = max(LEAST_WIDTH, WIDTH_FACTOR * int(n_holders @ widths) // max(1, len(trees))) // 2
        return 1 + np.where(columns < half, columns, half + columns % half)

    def _unscaled_rows(self, trees: Forest) -> Floats:
        """A row for each tree. Several values of one kind are sorted, and summed in bands."""
        measured, width = trees.measurements, 1 + int(self.columns_.max(initial=0))
        require_floats(2 * len(trees) * width, f"the numbers of {len(trees):,} trees")
        hashes = _kinds(trees, self.by_path_)
        known = np.flatnonzero(np.isin(hashes, self.kinds_))
        kinds, owners = self.kinds_.searchsorted(hashes[known]), measured.owners(trees.offsets)
        order, starts, lengths = _Runs.of(
            owners[known] * len(self.kinds_) + kinds, measured.numbers[known]
        )
        known, kinds = known[order], kinds[order]
        values = np.clip(measured.numbers[known], -HUGE, HUGE) - self.centres_[kinds]
        with np.errstate(over="ignore"):
            values = np.clip(values / self.spreads_[kinds], -FARTHEST, FARTHEST)

        # The value of rank r among n covers the fractions from r / n to (r + 1) / n.
        counts, firsts = np.repeat(lengths, lengths), owners[known] * width
        ranks = np.arange(len(known)) - np.repeat(starts, lengths)
        low, high, rows = ranks / counts, (ranks + 1) / counts, np.zeros(len(trees) * width)
        for band in range(N_BANDS):
            edges = band / N_BANDS, (band + 1) / N_BANDS
            inside = high.clip(*edges) - low.clip(*edges)
            rows += np.bincount(firsts + self.columns_[kinds, band], inside * values, len(rows))
        # The first column tells trees apart that have the same values at other nodes.
        unplaced = np.flatnonzero((counts > 1) | (not self.by_path_))
        if len(unplaced):
            weights = PLACE_WEIGHT * _place_weights(trees, measured.nodes[known[unplaced]])
            rows += np.bincount(firsts[unplaced], weights * (values / counts)[unplaced], len(rows))
        return rows.reshape(-1, width)

    @internal
    def rows(self, trees: Forest) -> Floats:
        """A row for each tree. The kernel is 1 / (1 + the L1 distance between two rows)."""
        return self._unscaled_rows(trees) * (self.gamma / self.median_distance_)

    def items(self, trees: Forest) -> DistanceRows:
        return DistanceRows(self.rows(trees))
