"""A support vector classifier of trees."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, eye_array, issparse
from sklearn.utils.validation import check_is_fitted

from ktesn._utils.checks import check_choice, check_integer, check_number
from ktesn._utils.stored import stored_array, stored_classes
from ktesn._utils.workers import Workers
from ktesn.kernels import TreeKernel
from ktesn.kernels.explain import require_subtrees
from ktesn.kernels.shares import Shares, subtree_shares
from ktesn.kernels.wrapping import stored_kernel
from ktesn.learn.readouts.base import Classifier, OnGram
from ktesn.learn.svm.machines import Machines, Verdict, judge
from ktesn.learn.svm.probabilities import Calibration, Duels, values_in
from ktesn.learn.svm.problem import merge
from ktesn.learn.svm.solver import Solver
from ktesn.learn.targets import Folds, class_weighted
from ktesn.trees import Forest


class TreeSVC(Classifier, OnGram):
    """A support vector classifier of trees.

    Equal trees of one class are trained as one weighted row. Only the support trees are kept,
    and prediction takes bounded memory however many trees it is given. The kernel's `n_jobs` and
    `progress` apply to the training too.

    Parameters
    ----------
    kernel : KTESN or a kernel of ktesn.baselines, optional
        By default ``KTESN(depth=2, epsilon=0, counts="sqrt", normalize=True)``.
    C : float, default=10
        The cost of a margin error.
    multi_class : "ovo" or "ovr", default="ovo"
        A machine for each pair of classes, or for each class against the rest.
    class_weight : dict or "balanced", optional
        Multiplies C for each class.
    decision_function_shape : "ovr" or "ovo", default="ovr"
        With more than two classes, whether `decision_function` gives a value for each class or
        the value of each machine.
    tol : float, default=0.001
        The stopping tolerance, with the meaning that it has in LIBSVM.
    max_iter : int, default=-1
        The limit on iterations for each machine; -1 stands for 100 million.

    Attributes
    ----------
    classes_ : array
        The classes, sorted.
    kernel_ : kernel
        The fitted kernel. Its `trees_` are the support trees.
    support_ : array of int
        Where each support tree first stands among the training trees.
    intercept_, n_iter_ : array
        One for each machine.
    """

    def __init__(
        self,
        kernel: TreeKernel | None = None,
        C: float = 10,
        *,
        multi_class: str = "ovo",
        class_weight: Any = None,
        decision_function_shape: str = "ovr",
        tol: float = 1e-3,
        max_iter: int = -1,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.multi_class = multi_class
        self.class_weight = class_weight
        self.decision_function_shape = decision_function_shape
        self.tol = tol
        self.max_iter = max_iter

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("tol", self.tol)
        check_integer("max_iter", self.max_iter, least=-1, most=2**31 - 1)
        check_choice("multi_class", self.multi_class, ("ovo", "ovr"))
        check_choice("decision_function_shape", self.decision_function_shape, ("ovo", "ovr"))

    def _solver(self) -> Solver:
        self._check_parameters()
        return Solver(self.multi_class == "ovo", float(self.tol), int(self.max_iter))

    def _validate(
        self, gram: Any, rows: Any, folds: Folds, penalties: Sequence[float], workers: Workers
    ) -> Iterator[list[Any]]:
        def answers(machines: Machines, verdict: Verdict, places: Any, *fold: Any) -> Any:
            test, columns = fold

            def values(some: slice = slice(None)) -> NDArray[np.float64]:
                return values_in(gram, machines, rows[test[some]], columns, workers)

            def duels(classes: NDArray[Any]) -> Duels:
                weights = class_weighted(folds.y, folds.weights, self.class_weight)[test]
                return Duels.of(machines, values, folds.y[test], weights, classes)

            def chances(of_others: Any = None) -> NDArray[np.float64]:
                calibration = Calibration.fit([duels(machines.classes)], len(machines.classes))
                return calibration.chances(machines, values() if of_others is None else of_others)

            by_pairs = self.decision_function_shape == "ovo" and machines.pairwise
            return {
                "classes_": machines.classes,
                "predict": lambda: verdict.predictions[places],
                "decision_function": values if by_pairs else lambda: verdict.scores[places],
                "predict_proba": chances,
                "duels": duels,
            }

        problems = [
            merge(rows[train], folds.y[train], folds.weights[train], self.class_weight)
            for train, _ in folds.splits
        ]
        trained = self._solver().train(gram, problems, penalties, workers)
        for sets, problem, (_, test) in zip(trained, problems, folds.splits, strict=True):
            distinct, places = np.unique(rows[test], return_inverse=True)
            verdicts = zip(sets, judge(sets, gram, distinct, problem.groups, workers), strict=True)
            yield [answers(*each, places, test, problem.groups) for each in verdicts]

    def _fit_gram(
        self, kernel: TreeKernel, forest: Forest, gram: Any, rows: Any, y: Any, weights: Any
    ) -> Self:
        solver, problem = self._solver(), merge(rows, y, weights, self.class_weight)
        with kernel._workers() as workers:
            [[machines]] = solver.train(gram, [problem], [self.C], workers)

        # A tree that supports under several classes is compared once, with its weights summed.
        used = np.unique(machines.weights.indices)
        used = used if len(used) else np.zeros(1, int)  # a loose tol may leave none
        _, firsts, tree_of = np.unique(problem.groups[used], return_index=True, return_inverse=True)
        summing = csc_array(
            (np.ones(len(used)), (tree_of, used)), (len(firsts), len(problem.codes))
        )
        self.support_ = problem.samples[used[firsts]]
        self.kernel_ = kernel._against(forest[self.support_])
        self._machines = replace(machines, weights=(summing @ machines.weights).sorted_indices())
        return self

    @property
    def intercept_(self) -> NDArray[np.float64]:  # type: ignore[override]
        return self._machines.intercepts

    @property
    def n_iter_(self) -> NDArray[np.int64]:
        return self._machines.iterations

    def _values(self, X: Any) -> NDArray[np.float64]:
        return self.kernel_._times(self._forest(X), self._machines.weights) + self.intercept_

    def _verdict(self, X: Any) -> Verdict:
        """Votes are counted block by block, so that no value for each pair of classes is held."""
        forest, columns = self._forest(X), np.arange(len(self.support_))
        blocks = self.kernel_._blocks(forest) if len(forest) else [(0, np.empty((0, len(columns))))]
        with self.kernel_._workers() as workers:
            _, predictions, scores = zip(
                *(
                    judge([self._machines], block, np.arange(len(block)), columns, workers)[0]
                    for _, block in blocks
                ),
                strict=True,
            )
        return Verdict(self.classes_, np.concatenate(predictions), np.concatenate(scores))

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """A row of scores for each tree; for two classes one value, positive for the second."""
        check_is_fitted(self)
        by_pairs = self.decision_function_shape == "ovo" and self._machines.pairwise
        return self._values(X) if by_pairs else self._verdict(X).scores

    def _shares(self, forest: Forest, mixing: Any) -> Iterator[Shares]:
        return subtree_shares(self.kernel_, forest, (self._machines.weights @ mixing).toarray())

    def node_scores(self, tree: Any) -> NDArray[np.float64]:
        """Each node's share of the decision value, in preorder.

        The scores and `intercept_` sum to the decision value. With more than two classes there
        is a column for each machine: each class, or each pair of classes in the order of
        ``decision_function_shape="ovo"``. The kernel must be a KTESN, or hold one as a part.

        Under `gamma` a node's share is its integrated gradient, from a tree that matches nothing.
        What belongs to no node, such as a `VectorKernel`'s part, is spread evenly over the nodes.
        """
        check_is_fitted(self)
        require_subtrees(self.kernel_.engine_)
        scores = self._node_scores(tree, eye_array(len(self.intercept_), format="csr"))
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def _state(self) -> dict[str, Any]:
        return {
            "kernel": self.kernel_,
            "support": self.support_,
            "classes": self.classes_,
            "weights": self._machines.weights,
            "intercepts": self.intercept_,
            "pairwise": self._machines.pairwise,
            "iterations": self.n_iter_,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self._check_parameters()
        kernel, classes = stored_kernel(state), stored_classes(state)
        weights, pairwise, n = state["weights"], bool(state["pairwise"]), len(classes)
        n_machines = n * (n - 1) // 2 if pairwise or n == 2 else n
        if not issparse(weights) or weights.shape != (len(kernel.trees_), n_machines):
            raise ValueError("the machines' weights do not fit the support trees and classes")
        stored_array({"weights": weights.data}, "weights", (weights.nnz,))
        intercepts = stored_array(state, "intercepts", (n_machines,))
        weights = csc_array(weights, dtype=np.float64)
        self.kernel_ = kernel
        self.support_ = stored_array(state, "support", kernel.trees_.shape).astype(np.int64)
        iterations = stored_array(state, "iterations", (n_machines,)).astype(np.int64)
        self._machines = Machines(classes, weights, intercepts, pairwise and n > 2, iterations)
