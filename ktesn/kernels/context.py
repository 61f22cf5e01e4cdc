"""Kernels on `Nodes`: exact matches of the patterns, or of the binned numbers, around each node."""

import warnings
from bisect import bisect
from collections.abc import Callable, Sequence
from functools import cached_property
from math import prod
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import check_choice, check_integer
from ktesn._utils.constraints import Between, Floats, require
from ktesn._utils.declared import fitted, parameter
from ktesn._utils.keytable import KeyTable
from ktesn.kernels.bins import checked_bins
from ktesn.kernels.patterns import PatternKernel
from ktesn.kernels.profile.relevance import shuffled
from ktesn.nodes import InContext, Nodes
from ktesn.nodes.patterns import described
from ktesn.nodes.views import OF_NUMBERS, OF_PAIRS, OF_PATTERNS, context_of, measurement_of
from ktesn.pairsum.ranks import TOP, QuantileTransform
from ktesn.trees import Dataset, Forest, Tree
from ktesn.trees.distinct import Counts, count_per_tree
from ktesn.trees.rounds import Keys, PatternSpec, Rounds, keys_of_rows, keys_of_texts

SAMPLE = 2**13  # examples, from which the quantiles come
KINDS = {0: "whole trees", 1: "single nodes", 2: "pairs of nodes"}


class ContextRounds(Rounds):
    """The patterns of some contexts as one round, in which each node of each pattern is a node.

    `owners` and `keys` have an entry for each occurrence of a pattern, and `nodes` a row. `shown`
    makes a tree to print of an occurrence.
    """

    def __init__(
        self, examples: Nodes, owners: Any, keys: Keys, nodes: Any, shown: Callable[[int], Tree]
    ) -> None:
        table, order = KeyTable(), np.argsort(owners, kind="stable")
        numbers, owners, nodes = table.add(keys)[order], owners[order], nodes[order]
        firsts = np.atleast_2d(examples.places.T)[0]
        # That a node lacks a parent or a sibling is a fact about that node.
        nodes[:, 0] = np.where((nodes < 0).all(axis=1), firsts[owners], nodes[:, 0])
        rows = np.nonzero(nodes >= 0)[0]
        self._origins = nodes[nodes >= 0] - examples.links.roots(firsts)[owners[rows]]
        self._occurrences, self._shown = order[rows], shown
        starts = owners.searchsorted(np.arange(len(examples) + 1)).astype(np.int64)
        self._counts = count_per_tree(numbers, table.count, starts)

        self.keys = table.to_array()
        degrees = (np.diff(owners[rows], append=-1) == 0).astype(np.int32)
        chains = Forest([key.tobytes().hex() for key in self.keys], numbers[rows], degrees)
        super().__init__(chains, PatternSpec(0, parents=False, ordered=False))

    def counts(self) -> Counts:
        return self._counts

    def origins(self) -> NDArray[Any]:
        return self._origins

    def subtree(self, node: int, round_: int) -> Tree:
        return self._shown(int(self._occurrences[node]))


class _OfNodes(PatternKernel):
    """A part of the default kernel of `Nodes`."""

    ends_: Annotated[int, Between(1, 2)] = fitted()

    @property
    def _needs_pairs(self) -> bool:
        return any(context_of(view) in OF_PAIRS for view in self.views_read)

    @property
    def columns_read(self) -> frozenset[str]:
        return frozenset()  # the contexts hold all that it reads

    def check_kind(self, trees: Dataset) -> None:
        wanted = getattr(self, "ends_", 2 if self._needs_pairs else max(1, trees.n_ends))
        if trees.n_ends != wanted:
            shape = "(n, 2)" if wanted == 2 else "(n,)"
            raise ValueError(
                f"this takes {KINDS[wanted]}, not {KINDS[trees.n_ends]}; pass "
                f"ktesn.Nodes(forest, at), with places of the shape {shape}"
            )

    def check_state(self) -> None:
        super().check_state()
        require(self.ends_ == 2 or not self._needs_pairs, "a context needs pairs")

    def learn(self, trees: Any, y: Any) -> None:
        self.ends_ = trees.n_ends
        super().learn(trees, y)


class ContextPatterns(_OfNodes):
    """The patterns of labels in one view of `nodes.patterns`."""

    view: str = parameter("subtree", "str", "The view's name.")

    def check_parameters(self) -> None:
        super().check_parameters()
        check_choice("context", context_of(self.view), OF_PATTERNS)

    @property
    def views_read(self) -> frozenset[str]:
        return frozenset({self.view})

    def counted(self, trees: Any) -> tuple[Keys, Counts]:
        return trees.patterns(self.view)

    def rounds(self, trees: Any) -> Rounds:
        listed = trees.listed(self.view)
        starts = np.cumsum([0, *(len(each.owners) for each in listed)]).tolist()
        nodes = np.full((starts[-1], max(each.nodes.shape[1] for each in listed)), -1)
        for start, each in zip(starts, listed, strict=False):
            nodes[start : start + len(each.nodes), : each.nodes.shape[1]] = each.nodes

        def shown(occurrence: int) -> Tree:
            kind = bisect(starts, occurrence) - 1
            return listed[kind].as_tree(trees.links, occurrence - starts[kind])

        owners = np.concatenate([each.owners for each in listed])
        keys = np.concatenate([each.keys(trees.links) for each in listed])
        return ContextRounds(trees, owners, keys, nodes, shown)


class ContextBins(_OfNodes):
    """The numbers in some views of `nodes.numbers`, each cut at the training nodes' quantiles."""

    views: Sequence[str] = parameter(("shape",), "several str", "The views' names.")
    bins: Sequence[int] = parameter((8,), "several int", "Each number is cut in all these ways.")

    ranking_: QuantileTransform = fitted()
    usual_: list[str] = fitted()  # the measurements that it reads and every training tree has

    def check_parameters(self) -> None:
        super().check_parameters()
        check_integer("the number of views", len(self.views))
        check_integer("the number of ways to cut", len(checked_bins(self.bins)))
        for view in self.views:
            check_choice("context", context_of(view), OF_NUMBERS)

    @property
    def views_read(self) -> frozenset[str]:
        return frozenset(self.views)

    def _table(self, trees: InContext) -> Floats:
        return np.hstack([trees.numbers(view) for view in self.views])

    def learn(self, trees: Any, y: Any) -> None:
        self.ranking_ = QuantileTransform.fit(self._table(trees[shuffled(len(trees))[:SAMPLE]]).T)
        own = {measurement_of(view) for view in self.views if context_of(view) == "own"}
        self.usual_ = sorted(own & trees.usual_measurements()) if own else []
        super().learn(trees, y)

    def check_input(self, trees: Any) -> None:
        if absent := len(trees) and set(self.usual_) - trees.measurement_names():
            warnings.warn(
                f"these trees lack the measurement {min(absent)!r}, which the training trees "
                "have; it counts as a gap",
                stacklevel=2,
            )

    @property
    def _bins_shape(self) -> tuple[int, int, int]:
        """The ways to cut, the columns, and the bins of each, of which the last is for a gap."""
        return len(self.bins), len(self.ranking_.quantiles), max(self.bins) + 1

    def _binned(self, trees: InContext) -> NDArray[np.int32]:
        """For each example its bins, as flat indices into `_bins_shape`."""
        table, (n_ways, n_columns, width) = self._table(trees), self._bins_shape
        require(table.shape[1] == n_columns, "each number needs its quantiles")
        ranks, gaps = self.ranking_.in_bytes(table).astype(np.int32), np.isnan(table)
        bins = [np.where(gaps, width - 1, ranks * count // (TOP + 1)) for count in self.bins]
        return (np.hstack(bins) + width * np.arange(n_ways * n_columns)).astype(np.int32)

    @cached_property
    def _keys(self) -> Keys:
        indices = np.arange(prod(self._bins_shape), dtype=np.int32)
        of_views = keys_of_texts(["\n".join(self.views)])
        return keys_of_rows(indices.astype(np.uint64)[:, np.newaxis], indices) ^ of_views

    def counted(self, trees: Any) -> tuple[Keys, Counts]:
        bins = self._binned(trees)
        offsets = np.arange(len(bins) + 1, dtype=np.int64) * bins.shape[1]
        return self._keys, (offsets, bins.ravel(), np.ones(bins.size))

    def rounds(self, trees: Any) -> Rounds:
        columns = [column for view in self.views for column in trees.listed(view)]
        bins = self._binned(trees)

        def shown(occurrence: int) -> Tree:
            way, column, bin_ = map(int, np.unravel_index(bins.flat[occurrence], self._bins_shape))
            values = _range_of(self.ranking_.quantiles[column], bin_, self.bins[way])
            return described(columns[column].name, [Tree(values)])

        owners = np.repeat(np.arange(len(trees)), bins.shape[1])
        nodes = np.column_stack([column.nodes for column in columns] * len(self.bins))
        return ContextRounds(trees, owners, self._keys[bins.ravel()], nodes.reshape(-1, 1), shown)


def _range_of(quantiles: Floats, bin_: int, n_bins: int) -> str:
    """A bin in words, to the nearest quantiles."""
    if bin_ >= n_bins:
        return "none"
    low, high = np.quantile(quantiles, [bin_ / n_bins, (bin_ + 1) / n_bins], method="nearest")
    return f"{low:.3g}" if low == high else f"{low:.3g}..{high:.3g}"
