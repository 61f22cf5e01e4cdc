"""Every method of the paper on INEX 2006, under the paper's protocol."""

from typing import Any

import numpy as np
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import ParameterGrid, cross_val_score

import ktesn
from bench.data import splits
from bench.results.selection import FOLDS, SEEDS, Experiment, Scored, Setting
from bench.results.store import remembered
from bench.results.tables import percent, print_table, spelled
from ktesn.baselines import GTMKernel, PartialTreeKernel, SOMKernel, SubsetTreeKernel, SubtreeKernel

FORMULA = {"exponent": [1], "max_degree": [None]}
PAPER_GRID = FORMULA | {
    "input_scaling": [0.01, 0.1, 1],
    "sigma": [0.5, 1, 2, 3],
    "epsilon": [0.05, 0.1, 0.2],
}
PAPER_COSTS = [0.001, 0.01, 0.1, 1, 10, 100, 1000]
BAG = {"depth": [0], "epsilon": [0], "normalize": [True]}
DECAYS = {"decay": [0.1, 0.4, 1.0]}
# For each other method, its kernel, its grid and its published accuracy.
OTHERS: dict[str, tuple[type, dict[str, list[Any]], str]] = {
    "ST": (SubtreeKernel, DECAYS, "32.02"),
    "SST": (SubsetTreeKernel, DECAYS, "40.41"),
    "PT": (PartialTreeKernel, {"decay": [0.4, 1.0], "mu": [0.1, 0.4]}, "41.13"),
    "AM-SOM": (SOMKernel, {"epsilon": [1, 3, 6], "label_weight": [0.1, 0.5]}, "40.07"),
    "AM-GTM": (
        GTMKernel,
        {"epsilon": [0.05, 0.1, 0.2], "n_basis": [6, 10], "exponent": [1]},
        "43.71",
    ),
}
ALPHAS = [1e-8, 1e-6, 1e-4, 1e-2, 1]
HEADER = "method", "test accuracy, %", "published", "cross-validation, %", "chosen setting"


def paper_protocol(n_units: int) -> tuple[Scored, list[float]]:
    experiment = Experiment("inex", PAPER_COSTS)
    best = experiment.grid({"n_units": [n_units]} | PAPER_GRID, SEEDS)[0]
    return best, experiment.test_reservoirs(best[1])


def best_of_grid(kernel: type, grid: dict[str, list[Any]]) -> tuple[Scored, list[float]]:
    experiment = Experiment("inex", PAPER_COSTS[:-1], kernel)
    best = experiment.grid(grid)[0]
    drawn = kernel in (SOMKernel, GTMKernel)
    return best, experiment.test_reservoirs(best[1]) if drawn else [experiment.test(best[1])]


def tree_esn() -> tuple[Scored, list[float]]:
    train, test = splits("inex")

    def validate(setting: Setting) -> list[float]:
        states = ktesn.TreeESN(**setting).fit_transform(train)
        readouts = [RidgeClassifier(alpha) for alpha in ALPHAS]
        return [
            np.mean(cross_val_score(each, states, train.targets, cv=FOLDS)) for each in readouts
        ]

    def score(setting: Setting) -> float:
        return ktesn.TreeESNClassifier(**setting).fit(train).score(test, test.targets)

    # On KTESN's grid in the paper, cross-validation picks the largest σ and the largest scaling.
    axes: dict[str, list[Any]] = {"sigma": [3, 1, 10, 30], "input_scaling": [1, 0.3, 3]}
    axes |= {"n_units": [500], "pooling": ["mean", "root"], "max_degree": [None]}
    scored = []
    for setting in ParameterGrid(axes):
        scores = remembered(["esn cv", setting, ALPHAS], lambda s=setting: validate(s))
        scored += [(each, setting | {"alpha": a}) for a, each in zip(ALPHAS, scores, strict=True)]
    best = max(scored, key=lambda pair: pair[0])
    seeded = [best[1] | {"random_state": seed} for seed in SEEDS]
    return best, [remembered(["esn test", each], lambda s=each: score(s)) for each in seeded]


def _row(method: str, result: tuple[Scored, list[float]], published: str = "") -> list[str]:
    (validated, setting), scores = result
    return [method, percent(scores), published, percent(validated), spelled(setting)]


def main() -> None:
    rows = [
        _row("bag of labels", best_of_grid(ktesn.KTESN, BAG)),
        _row("KTESN, N = 10", paper_protocol(10), "43.41 (0.06)"),
        _row("KTESN, N = 25", paper_protocol(25), "43.42 (1.15)"),
        _row("TreeESN, 500 units", tree_esn(), "42.62"),
    ]
    for method, (kernel, grid, published) in OTHERS.items():
        rows.append(_row(method, best_of_grid(kernel, grid), published))
    print_table("INEX 2006, every method of the paper", HEADER, rows)
