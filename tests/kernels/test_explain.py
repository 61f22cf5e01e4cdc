import numpy as np
import pytest
from reference import assert_close, chain, classified, random_forest, star

import ktesn
from ktesn import KTESN, TreeSVC
from ktesn.kernels import attribution

VARIANTS = [
    {},
    {"normalize": True, "counts": "binary"},
    {"counts": "sqrt", "exponent": 3, "ordered": True},
    {"depth": 2, "parents": True, "idf": True, "normalize": True},
    {"depth": 3, "epsilon": 0, "counts": "sqrt", "idf": True},
    {"epsilon": 0, "ordered": True, "normalize": True},
]


def test_which_parts_matched():
    [match] = KTESN(epsilon=0.01).explain("(a (b))", "(c (b))")
    assert (match.node_a, match.node_b, match.weight) == (1, 1, 0.01)
    assert str(match.subtree_a) == str(match.subtree_b) == "(b)"


@pytest.mark.parametrize("options", VARIANTS)
def test_weights_sum_to_the_kernel(options):
    forest = random_forest(6, 30, 3)
    kernel = KTESN(**{"epsilon": 0.7} | options).fit(forest)
    found = [[sum(m.weight for m in kernel.explain(a, b)) for b in forest] for a in forest]
    assert_close(found, kernel(forest))
    weights = [match.weight for match in kernel.explain(forest[0], forest[1])]
    assert weights == sorted(weights, reverse=True)
    assert [match.weight for match in kernel.explain(forest[0], forest[1], limit=3)] == weights[:3]


def test_too_many_pairs_are_refused_unless_limited():
    kernel, tree = KTESN(max_degree=2), star(100_000)[0]
    with pytest.raises(ValueError, match="limit="):
        kernel.explain(tree, tree)
    assert len(kernel.explain(tree, tree, limit=5)) == 5


@pytest.mark.parametrize("options", VARIANTS)
@pytest.mark.parametrize("gamma", [None, 0.7])
@pytest.mark.parametrize(("n_classes", "multi_class"), [(2, "ovo"), (4, "ovo"), (3, "ovr")])
def test_node_scores_and_intercept_sum_to_the_decision(
    options, gamma, n_classes, multi_class, monkeypatch
):
    monkeypatch.setattr(attribution, "BLOCK_ENTRIES", 200)
    kernel = KTESN(**{"epsilon": 0.7} | options, gamma=gamma)
    model = TreeSVC(kernel, multi_class=multi_class, decision_function_shape="ovo")
    model.fit(*classified(80, n_classes))
    for tree in random_forest(4, 20, 3, seed=2):
        scores = model.node_scores(tree)
        assert len(scores) == tree.size
        parts = attribution.kernel_attributions(
            model.kernel_, ktesn.as_forest(tree), model.weights_
        )
        of_subtrees = sum(part.values.sum(axis=0) for part in parts)
        assert_close(of_subtrees, np.ravel(scores.sum(axis=0)), 1e-9)  # nothing is left to spread
        total = scores.sum(axis=0) + model.intercept_
        assert_close(total, np.ravel(model.decision_function([tree])), 1e-11)


def test_the_deciding_node_scores_highest():
    model = TreeSVC().fit(
        ["(s (good) (x))", "(s (good) (y))", "(s (bad) (x))", "(s (bad) (y))"], [1, 1, 0, 0]
    )
    assert model.node_scores("(t (x) (good) (z))").argmax() == 2


def test_gamma_does_not_split_by_node_pair():
    with pytest.raises(ValueError, match="gamma does not split by node"):
        KTESN(gamma=1).explain("(a)", "(a)")


def test_a_limit_is_enough_however_many_pairs_match():
    tree = chain(3000)[0]
    assert len(KTESN().explain(tree, tree, limit=10)) == 10


def test_each_round_lists_its_own_cut_subtrees():
    found = KTESN(depth=2, epsilon=0).explain("(a (b (c)))", "(a (b (d)))")
    assert sorted(str(match.subtree_a) for match in found) == ["(a (b))", "(a)", "(b)"]
    assert all(match.subtree_a == match.subtree_b and match.weight == 1 for match in found)


def test_a_nodes_score_is_the_weight_of_its_pairs():
    kernel = KTESN(depth=1, epsilon=0.8, normalize=True) + 0.5 * KTESN(epsilon=0, idf=True)
    model = TreeSVC(kernel * KTESN(depth=0, epsilon=0, normalize=True)).fit(*classified(30))
    tree, expected = random_forest(1, 9, 4, seed=3)[0], np.zeros(9)
    weights = model.weights_.toarray()[:, 0]
    for support, weight in zip(model.kernel_.trees_, weights, strict=True):
        for match in model.kernel_.explain(tree, support):
            expected[match.node_a] += weight * match.weight
    assert_close(model.node_scores(tree), expected[: tree.size], 1e-10)


def test_pictures_show_labels_as_plain_text(tmp_path):
    a, b = ktesn.Tree("$\\bad{$", [ktesn.Tree("x"), ktesn.Tree("y")]), "(c (x))"
    drawings = {
        5: ktesn.plot.matches(a, b, KTESN().explain(a, b)),
        3: ktesn.plot.node_scores(a, [1, -1, 0]),
    }
    for n_nodes, axes in drawings.items():
        axes.figure.savefig(tmp_path / "picture.png")
        shown = [text.get_text() for text in axes.texts if text.get_text()]
        assert len(shown) == n_nodes
        assert "$\\bad{$" in shown
    red, blue = (text.get_bbox_patch().get_facecolor() for text in drawings[3].texts[:2])
    assert red[0] > red[2]
    assert blue[2] > blue[0]


def test_a_gram_is_drawn_in_the_order_of_its_classes(tmp_path):
    axes = ktesn.plot.gram(np.diag([1.0, 2, 3]), ["b", "$\\a{$", "b"])
    axes.figure.savefig(tmp_path / "picture.png")
    assert np.diag(axes.images[0].get_array()).tolist() == [2, 1, 3]
