"""The linear machines are those that LIBLINEAR trains."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.svm import LinearSVC

from ktesn._utils.workers import Workers
from ktesn.estimators.svm import descent


@pytest.mark.parametrize("n_machines", [1, 3, 9, 11])
def test_against_liblinear(n_machines, monkeypatch):
    monkeypatch.setattr(descent, "TOLERANCE", 1e-9)
    random = np.random.RandomState(n_machines)
    dense = random.randn(90, 40) * (random.rand(90, 40) < 0.2)
    dense[5] = 0
    machines, costs = np.arange(90) % (n_machines + 1) - 1, random.choice([0, 0.3, 1], 90)

    def trained(n_jobs):
        with Workers(n_jobs) as workers:
            arguments = machines, n_machines, costs, 10_000, workers
            return descent.train_linear(csr_array(dense), *arguments).toarray()

    found = trained(1)
    assert len(found) == n_machines
    assert np.array_equal(found, trained(2))
    for machine, row in enumerate(found):
        theirs = LinearSVC(dual=True, tol=1e-9, max_iter=10_000, random_state=0)
        theirs.fit(dense, machines == machine, costs)
        assert np.abs(row - np.append(theirs.coef_, theirs.intercept_)).max() < 1e-7
