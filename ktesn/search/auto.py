"""What AutoClassifier and AutoRegressor share: the steps of a fit, and the explanations."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted
from tqdm import tqdm

from ktesn._utils.checks import check_choice, check_flag, check_integer
from ktesn._utils.constraints import Floats
from ktesn._utils.declared import fitted, forget_fit, internal
from ktesn._utils.memory import SURELY_FITS, available_bytes
from ktesn._utils.workers import Workers
from ktesn.estimators.base import GramModel, KernelModel, TreeEstimator
from ktesn.estimators.linear import LinearModel
from ktesn.estimators.targets import Folds, weights_of
from ktesn.io import Reading
from ktesn.kernels import TreeKernel
from ktesn.kernels.conventions import draw_seed
from ktesn.kernels.default import warn_of_unused_vectors
from ktesn.kernels.top_subtrees import SubtreeScore, rank_subtrees
from ktesn.reservoir.label_vectors import check_label_vectors
from ktesn.search.candidates import (
    Candidate,
    SearchSpace,
    Step,
    checked_fixed,
    counted_labels,
    machine_of,
    next_gammas,
    next_penalties,
)
from ktesn.search.evaluate import CrossValidation
from ktesn.search.familiarity import Familiarity
from ktesn.search.importances import importances
from ktesn.search.results import SearchResults
from ktesn.search.routing import RoutesGroups
from ktesn.search.scoring import Scorer
from ktesn.search.selection import CoordinateSearch, Result
from ktesn.search.splits import (
    Sampler,
    equal_examples,
    numbered_groups,
    sample_size,
    search_splits,
    strata_of,
)
from ktesn.trees import Dataset
from ktesn.trees.columns import INPUTS

FAMILIAR_TREES = 20_000
# What the summary calls the examples and the control, by `Dataset.n_ends`.
WORDS = (
    ("trees", "a bag of labels"),
    ("nodes", "the node without its context"),
    ("pairs", "the two nodes without their context"),
)
EXPLAINED_NODES, EXPLAINED_SCORES = 2**19, 2**25
OF_THE_LINEAR_ROUTE = {"epsilon": 0, "gamma": None, "multi_class": "ovr"}

PARAMETERS = """kernel : kernel, optional
        A kernel of your own, to be tuned in place of `default_kernel`. If it is a sum, the weights
        of its terms are tuned too, under the names "k1", "k2" and so on.
    label_vectors : mapping or function, optional
        From a label to a vector, such as a word embedding, so that near labels can match.
    scoring : str or scorer, optional
        What the search maximises, as in scikit-learn. {score} "map" and "mrr"
        rank the trees of each of the `groups`, where the later of two targets is the relevant one.
    cv : int, splitter or iterable of splits, optional
        By default three folds, or five for fewer than 1,000 trees. They keep equal trees together,
        and also `groups`. A model file does not keep a splitter, nor a scorer that is a function.
    fixed : dict, optional
        What the search must keep: parameters of the machine, `gamma`, the `weights` of the kernel's
        parts, or parameters of KTESN for `default_kernel`, such as ``{{"depth": 2}}``.
        ``{{"bins": None}}`` leaves the measurements out.
    route : "auto", "gram" or "linear", default="auto"
        How the chosen model is trained: on the Gram matrix, or as a linear model on hashed
        subtrees and Nyström features. "auto" takes the matrix for up to {most:,} distinct trees, if
        it fits in memory.
    n_jobs : int, optional
        Threads; by default every CPU.
    progress : bool, default=False
        Show progress on standard error.
    random_state : int or None, default=0
        The seed of the folds, the sample and any reservoir."""
ATTRIBUTES = """best_params_ : dict
        The parameters of the machine, `gamma`, the `weights` of the kernel's parts, and all that
        was fixed. It can be passed as `fixed`.
    best_score_, bag_score_ : float
        The cross-validated scores of that setting, and of a bag of labels on the same folds. The
        bag gets all that the model gets but the trees' structure. For `Nodes`, it has the labels
        in the node's subtree and the node's own numbers.
    cv_results_ : dict
        As in GramSearchCV, with an entry for each setting that was tried.
    best_estimator_, kernel_ : estimator and kernel
        The model that was trained on all the trees, and its kernel.
    route_ : "gram" or "linear"
        How it was trained."""


class Training(NamedTuple):
    """The training trees that have any weight, and how models are compared on them."""

    trees: Dataset
    equal: NDArray[np.int32]  # the same number for equal trees
    folds: Folds
    sampler: Sampler
    sample: NDArray[Any]  # the trees on which candidates are compared
    scorer: Scorer
    workers: Workers


class AutoModel(RoutesGroups, TreeEstimator, ABC):
    only_for_fitting: ClassVar = "cv", "scoring", "random_state"
    _dtype: ClassVar[str]  # of the Gram matrices
    _most_searched: ClassVar[int]  # distinct trees
    _most_for_gram: ClassVar[int]
    _machine_names: ClassVar[tuple[str, ...]]  # that can be fixed

    _: KW_ONLY
    kernel: TreeKernel | None = None
    label_vectors: Mapping[str, Any] | Callable[[str], Any] | None = None
    scoring: str | Callable[..., float] | None = None
    cv: Any = None
    fixed: Mapping[str, Any] | None = None
    route: Literal["auto", "gram", "linear"] = "auto"
    n_jobs: int | None = None
    progress: bool = False
    random_state: int | np.random.RandomState | None = 0

    best_estimator_: KernelModel = fitted()
    results_: SearchResults = fitted()
    familiarity_: Familiarity | None = fitted()  # None in a model from before 0.3.0

    @abstractmethod
    def _first_machine(self) -> Candidate:
        """The machine's parameters with which the search starts."""

    @abstractmethod
    def _machine_steps(self, y: NDArray[Any]) -> list[Step]:
        """The search's first steps, which change the machine."""

    @abstractmethod
    def _fold_model(self, kernel: TreeKernel, machine: Candidate, y: Any) -> GramModel:
        """A model to cross-validate."""

    @abstractmethod
    def _refit(
        self,
        training: Training,
        searched: CrossValidation,
        model: GramModel,
        best: Candidate,
        linear: bool,
    ) -> None:
        """Train `best_estimator_` on all the trees, like the model that did best in the search."""

    @abstractmethod
    def _explained_outputs(self, trees: Dataset) -> tuple[list[Any], NDArray[np.bool_]]:
        """The names of the classes or targets, and for each the trees that speak for it."""

    def _chosen_beforehand(
        self, y: NDArray[Any], validation: CrossValidation, model: Any, fixed: Candidate
    ) -> Candidate:
        """Parameters of the machine that are chosen by other means than the score."""
        return {}

    def _fits_threshold(self, training: Training, candidate: Candidate) -> bool:
        return False

    def _class_weighted(self, y: NDArray[Any], weights: Floats) -> Floats:
        return weights

    def _fit(self, trees: Dataset, y: NDArray[Any], groups: Any, sample_weight: Any) -> None:
        fixed = checked_fixed(self.fixed, self._machine_names, self.kernel is not None)
        seed = draw_seed(self.random_state)
        shared: Candidate = {"random_state": seed} if seed else {}
        if (vectors := check_label_vectors(self.label_vectors)) is not None:
            if self.kernel is not None:
                raise ValueError("with a kernel of your own, give label_vectors to that kernel")
            warn_of_unused_vectors(trees, vectors)
            shared["label_vectors"] = vectors
        if fixed.get("bins", ()) is None:
            trees = trees.replace(measurements=None)
        forget_fit(self)
        with Workers(self.n_jobs) as workers:
            training = self._training(trees, y, groups, sample_weight, fixed, seed, workers)
            linear = self._is_linear(int(training.equal.max()) + 1, fixed)
            if linear:
                fixed = {"gamma": None} | fixed
                fixed |= {"multi_class": "ovr"} if is_classifier(self) else {}
            firsts = np.unique(training.equal[training.sample], return_index=True)[1]
            sample, regresses = training.trees[training.sample[firsts]], not is_classifier(self)
            space = SearchSpace(
                training.trees, sample, self.kernel, fixed, shared, regresses, linear
            )
            searched = self._sample_validation(training)
            results = self._search(training, searched, space)
            best = results.candidates[results.best]
            kernel = space.kernel_of(best, n_jobs=self.n_jobs, progress=self.progress)
            model = self._fold_model(kernel, machine_of(best), training.folds.y)
            self._refit(training, searched, model, best, linear)
        self.familiarity_ = _familiarity(training, self.kernel_)
        results.importances = importances(self.best_estimator_, training.trees)
        self.results_ = results

    def _training(
        self,
        trees: Dataset,
        y: NDArray[Any],
        groups: Any,
        sample_weight: Any,
        fixed: Candidate,
        seed: int,
        workers: Workers,
    ) -> Training:
        groups = trees.group_ids if groups is None else groups
        classifies, weights = is_classifier(self), weights_of(trees, sample_weight)
        scorer = Scorer(self, self.scoring, y, None if sample_weight is None else weights, groups)
        may_be_ordered = fixed.get("ordered") or self.kernel is not None
        equal: Any = trees.equal_groups(INPUTS, True) if may_be_ordered else equal_examples(trees)
        splits = search_splits(self.cv, trees, equal, y, groups, classifies, seed)
        kept = np.flatnonzero(self._class_weighted(y, weights))
        folds = Folds(y, weights, splits, numbered_groups(trees, groups)).among(kept, classifies)
        if len(kept) < len(trees):
            trees, equal = trees[kept], np.unique(equal[kept], return_inverse=True)[1]
        whole = folds.groups if scorer.ranks else None
        sampler = Sampler(strata_of(folds.y, classifies), seed, whole)
        graded = self.label_vectors is not None or any(
            forest.features is not None for forest in trees.forests.values()
        )
        size = sample_size(trees, equal, sampler, self._most_searched, graded)
        return Training(trees, equal, folds, sampler, sampler.take(size), scorer, workers)

    def _is_linear(self, n_distinct: int, fixed: Candidate) -> bool:
        check_choice("route", self.route, ("auto", "gram", "linear"))
        for name, needed in OF_THE_LINEAR_ROUTE.items():
            if fixed.get(name, needed) != needed:
                if self.route == "linear":
                    raise ValueError(f"the linear route needs {name}={needed!r}")
                return False
        if self.route != "auto":
            return self.route == "linear"
        n_bytes = 2 * np.dtype(self._dtype).itemsize * n_distinct**2  # as much again, to work in
        fits = n_bytes <= SURELY_FITS or n_bytes <= available_bytes()
        return n_distinct > self._most_for_gram or not fits

    def _sample_validation(self, training: Training) -> CrossValidation:
        trees, equal, folds, _, sample, _, workers = training
        rows = np.unique(equal[sample], return_inverse=True)[1].astype(np.int32)
        folds = folds.among(sample, is_classifier(self))
        return CrossValidation(trees[sample], rows, folds, self._dtype, workers, keep_parts=True)

    def _search(
        self, training: Training, validation: CrossValidation, space: SearchSpace
    ) -> SearchResults:
        y, first = training.folds.y, space.first(self._first_machine())

        def model_of(candidate: Candidate) -> GramModel:
            kernel = space.kernel_of(candidate, n_jobs=self.n_jobs)
            return self._fold_model(kernel, machine_of(candidate), y)

        def fits_threshold(candidate: Candidate) -> bool:
            return self._fits_threshold(training, candidate)

        first |= self._chosen_beforehand(y, validation, model_of(first), space.fixed)
        by_auc = is_classifier(self) and self.scoring is None
        with tqdm(unit="setting", disable=not check_flag("progress", self.progress)) as bar:
            selection = CoordinateSearch(
                validation, training.scorer, model_of, by_auc, fits_threshold, bar
            )
            steps = [*self._machine_steps(y), next_penalties, *space.weight_steps(first)]
            steps += [counted_labels, next_gammas, next_penalties]
            best = selection.run(first, steps, space.fixed)
            # The control starts from the model's setting, and leaves out a gamma that did not help.
            steps = [counted_labels, *[next_gammas] * bool(best.candidate["gamma"]), next_penalties]
            bag = selection.run(space.without_structure(best.candidate), steps, space.fixed)
        if bag.beats(best) and self._allows(bag, space):
            best = bag
        results = list(selection.results.values())
        return SearchResults(
            [result.candidate for result in results],
            np.array([result.scores for result in results]),
            np.array([result.auc for result in results]) if by_auc else None,
            training.scorer.name,
            [result is best for result in results].index(True),
            [result is bag for result in results].index(True),
            validation.constant_score(training.scorer, is_classifier(self)),
            len(training.sample),
            len(training.trees),
            {},
        )

    def _allows(self, result: Result, space: SearchSpace) -> bool:
        """Whether the control could be the model, by what the user has given and fixed."""
        keeps_fixed = all(result.candidate.get(k) == value for k, value in space.fixed.items())
        return self.kernel is None and keeps_fixed

    @internal
    def best_model(self) -> Any:
        check_is_fitted(self, "best_estimator_")
        return self.best_estimator_

    @property
    def cv_results_(self) -> dict[str, Any]:
        return self.results_.table()

    @property
    def best_index_(self) -> int:
        return self.results_.best

    @property
    def best_params_(self) -> Candidate:
        return self.results_.candidates[self.results_.best]

    @property
    def best_score_(self) -> float:
        return float(self.cv_results_["mean_test_score"][self.results_.best])

    @property
    def bag_score_(self) -> float:
        return float(self.cv_results_["mean_test_score"][self.results_.bag])

    @property
    def kernel_(self) -> TreeKernel:
        return self.best_estimator_.kernel_

    @property
    def reading_(self) -> Reading | None:
        """How the training trees were read."""
        return self.best_estimator_.reading_

    @property
    def route_(self) -> str:
        return "linear" if isinstance(self.best_estimator_, LinearModel) else "gram"

    @property
    def intercept_(self) -> Floats:
        """For each column of `node_scores`, the constant that belongs to no node."""
        return self.best_estimator_.baseline @ self.best_estimator_.output_mixing()

    def summary(self) -> str:
        """A few lines to print: what was chosen, and how much better it is than a bag of labels."""
        model, best = self.best_model(), self.best_params_
        machine = ", ".join(f"{name}={value!r}" for name, value in machine_of(best).items())
        kernel = _kernel_in_words(best) if "weights" in best else repr(model.kernel)
        examples, control = WORDS[model.kernel_.packed_trees.trees.n_ends]
        details = [f"kernel: {kernel}", f"machine: {machine}", *self.results_.score_lines(control)]
        details += self._summary_details()
        lines = [self.results_.opening(examples), *(f"  {line}" for line in details)]
        if self.route_ == "linear":
            lines.append(
                f"Trained a linear model on features of all the {examples}, with no Gram matrix."
            )
        return "\n".join(lines)

    def _summary_details(self) -> list[str]:
        return []

    def is_unfamiliar(self, X: Any) -> NDArray[np.bool_]:
        """For each tree, whether it is so unlike the training trees that no answer can be trusted.

        That is so if its size, the fraction of its labels that training saw, or the magnitude of
        any of its measurements lies well outside the training trees' range, as it does in another
        unit. Of trees like the training ones, one or two in a hundred are marked.
        """
        trees = self.best_model().read(X)
        if self.familiarity_ is None:
            raise ValueError("this model was stored before 0.3.0; fit it again for is_unfamiliar")
        return self.familiarity_.is_unfamiliar(trees)

    def predict(self, X: Any) -> NDArray[Any]:
        """Each tree's class, its target, or its row of targets."""
        return self.best_model().predict(X)

    def _node_scores(self, tree: Any) -> Floats:
        model = self.best_model()
        return model.scores_by_node(tree, model.output_mixing())

    def top_subtrees(self, forest: Any, k: int = 10) -> dict[Any, list[SubtreeScore]]:
        """The subtrees of a forest that speak most for each class, or for a high target.

        A subtree's score is its mean part of the class's score in the trees that the model assigns
        to that class. That is discounted by how often the other trees hold it too. For a target,
        the trees are those predicted above the mean. A forest of more than half a million nodes
        is sampled, and so is a smaller one if there are more than 64 classes or targets.

        Parameters
        ----------
        forest : Forest or sequence of trees
            Usually the training trees. Their targets are not needed.
        k : int, default=10
            The most subtrees to list for each class.

        Returns
        -------
        dict
            From each class, or each target's number, to named tuples of a `subtree` and its
            `score`, best first. For `Examples` they also have a `view`. `plot.top_subtrees`
            draws it.
        """
        model, k = self.best_model(), check_integer("k", k, least=0)
        trees, mixing = model.read(forest), model.output_mixing()
        most_nodes = min(EXPLAINED_NODES, EXPLAINED_SCORES // mixing.shape[1])
        count = len(trees) * most_nodes // max(1, int(trees.sizes.sum()))
        if count < len(trees):
            trees = trees[Sampler(np.zeros(len(trees), int), 0).take(max(1, count))]
        names, inside = self._explained_outputs(trees)
        if len(names) > mixing.shape[1]:  # one machine decides between two classes
            mixing = mixing @ csr_array([[-1.0, 1.0]])
        attributions = model.attributions(trees, mixing)
        ranked = rank_subtrees(attributions, inside, model.kernel_.reads_order, k)
        return dict(zip(names, ranked, strict=True))


def _familiarity(training: Training, kernel: TreeKernel) -> Familiarity:
    some = training.sampler.order[:FAMILIAR_TREES]
    distinct = some[np.sort(np.unique(training.equal[some], return_index=True)[1])]
    return Familiarity.fit(training.trees[distinct], kernel.views_read)


def _kernel_in_words(candidate: Candidate) -> str:
    weights, machine = candidate["weights"], machine_of(candidate)
    total = sum(weights.values())
    terms = " + ".join(f"{weight / total:.2g} {name}" for name, weight in weights.items())
    others = [
        f"{name}={value!r}"
        for name, value in candidate.items()
        if name not in (*machine, "weights") and (name, value) != ("gamma", None)
    ]
    return f"{terms}, with {', '.join(others)}" if others else terms
