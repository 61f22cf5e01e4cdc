"""Training support vector machines on a Gram matrix in memory. csrc/svm/ solves them.

It solves the same problem as LIBSVM, to the same tolerance. Equal trees of one class become one
example with a larger bound, which leaves the optimum where it was. It always ends, and warns if it
reaches `max_iter` or if rounding keeps the tolerance out of reach.
"""

import math
import threading
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array
from sklearn.exceptions import ConvergenceWarning

from ktesn._utils.workers import Workers
from ktesn.estimators.svm import _svm
from ktesn.estimators.svm.machines import Machines, Voting, native_gram
from ktesn.estimators.targets import class_weighted
from ktesn.pairsum import instruction_set

MOST_ITERATIONS = 10**8
CACHE_BYTES, CACHE_SHARE = 2**25, 0.3  # the threads' caches take this, and this share of the Gram
BATCH_WEIGHTS = 2**22  # problems are trained together until their weights may be this many
TASK_WEIGHTS = 2**19
TASKS_PER_THREAD = 8
NOT_FINITE = "the kernel's values, or their products with C, are not finite"


class Problem(NamedTuple):
    """Training rows, with those equal in class and under the kernel merged into one.

    A row's weight scales its bound C, so merging leaves the optimum where it was.
    """

    classes: NDArray[Any]
    samples: NDArray[np.int64]  # for each row, the first sample that it stands for
    groups: NDArray[np.int64]  # its tree's row and column in the Gram matrix
    codes: NDArray[np.int64]  # its class, as an index into `classes`
    weights: NDArray[np.float64]


def merged_problem(
    groups: NDArray[Any], y: NDArray[Any], sample_weight: NDArray[np.float64], class_weight: Any
) -> Problem:
    """From each sample's row in the matrix, its class and its weight."""
    classes, codes = np.unique(y, return_inverse=True)
    weights = class_weighted(y, sample_weight, class_weight)
    kept = np.flatnonzero(weights)
    present, codes = np.unique(codes[kept], return_inverse=True)
    classes = classes[present]
    if len(classes) < 2:
        raise ValueError(f"a classifier needs two classes or more, not {len(classes)} class")
    keys = groups[kept].astype(np.int64) * len(classes) + codes
    _, firsts, rows = np.unique(keys, return_index=True, return_inverse=True)
    merged = np.bincount(rows, weights[kept]).astype(np.float64)
    return Problem(classes, kept[firsts], groups[kept[firsts]], codes[firsts], merged)


class _Plan:
    """A problem's machines, laid out for the native code."""

    def __init__(self, gram: NDArray[Any], problem: Problem, one_vs_one: bool) -> None:
        self.problem, self.gram = problem, native_gram(gram, problem.groups, problem.groups)
        n_classes, counts = len(problem.classes), np.bincount(problem.codes)
        self.pairwise = one_vs_one and n_classes > 2
        if self.pairwise:
            self.sides = np.column_stack(np.triu_indices(n_classes, 1)).astype(np.int32)
            self.sizes = counts[self.sides].sum(axis=1)
        else:
            favoured = [1] if n_classes == 2 else range(n_classes)
            self.sides = np.array([(code, _svm.REST) for code in favoured], np.int32)
            self.sizes = np.full(len(favoured), len(problem.codes))
        diagonal = self.gram.diagonal()[problem.groups].astype(np.float64)
        if not np.isfinite(diagonal).all():
            raise ValueError(NOT_FINITE)
        self.examples = (
            problem.groups.astype(np.int32),
            diagonal,
            problem.weights,
            problem.codes.astype(np.int32),
            np.argsort(problem.codes, kind="stable").astype(np.int32),
            np.cumsum([0, *counts], dtype=np.int64),
        )

    def runs(self, most: float) -> list[slice]:
        """Runs of consecutive machines that have about `most` examples in all."""
        cuts = np.flatnonzero(np.diff((np.cumsum(self.sizes) - self.sizes) // most)) + 1
        return [slice(*bounds) for bounds in pairwise([0, *cuts, len(self.sizes)])]


@dataclass(frozen=True)
class Solver:
    """Trains on one Gram matrix of doubles or floats. It never copies it, even if it is a corner
    of a larger one.

    Each machine is solved by one thread, for each cost from the lowest up, so the number of
    threads changes no bit.
    """

    pairwise: bool = True
    tol: float = 1e-3
    max_iter: int = -1
    quiet: bool = False  # whether a machine may stay unsolved without a warning

    @property
    def _most_iterations(self) -> int:
        return MOST_ITERATIONS if self.max_iter < 0 else self.max_iter

    def train(
        self,
        gram: NDArray[Any],
        problems: Sequence[Problem],
        costs: Sequence[float],
        workers: Workers,
    ) -> Iterator[list[Machines]]:
        """For each problem in turn, its machines for each cost."""
        ascending, places = np.unique(np.asarray(costs, np.float64), return_inverse=True)
        plans = [_Plan(gram, problem, self.pairwise) for problem in problems]
        sizes = np.array([plan.sizes.sum() * len(ascending) for plan in plans])
        batches = (np.cumsum(sizes) - sizes) // BATCH_WEIGHTS
        for _, batch in groupby(range(len(plans)), batches.__getitem__):
            for sets in self._train_together([plans[index] for index in batch], ascending, workers):
                yield [sets[place] for place in places]

    def _train_together(
        self, plans: list[_Plan], costs: NDArray[np.float64], workers: Workers
    ) -> Iterator[list[Machines]]:
        share = sum(plan.sizes.sum() for plan in plans) / (TASKS_PER_THREAD * workers.n_threads)
        runs = [plan.runs(min(share, TASK_WEIGHTS / len(costs))) for plan in plans]
        tasks = [(plan, run) for plan, own in zip(plans, runs, strict=True) for run in own]

        longest = int(max(plan.sizes.max() for plan in plans)) + _svm.PADDING
        budget = (CACHE_BYTES + CACHE_SHARE * plans[0].gram.nbytes) / 4
        n_rows = min(longest, max(2, budget // min(workers.n_threads, len(tasks)) // longest))
        thread, simd = threading.local(), instruction_set()

        def solve(task: tuple[_Plan, slice]) -> list[Any]:
            plan, run = task
            if not hasattr(thread, "cache"):
                thread.cache = _aligned_floats(int(n_rows) * longest)
            machines = plan.sides[run], int(plan.sizes[run].sum())
            limits = costs, self.tol, self._most_iterations
            arguments = *plan.examples, *machines, *limits, thread.cache, workers.stop, simd
            return _svm.train(plan.gram, *arguments)

        # Even a tiny problem can take long, so the caller must always be free to hear Ctrl-C.
        solved = iter(workers.map(solve, tasks, math.inf, "batch"))
        for plan, own in zip(plans, runs, strict=True):
            by_cost = zip(*(next(solved) for _ in own), strict=True)
            yield [self._join(plan, parts) for parts in by_cost]

    def _join(self, plan: _Plan, parts: Sequence[Any]) -> Machines:
        sizes, rows, weights, intercepts, iterations, gaps = map(
            np.concatenate, zip(*parts, strict=True)
        )
        if not (np.isfinite(intercepts).all() and np.isfinite(weights).all()):
            raise ValueError(NOT_FINITE)
        if not self.quiet and (unsolved := gaps >= self.tol).any():
            limited = (iterations[unsolved] >= self._most_iterations).any()
            cause = f"max_iter={self._most_iterations}" if limited else "rounding errors exceed tol"
            message = f"Solver terminated early ({cause}). Consider normalize=True or a lower C."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        offsets = np.zeros(len(sizes) + 1, np.int32 if len(rows) < 2**31 else np.int64)
        np.cumsum(sizes, out=offsets[1:])
        matrix = csc_array((weights, rows, offsets), (len(plan.problem.codes), len(sizes)))
        return Machines(Voting(plan.problem.classes, plan.pairwise), matrix, intercepts, iterations)


def _aligned_floats(count: int) -> NDArray[np.float32]:
    """NumPy asks for huge pages, which spare a new cache most of its page faults."""
    floats = np.empty(count + _svm.PADDING, np.float32)
    return floats[-floats.ctypes.data // floats.itemsize % _svm.PADDING :]
