"""KTESN sees a tree as a weighted set of subtrees. With epsilon = 0, only equal ones match."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn._utils._table import KeyTable
from ktesn._utils.checks import check_choice, check_flag, check_integer
from ktesn._utils.workers import Workers
from ktesn.engine.base import Engine, PackedOnce, Term
from ktesn.engine.parameters import KernelParameters
from ktesn.engine.rarity import Rarity
from ktesn.pairsum import Bags, Items
from ktesn.trees import Forest
from ktesn.trees.rounds import Rounds, View, counted_keys, groups_by_key
from ktesn.trees.sharing import Counts

COUNTS: dict[str, Callable[[Any], NDArray[np.float64]]] = {
    "all": np.asarray,
    "sqrt": np.sqrt,
    "binary": np.sign,
}
MAX_DEPTH = 100

Pairs = tuple[NDArray[Any], NDArray[Any], NDArray[np.float64]]  # left, right and their weight


def view_of(given: KernelParameters) -> View:
    depth = given.depth
    if depth is not None:
        depth = check_integer("depth, unless None,", depth, least=0, most=MAX_DEPTH)
    parents = check_flag("parents", given.parents)
    if parents and depth is None:
        raise ValueError("parents=True needs a depth, such as depth=2")
    ordered, features = check_flag("ordered", given.ordered), check_flag("features", given.features)
    return View(depth, parents, ordered, features)


def within(sets: Counts, span: slice) -> Counts:
    """The sets, with only those members that lie in the span."""
    offsets, members, weights = sets
    kept = np.flatnonzero((span.start <= members) & (members < span.stop))
    return kept.searchsorted(offsets).astype(np.int64), members[kept], weights[kept]


class SubtreeEngine(Engine):
    """A subclass says what stands for a subtree, its code, and how sets of codes are compared."""

    has_subtrees = True
    reservoir: Any = None

    def __init__(self, given: KernelParameters, rarity: Rarity | None) -> None:
        super().__init__(given.normalize, given.gamma)
        self.view, self.rarity = view_of(given), rarity
        self.radii = [0.0] * (1 + (self.view.depth or 0))  # epsilon, for each round
        self.counts = check_choice("counts", given.counts, COUNTS)
        self.reads = frozenset({"features", "labelled"} if self.view.features else ())

    @property
    def labels(self) -> "SubtreeEngine":
        """The part of a KTESN that reads no measurements."""
        return self

    def groups(self, forest: Forest) -> NDArray[np.int32]:
        return forest._only(self.reads).groups(ordered=self.view.ordered)

    def rounds(self, forest: Forest) -> Rounds:
        return Rounds(forest, self.view)

    def _plain_terms(self, rows: Forest, columns: PackedOnce, workers: Workers) -> list[Term]:
        return [Term(self, rows, columns, np.ones((len(rows), len(columns.trees))))]

    @abstractmethod
    def matching(self, round_: int, left: NDArray[Any], right: NDArray[Any]) -> Iterator[Pairs]:
        """The codes that match, a bounded block at a time."""

    @abstractmethod
    def encode(self, rounds: Rounds) -> NDArray[Any]:
        """A row for each subtree of each round."""

    @abstractmethod
    def gather(self, rounds: Rounds, codes: NDArray[Any], sets: Counts) -> Items:
        """An item for each weighted set of subtrees."""

    def _weighted(self, sets: Counts, keys: Callable[[], NDArray[np.uint64]]) -> Counts:
        offsets, members, counts = sets
        weights = COUNTS[self.counts](counts)
        if self.rarity is not None:
            weights *= self.rarity.weights(keys())[members]
        return offsets, members, weights

    def weigh(self, rounds: Rounds) -> Counts:
        """Each tree's subtrees, and how much each counts."""
        return self._weighted(rounds.counts(), lambda: rounds.keys)

    def items(self, forest: Forest, first_round: int = 0) -> Items:
        """The items, without any rounds before the given one."""
        rounds = self.rounds(forest)
        sets = self.weigh(rounds)
        if first_round:
            sets = within(sets, slice(rounds.bounds[first_round], rounds.bounds[-1]))
        return self.gather(rounds, self.encode(rounds), sets)

    def learned(self) -> dict[str, Any]:
        """What a model file must hold besides the parameters."""
        return {} if self.rarity is None else {"rarity": self.rarity.learned()}


class ExactEngine(SubtreeEngine):
    def __init__(self, given: KernelParameters, rarity: Rarity | None) -> None:
        super().__init__(given, rarity)
        self.has_features = self.gamma is None

    def matching(self, round_: int, left: NDArray[Any], right: NDArray[Any]) -> Iterator[Pairs]:
        partners = KeyTable(right).find(left)
        yield np.flatnonzero(partners >= 0), partners[partners >= 0], np.ones(1)

    def groups(self, forest: Forest) -> NDArray[np.int32]:
        return groups_by_key(forest, self.view)

    def encode(self, rounds: Rounds) -> NDArray[np.uint64]:
        return rounds.keys

    def gather(self, rounds: Rounds, codes: NDArray[np.uint64], sets: Counts) -> Bags:
        return Bags(codes, *sets)

    def items(self, forest: Forest, first_round: int = 0) -> Bags:
        keys, sets = counted_keys(forest, self.view, first_round)
        return Bags(keys, *self._weighted(sets, lambda: keys))
