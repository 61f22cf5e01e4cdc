"""What the automatic search costs: against its exact stage, on large trees and on pairs."""

from functools import partial

import pytest

import ktesn
from bench.data import DATA, splits
from bench.measuring import THREADS, best_times, in_new_process, timed

PHYLOGENIES = DATA / "measured" / "phylogenies.csv.gz"


@pytest.mark.parametrize("task", ["trec", "inex", "poj", "phylogenies"])
def test_the_whole_search_against_its_exact_stage(task, report):
    if task == "phylogenies":
        trees = ktesn.read(PHYLOGENIES, target_column="model", measurements=False)[:960]
    else:
        trees = splits(task)[0].with_vectors(None)
    models = (ktesn.AutoClassifier(fixed=each, n_jobs=THREADS) for each in (None, {"epsilon": 0}))
    whole, exact = best_times(*(partial(each.fit, trees) for each in models), rounds=1, warm=True)
    report(f"search against its exact stage, {task}", whole=whole, exact=exact, ratio=whole / exact)


def test_the_search_on_measurements(report):
    found = in_new_process(f"""
        trees = ktesn.read({str(PHYLOGENIES)!r}, target_column="model")
        model = ktesn.AutoClassifier(n_jobs=THREADS)
        found["seconds"], _ = timed(lambda: model.fit(trees))
    """)
    report("search, phylogenies", seconds=found["seconds"], peak_GB=found["peak"] / 1e9)


@pytest.mark.parametrize("task", ["answers", "relatedness"])
def test_the_search_on_pairs(task, report):
    read = partial(ktesn.read, DATA / "pairs" / f"{task}.csv.gz", tree_column=["first", "second"])
    training = read(target_column="split").targets == "train"
    if task == "answers":
        pairs, model = read(group_column="question"), ktesn.AutoClassifier(scoring="map")
    else:
        pairs, model = read(), ktesn.AutoRegressor()
    fit = partial(model.set_params(n_jobs=THREADS).fit, pairs[training])
    report(f"search, {task}", seconds=timed(fit)[0])
