"""What Nyström features lose against the exact kernel, on INEX 2006."""

import numpy as np
from sklearn.svm import SVC

import ktesn
from bench.data import splits
from bench.results.accuracy import COSTS, bag_of_labels
from bench.results.selection import SEEDS, Experiment
from bench.results.store import remembered
from bench.results.tables import percent, print_table, spelled

KERNEL = {"normalize": True, "n_units": 25, "sigma": 3, "epsilon": 0.2}


def _score(n_landmarks: int, cost: float, seed: int) -> float:
    train, test = splits("inex")
    kernel = ktesn.KTESN(**KERNEL, random_state=seed)
    nystroem = ktesn.TreeNystroem(kernel, n_landmarks, random_state=seed).fit(train)
    known, new = nystroem.transform(train), nystroem.transform(test)
    # A linear SVM, solved as the exact one is, so that only the features differ.
    machine = SVC(kernel="precomputed", C=cost).fit(known @ known.T, train.targets)
    return float(np.mean(machine.predict(new @ known.T) == test.targets))


def main() -> None:
    experiment = Experiment("inex", COSTS)
    _, setting = experiment.cross_validate([KERNEL])[0]
    rows = [
        ["bag of labels", percent(bag_of_labels("inex", options=False)[1])],
        ["exact SVM", percent(experiment.test_reservoirs(setting))],
    ]
    for count in 512, 2048:
        keys = [["nystroem", KERNEL, count, setting["C"], seed] for seed in SEEDS]
        scores = [remembered(key, lambda key=key: _score(*key[2:])) for key in keys]
        rows.append([f"Nyström, {count:,} landmarks", percent(scores)])
    print_table(f"INEX 2006 with {spelled(setting)}", ["method", "test accuracy, %"], rows)
