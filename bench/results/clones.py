"""Clone search on POJ-104: finding the other programs that solve the same problem."""

from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid

import ktesn
from bench.data import programs
from bench.results.tables import percent, print_table, spelled

WEIGHING = {"epsilon": [0], "counts": ["all", "sqrt", "binary"], "idf": [False, True]}
SHAPES = {"depth": [1, 2, 3], "parents": [False, True], "ordered": [False, True]}
GRIDS = {
    "bag of labels": WEIGHING | {"depth": [0]},
    "exact matches without IDF": WEIGHING | SHAPES | {"idf": [False]},
    "exact matches": WEIGHING | SHAPES,
}


def map_at_r(forest: ktesn.Forest, setting: dict[str, Any] | None) -> float:
    """The mean average precision of each program's first R, where R others solve its problem."""
    _, codes, counts = np.unique(forest.targets, return_inverse=True, return_counts=True)
    wanted = (counts - 1)[codes]
    kernel = setting and ktesn.KTESN(normalize=True, **setting)
    indices, _ = ktesn.nearest(forest, k=wanted.max(), kernel=kernel)
    ranks = np.arange(1, wanted.max() + 1)
    hits = (codes[indices] == codes[:, np.newaxis]) & (ranks <= wanted[:, np.newaxis])
    return float(np.mean((hits * hits.cumsum(axis=1) / ranks).sum(axis=1) / wanted))


def main() -> None:
    choosing, test = programs("clone_dev"), programs("clone_test")
    rows = [["the default", percent(map_at_r(test, None)), ""]]
    for name, grid in GRIDS.items():
        best = max(ParameterGrid(grid), key=lambda setting: map_at_r(choosing, setting))
        rows.append([name, percent(map_at_r(test, best)), spelled(best)])
    print_table("Clone search among 1,440 programs", ["kernel", "MAP@R, %", "chosen"], rows)
