"""A support vector classifier of trees."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, eye_array
from sklearn.utils.validation import check_is_fitted

from ktesn._utils.checks import check_choice, check_integer, check_number
from ktesn._utils.constraints import Floats, Integers, Shape, Sparse
from ktesn._utils.declared import fitted, internal
from ktesn._utils.workers import Workers
from ktesn.estimators.base import Classifier, GramModel
from ktesn.estimators.calibration import Calibration, PairwiseMargins
from ktesn.estimators.svm.machines import Machines, Prediction, outputs_from_gram, predict_from_gram
from ktesn.estimators.svm.solver import Solver, merged_problem
from ktesn.estimators.targets import Folds, class_weighted
from ktesn.kernels import TreeKernel
from ktesn.kernels.attribution import Attributions, kernel_attributions
from ktesn.kernels.base import BLOCK_ENTRIES
from ktesn.kernels.matches import require_subtrees
from ktesn.trees import Dataset


class TreeSVC(Classifier, GramModel):
    """A support vector classifier of trees.

    Equal trees of one class are trained as one weighted row. Only the support trees are kept,
    and prediction takes bounded memory however many trees it is given. The kernel's `n_jobs` and
    `progress` apply to the training too.

    Parameters
    ----------
    kernel : kernel, optional
        Any of this package; by default the `default_kernel` of the training trees.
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

    C: float = 10
    _: KW_ONLY
    multi_class: Literal["ovo", "ovr"] = "ovo"
    class_weight: dict[Any, float] | Literal["balanced"] | None = None
    decision_function_shape: Literal["ovo", "ovr"] = "ovr"
    tol: float = 1e-3
    max_iter: int = -1

    support_: Annotated[Integers, Shape("n_kept_trees", dtype=np.int64)] = fitted()
    weights_: Annotated[Sparse, Shape("n_kept_trees", "n_outputs")] = fitted()
    n_iter_: Annotated[Integers, Shape("n_outputs", dtype=np.int64)] = fitted()

    def check_parameters(self) -> None:
        super().check_parameters()
        check_number("tol", self.tol)
        check_integer("max_iter", self.max_iter, least=-1, most=2**31 - 1)
        check_choice("multi_class", self.multi_class, ("ovo", "ovr"))
        check_choice("decision_function_shape", self.decision_function_shape, ("ovo", "ovr"))

    @internal
    def solver(self) -> Solver:
        self.check_parameters()
        return Solver(self.multi_class == "ovo", float(self.tol), int(self.max_iter))

    def fit_gram(
        self, kernel: TreeKernel, trees: Dataset, gram: Any, rows: Any, y: Any, weights: Any
    ) -> None:
        problem = merged_problem(rows, y, weights, self.class_weight)
        with kernel.workers() as workers:
            [[machines]] = self.solver().train(gram, [problem], [self.C], workers)

        # A tree that is a support vector under several classes is kept once, with summed weights.
        used = np.unique(machines.weights.indices)
        used = used if len(used) else np.zeros(1, int)  # a loose tol may leave none
        _, firsts, tree_of = np.unique(problem.groups[used], return_index=True, return_inverse=True)
        shape = len(firsts), len(problem.codes)
        summing = csc_array((np.ones(len(used)), (tree_of, used)), shape)
        self.support_ = problem.samples[used[firsts]]
        self.kernel_ = kernel.against(trees[self.support_])
        self.weights_ = (summing @ machines.weights).sorted_indices()
        self.voting_, self.intercept_ = machines.voting, machines.intercepts
        self.n_iter_ = machines.iterations

    def cross_validate(
        self, gram: Any, rows: Any, folds: Folds, penalties: Sequence[float], workers: Workers
    ) -> Iterator[list[Any]]:
        y, weights = folds.y, folds.weights
        problems = [
            merged_problem(rows[train], y[train], weights[train], self.class_weight)
            for train, _ in folds.splits
        ]
        weights = class_weighted(y, weights, self.class_weight)
        trained = self.solver().train(gram, problems, penalties, workers)
        for by_penalty, problem, (_, test) in zip(trained, problems, folds.splits, strict=True):
            distinct, places = np.unique(rows[test], return_inverse=True)
            predictions = predict_from_gram(by_penalty, gram, distinct, problem.groups, workers)
            by_pairs = self.decision_function_shape == "ovo"
            fold = gram, rows[test], problem.groups, y[test], weights[test], by_pairs, workers
            yield [
                HeldOutClasses(machines, prediction.take(places), *fold)
                for machines, prediction in zip(by_penalty, predictions, strict=True)
            ]

    def outputs(self, trees: Dataset) -> Floats:
        return self.kernel_.times(trees, self.weights_) + self.intercept_

    def prediction(self, X: Any) -> Prediction:
        """Votes are counted block by block, so that no value for each pair of classes is held."""
        trees = self.read(X)
        step = max(1, BLOCK_ENTRIES // self.n_outputs)
        if not len(trees) or self.kernel_.sums_up(self.weights_):
            if len(trees) <= step:
                return self.voting_.prediction(self.outputs(trees))
            blocks = (trees[start : start + step] for start in range(0, len(trees), step))
            return Prediction.joined(self.voting_.prediction(self.outputs(b)) for b in blocks)
        columns = np.arange(len(self.support_))
        machines = [Machines(self.voting_, self.weights_, self.intercept_, self.n_iter_)]
        with self.kernel_.workers() as workers:
            return Prediction.joined(
                predict_from_gram(machines, block, np.arange(len(block)), columns, workers)[0]
                for _, block in self.kernel_.row_blocks(trees)
            )

    def decision_function(self, X: Any) -> Floats:
        """A row of scores for each tree; for two classes one value, positive for the second."""
        check_is_fitted(self)
        if self.decision_function_shape == "ovo" and self.voting_.pairwise:
            return self.outputs(self.read(X))
        return self.prediction(X).scores

    def attributions(self, trees: Dataset, mixing: Any) -> Iterator[Attributions]:
        return kernel_attributions(self.kernel_, trees, (self.weights_ @ mixing).toarray())

    def node_scores(self, tree: Any) -> Floats:
        """Each node's part of the decision value, in preorder.

        The scores and `intercept_` sum to the decision value. With more than two classes there
        is a column for each machine: each class, or each pair of classes in the order of
        ``decision_function_shape="ovo"``. The kernel must be or hold a KTESN or a ProfileKernel.

        Under `gamma` a node's part is its integrated gradient, from a tree that matches nothing.
        What belongs to no node, such as a `VectorKernel`'s part, is spread evenly over the nodes.
        """
        check_is_fitted(self)
        require_subtrees(self.kernel_)
        scores = self.scores_by_node(tree, eye_array(self.n_outputs, format="csr"))
        return scores[:, 0] if len(self.classes_) == 2 else scores


@dataclass(frozen=True)
class HeldOutClasses:
    """What one fold's machines say of its held-out trees. It is valid while the matrix is."""

    machines: Machines
    prediction: Prediction
    gram: Any
    rows: NDArray[Any]  # of the held-out trees in the matrix
    columns: NDArray[Any]  # of the training trees
    y: NDArray[Any]
    weights: Floats
    by_pairs: bool  # whether `decision_function` gives each one-vs-one machine's output
    workers: Workers

    @property
    def classes_(self) -> NDArray[Any]:
        return self.prediction.classes

    def _outputs(self, some: slice = slice(None)) -> Floats:
        return outputs_from_gram(
            self.machines, self.gram, self.rows[some], self.columns, self.workers
        )

    def predict(self) -> NDArray[Any]:
        return self.prediction.predicted

    def decision_function(self) -> Floats:
        by_pairs = self.by_pairs and self.machines.voting.pairwise
        return self._outputs() if by_pairs else self.prediction.scores

    def margins(self, classes: NDArray[Any]) -> PairwiseMargins:
        """`classes` are those of all folds, by which the margins' classes are numbered."""
        voting = self.machines.voting
        return PairwiseMargins.of(voting, self._outputs, self.y, self.weights, classes)

    def predict_proba(self, outputs: Floats | None = None) -> Floats:
        """Calibrated on the held-out trees; for those, or for other trees with these outputs."""
        calibration = Calibration.fit([self.margins(self.classes_)], len(self.classes_))
        outputs = self._outputs() if outputs is None else outputs
        return calibration.probabilities(self.machines.voting, outputs)
