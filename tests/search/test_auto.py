"""AutoClassifier and AutoRegressor."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from reference import assert_close, random_forest
from scipy.sparse import csr_array
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import f1_score, log_loss, roc_auc_score
from sklearn.model_selection import ShuffleSplit, StratifiedKFold, cross_val_score
from tasks import MOTIFS, QUICK, mirrored, planted

import ktesn
from ktesn import KTESN, AutoClassifier, AutoRegressor, plot
from ktesn.estimators import ridge
from ktesn.search import auto

TRAIN, TEST = planted(150), planted(90, seed=1)
EVERY_KIND = {
    "pairs": {"fixed": QUICK | {"multi_class": "ovo", "gamma": None}},
    "gamma": {"fixed": QUICK | {"multi_class": "ovr", "gamma": 1, "parents": True, "idf": True}},
    "states": {"fixed": QUICK | {"depth": None, "epsilon": 0.1, "gamma": 0.5, "sigma": 3}},
    "linear": {"fixed": QUICK, "route": "linear"},
}


@pytest.fixture(scope="module")
def model():
    return AutoClassifier().fit(TRAIN)


@pytest.fixture(scope="module", params=EVERY_KIND)
def each_kind(request):
    return AutoClassifier(**EVERY_KIND[request.param]).fit(TRAIN)


def test_it_finds_the_structure_and_says_what_that_added(model):
    assert model.score(TEST, TEST.targets) > 0.9
    assert model.bag_score_ < 0.5 < 0.9 < model.best_score_
    results = model.cv_results_
    assert results["params"][model.best_index_] == model.best_params_
    assert model.best_score_ > results["mean_test_score"].max() - 0.02
    assert f"{model.bag_score_:.4f} for a bag of labels" in model.summary()
    assert all(name in model.summary() for name in model.best_params_["weights"])


def test_the_scores_are_those_of_plain_cross_validation():
    cv = StratifiedKFold(3)
    results = AutoClassifier(cv=cv, fixed={"idf": False}).fit(TRAIN).cv_results_
    tried = zip(results["params"], results["mean_test_score"], strict=True)
    for setting, score in [each for each in tried if each[0].get("depth") != 0][::2]:
        plain = AutoClassifier(fixed=setting, cv=2).fit(TRAIN).best_estimator_
        # The search solves its machines roughly, which may turn a few close calls.
        expected = cross_val_score(plain, TRAIN, TRAIN.targets, cv=cv).mean()
        assert score == pytest.approx(expected, abs=0.04)


def test_the_chosen_setting_can_be_fixed(model):
    again = AutoClassifier(fixed=model.best_params_).fit(TRAIN)
    assert again.best_params_ == model.best_params_
    assert_close(again.decision_function(TEST), model.decision_function(TEST))


def test_it_starts_from_the_default_kernel(model):
    fixed = model.cv_results_["params"][0]
    kernel = AutoClassifier(fixed=fixed).fit(TRAIN).best_estimator_.kernel
    assert_close(kernel(TRAIN), ktesn.default_kernel(TRAIN)(TRAIN))


@pytest.mark.parametrize("route", ["gram", "linear"])
def test_it_tunes_the_weights_of_a_users_sum(route, tmp_path):
    noise = np.random.default_rng(0).normal(size=(len(TRAIN) + len(TEST), 4))
    train, test = TRAIN.with_vectors(noise[: len(TRAIN)]), TEST.with_vectors(noise[len(TRAIN) :])
    kernel = 200 * ktesn.VectorKernel("rbf", 2) + KTESN(depth=1, epsilon=0, normalize=True)
    ktesn.save(AutoClassifier(kernel=kernel, route=route).fit(train), tmp_path / "model")
    model = ktesn.load(tmp_path / "model")
    assert model.best_params_["weights"] == {"k2": 1} and model.score(test, test.targets) > 0.9
    assert ktesn.TreeSVC(kernel).fit(train).score(test, test.targets) < 0.7


def test_a_users_kernel_is_kept_where_the_bag_of_labels_does_better():
    trees = TRAIN.with_vectors(np.random.default_rng(0).normal(size=(len(TRAIN), 3)))
    model = AutoRegressor(kernel=ktesn.VectorKernel("rbf")).fit(trees, _counts(TRAIN)[:, 0])
    assert model.bag_score_ > 0.3 > model.best_score_
    assert model.best_params_["weights"] == {"k1": 1}


def _rare(count, seed):
    """A tenth of the trees are of the class, and even the marked ones mostly are not."""
    random = np.random.default_rng(seed)
    marked = random.random(count) < 0.2
    words = random.integers(5, size=count)
    trees = [f"(s ({mark}) (w{word}))" for mark, word in zip(marked, words, strict=True)]
    return ktesn.parse("\n".join(trees)), random.random(count) < np.where(marked, 0.4, 0.02)


@pytest.mark.parametrize("route", ["gram", "linear"])
def test_a_rare_class_is_ranked_well_and_gets_a_threshold_for_f1(route, tmp_path):
    (train, y), (test, truth) = _rare(800, 0), _rare(2000, 1)
    plain = AutoClassifier(route=route, fixed=QUICK, cv=3).fit(train, y)
    assert "mean_test_auc" in plain.cv_results_ and "by their AUC" in plain.summary()
    assert roc_auc_score(truth, plain.decision_function(test)) > 0.8
    assert plain.score(test, truth) > np.mean(~truth) - 0.02
    assert np.array_equal(plain.predict_proba(test).argmax(axis=1), plain.predict(test))

    ktesn.save(
        AutoClassifier(route=route, fixed=QUICK, cv=3, scoring="f1").fit(train, y),
        tmp_path / "model",
    )
    tuned = ktesn.load(tmp_path / "model")
    assert f1_score(truth, tuned.predict(test)) > 0.45 > f1_score(truth, plain.predict(test))
    assert np.array_equal(tuned.predict(test), tuned.decision_function(test) > 0)
    assert tuned.predict_proba(test)[:, 1].mean() == pytest.approx(truth.mean(), abs=0.03)


def test_the_result_is_the_same_on_any_threads(model):
    other = AutoClassifier(n_jobs=3).fit(TRAIN)
    assert other.best_params_ == model.best_params_
    with ThreadPoolExecutor(3) as pool:
        for found in pool.map(other.predict_proba, [TEST] * 3):
            assert np.array_equal(found, model.predict_proba(TEST))


def test_it_finds_a_class_that_only_order_and_depth_show():
    train, test = mirrored(200), mirrored(200, seed=1)
    model = AutoClassifier().fit(train)
    assert "deep subtrees" in model.best_params_["weights"]
    assert model.score(test, test.targets) > 0.95
    assert model.bag_score_ < 0.65


def test_probabilities_follow_the_predictions(each_kind):
    probabilities = each_kind.predict_proba(TEST)
    assert_close(probabilities.sum(axis=1), np.ones(len(TEST)))
    assert np.array_equal(each_kind.classes_[probabilities.argmax(axis=1)], each_kind.predict(TEST))
    assert log_loss(TEST.targets, probabilities) < 0.6  # a guess has 1.1
    assert each_kind.predict_proba(TEST[:0]).shape == (0, 3)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_probabilities_are_calibrated(n_classes):
    def noisy(count, seed):
        forest, random = planted(count, seed, n_classes), np.random.default_rng(seed)
        flipped = random.random(count) < 0.35
        return forest, np.where(flipped, random.permutation(forest.targets), forest.targets)

    model = AutoClassifier(fixed=QUICK | {"gamma": None}).fit(*noisy(500, 0))
    test, y = noisy(1500, 1)
    assert model.predict_proba(test).max(axis=1).mean() == pytest.approx(
        model.score(test, y), abs=0.07
    )


@pytest.mark.parametrize("rates", [(1, 0.4), (1, 0.6, 0.1), (0.9, 0.7)])
def test_probabilities_of_repeated_trees_are_their_rates(rates):
    trees = ktesn.parse("".join(f"(t{n} (u{n}))\n" for n in range(len(rates))))
    y = np.concatenate([np.arange(300) < 300 * rate for rate in rates])
    model = AutoClassifier(fixed=QUICK).fit(trees[np.arange(len(y)) // 300], y)
    assert model.predict_proba(trees)[:, 1] == pytest.approx(rates, abs=0.03)


def test_probabilities_follow_rare_classes_where_the_trees_say_nothing():
    y = np.random.default_rng(0).choice(3, 400, p=[0.8, 0.15, 0.05])
    model = AutoClassifier(fixed=QUICK).fit(random_forest(400, 12, 8), y)
    probabilities = model.predict_proba(random_forest(100, 12, 8, seed=1))
    assert probabilities.mean(axis=0) == pytest.approx(np.bincount(y) / 400, abs=0.04)
    assert f"{np.mean(y == 0):.2f}" in model.summary().partition("bag of labels and")[2]


def test_top_subtrees_are_the_planted_motifs(each_kind):
    ranking = each_kind.top_subtrees(TRAIN, k=3)
    assert {name: str(motifs[0].subtree) for name, motifs in ranking.items()} == MOTIFS
    assert all(motifs[0].score >= motifs[-1].score > 0 for motifs in ranking.values())
    assert each_kind.top_subtrees(TRAIN[:0]) == {name: [] for name in MOTIFS}


def test_motifs_of_two_classes_and_their_plot():
    forest = planted(100, n_classes=2)
    y = np.where(forest.targets == "a", "$x^$", "b")
    ranking = AutoClassifier(fixed=QUICK).fit(forest, y).top_subtrees(forest, 2)
    assert [str(motifs[0].subtree) for motifs in ranking.values()] == [MOTIFS["a"], MOTIFS["b"]]
    axes = plot.top_subtrees(ranking, limit=1)
    axes.figure.canvas.draw()
    assert {"$x^$", "b", "M", "N"} <= {text.get_text() for text in axes.texts}


def test_node_scores_sum_to_the_class_scores(each_kind):
    best, tree = each_kind.best_estimator_, TEST[:1]
    values = best.outputs(tree)[0]
    if best.voting_.pairwise:
        ab, ac, bc = values
        values = np.array([ab + ac, bc - ab, -ac - bc]) / 2
    scores = each_kind.node_scores(tree)
    assert_close(scores.sum(axis=0) + each_kind.intercept_, values)
    assert tree[0].labels[scores[:, values.argmax()].argmax()] in ("M", "N", "O", "p", "q", "r")


def test_it_saves_loads_and_pickles(each_kind, tmp_path):
    ktesn.save(each_kind, tmp_path / "model")
    for other in ktesn.load(tmp_path / "model"), pickle.loads(pickle.dumps(each_kind)):
        assert np.array_equal(other.predict_proba(TEST), each_kind.predict_proba(TEST))
        assert (other.summary(), other.best_params_) == (
            each_kind.summary(),
            each_kind.best_params_,
        )
        assert other.top_subtrees(TEST, 2) == each_kind.top_subtrees(TEST, 2)


def test_a_splitter_and_a_scorer_do_not_stop_it_from_saving(tmp_path):
    cv = ShuffleSplit(2, random_state=0)
    model = AutoClassifier(cv=cv, scoring=lambda m, X, y: np.mean(m.predict(X) == y), fixed=QUICK)
    ktesn.save(model.fit(TRAIN), tmp_path / "model")
    assert ktesn.load(tmp_path / "model").best_score_ == model.best_score_ > 0.9


@pytest.mark.parametrize("scoring", ["f1_macro", "neg_log_loss", "roc_auc_ovr"])
def test_scorers_of_classes_and_of_probabilities(scoring):
    model = AutoClassifier(scoring=scoring, fixed=QUICK).fit(TRAIN)
    assert model.best_score_ > model.bag_score_ + 0.3
    assert scoring in model.summary()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("route", ["gram", "linear"])
def test_twenty_trees_and_a_class_of_one(route):
    forest = TRAIN[:19] + ktesn.parse("(lone (tree))")
    model = AutoClassifier(route=route).fit(forest, [*TRAIN.targets[:19], "z"])
    assert model.predict(forest)[-1] == "z"
    assert model.predict_proba(TEST).shape == (len(TEST), 4)
    pair = AutoClassifier(route=route).fit(forest[-2:], [0, 1])
    assert pair.predict_proba(forest[-2:]).argmax(axis=1).tolist() == [0, 1]
    assert "Too few trees" in pair.summary()


@pytest.mark.parametrize("route", ["gram", "linear"])
def test_weights_decide_between_equal_trees(route):
    trees, y = ktesn.parse("(a (b))\n" * 12), np.array(["x"] * 9 + ["y"] * 3)
    model = AutoClassifier(fixed=QUICK, route=route)
    assert model.fit(trees, y).predict(trees[:1]) == "x"
    assert model.fit(trees, y, np.where(y == "y", 10, 1)).predict(trees[:1]) == "y"
    assert model.set_params(class_weight={"y": 10}).fit(trees, y).predict(trees[:1]) == "y"
    model = AutoClassifier(fixed=QUICK, route=route).fit(TRAIN, sample_weight=TRAIN.targets != "a")
    assert model.classes_.tolist() == ["b", "c"]


def _words(count, seed):
    """Each tree has a word of its own, so only that word's vector can show its class."""
    random = np.random.default_rng(seed)
    y = np.arange(count) % 2
    vectors = random.normal(size=(count, 3)) * 0.3 + y[:, np.newaxis]
    return (
        ktesn.parse("".join(f"(S (the) (w{seed}-{i}))" for i in range(count)), "bracket"),
        vectors,
        y,
    )


@pytest.mark.parametrize("route", ["gram", "linear"])
@pytest.mark.parametrize("how", ["labels", "features", "vectors"])
def test_it_uses_whatever_vectors_there_are_and_so_does_the_control(how, route, tmp_path):
    sides, table = [], {}
    for seed in 0, 1:
        forest, vectors, y = _words(80, seed)
        if how == "labels":
            table |= {f"w{seed}-{i}": vector for i, vector in enumerate(vectors)}
        elif how == "features":
            forest = forest.with_features(vectors, where=lambda label: label[0] == "w")
        else:
            forest = forest.with_vectors(vectors - 0.5)
        sides.append(forest)
    model = AutoClassifier(label_vectors=table or None, route=route)
    ktesn.save(model.fit(sides[0], y), tmp_path / "model")
    model = ktesn.load(tmp_path / "model")
    assert model.score(sides[1], y) > 0.9 and model.bag_score_ > 0.9
    assert "0.5000 for a constant guess" in model.summary()
    assert_close(
        model.node_scores(sides[1][:1]).sum() + model.intercept_,
        model.decision_function(sides[1][:1]),
    )
    assert set(model.top_subtrees(sides[1], 1)) == {0, 1}


@pytest.mark.parametrize("route", ["gram", "linear"])
def test_the_size_of_a_sparse_feature_counts(route):
    sizes = np.random.default_rng(0).uniform(1, 10, (200, 1))
    forest, y = ktesn.parse("(a (b))\n" * 200).with_vectors(csr_array(sizes)), sizes[:, 0] > 5.5
    model = AutoClassifier(fixed=QUICK, route=route).fit(forest[:100], y[:100])
    assert model.score(forest[100:], y[100:]) > 0.93


def test_a_nodes_feature_still_counts_past_the_limit(monkeypatch):
    monkeypatch.setattr(AutoRegressor, "_most_for_gram", 100)
    y = np.random.default_rng(0).normal(size=300)
    forest = ktesn.parse("(a (b))\n" * 300).with_features(y, where="b".__eq__)
    model = AutoRegressor(cv=2).fit(forest[:200], y[:200])
    assert model.route_ == "linear" and model.score(forest[200:], y[200:]) > 0.95
    assert np.array_equal(model.best_estimator_.predict(forest), model.predict(forest))


def test_past_the_limit_it_chooses_on_a_sample_and_trains_a_linear_model(monkeypatch):
    monkeypatch.setattr(AutoClassifier, "_most_for_gram", 200)
    monkeypatch.setattr(AutoClassifier, "_most_searched", 100)
    model = AutoClassifier().fit(planted(400))
    assert model.route_ == "linear" and model.score(TEST, TEST.targets) > 0.9
    assert "of the 400 trees" in model.summary() and "linear model" in model.summary()
    assert AutoClassifier(fixed=QUICK | {"gamma": 1}).fit(planted(400)).route_ == "gram"


def test_a_matrix_that_would_not_fit_means_the_linear_route(monkeypatch):
    monkeypatch.setattr(auto, "SURELY_FITS", 0)
    monkeypatch.setattr(auto, "available_bytes", lambda: 1000)
    assert AutoClassifier(fixed=QUICK).fit(TRAIN).route_ == "linear"


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"fixed": {"deep": 2}}, "'deep' cannot be fixed"),
        ({"fixed": {"depth": -1}}, "depth"),
        ({"fixed": {"C": 0}}, "C must be"),
        ({"fixed": {"depth": None, "parents": True}}, "needs a depth"),
        ({"fixed": {"gamma": 1}, "route": "linear"}, "linear route needs gamma=None"),
        ({"fixed": {"weights": {"profile": 1}}}, "no part 'profile'"),
        ({"fixed": {"weights": {"labels": -1}}}, "weight of labels"),
        ({"fixed": {"weights": [1]}}, "weights must be a dict"),
        ({"kernel": "rbf"}, "kernels of ktesn"),
        ({"kernel": KTESN(), "fixed": {"depth": 1}}, "'depth' cannot be fixed"),
        ({"kernel": KTESN(), "label_vectors": {"p": [1.0]}}, "give label_vectors to that kernel"),
        ({"route": "fast"}, "route must be"),
        ({"scoring": ["accuracy"]}, "one metric"),
        ({"scoring": "f1"}, "multiclass|pos_label"),
        ({"cv": 1}, "cv must be"),
        ({"label_vectors": [1]}, "mapping or a function"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        AutoClassifier(**parameters).fit(TRAIN[:30])


def _counts(forest):
    return np.array(
        [[tree.labels.count("x"), str(tree).count(MOTIFS["a"])] for tree in forest], float
    )


@pytest.mark.parametrize("route", ["gram", "linear"])
def test_regression_on_one_target_or_many(route, tmp_path):
    model = AutoRegressor(route=route, cv=3, fixed={"epsilon": 0, "depth": 1})
    ktesn.save(model.fit(TRAIN, _counts(TRAIN)), tmp_path / "model")
    many = ktesn.load(tmp_path / "model")
    assert many.score(TEST, _counts(TEST)) > 0.85 > many.bag_score_
    assert_close(many.node_scores(TEST[0]).sum(axis=0) + many.intercept_, many.predict(TEST[:1])[0])
    assert str(many.top_subtrees(TRAIN, 1)[1][0].subtree) == MOTIFS["a"]

    one = model.fit(TRAIN, _counts(TRAIN)[:, 0])
    assert "sizes" in one.best_params_["weights"]  # a count grows with the tree
    assert one.predict(TEST).shape == (len(TEST),) and one.score(TEST, _counts(TEST)[:, 0]) > 0.97


def test_ridge_is_scikit_learns_with_weights_and_equal_trees():
    random, kernel = np.random.default_rng(0), KTESN(depth=1, epsilon=0, normalize=True)
    forest, y, weights = TRAIN[:50] + TRAIN[:20], random.normal(5, size=(70, 2)), random.random(70)
    model = ridge.TreeRidge(kernel, 0.3).fit(forest, y, weights)
    constant = 1e6  # so large a feature acts as an unpenalised intercept
    oracle = KernelRidge(0.3, kernel="precomputed").fit(kernel(forest) + constant, y, weights)
    assert np.allclose(
        model.predict(TEST), oracle.predict(kernel(TEST, forest) + constant), atol=1e-4
    )


def test_ridge_solves_an_indefinite_matrix():
    random = np.random.default_rng(0)
    noise, y = random.normal(size=(30, 30)), random.normal(size=30)
    gram = noise + noise.T + np.diag([100] * 15 + [0] * 15)
    means = ridge.MergedRows.of(np.arange(30), y, np.ones(30))
    weights, intercept = ridge.solve_ridge(gram.copy(), means, 0.1)
    assert np.allclose(((gram + 0.1 * np.eye(30)) @ weights + intercept)[:, 0], y)


@pytest.mark.parametrize("count", [1, 3, 5])
def test_a_regressor_takes_a_handful_of_trees(count):
    trees = ["(a" + " b" * n + ")" for n in range(count)]
    model = ktesn.AutoRegressor(fixed={"depth": 1}).fit(trees, range(count))
    assert model.predict(trees).argmax() == count - 1


def test_label_vectors_that_cover_nothing_draw_a_warning():
    with pytest.warns(UserWarning, match="covers none"):
        AutoClassifier(label_vectors={"unseen": [1.0]}, fixed={"depth": 1}).fit(TRAIN[:30])


def test_very_many_classes_get_no_machine_for_each_pair():
    trees = ktesn.parse("".join(f"(a (w{i // 2}))\n" for i in range(640)), "bracket")
    model = AutoClassifier(fixed=QUICK | {"gamma": None, "C": 10}, cv=2)
    tried = model.fit(trees, np.arange(640) // 2).cv_results_["param_multi_class"]
    assert set(tried) == {"ovr"} and model.best_score_ == 1
