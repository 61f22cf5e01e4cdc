"""Weisfeiler-Lehman features with scikit-learn's SVC, tuned. It uses no kernel of ktesn."""

from collections import Counter
from functools import lru_cache
from typing import Any

import numpy as np
from joblib import parallel_config
from numpy.typing import NDArray
from scipy.sparse import hstack
from sklearn.feature_extraction import DictVectorizer
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

import ktesn
from bench.measuring import THREADS

AXES: dict[str, list[Any]] = {
    "rounds": [2, 0, 1, 3],
    "parents": [False, True],
    "counts": ["sqrt", "all", "binary"],
    "gamma": [None, 0.5, 2],
}
COSTS = [3, 10, 30]
SAMPLE = 3000
COMMON = 0.03  # features that so many trees hold go through BLAS


def _bags(tree: ktesn.Tree, parents: bool, names: dict[Any, int]) -> list[Counter[int]]:
    """The tree's colours in each round."""
    labels, above, waiting = tree.labels, [], []
    below: list[list[int]] = [[] for _ in labels]
    for node, degree in enumerate(tree.degrees.tolist()):
        above.append(waiting.pop() if waiting else -1)
        if node:
            below[above[node]].append(node)
        waiting += [node] * degree
    colours = [names.setdefault(label, len(names)) for label in labels]
    bags = [Counter(colours)]
    for round_ in range(max(AXES["rounds"])):
        seen = (
            (
                round_,
                label,
                colours[up] if parents and up >= 0 else -1,
                *sorted(colours[c] for c in down),
            )
            for label, up, down in zip(labels, above, below, strict=True)
        )
        colours = [names.setdefault(each, len(names)) for each in seen]
        bags.append(Counter(colours))
    return bags


def _products(rows: Any, columns: Any) -> NDArray[np.float64]:
    common = np.bincount(columns.indices, minlength=columns.shape[1]) > COMMON * columns.shape[0]
    dense = rows[:, common].toarray() @ columns[:, common].toarray().T
    return dense + (rows[:, ~common] @ columns[:, ~common].T).toarray()


def tuned_weisfeiler_lehman(
    train: ktesn.Forest, test: ktesn.Forest
) -> tuple[float, dict[str, Any]]:
    """The test accuracy and the setting. The search moves along one axis at a time."""
    trees, y = list(train) + list(test), train.targets
    known, new = np.arange(len(train)), np.arange(len(train), len(trees))
    sample = np.sort(np.random.RandomState(0).permutation(len(train))[:SAMPLE])

    @lru_cache
    def by_round(parents: bool) -> list[Any]:
        names: dict[Any, int] = {}
        rounds = zip(*(_bags(tree, parents, names) for tree in trees), strict=True)
        return [DictVectorizer(sort=False).fit_transform(bags) for bags in rounds]

    def gram(setting: dict[str, Any], rows: Any, columns: Any) -> NDArray[np.float64]:
        counts = hstack(by_round(setting["parents"])[: setting["rounds"] + 1], format="csr")
        counts = {"all": counts, "sqrt": counts.sqrt(), "binary": counts.sign()}[setting["counts"]]
        features = normalize(counts)
        values = _products(features[rows], features[columns])
        return values if setting["gamma"] is None else np.exp(2 * setting["gamma"] * (values - 1))

    @lru_cache
    def validate(*items: tuple[str, Any]) -> tuple[float, float]:
        folds = StratifiedKFold(3, shuffle=True, random_state=0)
        search = GridSearchCV(
            SVC(kernel="precomputed"), {"C": COSTS}, cv=folds, refit=False, n_jobs=THREADS
        )
        with parallel_config("threading"):
            search.fit(gram(dict(items), sample, sample), y[sample])
        return search.best_score_, search.best_params_["C"]

    setting, last = {name: values[0] for name, values in AXES.items()}, None
    while setting != last:
        last = setting
        for name, values in AXES.items():
            line = [setting, *(setting | {name: value} for value in values)]
            setting = max(line, key=lambda each: validate(*each.items())[0])
    cost = validate(*setting.items())[1]
    machine = SVC(kernel="precomputed", C=cost).fit(gram(setting, known, known), y)
    return machine.score(gram(setting, new, known), test.targets), setting | {"C": cost}
