"""Every method of the paper's tables, on INEX 2006 and on the glycans."""

import math
import time
from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, ParameterGrid, cross_val_score
from sklearn.svm import SVC

import ktesn
from bench.data import splits
from bench.results import accuracy
from bench.results.glycans import _glycans, _splits
from bench.results.selection import FOLDS, MAX_ITER, Experiment, Scored, Setting
from bench.results.store import remembered
from bench.results.tables import percent, print_table, spelled
from ktesn.baselines import (
    GTMKernel,
    LinkageKernel,
    PartialTreeKernel,
    SOMKernel,
    SubsetTreeKernel,
    SubtreeKernel,
)
from ktesn.baselines.fragments import productions
from ktesn.baselines.subtrees import SharedForest

COSTS = accuracy.PAPER_COSTS[:-1]  # at C = 1000 LIBSVM mostly runs into its cap on iterations
UNTUNED = {"normalize": True, "multi_class": "ovr", "C": 1}
DECAYS = {"decay": [0.1, 0.4, 1.0]}
# For each method, its kernel, its grid and its published accuracy.
INEX: dict[str, tuple[type, dict[str, list[Any]], str]] = {
    "ST": (SubtreeKernel, DECAYS, "32.02"),
    "SST": (SubsetTreeKernel, DECAYS, "40.41"),
    "PT": (PartialTreeKernel, {"decay": [0.4, 1.0], "mu": [0.1, 0.4]}, "41.13"),
    "AM-SOM": (SOMKernel, {"epsilon": [1, 3, 6], "label_weight": [0.1, 0.5]}, "40.07"),
    "AM-GTM": (GTMKernel, {"epsilon": [0.05, 0.1, 0.2], "n_basis": [6, 10]}, "43.71"),
}
ESN_GRID = {"n_units": [500], "pooling": ["mean", "root"], "sigma": [1, 3]}
LEAVES = {"leaves": [False, True]}
# The same, with the published AUC on Leukemia and on Cystic.
GLYCANS: dict[str, tuple[type, dict[str, list[Any]], tuple[str, str]]] = {
    "KTESN, N = 10": (ktesn.KTESN, {"n_units": [10]} | accuracy.PAPER_GRID, ("0.9762", "0.8356")),
    "KTESN, N = 25": (ktesn.KTESN, {"n_units": [25]} | accuracy.PAPER_GRID, ("0.9769", "0.8385")),
    "TreeESN": (ktesn.TreeESN, ESN_GRID, ("0.9710", "0.7719")),
    "ST": (SubtreeKernel, DECAYS | LEAVES, ("0.9607", "0.7983")),
    "SST": (SubsetTreeKernel, DECAYS | LEAVES, ("0.9710", "0.8500")),
    "LK": (LinkageKernel, {"q": [1, 2, 3, 4], "depth_decay": [0.5, 1]}, ("0.9627", "0.7754")),
}


def cpu_seconds(model: Any) -> float:
    """To fit on the training split and classify the test split, summed over all threads."""
    train, test = splits("inex")

    def measure() -> float:
        start = time.process_time()
        model.fit(train).predict(test)
        return time.process_time() - start

    return remembered(["seconds", "inex", " ".join(repr(model).split())], measure)


def tested(experiment: Experiment, setting: Setting) -> list[float]:
    if "random_state" in experiment.kernel().get_params():
        return experiment.test_reservoirs(setting)
    return [experiment.test(setting)]


def _row(method: str, published: str, best: Scored, scores: list[float], model: Any) -> list[str]:
    seconds = f"{cpu_seconds(model):.1f}"
    return [method, percent(scores), published, percent(best[0]), seconds, spelled(best[1])]


def _chosen(method: str) -> tuple[Experiment, Scored]:
    kernel, grid, _ = INEX[method]
    experiment = Experiment("inex", COSTS, kernel)
    return experiment, experiment.grid(grid)[0]


def inex() -> None:
    rows = []
    for n_units, published in (10, "43.41 (0.06)"), (25, "43.42 (1.15)"):
        best, scores = accuracy.paper_protocol(n_units)
        model = Experiment("inex", COSTS).model(best[1])
        rows.append(_row(f"KTESN, N = {n_units}", published, best, scores, model))
    best, scores = accuracy.tree_esn()
    rows.append(_row("TreeESN", "42.62", best, scores, ktesn.TreeESNClassifier(**best[1])))
    for method, (*_, published) in INEX.items():
        experiment, best = _chosen(method)
        scores = tested(experiment, best[1])
        rows.append(_row(method, published, best, scores, experiment.model(best[1])))
    header = *accuracy.HEADER[:-1], "CPU seconds", accuracy.HEADER[-1]
    print_table("INEX 2006, every method of the paper", header, rows)


def inex_by_classifier() -> None:
    """How far the same kernels move with the way that binary machines are joined and tuned."""
    rows = []
    for method, (kernel, grid, published) in INEX.items():
        _, (_, chosen) = _chosen(method)
        # Unnormalised, one-vs-rest machines do not converge on PT's large values.
        setting = {name: chosen[name] for name in grid} | {"normalize": True}
        experiment = Experiment("inex", COSTS[2:], kernel)
        tuned = [
            experiment.cross_validate([setting | {"multi_class": joining}])[0][1]
            for joining in ("ovo", "ovr")
        ]
        scores = [percent(experiment.test(each)) for each in (*tuned, UNTUNED)]
        rows.append([method, published, *scores])
    header = "method", "published", "one-vs-one", "one-vs-rest", "one-vs-rest, untuned"
    print_table("INEX 2006, normalised kernels, test accuracy in %", header, rows)


def _lenient_subtree_gram(forest: ktesn.Forest, decay: float) -> np.ndarray:
    """Normalised ST as some copies of SVM-light-TK have it: unequal children are passed over."""
    shared = SharedForest(forest)
    below, inner = shared.child_lists(), defaultdict(list)
    delta: dict[tuple[int, int], float] = {}
    for a, production in enumerate(productions(shared)):
        if below[a]:
            inner[production].append(a)
            for b in inner[production]:
                pairs = zip(below[a], below[b], strict=True)
                delta[a, b] = delta[b, a] = decay * math.prod(delta.get(pair, 1) for pair in pairs)
    weights = csr_array((list(delta.values()), np.transpose(list(delta))), (len(shared),) * 2)
    counts = csr_array((shared.counts, shared.members, shared.offsets))
    gram = (counts @ weights @ counts.T).toarray()
    roots = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    return (gram / np.outer(roots, roots))[np.ix_(shared.groups, shared.groups)]


def inex_lenient_subtrees() -> None:
    train, test = splits("inex")

    def score(decay: float) -> list[float]:
        gram = _lenient_subtree_gram(train + test, decay)[:, : len(train)]
        machine = SVC(kernel="precomputed", max_iter=MAX_ITER)
        search = GridSearchCV(machine, {"C": COSTS[2:]}, cv=FOLDS)
        search.fit(gram[: len(train)], train.targets)
        return [search.score(gram[len(train) :], test.targets), search.best_score_]

    rows = [
        [str(decay), *map(percent, remembered(["lenient st", decay], partial(score, decay)))]
        for decay in (0.4, 1.0)
    ]
    header = "decay", "test accuracy, %", "cross-validation, %"
    print_table("INEX 2006, an ST that passes over unequal children", header, rows)


def _kernel_aucs(kernel: type, setting: Setting) -> list[Scored]:
    def search() -> list[float]:
        model = ktesn.TreeSVC(kernel(**setting), max_iter=MAX_ITER)
        options = {"scoring": "roc_auc", "cv": _splits(inner=False), "refit": False}
        found = ktesn.GramSearchCV(model, {"C": COSTS}, **options).fit(_glycans())
        return found.cv_results_["mean_test_score"].tolist()

    aucs = remembered(["auc", kernel.__name__, setting, COSTS], search)
    return [(auc, setting | {"C": cost}) for cost, auc in zip(COSTS, aucs, strict=True)]


def _readout_aucs(setting: Setting) -> list[Scored]:
    def search() -> list[float]:
        table = ktesn.TreeESN(**setting).fit_transform(_glycans()), _glycans().targets
        options = {"scoring": "roc_auc", "cv": _splits(inner=False)}
        return [cross_val_score(RidgeClassifier(a), *table, **options).mean() for a in alphas]

    alphas = accuracy.ALPHAS
    aucs = remembered(["auc", "TreeESN", setting, alphas], search)
    return [(auc, setting | {"alpha": alpha}) for alpha, auc in zip(alphas, aucs, strict=True)]


def glycans() -> None:
    """The paper's measure: the best mean AUC over a grid, on ten fixed folds."""
    rows = []
    for method, (model, grid, published) in GLYCANS.items():
        aucs = _readout_aucs if model is ktesn.TreeESN else partial(_kernel_aucs, model)
        scored = [pair for setting in ParameterGrid(grid) for pair in aucs(setting)]
        auc, setting = max(scored, key=lambda pair: pair[0])
        rows.append([method, f"{auc:.4f}", *published, spelled(setting)])
    header = "method", "AUC", "published, Leukemia", "published, Cystic", "best setting"
    print_table("Glycan immunogenicity, every method of the paper", header, rows)


def main() -> None:
    inex()
    inex_by_classifier()
    inex_lenient_subtrees()
    glycans()
