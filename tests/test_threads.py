"""Threads that share a fitted model get what one thread gets."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from reference import classified

import ktesn
from ktesn import KTESN, TreeSVC, VectorKernel

TREES, Y = classified(240)
TREES = TREES.with_vectors(np.random.RandomState(0).randn(len(TREES), 5))
BATCHES = [TREES[start : start + size] for start in range(0, 200, 25) for size in (1, 40)]
MODELS = {
    "exact": TreeSVC(KTESN(depth=2, epsilon=0, idf=True, parents=True)),
    "wide": TreeSVC(KTESN(depth=1, epsilon="auto", n_units=64)),
    "auto": ktesn.AutoClassifier(fixed={"depth": 1, "epsilon": 0}),
    "linear": ktesn.AutoClassifier(fixed={"depth": 1}, route="linear"),
    "sum": TreeSVC(KTESN(depth=1, epsilon=0) + KTESN() * VectorKernel("rbf")),
}


@pytest.mark.parametrize("model", MODELS.values(), ids=list(MODELS))
def test_from_the_first_call_on(model, tmp_path):
    ktesn.save(model.fit(TREES, Y), tmp_path / "model")
    expected = [model.decision_function(batch) for batch in BATCHES]
    shared = ktesn.load(tmp_path / "model")  # it has packed nothing yet
    with ThreadPoolExecutor(8) as pool:
        assert all(map(np.array_equal, pool.map(shared.decision_function, BATCHES), expected))
