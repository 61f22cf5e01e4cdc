"""Cross-validating settings on one sample of the training trees."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.workers import Workers
from ktesn.learn.search.folds import Folds
from ktesn.learn.search.grams import Grams
from ktesn.learn.search.sampling import Sampler, restricted
from ktesn.learn.search.settings import Setting, kernel_of
from ktesn.pairsum.tiling import first_places
from ktesn.trees import Forest
from ktesn.trees.rounds import Rounds, View

KEPT_MATRICES = 4
SAMPLE_TREES, SAMPLE_NODES = 20_000, 2**20
LEAST_TREES = 120  # a sample is not cut below this to save time

# From the matrix, each tree's row, the folds, the setting, its penalties and the workers: for each
# fold, what each penalty's model says of the held-out trees.
Validate = Callable[[Any, Any, Folds, Setting, list[float], Workers], Iterator[list[Any]]]


class Trial(NamedTuple):
    setting: Setting
    scores: NDArray[np.float64]  # for each fold; NaN where the scorer gave none

    @property
    def mean(self) -> float:
        known = self.scores[~np.isnan(self.scores)]
        return float(known.mean()) if len(known) else -np.inf

    def clearly_beats(self, other: "Trial") -> bool:
        """Whether the gain is twice its standard error over the folds."""
        gains = self.scores - other.scores
        gains = gains[~np.isnan(gains)]
        error = gains.std(ddof=1) / np.sqrt(len(gains)) if len(gains) > 1 else 0
        return bool(len(gains) and gains.mean() > 2 * error)


@dataclass(frozen=True)
class Task:
    """All the training data, and how a setting is judged on them."""

    forest: Forest
    groups: NDArray[np.int32]  # the same for examples that no setting tells apart
    folds: Folds
    sampler: Sampler
    classifies: bool
    label_vectors: Any
    validate: Validate
    scorer: Any
    workers: Workers
    tick: Callable[[], Any]

    def sample_size(self, most_distinct: int) -> int:
        """How many trees to search on. Repeated trees cost little, and large ones much."""
        order = self.sampler.order[:SAMPLE_TREES]
        new = np.zeros(len(order), bool)
        new[np.unique(self.groups[order], return_index=True)[1]] = True
        by_trees = np.cumsum(new).searchsorted(most_distinct, "right")
        by_nodes = np.cumsum(new * self.forest.sizes[order]).searchsorted(SAMPLE_NODES, "right")
        return min(int(by_trees), max(int(by_nodes), 4 * LEAST_TREES))


class Trials:
    def __init__(self, task: Task, count: int) -> None:
        self.task, self.rows = task, task.sampler.take(count)
        self.trees = task.forest[self.rows]
        self.folds = restricted(
            task.folds, self.rows, task.sampler.strata if task.classifies else None
        )
        self.groups = np.unique(task.groups[self.rows], return_inverse=True)[1].astype(np.int32)
        distinct = self.trees[first_places(self.groups)]
        self._grams = Grams(distinct, self.trees, KEPT_MATRICES, task.workers)
        self.done: dict[str, Trial] = {}
        self.complaint: ValueError | None = None  # the scorer's last

    @cached_property
    def n_subtrees(self) -> int:
        return Rounds(self._grams.trees, View(None, False, True)).bounds[-1]

    def within(self, n_subtrees: int) -> "Trials":
        """These trials, or those on a smaller sample that has about so many distinct subtrees."""
        count = max(LEAST_TREES, len(self.rows) * n_subtrees // self.n_subtrees)
        return self if count >= len(self.rows) else Trials(self.task, count)

    def gram(self, setting: Setting) -> NDArray[np.float64]:
        # What is amiss with the chosen setting is said once, at the refit.
        with warnings.catch_warnings(action="ignore"):
            return self._grams(kernel_of(setting, self.task.label_vectors))

    def run(self, setting: Setting, name: str, penalties: list[float]) -> list[Trial]:
        """The setting with each value of its penalty. Nothing is computed twice."""
        settings = [setting | {name: penalty} for penalty in penalties]
        keys = [repr(sorted(each.items())) for each in settings]
        if new := [index for index, key in enumerate(keys) if key not in self.done]:
            scores = self._scores(setting, [penalties[index] for index in new])
            for index, own in zip(new, scores, strict=True):
                self.done[keys[index]] = Trial(settings[index], own)
            self.task.tick()
        return [self.done[key] for key in keys]

    def _scores(self, setting: Setting, penalties: list[float]) -> NDArray[np.float64]:
        task, scores = self.task, np.full((len(penalties), len(self.folds.splits)), np.nan)
        if not self.folds.splits:
            return scores
        gram = self.gram(setting)
        with warnings.catch_warnings(action="ignore"):
            said = task.validate(gram, self.groups, self.folds, setting, penalties, task.workers)
            for fold, models in enumerate(said):
                try:
                    scores[:, fold] = [self.folds.score(task.scorer, m, fold) for m in models]
                except ValueError as error:  # such as AUC, on a fold that lacks a class
                    self.complaint = error
        return scores
