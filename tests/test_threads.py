"""Threads that share a fitted model get what one thread gets, and Ctrl-C ends the threads."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from reference import classified, run_script

import ktesn
from ktesn import KTESN, PairKernel, ProfileKernel, TreeSVC, VectorKernel

TREES, Y = classified(240)
TREES = TREES.with_vectors(np.random.RandomState(0).randn(len(TREES), 5))
MEASURED = TREES.with_measurements({"x": np.random.RandomState(0).randn(len(TREES.labels))})
PAIRS = ktesn.Examples({"a": MEASURED, "b": TREES[::-1]})
INPUTS = {"bins": MEASURED, "profile": MEASURED, "pairs": PAIRS}
MODELS = {
    "exact": TreeSVC(KTESN(depth=2, epsilon=0, idf=True, parents=True)),
    "wide": TreeSVC(KTESN(depth=1, epsilon="auto", n_units=64)),
    "auto": ktesn.AutoClassifier(fixed={"depth": 1, "epsilon": 0}),
    "linear": ktesn.AutoClassifier(fixed={"depth": 1}, route="linear"),
    "sum": TreeSVC(KTESN(depth=1, epsilon=0) + KTESN() * VectorKernel("rbf")),
    "bins": TreeSVC(KTESN(depth=1, epsilon=0, bins=(2, 5), idf=True)),
    "profile": TreeSVC(ProfileKernel(depth=1)),
    "pairs": TreeSVC(PairKernel(symmetric=True) + KTESN().on("a")),
}


@pytest.mark.parametrize("name", MODELS)
def test_from_the_first_call_on(name, tmp_path):
    model, trees = MODELS[name], INPUTS.get(name, TREES)
    batches = [trees[start : start + size] for start in range(0, 200, 25) for size in (1, 40)]
    ktesn.save(model.fit(trees, Y), tmp_path / "model")
    expected = [model.decision_function(batch) for batch in batches]
    shared = ktesn.load(tmp_path / "model")  # it has packed nothing yet
    with ThreadPoolExecutor(8) as pool:
        assert all(map(np.array_equal, pool.map(shared.decision_function, batches), expected))


@pytest.mark.skipif(sys.platform == "win32", reason="uses an alarm")
def test_ctrl_c_stops_bins_profiles_pairs_and_the_index():
    """Each call would take far longer than the alarm, and must leave no thread behind."""
    code = """
        import signal, threading
        from ktesn import KTESN, PairKernel, ProfileKernel, nearest
        from ktesn.approx import neighbours
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        count = 50_000
        labels = np.random.randint(20, size=10 * count)
        trees = ktesn.Forest([*map(str, range(20))], labels, ([9] + [0] * 9) * count)
        measured = trees.with_measurements({"x": np.random.rand(10 * count)})
        pairs = ktesn.Examples({"a": trees, "b": trees[::-1]})
        for kernel, X in (
            (KTESN(depth=2, epsilon=0, bins=4, gamma=1), measured),
            (ProfileKernel(), measured),
            (PairKernel(), pairs),
            (KTESN(depth=1, epsilon=0), trees),
        ):
            kernel.fit(X[:50])
            neighbours.index_pays = lambda *_: X is trees
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.25)
                nearest(X, min_score=0.01, kernel=kernel)
            except KeyboardInterrupt:
                print(threading.active_count())
    """
    assert run_script(code).split() == ["1"] * 4
