"""How much the two trees of each pair have in common, and the trees with that marked."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import LARGEST
from ktesn._utils.constraints import Between, Floats, Shape, require
from ktesn._utils.declared import Declared
from ktesn.kernels.idf import IDF
from ktesn.kernels.patterns import MAX_DEPTH
from ktesn.pairsum.tiling import first_places, scales_of
from ktesn.reservoir.label_vectors import check_label_vectors, vectors_of
from ktesn.trees import Forest
from ktesn.trees.arrays import spans
from ktesn.trees.rounds import PatternSpec, Rounds, counted_keys, groups_by_key

SHARED = "<shared>"
RARE = np.log(50)  # the IDF of a label that one tree in fifty holds
LEAST_SPREAD = 0.05  # of an overlap, so that one that never varied does not rule
SAMPLE = 4096  # pairs from which the spreads come


class Compared(NamedTuple):
    """Each field has the pairs' first trees, and then their second trees."""

    overlaps: Floats  # of the shape (2, pairs, numbers)
    marked: list[Forest]  # with SHARED for each leaf or rare label that the other tree holds too
    unmatched: Floats  # the direction of the vectors that the other tree misses; (2, pairs, length)


def _distinct(first: Forest, second: Forest) -> tuple[Forest, NDArray[np.int32]]:
    """The distinct trees, and which of them stand first and second."""
    first, second = (side.keep_columns(()).replace(reading=None) for side in (first, second))
    both = first + second
    which = groups_by_key(both, ordered=True)
    return both[first_places(which)], which.reshape(2, -1)


def with_common_columns(first: Forest, second: Forest) -> list[Forest]:
    """The two sides without features or vectors that differ in length, as one kernel reads both."""
    sides = [first, second]
    for name in "features", "vectors":
        rows = [getattr(side, name) for side in sides]
        if len({each.shape[1] if isinstance(each, np.ndarray) else None for each in rows}) > 1:
            sides = [side.replace(**{name: None}) for side in sides]
    return sides


def _unit_rows(rows: Floats) -> Floats:
    return rows * scales_of(np.einsum("...i,...i", rows, rows).ravel()).reshape(*rows.shape[:-1], 1)


def _fraction(part: Floats, whole: Floats) -> Floats:
    return np.divide(part, whole, out=np.zeros_like(part), where=whole > 0)


class _Contents:
    """What each distinct tree holds: a column for each subtree at an inner node, and then one for
    each label at a leaf."""

    def __init__(self, first: Forest, second: Forest, spec: PatternSpec, idf: IDF) -> None:
        from scipy.sparse import csr_array

        self.sides = with_common_columns(first, second)
        self.trees, self.which = _distinct(first, second)
        self.rounds, self.leaves = Rounds(self.trees, spec), self.trees.degrees == 0
        self.n_subtrees, n_labels = self.rounds.bounds[-1], self.rounds.bounds[1]
        of_node, owners = self.rounds.of_node(), self.rounds.owners()
        self.own = of_node[:, 0] + self.n_subtrees * self.leaves  # the column of a node's label
        rows = np.append(owners, np.repeat(owners[~self.leaves], len(self.rounds) - 1))
        entries = np.ones(len(rows)), (rows, np.append(self.own, of_node[~self.leaves, 1:]))
        self.counts = csr_array(entries, (len(self.trees), self.n_subtrees + n_labels))
        self.idf = np.resize(idf.weights(self.rounds.keys) - 1, self.counts.shape[1])
        self.kinds = np.searchsorted(self.rounds.bounds[1:], np.arange(len(self.idf)), "right")

    def overlaps(self) -> list[Floats]:
        """For each side: its size, the fractions that the other holds too, with and without IDF,
        and the IDF of its leaves that the other holds and lacks."""
        from scipy.sparse import csr_array

        count, columns = len(self.idf), np.append(self.kinds, self.kinds + self.kinds[-1] + 1)
        rows = np.tile(np.arange(count), 2)
        weights = csr_array((np.append(np.ones(count), self.idf), (rows, columns)))
        first, second = (self.counts[trees] for trees in self.which)
        parts = first * (second > 0), second * (first > 0)
        shared = np.array([(part @ weights).toarray() for part in parts])
        whole = (self.counts @ weights).toarray()[self.which]
        leaves = shared[..., -1:], abs(whole - shared)[..., -1:]
        sizes = np.log(self.trees.sizes[self.which, np.newaxis])
        return [sizes, _fraction(shared, whole), *map(np.sqrt, leaves)]

    def marked(self) -> list[Forest]:
        forests, informative = [], self.leaves | (self.idf[self.own] > RARE)
        for side, mine, theirs in zip(self.sides, self.which, self.which[::-1], strict=True):
            nodes = spans(self.trees.offsets[mine], side.sizes)
            shared = self.counts[np.repeat(theirs, side.sizes), self.own[nodes]] > 0
            labels = np.where(shared & informative[nodes], len(side.symbols), side.labels)
            changes: dict[str, Any] = {"symbols": [*side.symbols, SHARED], "labels": labels}
            forests.append(Forest(**side.as_arguments() | changes))
        return forests


def _soft_overlaps(words: list[Any], idf: Floats, vectors: Floats) -> tuple[Floats, Floats]:
    """The overlaps by label vectors, and the direction of each tree's unmatched vectors.

    The overlaps say how much of each tree the other's labels miss, and how the two trees' vectors
    agree. `words` has a sparse matrix for each side, which counts each pair's labels in a row.
    """
    missed = [side.copy() for side in words]
    parts = (np.split(a, s.indptr[1:-1]) for s in missed for a in (s.indices, s.data))
    for first, of_first, second, of_second in zip(*parts, strict=True):
        cosines = vectors[first] @ vectors[second].T
        cosines[first[:, np.newaxis] == second] = 1  # exactly, or rounding would be a direction
        of_first *= 1 - cosines.max(axis=1, initial=0)
        of_second *= 1 - cosines.max(axis=0, initial=0)
    lost, whole = (np.array([side @ idf for side in sides]) for sides in (missed, words))
    unmatched = _unit_rows(np.array([side @ vectors for side in missed]))
    sums = _unit_rows(np.array([side @ (idf[:, np.newaxis] * vectors) for side in words]))
    agreements = ([np.einsum("ij,ij->i", *sides)] * 2 for sides in (sums, unmatched))
    return np.stack([_fraction(lost, whole), np.sqrt(abs(lost)), *agreements], axis=-1), unmatched


class Overlaps(Declared):
    """Measures pairs of trees. Subtrees, IDF and vectors are found once for each distinct tree."""

    depth: Annotated[int, Between(0, MAX_DEPTH)]
    ordered: bool
    label_vectors: Any
    idf: IDF
    # The mean of the training labels' vectors; empty if they have none.
    centre: Annotated[Floats, Shape(None), Between(-LARGEST, LARGEST)]
    # Of each overlap among the training pairs, by which it is standardised.
    means: Annotated[Floats, Shape(2, 1, "n_overlaps"), Between(-LARGEST, LARGEST)]
    spreads: Annotated[Floats, Shape(2, 1, "n_overlaps"), Between(LEAST_SPREAD)]

    @classmethod
    def fit(
        cls,
        first: Forest,
        second: Forest,
        depth: int,
        ordered: bool,
        label_vectors: Any,
        symmetric: bool,
    ) -> Self:
        trees = _distinct(first, second)[0]
        labels = [] if label_vectors is None else sorted(trees.used_labels()[0])
        vectors = vectors_of(label_vectors, labels)[1]
        centre = vectors.sum(axis=0) / max(1, len(vectors))
        idf = IDF.fit(trees, partial(counted_keys, spec=PatternSpec(depth, False, ordered)))
        raw = cls(depth, ordered, label_vectors, idf, centre, np.zeros(1), np.ones(1))
        some = slice(None, None, 1 + len(first) // SAMPLE)
        overlaps = raw.compare(first[some], second[some]).overlaps
        if symmetric:
            overlaps = np.concatenate([overlaps, overlaps[::-1]], axis=1)
        spreads = np.maximum(overlaps.std(axis=1, keepdims=True), LEAST_SPREAD)
        return replace(raw, means=overlaps.mean(axis=1, keepdims=True), spreads=spreads)

    @property
    def n_overlaps(self) -> int:
        return 7 + 2 * self.depth + (4 if len(self.centre) else 0)

    @property
    def spec(self) -> PatternSpec:
        return PatternSpec(self.depth, False, self.ordered, features=False)

    def check_state(self) -> None:
        has_vectors = check_label_vectors(self.label_vectors) is not None
        require(has_vectors or not len(self.centre), "the model lacks its label vectors")

    def marked(self, first: Forest, second: Forest) -> list[Forest]:
        return _Contents(first, second, self.spec, self.idf).marked()

    def compare(self, first: Forest, second: Forest) -> Compared:
        contents = _Contents(first, second, self.spec, self.idf)
        overlaps, unmatched = contents.overlaps(), np.empty((2, len(first), 0))
        if len(self.centre):
            covered, vectors = self._vectors(contents.rounds)
            words = contents.counts[:, covered] + contents.counts[:, contents.n_subtrees + covered]
            sides = [words[trees] for trees in contents.which]
            soft, unmatched = _soft_overlaps(sides, contents.idf[covered], vectors)
            overlaps.append(soft)
        standard = (np.concatenate(overlaps, axis=-1) - self.means) / self.spreads
        return Compared(standard, contents.marked(), unmatched)

    def _vectors(self, rounds: Rounds) -> tuple[NDArray[np.intp], Floats]:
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
