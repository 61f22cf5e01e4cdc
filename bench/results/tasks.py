"""AutoClassifier on five tasks, beside a bag of labels, tuned WL and the untuned default."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid

import ktesn
from bench.data import splits
from bench.measuring import THREADS, timed
from bench.results.rival import tuned_weisfeiler_lehman
from bench.results.store import remembered
from bench.results.tables import percent, print_table, spelled

TASKS = {
    "trec": "TREC",
    "inex": "INEX 2006",
    "sentiment": "sentiment",
    "poj": "POJ-104",
    "families": "glycan families",
}


def trees_alone(task: str) -> tuple[ktesn.Forest, ktesn.Forest]:
    """Without the bags of words that TREC's files hold, which the rival could not use."""
    train, test = splits(task)
    return train.with_vectors(None), test.with_vectors(None)


def scored(model: Any, train: ktesn.Forest, test: ktesn.Forest) -> dict[str, Any]:
    """The test accuracy, the seconds to fit and predict, and any setting that was chosen."""
    seconds, score = timed(lambda: model.fit(train).score(test, test.targets))
    lines = model.summary().splitlines()[1:3] if hasattr(model, "summary") else []
    words = "; ".join(line.partition(": ")[2] for line in lines)
    words = words or spelled(getattr(model, "best_params_", {}))
    return {"score": score, "seconds": seconds, "chosen": words}


def _rival(train: ktesn.Forest, test: ktesn.Forest) -> dict[str, Any]:
    seconds, (score, setting) = timed(lambda: tuned_weisfeiler_lehman(train, test))
    return {"score": score, "seconds": seconds, "chosen": spelled(setting)}


def _bag(train: ktesn.Forest, test: ktesn.Forest) -> dict[str, Any]:
    """A search for each way to weigh labels, of which the best by cross-validation counts."""
    settings = ParameterGrid({"depth": [0], "counts": ["binary", "sqrt"], "idf": [True, False]})
    searches = (ktesn.AutoClassifier(fixed=each, n_jobs=THREADS).fit(train) for each in settings)
    return scored(max(searches, key=lambda search: search.best_score_), train, test)


METHODS: dict[str, Callable[[ktesn.Forest, ktesn.Forest], dict[str, Any]]] = {
    "bag of labels": _bag,
    "TreeSVC": partial(scored, ktesn.TreeSVC().set_params(kernel__n_jobs=THREADS)),
    "tuned WL": _rival,
    "AutoClassifier": partial(scored, ktesn.AutoClassifier(n_jobs=THREADS)),
}


def result(task: str, method: str) -> dict[str, Any]:
    return remembered(["task", task, method], lambda: METHODS[method](*trees_alone(task)))


def main() -> None:
    found = {name: [result(task, method) for method in METHODS] for task, name in TASKS.items()}
    rows = [
        [name, *(f"{percent(each['score'])} ({each['seconds']:.1f} s)" for each in results)]
        for name, results in found.items()
    ]
    means = np.mean([[each["score"] for each in results] for results in found.values()], axis=0)
    print_table("Test accuracy, %", ["task", *METHODS], [*rows, ["mean", *map(percent, means)]])
    rows = [[name, *(each["chosen"] for each in results[2:])] for name, results in found.items()]
    print_table("What was chosen", ["task", *list(METHODS)[2:]], rows)
