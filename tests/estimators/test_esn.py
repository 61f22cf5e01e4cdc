import numpy as np
import pytest
from reference import assert_close, classified, literal_states, per_tree, random_forest
from sklearn.linear_model import Ridge, RidgeClassifier

from ktesn import TreeESN, TreeESNClassifier, TreeESNRegressor
from ktesn.estimators import esn

TEST = random_forest(30, seed=1)


@pytest.mark.parametrize(
    ("pooling", "pool"), [("root", lambda x: x[0]), ("mean", lambda x: x.mean(0))]
)
def test_pooled_states(pooling, pool, monkeypatch):
    monkeypatch.setattr(esn, "STATE_ENTRIES", 300)
    model = TreeESN(pooling=pooling).fit(random_forest(10))
    expected = [pool(states) for states in per_tree(literal_states(model.reservoir_, TEST), TEST)]
    assert_close(model.transform(TEST), np.array(expected))
    assert model.transform([]).shape == (0, 10)
    assert len(model.get_feature_names_out()) == 10


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_classifier_is_a_ridge_on_the_states(n_classes):
    forest, y = classified(80, n_classes)
    states = TreeESN().fit(forest)
    ridge = RidgeClassifier(0.1, class_weight="balanced").fit(states.transform(forest), y)
    model = TreeESNClassifier(alpha=0.1, class_weight="balanced").fit(forest, y)
    assert_close(model.decision_function(TEST), ridge.decision_function(states.transform(TEST)))
    assert np.array_equal(model.predict(TEST), ridge.predict(states.transform(TEST)))


@pytest.mark.parametrize("shape", [(50,), (50, 2)])
def test_the_regressor_is_a_ridge_on_the_states(shape):
    forest, y = random_forest(50), np.random.RandomState(0).rand(*shape)
    states = TreeESN().fit(forest)
    expected = Ridge(0.1).fit(states.transform(forest), y).predict(states.transform(TEST))
    assert_close(TreeESNRegressor(alpha=0.1).fit(forest, y).predict(TEST), expected)


def test_features_are_not_mixed_with_labels():
    with pytest.raises(ValueError, match="training trees have labels"):
        TreeESN().fit(TEST).transform(TEST.with_features(np.ones(len(TEST.labels))))
