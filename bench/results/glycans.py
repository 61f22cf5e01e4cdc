"""The paper's glycan protocol on the immunogenicity set, with nested cross-validation beside it."""

import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import ParameterGrid, StratifiedKFold

import ktesn
from bench.data import DATA
from bench.results.accuracy import BAG, PAPER_COSTS, PAPER_GRID
from bench.results.selection import FOLDS, MAX_ITER, SEEDS, Setting
from bench.results.store import remembered
from bench.results.tables import print_table, spelled

N_OUTER = 10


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


def _aucs(setting: Setting, costs: Sequence[float], inner: bool) -> NDArray[np.float64]:
    """A row for each C and a column for each outer fold."""

    def search() -> list[list[float]]:
        model = ktesn.TreeSVC(ktesn.KTESN(**setting), max_iter=MAX_ITER)
        cv = _splits(inner)
        found = ktesn.GramSearchCV(model, {"C": costs}, scoring="roc_auc", cv=cv, refit=False)
        results = found.fit(_glycans()).cv_results_
        return [results[f"split{i}_test_score"].tolist() for i in range(len(cv))]

    scores = np.array(remembered(["glycan folds", setting, costs, inner], search))
    return scores.T.reshape(len(costs), N_OUTER, -1).mean(axis=2)


def _row(method: str, grid: dict[str, Any], seeds: Sequence[int]) -> list[str]:
    settings = list(ParameterGrid(grid))
    candidates = [(setting, cost) for setting in settings for cost in PAPER_COSTS]
    outer, inner = (
        np.concatenate([_aucs(setting, PAPER_COSTS, inner) for setting in settings])
        for inner in (False, True)
    )
    best = outer.mean(axis=1).argmax()

    def over_reservoirs(choices: Sequence[int]) -> str:
        """The mean AUC when each outer fold takes its own choice of candidate."""
        means = [
            np.mean(
                [
                    _aucs(setting | {"random_state": seed}, [cost], inner=False)[0, fold]
                    for fold, (setting, cost) in enumerate(candidates[c] for c in choices)
                ]
            )
            for seed in seeds
        ]
        return f"{np.mean(means):.4f}" + (f" ({np.std(means, ddof=1):.4f})" if seeds[1:] else "")

    setting, cost = candidates[best]
    chosen = spelled(({} if grid is BAG else setting) | {"C": cost})
    return [
        method,
        over_reservoirs([best] * N_OUTER),
        over_reservoirs(inner.argmax(axis=0)),
        chosen,
    ]


def main() -> None:
    rows = [
        _row("bag of labels", BAG, [0]),
        *(_row(f"KTESN, N = {n}", {"n_units": [n]} | PAPER_GRID, SEEDS) for n in (10, 25)),
    ]
    header = "method", "best AUC of the grid", "nested AUC", "best setting"
    print_table(f"Immunogenicity of {len(_glycans()):,} glycans", header, rows)
