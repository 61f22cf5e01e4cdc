"""SST and PT against the usual algorithm, from a Forest to the whole matrix on two threads."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose

from bench import workloads
from bench.measuring import THREADS, best_times
from bench.usual_algorithm import prepare, rows_of_gram
from ktesn.baselines import PartialTreeKernel, SubsetTreeKernel

DECAY, MU = 0.4, 0.4
STRIDE = 10  # the rival computes every tenth row of the triangle, and its time is scaled
KERNELS = {
    "SST": SubsetTreeKernel(DECAY, leaves=True, n_jobs=THREADS),
    "PT": PartialTreeKernel(DECAY, MU, n_jobs=THREADS),
}


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("corpus", ["TREC", "INEX 2006"])
def test_against_the_usual_algorithm(
    corpus: str, name: str, benchmark: Any, report: Callable[..., None]
) -> None:
    """The rival is given its sorted nodes for free, and does not mirror its triangle."""
    forest, kernel = workloads.forest(corpus), KERNELS[name]
    n = len(forest)
    # Numba gives each thread a consecutive share of the rows, so deal them out evenly.
    sample = np.arange(STRIDE // 2, n, STRIDE)
    rows = np.concatenate([sample[thread::THREADS] for thread in range(THREADS)])
    nodes = prepare(forest, productions=name == "SST")
    numba.set_num_threads(min(THREADS, numba.config.NUMBA_NUM_THREADS))

    rival = partial(rows_of_gram, nodes, rows, name == "PT", DECAY, MU)

    found = benchmark.pedantic(kernel, (forest,), warmup_rounds=1)[rows]
    assert_allclose(found * (np.arange(n) <= rows[:, np.newaxis]), rival(), rtol=1e-10)
    ours, theirs = best_times(partial(kernel, forest), rival, rounds=3)
    theirs *= float(n * (n + 1) / 2 / (rows + 1).sum())
    report(f"{name} on {corpus}", ours=ours, numba_scaled=theirs, ratio=theirs / ours)
    assert theirs / ours >= 5
