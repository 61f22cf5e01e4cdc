"""KTESN among scikit-learn's tools."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import sklearn
from packaging.version import Version
from reference import assert_close, classified, random_forest
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import ktesn
import ktesn.baselines
from ktesn import KTESN, gram

TRAIN, Y = classified(90)
TEST = random_forest(20, 14, seed=1)


def test_it_agrees_with_gram():
    kernel = KTESN(epsilon=0.5)
    assert np.array_equal(kernel.fit_transform(TRAIN), gram(TRAIN, epsilon=0.5))
    expected = gram(TEST, TRAIN, epsilon=0.5)
    for found in kernel.transform(TEST), kernel(TEST, TRAIN), KTESN(epsilon=0.5)(TEST, TRAIN):
        assert np.array_equal(found, expected)
    assert_close(kernel.diagonal(TEST), np.diag(kernel(TEST)))
    assert kernel.max_degree_ == 4
    assert KTESN(max_degree=None).fit(TRAIN).max_degree_ == TRAIN.degrees.max() < TEST.degrees.max()


def test_a_value_does_not_depend_on_its_batch_and_unseen_labels_are_ordinary():
    kernel = KTESN().fit(["(a (b))"])
    tree = "(z (y (b) (b) (b)))"
    assert_close(kernel.transform([tree]), kernel.transform(["(q (r) (s) (t) (u) (v))", tree])[1:])
    assert kernel.transform([tree]) == pytest.approx(0.3)
    assert kernel.transform(["(a (NEW))"]) == gram(["(a (c))"], ["(a (b))"]) == 0


@pytest.mark.parametrize("container", [lambda f: f, list, lambda f: [str(tree) for tree in f]])
def test_pipeline_and_callable_kernel_predict_alike(container):
    by_hand = SVC(kernel="precomputed").fit(gram(TRAIN), Y).predict(gram(TEST, TRAIN))
    for model in make_pipeline(KTESN(), SVC(kernel="precomputed")), SVC(kernel=KTESN()):
        assert np.array_equal(model.fit(container(TRAIN), Y).predict(container(TEST)), by_hand)


def test_a_nested_search_equals_the_loop_written_out():
    pipeline = make_pipeline(KTESN(), SVC(kernel="precomputed"))
    search = GridSearchCV(pipeline, {"ktesn__epsilon": [0.1, 1], "svc__C": [1, 10]}, cv=2)
    expected = [
        clone(search).fit(TRAIN[train], Y[train]).score(TRAIN[test], Y[test])
        for train, test in StratifiedKFold(3).split(Y, Y)
    ]
    assert cross_val_score(search, TRAIN, Y, cv=3).tolist() == expected


def test_the_callable_kernel_can_be_searched():
    search = GridSearchCV(SVC(kernel=KTESN()), {"kernel__epsilon": [1e-3, 1]}, cv=2).fit(TRAIN, Y)
    assert len(set(search.cv_results_["mean_test_score"])) == 2


def test_it_clones_and_pickles():
    kernel = KTESN(sigma=2, random_state=None).fit(TRAIN)
    expected = kernel.transform(TEST)
    assert np.array_equal(pickle.loads(pickle.dumps(kernel)).transform(TEST), expected)
    assert clone(kernel).get_params() == kernel.get_params()
    with pytest.raises(NotFittedError):
        clone(kernel).transform(TEST)


def test_no_seed_is_drawn_at_fit_and_refused_before():
    first, second = (KTESN(random_state=None).fit(TRAIN).reservoir_.bias for _ in range(2))
    assert not np.array_equal(first, second)
    with pytest.raises(ValueError, match="integer random_state"):
        KTESN(random_state=None)(TRAIN)


def test_fitting_again_forgets_the_first_trees():
    kernel = KTESN()
    kernel.fit_transform(TRAIN)
    assert np.array_equal(kernel.fit_transform(TEST), gram(TEST))


def test_one_fitted_kernel_serves_many_threads():
    train = random_forest(700, 20)
    expected = KTESN(normalize=True).fit(train).transform(TEST)
    kernel = KTESN(normalize=True).fit(train)
    with ThreadPoolExecutor(8) as pool:
        assert all(
            np.array_equal(each, expected) for each in pool.map(kernel.transform, [TEST] * 64)
        )


TRANSFORMERS = [
    ktesn.KTESN(),
    ktesn.KTESN(epsilon=0) + ktesn.KTESN(),
    ktesn.baselines.SubtreeKernel(),
    ktesn.TreeESN(),
    ktesn.TreeNystroem(n_components=2),
]
COLUMN = pd.Series(["(a (b))", "(a (c))", "(d)"], index=["p", "q", "r"])


@pytest.mark.parametrize("transformer", TRANSFORMERS, ids=lambda it: type(it).__name__)
def test_pandas_output(transformer):
    pipeline = make_pipeline(clone(transformer), StandardScaler())
    expected = pipeline.fit_transform(COLUMN)
    frame = pipeline.set_output(transform="pandas").fit_transform(COLUMN)
    assert np.array_equal(frame.to_numpy(), expected)
    # Before version 1.8, scikit-learn's own wrapper of `transform` drops the index of a Series.
    if isinstance(transformer, ktesn.TreeKernel) or Version(sklearn.__version__) >= Version("1.8"):
        assert frame.index.equals(COLUMN.index)
    assert frame.columns[0] == type(transformer).__name__.lower() + "0"
    assert pipeline.transform(ktesn.parse("(a)")).columns.equals(frame.columns)


@pytest.mark.parametrize(
    "model", [ktesn.TreeSVC(), make_pipeline(ktesn.TreeNystroem(n_components=3), SVC())]
)
def test_pandas_output_for_the_whole_process_changes_no_prediction(model):
    with config_context(transform_output="pandas"):
        assert model.fit(COLUMN, [0, 0, 1]).predict(COLUMN).tolist() == [0, 0, 1]
