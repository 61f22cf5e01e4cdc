"""How much the two trees of each pair share, and what is left of them."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ktesn._utils.checks import LARGEST
from ktesn._utils.stored import stored_array
from ktesn.engine.rarity import Rarity
from ktesn.pairsum.tiling import first_places, scales_of
from ktesn.reservoir.label_vectors import vectors_of
from ktesn.trees import Forest
from ktesn.trees.arrays import spans
from ktesn.trees.rounds import Rounds, View, counted_keys, groups_by_key

SHARED = "<shared>"
RARE = np.log(50)  # the rarity of a label that one tree in fifty holds
LEAST_SPREAD = 0.05  # of an overlap, so that one that never varied does not rule
SAMPLE = 4096  # pairs from which the spreads come

Array = NDArray[np.float64]


class Compared(NamedTuple):
    """Each field has the pairs' first trees, and then their second trees."""

    overlaps: Array  # of the shape (2, pairs, numbers)
    marked: list[Forest]  # with SHARED for each leaf or rare label that the other tree holds too
    rests: Array  # the direction of the vectors that the other tree misses; (2, pairs, length)


def _distinct(first: Forest, second: Forest) -> tuple[Forest, NDArray[np.int32]]:
    """The distinct trees, and which of them stand first and second."""
    both = first._only(())._replace(reading=None) + second._only(())._replace(reading=None)
    which = groups_by_key(both, View(None, parents=False, ordered=True))
    return both[first_places(which)], which.reshape(2, -1)


def _alike(first: Forest, second: Forest) -> list[Forest]:
    """One kernel serves both sides, so it cannot read rows whose lengths differ between them."""
    sides = [first, second]
    for name in "features", "vectors":
        rows = [getattr(side, name) for side in sides]
        if len({each.shape[1] if isinstance(each, np.ndarray) else None for each in rows}) > 1:
            sides = [side._replace(**{name: None}) for side in sides]
    return sides


def _unit_rows(rows: Array) -> Array:
    return rows * scales_of(np.einsum("...i,...i", rows, rows).ravel()).reshape(*rows.shape[:-1], 1)


def _share(part: Array, whole: Array) -> Array:
    return np.divide(part, whole, out=np.zeros_like(part), where=whole > 0)


class _Held:
    """What each distinct tree holds: a column for each subtree at an inner node, and then one for
    each label at a leaf."""

    def __init__(self, first: Forest, second: Forest, view: View, rarity: Rarity) -> None:
        self.sides = _alike(first, second)
        self.trees, self.which = _distinct(first, second)
        self.rounds, self.leaves = Rounds(self.trees, view), self.trees.degrees == 0
        self.n_subtrees, n_labels = self.rounds.bounds[-1], self.rounds.bounds[1]
        of_node, owners = self.rounds.of_node(), self.rounds.owners()
        self.own = of_node[:, 0] + self.n_subtrees * self.leaves  # the column of a node's label
        rows = np.append(owners, np.repeat(owners[~self.leaves], len(self.rounds) - 1))
        entries = np.ones(len(rows)), (rows, np.append(self.own, of_node[~self.leaves, 1:]))
        self.counts = csr_array(entries, (len(self.trees), self.n_subtrees + n_labels))
        self.rarity = np.resize(rarity.weights(self.rounds.keys) - 1, self.counts.shape[1])
        self.kinds = np.searchsorted(self.rounds.bounds[1:], np.arange(len(self.rarity)), "right")

    def overlaps(self) -> list[Array]:
        """The sizes; the shares, plain and by rarity; and the leaves that are shared, and not."""
        count, columns = len(self.rarity), np.append(self.kinds, self.kinds + self.kinds[-1] + 1)
        rows = np.tile(np.arange(count), 2)
        weights = csr_array((np.append(np.ones(count), self.rarity), (rows, columns)))
        first, second = (self.counts[trees] for trees in self.which)
        parts = first * (second > 0), second * (first > 0)
        shared = np.array([(part @ weights).toarray() for part in parts])
        whole = (self.counts @ weights).toarray()[self.which]
        leaves = shared[..., -1:], abs(whole - shared)[..., -1:]
        sizes = np.log(self.trees.sizes[self.which, np.newaxis])
        return [sizes, _share(shared, whole), *map(np.sqrt, leaves)]

    def marked(self) -> list[Forest]:
        forests, telling = [], self.leaves | (self.rarity[self.own] > RARE)
        for side, mine, theirs in zip(self.sides, self.which, self.which[::-1], strict=True):
            nodes = spans(self.trees.offsets[mine], side.sizes)
            shared = self.counts[np.repeat(theirs, side.sizes), self.own[nodes]] > 0
            labels = np.where(shared & telling[nodes], len(side.symbols), side.labels)
            changes = {"symbols": [*side.symbols, SHARED], "labels": labels}
            forests.append(Forest._from_fields(side._fields() | changes))
        return forests


def _soft_overlaps(words: list[Any], rarity: Array, vectors: Array) -> tuple[Array, Array]:
    """How much of each tree the other's labels miss, how the two agree, and the rests.

    `words` counts each side's labels that have vectors, a row a pair.
    """
    missed = [side.copy() for side in words]
    parts = (np.split(a, s.indptr[1:-1]) for s in missed for a in (s.indices, s.data))
    for first, of_first, second, of_second in zip(*parts, strict=True):
        cosines = vectors[first] @ vectors[second].T
        cosines[first[:, np.newaxis] == second] = 1  # exactly, or rounding would be a direction
        of_first *= 1 - cosines.max(axis=1, initial=0)
        of_second *= 1 - cosines.max(axis=0, initial=0)
    lost, whole = (np.array([side @ rarity for side in sides]) for sides in (missed, words))
    rests = _unit_rows(np.array([side @ vectors for side in missed]))
    sums = _unit_rows(np.array([side @ (rarity[:, np.newaxis] * vectors) for side in words]))
    agreements = ([np.einsum("ij,ij->i", *sides)] * 2 for sides in (sums, rests))
    return np.stack([_share(lost, whole), np.sqrt(abs(lost)), *agreements], axis=-1), rests


@dataclass(frozen=True, eq=False)
class Overlaps:
    """Subtrees, their rarity and their vectors are found once for each distinct tree."""

    view: View
    label_vectors: Any
    rarity: Rarity
    centre: Array  # of the training labels' vectors; empty if they have none
    means: Array | float = 0
    spreads: Array | float = 1

    @classmethod
    def fit(
        cls, first: Forest, second: Forest, view: View, label_vectors: Any, symmetric: bool
    ) -> Self:
        trees = _distinct(first, second)[0]
        labels = [] if label_vectors is None else sorted(trees._used_labels()[0])
        vectors = vectors_of(label_vectors, labels)[1]
        centre = vectors.sum(axis=0) / max(1, len(vectors))
        rarity = Rarity.count(trees, partial(counted_keys, view=view))
        raw = cls(view, label_vectors, rarity, centre)
        some = slice(None, None, 1 + len(first) // SAMPLE)
        overlaps = raw.compare(first[some], second[some]).overlaps
        if symmetric:
            overlaps = np.concatenate([overlaps, overlaps[::-1]], axis=1)
        spreads = np.maximum(overlaps.std(axis=1, keepdims=True), LEAST_SPREAD)
        return replace(raw, means=overlaps.mean(axis=1, keepdims=True), spreads=spreads)

    def learned(self) -> dict[str, Any]:
        arrays = {"centre": self.centre, "means": self.means, "spreads": self.spreads}
        return arrays | {"rarity": self.rarity.learned()}

    @classmethod
    def restore(cls, learned: dict[str, Any], view: View, label_vectors: Any) -> Self:
        centre = stored_array(learned, "centre", (None,), -LARGEST, LARGEST)
        if len(centre) and label_vectors is None:
            raise ValueError("the model lacks its label vectors")
        shape = 2, 1, 7 + 2 * (view.depth or 0) + 4 * bool(len(centre))
        means = stored_array(learned, "means", shape, -LARGEST, LARGEST)
        spreads = stored_array(learned, "spreads", shape, LEAST_SPREAD)
        return cls(view, label_vectors, Rarity.restore(learned["rarity"]), centre, means, spreads)

    def marked(self, first: Forest, second: Forest) -> list[Forest]:
        return _Held(first, second, self.view, self.rarity).marked()

    def compare(self, first: Forest, second: Forest) -> Compared:
        held = _Held(first, second, self.view, self.rarity)
        overlaps, rests = held.overlaps(), np.empty((2, len(first), 0))
        if len(self.centre):
            covered, vectors = self._vectors(held.rounds)
            words = held.counts[:, covered] + held.counts[:, held.n_subtrees + covered]
            sides = [words[trees] for trees in held.which]
            soft, rests = _soft_overlaps(sides, held.rarity[covered], vectors)
            overlaps.append(soft)
        standard = (np.concatenate(overlaps, axis=-1) - self.means) / self.spreads
        return Compared(standard, held.marked(), rests)

    def _vectors(self, rounds: Rounds) -> tuple[NDArray[np.intp], Array]:
        """Which of the first round's labels have a vector, and its direction from the centre."""
        symbols, codes = rounds.forest.symbols, rounds.forest.labels[rounds.each[0].example]
        covered, vectors = vectors_of(self.label_vectors, [symbols[code] for code in codes])
        if covered and vectors.shape[1] != len(self.centre):
            raise ValueError(
                f"label_vectors gives {vectors.shape[1]} numbers, but gave the training trees "
                f"{len(self.centre)}"
            )
        vectors = vectors.reshape(-1, len(self.centre)) - self.centre
        return np.array(covered, np.intp), _unit_rows(vectors)
