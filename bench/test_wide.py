"""Wide states, where the byte codes filter, against a rival on BLAS."""

from functools import partial

import numpy as np
import pytest

import ktesn
from bench.measuring import THREADS, difference, timed
from bench.rivals import Given, blas, numba_distances, numpy_distances
from bench.workloads import WIDE, wide


@pytest.mark.parametrize("name", WIDE)
def test_against_blas(name, report):
    """The rivals run once each, between runs of ours, and their matrices are checked."""
    trees, options = wide(name)
    ours = partial(ktesn.gram, trees, n_jobs=THREADS, **options)
    rounds, theirs = Given.rounds_of(trees, **options), {}
    numba_distances(rounds[0].states, *np.zeros((2, 1), np.int64))
    seconds, matrix = timed(ours)
    for rival, distances in {"blas": numpy_distances, "blas_and_numba": numba_distances}.items():
        theirs[rival], found = timed(partial(blas, rounds, distances, "normalize" in options))
        assert difference(matrix, found) < 1e-11
        del found
        seconds = min(seconds, timed(ours)[0])
    gains = {f"gain_on_{rival}": time / seconds for rival, time in theirs.items()}
    report(name, ktesn=seconds, **theirs, **gains)
