"""Exact matches between patterns of bins, which KTESN adds to its kernel on labels."""

from functools import cached_property
from typing import Annotated, Any

import numpy as np

from ktesn._utils.checks import check_integer
from ktesn._utils.constraints import Floats, Shape
from ktesn._utils.declared import fitted, parameter_values
from ktesn.kernels.bins.cuts import Cut, CutRounds
from ktesn.kernels.bins.edges import BinGroups
from ktesn.kernels.patterns import PatternKernel
from ktesn.pairsum import Bags
from ktesn.pairsum.bags import row_sums
from ktesn.trees import Forest
from ktesn.trees.distinct import Counts
from ktesn.trees.rounds import Keys

MAX_BINS = 256


def checked_bins(bins: Any) -> list[int]:
    """The parameter `bins` as a list, which is empty for None."""
    several = isinstance(bins, list | tuple | np.ndarray)
    counts = [] if bins is None else bins if several else [bins]
    return [check_integer("bins, or each of them,", count, 2, MAX_BINS) for count in counts]


class BinKernel(PatternKernel):
    """The kernel for one number of bins. `bin_kernels` makes it."""

    groups_: BinGroups = fitted()
    # A row of ascending edges for each group, padded with NaN.
    edges_: Annotated[Floats, Shape("n_groups", None, gaps=True)] = fitted()

    @property
    def n_groups(self) -> int:
        return len(self.groups_)

    @property
    def columns_read(self) -> frozenset[str]:
        return frozenset({"measurements"})

    def _cut(self, trees: Forest) -> Cut:
        return Cut.of(trees, self.groups_, self.edges_, self.spec.depth)

    @cached_property
    def _texts(self) -> dict[int, list[str]]:
        """The labels of each group's bins, filled in as they are needed."""
        return {}

    def _text(self, code: int) -> str:
        group, bin_ = divmod(code, self.edges_.shape[1] + 1)
        if group not in self._texts:
            self._texts[group] = self.groups_.texts(group, self.edges_[group])
        return self._texts[group][bin_]

    def rounds(self, trees: Forest) -> CutRounds:
        cut = self._cut(trees)
        # A node without a value keeps its label, which a negative code stands for.
        codes = np.where(cut.codes < 0, -1 - trees.labels[cut.origins], cut.codes)
        used, labels = np.unique(codes, return_inverse=True)
        texts = [trees.symbols[-1 - c] if c < 0 else self._text(c) for c in used.tolist()]
        return CutRounds(cut, texts, labels, self.spec)

    def _counted_runs(self, trees: Forest) -> tuple[Keys, Counts, Cut]:
        """The patterns' keys, and a set of them for each measurement of each tree."""
        if self.spec.depth is None:
            rounds = self.rounds(trees)
            return rounds.keys, rounds.counts(), rounds.cut
        cut = self._cut(trees)
        return *cut.counted_keys(self.spec.depth, self.spec), cut

    def counted(self, trees: Forest) -> tuple[Keys, Counts]:
        keys, (offsets, members, counts), cut = self._counted_runs(trees)
        return keys, (offsets[cut.first_runs], members, counts)

    def _by_tree(self, cut: Cut, sets: Counts) -> Counts:
        """Join the sets of a tree's measurements. Once normalised, each of them counts alike."""
        offsets, members, weights = sets
        if self.normalize:
            weights /= np.repeat(np.sqrt(row_sums(weights**2, offsets)), np.diff(offsets))
        return offsets[cut.first_runs], members, weights

    def weigh(self, rounds: Any) -> Counts:
        return self._by_tree(rounds.cut, super().weigh(rounds))

    def items(self, trees: Forest) -> Bags:
        keys, sets, cut = self._counted_runs(trees)
        return Bags(keys, *self._by_tree(cut, self._weighted(sets, lambda: keys)))


def untrained_bin_kernel(whole: PatternKernel) -> BinKernel:
    """A bin kernel with the parameters of the KTESN that it is part of, but for `gamma`."""
    own: dict[str, Any] = {"normalize": whole.is_normalised, "gamma": None}
    return BinKernel(**parameter_values(whole, PatternKernel) | own)


def bin_kernels(whole: PatternKernel, bins: list[int], training: Forest) -> list[BinKernel]:
    """A trained kernel for each number of bins. They sort the training values once for all."""
    groups, kernels = BinGroups.fit(training), []
    for edges in groups.edges(training, bins):
        kernel = untrained_bin_kernel(whole)
        kernel.groups_, kernel.edges_ = groups, edges
        kernel.trees_ = kernel.keys_ = None
        kernel.learn(training, None)
        kernels.append(kernel)
    return kernels
