"""A tree as a weighted set of patterns, such as subtrees, of which equal ones match."""

from collections.abc import Callable, Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import check_choice, check_flag, check_integer
from ktesn._utils.constraints import Floats, require
from ktesn._utils.declared import fitted, internal, parameter
from ktesn._utils.keytable import KeyTable
from ktesn._utils.workers import Workers
from ktesn.kernels.base import TreeKernel
from ktesn.kernels.features import lazy_bags
from ktesn.kernels.idf import IDF
from ktesn.kernels.matches import Pairs
from ktesn.kernels.packing import PackedTrees
from ktesn.kernels.parameters import GaussianParameters
from ktesn.kernels.terms import FeaturePart, SubtreeTerm
from ktesn.pairsum import Bags, Items
from ktesn.trees import Forest
from ktesn.trees.distinct import Counts
from ktesn.trees.rounds import Keys, PatternSpec, Rounds, counted_keys

COUNTS: dict[str, Callable[[Any], Floats]] = {"all": np.asarray, "sqrt": np.sqrt, "binary": np.sign}
MAX_DEPTH = 100

Counting = Literal["all", "sqrt", "binary"]


class PatternKernel(GaussianParameters, TreeKernel, kw_only=True):
    """The dot product of two trees' weighted counts of patterns.

    A subclass may change which patterns there are (`spec`, `rounds` and `counted`), or what stands
    for a pattern and how two are compared (`encode`, `gather` and `matching`).
    """

    depth: int | None = parameter(
        None,
        "int or None",
        "Compare subtrees cut 0, 1, ..., depth levels below their roots, and add up these rounds; "
        "at most 100. None compares whole subtrees, as the paper does.",
    )
    min_depth: int = parameter(
        0, "int", "Leave out the rounds before this one. With 1, single labels are not compared."
    )
    ordered: bool = parameter(False, "bool", "Let the order of siblings count.")
    parents: bool = parameter(
        False, "bool", "Let each round also see the node's parent. It needs a depth."
    )
    counts: Counting = parameter(
        "all",
        '"all", "sqrt" or "binary"',
        "How a subtree that a tree holds n times counts: n times, sqrt(n) times or once.",
    )
    idf: bool = parameter(
        False, "bool", "Let a subtree count for more, the fewer training trees hold it."
    )

    idf_: IDF | None = fitted()

    def check_parameters(self) -> None:
        super().check_parameters()
        self.check_gamma()
        check_choice("counts", self.counts, COUNTS)
        for name in "ordered", "parents", "idf":
            check_flag(name, getattr(self, name))
        if self.depth is not None:
            check_integer("depth, unless None,", self.depth, least=0, most=MAX_DEPTH)
        elif self.parents or self.min_depth:
            name = "parents=True" if self.parents else "min_depth"
            raise ValueError(f"{name} needs a depth, such as depth=2")
        check_integer("min_depth", self.min_depth, least=0, most=self.depth or 0)

    def check_state(self) -> None:
        super().check_state()
        require(self.idf == (self.idf_ is not None), "the IDF does not fit the parameters")

    @property
    @internal
    def spec(self) -> PatternSpec:
        """Which pattern starts at each node."""
        return PatternSpec(self.depth, self.parents, self.ordered, min_depth=self.min_depth)

    @property
    def reads_order(self) -> bool:
        return self.spec.reads_order

    @property
    def has_features(self) -> bool:
        return self.gamma is None

    @property
    def has_subtrees(self) -> bool:
        return True

    def learn(self, trees: Forest, y: Any) -> None:
        self.idf_ = IDF.fit(trees, self.counted, self.n_jobs) if self.idf else None

    @internal
    def counted(self, trees: Forest) -> tuple[Keys, Counts]:
        """The keys of the trees' patterns, and how often each tree holds each."""
        return counted_keys(trees, self.spec)

    def _weighted(self, sets: Counts, keys: Callable[[], Keys]) -> Counts:
        """From counts to weights. The keys are computed only if the IDF needs them."""
        offsets, members, counts = sets
        weights = COUNTS[self.counts](counts)
        if self.idf_ is not None:
            weights *= self.idf_.weights(keys()).take(members)
        return offsets, members, weights

    def items(self, trees: Forest) -> Items:
        return lazy_bags(trees, self._bags)

    def _bags(self, trees: Forest) -> Bags:
        keys, sets = self.counted(trees)
        return Bags(keys, *self._weighted(sets, lambda: keys))

    # Explanations need to know which node has which pattern, so they take these slower steps.

    @internal
    def rounds(self, trees: Forest) -> Rounds:
        """The distinct patterns of each round, and the nodes at which they start."""
        return Rounds(trees, self.spec)

    @internal
    def weigh(self, rounds: Rounds) -> Counts:
        """Each tree's patterns, and the weight of each."""
        return self._weighted(rounds.counts(), lambda: rounds.keys)

    @internal
    def encode(self, rounds: Rounds) -> NDArray[Any]:
        """A row for each pattern of each round: its hash key, or a reservoir's state."""
        return rounds.keys

    @internal
    def gather(self, rounds: Rounds, codes: NDArray[Any], sets: Counts) -> Items:
        """An item for each weighted set of patterns. `codes` has a row for each pattern."""
        return Bags(codes, *sets)

    @internal
    def matching(self, round_: int, left: NDArray[Any], right: NDArray[Any]) -> Iterator[Pairs]:
        """Which of one round's encoded patterns match, a bounded block at a time."""
        partners = KeyTable(right).find(left)
        yield np.flatnonzero(partners >= 0), partners[partners >= 0], np.ones(1)

    def _unnormalised_features(self, trees: Forest) -> list[FeaturePart]:
        items: Any = self.items(trees)
        return [FeaturePart(self, trees, items.whole, np.ones(len(trees)))]

    def _unnormalised_terms(
        self, rows: Forest, columns: PackedTrees, workers: Workers
    ) -> list[SubtreeTerm]:
        return [SubtreeTerm(self, rows, columns, np.ones((len(rows), len(columns.trees))))]
