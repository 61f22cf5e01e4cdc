"""The Gram matrix against its rivals, with the results checked against each other."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pytest

import ktesn
from bench.measuring import THREADS, best_times, timed
from bench.rivals import RIVALS, Given, literal
from bench.workloads import forest, parameters
from ktesn.pairsum._points import INSTRUCTION_SETS

CASES = [
    *((name, setting) for name in ("TREC", "INEX 2006", "small") for setting in "ABCD"),
    *((name, setting) for name in ("no repeats", "large trees") for setting in "AD"),
]
SAMPLED = 16  # a rival's trial does one part in this many of its work
HOPELESS = 2.0  # a rival whose trial is this much slower than another's full run is not run
LONG = 3.0  # seconds, above which a rival runs once


def _difference(ours: Any, theirs: Any) -> float:
    return max(np.abs(a - b).max() for a, b in zip(ours, theirs, strict=True)) / ours.max()


def _rival_times(given: Given, expected: Any) -> dict[str, float]:
    warm_up = Given.of(forest("small"), given.epsilon)
    warm_up.counts = type(given.counts)(warm_up.counts)
    trials = {}
    for name, rival in RIVALS.items():
        rival(warm_up)
        trials[name] = SAMPLED * timed(partial(rival, given, SAMPLED))[0]

    times: dict[str, float] = {}
    for name in sorted(trials, key=trials.__getitem__):
        if trials[name] > max(LONG, HOPELESS * min(times.values(), default=np.inf)):
            continue
        times[name], matrix = timed(partial(RIVALS[name], given))
        assert _difference(expected, matrix) < 1e-11
        del matrix
        if times[name] < LONG:
            rounds = 30 if times[name] < 0.1 else 1
            times[name] = min(times[name], *best_times(partial(RIVALS[name], given), rounds=rounds))
    return times | {f"{name}_scaled": trials[name] for name in trials if name not in times}


@pytest.mark.parametrize(("name", "setting"), CASES)
def test_against_rivals(
    name: str,
    setting: str,
    benchmark: Any,
    report: Callable[..., None],
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    trees, options = forest(name), parameters(name, setting)
    ours = partial(ktesn.gram, trees, n_jobs=THREADS, **options)
    first, matrix = timed(ours)
    rounds = int(np.clip(2 / first, 2, 200))
    benchmark.pedantic(lambda: ours().shape, rounds=rounds)
    seconds = benchmark.stats["min"]
    [fill] = best_times(lambda: np.empty(matrix.shape).fill(1.0), rounds=9)

    given = Given.of(trees, **options)
    n_pairs = max(2, min(2000, int(2e7 / trees.sizes.mean() ** 2)))
    pairs = np.random.RandomState(0).randint(len(trees), size=(n_pairs, 2))
    sampled, values = timed(partial(literal, given, pairs))
    assert np.abs(values - matrix[tuple(pairs.T)]).max() < 1e-12 * matrix.max()
    times = _rival_times(given, matrix)
    best = min(times[rival] for rival in RIVALS if rival in times)

    title = f"{name}, {setting}"
    literal_scaled = sampled / n_pairs * matrix.size / 2 / THREADS
    report(title, ktesn=seconds, **times, literal_scaled=literal_scaled, fill=fill)
    report(title, speedup=best / seconds, times_fill=seconds / fill)
    if "avx2" in INSTRUCTION_SETS[1:]:
        monkeypatch.setenv("KTESN_SIMD", "avx2")
        [avx2] = best_times(ours, rounds=rounds // 2)
        report(title, avx2=avx2, avx2_speedup=best / avx2)
