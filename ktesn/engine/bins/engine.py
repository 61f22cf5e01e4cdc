"""Exact matches between patterns of bins, and their sum with the kernel on labels."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import check_integer
from ktesn.engine.algebra import CombinedEngine
from ktesn.engine.bins.cuts import Cut, CutRounds
from ktesn.engine.bins.scales import Scales
from ktesn.engine.needs import Needs
from ktesn.engine.parameters import KernelParameters
from ktesn.engine.rarity import Rarity
from ktesn.engine.subtrees import ExactEngine, SubtreeEngine
from ktesn.pairsum import Bags
from ktesn.pairsum.bags import row_sums
from ktesn.trees import Forest
from ktesn.trees.arrays import frozen
from ktesn.trees.sharing import Counts

MAX_BINS = 256
LABELS_SHARE = 0.25  # from 0 to 0.5, the mean over six tasks' training trees stays within 0.2


def checked_bins(bins: Any) -> list[int]:
    several = isinstance(bins, list | tuple | np.ndarray)
    counts = [] if bins is None else bins if several else [bins]
    return [check_integer("bins, or each of them,", count, 2, MAX_BINS) for count in counts]


class BinEngine(ExactEngine):
    """The kernel for one number of bins."""

    def __init__(self, given: KernelParameters, scales: Scales, edges: Any) -> None:
        super().__init__(replace(given, features=True), None)
        self.scales, self.edges = scales, frozen(edges, np.float64)
        self.reads = frozenset({"measurements"})
        self._texts: dict[int, list[str]] = {}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, edges=frozen(state["edges"]))  # Dask may leave them unaligned

    def groups(self, forest: Forest) -> NDArray[np.int32]:
        return forest._groups(self.reads, self.view.ordered)

    def _text(self, code: int) -> str:
        scale, bin_ = divmod(code, self.edges.shape[1] + 1)
        if scale not in self._texts:
            self._texts[scale] = self.scales.texts(scale, self.edges[scale])
        return self._texts[scale][bin_]

    def rounds(self, forest: Forest) -> CutRounds:
        cut = Cut.of(forest, self.scales, self.edges, self.view.depth)
        codes = np.where(cut.codes < 0, -1 - forest.labels[cut.origins], cut.codes)
        used, labels = np.unique(codes, return_inverse=True)
        texts = [forest.symbols[-1 - c] if c < 0 else self._text(c) for c in used.tolist()]
        return CutRounds(cut, texts, labels, self.view)

    def _by_tree(self, cut: Cut, sets: Counts) -> Counts:
        """From the runs' sets. Once normalised, each of a tree's measurements counts alike."""
        offsets, members, weights = sets
        if self.normalize:
            weights /= np.repeat(np.sqrt(row_sums(weights**2, offsets)), np.diff(offsets))
        return offsets[cut.first_runs], members, weights

    def weigh(self, rounds: Any) -> Counts:
        return self._by_tree(rounds.cut, super().weigh(rounds))

    def _counted(self, forest: Forest) -> tuple[NDArray[np.uint64], Counts, Cut]:
        if self.view.depth is None:
            rounds = self.rounds(forest)
            return rounds.keys, rounds.counts(), rounds.cut
        cut = Cut.of(forest, self.scales, self.edges, self.view.depth)
        return *cut.counted_keys(self.view.depth, self.view), cut

    def items(self, forest: Forest) -> Bags:  # type: ignore[override]
        keys, sets, cut = self._counted(forest)
        return Bags(keys, *self._by_tree(cut, self._weighted(sets, lambda: keys)))


class BinnedEngine(CombinedEngine):
    """The weighted sum of the kernel on labels and of one for each number of bins."""

    def __init__(
        self,
        given: KernelParameters,
        labels: SubtreeEngine,
        scales: Scales,
        edges: list[NDArray[np.float64]],
        needs: Needs,
    ) -> None:
        self.labels, self.scales, self.needs = labels, scales, needs
        self.bins = [BinEngine(self.of_parts(given), scales, each) for each in edges]
        weights = [LABELS_SHARE] + [(1 - LABELS_SHARE) / len(edges)] * len(edges)
        super().__init__([labels, *self.bins], weights, False, given.normalize, given.gamma)

    @staticmethod
    def of_parts(given: KernelParameters) -> KernelParameters:
        """Each part is normalised by itself, and a Gaussian is left for their sum."""
        normalize = given.normalize if given.gamma is None else True
        return replace(given, bins=None, normalize=normalize, gamma=None)

    @classmethod
    def fit(cls, given: KernelParameters, labels: SubtreeEngine, training: Forest) -> Self:
        scales = Scales.of(training)
        edges = scales.edges(training, checked_bins(given.bins))
        engine = cls(given, labels, scales, edges, Needs.of(training))
        for part in engine.bins if given.idf else ():
            part.rarity = Rarity.count(training, part._counted)
        return engine

    def learned(self) -> dict[str, Any]:
        parts = [part.learned() | {"edges": part.edges} for part in self.bins]
        own = {"scales": self.scales.learned(), "needs": self.needs.learned(), "bins": parts}
        return self.labels.learned() | own

    @classmethod
    def restore(cls, given: KernelParameters, labels: SubtreeEngine, learned: Any) -> Self:
        scales, parts = Scales.restore(learned["scales"]), learned["bins"]
        edges = [np.asarray(part["edges"], np.float64) for part in parts]
        shapes = [(len(scales), count - 1) for count in checked_bins(given.bins)]
        if not shapes or [each.shape for each in edges] != shapes:
            raise ValueError("the model's edges do not fit its bins")
        engine = cls(given, labels, scales, edges, Needs.restore(learned["needs"]))
        for part, own in zip(engine.bins, parts, strict=True):
            part.rarity = Rarity.restore(own["rarity"]) if given.idf else None
        return engine

    def groups(self, forest: Forest) -> NDArray[np.int32]:
        return forest._groups(self.reads, self.labels.view.ordered)

    def check(self, forest: Forest, training: Forest) -> None:
        self.labels.check(forest, training)
        self.needs.check(forest)
