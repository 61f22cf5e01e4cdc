"""Choosing a TreeSVC's settings on the training split, and only then scoring it on the test split.

A setting is a dict of the kernel's parameters, with the machine's `C` and `multi_class`.
"""

from collections.abc import Sequence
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


@dataclass(frozen=True)
class Experiment:
    data: str
    costs: Sequence[float]
    kernel: type = ktesn.KTESN

    def model(self, setting: Setting) -> ktesn.TreeSVC:
        own = {name: setting[name] for name in ("C", "multi_class") if name in setting}
        kernel = self.kernel(**{name: value for name, value in setting.items() if name not in own})
        return ktesn.TreeSVC(kernel, **own)

    def _validate(self, setting: Setting) -> list[float]:
        costs = self.costs

        def search() -> list[float]:
            search = ktesn.GramSearchCV(self.model(setting), {"C": costs}, cv=FOLDS, refit=False)
            return search.fit(splits(self.data)[0]).cv_results_["mean_test_score"].tolist()

        return remembered(["cv", self.data, self.kernel.__name__, setting, costs], search)

    def grid(self, axes: dict[str, Any], seeds: Sequence[int] = ()) -> list[Scored]:
        """Each setting with each C and its accuracy on the training folds, best first.

        With `seeds`, the accuracy is the mean over those reservoirs.
        """
        scored = []
        for setting in ParameterGrid(axes):
            drawn = [setting | {"random_state": seed} for seed in seeds] or [setting]
            means = np.mean([self._validate(each) for each in drawn], axis=0).tolist()
            scored += [(m, setting | {"C": c}) for c, m in zip(self.costs, means, strict=True)]
        return sorted(scored, key=lambda pair: -pair[0])

    def test(self, setting: Setting) -> float:
        train, test = splits(self.data)
        return remembered(
            ["test", self.data, self.kernel.__name__, setting],
            lambda: self.model(setting).fit(train).score(test, test.targets),
        )

    def test_reservoirs(self, setting: Setting) -> list[float]:
        return [self.test(setting | {"random_state": seed}) for seed in SEEDS]
