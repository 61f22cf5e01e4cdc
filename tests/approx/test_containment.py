"""The index for containment, against the formula in NumPy."""

import numpy as np
import pytest
from scipy.sparse import csc_array

from ktesn._utils.workers import Workers
from ktesn.approx.containment import Containment


@pytest.mark.parametrize("least", [0, 0.15, 0.6])
@pytest.mark.parametrize("k", [3, 200])
def test_the_best_matches_are_those_of_the_formula(least, k):
    rng = np.random.RandomState(0)
    holds = rng.rand(150, 400) < rng.rand(150, 1) * rng.rand(400) ** 4
    weights, parts = rng.rand(400) * (rng.rand(400) < 0.9), rng.randint(2, size=400)
    set_of = np.append(rng.permutation(150), [7, 7, 9])
    index = Containment(150, 2, least_weight=3)
    for part in 0, 1:
        for columns in np.array_split(np.flatnonzero(parts == part), 2):
            index.add(part, csc_array(holds[:, columns]), weights[columns])
    with Workers(2) as workers:
        found = index.search(set_of, k, least, workers)

    shared = np.array([(holds * weights * (parts == part)) @ holds.T for part in (0, 1)])
    totals = shared.diagonal(axis1=1, axis2=2)
    scores = (shared / np.maximum(totals, 3)[:, :, np.newaxis]).mean(axis=0)
    ranks = np.argsort(np.argsort(totals.sum(axis=0), kind="stable"))
    scores[ranks[:, np.newaxis] > ranks] = 0
    np.fill_diagonal(scores, 1)
    for row, indices, own in zip(scores[np.ix_(set_of, set_of)], *found, strict=True):
        expected = np.sort(row[(row > 0) & (row >= least)])[-k:]
        np.testing.assert_allclose(np.sort(own[indices >= 0]), expected, rtol=1e-9)
        np.testing.assert_allclose(row[indices[indices >= 0]], own[indices >= 0], rtol=1e-9)
