"""What AutoClassifier and AutoRegressor share: the course of a fit, and the explanations."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.validation import check_is_fitted
from tqdm import tqdm

from ktesn._utils.checks import check_flag, check_integer, is_integer
from ktesn._utils.workers import Workers
from ktesn.kernels import TreeKernel
from ktesn.kernels.base import TakesTrees, draw_seed
from ktesn.kernels.equality import equal_examples
from ktesn.learn.readouts.base import OnGram, Readout
from ktesn.learn.readouts.linear import LinearModel
from ktesn.learn.search.climbing import Climber, Machine
from ktesn.learn.search.motifs import Motif, rank_subtrees
from ktesn.learn.search.outcome import Outcome
from ktesn.learn.search.routes import is_linear
from ktesn.learn.search.sampling import Sampler, numbered_groups, search_splits, strata_of
from ktesn.learn.search.scoring import Scorer
from ktesn.learn.search.settings import Parameters, Profiles, checked_fixed
from ktesn.learn.search.strategy import Search, is_covered
from ktesn.learn.search.trials import Task, Trials
from ktesn.learn.targets import Folds, weights_of
from ktesn.reservoir.label_vectors import check_label_vectors, warn_if_unused
from ktesn.trees import Forest, views_of
from ktesn.trees.columns import INPUTS

NAMED = 5  # measurements in a summary
MOTIF_NODES, MOTIF_SCORES = 2**19, 2**25

PARAMETERS = """label_vectors : mapping or function, optional
        From a label to a vector, such as a word embedding, so that near labels can match.
    scoring : str or scorer, optional
        What the search maximises, as in scikit-learn; by default {score}. "map" and "mrr"
        rank the trees of each of the `groups`, where the later of two targets is the relevant one.
    cv : int, splitter or iterable of splits, optional
        By default three folds, or five for fewer than 1,000 trees. They keep equal trees together,
        and also `groups`. A model file does not keep a splitter, nor a scorer that is a function.
    fixed : dict, optional
        Parameters of KTESN or of the machine that the search must keep, such as ``{{"depth": 2}}``.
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
        The parameters of the machine and of the leading KTESN. If the kernel is a sum, "added"
        lists its other terms. A term that is no KTESN names its class as "kernel".
    best_score_, bag_score_ : float
        The cross-validated scores of that setting, and of a bag of labels on the same folds. The
        bag gets all that the model gets but the trees' structure.
    cv_results_ : dict
        As in GramSearchCV, with an entry for each setting that was tried.
    best_estimator_, kernel_ : estimator and kernel
        The model that was trained on all the trees, and its kernel.
    route_ : "gram" or "linear"
        How it was trained."""


class AutoModel(TakesTrees, BaseEstimator, ABC):
    _machine: ClassVar[Machine]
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
    best_estimator_: Any

    @abstractmethod
    def _readout(self, y: NDArray[Any]) -> Callable[[TreeKernel, Parameters], OnGram]:
        """What makes a model for the search to try, from a kernel and a machine."""

    @abstractmethod
    def _refit(self, task: Task, kernel: TreeKernel, machine: Parameters, share: float) -> Readout:
        """The model on all the trees. `share` of them were searched, or 0 for the Gram route."""

    @abstractmethod
    def _outputs(self, forest: Forest) -> tuple[list[Any], NDArray[np.bool_]]:
        """The outputs' names, and which trees belong to each."""

    def _class_weighted(self, y: NDArray[Any], weights: NDArray[np.float64]) -> NDArray[np.float64]:
        return weights

    def _fit(self, forest: Forest, y: NDArray[Any], groups: Any, sample_weight: Any) -> Self:
        groups = forest.group_ids if groups is None else groups
        fixed = checked_fixed(self.fixed, tuple(self._machine.start))
        seed = check_integer("random_state", draw_seed(self.random_state), least=0)
        classifies, weights = is_classifier(self), weights_of(forest, sample_weight)
        scorer = Scorer(self, self.scoring, y, None if sample_weight is None else weights, groups)
        if classifies and (y == y[0]).all():
            raise ValueError("a classifier needs two classes or more, not 1 class")
        equal: Any = (
            forest._groups(INPUTS, True) if fixed.get("ordered") else equal_examples(forest)
        )
        splits = search_splits(self.cv, forest, equal, y, groups, classifies, seed)
        kept = np.flatnonzero(self._class_weighted(y, weights))
        folds = Folds(y, weights, splits, numbered_groups(forest, groups)).among(kept, classifies)
        if len(kept) < len(forest):
            forest, equal = forest[kept], np.unique(equal[kept], return_inverse=True)[1]
        sampler = Sampler(
            strata_of(folds.y, classifies), seed, folds.groups if scorer.ranks else None
        )

        if (vectors := check_label_vectors(self.label_vectors)) is not None:
            views = views_of(forest).values()
            warn_if_unused(vectors, max(views, key=lambda trees: is_covered(trees, vectors)))
        with (
            Workers(self.n_jobs) as workers,
            tqdm(unit="setting", disable=not check_flag("progress", self.progress)) as bar,
        ):
            data = forest, equal, folds, sampler, classifies, vectors
            task = Task(*data, self._readout(y), scorer, workers, bar.update)
            linear = is_linear(
                self.route, int(equal.max()) + 1, self._most_distinct, task.dtype, fixed
            )
            trials = Trials(task, task.sample_size(self._sample_distinct))
            best, bag = Search(Climber(trials, self._machine, fixed), seed, linear).run()
            outcome = Outcome.of(trials, best, bag)
            share = len(trials.rows) / len(forest) if linear else 0
            del trials  # and its matrices
            bar.close()

            kernel = best.setting.kernel(vectors, self.n_jobs).set_params(progress=self.progress)
            self.best_estimator_ = self._refit(task, kernel, best.setting.machine, share)
        self._record(outcome._replace(importances=self._importances(task)))
        return self

    def _importances(self, task: Task) -> dict[str, float]:
        """The measurements that count most. Where the model has no profile, one is asked."""
        engine = self.kernel_.engine_
        shares = engine.importances()
        if not shares and "measurements" in engine.reads:
            some = task.sampler.take(self._sample_distinct)
            y = self.best_estimator_._supervision(task.folds.y[some])
            for view, trees in views_of(task.forest[some]).items():
                if trees.measurements.present():
                    probe = Profiles({"depth": 0}, view).kernel(None, self.n_jobs)
                    shares |= probe.fit(task.forest[some], y).engine_.importances()
        total = sum(shares.values())
        return {name: share / total for name, share in Counter(shares).most_common(NAMED) if share}

    def _record(self, outcome: Outcome) -> None:
        self._outcome, self.cv_results_ = outcome, outcome.table()
        self.best_index_, self.best_params_ = outcome.best, outcome.settings[outcome.best]
        means = self.cv_results_["mean_test_score"]
        self.best_score_, self.bag_score_ = means[[outcome.best, outcome.bag]].tolist()

    @property
    def kernel_(self) -> TreeKernel:
        return self.best_estimator_.kernel_

    @property
    def reading_(self) -> Any:
        """How the training trees were read."""
        return self.best_estimator_.reading_

    @property
    def reads_vectors_(self) -> bool:
        return self.best_estimator_.reads_vectors_

    @property
    def route_(self) -> str:
        return "linear" if isinstance(self.best_estimator_, LinearModel) else "gram"

    @property
    def intercept_(self) -> NDArray[np.float64]:
        """For each column of `node_scores`, the constant that belongs to no node."""
        return self.best_estimator_.intercept_ @ self.best_estimator_._mixing()

    def summary(self) -> str:
        """A few lines to print: what was chosen, and how much better it is than a bag of labels."""
        check_is_fitted(self)
        lines = self._outcome.summary()
        if self.route_ == "linear":
            lines.append(
                "Trained a linear model on features of all the trees, with no Gram matrix."
            )
        return "\n".join(lines)

    def predict(self, X: Any) -> NDArray[Any]:
        """Each tree's class, its target, or its row of targets."""
        check_is_fitted(self)
        return self.best_estimator_.predict(X)

    def _node_scores(self, tree: Any) -> NDArray[np.float64]:
        check_is_fitted(self)
        return self.best_estimator_._node_scores(tree, self.best_estimator_._mixing())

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
            `score`, best first. For `Examples` they also have a `view`. `plot.top_subtrees`
            draws it.
        """
        check_is_fitted(self)
        k, model = check_integer("k", k, least=0), self.best_estimator_
        forest, mixing = model._forest(forest), model._mixing()
        most_nodes = min(MOTIF_NODES, MOTIF_SCORES // mixing.shape[1])
        if (count := len(forest) * most_nodes // max(1, int(forest.sizes.sum()))) < len(forest):
            forest = forest[Sampler(np.zeros(len(forest), int), 0).take(max(1, count))]
        names, inside = self._outputs(forest)
        if len(names) > mixing.shape[1]:  # one machine decides between two classes
            mixing = mixing @ csr_array([[-1.0, 1.0]])
        shares = model._shares(forest, mixing)
        ranked = rank_subtrees(shares, inside, bool(self.best_params_.get("ordered")), k)
        return dict(zip(names, ranked, strict=True))

    def _stored_parameters(self) -> dict[str, Any]:
        """A splitter, a scorer and a generator are code, and a fitted model needs none of them."""
        parameters = self.get_params(deep=False)
        for name in "cv", "scoring", "random_state":
            if not (isinstance(parameters[name], str) or is_integer(parameters[name])):
                parameters[name] = None
        return parameters

    def _state(self) -> dict[str, Any]:
        return {"model": self.best_estimator_} | self._outcome._asdict()

    def _restore(self, state: dict[str, Any]) -> None:
        model = state["model"]
        if not isinstance(model, self._models) or not hasattr(model, "kernel_"):
            raise ValueError("the search lacks its fitted model")
        self.best_estimator_ = model
        self._record(Outcome.restore(state))
