"""Trained support vector machines, and how their values become classes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array

from ktesn._utils.workers import Workers
from ktesn.learn.svm import _svm
from ktesn.pairsum import instruction_set

STRIP = 32  # the most rows that the native code takes together
TASK_COST = 5e8
GATHER_COST = 10


class Verdict(NamedTuple):
    """What machines say of some trees."""

    classes: NDArray[Any]
    predictions: NDArray[Any]
    scores: NDArray[np.float64]  # as scikit-learn's: one for each class, or just one for two

    @classmethod
    def of_scores(cls, classes: NDArray[Any], scores: NDArray[np.float64]) -> "Verdict":
        """From a column for each class, or from one that is positive for the second of two."""
        if len(classes) == 2:
            return cls(classes, classes[(scores[:, 0] > 0).astype(int)], scores[:, 0])
        return cls(classes, classes[scores.argmax(axis=1)], scores)


@dataclass(frozen=True)
class Machines:
    """Decision values are ``gram @ weights + intercepts``, a column a machine.

    Two classes have one machine, positive for the second. Otherwise there is one for each class,
    or if `pairwise` one for each pair (0, 1), (0, 2), ..., positive for the first of the pair.
    """

    classes: NDArray[Any]
    weights: csc_array  # a row for each training row
    intercepts: NDArray[np.float64]
    pairwise: bool
    iterations: NDArray[np.int64]

    def pairs(self) -> tuple[Any, Any]:
        """Which class each machine favours when positive, and when not; sparse and one-hot."""
        n_classes = len(self.classes)
        one_hot = csr_array(np.eye(n_classes))
        first, second = np.triu_indices(n_classes, 1)
        return one_hot[first], one_hot[second]

    def _tallies(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """If pairwise, each class's votes and then each one's margin; else the values."""
        if not self.pairwise:
            return values
        first, second = self.pairs()
        return np.hstack([(values > 0) @ first + (values <= 0) @ second, values @ (first - second)])

    def _verdict(self, tallies: NDArray[np.float64]) -> Verdict:
        """As in LIBSVM, a tie of votes goes to the first class."""
        if not self.pairwise:
            return Verdict.of_scores(self.classes, tallies)
        votes, margins = np.hsplit(tallies, 2)
        scores = votes + margins / (3 * (np.abs(margins) + 1))  # never turns a vote
        return Verdict(self.classes, self.classes[votes.argmax(axis=1)], scores)

    def verdict(self, values: NDArray[np.float64]) -> Verdict:
        return self._verdict(self._tallies(values))

    def contest(self, values: NDArray[np.float64]) -> tuple[Any, Any, NDArray[np.float64]]:
        """One tree's class, its closest rival, and the signs by which `values` make the margin."""
        winner = self.classes.searchsorted(self.verdict(values[np.newaxis]).predictions[0])
        if len(self.classes) == 2:
            return self.classes[winner], self.classes[1 - winner], np.array([2.0 * winner - 1])
        if self.pairwise:
            first, second = (side.toarray().T for side in self.pairs())
            signs = first[winner] * second - second[winner] * first
        else:
            signs = np.eye(len(values))[winner] - np.eye(len(values))
        margins = signs @ values
        margins[winner] = np.inf
        return self.classes[winner], self.classes[margins.argmin()], signs[margins.argmin()]


def native_gram(gram: NDArray[Any], *indices: NDArray[Any]) -> NDArray[Any]:
    """The matrix, once native code can read it at these indices along each axis."""
    for places, length in zip(indices, gram.shape, strict=True):
        if len(places) and not 0 <= places.min() <= places.max() < length:
            raise IndexError("a row or column lies outside the Gram matrix")
    dtype = np.float32 if gram.dtype == np.float32 else np.float64
    readable = gram.dtype == dtype and gram.flags.aligned and gram.strides[1] == gram.itemsize
    return gram if readable else np.array(gram, dtype, order="C")


def judge(
    sets: Sequence[Machines],
    gram: NDArray[Any],
    rows: NDArray[Any],
    columns: NDArray[Any],
    workers: Workers,
) -> list[Verdict]:
    """Each set's verdict on `rows` of the matrix, whose `columns` are the training rows.

    The sets differ only in their numbers, as those for several costs do. Votes are counted as the
    values are made, so that memory goes with the classes and not with their pairs.
    """
    gram = native_gram(gram, rows, columns)
    rows, columns = (np.ascontiguousarray(places, np.int32) for places in (rows, columns))
    n_voting = len(sets[0].classes) if sets[0].pairwise else 0
    arrays = [
        (
            each.weights.indptr.astype(np.int64),
            np.require(each.weights.indices, np.int32, ["C", "A"]),
            np.require(each.weights.data, np.float64, ["C", "A"]),
            np.require(each.intercepts, np.float64, ["C", "A"]),
        )
        for each in sets
    ]
    row_cost = GATHER_COST * len(columns) + sum(2 * each.weights.nnz for each in sets)
    n_threads = workers.n_threads if len(rows) > STRIP else 1  # counting them takes a while
    most = min(TASK_COST / row_cost, len(rows) / n_threads)
    step = STRIP * max(1, math.ceil(most / STRIP))
    simd = instruction_set()

    def decide(start: int) -> list[Verdict]:
        tallies = _svm.decide(gram, rows[start : start + step], columns, arrays, n_voting, simd)
        return [each._verdict(part) for each, part in zip(sets, tallies, strict=True)]

    parts = workers.map(decide, range(0, max(1, len(rows)), step), len(rows) * row_cost)
    return [
        Verdict(
            each.classes,
            np.concatenate([part[index].predictions for part in parts]),
            np.concatenate([part[index].scores for part in parts]),
        )
        for index, each in enumerate(sets)
    ]
