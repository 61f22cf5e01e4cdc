"""A forest cut up by measurement, so that the work follows the values that are present."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.memory import require_floats
from ktesn.kernels.bins._cutting import bin_codes, count_kept, keep
from ktesn.kernels.bins.edges import BinGroups
from ktesn.trees import Forest
from ktesn.trees.arrays import MAX_NODES, renumber, rows_of_entries
from ktesn.trees.distinct import Counts, count_per_tree
from ktesn.trees.rounds import (
    PatternSpec,
    Rounds,
    count_keys,
    keys_of_rows,
    keys_of_texts,
    round_tags,
)
from ktesn.trees.shape import parent_nodes

# Stored models depend on these. With the tag, a word's bits spell an ordinary float.
COLUMN_FACTOR, WORD_TAG = np.uint64(0x9E3779B97F4A7C15), np.uint64(1 << 61)


class Cut(NamedTuple):
    """For each tree and each of its measurements, a run of nodes in preorder.

    A run holds the nodes that have the measurement, and their ancestors up to `depth` levels above.
    """

    origins: NDArray[np.int32]  # each node's place in the forest
    parents: NDArray[np.int32]  # among these nodes, or -1
    codes: NDArray[np.int64]  # the bin of a node that has a value, and else -1
    words: NDArray[np.uint64]  # a node's bin, or else a hash of its label and of the measurement
    offsets: NDArray[np.int64]  # of the runs
    first_runs: NDArray[np.int64]  # of each tree, and then their number

    @classmethod
    def of(cls, forest: Forest, groups: BinGroups, edges: Any, depth: int | None) -> Self:
        measured, columns, rows = groups.place(forest)
        bins, nodes = bin_codes(measured.numbers, rows, edges), measured.nodes
        runs = measured.owners(forest.offsets) * len(groups.names) + columns
        if len(measured) > 1:
            order = np.argsort(runs, kind="stable")
            runs, bins, nodes = runs[order], bins[order], nodes[order]
        starts = np.flatnonzero(np.diff(runs, prepend=-1, append=-2)).astype(np.int64)
        owners, of_runs = np.divmod(runs[starts[:-1]], len(groups.names))

        parents, reach = parent_nodes(forest.degrees), MAX_NODES - 1 if depth is None else depth
        offsets = count_kept(parents, nodes, starts, reach)
        n_subtrees = int(offsets[-1]) * (1 + (depth or 0))
        require_floats(3 * n_subtrees + 6 * int(offsets[-1]), f"{n_subtrees:,} subtrees of bins")
        if n_subtrees > MAX_NODES:
            raise ValueError(f"the rounds may hold at most {MAX_NODES:,} subtrees of bins")
        origins, has_value, parents = keep(parents, nodes, starts, reach, offsets)

        codes = np.full(len(origins), -1, np.int64)
        codes[has_value] = bins
        words, others = codes.astype(np.uint64), np.flatnonzero(~has_value)
        used, labels = renumber(forest.labels[origins[others]], len(forest.symbols))
        keys = keys_of_texts([forest.symbols[code] for code in used])[labels, 0]
        columns = of_runs[offsets.searchsorted(others, "right") - 1].astype(np.uint64)
        words[others] = (keys + columns * COLUMN_FACTOR) >> np.uint64(3)
        first_runs = owners.searchsorted(np.arange(len(forest) + 1)).astype(np.int64)
        return cls(origins, parents, codes, words | WORD_TAG, offsets, first_runs)

    def counted_keys(self, depth: int, spec: PatternSpec) -> tuple[NDArray[np.uint64], Counts]:
        """The keys of the patterns of bins, and how often each run holds each."""
        each = np.arange(len(self.words), dtype=np.int32)
        nodes = keys_of_rows(self.words[:, np.newaxis], each), each, self.parents, self.offsets
        tags = round_tags(depth + 1)
        keys, counts, offsets = count_keys(*nodes, tags, spec.min_depth, spec.ordered, spec.parents)
        return keys, (offsets, np.arange(len(keys), dtype=np.int32), counts)


class CutRounds(Rounds):
    """The rounds of a cut. Its forest has labels to print, and the words as features to match."""

    def __init__(self, cut: Cut, texts: list[str], labels: NDArray[Any], spec: PatternSpec) -> None:
        # A run may hold one part of a tree below another, so each part is brought together.
        roots = np.where(cut.parents < 0, np.arange(len(labels)), cut.parents)
        while not np.array_equal(roots, higher := roots[roots]):
            roots = higher
        order = np.argsort(roots, kind="stable")
        degrees = np.bincount(cut.parents + 1, minlength=len(labels) + 1)[1:]
        shown = Forest(texts, labels[order], degrees[order])
        super().__init__(shown.replace(features=cut.words[order].view(np.float64)), spec)
        self.shown, self.cut, self._origins = shown, cut, cut.origins[order]

    def counts(self) -> Counts:
        return count_per_tree(
            self.of_node().ravel(), self.bounds[-1], self.cut.offsets * len(self.compared)
        )

    def origins(self) -> NDArray[Any]:
        return self._origins

    def owners(self) -> NDArray[Any]:
        return rows_of_entries(self.cut.offsets[self.cut.first_runs])
