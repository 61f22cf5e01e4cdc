import numpy as np
import pytest
from reference import chain, children_of, inputs_of, random_forest, sent_like_dask, star

import ktesn
from ktesn import Reservoir, Tree


@pytest.mark.parametrize("n_units", [1, 10, 500])
@pytest.mark.parametrize("with_features", [False, True])
def test_each_state_is_one_step_from_its_childrens(n_units, with_features):
    forest = random_forest(20, 30)
    if with_features:
        forest = forest.with_features(np.random.RandomState(0).randn(len(forest.labels), 3))
    reservoir = Reservoir(forest, n_units=n_units, sigma=3)
    states = reservoir.states(forest)
    below = np.array([states[children].sum(axis=0) for children in children_of(forest)])
    drive = inputs_of(reservoir, forest) + reservoir.bias + below @ reservoir.recurrent_weights.T
    np.testing.assert_allclose(states, np.tanh(drive), rtol=0, atol=1e-14)


@pytest.mark.parametrize("scaling", [1e-100, 1e-9, 0.01, 0.3, 1, 5, 30, 1e100])
def test_tanh_is_right_to_the_last_places(scaling):
    labels = [str(number) for number in range(2000)]
    reservoir = Reservoir(input_scaling=scaling, n_units=25)
    states = reservoir.states(ktesn.Forest(labels, range(2000), [0] * 2000))
    expected = np.tanh(reservoir.input_weights(labels) + reservoir.bias)
    np.testing.assert_allclose(states, expected, rtol=1e-15)


def test_seed_0_keeps_its_weights():
    reservoir = Reservoir(n_units=3, max_degree=2)
    assert reservoir.bias.tolist() == [
        -0.5538251074176268,
        0.6265096872976235,
        0.059428458005557294,
    ]
    assert reservoir.input_weights(["a", "é"]).tolist() == [
        [0.37038464869770693, -0.7678274210168794, 0.21536861589795797],
        [0.8945473777263244, 0.48191101098098543, 0.15376485311171728],
    ]
    assert reservoir.feature_weights(2)[1].tolist() == [
        -0.9889926745267081,
        0.7742297610375426,
        -0.47455762490552167,
    ]
    np.testing.assert_allclose(
        reservoir.recurrent_weights.toarray(),
        [
            [0.0, 0.4896457572404097, 0.06259809262620965],
            [0.0, 0.0, -0.0637517353179276],
            [0.0, 0.0, -0.3877297382040778],
        ],
        rtol=1e-14,
    )
    root = Reservoir(n_units=3, ordered=True, max_degree=1).states(["(a (b) (c) (d))"])[0]
    np.testing.assert_allclose(
        root, [0.010938938670753625, -0.3087346182496008, -0.6677834501342337], rtol=1e-13
    )


@pytest.mark.parametrize(("n_units", "connectivity"), [(1, 0.01), (2, 1e-9), (25, 0.4), (10, 1)])
def test_recurrent_weights_have_their_norm_and_density(n_units, connectivity):
    weights = Reservoir(
        n_units=n_units, connectivity=connectivity, sigma=3, max_degree=6
    ).recurrent_weights
    assert np.linalg.norm(weights.toarray(), 2) == pytest.approx(0.5, rel=1e-13)
    assert weights.nnz == max(1, round(connectivity * n_units**2))


def test_input_weights_are_uniform_in_their_range():
    weights = Reservoir(input_scaling=0.5).input_weights(map(str, range(2000)))
    counts, _ = np.histogram(weights, 10, (-0.5, 0.5))
    assert counts.sum() == weights.size
    assert np.abs(counts / 2000 - 1).max() < 0.1


def test_a_subtree_has_the_same_bits_in_any_forest_and_sibling_order():
    def mirrored(tree):
        return Tree(tree.label, [mirrored(child) for child in reversed(tree.children)])

    forest = random_forest(30, 60, 20)
    reservoir = Reservoir(sigma=30, max_degree=3)
    roots = reservoir.states(forest)[forest.offsets[:-1]]
    other = random_forest(10, seed=1) + ktesn.as_forest([mirrored(tree) for tree in forest])[::-1]
    assert np.array_equal(reservoir.states(other)[other.offsets[10:-1]][::-1], roots)


def test_ordered_children_pass_through_a_signed_permutation_of_their_position():
    reservoir = Reservoir(n_units=6, ordered=True, connectivity=1, input_scaling=0.3, max_degree=3)
    recurrent = reservoir.recurrent_weights.toarray()

    def summed(features):
        """Σ Qᵢ·xᵢ, solved from the root's state, and the children's states."""
        states = reservoir.states(star(len(features)).with_features([np.zeros(6), *features]))
        return np.linalg.solve(recurrent, np.arctanh(states[0]) - reservoir.bias), states[1:]

    def permutation(position):
        rng = np.random.RandomState(0)
        base = rng.randn(position + 1, 6)
        trials = [summed(np.vstack([base[:-1], rng.randn(1, 6)])) for _ in range(7)]
        steps = [(total - trials[0][0], x[-1] - trials[0][1][-1]) for total, x in trials[1:]]
        outputs, inputs = map(np.array, zip(*steps, strict=True))
        return np.linalg.solve(inputs, outputs).T

    found = [permutation(position) for position in range(3)]
    for matrix in found:
        np.testing.assert_allclose(matrix, matrix.round(), atol=1e-7)
        assert np.array_equal(matrix.round() @ matrix.round().T, np.eye(6))
    assert len({matrix.round().astype(int).tobytes() for matrix in found}) == 3
    total, children = summed(np.random.RandomState(1).randn(3, 6))
    np.testing.assert_allclose(total, np.einsum("pij,pj->i", np.round(found), children), atol=1e-9)


def test_order_counts_only_when_asked_and_at_any_degree():
    trees = ["(a (b) (c))", "(a (c) (b))"]
    assert ktesn.gram(trees, epsilon=1e-3)[0, 1] == pytest.approx(3e-3)
    assert ktesn.gram(trees, epsilon=1e-3, ordered=True)[0, 1] == pytest.approx(2e-3)
    assert np.isfinite(Reservoir(ordered=True).states(star(10**5))).all()


def test_features_replace_labels_and_each_has_its_own_weights():
    reservoir = Reservoir()
    one, other = (ktesn.parse(text).with_features([[1, 2], [3, 4]]) for text in ("(a b)", "(c d)"))
    assert np.array_equal(reservoir.states(one), reservoir.states(other))
    assert np.array_equal(reservoir.feature_weights(5)[:2], reservoir.feature_weights(2))


VECTORS = {"cat": [1.0, 0.0], "kitten": [1.0, 0.01], "car": [0.0, 1.0]}


@pytest.mark.parametrize("source", [VECTORS, VECTORS.get, VECTORS.__getitem__])
def test_near_label_vectors_match_softly_and_other_labels_keep_their_weights(source):
    matrix = ktesn.gram(["(cat)", "(kitten)", "(car)"], label_vectors=source, normalize=True)
    assert 0.3 < matrix[0, 1] < 1
    assert matrix[0, 2] == 0
    weights = Reservoir(label_vectors=source).input_weights(["dog", "car"])
    assert np.array_equal(weights[0], Reservoir().input_weights(["dog"])[0])
    assert np.array_equal(weights[1], Reservoir().feature_weights(2)[1])


def test_label_vectors_that_cover_nothing_warn():
    with pytest.warns(UserWarning, match="covers none"):
        ktesn.gram(["(CAT)"], label_vectors=VECTORS)


@pytest.mark.parametrize("source", [{"a": [1], "b": [1, 2]}, {"a": [np.nan]}, {"a": "x"}, 3])
def test_bad_label_vectors_are_named(source):
    with pytest.raises(ValueError, match="label_vectors"):
        ktesn.gram(["(a (b))"], label_vectors=source)


def test_degree_is_the_largest_the_typical_or_the_given():
    forest = chain(300) + star(50)
    degrees = [Reservoir(forest, max_degree=d).max_degree for d in (None, "typical", 7)]
    assert degrees == [50, 1, 7]
    assert Reservoir(forest).max_degree == Reservoir().max_degree == 4
    assert [Reservoir(["(x)"], max_degree=d).max_degree for d in (None, "typical")] == [1, 1]


def test_its_weights_are_aligned_after_a_transfer():
    forest = random_forest(20)
    reservoir = Reservoir(forest)
    received = sent_like_dask(reservoir)
    assert all(array.flags.aligned for array in (*received._recurrent, received.bias))
    assert np.array_equal(received.states(forest), reservoir.states(forest))
