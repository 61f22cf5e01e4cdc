"""An epidemic's parameters from its phylogeny: relative errors, intervals and another unit."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import ktesn
from bench.data import BAG, DATA
from bench.measuring import THREADS
from bench.results.store import remembered
from bench.results.tables import percent, print_table

PATH = DATA / "measured" / "outbreaks.csv.gz"
TARGETS = ["R0", "period", "ratio", "share"]  # only the first two can be estimated well
MODELS: dict[str, Any] = {"without structure": BAG, "AutoRegressor()": None}
OTHER_UNIT = 365


def _figures(fixed: Any) -> dict[str, Any]:
    table, trees = pd.read_csv(PATH), ktesn.read(PATH, tree_column="tree")
    training, y = (table["split"] == "train").to_numpy(), table[TARGETS].to_numpy()
    model = ktesn.AutoRegressor(fixed=fixed, n_jobs=THREADS).fit(trees[training], y[training])
    test, truth = trees[~training], y[~training]
    low, high = model.predict_interval(test)
    rescaled = test.with_measurements({"length": OTHER_UNIT * test.measurements["length"]})
    return {
        "errors": np.mean(abs(model.predict(test) / truth - 1), axis=0)[:2].tolist(),
        "covered": np.mean((low <= truth) & (truth <= high), axis=0).tolist(),
        "unfamiliar": [float(model.is_unfamiliar(each).mean()) for each in (test, rescaled)],
    }


def main() -> None:
    rows = []
    for name, fixed in MODELS.items():
        found = remembered(["outbreaks", name], partial(_figures, fixed))
        errors = (f"{error:.3f}" for error in found["errors"])
        listed = (", ".join(map(percent, found[key])) for key in ("covered", "unfamiliar"))
        rows.append([name, *errors, *listed])
    header = ["model", "R0", "period", "90% intervals cover", "unfamiliar: as is, in another unit"]
    print_table("Outbreaks: mean relative error on the test split", header, rows)
