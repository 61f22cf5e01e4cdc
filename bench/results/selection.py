"""Choosing a TreeSVC's settings on the training split, and only then scoring it on the test split.

A setting is a dict of the kernel's parameters, with the machine's `C` and `multi_class`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid, StratifiedKFold

import ktesn
from bench.data import splits
from bench.results.store import remembered

Setting = dict[str, Any]
Scored = tuple[float, Setting]

SEEDS = range(5)
FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)
FINALISTS = 3


@dataclass(frozen=True)
class Experiment:
    data: str
    costs: Sequence[float]
    kernel: type = ktesn.KTESN

    def model(self, setting: Setting) -> ktesn.TreeSVC:
        own = {name: setting[name] for name in ("C", "multi_class") if name in setting}
        kernel = self.kernel(**{name: value for name, value in setting.items() if name not in own})
        return ktesn.TreeSVC(kernel, **own)

    def _validate(self, setting: Setting, costs: Sequence[float]) -> list[float]:
        def search() -> list[float]:
            search = ktesn.GramSearchCV(self.model(setting), {"C": costs}, cv=FOLDS, refit=False)
            return search.fit(splits(self.data)[0]).cv_results_["mean_test_score"].tolist()

        return remembered(["cv", self.data, self.kernel.__name__, setting, costs], search)

    def cross_validate(self, settings: Iterable[Setting]) -> list[Scored]:
        """Each setting with each C and its accuracy on the training folds, best first."""
        scored = [
            (score, setting | {"C": cost})
            for setting in settings
            for cost, score in zip(self.costs, self._validate(setting, self.costs), strict=True)
        ]
        return sorted(scored, key=lambda pair: -pair[0])

    def grid(self, axes: dict[str, Sequence[Any]]) -> list[Scored]:
        return self.cross_validate(ParameterGrid(axes))

    def confirm(self, ranking: list[Scored]) -> Scored:
        """Of the best few under one reservoir, the best by the mean over all five."""

        def mean_score(setting: Setting) -> float:
            seeded = [setting | {"random_state": seed} for seed in SEEDS]
            return float(np.mean([self._validate(each, [setting["C"]]) for each in seeded]))

        finalists = [(mean_score(setting), setting) for _, setting in ranking[:FINALISTS]]
        return max(finalists, key=lambda pair: pair[0])

    def test(self, setting: Setting) -> float:
        train, test = splits(self.data)
        return remembered(
            ["test", self.data, self.kernel.__name__, setting],
            lambda: self.model(setting).fit(train).score(test, test.targets),
        )

    def test_reservoirs(self, setting: Setting) -> list[float]:
        return [self.test(setting | {"random_state": seed}) for seed in SEEDS]
