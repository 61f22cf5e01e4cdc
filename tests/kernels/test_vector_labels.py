"""Vectors on nodes: from labels or given, on some nodes or all, and with an automatic scale."""

import warnings
from pathlib import Path

import numpy as np
import pytest
import zarr
from reference import assert_close, children_of, literal_sum, per_tree, random_forest
from scipy.spatial.distance import pdist

import ktesn
from ktesn import KTESN, gram

RNG = np.random.RandomState(0)
SENTENCES = ktesn.parse("(S (N cat) (V ran))\n(S (N dog))\n(S)")


def is_word(label):
    return label.islower()


def test_features_as_a_list_with_an_array_for_each_tree():
    rows = RNG.rand(9, 2)
    expected = SENTENCES.with_features(rows)
    assert SENTENCES.with_features([rows[:5], rows[5:8], rows[8:]]) == expected
    assert SENTENCES.with_features(rows.tolist()) == expected
    assert SENTENCES.with_features([range(5), range(3), [7]]).features.shape == (9, 1)
    assert ktesn.parse("(a)\n(b)").with_features([[1, 2], [3, 4]]).features.shape == (2, 2)
    with pytest.raises(ValueError, match="tree 0 needs 5 rows of features, not 4"):
        SENTENCES.with_features([rows[:4], rows[4:8], rows[8:]])


def test_some_nodes_get_vectors_and_the_others_keep_their_labels(tmp_path):
    words = {"cat": [1.0, 0], "ran": [0, 0], "dog": [0.9, 0.1]}
    mixed = SENTENCES.with_features([[words["cat"], words["ran"]], [words["dog"]], []], is_word)
    assert mixed == SENTENCES.with_features(list(words.values()), np.isin(range(9), [2, 4, 7]))
    for options in {"epsilon": 1}, {"epsilon": 1, "depth": 1, "idf": True}:
        assert_close(gram(mixed, **options), gram(SENTENCES, label_vectors=words, **options))
    assert np.array_equal(gram(mixed, epsilon=0), gram(SENTENCES, epsilon=0))
    assert mixed[:1] + mixed[1:] == mixed
    assert ktesn.as_forest(list(mixed)) == mixed
    ktesn.save(KTESN().fit(mixed), tmp_path / "kernel")
    assert ktesn.load(tmp_path / "kernel").trees_ == mixed
    with pytest.raises(ValueError, match="where must be an array of 9 booleans"):
        SENTENCES.with_features([1, 2], where=[0, 1])


def test_with_an_automatic_epsilon_vectors_keep_their_distances():
    words = {str(n): vector for n, vector in enumerate(RNG.randn(40, 6) * 50 + 1000)}
    kernel = KTESN(epsilon="auto", label_vectors=words).fit([f"({word})" for word in words])
    inputs, given = kernel.reservoir_.input_weights(words), pdist(list(words.values()))
    assert_close(pdist(inputs), given * pdist(inputs)[0] / given[0])
    assert np.square(inputs).sum(axis=1).mean() == pytest.approx(1)
    assert np.linalg.norm(kernel.reservoir_.input_weights(["other"])) == pytest.approx(1)
    recurrent = kernel.reservoir_.recurrent_weights.toarray()
    assert_close(recurrent @ recurrent.T, recurrent.max() ** 2 * np.eye(10))


def test_that_reservoir_against_its_formula():
    forest, words = random_forest(30, 9, 12), {str(n): RNG.randn(20) for n in range(8)}
    kernel = KTESN(epsilon="auto", label_vectors=words).fit(forest)
    states = kernel.reservoir_.input_weights(forest.symbols)[forest.labels]
    recurrent = kernel.reservoir_.recurrent_weights.toarray()
    for node, below in reversed(list(enumerate(children_of(forest)))):
        total = states[below].sum(axis=0) / np.sqrt(max(1, len(below)))
        states[node] = np.tanh(states[node] + recurrent @ total)
    sets = per_tree(states, forest)
    assert_close(kernel(forest), literal_sum(sets, sets, kernel.epsilon_, exponent=6))


def test_the_unit_of_features_does_not_matter():
    forest = random_forest(20)
    rows, options = RNG.randn(len(forest.labels), 3), {"epsilon": "auto", "depth": 1}
    expected = gram(forest.with_features(rows), **options)
    assert_close(gram(forest.with_features(1e4 * rows + 1e5), **options), expected, 1e-9)


def test_label_vectors_that_match_nothing_warn(data, trec):
    with np.load(data / "trec" / "word_vectors.npz") as file:
        words = dict(zip(file["labels"].tolist(), file["vectors"], strict=True))
    with pytest.warns(UserWarning, match="almost no effect.*epsilon=None"):
        KTESN(label_vectors=words, n_units=25, epsilon=1).fit(trec)
    with pytest.warns(UserWarning, match="no effect with epsilon=0"):
        KTESN(label_vectors=words, epsilon=0).fit(trec)
    with warnings.catch_warnings(action="error"):
        KTESN(label_vectors=words, n_units=64, depth=2, epsilon="auto").fit(trec)
        KTESN(label_vectors=words, n_units=128, input_scaling=0.3, sigma=10, epsilon=2).fit(trec)


def test_the_recommended_kernels_match_near_features():
    y, shapes = np.arange(60) % 2, ktesn.parse("(a (b) (c))\n" * 60)
    forest = shapes.with_features(RNG.randn(180, 2) + 4 * np.repeat(y, 3)[:, np.newaxis])
    for model in ktesn.TreeSVC(), ktesn.TreeSVC().set_params(kernel__depth=1):
        assert model.fit(forest[:40], y[:40]).score(forest[40:], y[40:]) > 0.9
    assert np.mean(y[ktesn.nearest(forest, k=1).indices[:, 0]] == y) > 0.9
    assert ktesn.TreeSVC().fit(shapes, y).kernel_.has_features  # which graded matches have not


def test_the_recommended_kernel_takes_up_label_vectors(tmp_path):
    words = {f"w{n}": RNG.randn(40) + 2 * (n % 2) for n in range(60)}
    trees, y = [f"(s ({word}))" for word in words], np.arange(60) % 2
    model = ktesn.TreeSVC().set_params(kernel__label_vectors=words).fit(trees[:40], y[:40])
    ktesn.save(model, tmp_path / "model")
    assert ktesn.load(tmp_path / "model").score(trees[40:], y[40:]) == 1
    assert np.linalg.eigvalsh(model.kernel_(trees))[0] > 0


def test_the_commands_take_label_vectors_from_a_file(command):
    words = {"cat": [1.0, 0], "ran": [0, 1], "dog": [0.9, 0.1]}
    np.savez("words.npz", labels=list(words), vectors=list(words.values()))
    Path("trees.txt").write_text(SENTENCES.to_brackets())
    flags = (
        "gram",
        "trees.txt",
        "-o",
        "K.zarr",
        "--depth",
        1,
        "--epsilon",
        "auto",
        "--parents",
        "--idf",
    )
    assert command(*flags, "--label-vectors", "words.npz") == (0, "", "")
    expected = gram(SENTENCES, depth=1, epsilon="auto", parents=True, idf=True, label_vectors=words)
    assert_close(zarr.open_array("K.zarr")[:], expected)
    assert "must be a NumPy .npz file" in command(*flags, "--label-vectors", "trees.txt")[2]
