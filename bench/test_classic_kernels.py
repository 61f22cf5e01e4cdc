"""SST and PT against the usual algorithm, from a Forest to the whole matrix on two threads."""

import timeit
from typing import Any

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose

from bench.data import splits
from bench.usual_algorithm import prepare, rows_of_gram
from ktesn.baselines import PartialTreeKernel, SubsetTreeKernel

THREADS, DECAY, MU = 2, 0.4, 0.4
STRIDE = 10  # the rival computes every tenth row of the triangle, and its time is scaled
KERNELS = {
    "sst": SubsetTreeKernel(DECAY, leaves=True, n_jobs=THREADS),
    "pt": PartialTreeKernel(DECAY, MU, n_jobs=THREADS),
}


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("corpus", ["trec", "inex"])
def test_against_the_usual_algorithm(benchmark: Any, capsys: Any, corpus: str, name: str) -> None:
    """The rival is given its sorted nodes for free, and does not mirror its triangle."""
    train, test = splits(corpus)
    forest, kernel = train + test, KERNELS[name]
    n = len(forest)
    # Numba gives each thread a consecutive share of the rows, so deal them out evenly.
    sample = np.arange(STRIDE // 2, n, STRIDE)
    rows = np.concatenate([sample[thread::THREADS] for thread in range(THREADS)])
    nodes = prepare(forest, productions=name == "sst")
    numba.set_num_threads(min(THREADS, numba.config.NUMBA_NUM_THREADS))

    def rival() -> np.ndarray:
        return rows_of_gram(nodes, rows, name == "pt", DECAY, MU)

    expected = rival()
    theirs = min(timeit.repeat(rival, number=1, repeat=3)) * n * (n + 1) / 2 / (rows + 1).sum()
    gram = benchmark.pedantic(kernel, (forest,), rounds=5, warmup_rounds=1)
    ours = benchmark.stats.stats.min
    assert_allclose(gram[rows] * (np.arange(n) <= rows[:, np.newaxis]), expected, rtol=1e-10)

    benchmark.extra_info.update(numba_seconds=theirs, ratio=theirs / ours)
    with capsys.disabled():
        print(f"\n{name} on {corpus}: {ours:.2f} s, Numba {theirs:.1f} s, {theirs / ours:.1f}x")
    assert theirs / ours >= 5
