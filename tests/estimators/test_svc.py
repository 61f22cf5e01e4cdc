import numpy as np
import pytest
from reference import assert_close, classified, random_forest, star
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

import ktesn
from ktesn import KTESN, GramSearchCV, TreeSVC
from ktesn.baselines import SubtreeKernel
from ktesn.estimators.svm.solver import merged_problem
from ktesn.kernels import base

TEST = random_forest(40, 6, 4, seed=1)
OPTIONS = {"epsilon": 1.0, "normalize": True, "exponent": "psd"}


def fitted(forest, y, sample_weight=None, **options):
    return TreeSVC(KTESN(**OPTIONS), tol=1e-9, **options).fit(forest, y, sample_weight)


def grams(forest):
    return ktesn.gram(forest, **OPTIONS), ktesn.gram(TEST, forest, **OPTIONS)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("shape", ["ovo", "ovr"])
@pytest.mark.parametrize("class_weight", [None, "balanced", {"a": 3}])
def test_merged_rows_decide_as_libsvm_does_on_all_rows(n_classes, shape, class_weight):
    forest, y = classified(150, n_classes)
    weights = np.random.RandomState(0).uniform(0.2, 2, 150)
    options = {"C": 2, "class_weight": class_weight, "decision_function_shape": shape}
    train, test = grams(forest)
    svc = SVC(kernel="precomputed", tol=1e-9, **options).fit(train, y, weights)
    model = fitted(forest, y, weights, **options)
    assert_close(model.decision_function(TEST), svc.decision_function(test), 1e-4)
    assert np.array_equal(model.predict(TEST), svc.predict(test))


def test_one_against_the_rest():
    forest, y = classified(150, 3)
    train, test = grams(forest)
    rest = OneVsRestClassifier(SVC(kernel="precomputed", C=10, tol=1e-9)).fit(train, y)
    model = fitted(forest, y, multi_class="ovr")
    assert_close(model.decision_function(TEST), rest.decision_function(test), 1e-4)
    assert np.array_equal(model.predict(TEST), rest.predict(test))


def test_rows_merge_by_tree_and_class_after_class_weights():
    problem = merged_problem(np.array([0, 0, 0, 1]), np.array([1, 1, 2, 1]), np.ones(4), "balanced")
    assert problem.samples.tolist() == [0, 2, 3]
    assert problem.weights == pytest.approx([4 / 3, 2, 2 / 3])


def test_a_zero_weight_removes_its_tree():
    forest, y = classified(100, 3)
    kept = np.arange(100) % 3 > 0
    model = TreeSVC(KTESN(max_degree=3), tol=1e-9)
    expected = model.fit(forest[kept], y[kept]).decision_function(TEST)
    assert_close(model.fit(forest, y, kept * 1.0).decision_function(TEST), expected, 1e-4)


def test_only_support_trees_are_kept_with_the_whole_training_sides_degree():
    places = [*np.linspace(-0.2, -0.05, 50), *np.linspace(0.05, 0.2, 50)]
    leaves = ktesn.parse("(x)\n" * 100).with_features(places)
    forest = leaves + star(60).with_features(np.full(61, 0.2))
    y = ["low"] * 50 + ["high"] * 51
    model = TreeSVC(KTESN(epsilon=2, exponent=1, max_degree=None), C=1000).fit(forest, y)
    assert len(model.support_) < 20
    assert 100 not in model.support_
    assert model.kernel_.trees_ == forest[model.support_]
    assert model.kernel_.max_degree_ == 60
    assert model.score(forest, y) == 1


@pytest.fixture
def recording():
    """A KTESN, and the epsilon and the number of trees of each set that it is asked to compare."""
    calls = []

    class RecordingKernel(KTESN):
        def items(self, trees):
            calls.append((self.epsilon, len(trees)))
            return super().items(trees)

    return RecordingKernel, calls


def test_prediction_goes_in_blocks(recording, monkeypatch):
    kernel, calls = recording
    model = TreeSVC(kernel(**OPTIONS)).fit(*classified(80, 3))
    distinct = TEST[np.unique(TEST.groups(ordered=False), return_index=True)[1]][:24]
    expected = model.decision_function(distinct)
    calls.clear()
    monkeypatch.setattr(base, "BLOCK_ENTRIES", 7 * len(model.support_))
    assert_close(model.decision_function(distinct), expected)
    assert sorted(size for _, size in calls) == [3, 7, 7, 7]  # threads end in any order
    assert model.predict([]).shape == (0,)


def test_the_default_kernel_is_used_and_can_be_tuned(trec):
    train, test = trec[:100], trec[100:109]
    for parameters in {}, {"depth": 3}:
        model = TreeSVC().set_params(**{f"kernel__{k}": v for k, v in parameters.items()})
        expected = ktesn.default_kernel(train, **parameters).fit(train)(test)
        assert np.array_equal(model.fit(train).kernel_(test), expected)
        assert set(model.classes_) == set(train.targets)


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (TreeSVC(), [1, 1], "two classes"),
        (TreeSVC(), [1, 2, 3], "2 trees"),
        (TreeSVC(), [0.5, 0.7], "continuous"),
        (TreeSVC(), None, "no targets"),
        (TreeSVC(C=0), [1, 2], "C must"),
        (TreeSVC("rbf"), [1, 2], "one of the kernels"),
        (TreeSVC(multi_class="all"), [1, 2], "multi_class"),
    ],
)
def test_bad_input_is_named(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(["(a)", "(b)"], y)


@pytest.mark.parametrize(("n_classes", "scoring"), [(3, None), (3, "f1_macro"), (2, "roc_auc")])
def test_the_search_scores_as_grid_search_does(n_classes, scoring):
    forest, y = classified(120, n_classes)
    model = TreeSVC(KTESN(max_degree=3, normalize=True), tol=1e-7)
    grid = [
        {"kernel__epsilon": [0.3, 1.0], "C": [1, 10], "class_weight": [None, "balanced"]},
        {"kernel__ordered": [True], "kernel__epsilon": [2.0], "multi_class": ["ovr"]},
    ]
    ours = GramSearchCV(model, grid, scoring=scoring, cv=3).fit(forest, y)
    theirs = GridSearchCV(model, grid, scoring=scoring, cv=3).fit(forest, y)
    # Trees on the margin tie but for the solver's tolerance, and AUC sees how the ties fall.
    error = 0.005 if scoring == "roc_auc" else 1e-12
    for name in "split0", "split2", "mean", "std", *([] if scoring == "roc_auc" else ["rank"]):
        found, expected = (search.cv_results_[f"{name}_test_score"] for search in (ours, theirs))
        assert found == pytest.approx(expected, abs=error)
    assert ours.cv_results_["param_C"].tolist() == theirs.cv_results_["param_C"].tolist()
    assert ours.best_params_ == theirs.best_params_
    assert np.array_equal(ours.predict(TEST), theirs.predict(TEST))
    assert ours.score(forest, y) == theirs.score(forest, y)


def test_the_search_computes_each_gram_once(recording, capsys):
    kernel, calls = recording
    grid = {"kernel__epsilon": [0.1, 1], "C": [1, 10, 100]}
    search = GramSearchCV(TreeSVC(kernel()), grid, cv=GroupKFold(4), refit=False, progress=True)
    search.fit(*classified(60), groups=np.arange(60) // 5)
    assert [epsilon for epsilon, _ in calls] == [0.1, 1]
    assert "24/24" in capsys.readouterr().err
    with pytest.raises(ValueError, match="refit=True"):
        search.predict(TEST)


def test_the_search_nests_in_cross_validation():
    forest, y = classified(240)
    scores = cross_val_score(GramSearchCV(TreeSVC(), {"C": [1, 10]}, cv=2), forest, y, cv=3)
    constant_guess = max(np.mean(y == "a"), np.mean(y == "b"))
    assert scores.mean() > constant_guess + 0.1


@pytest.mark.parametrize(("index", "epsilons"), [(0, [0.1, 1, 0.1]), (3, [0.1, 1])])
def test_a_callable_chooses_the_refit_which_takes_the_last_gram(index, epsilons, recording):
    kernel, calls = recording
    forest, y = classified(60, 3)
    model, grid = TreeSVC(kernel(n_jobs=3), tol=1e-9), {"kernel__epsilon": [0.1, 1], "C": [1, 10]}
    search = GramSearchCV(model, grid, cv=2, n_jobs=1, refit=lambda results: index).fit(forest, y)
    assert [epsilon for epsilon, _ in calls] == epsilons
    assert search.best_params_ == search.cv_results_["params"][index]
    assert search.best_estimator_.kernel_.n_jobs == 3
    expected = model.set_params(**search.best_params_).fit(forest, y)
    assert np.array_equal(search.best_estimator_.support_, expected.support_)
    assert_close(search.decision_function(TEST), expected.decision_function(TEST), 1e-6)


@pytest.mark.parametrize("index", [-1, 2, 0.0, None])
def test_a_refit_that_chooses_no_candidate_is_refused(index):
    search = GramSearchCV(TreeSVC(), {"C": [1, 10]}, cv=2, refit=lambda results: index)
    with pytest.raises(ValueError, match="the index from refit"):
        search.fit(*classified(30))


def test_a_plain_function_is_a_scorer():
    forest, y = classified(60, 3)
    plain, usual = (
        GramSearchCV(TreeSVC(), {"C": [1, 10]}, scoring=scoring, cv=2).fit(forest, y)
        for scoring in (lambda model, X, y: np.mean(model.predict(X) == y), "accuracy")
    )
    assert plain.best_score_ == usual.best_score_
    assert plain.score(forest, y) == usual.score(forest, y)


def test_training_shows_progress(capsys):
    TreeSVC(KTESN(progress=True)).fit(*classified(60, 3))
    assert "batch" in capsys.readouterr().err


def test_real_trees_with_an_indefinite_gram_decide_as_libsvm_does(inex):
    forest = inex[::6]
    kernel = KTESN(exponent=1, max_degree=None, normalize=True)
    gram = kernel(forest)
    svc = SVC(kernel="precomputed", C=10, decision_function_shape="ovo").fit(gram, forest.targets)
    model = TreeSVC(kernel, decision_function_shape="ovo").fit(forest)
    assert model.decision_function(forest) == pytest.approx(svc.decision_function(gram), abs=0.01)


@pytest.mark.parametrize(
    ("kernel", "grid"),
    [
        (KTESN(epsilon=0), {"kernel__depth": [3, 0, None, 1], "kernel__gamma": [None, 0.5]}),
        (KTESN(epsilon=0.5, max_degree=3, exponent="psd"), {"kernel__depth": [0, 2]}),
        (
            KTESN(depth=1, epsilon=0) * KTESN(epsilon=0, gamma=1) + 2 * SubtreeKernel(),
            {"kernel__k2__weight": [0.1, 3], "kernel__normalize": [False, True]},
        ),
    ],
)
def test_kernels_that_share_work_score_as_they_do_apart(kernel, grid):
    def mean_margin(model, X, y):
        return np.mean(model.decision_function(X) * np.where(y == "b", 1, -1))

    model, how = TreeSVC(kernel, tol=1e-8), {"scoring": mean_margin, "cv": 2}
    ours, plain = (
        each(model, grid, **how).fit(*classified(80)) for each in (GramSearchCV, GridSearchCV)
    )
    assert np.allclose(*(each.cv_results_["mean_test_score"] for each in (ours, plain)), atol=1e-4)
    assert np.array_equal(ours.predict(TEST), plain.predict(TEST))


def test_the_search_computes_each_round_once_for_all_depths_and_gammas(monkeypatch):
    rounds = []

    class Recording(KTESN):
        def items(self, trees):
            rounds.extend(range(self.min_depth, self.depth + 1))
            return super().items(trees)

    grid = {"kernel__depth": [3, 0, 1], "kernel__gamma": [None, 1, 2], "C": [1, 10]}
    GramSearchCV(TreeSVC(Recording(epsilon=0)), grid, cv=2, refit=False).fit(*classified(60))
    assert rounds == [0, 1, 2, 3]
    monkeypatch.setattr("ktesn.search.grid.available_bytes", lambda: 0)  # no room to share
    GramSearchCV(TreeSVC(Recording(epsilon=0)), grid, cv=2, refit=False).fit(*classified(60))
    assert rounds[4:].count(0) == 9
