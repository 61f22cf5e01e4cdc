"""The Gram matrix against its rivals, with the results checked against each other."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
import pytest

import ktesn
from bench.measuring import THREADS, best_times, timed
from bench.rivals import RIVALS, Given, literal
from bench.workloads import EXTREMES, SETTINGS, forest, parameters
from ktesn.pairsum._points import INSTRUCTION_SETS

CASES = [
    *((name, setting) for name in ("TREC", "INEX 2006", "small") for setting in SETTINGS),
    *((name, setting) for name in ("no repeats", "large trees") for setting in EXTREMES),
]
SAMPLED = 16  # a rival's trial does one part in this many of its work
HOPELESS = 2.0  # a rival whose trial is this much slower than another's full run is not run
LONG = 3.0  # seconds, below which a rival is always run


def _rounds(seconds: float) -> int:
    return int(np.clip(8 / seconds, 2 if seconds > 20 else 4, 200))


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
            [times[name]] = best_times(partial(RIVALS[name], given), rounds=2, warm=True)
    return times | {f"{name}_scaled": trials[name] for name in trials if name not in times}


@pytest.mark.parametrize(("name", "setting"), CASES)
def test_against_rivals(
    name: str, setting: str, benchmark: Any, report: Callable[..., None]
) -> None:
    """First runs check the results and find the best rival, which then takes turns with us."""
    trees, options = forest(name), parameters(name, setting)
    ours = partial(ktesn.gram, trees, n_jobs=THREADS, **options)
    matrix = benchmark.pedantic(ours, warmup_rounds=1)

    given = Given.of(trees, **options)
    n_pairs = max(2, min(2000, int(2e7 / trees.sizes.mean() ** 2)))
    pairs = np.random.RandomState(0).randint(len(trees), size=(n_pairs, 2))
    sampled, values = timed(partial(literal, given, pairs))
    assert np.abs(values - matrix[tuple(pairs.T)]).max() < 1e-12 * matrix.max()
    times = _rival_times(given, matrix)
    times["literal_scaled"] = sampled / n_pairs * matrix.size / 2 / THREADS
    winner = min(RIVALS.keys() & times, key=times.__getitem__)

    def with_avx2() -> None:
        with patch.dict(os.environ, KTESN_SIMD="avx2"):
            ours()

    sides = {"ktesn": ours, "fill": lambda: np.empty(matrix.shape).fill(1.0)}
    sides |= {"avx2": with_avx2} if "avx2" in INSTRUCTION_SETS[1:] else {}
    sides[winner] = partial(RIVALS[winner], given)
    best = best_times(*sides.values(), rounds=_rounds(times[winner]), warm=True)
    times |= zip(sides, best, strict=True)

    title = f"{name}, {setting}"
    report(title, **times, speedup=times[winner] / times["ktesn"])
    report(title, times_fill=times["ktesn"] / times["fill"])
    if "avx2" in times:
        report(title, avx2_speedup=times[winner] / times["avx2"])
