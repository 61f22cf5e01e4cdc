"""The six tasks of trees with measurements: the pooled predictions over each file's five folds."""

import gzip
import json
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import ktesn
from bench.boosting import booster, nodes_of, summaries
from bench.data import BAG, DATA
from bench.measuring import THREADS
from bench.results.store import remembered
from bench.results.tables import percent, print_table
from ktesn.kernels.profile.groups import NodeShapes

PHYLOGENIES = "phylogenies.csv.gz"
TASKS = {
    "epidemics": (PHYLOGENIES, "model"),
    "tracing": (PHYLOGENIES, "traced"),
    "neurons": ("neurons.jsonl.gz", "target"),
    "plans": ("plans.jsonl.gz", "target"),
    "patients": ("patients.jsonl.gz", "target"),
    "rumours": ("rumours.jsonl.gz", "target"),
}


@cache
def trees(file: str) -> ktesn.Forest:
    return ktesn.read(DATA / "measured" / file, tree_column="tree")


@cache
def records(file: str) -> pd.DataFrame:
    if file == PHYLOGENIES:
        return pd.read_csv(DATA / "measured" / file, usecols=["fold", "model", "traced"])
    with gzip.open(DATA / "measured" / file) as lines:
        return pd.DataFrame(map(json.loads, lines))


@cache
def rival_table(file: str) -> Any:
    if file != PHYLOGENIES:
        label_key = "Node Type" if file.startswith("plans") else "label"
        return summaries(nodes_of(records(file)["tree"], label_key)).to_numpy()
    forest = trees(file)
    depths, degrees, _ = NodeShapes.of(forest, np.zeros(len(forest.symbols), np.int32), True).shape
    nodes = {
        "tree": np.repeat(np.arange(len(forest)), forest.sizes),
        "depth": depths,
        "degree": degrees,
        "label": degrees > 0,  # the tips' names mean nothing
        "length": forest.measurements["length"],
    }
    return summaries(pd.DataFrame(nodes)).to_numpy()


def automatic(y: Any, **parameters: Any) -> Any:
    model = ktesn.AutoRegressor if y.dtype.kind == "f" else ktesn.AutoClassifier
    return model(n_jobs=THREADS, **parameters)


def score(task: str, model: Callable[[Any], Any], inputs: Callable[[str], Any]) -> float:
    file, column = TASKS[task]
    y, folds = np.array(records(file)[column].tolist()), PredefinedSplit(records(file)["fold"])
    predicted = cross_val_predict(model(y), inputs(file), y, cv=folds)
    return (r2_score if y.dtype.kind == "f" else accuracy_score)(y, predicted)


METHODS = {
    "automatic": (automatic, trees),
    "without structure": (partial(automatic, fixed=BAG), trees),
    "summaries and boosting": (booster, rival_table),
}


def result(task: str, method: str) -> float:
    return remembered(["measured", task, method], partial(score, task, *METHODS[method]))


def main() -> None:
    scores = np.array([[result(task, method) for method in METHODS] for task in TASKS])
    rows = zip([*TASKS, "mean"], [*scores, scores.mean(axis=0)], strict=True)
    print_table(
        "Trees with measurements: accuracy, or for plans R², in %",
        ["task", *METHODS],
        [[name, *map(percent, row)] for name, row in rows],
    )
