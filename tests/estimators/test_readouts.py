"""The contract of every fitted model that has a kernel."""

import numpy as np
import pytest
from reference import assert_close
from sklearn.base import is_classifier
from tasks import planted

import ktesn
from ktesn import KTESN, TreeSVC
from ktesn.estimators.linear import LinearTreeRidge, LinearTreeSVC
from ktesn.estimators.ridge import TreeRidge

TRAIN, TEST = planted(90), planted(30, seed=1)
HASHED = KTESN(depth=1, epsilon=0, counts="sqrt", normalize=True)
KERNELS = {"hashed": HASHED, "both": HASHED + KTESN(depth=1, epsilon=0, gamma=0.5)}


@pytest.fixture(scope="module", params=KERNELS)
def kernel(request):
    return KERNELS[request.param]


@pytest.fixture(scope="module", params=[TreeSVC, LinearTreeSVC, TreeRidge, LinearTreeRidge])
def model(request, kernel):
    model = request.param(kernel, 10 if "SVC" in request.param.__name__ else 0.03)
    return model.fit(TRAIN, targets(model, TRAIN))


def targets(model, forest):
    return forest.targets if is_classifier(model) else 1.0 * (forest.targets == "a")


def test_it_predicts_and_scores(model):
    assert model.score(TEST, targets(model, TEST)) > 0.6
    assert np.array_equal(model.predict(TEST), model.predict([str(tree) for tree in TEST]))
    assert model.predict(TEST[:0]).shape == (0,)
    assert model.reading_ == TRAIN.reading and "vectors" not in model.kernel_.columns_read


def test_its_nodes_account_for_its_decision(model):
    winner, _, scores, intercept = model.explanation(TEST[:1])
    [predicted], margin = model.predict(TEST[:1]), scores.sum() + intercept
    assert len(scores) == TEST[0].size
    if is_classifier(model):
        assert winner == predicted and margin > 0
    else:
        assert_close(margin, predicted, 1e-9)


def test_it_is_saved_whole(model, tmp_path):
    ktesn.save(model, tmp_path / "model")
    loaded = ktesn.load(tmp_path / "model")
    assert np.array_equal(loaded.outputs(TEST), model.outputs(TEST))
    assert np.array_equal(loaded.predict(TEST), model.predict(TEST))
