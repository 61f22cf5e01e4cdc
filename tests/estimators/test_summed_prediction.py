"""Models predict from their summed training trees, and get what the Gram matrix would give."""

import numpy as np
import pytest
from reference import assert_close, classified

import ktesn
from ktesn import KTESN, TreeSVC, VectorKernel
from ktesn.estimators import svc
from ktesn.kernels import base

TREES, Y = classified(260, 3)
TREES = TREES.with_vectors(np.random.RandomState(0).randn(len(TREES), 4))
TRAIN, TEST = TREES[:160], TREES[160:]
EXACT = KTESN(depth=2, epsilon=0, idf=True, counts="sqrt", normalize=True)
GRADED = KTESN(epsilon=0.5, normalize=True)
SUMMED = {
    "default": None,
    "whole subtrees": KTESN(epsilon=0),
    "graded": GRADED,
    "graded rounds": KTESN(depth=2, epsilon="10%"),
    "with a Gaussian part": (2 * EXACT + GRADED + VectorKernel("rbf")).set_params(normalize=True),
}
NOT_SUMMED = {"gamma": KTESN(depth=1, epsilon=0, gamma=0.5), "product": EXACT * GRADED}


@pytest.mark.parametrize("multi_class", ["ovo", "ovr"])
@pytest.mark.parametrize("name", SUMMED | NOT_SUMMED)
def test_outputs_are_those_of_the_matrix(name, multi_class, monkeypatch):
    options = {"multi_class": multi_class, "decision_function_shape": "ovo"}
    model = TreeSVC((SUMMED | NOT_SUMMED)[name], **options).fit(TRAIN, Y[:160])
    expected = model.kernel_(TEST, model.kernel_.trees_) @ model.weights_ + model.intercept_
    assert model.kernel_.sums_up(model.weights_) == (name in SUMMED)
    whole, classes = model.decision_function(TEST), model.predict(TEST)
    assert_close(whole, expected)
    assert_close(model.decision_function(TEST[:1]), expected[:1])
    assert np.array_equal(classes, model.voting_.prediction(expected).predicted)
    assert model.predict(TEST[:0]).shape == (0,)

    monkeypatch.setattr(base, "BATCH_NODES", 100)
    monkeypatch.setattr(svc, "BLOCK_ENTRIES", 100)
    assert np.array_equal(model.predict(TEST), classes)
    by_threads = []
    for n_jobs in 1, 3:
        model.kernel_.set_params(n_jobs=n_jobs)
        by_threads.append(model.decision_function(TEST))
    assert np.array_equal(*by_threads)
    assert_close(by_threads[0], expected)


def test_a_new_fit_sums_anew():
    model = TreeSVC(EXACT).fit(TRAIN, Y[:160])
    model.predict(TEST)
    expected = TreeSVC(EXACT).fit(TEST, Y[160:]).decision_function(TRAIN)
    assert np.array_equal(model.fit(TEST, Y[160:]).decision_function(TRAIN), expected)


def test_many_machines_go_through_the_matrix():
    """A table with a weight for each subtree and each pair of classes would be too large."""
    model = TreeSVC(EXACT).fit(TRAIN, np.arange(160) % 80)
    assert not model.kernel_.sums_up(model.weights_)
    outputs = model.kernel_.transform(TEST) @ model.weights_ + model.intercept_
    assert_close(model.decision_function(TEST), model.voting_.prediction(outputs).scores)


@pytest.mark.parametrize("kernel", [EXACT, GRADED])
def test_weights_that_are_zero_and_trees_that_match_nothing(kernel):
    fitted = kernel.ready_for(TRAIN).against(TRAIN)
    weights = np.zeros((len(TRAIN), 2))
    assert not fitted.times(TEST, weights).any()
    weights = weights.copy()
    weights[3, 1] = -2
    strangers = ktesn.parse("(unseen)\n(other (unseen))")
    for trees in TEST, strangers:
        assert_close(fitted.times(trees, weights) + 1, fitted.transform(trees) @ weights + 1)


def test_a_large_tree_is_summed_in_several_steps():
    wide = [f"(r {' '.join(f'({i})' for i in range(first, 500))})" for first in (0, 90, 333)]
    fitted = KTESN(depth=1, epsilon=0).fit(wide[1:])
    trees, weights = fitted.read(wide), np.array([[1.0, 2], [-3, 0]])
    assert np.array_equal(fitted.times(trees, weights), fitted.transform(trees) @ weights)
