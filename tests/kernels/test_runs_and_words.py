"""along="preorder", first_word and min_depth, against their definitions, one tree at a time."""

from collections import Counter
from itertools import product, takewhile

import numpy as np
import pytest
from reference import assert_close, chain, children_of, classified, random_forest, star
from scipy.spatial.distance import cdist

import ktesn
from ktesn import KTESN, gram

LABELS = ["Gal(b1-4)", "Gal(a1-3)", "Gal", "name_1:é", "name_1 x", "é-x", "(Gal", "(Glc"]
BOTH = random_forest(24, 9, len(LABELS)).relabel(lambda label: LABELS[int(label)])
N_TRAIN = 16
TRAIN, TEST = BOTH[:N_TRAIN], BOTH[N_TRAIN:]

SPECS = [
    {"depth": 2, "along": "preorder"},
    {"depth": None, "along": "preorder"},
    {"depth": 2, "first_word": True},
    {"depth": None, "first_word": True},
    {"depth": 2, "min_depth": 1},
    {"depth": 2, "min_depth": 2},
    {"depth": 3, "min_depth": 1, "along": "preorder", "first_word": True},
]
each_spec = pytest.mark.parametrize("spec", SPECS, ids=str)


def first_word_of(label):
    return "".join(takewhile(lambda letter: letter.isalnum() or letter == "_", label)) or label


def literal_rounds(tree, combine, depth, min_depth=0, along="children", first_word=False):
    """For each compared round, `combine(label, results of the children)` at each node."""
    labels = [first_word_of(label) if first_word else label for label in tree.labels]
    below = children_of(ktesn.as_forest([tree]))
    if along == "preorder":
        below = [[node + 1] for node in range(tree.size - 1)] + [[]]

    def result(node, levels):
        children = below[node] if levels else []
        return combine(labels[node], [result(child, levels - 1) for child in children])

    rounds = [tree.size] if depth is None else range(min_depth, depth + 1)
    return [[result(node, levels) for node in range(tree.size)] for levels in rounds]


def pattern(label, children):
    return label, tuple(sorted(children))


def node_pair_weights(kernel, spec):
    """A function of two trees that gives, for each compared round, a weight for each node pair."""
    reservoir = kernel.reservoir_
    if reservoir is None:

        def exact(a, b):
            rounds = zip(*(literal_rounds(tree, pattern, **spec) for tree in (a, b)), strict=True)
            return np.array(
                [[[x == y for y in right] for x in left] for left, right in rounds], float
            )

        return exact

    recurrent = reservoir.recurrent_weights.toarray()
    radii = np.atleast_1d(kernel.epsilon_)[spec.get("min_depth", 0) :]
    known = [*LABELS, *map(first_word_of, LABELS)]
    inputs = dict(zip(known, reservoir.input_weights(known) + reservoir.bias, strict=True))

    def state(label, children):
        return np.tanh(inputs[label] + recurrent @ sum(children, np.zeros(len(recurrent))))

    def graded(a, b):
        rounds = zip(radii, *(literal_rounds(tree, state, **spec) for tree in (a, b)), strict=True)
        return np.array([np.maximum(radius - cdist(x, y), 0) for radius, x, y in rounds])

    return graded


@each_spec
@pytest.mark.parametrize("epsilon", [0, 0.6, "20%"])
def test_the_matrix_is_the_sum_over_node_pairs(spec, epsilon):
    kernel = KTESN(epsilon=epsilon, sigma=3, exponent=1, **spec)
    square = kernel.fit_transform(TRAIN)
    weights = node_pair_weights(kernel, spec)
    expected = np.array([[weights(a, b).sum() for b in TRAIN] for a in BOTH])
    assert_close(square, expected[:N_TRAIN])
    assert_close(kernel.transform(TEST), expected[N_TRAIN:])
    assert_close(kernel.transform(TEST[:1]), expected[N_TRAIN:][:1])
    assert_close(kernel.diagonal(TRAIN), expected.diagonal())


@each_spec
@pytest.mark.parametrize("epsilon", [0, 0.6])
def test_explain_gives_each_node_pair_its_weight(spec, epsilon):
    kernel = KTESN(epsilon=epsilon, sigma=3, exponent=1, **spec).fit(TRAIN)
    weights = node_pair_weights(kernel, spec)
    for a, b in product(BOTH[:3], repeat=2):
        found = np.zeros((a.size, b.size))
        for match in kernel.explain(a, b):
            found[match.node_a, match.node_b] += match.weight
        np.testing.assert_allclose(found, weights(a, b).sum(axis=0), atol=1e-12)


@each_spec
def test_with_idf_the_kernel_the_hasher_and_the_index_agree_with_the_formula(spec):
    bags = []
    for tree in BOTH:
        rounds = enumerate(literal_rounds(tree, pattern, **spec))
        bags.append({(number, each) for number, patterns in rounds for each in patterns})
    holders = Counter(key for bag in bags[:N_TRAIN] for key in bag)
    keys = sorted(set().union(*bags))
    idf = 1 + np.log((1 + N_TRAIN) / (1 + np.array([holders[key] for key in keys])))
    rows = np.array([[key in bag for key in keys] for bag in bags]) * idf
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    expected = rows[N_TRAIN:] @ rows[:N_TRAIN].T

    kernel = KTESN(epsilon=0, counts="binary", idf=True, normalize=True, **spec)
    assert_close(kernel(TEST, TRAIN), expected)
    hashed = ktesn.TreeHasher(kernel, n_features=2**24).fit(TRAIN).transform(BOTH)
    hashed = hashed[:, np.unique(hashed.indices)].toarray()
    assert_close(hashed[N_TRAIN:] @ hashed[:N_TRAIN].T, expected)
    scores = ktesn.nearest(TEST, TRAIN, 2, kernel=kernel).scores
    assert_close(scores, -np.sort(-expected)[:, :2], 1e-9)


def test_a_run_is_shown_as_its_labels_and_a_first_word_as_itself():
    kernel = KTESN(epsilon=0, depth=2, min_depth=2, along="preorder", first_word=True)
    [match] = kernel.explain("(r (a:1 (b)) (c) (x))", "(a:2 (b (c (y))))")
    assert (match.node_a, match.node_b) == (1, 0)
    assert str(match.subtree_a) == str(match.subtree_b) == "(<run> (a) (b) (c))"


@pytest.mark.parametrize("depth", [None, 2])
def test_no_subtree_is_listed_twice_although_the_last_run_is_one_label(depth):
    trees, y = classified(60)
    kernel = KTESN(epsilon=0, depth=0) + KTESN(epsilon=0, depth=depth, along="preorder")
    model = ktesn.AutoClassifier(kernel=kernel, fixed={"gamma": None, "C": 1}).fit(trees, y)
    for found in model.top_subtrees(trees, 100).values():
        shown = [str(each.subtree) for each in found]
        assert 0 < len(shown) == len(set(shown))


def test_trees_that_differ_only_in_order_have_different_runs():
    trees = ["(a (b) (c))", "(a (c) (b))"]
    assert gram(trees, epsilon=0, depth=1, along="preorder").tolist() == [[6, 3], [3, 6]]


@pytest.mark.parametrize("epsilon", [0, 0.1])
def test_no_trees_and_very_deep_or_wide_ones(epsilon):
    options = SPECS[-1] | {"epsilon": epsilon, "normalize": True}
    assert gram([], **options).shape == (0, 0)
    assert gram(chain(10**5) + star(10**5), **options).diagonal().tolist() == [1, 1]


@pytest.mark.parametrize(
    "bad", [{"min_depth": 1}, {"min_depth": 3, "depth": 2}, {"along": "up"}, {"first_word": "no"}]
)
def test_a_bad_value_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        gram(["(a)"], **bad)
