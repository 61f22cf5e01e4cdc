"""What the routes without a Gram matrix lose against the exact SVM."""

from functools import partial

import numpy as np
from sklearn.svm import SVC

import ktesn
from bench.results.store import remembered
from bench.results.tables import percent, print_table
from bench.results.tasks import TASKS, result, scored, trees_alone

KERNEL = {"normalize": True, "n_units": 25, "sigma": 3, "epsilon": 0.2}
KERNEL |= {"exponent": 1, "max_degree": None}
COST = 30
LANDMARKS = 512, 2048


def _nystroem_scores(task: str) -> list[float]:
    train, test = trees_alone(task)
    scores = [ktesn.TreeSVC(ktesn.KTESN(**KERNEL), COST).fit(train).score(test, test.targets)]
    for count in LANDMARKS:
        nystroem = ktesn.TreeNystroem(ktesn.KTESN(**KERNEL), count).fit(train)
        known, new = nystroem.transform(train), nystroem.transform(test)
        # A linear SVM, solved as the exact one is, so that only the features differ.
        machine = SVC(kernel="precomputed", C=COST).fit(known @ known.T, train.targets)
        scores.append(float(np.mean(machine.predict(new @ known.T) == test.targets)))
    return scores


def _bag(task: str) -> str:
    return percent(result(task, "bag of labels")["score"])


def nystroem() -> None:
    rows = []
    for task in "inex", "trec":
        scores = remembered(["nystroem", task], partial(_nystroem_scores, task))
        rows.append([TASKS[task], _bag(task), *map(percent, scores)])
    header = ["task", "bag of labels", "exact SVM", *(f"{n:,} landmarks" for n in LANDMARKS)]
    print_table("Nyström features, test accuracy in %", header, rows)


def _linear_scores(task: str) -> list[float]:
    exact = ktesn.AutoClassifier(fixed={"epsilon": 0, "gamma": None})
    models = exact, ktesn.AutoClassifier(route="linear")
    return [scored(model, *trees_alone(task))["score"] for model in models]


def linear() -> None:
    rows = []
    for task in "trec", "sentiment", "poj":
        scores = remembered(["linear", task], partial(_linear_scores, task))
        rows.append([TASKS[task], _bag(task), *map(percent, scores)])
    header = "task", "bag of labels", "exact SVM without gamma", "linear route"
    print_table("The linear route, test accuracy in %", header, rows)
