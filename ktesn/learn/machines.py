"""Support vector machines on a Gram matrix. LIBSVM solves them; here they are merged and read."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.svm import SVC
from sklearn.utils import compute_class_weight


class Problem(NamedTuple):
    """Training rows, with those equal in class and under the kernel merged into one.

    A row's weight scales its bound C, so merging leaves the optimum where it was.
    """

    classes: NDArray[Any]
    samples: NDArray[np.int64]  # for each row, the first sample that it stands for
    codes: NDArray[np.int64]  # its class, as an index into `classes`
    weights: NDArray[np.float64]


def merge(
    groups: NDArray[Any], y: NDArray[Any], sample_weight: NDArray[np.float64], class_weight: Any
) -> Problem:
    classes, codes = np.unique(y, return_inverse=True)
    by_class = compute_class_weight(class_weight, classes=classes, y=y)
    if not (np.isfinite(by_class).all() and by_class.min() >= 0):
        raise ValueError("class_weight must be finite and not negative")
    weights = sample_weight * by_class[codes]

    kept = np.flatnonzero(weights)
    classes, codes = np.unique(y[kept], return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"a classifier needs two classes or more, not {len(classes)} class")
    keys = groups[kept].astype(np.int64) * len(classes) + codes
    _, firsts, rows = np.unique(keys, return_index=True, return_inverse=True)
    merged = np.bincount(rows, weights[kept]).astype(np.float64)
    return Problem(classes, kept[firsts], codes[firsts], merged)


@dataclass(frozen=True)
class Machines:
    """Decision values are ``gram @ weights + intercepts``, a column a machine.

    Two classes have one machine, positive for the second. Otherwise there is one for each class,
    or if `pairwise` one for each pair (0, 1), (0, 2), ..., positive for the first of the pair.
    """

    classes: NDArray[Any]
    weights: Any  # sparse, a row for each training row
    intercepts: NDArray[np.float64]
    pairwise: bool
    iterations: NDArray[np.int64]

    def _pairs(self) -> tuple[Any, Any]:
        """Which class each machine favours when positive, and when not; sparse and one-hot."""
        n_classes = len(self.classes)
        one_hot = csr_array(np.eye(n_classes))
        first, second = np.triu_indices(n_classes, 1)
        return one_hot[first], one_hot[second]

    def _votes(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        first, second = self._pairs()
        return (values > 0) @ first + (values <= 0) @ second

    def by_class(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """scikit-learn's form of decision values: one for each class, or just one for two."""
        if len(self.classes) == 2:
            return values[:, 0]
        if not self.pairwise:
            return values
        first, second = self._pairs()
        margins = values @ (first - second)
        return self._votes(values) + margins / (3 * (np.abs(margins) + 1))  # never turns a vote

    def choose(self, values: NDArray[np.float64]) -> NDArray[Any]:
        """The predicted classes. As in LIBSVM, a tie of votes goes to the first class."""
        if len(self.classes) == 2:
            return self.classes[(values[:, 0] > 0).astype(int)]
        return self.classes[(self._votes(values) if self.pairwise else values).argmax(axis=1)]

    def contest(self, values: NDArray[np.float64]) -> tuple[Any, Any, NDArray[np.float64]]:
        """One tree's class, its closest rival, and the signs by which `values` make the margin."""
        winner = self.classes.searchsorted(self.choose(values[np.newaxis])[0])
        if len(self.classes) == 2:
            return self.classes[winner], self.classes[1 - winner], np.array([2.0 * winner - 1])
        if self.pairwise:
            first, second = (side.toarray().T for side in self._pairs())
            signs = first[winner] * second - second[winner] * first
        else:
            signs = np.eye(len(values))[winner] - np.eye(len(values))
        margins = signs @ values
        margins[winner] = np.inf
        return self.classes[winner], self.classes[margins.argmin()], signs[margins.argmin()]


def solve(gram: NDArray[np.float64], problem: Problem, pairwise: bool, **options: Any) -> Machines:
    """Train on the Gram matrix of the problem's rows. The options are SVC's."""

    def fitted(targets: NDArray[Any]) -> SVC:
        return SVC(kernel="precomputed", **options).fit(gram, targets, problem.weights)

    n_classes = len(problem.classes)
    if pairwise and n_classes > 2:
        svc = fitted(problem.codes)
        # A support vector has a coefficient against each other class, its own being left out.
        own = problem.codes[svc.support_]
        other = np.arange(n_classes - 1)[:, np.newaxis]
        machine_of = np.zeros((n_classes, n_classes), int)
        machine_of[np.triu_indices(n_classes, 1)] = range(len(svc.intercept_))
        machines = (machine_of + machine_of.T)[own, other + (other >= own)]
        places = np.tile(svc.support_, n_classes - 1), machines.ravel()
        weights = csr_array((svc.dual_coef_.ravel(), places), (len(gram), len(svc.intercept_)))
        weights.eliminate_zeros()
        return Machines(problem.classes, weights, svc.intercept_, True, svc.n_iter_)

    favoured = [1] if n_classes == 2 else range(n_classes)
    dense, intercepts = np.zeros((len(gram), len(favoured))), np.empty(len(favoured))
    iterations = np.empty(len(favoured), np.int64)
    for machine, code in enumerate(favoured):
        svc = fitted(problem.codes == code)
        dense[svc.support_, machine], intercepts[machine] = svc.dual_coef_[0], svc.intercept_[0]
        iterations[machine] = svc.n_iter_[0]
    return Machines(problem.classes, csr_array(dense), intercepts, False, iterations)
