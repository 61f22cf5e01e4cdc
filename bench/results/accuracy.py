"""KTESN and TreeESN on INEX 2006 and TREC."""

import numpy as np
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import ParameterGrid, cross_val_score

import ktesn
from bench.data import splits
from bench.results.selection import FOLDS, SEEDS, Experiment, Scored, Setting
from bench.results.store import remembered
from bench.results.tables import percent, print_table, spelled

PAPER_GRID = {"input_scaling": [0.01, 0.1, 1], "sigma": [0.5, 1, 2, 3], "epsilon": [0.05, 0.1, 0.2]}
PAPER_COSTS = [0.001, 0.01, 0.1, 1, 10, 100, 1000]
COSTS = [1, 3, 10, 30]
OPTIONS = {
    "normalize": [True],
    "n_units": [25],
    "gamma": [1, None, 0.25, 0.5, 2, 4],
    "multi_class": ["ovo", "ovr"],
    "counts": ["all", "sqrt", "binary"],
    "ordered": [False, True],
    "sigma": [3, 1, 10, 30],
    "epsilon": [0.2, 0.05, 0.5, 1, 2, 3],
    "input_scaling": [1, 0.3, 3],
}
# Children that count for nothing leave a state a label: the kernel is then a bag of labels.
BAG_OF_LABELS = {"sigma": 1e-30, "epsilon": 1e-6, "normalize": True}
BAG = {name: [value] for name, value in BAG_OF_LABELS.items()}
BAG_OPTIONS = BAG | {name: OPTIONS[name] for name in ("gamma", "multi_class", "counts")}
ALPHAS = [1e-8, 1e-6, 1e-4, 1e-2, 1]
HEADER = "method", "test accuracy, %", "published", "cross-validation, %", "chosen setting"


def paper_protocol(n_units: int) -> tuple[Scored, list[float]]:
    experiment = Experiment("inex", PAPER_COSTS)
    best = experiment.confirm(experiment.grid({"n_units": [n_units]} | PAPER_GRID))
    return best, experiment.test_reservoirs(best[1])


def with_options(data: str) -> tuple[Scored, list[float]]:
    experiment = Experiment(data, COSTS)
    best = experiment.confirm(experiment.climb(OPTIONS))
    return best, experiment.test_reservoirs(best[1])


def bag_of_labels(data: str, options: bool) -> tuple[Scored, list[float]]:
    experiment = Experiment(data, COSTS if options else PAPER_COSTS)
    score, setting = (experiment.climb(BAG_OPTIONS) if options else experiment.grid(BAG))[0]
    chosen = {name: value for name, value in setting.items() if name not in BAG}
    return (score, chosen), [experiment.test(setting)]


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
    axes = {name: OPTIONS[name] for name in ("sigma", "input_scaling")}
    axes |= {"n_units": [500], "pooling": ["mean", "root"]}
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


def paper() -> None:
    rows = [
        _row("bag of labels", bag_of_labels("inex", options=False)),
        _row("TreeESN, 500 units", tree_esn(), "42.62"),
        _row("KTESN, N = 10", paper_protocol(10), "43.41 (0.06)"),
        _row("KTESN, N = 25", paper_protocol(25), "43.42 (1.15)"),
    ]
    print_table("INEX 2006, the paper's protocol", HEADER, rows)


def options() -> None:
    for data, title, published in (
        ("inex", "INEX 2006", "43.71 (AM-GTM)"),
        ("trec", "TREC", "91.4 (SST)"),
    ):
        rows = [
            _row("bag of labels", bag_of_labels(data, options=True)),
            _row("KTESN", with_options(data), published),
        ]
        print_table(f"{title}, with every option", HEADER, rows)
