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
from ktesn.learn.search.evaluator import Evaluator
from ktesn.learn.search.sampling import Sampler
from ktesn.learn.search.scoring import Scorer
from ktesn.learn.search.settings import Parameters, Setting
from ktesn.learn.targets import Folds
from ktesn.trees import Forest

KEPT_MATRICES = 4
SAMPLE_TREES, SAMPLE_NODES = 20_000, 2**20
LEAST_TREES = 120  # a sample is not cut below this to save time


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
    equal: NDArray[np.int32]  # the same for examples that no setting tells apart
    folds: Folds
    sampler: Sampler
    classifies: bool
    label_vectors: Any
    readout: Callable[[TreeKernel, Parameters], OnGram]  # from a kernel and a machine
    scorer: Scorer
    workers: Workers
    tick: Callable[[], Any]

    def sample_size(self, most_distinct: int) -> int:
        """How many trees to search on. Repeated trees cost little, and large ones much."""
        order = self.sampler.order[:SAMPLE_TREES]
        new = np.zeros(len(order), bool)
        new[np.unique(self.equal[order], return_index=True)[1]] = True
        by_trees = np.cumsum(new).searchsorted(most_distinct, "right")
        by_nodes = np.cumsum(new * self.forest.sizes[order]).searchsorted(SAMPLE_NODES, "right")
        return min(int(by_trees), max(int(by_nodes), 4 * LEAST_TREES))


class Trials:
    def __init__(self, task: Task, count: int) -> None:
        self.task, self.rows = task, task.sampler.take(count)
        self.done: dict[str, Trial] = {}

    @cached_property
    def evaluator(self) -> Evaluator:
        task = self.task
        rows = np.unique(task.equal[self.rows], return_inverse=True)[1].astype(np.int32)
        folds = task.folds.among(self.rows, task.classifies)
        return Evaluator(
            task.forest[self.rows], rows, folds, task.scorer, KEPT_MATRICES, task.workers
        )

    def mean_diagonal(self, setting: Setting) -> float:
        return self.evaluator.grams(setting.kernel(self.task.label_vectors)).diagonal().mean()

    def run(self, setting: Setting, name: str, penalties: list[float]) -> list[Trial]:
        """The setting with each value of its penalty."""
        settings = [setting | {name: penalty} for penalty in penalties]
        keys = [repr(sorted(each.as_dict().items())) for each in settings]
        if new := [index for index, key in enumerate(keys) if key not in self.done]:
            model = self.task.readout(setting.kernel(self.task.label_vectors), setting.machine)
            scores = self.evaluator.scores(model, [penalties[index] for index in new])
            for index, own in zip(new, scores, strict=True):
                self.done[keys[index]] = Trial(settings[index], own)
            self.task.tick()
        return [self.done[key] for key in keys]
