"""Weisfeiler-Lehman features with scikit-learn's SVC, tuned. It uses no kernel of ktesn."""

from functools import lru_cache, partial
from typing import Any

import numpy as np
from joblib import parallel_config
from numpy.typing import NDArray
from scipy.sparse import hstack
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

import ktesn
from bench.measuring import THREADS
from bench.sparse_rivals import _counts, _mixed, _product
from ktesn.trees.shape import parent_nodes

AXES: dict[str, list[Any]] = {
    "rounds": [2, 0, 1, 3],
    "parents": [False, True],
    "counts": ["sqrt", "all", "binary"],
    "gamma": [None, 0.5, 2],
}
COSTS = [3, 10, 30]
SAMPLE = 3000
COMMON = 0.03  # features that so many trees hold go through BLAS


def _counts_by_round(forest: ktesn.Forest, with_parents: bool) -> list[Any]:
    above = parent_nodes(forest.degrees)
    children = np.flatnonzero(above >= 0)
    parents, trees = above[children], np.repeat(np.arange(len(forest)), forest.sizes)
    rounds = [forest.labels.astype(np.uint64)]
    for _ in range(max(AXES["rounds"])):
        last, hashes = _mixed(rounds[-1]), rounds[0].copy()
        np.add.at(hashes, parents, last[children])
        if with_parents:
            hashes[children] += _mixed(last)[parents]
        rounds.append(hashes)
    return [_counts(hashes, np.ones(len(hashes)), trees) for hashes in rounds]


def tuned_weisfeiler_lehman(
    train: ktesn.Forest, test: ktesn.Forest
) -> tuple[float, dict[str, Any]]:
    """The test accuracy and the setting. The search moves along one axis at a time."""
    both, y = train + test, train.targets
    sample = np.sort(np.random.RandomState(0).permutation(len(train))[:SAMPLE])
    by_round = lru_cache(partial(_counts_by_round, both))

    @lru_cache(3)
    def cosines(rounds: int, parents: bool, counts: str, whole: bool) -> NDArray[np.float64]:
        found = hstack(by_round(parents)[: rounds + 1], format="csr")
        found = found if whole else found[sample]
        weighed = {"all": found.copy, "sqrt": found.sqrt, "binary": found.sign}[counts]()
        return _product(normalize(weighed), COMMON, np.float64)

    def gram(setting: dict[str, Any], whole: bool = False) -> NDArray[np.float64]:
        values = cosines(setting["rounds"], setting["parents"], setting["counts"], whole)
        return values if setting["gamma"] is None else np.exp(2 * setting["gamma"] * (values - 1))

    @lru_cache
    def validate(*items: tuple[str, Any]) -> tuple[float, float]:
        folds = StratifiedKFold(3, shuffle=True, random_state=0)
        search = GridSearchCV(
            SVC(kernel="precomputed"), {"C": COSTS}, cv=folds, refit=False, n_jobs=THREADS
        )
        with parallel_config("threading"):
            search.fit(gram(dict(items)), y[sample])
        return search.best_score_, search.best_params_["C"]

    setting, last = {name: values[0] for name, values in AXES.items()}, None
    while setting != last:
        last = setting
        for name, values in AXES.items():
            line = [setting, *(setting | {name: value} for value in values)]
            setting = max(line, key=lambda each: validate(*each.items())[0])
    cost = validate(*setting.items())[1]
    known, new = np.vsplit(gram(setting, whole=True)[:, : len(train)], [len(train)])
    machine = SVC(kernel="precomputed", C=cost).fit(known, y)
    return machine.score(new, test.targets), setting | {"C": cost}
