"""What AutoClassifier and AutoRegressor share: the search, the route and the explanations."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator
from sklearn.metrics import check_scoring
from sklearn.utils.validation import check_is_fitted
from tqdm import tqdm

from ktesn._utils.checks import check_choice, check_flag, check_integer, is_integer
from ktesn._utils.memory import SURELY_FITS, available_bytes
from ktesn._utils.stored import stored_array
from ktesn._utils.workers import Workers
from ktesn.formats import as_forest
from ktesn.kernels import KTESN, TreeKernel, VectorKernel
from ktesn.kernels.base import TakesTrees, draw_seed
from ktesn.kernels.explain import one_tree
from ktesn.kernels.shares import by_node
from ktesn.learn.auto.climbing import Climber, Machine
from ktesn.learn.auto.motifs import Motif, rank_subtrees
from ktesn.learn.auto.sampling import Sampler, restricted
from ktesn.learn.auto.settings import (
    DEFAULTS,
    MACHINE,
    Setting,
    checked_fixed,
    kernel_of,
    machine_of,
    spelled,
)
from ktesn.learn.auto.strategy import search
from ktesn.learn.auto.trials import LEAST_TREES, Task, Trial, Trials
from ktesn.learn.folds import Folds, results_table
from ktesn.learn.linear import LinearModel
from ktesn.learn.targets import weights_of
from ktesn.reservoir.label_vectors import check_label_vectors, warn_if_unused
from ktesn.trees import Forest

SAMPLE_TREES, SAMPLE_NODES = 20_000, 2**20
MEMORY_A_PAIR = 16  # bytes: the matrix, and as much again to work in
LINEAR = {"epsilon": 0, "gamma": None, "multi_class": "ovr"}  # all that the linear route can do
LINEAR_VECTORS = {"vector_kernel": "linear", "vector_combine": "sum", "vector_gamma": None}
MOTIF_NODES, MOTIF_SCORES = 2**19, 2**25

PARAMETERS = """label_vectors : mapping or function, optional
        From a label to a vector, such as a word embedding, so that near labels can match.
    scoring : str or scorer, optional
        What the search maximises, as in scikit-learn; by default {score}.
    cv : int, splitter or iterable of splits, optional
        By default three folds, or five for fewer than 1,000 trees. They keep `groups` together.
    fixed : dict, optional
        Parameters of KTESN or of the machine that the search must keep, such as ``{{"depth": 2}}``.
    route : "auto", "gram" or "linear", default="auto"
        How the chosen model is trained: on the Gram matrix, or as a linear model on hashed
        subtrees. "auto" takes the matrix for up to {most:,} distinct trees, if it fits in memory.
    n_jobs : int, optional
        Threads; by default every CPU.
    progress : bool, default=False
        Show progress on standard error.
    random_state : int or None, default=0
        The seed of the folds, the sample and any reservoir."""
ATTRIBUTES = """best_params_ : dict
        The parameters of the machine and of the leading KTESN. If the kernel is a sum, "added"
        lists its other terms.
    best_score_, bag_score_ : float
        The cross-validated scores of that setting, and of a bag of labels on the same folds.
    cv_results_ : dict
        As in GramSearchCV, with an entry for each setting that was tried.
    best_estimator_, kernel_
        The model that was trained on all the trees, and its kernel.
    route_ : "gram" or "linear"
        How it was trained."""


def example_groups(forest: Forest) -> NDArray[np.int32]:
    """The same number for examples that are equal in labels, order, features and vectors."""
    kernel: TreeKernel = KTESN(epsilon=0, ordered=True)
    if forest.features is not None:
        kernel += KTESN(epsilon=0, ordered=True, features=False)
    if forest.vectors is not None:
        kernel += VectorKernel()
    return kernel._build(forest).groups(forest)


class AutoModel(TakesTrees, BaseEstimator, ABC):
    _machine: ClassVar[Machine]
    _default_scoring: ClassVar[str]
    _sample_distinct: ClassVar[int]  # the most distinct trees that the search uses
    _most_distinct: ClassVar[int]  # for which a Gram matrix pays
    _models: ClassVar[tuple[type, ...]]

    label_vectors: Any
    scoring: Any
    cv: Any
    fixed: Any
    route: str
    n_jobs: int | None
    progress: bool
    random_state: Any

    @abstractmethod
    def _default_scorer(self, folds: Folds) -> Any: ...

    @abstractmethod
    def _validate(
        self, gram: Any, groups: Any, folds: Folds, setting: Setting, penalties: Any, workers: Any
    ) -> Iterator[list[Any]]:
        """A `trials.Validate`."""

    @abstractmethod
    def _refit(self, task: Task, kernel: TreeKernel, machine: Setting, share: float) -> Any:
        """The model on all the trees. `share` of them were searched, or 0 for the Gram route."""

    @abstractmethod
    def _mixing(self) -> Any:
        """The sparse matrix that turns the model's values into a score for each output."""

    @abstractmethod
    def _outputs(self, forest: Forest) -> tuple[list[Any], NDArray[np.bool_]]:
        """The outputs' names, and which trees belong to each."""

    def _fit(
        self, forest: Forest, y: NDArray[Any], strata: Any, groups: Any, sample_weight: Any
    ) -> Self:
        """`strata` numbers the classes; it is None for regression."""
        if isinstance(self.scoring, list | tuple | set | dict):
            raise ValueError("scoring must be one metric")
        metric = self.scoring or self._default_scoring
        fixed = checked_fixed(self.fixed, tuple(self._machine.start))
        seed = check_integer("random_state", draw_seed(self.random_state), least=0)
        classifies, weights = strata is not None, weights_of(forest, sample_weight)
        sampler = Sampler(strata if classifies else np.zeros(len(y), int), seed)
        splits = sampler.splits(self.cv, forest, y, groups)
        folds = Folds(y, weights, splits, weighted=sample_weight is not None)
        kept = np.flatnonzero(self._class_weighted(y, weights))
        folds = restricted(folds, kept, strata)
        if len(kept) < len(forest):
            forest = forest[kept]
            sampler = Sampler(np.unique(sampler.strata[kept], return_inverse=True)[1], seed)
        if classifies and len(sampler.counts) < 2:
            raise ValueError("a classifier needs two classes or more, not 1 class")

        scorer = check_scoring(self, self.scoring) if self.scoring else self._default_scorer(folds)
        if (vectors := check_label_vectors(self.label_vectors)) is not None:
            warn_if_unused(vectors, forest)
        equal = example_groups(forest)
        linear = self._takes_linear_route(int(equal.max()) + 1, fixed)
        if linear:
            fixed |= {
                name: LINEAR[name]
                for name in ("epsilon", "gamma", *self._machine.start)
                if name in LINEAR
            }
        with (
            Workers(self.n_jobs) as workers,
            tqdm(unit="setting", disable=not check_flag("progress", self.progress)) as bar,
        ):
            data = forest, equal, folds, sampler, classifies, vectors
            task = Task(*data, self._validate, scorer, workers, bar.update)
            trials = Trials(task, self._sample_size(task))
            best, bag = search(Climber(trials, self._machine, fixed), seed, linear)
            if trials.folds.splits and best.mean == -np.inf:
                raise trials.complaint or ValueError("the scorer gave no score on any fold")
            tried, n_searched = list(trials.done.values()), len(trials.rows)
            del trials  # and its matrices
            bar.close()

            kernel = kernel_of(best.setting, vectors)
            kernel.set_params(n_jobs=self.n_jobs, progress=self.progress)
            share = n_searched / len(forest) if linear else 0
            self.best_estimator_ = self._refit(task, kernel, machine_of(best.setting), share)
        self._metric = metric if isinstance(metric, str) else "score"
        self._record(tried, _place(tried, best), _place(tried, bag), [n_searched, len(forest)])
        return self

    def _class_weighted(self, y: NDArray[Any], weights: NDArray[np.float64]) -> NDArray[np.float64]:
        return weights

    def _takes_linear_route(self, n_distinct: int, fixed: Setting) -> bool:
        route = check_choice("route", self.route, ("auto", "gram", "linear"))
        needed = LINEAR | LINEAR_VECTORS
        against = [name for name, value in needed.items() if fixed.get(name, value) != value]
        if route == "linear" and against:
            raise ValueError(f"the linear route needs {against[0]}={needed[against[0]]!r}")
        n_bytes = MEMORY_A_PAIR * n_distinct**2
        fits = n_bytes <= SURELY_FITS or n_bytes <= available_bytes()
        pays = fits and n_distinct <= self._most_distinct
        return route == "linear" or (route == "auto" and not pays and not against)

    def _sample_size(self, task: Task) -> int:
        order = task.sampler.order[:SAMPLE_TREES]
        new = np.zeros(len(order), bool)
        new[np.unique(task.groups[order], return_index=True)[1]] = True
        by_trees = np.cumsum(new).searchsorted(self._sample_distinct, "right")
        by_nodes = np.cumsum(new * task.forest.sizes[order]).searchsorted(SAMPLE_NODES, "right")
        return min(int(by_trees), max(int(by_nodes), 4 * LEAST_TREES))

    def _record(self, tried: list[Trial], best: int, bag: int, n_trees: list[int]) -> None:
        self._tried, self._bag_index, self._n_trees = tried, bag, n_trees
        self.cv_results_ = results_table(
            [each.setting for each in tried], np.array([each.scores for each in tried])
        )
        means = self.cv_results_["mean_test_score"]
        self.best_index_, self.best_params_ = best, tried[best].setting
        self.best_score_, self.bag_score_ = float(means[best]), float(means[bag])

    @property
    def kernel_(self) -> TreeKernel:
        return self.best_estimator_.kernel_

    @property
    def route_(self) -> str:
        return "linear" if isinstance(self.best_estimator_, LinearModel) else "gram"

    @property
    def intercept_(self) -> NDArray[np.float64]:
        """What the sums of `node_scores` lack."""
        return self.best_estimator_.intercept_ @ self._mixing()

    def summary(self) -> str:
        """A few lines to print: what was chosen, and how much better it is than a bag of labels."""
        check_is_fitted(self)
        (searched, total), n_folds = self._n_trees, len(self._tried[0].scores)
        trees = f"{total:,} trees" if searched == total else f"{searched:,} of the {total:,} trees"
        machine = ", ".join(f"{k}={v!r}" for k, v in machine_of(self.best_params_).items())
        lines = [
            f"Compared {len(self._tried)} settings on {n_folds} folds of {trees}."
            if n_folds
            else f"Too few trees to cross-validate ({total:,}), so the first setting was kept.",
            "  kernel: " + "\n    ".join(spelled(self.best_params_)),
            f"  machine: {machine}",
        ]
        if n_folds:
            lines.append(
                f"  {self._metric}: {self.best_score_:.4f}, "
                f"against {self.bag_score_:.4f} for a bag of labels"
            )
        if self.route_ == "linear":
            lines.append(
                f"Trained a linear model on the hashed subtrees of all {total:,} trees.\n"
                "That route needs no Gram matrix, and leaves out gamma and graded matches."
            )
        return "\n".join(lines)

    def _node_scores(self, tree: Any) -> NDArray[np.float64]:
        check_is_fitted(self)
        forest, model, mixing = one_tree(tree), self.best_estimator_, self._mixing()
        total = (model._values(forest) - model.intercept_) @ mixing
        return by_node(model._shares(forest, mixing), total[0])

    def top_subtrees(self, forest: Any, k: int = 10) -> dict[Any, list[Motif]]:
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
            `score`, best first. `plot.top_subtrees` draws it.
        """
        check_is_fitted(self)
        k, forest, mixing = check_integer("k", k, least=0), as_forest(forest), self._mixing()
        most_nodes = min(MOTIF_NODES, MOTIF_SCORES // mixing.shape[1])
        if (count := len(forest) * most_nodes // max(1, len(forest.labels))) < len(forest):
            forest = forest[Sampler(np.zeros(len(forest), int), 0).take(max(1, count))]
        names, inside = self._outputs(forest)
        if len(names) > mixing.shape[1]:  # one machine decides between two classes
            mixing = mixing @ csr_array([[-1.0, 1.0]])
        shares = self.best_estimator_._shares(forest, mixing)
        ranked = rank_subtrees(forest, shares, inside, bool(self.best_params_.get("ordered")), k)
        return dict(zip(names, ranked, strict=True))

    def _stored_parameters(self) -> dict[str, Any]:
        """A splitter, a scorer and a generator are code, and a fitted model needs none of them."""
        parameters = self.get_params(deep=False)
        for name in "cv", "scoring", "random_state":
            if not (isinstance(parameters[name], str) or is_integer(parameters[name])):
                parameters[name] = None
        return parameters

    def _state(self) -> dict[str, Any]:
        return {
            "model": self.best_estimator_,
            "settings": [trial.setting for trial in self._tried],
            "scores": np.array([trial.scores for trial in self._tried]),
            "best": self.best_index_,
            "bag": self._bag_index,
            "n_trees": self._n_trees,
            "metric": self._metric,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        model, settings = state["model"], list(map(dict, state["settings"]))
        if not isinstance(model, self._models) or not hasattr(model, "kernel_"):
            raise ValueError("the search lacks its fitted model")
        scores = np.array(state["scores"], np.float64)
        if scores.ndim != 2 or len(scores) != len(settings):
            raise ValueError("the search must have a row of scores for each setting")
        best, bag = (check_integer(n, state[n], 0, len(settings) - 1) for n in ("best", "bag"))
        n_trees = stored_array(state, "n_trees", (2,), 1, 2**53).astype(np.int64).tolist()
        if not set().union(*settings) <= {*DEFAULTS, *MACHINE, "added"}:
            raise ValueError("a setting of the search has an unknown parameter")
        spelled(settings[best])  # which fails on a damaged one
        self.best_estimator_, self._metric = model, str(state["metric"])
        self._record(list(map(Trial, settings, scores)), best, bag, n_trees)


def _place(tried: list[Trial], trial: Trial) -> int:
    return next(index for index, each in enumerate(tried) if each is trial)
