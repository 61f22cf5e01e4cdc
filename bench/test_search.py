"""AutoClassifier's whole search and refit, against one untuned fit with GraKeL and scikit-learn."""

from functools import partial

import pytest
from grakel import WeisfeilerLehman
from sklearn.svm import SVC

import ktesn
from bench.data import splits
from bench.measuring import THREADS, timed
from bench.sparse_rivals import as_graphs


@pytest.mark.parametrize(("name", "task"), [("TREC", "trec"), ("POJ-104", "poj")])
def test_the_search_against_one_fit(name, task, report):
    train = splits(task)[0]
    model = ktesn.AutoClassifier(n_jobs=THREADS)

    def one_fit(graphs):
        gram = WeisfeilerLehman(n_iter=2, normalize=True, n_jobs=THREADS).fit_transform(graphs)
        return SVC(kernel="precomputed", C=10).fit(gram, train.targets)

    rounds = []
    for _ in range(2):
        graphs = as_graphs(train)  # GraKeL keeps what it works out in the graphs
        rounds.append((timed(lambda: model.fit(train))[0], timed(partial(one_fit, graphs))[0]))
    ours, theirs = map(min, zip(*rounds, strict=True))
    settings = len(model.cv_results_["params"])
    report(f"search, {name}", ktesn=ours, settings=settings, one_fit=theirs, ratio=theirs / ours)
