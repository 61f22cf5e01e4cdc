"""The paper's glycan protocol on the immunogenicity set, with nested cross-validation beside it."""

import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, ParameterGrid, StratifiedKFold

import ktesn
from bench.data import DATA
from bench.results.paper import ALPHAS, BAG, PAPER_COSTS, PAPER_GRID
from bench.results.selection import FOLDS, SEEDS, Setting
from bench.results.store import remembered
from bench.results.tables import print_table, spelled
from ktesn.baselines import LinkageKernel, SubsetTreeKernel, SubtreeKernel

N_OUTER = 10
FRAGMENTS = {"decay": [0.1, 0.4, 1.0], "leaves": [False, True]}
ESN_GRID = {"n_units": [500], "pooling": ["mean", "root"], "sigma": [1, 3], "max_degree": [None]}
# For each method, its class, its grid and its published AUC on Leukemia and on Cystic.
METHODS: dict[str, tuple[type, dict[str, Any], str]] = {
    "bag of labels": (ktesn.KTESN, BAG, ""),
    "KTESN, N = 10": (ktesn.KTESN, {"n_units": [10]} | PAPER_GRID, "0.9762, 0.8356"),
    "KTESN, N = 25": (ktesn.KTESN, {"n_units": [25]} | PAPER_GRID, "0.9769, 0.8385"),
    "TreeESN": (ktesn.TreeESN, ESN_GRID, "0.9710, 0.7719"),
    "ST": (SubtreeKernel, FRAGMENTS, "0.9607, 0.7983"),
    "SST": (SubsetTreeKernel, FRAGMENTS, "0.9710, 0.8500"),
    "LK": (LinkageKernel, {"q": [1, 2, 3, 4], "depth_decay": [0.5, 1]}, "0.9627, 0.7754"),
}


@cache
def _glycans() -> ktesn.Forest:
    with warnings.catch_warnings(action="ignore"):  # two rows are broken in the source
        path = DATA / "glycans" / "immunogenicity.csv"
        return ktesn.read(path, tree_column="glycan", target_column="label", errors="skip")


@cache
def _splits(inner: bool) -> list[tuple[Any, Any]]:
    """The outer folds, or the inner folds of each one's training part in turn."""
    y = _glycans().targets
    outer = list(StratifiedKFold(N_OUTER, shuffle=True, random_state=0).split(y, y))
    if not inner:
        return outer
    return [(part[a], part[b]) for part, _ in outer for a, b in FOLDS.split(part, y[part])]


def _aucs(kind: type, setting: Setting, costs: Sequence[float], inner: bool) -> NDArray[np.float64]:
    """A row for each C, or each alpha of TreeESN's readout, and a column for each outer fold."""

    def search() -> list[list[float]]:
        trees, cv = _glycans(), _splits(inner)
        how = {"scoring": "roc_auc", "cv": cv, "refit": False}
        if kind is ktesn.TreeESN:
            found = GridSearchCV(RidgeClassifier(), {"alpha": costs}, **how)
            found.fit(kind(**setting).fit_transform(trees), trees.targets)
        else:
            model = ktesn.TreeSVC(kind(**setting))
            found = ktesn.GramSearchCV(model, {"C": costs}, **how).fit(trees)
        return [found.cv_results_[f"split{i}_test_score"].tolist() for i in range(len(cv))]

    scores = np.array(remembered(["glycan folds", kind.__name__, setting, costs, inner], search))
    return scores.T.reshape(len(costs), N_OUTER, -1).mean(axis=2)


def _row(method: str) -> list[str]:
    kind, grid, published = METHODS[method]
    name, costs = ("alpha", ALPHAS) if kind is ktesn.TreeESN else ("C", PAPER_COSTS)
    seeds = [{"random_state": seed} for seed in SEEDS] if "n_units" in grid else [{}]
    settings = list(ParameterGrid(grid))
    candidates = [(setting, cost) for setting in settings for cost in costs]
    outer, inner = (
        np.concatenate([_aucs(kind, setting, costs, inner) for setting in settings])
        for inner in (False, True)
    )

    def over_reservoirs(choices: Sequence[int]) -> str:
        """The mean AUC when each outer fold takes its own choice of candidate."""
        means = [
            np.mean(
                [
                    _aucs(kind, setting | seed, [cost], inner=False)[0, fold]
                    for fold, (setting, cost) in enumerate(candidates[c] for c in choices)
                ]
            )
            for seed in seeds
        ]
        return f"{np.mean(means):.4f}" + (f" ({np.std(means, ddof=1):.4f})" if seeds[1:] else "")

    best = outer.mean(axis=1).argmax()
    setting, cost = candidates[best]
    aucs = over_reservoirs([best] * N_OUTER), over_reservoirs(inner.argmax(axis=0))
    return [method, *aucs, published, spelled(({} if grid is BAG else setting) | {name: cost})]


def main() -> None:
    header = "method", "best AUC of the grid", "nested AUC", "Leukemia, Cystic", "best setting"
    rows = [_row(method) for method in METHODS]
    print_table(f"Immunogenicity of {len(_glycans()):,} glycans", header, rows)
