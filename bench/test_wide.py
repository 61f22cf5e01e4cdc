"""Wide states, where the byte codes filter, against a rival on BLAS."""

import json
import os
import subprocess
import sys
import textwrap
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import ktesn
from bench.measuring import THREADS, best_times, difference, forcing, in_new_process, timed
from bench.rivals import Given, blas, numba_distances, numpy_distances
from bench.workloads import SETTINGS, WIDE, wide
from ktesn._utils.workers import Workers
from ktesn.pairsum import PointSets
from ktesn.pairsum._points import INSTRUCTION_SETS, PointBlock
from ktesn.pairsum.planning import make_plan

AVX2 = {"KTESN_SIMD": "avx2", "OPENBLAS_CORETYPE": "Haswell", "NUMBA_CPU_NAME": "haswell"}
AVX2 |= {"NUMBA_CPU_FEATURES": "", "NPY_DISABLE_CPU_FEATURES": "X86_V4"}


def filter_rate(given):
    """Pairs a second on one thread, for the workload's own codes when no pair is near.

    Each panel then takes the filter's first pass alone, over columns that stay in the L2 cache.
    """
    plan = make_plan(given.states, given.epsilon, "codes")

    def block(points):
        n = len(points)
        sets = PointSets(
            points, np.array([0, n]), np.arange(n, dtype=np.int32), np.ones(n), 1e-9, 1
        )
        return PointBlock(sets._native(plan), 0, 1)

    spread = np.random.RandomState(0).uniform(-20, 20, (2, 4096, given.states.shape[1]))
    rows, columns = map(block, plan.grid.centre + plan.grid.step * spread)
    with Workers(1) as workers:
        [seconds] = best_times(partial(rows.tile, columns, 0, 1, workers.stop), rounds=20)
    return rows.size * columns.size / seconds


def race(name, *rivals):
    """The rivals run once each, between runs of ours, and their matrices are checked."""
    trees, options = wide(name)
    ours = partial(ktesn.gram, trees, n_jobs=THREADS, **options)
    rounds, found = Given.rounds_of(trees, **options), {}
    numba_distances(rounds[0].states, *np.zeros((2, 1), np.int64))
    seconds, matrix = timed(ours)
    for rival in rivals:
        distances = {"blas": numpy_distances, "blas_and_numba": numba_distances}[rival]
        found[rival], theirs = timed(partial(blas, rounds, distances, "normalize" in options))
        assert difference(matrix, theirs) < 1e-11
        del theirs
        seconds = min(seconds, timed(ours)[0])
    pairs = [len(each.states) ** 2 / 2 for each in rounds]
    at_the_limit = sum(n / filter_rate(each) for n, each in zip(pairs, rounds, strict=True))
    return (
        {"ktesn": seconds}
        | found
        | {f"gain_on_{rival}": found[rival] / seconds for rival in rivals}
        | {"limit_in_billion_pairs": sum(pairs) / at_the_limit / 1e9}
        | {"share_of_limit": at_the_limit / THREADS / seconds}
    )


@pytest.mark.parametrize("name", WIDE)
def test_against_blas(name, report):
    report(f"{name}, {INSTRUCTION_SETS[0]}", **race(name, "blas", "blas_and_numba"))


@pytest.mark.skipif("avx2" not in INSTRUCTION_SETS[1:], reason="AVX2 is not a step down here")
@pytest.mark.parametrize("name", ["words", "contextual"])
def test_against_blas_with_avx2(name, report):
    """OpenBLAS, NumPy and Numba pick their instruction set as they load, hence the new process."""
    code = f"from bench.test_wide import race\nfound = race({name!r}, 'blas')"
    found = forcing(partial(in_new_process, code), **AVX2)()
    del found["peak"]
    report(f"{name}, avx2", **found)


@pytest.mark.skipif("KTESN_RELEASE" not in os.environ, reason="KTESN_RELEASE names no checkout")
def test_narrow_states_against_a_release(report):
    """KTESN_RELEASE is a checkout, built in place, that these settings must not fall behind."""
    code = f"""
        import json, timeit, ktesn
        train, test = ktesn.datasets.fetch_trec()
        trees = train + test
        print(json.dumps([
            min(timeit.repeat(lambda: ktesn.gram(trees, n_jobs={THREADS}, **s), number=1, repeat=n))
            for s, n in zip({list(SETTINGS.values())}, [3, 3, 3, 1])
        ]))
    """
    command = [sys.executable, "-c", textwrap.dedent(code)]
    roots = Path(__file__).parents[1], os.environ["KTESN_RELEASE"]
    runs = [[json.loads(subprocess.check_output(command, cwd=r)) for r in roots] for _ in range(2)]
    for setting, now, then in zip(SETTINGS, *np.min(runs, axis=0), strict=True):
        report(f"against the release, {setting}", now=now, release=then, ratio=now / then)
