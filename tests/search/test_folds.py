"""Folds and scorers, which every search shares."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from reference import classified, random_forest
from sklearn.metrics import average_precision_score
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from tasks import QUICK, planted
from threadpoolctl import threadpool_info

import ktesn
from ktesn import AutoClassifier, AutoRegressor, GramSearchCV, TreeSVC
from ktesn.search.scoring import ranking_score
from ktesn.search.splits import Sampler, cross_validation

TREES = random_forest(80, 12, 8)
COINS = np.random.default_rng(0).integers(0, 2, 80)


@pytest.mark.parametrize(
    "search", [AutoClassifier(fixed=QUICK), GramSearchCV(TreeSVC(), {"C": [10]})], ids=type
)
def test_copies_do_not_flatter_a_search(search):
    assert search.fit(TREES + TREES + TREES, np.tile(COINS, 3)).best_score_ < 0.7


def test_copies_do_not_flatter_a_regressor_or_the_probabilities():
    thrice = TREES + TREES + TREES, np.tile(COINS, 3)
    assert AutoRegressor(fixed=QUICK).fit(*thrice).best_score_ < 0.1
    probabilities = (
        AutoClassifier(fixed=QUICK).fit(*thrice).predict_proba(random_forest(50, 12, 8, seed=1))
    )
    assert probabilities.max(axis=1).mean() < 0.7


def test_copies_and_groups_share_a_fold_and_classes_are_spread():
    copies = np.random.default_rng(0).integers(0, 80, 200)
    groups = np.arange(200) % 170
    splits = cross_validation(TREES[copies], COINS[copies], 4, classifies=True, groups=groups)
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(200))
    for train, test in splits:
        assert not set(copies[train]) & set(copies[test])
        assert not set(groups[train]) & set(groups[test])
        assert set(COINS[copies[test]]) == {0, 1}


def test_copies_are_dealt_apart_where_few_trees_differ():
    trees = ktesn.parse("(a (b))\n(c (d))\n" * 20)
    assert AutoClassifier(fixed=QUICK).fit(trees, [0, 1] * 20).best_score_ == 1


def test_groups_stay_in_one_fold():
    siblings = ktesn.parse("".join(f"(v{n} {tree})\n" for n in range(3) for tree in TREES))
    model, y = AutoClassifier(fixed=QUICK), np.tile(COINS, 3)
    assert model.fit(siblings, y).best_score_ > 0.85
    assert model.fit(siblings, y, groups=np.tile(np.arange(80), 3)).best_score_ < 0.7


@pytest.mark.parametrize("n_classes", [2, 3, 4])
@pytest.mark.parametrize(
    "search", [AutoClassifier(), GramSearchCV(TreeSVC(), {"C": [1]})], ids=type
)
def test_folds_that_lack_a_class_are_named(search, n_classes):
    y = np.arange(12) * n_classes // 12
    with pytest.raises(ValueError, match="of the 2 folds, the training trees of 1, 2 lack a class"):
        search.set_params(cv=KFold(2)).fit(TREES[:12], y)


@pytest.mark.filterwarnings("ignore:Only one class")
def test_folds_that_cannot_be_scored_are_named():
    with pytest.raises(ValueError, match="no score on the 4 folds"):
        AutoClassifier(cv=KFold(4), scoring="roc_auc").fit(TREES, np.arange(80) // 40)


def test_a_function_may_ask_for_the_probabilities_of_any_trees():
    def gap(model, X, y):
        return -abs(model.predict_proba(X[:3]) - model.predict_proba(X)[:3]).max()

    assert -0.1 < AutoClassifier(scoring=gap, fixed=QUICK, cv=2).fit(planted(30)).best_score_ <= 0


def test_groups_that_each_hold_one_class_are_refused():
    with pytest.raises(ValueError, match="lack a class"):
        AutoClassifier().fit(TREES, COINS, groups=COINS)


def test_a_sample_keeps_rare_classes_and_does_not_spread_thin():
    skewed = np.repeat([0, 1, 2], [9000, 990, 10])
    assert np.bincount(skewed[Sampler(skewed, 0).take(1000)]).tolist() == [900, 99, 1]
    many = np.arange(20_000) % 1000
    assert set(np.bincount(many[Sampler(many, 0).take(1200)])) == {0, 12}


def test_a_function_gets_the_trees_and_a_whole_model_as_in_grid_search():
    def odd(model, X, y):
        large = X.sizes > np.median(X.sizes)
        return model.score(X, y) + model.score(X[large], y[large]) + len(model.support_) / model.C

    how = {"scoring": odd, "cv": StratifiedKFold(2)}
    ours, theirs = (
        each(TreeSVC(ktesn.KTESN(normalize=True), tol=1e-9), {"C": [1, 10]}, **how)
        .fit(TREES, COINS)
        .cv_results_
        for each in (GramSearchCV, GridSearchCV)
    )
    assert ours["mean_test_score"] == pytest.approx(theirs["mean_test_score"])


@pytest.mark.parametrize("scoring", ["neg_max_error", lambda m, X, y: -abs(m.predict(X) - y).max()])
def test_a_scorer_that_takes_no_weights_scores_without_them(scoring):
    model = AutoRegressor(scoring=scoring, fixed=QUICK)
    with pytest.warns(UserWarning, match="takes no sample_weight"):
        model.fit(TREES, TREES.sizes, 1 + COINS)
    assert -TREES.sizes.std() < model.best_score_ < 0


def test_rankings_are_scored_within_groups():
    random = np.random.default_rng(0)
    relevant, scores, groups = (
        random.random(200) < 0.2,
        random.integers(0, 6, 200),
        np.arange(200) % 30,
    )
    each = [(relevant[groups == n], scores[groups == n]) for n in range(30)]
    each = [(good, own) for good, own in each if good.any()]
    precisions = [average_precision_score(*pair) for pair in each]
    reciprocals = [1 / (1 + (own[~good] >= own[good].max()).sum()) for good, own in each]
    assert ranking_score("map", relevant, scores, groups) == pytest.approx(np.mean(precisions))
    assert ranking_score("mrr", relevant, scores, groups) == pytest.approx(np.mean(reciprocals))


@pytest.mark.parametrize("scoring", ["map", "mrr"])
@pytest.mark.parametrize("kind", [AutoClassifier, AutoRegressor])
def test_a_search_can_rank(kind, scoring):
    forest = planted(90)
    model, y = kind(scoring=scoring, fixed=QUICK), (forest.targets == "a").astype(int)
    assert model.fit(forest, y, groups=np.arange(90) // 6).best_score_ > 0.95 > model.bag_score_
    assert (
        0.45 < float(model.summary().split()[-5]) < 0.7
    )  # a random order, where a third are right
    with pytest.raises(ValueError, match="needs groups"):
        model.fit(forest, y)
    with pytest.raises(ValueError, match="needs two targets"):
        model.fit(forest, np.arange(90) % 3, groups=np.arange(90) // 6)


@pytest.mark.parametrize("missing", [None, np.nan])
@pytest.mark.parametrize("container", [list, lambda y: np.array(y, object)])
def test_a_missing_target_is_no_class(missing, container):
    with pytest.raises(ValueError, match="tree 2 is missing"):
        TreeSVC().fit(TREES[:4], container(["a", "b", missing, "a"]))


def test_threads_that_fit_leave_the_process_as_it_was():
    def state():
        ignored = [each for each in warnings.filters if each[0] == "ignore"]
        return ignored, [pool["num_threads"] for pool in threadpool_info()]

    forest, y = classified(60)
    fits = [
        lambda: AutoRegressor(fixed=QUICK).fit(forest, forest.sizes),
        lambda: AutoClassifier(fixed=QUICK).fit(forest, y),
        lambda: AutoClassifier(fixed=QUICK, route="linear").fit(forest, y),
    ]
    before = state()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda fit: fit(), fits * 2))
    assert state() == before


def test_a_pair_and_its_mirror_image_share_a_fold():
    random = np.random.default_rng(0)
    first, second = ([f"(s (w{n}) (v{n}))" for n in random.permutation(999)[:60]] for _ in "ab")
    pairs = ktesn.Examples({"a": first + second, "b": second + first})
    y = np.tile(random.integers(2, size=60), 2)
    for _, test in cross_validation(pairs, y, 5, classifies=True):
        assert set(test) == set((test + 60) % 120)
    assert ktesn.AutoClassifier().fit(pairs, y).best_score_ < 0.7
