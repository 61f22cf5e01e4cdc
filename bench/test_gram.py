"""The Gram matrix against its rivals, with the results checked against each other."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
import pytest

import ktesn
from bench.measuring import THREADS, best_times, difference, forcing, timed
from bench.rivals import RIVALS, Given, literal
from bench.workloads import EXTREMES, SETTINGS, forest, parameters
from ktesn._utils.workers import Workers
from ktesn.pairsum import PointSets
from ktesn.pairsum._points import INSTRUCTION_SETS

CASES = [
    *(("TREC", setting) for setting in SETTINGS),
    *((name, each) for name in ("INEX 2006", "large trees") for each in EXTREMES),
    ("no repeats", "default"),
    ("small", "default"),
]
SAMPLED = 32  # a rival's trial does one part in this many of its work
HOPELESS = 2.0  # a rival whose trial is this much slower than another's full run is not run
LONG = 2.0  # seconds; a rival that takes longer runs only once


def _rival_times(given: Given, expected: Any) -> dict[str, float]:
    [warm_up] = Given.rounds_of(forest("small"))
    trials = {}
    for name, rival in RIVALS.items():
        rival(warm_up)
        trials[name] = SAMPLED * timed(partial(rival, given, SAMPLED))[0]

    times: dict[str, float] = {}
    for name in sorted(trials, key=trials.__getitem__):
        if trials[name] < max(LONG, HOPELESS * min(times.values(), default=np.inf)):
            times[name], matrix = timed(partial(RIVALS[name], given))
            assert difference(expected, matrix) < 1e-11
            del matrix
    return times | {f"{name}_scaled": trials[name] for name in trials if name not in times}


def _distance_rate(n_dims: int) -> float:
    """Pairs a second that one thread weighs, on a tile that fits in the L1 cache."""

    def block(size: int) -> Any:
        points = np.random.RandomState(size).rand(size, n_dims)
        members = np.arange(size, dtype=np.int32)
        return PointSets(points, np.array([0, size]), members, np.ones(size), 10, 1).pack(workers)[
            0
        ]

    with Workers(1) as workers, patch.dict(os.environ, KTESN_PATH="dense"):
        rows, columns = block(8192), block(112)  # 22 kB of columns, met by a panel at a time
        [seconds] = best_times(partial(rows.tile, columns, 0, 1, workers.stop), rounds=100)
    return rows.size * columns.size / seconds


@pytest.mark.parametrize(("name", "setting"), CASES)
def test_against_rivals(name: str, setting: str, report: Callable[..., None]) -> None:
    """First runs check the results and find the best rival, which then takes turns with us."""
    trees, options = forest(name), parameters(name, setting)
    ours = partial(ktesn.gram, trees, n_jobs=THREADS, **options)
    first, matrix = timed(ours)

    [given] = Given.rounds_of(trees, **options)
    n_pairs = max(2, min(1000, int(1e7 / trees.sizes.mean() ** 2)))
    pairs = np.random.RandomState(0).randint(len(trees), size=(n_pairs, 2))
    sampled, values = timed(partial(literal, given, pairs))
    assert np.abs(values - matrix[tuple(pairs.T)]).max() < 1e-12 * matrix.max()
    times = _rival_times(given, matrix) | {"ktesn": first}
    times["literal_scaled"] = sampled / n_pairs * matrix.size / 2 / THREADS
    ran = RIVALS.keys() & times

    sides = {"ktesn": ours, "fill": lambda: np.empty(matrix.shape).fill(1.0)}
    sides |= {"avx2": forcing(ours, KTESN_SIMD="avx2")} if "avx2" in INSTRUCTION_SETS[1:] else {}
    sides |= {rival: partial(RIVALS[rival], given) for rival in ran if times[rival] < LONG}
    best = best_times(*sides.values(), rounds=int(np.clip(1 / first, 1, 100)), warm=True)
    times |= {side: min(t, times.get(side, t)) for side, t in zip(sides, best, strict=True)}

    title, theirs = f"{name}, {setting}", min(times[rival] for rival in ran)
    report(title, **times, speedup=theirs / times["ktesn"])
    if "avx2" in times:
        report(title, avx2_speedup=theirs / times["avx2"])
    if (name, setting) == ("TREC", "all match"):
        n_states, n_dims = given.states.shape
        rate = partial(_distance_rate, n_dims)
        for side, measure in {"ktesn": rate, "avx2": forcing(rate, KTESN_SIMD="avx2")}.items():
            if side in times:
                limit, reached = measure(), n_states**2 / 2 / THREADS / times[side]
                report(f"limit, {side}", million_pairs=limit / 1e6, share=reached / limit)
