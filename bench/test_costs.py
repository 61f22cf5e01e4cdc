"""Where the time goes: queries, threads, growth, start-up and memory."""

import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import ktesn
from bench.data import splits
from bench.measuring import THREADS, best_times, in_new_process, timed
from bench.workloads import PAPER, SETTINGS, forest, generated, random_trees, wide, with_noise


def gram(trees, n_jobs=THREADS, **options):
    return partial(ktesn.gram, trees, n_jobs=n_jobs, **PAPER | options)


@pytest.mark.parametrize("setting", ["usual", "word rounds"])
def test_one_against_many(setting, report):
    train, test = splits("trec")
    kernel = ktesn.KTESN(n_jobs=THREADS, **SETTINGS.get(setting) or wide(setting)[1]).fit(train)
    queries = [partial(kernel.transform, test[i : i + 1]) for i in range(0, len(test), 25)]
    report(f"one against many, {setting}", one=float(np.mean(best_times(*queries, rounds=2))))


def test_threads(report):
    one, two = best_times(*(gram(forest("TREC"), n_jobs) for n_jobs in (1, 2)), rounds=2)
    report("threads, TREC, usual", one=one, two=two, ratio=one / two)


def test_threads_on_one_tile(report):
    runs = (gram(forest("TREC")[:1536], n_jobs, **SETTINGS["all match"]) for n_jobs in (1, 2))
    one, two = best_times(*runs)
    report("threads, 1,536 sets that all match", one=one, two=two, ratio=one / two)


@pytest.mark.parametrize("name", ["trec", "sentiment"])
def test_prediction(name, report):
    """The batch is the training and test trees together. Both sides use the default kernel."""
    train, test = splits(name)
    model = ktesn.TreeSVC().set_params(kernel__n_jobs=THREADS).fit(train)
    hasher = ktesn.TreeHasher().set_params(kernel__n_jobs=THREADS).fit(train)
    first, _ = timed(partial(model.predict, test[:1]))
    batch = train + test
    predicting, hashing = best_times(
        partial(model.predict, batch), partial(hasher.transform, batch)
    )
    queries = [partial(model.predict, test[i : i + 1]) for i in range(0, len(test), 25)]
    report(
        f"predicting {len(batch):,} trees of {name}",
        predict=predicting,
        hashing=hashing,
        ratio=predicting / hashing,
        first_call=first,
        one_tree=float(np.mean(best_times(*queries))),
    )


def test_growth(report):
    axes = {
        "trees": {n: gram(generated(n)) for n in (2000, 8000)},
        "nodes": {n: gram(with_noise(random_trees(200, n)), max_degree=8) for n in (400, 1600)},
    }
    for name, runs in axes.items():
        times = best_times(*runs.values(), rounds=2)
        report(f"growth with {name}", **dict(zip(map(str, runs), times, strict=True)))


def test_start_up(report, tmp_path):
    (tmp_path / "trees.txt").write_text(forest("small").to_brackets())
    commands = (
        [sys.executable, "-m", "ktesn", "gram", tmp_path / "trees.txt", "-o", tmp_path / "K.npy"],
        [sys.executable, "-c", "import numpy, scipy.sparse"],
    )
    root = Path(__file__).parents[1]
    ours, imports = best_times(
        *(partial(subprocess.check_call, c, cwd=root) for c in commands), rounds=2
    )
    report("ktesn gram on a small file", whole_process=ours, imports=imports, ratio=ours / imports)


@pytest.mark.parametrize(("name", "setting"), [("TREC", "usual"), ("TREC", "word rounds")])
def test_memory(name, setting, report):
    code = f"""
        options = SETTINGS.get({setting!r}) or wide({setting!r})[1]
        matrix = ktesn.gram(forest({name!r}), n_jobs=THREADS, **options)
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
    run, delays = gram(forest("no repeats"), **SETTINGS["all match"] | {"n_units": 200}), []
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    for after in 0.01, 0.05, 0.15, 0.3, 0.5, 1:
        signal.setitimer(signal.ITIMER_REAL, after)
        start = time.perf_counter()
        with pytest.raises(KeyboardInterrupt):
            run()
        delays.append(time.perf_counter() - start - after)
    signal.signal(signal.SIGALRM, previous)
    report("Ctrl-C", longest_delay=max(delays))
