"""SST and PT against the usual algorithm, from a Forest to the whole matrix on two threads."""

from collections.abc import Callable
from functools import partial

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose

from bench import workloads
from bench.measuring import THREADS, best_times
from bench.rivals import expanded
from bench.usual_algorithm import prepare, rows_of_gram
from ktesn.baselines import PartialTreeKernel, SubsetTreeKernel
from ktesn.pairsum.tiling import first_places

DECAY, MU = 0.4, 0.4
STRIDE = 10  # the rival computes every tenth row of the triangle, and that time is scaled
KERNELS = {
    "SST": SubsetTreeKernel(DECAY, leaves=True, n_jobs=THREADS),
    "PT": PartialTreeKernel(DECAY, MU, n_jobs=THREADS),
}


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("corpus", ["TREC", "INEX 2006"])
def test_against_the_usual_algorithm(corpus: str, name: str, report: Callable[..., None]) -> None:
    """The rival is given the distinct trees and their sorted nodes for free, and does not mirror
    its triangle. Where trees repeat, it must spread its matrix over them, as we do."""
    forest, kernel = workloads.forest(corpus), KERNELS[name]
    groups = forest.groups(ordered=True)
    firsts = first_places(groups)
    n = len(firsts)
    # Numba gives each thread a consecutive share of the rows, so deal them out evenly.
    sample = np.arange(STRIDE // 2, n, STRIDE)
    rows = np.concatenate([sample[thread::THREADS] for thread in range(THREADS)])
    nodes = prepare(forest[firsts], productions=name == "SST")
    numba.set_num_threads(min(THREADS, numba.config.NUMBA_NUM_THREADS))
    rival = partial(rows_of_gram, nodes, rows, name == "PT", DECAY, MU)

    distinct = kernel(forest)[np.ix_(firsts, firsts)]
    assert_allclose(distinct[rows] * (np.arange(n) <= rows[:, np.newaxis]), rival(), rtol=1e-10)
    runs = partial(kernel, forest), rival, partial(expanded, distinct, groups)
    ours, sampled, spreading = best_times(*runs, rounds=2, warm=True)
    theirs = sampled * float(n * (n + 1) / 2 / (rows + 1).sum()) + spreading
    report(f"{name} on {corpus}", ours=ours, numba_scaled=theirs, ratio=theirs / ours)
