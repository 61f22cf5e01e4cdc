"""Every method of the paper on INEX 2006, and why some differ from their published figures."""

import math
import time
from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

import ktesn
from bench.data import splits
from bench.results import accuracy
from bench.results.selection import FOLDS, MAX_ITER, Experiment, Scored, Setting
from bench.results.store import remembered
from bench.results.tables import percent, print_table, spelled
from ktesn.baselines import (
    GTMKernel,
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
    best, scores = accuracy.bag_of_labels("inex", options=False)
    bag = Experiment("inex", COSTS).model(accuracy.BAG_OF_LABELS | best[1])
    rows = [_row("bag of labels", "", best, scores, bag)]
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
    """A normalised ST in which a pair of unequal children counts as 1, not 0."""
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


def main() -> None:
    inex()
    inex_by_classifier()
    inex_lenient_subtrees()
