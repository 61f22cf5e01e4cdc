"""Cross-validating settings on one sample of the training trees, each setting once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.workers import Workers
from ktesn.kernels import TreeKernel
from ktesn.learn.readouts.base import OnGram
from ktesn.learn.search import work
from ktesn.learn.search.evaluator import Evaluator
from ktesn.learn.search.sampling import Sampler
from ktesn.learn.search.scoring import Scorer
from ktesn.learn.search.settings import Parameters, Setting
from ktesn.learn.targets import Folds
from ktesn.trees import Forest, views_of

KEPT_MATRICES = 8
SAMPLE_TREES, SAMPLE_NODES = 20_000, 2**20
GRADED_NODES = 2**17  # where nodes have vectors, all pairs of them are compared
LEAST_TREES = 120  # a sample is not cut below this to save time


class Trial(NamedTuple):
    setting: Setting
    scores: NDArray[np.float64]  # for each fold; NaN where the scorer gave none

    @property
    def mean(self) -> float:
        known = self.scores[~np.isnan(self.scores)]
        return float(known.mean()) if len(known) else -np.inf

    @property
    def was_scored(self) -> bool:
        return self.mean > -np.inf

    def clearly_beats(self, other: "Trial") -> bool:
        """Whether the gain is twice its standard error over the folds."""
        gains = self.scores - other.scores
        gains = gains[~np.isnan(gains)]
        error = gains.std(ddof=1) / np.sqrt(len(gains)) if len(gains) > 1 else 0
        return bool(len(gains) and gains.mean() > 2 * error)


@dataclass
class Task:
    """All the training data, and how a setting is judged on them."""

    forest: Forest
    equal: NDArray[np.int32]  # the same for examples that no setting tells apart
    folds: Folds
    sampler: Sampler
    classifies: bool
    label_vectors: Any
    readout: Callable[[TreeKernel, Parameters], OnGram]  # from a kernel and a machine
    scorer: Scorer
    workers: Workers
    tick: Callable[[], Any]
    spent: float = 0  # the work so far

    @property
    def dtype(self) -> str:
        """The SVM solver caches in single precision anyway. Ridge's small penalties need double."""
        return "float32" if self.classifies else "float64"

    def kernel(self, setting: Setting) -> TreeKernel:
        return setting.kernel(self.label_vectors, self.workers.n_threads)

    def sample_size(self, most_distinct: int) -> int:
        """How many trees to search on. Repeated trees cost little, and large ones much."""
        order = self.sampler.order[:SAMPLE_TREES]
        new = np.zeros(len(order), bool)
        new[np.unique(self.equal[order], return_index=True)[1]] = True
        by_trees = np.cumsum(new).searchsorted(most_distinct, "right")
        views = views_of(self.forest).values()
        graded = self.label_vectors is not None or any(f.features is not None for f in views)
        most, least = (GRADED_NODES, LEAST_TREES) if graded else (SAMPLE_NODES, 4 * LEAST_TREES)
        by_nodes = np.cumsum(new * self.forest.sizes[order]).searchsorted(most, "right")
        return min(int(by_trees), max(int(by_nodes), least))


class Trials:
    def __init__(self, task: Task, count: int) -> None:
        self.task, self.rows = task, task.sampler.take(count)
        self.done: dict[str, Trial] = {}
        self._costs: dict[str, float] = {}  # of each plain matrix; 0 once it has been made

    @cached_property
    def evaluator(self) -> Evaluator:
        task = self.task
        rows = np.unique(task.equal[self.rows], return_inverse=True)[1].astype(np.int32)
        folds = task.folds.among(self.rows, task.classifies)
        return Evaluator(
            task.forest[self.rows],
            rows,
            folds,
            task.scorer,
            KEPT_MATRICES,
            task.dtype,
            task.workers,
        )

    def trees(self, view: str | None) -> Forest:
        """The sample's distinct trees."""
        return views_of(self.evaluator.grams.trees)[view]

    def mean_diagonal(self, setting: Setting) -> float:
        return self.evaluator.grams(self.task.kernel(setting)).diagonal().mean()

    def cost(self, setting: Setting) -> float:
        """The work of trying it with one penalty."""
        trees, n_folds = self.evaluator.grams.trees, len(self.evaluator.folds.splits)
        total = work.TREE_PAIR * len(trees) ** 2 + work.FOLD * (1 + n_folds)
        for term in setting.terms:
            if term.plain not in self._costs:
                self._costs[term.plain] = term.cost(views_of(trees).get(term.view, trees))
            total += self._costs[term.plain]
        return total

    def run(self, setting: Setting, name: str, penalties: list[float], limit: float) -> list[Trial]:
        """The setting with each value of its penalty, unless the work would pass the limit."""
        task, settings = self.task, [setting | {name: penalty} for penalty in penalties]
        keys = [repr(sorted(each.as_dict().items())) for each in settings]
        new = [index for index, key in enumerate(keys) if key not in self.done]
        if new and (spent := task.spent + self.cost(setting)) <= limit:
            model = task.readout(task.kernel(setting), setting.machine)
            scores = self.evaluator.scores(model, [penalties[index] for index in new])
            if not task.spent and scores.size and np.isnan(scores).all():
                raise self.evaluator.failure()
            for index, own in zip(new, scores, strict=True):
                self.done[keys[index]] = Trial(settings[index], own)
            task.spent = spent
            self._costs |= dict.fromkeys((term.plain for term in setting.terms), 0)
            task.tick()
        unscored = np.full(len(self.evaluator.folds.splits), np.nan)
        return [self.done.get(k, Trial(s, unscored)) for k, s in zip(keys, settings, strict=True)]
