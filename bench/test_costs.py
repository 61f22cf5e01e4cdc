"""Where the time goes: queries, threads, paths, growth, the hardware's limit, start-up, memory."""

import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

import ktesn
from bench.data import splits
from bench.measuring import THREADS, best_times, in_new_process, timed
from bench.workloads import (
    EXTREMES,
    SETTINGS,
    forest,
    generated,
    parameters,
    random_trees,
    with_noise,
)
from ktesn._utils.workers import Workers
from ktesn.engine import ActivationEngine, KernelParameters
from ktesn.pairsum import PointSets
from ktesn.pairsum._points import INSTRUCTION_SETS

TINY = {"epsilon": 1e-9, "max_degree": 8}


def gram(trees, n_jobs=THREADS, path="", **options):
    def run():
        with patch.dict(os.environ, KTESN_PATH=path):
            ktesn.gram(trees, n_jobs=n_jobs, **options)

    return run


@pytest.mark.parametrize("setting", SETTINGS)
def test_one_against_many(setting, report):
    train, test = splits("trec")
    kernel = ktesn.KTESN(n_jobs=THREADS, **SETTINGS[setting])
    [whole] = best_times(partial(kernel.fit_transform, train), rounds=3)
    queries = [partial(kernel.transform, test[i : i + 1]) for i in range(0, len(test), 10)]
    one = float(np.mean(best_times(*queries)))
    report(f"one against many, {setting}", one=one, training=whole, ratio=whole / one)


@pytest.mark.parametrize("setting", SETTINGS)
def test_threads(setting, report):
    runs = [gram(forest("TREC"), n_jobs, **SETTINGS[setting]) for n_jobs in (1, 2)]
    one, two = best_times(*runs, rounds=2 if setting == "all match" else 7)
    report(f"threads, TREC, {setting}", one=one, two=two, ratio=one / two)


@pytest.mark.parametrize(
    ("name", "setting"),
    [
        *((name, setting) for name in ("TREC", "INEX 2006", "small") for setting in SETTINGS),
        *(
            ("no repeats", "default"),
            ("large trees", "default"),
            ("large trees", "all match"),
            ("large trees", "tiny"),
        ),
    ],
)
def test_paths(name, setting, report):
    options = TINY if setting == "tiny" else parameters(name, setting)
    runs = {
        path: gram(forest(name), path=path, **options)
        for path in ("auto", "cells", "boxes", "dense")
    }
    times = {path: timed(run)[0] for path, run in runs.items()}
    close = [path for path in runs if path == "auto" or times[path] < 2 * min(times.values())]
    rounds = int(np.clip(1.5 / times["auto"], 2, 100))
    times |= zip(close, best_times(*(runs[path] for path in close), rounds=rounds), strict=True)
    best = min(times[path] for path in ("cells", "boxes", "dense"))
    report(f"paths, {name}, {setting}", **times, auto_over_best=times["auto"] / best)


def test_only_equal_states_match(report):
    forests = [random_trees(200, n_nodes, 10**4) for n_nodes in (500, 5000)]
    for path in "auto", "boxes":
        small, large = best_times(*(gram(each, path=path, **TINY) for each in forests), rounds=3)
        title = f"tiny ε, 200 trees of 500 and 5,000 nodes, {path}"
        report(title, small=small, large=large, ratio=large / small)


def test_growth(report):
    trec = forest("TREC")
    axes = {
        "trees": {n: gram(generated(n)) for n in (2000, 4000, 8000, 16000)},
        "nodes": {
            n: gram(with_noise(random_trees(500, n)), max_degree=8) for n in (25, 100, 400, 1600)
        },
        "N": {n: gram(trec, n_units=n) for n in (5, 10, 25, 100)},
        "ε": {epsilon: gram(trec, epsilon=epsilon) for epsilon in (0.001, 0.1, 1, 10)},
    }
    for name, runs in axes.items():
        times = best_times(*runs.values(), rounds=2)
        report(f"growth with {name}", **dict(zip(map(str, runs), times, strict=True)))


@pytest.mark.parametrize("instruction_set", INSTRUCTION_SETS)
def test_limit(instruction_set, report, monkeypatch):
    """One thread's rate on a tile that fits in the L1 cache, against what "all match" reaches."""
    monkeypatch.setenv("KTESN_SIMD", instruction_set)
    monkeypatch.setenv("KTESN_PATH", "dense")

    def block(size):
        points, members = (
            np.random.RandomState(size).rand(size, 25),
            np.arange(size, dtype=np.int32),
        )
        sets = PointSets(points, np.array([0, size]), members, np.ones(size), 10.0, 1.0)
        return sets.pack(workers)[0]

    with Workers(1) as workers:
        rows, columns = block(8192), block(112)  # 22 kB of columns, met by a panel at a time
        [seconds] = best_times(partial(rows.tile, columns, 0, 1, workers.stop), rounds=300)
        trec = forest("TREC")
        engine = ActivationEngine.for_training(KernelParameters(**SETTINGS["all match"]), trec)
        pairs = engine.pack(trec, workers).size ** 2 / 2
    limit = rows.size * columns.size / seconds
    reached = pairs / THREADS / best_times(gram(trec, **SETTINGS["all match"]), rounds=1)[0]
    report(f"limit, {instruction_set}", billion_pairs=limit / 1e9, share_at_D=reached / limit)


def test_start_up(report, tmp_path):
    (tmp_path / "trees.txt").write_text(forest("small").to_brackets())
    commands = (
        [sys.executable, "-m", "ktesn", "gram", tmp_path / "trees.txt", "-o", tmp_path / "K.npy"],
        [sys.executable, "-c", "import numpy, scipy.sparse"],
    )
    root = Path(__file__).parents[1]
    ours, imports = best_times(*(partial(subprocess.check_call, c, cwd=root) for c in commands))
    report("ktesn gram on a small file", whole_process=ours, imports=imports, ratio=ours / imports)


@pytest.mark.parametrize("name", ["TREC", "INEX 2006"])
@pytest.mark.parametrize("setting", EXTREMES)
def test_memory(name, setting, report):
    code = f"""
        matrix = ktesn.gram(forest({name!r}), n_jobs=THREADS, **SETTINGS[{setting!r}])
        found["output"] = matrix.nbytes
    """
    found = in_new_process(code)
    beyond = (found["peak"] - found["output"]) / 1e6
    report(
        f"memory, {name}, {setting}",
        output_MB=found["output"] / 1e6,
        whole_process_beyond_MB=beyond,
    )


def test_ctrl_c(report):
    run, delays = gram(forest("no repeats"), **SETTINGS["all match"] | {"n_units": 100}), []
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    for after in 0.01, 0.05, 0.15, 0.3, 0.5, 1, 2:
        signal.setitimer(signal.ITIMER_REAL, after)
        start = time.perf_counter()
        with pytest.raises(KeyboardInterrupt):
            run()
        delays.append(time.perf_counter() - start - after)
    signal.signal(signal.SIGALRM, previous)
    report("Ctrl-C", longest_delay=max(delays))
