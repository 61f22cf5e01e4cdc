"""The automatic models, model files and explanations on Nodes."""

import zipfile

import numpy as np
import pytest

import ktesn
from ktesn import AutoClassifier, AutoRegressor, Nodes
from ktesn.search.splits import equal_examples, search_splits

ROUTES = pytest.mark.parametrize("route", ["gram", "linear"])


def sections(seed, count=30):
    """Items whose class only the leaf on their grandparent tells."""
    random, trees, y = np.random.default_rng(seed), [], []
    for tree in range(count):
        parts = []
        for kind in random.choice(["keep", "drop"], 3):
            items = [f"(item ({word}))" for word in random.choice(list("uvw"), 2)]
            parts.append(f"(section ({kind}) (list {' '.join(items)}))")
            y += [str(kind)] * 2
        trees.append(f"(page (far (further (private{seed}x{tree}))) {' '.join(parts)})")
    return Nodes(trees, lambda label: label == "item", targets=y)


def relations(seed, count=40):
    """Ordered pairs of names, which are related if the first binds the second."""
    random, trees, places, y = np.random.default_rng(seed), [], [], []
    for tree, verbs in enumerate(random.choice(["binds", "and"], (count, 2))):
        clauses = (f"(clause (subj (N)) (verb ({verb})) (obj (N)))" for verb in verbs)
        trees.append(f"(s {' '.join(clauses)})")
        places += [15 * tree + np.array(pair) for pair in [(3, 7), (7, 3), (3, 14), (10, 14)]]
        y += [verbs[0] == "binds", False, False, verbs[1] == "binds"]
    return Nodes(trees, places, targets=y)


@ROUTES
@pytest.mark.parametrize("task", [sections, relations])
def test_a_stored_model_learns_from_the_context_and_holds_no_tree(task, route, tmp_path):
    model, new = AutoClassifier(route=route).fit(task(0)), task(1)
    assert model.score(new, new.targets) == 1 > 0.85 > model.bag_score_
    assert "without its context" in model.summary().replace("their", "its")
    ktesn.save(model, tmp_path / "model.ktesn")
    loaded = ktesn.load(tmp_path / "model.ktesn")
    np.testing.assert_array_equal(loaded.predict_proba(new), model.predict_proba(new))
    np.testing.assert_allclose(loaded.predict_proba(new[5]), model.predict_proba(new)[5:6], 1e-5)
    assert loaded.predict(new[:0]).shape == (0,)
    with zipfile.ZipFile(tmp_path / "model.ktesn") as file:
        held = b"".join(map(file.read, file.namelist()))
    assert not any(text in held for text in [b'"forest"', b"private0", b"binds"])


@ROUTES
def test_an_explanation_finds_the_node_that_counts(route):
    model, new = AutoClassifier(route=route).fit(sections(0)), sections(1, count=2)
    for example in new[0], new[7]:
        scores, tree = model.node_scores(example), new.forest[example.tree_indices[0]]
        assert scores.sum() + model.intercept_ == pytest.approx(model.decision_function(example))
        assert tree.labels[np.abs(scores).argmax()] == example.targets[0]
    for name, [best] in model.top_subtrees(sections(0), k=1).items():
        assert name in best.subtree.labels


def test_the_nodes_of_a_tree_share_a_fold():
    nodes, seen = sections(0), []

    def scoring(model, held_out, y):
        seen.append(np.unique(held_out.tree_indices, return_counts=True)[1])
        return model.score(held_out, y)

    AutoClassifier(scoring=scoring).fit(nodes)
    assert set(np.concatenate(seen)) == {6}


def test_copies_of_a_tree_share_a_fold():
    nodes = sections(0) + sections(0)
    equal = equal_examples(nodes)
    for train, test in search_splits(None, nodes, equal, nodes.targets, nodes.group_ids, True, 0):
        assert not set(equal[train]) & set(equal[test])


def test_the_nodes_of_a_lone_tree_can_be_learnt():
    nodes = sections(0)
    lone = Nodes([ktesn.Tree("all", nodes.forest)], nodes.places + 1, targets=nodes.targets)
    assert AutoClassifier().fit(lone).best_score_ > 0.9


def measured(seed):
    """Items whose target is the size that their list has."""
    nodes = sections(seed, count=60)
    sizes = np.random.default_rng(seed).uniform(-1, 1, len(nodes) // 2)
    values = np.full(len(nodes.forest.labels), np.nan)
    values[nodes.places[::2] - 1] = sizes
    return Nodes(
        nodes.forest.with_measurements({"size": values}), nodes.places, targets=sizes.repeat(2)
    )


def test_regression_reads_the_numbers_around_a_node():
    model, new = AutoRegressor().fit(measured(0)), measured(1)
    assert model.score(new, new.targets) > 0.85 > 0.1 > model.bag_score_
    low, high = model.predict_interval(new, coverage=0.9)
    assert 0.8 < np.mean((low <= new.targets) & (new.targets <= high)) < 1
    assert model.node_scores(new[0]).sum() + model.intercept_ == pytest.approx(
        model.predict(new[0])
    )

    sizes = new.forest.measurements["size"].copy()
    sizes[: new.forest.offsets[1]] *= 1000
    marked = model.is_unfamiliar(Nodes(new.forest.with_measurements({"size": sizes}), new.places))
    assert marked[:6].all()
    assert marked[6:].mean() < 0.2
    with pytest.warns(UserWarning, match="lack the measurement 'size'"):
        ktesn.default_kernel(new).fit(new).transform(sections(1))
    with pytest.raises(ValueError, match="no trend_targets"):
        AutoRegressor(fixed={"trend_targets": [0]}).fit(new)


def test_features_count():
    def with_features(seed):
        nodes = sections(seed)
        features = np.random.default_rng(seed).normal(size=(len(nodes.forest.labels), 2))
        y = features[nodes.places + 1, 0] > 0
        return Nodes(nodes.forest.with_features(features), nodes.places, targets=y)

    model, new = AutoClassifier().fit(with_features(0)), with_features(1)
    assert model.score(new, new.targets) > 0.85
    clearest = new[np.abs(model.decision_function(new[:6])).argmax()]
    assert np.abs(model.node_scores(clearest)).argmax() == clearest.places[0]
    with pytest.raises(ValueError, match="no features"):
        model.predict(sections(1))


def test_the_order_of_json_keys_does_not_count():
    records = ktesn.parse('{"a": {"b": 1, "c": "x"}, "d": 2}\n{"d": 2, "a": {"c": "x", "b": 1}}')
    matrix = ktesn.default_kernel(Nodes(records))(Nodes(records, lambda label: label == "b"))
    np.testing.assert_allclose(matrix, 1)


def test_nearest_and_explore_compare_contexts():
    nodes, queries = sections(0), sections(0)[10:20]
    found = ktesn.nearest(queries, nodes, k=1)
    np.testing.assert_allclose(found.scores, 1)
    assert (nodes.targets[found.indices[:, 0]] == queries.targets).all()
    assert len(ktesn.explore(nodes, n_clusters=2).clusters) == len(nodes)


def test_a_model_refuses_another_kind_of_example():
    nodes, pairs = sections(0), relations(0)
    model = ktesn.TreeSVC().fit(nodes)
    with pytest.raises(ValueError, match="takes single nodes, not whole trees"):
        model.predict(nodes.forest)
    with pytest.raises(ValueError, match="takes single nodes, not pairs"):
        model.predict(pairs)
    with pytest.raises(ValueError, match="whole trees, not Nodes"):
        ktesn.TreeSVC().fit(["(a)", "(b)"], [0, 1]).predict(nodes)
    with pytest.raises(ValueError, match="with_features"):
        AutoClassifier(label_vectors={"u": np.ones(2)}).fit(nodes)
    with pytest.raises(ValueError, match="Nodes take no epsilon"):
        ktesn.default_kernel(nodes, epsilon=1)


def test_a_tree_is_drawn_in_the_colours_of_its_predictions():
    pytest.importorskip("matplotlib").use("Agg")
    page = sections(0, count=1)
    legend = ktesn.plot.node_scores(page, ["x", "$y$"] * 3).get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["$y$", "x"]
    ax = ktesn.plot.node_scores(page, np.arange(6.0))
    assert ax.figure.axes[-1].get_ylabel() == "prediction"
    ax = ktesn.plot.node_scores(page[0], np.ones(len(page.forest.labels)))
    assert ax.figure.axes[-1].get_ylabel() == "share of the decision"
    with pytest.raises(ValueError, match="expected one tree, not 2"):
        ktesn.plot.node_scores(sections(0, count=2), np.ones(12))
