import numpy as np
from reference import assert_close, classified, random_forest
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import ktesn
from ktesn import KTESN, TreeNystroem


def test_with_every_tree_a_landmark_the_features_give_the_kernel():
    forest, kernel = random_forest(60, 5, 3), KTESN(epsilon=1, exponent="psd")
    features = TreeNystroem(kernel, 80).fit_transform(forest)
    assert features.shape == (60, 80)
    assert_close(features @ features.T, kernel(forest), 1e-8)


def test_it_starts_from_the_default_kernel():
    forest = random_forest(40, 9, 3)
    features = TreeNystroem().fit_transform(forest)
    assert_close(features @ features.T, ktesn.default_kernel(forest)(forest), 1e-8)


def test_landmarks_are_distinct_however_the_trees_repeat():
    forest = ktesn.parse("(a (b))\n" * 500 + "(c)\n(d)\n(e)")
    model = TreeNystroem(n_components=3).fit(forest)
    assert len(set(model.kernel_.trees_)) == 3
    assert model.kernel_.trees_ == forest[model.component_indices_]
    assert np.isfinite(model.transform(forest)).all()


def test_an_indefinite_kernel_gives_bounded_features(inex):
    kernel = KTESN(sigma=3, epsilon=0.2, exponent=1, max_degree=None, normalize=True)
    model = TreeNystroem(kernel, 600).fit(inex)
    assert np.linalg.eigvalsh(model.kernel_(model.kernel_.trees_))[0] < -1e-5
    assert np.linalg.norm(model.transform(inex), axis=1).max() < 1.1


def test_batches_change_nothing_and_the_degree_is_the_whole_training_sides():
    forest = random_forest(300, 20)
    model = TreeNystroem(KTESN(max_degree=None), 5).fit(forest)
    batches = [model.transform(forest[start : start + 70]) for start in range(0, 300, 70)]
    assert_close(np.vstack(batches), model.transform(forest))
    assert model.kernel_.max_degree_ == forest.degrees.max() > model.kernel_.trees_.degrees.max()


def test_it_feeds_a_linear_model():
    model = make_pipeline(TreeNystroem(n_components=100), LinearSVC()).fit(*classified(400))
    assert model.score(*classified(200, seed=1)) > 0.7
