"""Trained support vector machines, and how their outputs become classes."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array

from ktesn._utils.constraints import Floats, Shape, require
from ktesn._utils.declared import Declared
from ktesn._utils.workers import Workers
from ktesn.estimators.svm import _svm
from ktesn.pairsum import instruction_set

STRIP = 32  # the most rows that the native code takes together
TASK_COST = 5e8
GATHER_COST = 10


class Prediction(NamedTuple):
    """What a classifier says of some trees."""

    classes: NDArray[Any]
    predicted: NDArray[Any]
    scores: Floats  # as in scikit-learn: one for each class, or just one for two classes

    @classmethod
    def joined(cls, parts: Iterable["Prediction"]) -> "Prediction":
        classes, predicted, scores = zip(*parts, strict=True)
        return cls(classes[0], np.concatenate(predicted), np.concatenate(scores))

    def take(self, rows: Any) -> "Prediction":
        return Prediction(self.classes, self.predicted[rows], self.scores[rows])


class Voting(Declared):
    """How the outputs of the machines become classes.

    Two classes have one machine, positive for the second. Otherwise there is one for each class,
    or if `pairwise` one for each pair (0, 1), (0, 2), ..., positive for the first of the pair.
    """

    classes: Annotated[NDArray[Any], Shape(None, dtype=None)]
    pairwise: bool

    def check_state(self) -> None:
        require(len(self.classes) >= (3 if self.pairwise else 2), "the model has too few classes")

    @property
    def n_machines(self) -> int:
        count = len(self.classes)
        return count * (count - 1) // 2 if self.pairwise or count == 2 else count

    def pairs(self) -> tuple[Any, Any]:
        """Which class each machine favours when positive, and when not; sparse and one-hot."""
        n_classes = len(self.classes)
        one_hot = csr_array(np.eye(n_classes))
        first, second = np.triu_indices(n_classes, 1)
        return one_hot[first], one_hot[second]

    def prediction(self, outputs: Floats) -> Prediction:
        """From a column for each machine."""
        if not self.pairwise:
            return self.from_tallies(outputs)
        if outputs.shape[1:] != (self.n_machines,):
            raise ValueError(f"expected the outputs of {self.n_machines} machines")
        return self.from_tallies(_svm.tally(np.asarray(outputs, np.float64), len(self.classes)))

    def from_tallies(self, tallies: Floats) -> Prediction:
        """From the outputs, or if `pairwise` from each class's votes and then its summed margins.

        As in LIBSVM, a tie of votes goes to the first class.
        """
        classes = self.classes
        if len(classes) == 2:
            return Prediction(classes, classes[(tallies[:, 0] > 0).astype(int)], tallies[:, 0])
        if not self.pairwise:
            return Prediction(classes, classes[tallies.argmax(axis=1)], tallies)
        votes, margins = tallies[:, : len(classes)], tallies[:, len(classes) :]
        scores = votes + margins / (3 * (np.abs(margins) + 1))  # never turns a vote
        return Prediction(classes, classes[votes.argmax(axis=1)], scores)

    def closest_rival(self, outputs: Floats) -> tuple[Any, Any, Floats]:
        """One tree's class, its closest rival, and the signs by which outputs make the margin."""
        winner = self.classes.searchsorted(self.prediction(outputs[np.newaxis]).predicted[0])
        if len(self.classes) == 2:
            return self.classes[winner], self.classes[1 - winner], np.array([2.0 * winner - 1])
        if self.pairwise:
            first, second = (side.toarray().T for side in self.pairs())
            signs = first[winner] * second - second[winner] * first
        else:
            signs = np.eye(len(outputs))[winner] - np.eye(len(outputs))
        margins = signs @ outputs
        margins[winner] = np.inf
        return self.classes[winner], self.classes[margins.argmin()], signs[margins.argmin()]


@dataclass(frozen=True)
class Machines:
    """Trained machines. Their outputs are ``gram @ weights + intercepts``, a column for each."""

    voting: Voting
    weights: csc_array  # a row for each training row
    intercepts: Floats
    iterations: NDArray[np.int64]


def native_gram(gram: NDArray[Any], *indices: NDArray[Any]) -> NDArray[Any]:
    """The matrix, once native code can read it at these indices along each axis."""
    for places, length in zip(indices, gram.shape, strict=True):
        if len(places) and not 0 <= places.min() <= places.max() < length:
            raise IndexError("a row or column lies outside the Gram matrix")
    dtype = np.float32 if gram.dtype == np.float32 else np.float64
    readable = gram.dtype == dtype and gram.flags.aligned and gram.strides[1] == gram.itemsize
    return gram if readable else np.array(gram, dtype, order="C")


def _tallies(
    sets: Sequence[Machines],
    gram: Any,
    rows: Any,
    columns: Any,
    count_votes: bool,
    workers: Workers,
) -> Floats:
    """For each set and each row of the matrix: the outputs, or the classes' votes and margins."""
    gram = native_gram(gram, rows, columns)
    rows, columns = (np.ascontiguousarray(places, np.int32) for places in (rows, columns))
    n_classes = len(sets[0].voting.classes)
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

    def decide(start: int) -> Floats:
        some = rows[start : start + step]
        return _svm.decide(gram, some, columns, arrays, count_votes, n_classes, simd)

    parts = workers.map(decide, range(0, max(1, len(rows)), step), len(rows) * row_cost)
    return np.concatenate(parts, axis=1)


def predict_from_gram(
    sets: Sequence[Machines], gram: Any, rows: Any, columns: Any, workers: Workers
) -> list[Prediction]:
    """Each set's prediction for `rows` of the matrix, whose `columns` are the training rows.

    The sets differ only in their numbers, as those for several costs do. Votes are counted as the
    outputs are made, so that memory goes with the classes and not with their pairs.
    """
    voting = sets[0].voting
    return list(
        map(voting.from_tallies, _tallies(sets, gram, rows, columns, voting.pairwise, workers))
    )


def outputs_from_gram(
    machines: Machines, gram: Any, rows: Any, columns: Any, workers: Workers
) -> Floats:
    """Each machine's output for `rows` of the matrix, whose `columns` are the training rows."""
    return _tallies([machines], gram, rows, columns, False, workers)[0]
