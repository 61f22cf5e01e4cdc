"""Single nodes on their test splits, and pairs of proteins by their ten folds."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import f1_score, roc_auc_score

import ktesn
from bench.data import BAG
from bench.measuring import THREADS
from bench.node_tasks import drawn_blocks, pages, phrases, relations, word_f1
from bench.results.store import remembered
from bench.results.tables import percent, print_table

CORPORA = "AIMed", "BioInfer"
# Every protein has the same label, so the pair without its context would only be a guess.
WORDS_AROUND = {"weights": {"sides": 1}}


def classifier(fixed: Any, **parameters: Any) -> ktesn.AutoClassifier:
    return ktesn.AutoClassifier(fixed=fixed, n_jobs=THREADS, **parameters)


def on_pages(count: int | None, fixed: Any) -> float:
    train, test = pages("train"), pages("test")
    model = classifier(fixed).fit(train.blocks if count is None else drawn_blocks(train, count))
    return word_f1(test, model.predict(test.blocks))


def on_phrases(fixed: Any) -> float:
    test = phrases("test")
    return classifier(fixed).fit(phrases("train")).score(test, test.targets)


def relation_score(metric: str, fixed: Any, train: ktesn.Nodes, test: ktesn.Nodes) -> float:
    if metric == "F":
        return f1_score(test.targets, classifier(fixed, scoring="f1").fit(train).predict(test))
    return roc_auc_score(test.targets, classifier(fixed).fit(train).decision_function(test))


def on_folds(corpus: str, metric: str, fixed: Any) -> float:
    pairs, folds = relations(corpus)
    splits = ((pairs[folds != fold], pairs[folds == fold]) for fold in np.unique(folds))
    return float(np.mean([relation_score(metric, fixed, *split) for split in splits]))


def across(training: str, test: str, fixed: Any) -> float:
    return relation_score("AUC", fixed, relations(training)[0], relations(test)[0])


TASKS: dict[str, tuple[Any, Any]] = {
    "pages, from 20,000 blocks, word F1": (partial(on_pages, 20_000), BAG),
    "pages, from all blocks, word F1": (partial(on_pages, None), BAG),
    "phrases, accuracy": (on_phrases, BAG),
    **{
        f"{corpus}, {metric}": (partial(on_folds, corpus, metric), WORDS_AROUND)
        for corpus in CORPORA
        for metric in ("AUC", "F")
    },
    **{
        f"from {a} to {b}, AUC": (partial(across, a, b), WORDS_AROUND)
        for a, b in (CORPORA, CORPORA[::-1])
    },
}


def result(name: str, is_control: bool) -> str:
    run, control = TASKS[name]
    fixed = control if is_control else None
    return percent(remembered(["nodes", name, is_control], partial(run, fixed)))


def main() -> None:
    rows = [[name, result(name, True), result(name, False)] for name in TASKS]
    print_table("Nodes and pairs of nodes, %", ["task", "control", "AutoClassifier"], rows)
