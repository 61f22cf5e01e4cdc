"""What a user would write without ktesn: summary statistics in pandas, and LightGBM."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor

from bench.measuring import THREADS

STATISTICS = ["mean", "std", "min", "max", "sum"]
COMMON_LABELS = 20
# The best of a few settings, by cross-validation on the training trees of the first fold.
BOOSTING = {
    "n_estimators": 300,
    "learning_rate": 0.03,
    "num_leaves": 7,
    "min_child_samples": 8,
    "colsample_bytree": 0.3,
}


def booster(y: Any, **changes: Any) -> Any:
    model = LGBMRegressor if np.asarray(y).dtype.kind == "f" else LGBMClassifier
    return model(**BOOSTING | changes, n_jobs=THREADS, verbose=-1, random_state=0)


def nodes_of(documents: Iterable[dict[str, Any]], label_key: str) -> pd.DataFrame:
    """A row for each object. Its label is the value of `label_key`, or else its list's key."""
    rows = []
    for tree, document in enumerate(documents):
        waiting = [(document, "root", 0)]
        while waiting:
            fields, key, depth = waiting.pop()
            lists = {name: value for name, value in fields.items() if isinstance(value, list)}
            children = [(item, name, depth + 1) for name in lists for item in lists[name]]
            numbers = {name: float(fields[name]) for name in fields.keys() - {label_key, *lists}}
            place = {"tree": tree, "depth": depth, "degree": len(children)}
            rows.append(numbers | place | {"label": fields.get(label_key, key)})
            waiting += children
    return pd.DataFrame(rows).sort_index(axis=1)


def summaries(nodes: pd.DataFrame) -> pd.DataFrame:
    """Each number's statistics over all nodes, the leaves and each common label, its value at the
    root, and how many nodes each of those groups has."""
    numbers, labels = nodes.drop(columns="label"), nodes["label"]
    common = labels.value_counts().index[:COMMON_LABELS]
    parts = [numbers[nodes["depth"] == 0].set_index("tree")]
    for chosen in nodes["depth"] >= 0, nodes["degree"] == 0, *(labels == each for each in common):
        by_tree = numbers[chosen].dropna(axis=1, how="all").groupby("tree")
        parts += [by_tree.agg(STATISTICS), by_tree.size().reindex(parts[0].index, fill_value=0)]
    return pd.concat(parts, axis=1, ignore_index=True).sort_index()
