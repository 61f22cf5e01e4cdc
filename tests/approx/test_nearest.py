import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import assert_close, random_forest
from sklearn.base import clone

import ktesn
from ktesn import KTESN, nearest
from ktesn.approx import index, neighbours
from ktesn.pairsum import points

TREES, QUERIES = random_forest(200, 7, 3), random_forest(50, 7, 3, seed=1)


@pytest.fixture(autouse=True)
def many_tiles_and_batches(monkeypatch):
    monkeypatch.setattr(points, "BLOCK_SETS", 16)
    monkeypatch.setattr(neighbours, "BATCH_NODES", 150)


def check(found, matrix, k):
    expected = np.argsort(-matrix.round(10), axis=1, kind="stable")[:, :k]
    assert np.array_equal(found.indices, expected)
    assert_close(found.scores, np.take_along_axis(matrix, expected, axis=1))


@pytest.mark.parametrize("k", [1, 10, 500])
@pytest.mark.parametrize(
    "kernel", [None, KTESN(epsilon=1, ordered=True), KTESN(exponent=1, gamma=1)]
)
def test_it_ranks_as_the_gram_does_with_ties_to_the_lower_index(k, kernel):
    reference = kernel or ktesn.default_kernel(TREES)
    check(nearest(QUERIES, TREES, k, kernel=kernel), reference(QUERIES, TREES), k)
    matrix = reference(TREES)
    np.fill_diagonal(matrix, -1)
    check(nearest(TREES, k=k, kernel=kernel), matrix, min(k, 199))


def test_copies_list_each_other_but_never_themselves():
    assert nearest(["(a)"] * 4, k=2).indices.tolist() == [[1, 2], [0, 2], [0, 1], [0, 1]]


def test_min_score_leaves_places_empty():
    indices, scores = nearest(["(a (b))", "(z)", "(a (b))", "(c (b))"], k=2, min_score=0.9)
    assert indices.tolist() == [[2, -1], [-1, -1], [0, -1], [-1, -1]]
    assert np.array_equal(np.isnan(scores), indices < 0)
    assert scores[0, 0] == 1


def test_an_edited_record_is_found_by_its_rare_texts():
    rng = np.random.RandomState(0)
    records = [
        {"name": f"name{n}", "mail": f"mail{n}", "age": rng.randint(90), "paid": rng.rand()}
        for n in range(200)
    ]
    edited = [record | {"paid": rng.rand()} for record in records[:40]]
    assert nearest(edited, records, k=1).indices.ravel().tolist() == list(range(40))


def test_measurements_and_vectors_count_by_default():
    assert nearest([{"size": 30}], [{"size": 1}, {"size": 30}], k=1).indices.tolist() == [[1]]
    trees = ktesn.as_forest(["(a (b))", "(a (b))", "(c)"]).with_vectors(np.eye(3))
    assert nearest(trees[1:2], trees, k=1).indices.tolist() == [[1]]
    assert nearest(["(c)"], trees, k=1).indices.tolist() == [[2]]  # a query without a vector


def test_nothing_to_find():
    assert nearest(["(a)"]).indices.shape == nearest(["(a)"], []).scores.shape == (1, 0)
    assert nearest([], TREES).indices.shape == (0, 10)
    with pytest.raises(ValueError, match="k must"):
        nearest(TREES, k=0)


def test_a_fitted_kernel_keeps_its_degree():
    kernel = KTESN(epsilon=1, max_degree=None).fit(ktesn.parse("(a" + " (b)" * 20 + ")"))
    check(nearest(QUERIES, TREES, 3, kernel=kernel), kernel(QUERIES, TREES), 3)


@pytest.mark.parametrize("parameters", [{}, {"depth": 2, "epsilon": 0, "idf": True}])
def test_a_fitted_kernel_finds_the_same_among_its_own_trees(parameters):
    trees, queries = random_forest(400), random_forest(3, seed=5)
    kernel = KTESN(normalize=True, **parameters)
    fitted = clone(kernel).fit(trees)
    for sides in (queries, trees), (trees,), (queries[:1], trees):
        found, expected = nearest(*sides, kernel=fitted), nearest(*sides, kernel=kernel)
        assert np.array_equal(found.indices, expected.indices)
        assert np.allclose(found.scores, expected.scores)


def test_a_fitted_kernel_reads_its_trees_once():
    n_read = []

    class SizeKernel(ktesn.TreeKernel):
        def items(self, trees):
            n_read.append(len(trees))
            return trees.sizes[:, np.newaxis]

    kernel = SizeKernel().fit(TREES)
    for _ in range(3):
        check(
            nearest(QUERIES[:2], TREES, 3, kernel=kernel),
            np.outer(QUERIES.sizes[:2], TREES.sizes),
            3,
        )
    assert sum(count > 2 for count in n_read) == 1


WITH_FEATURES = [
    KTESN(depth=2, epsilon=0, counts="binary", idf=True, normalize=True),
    KTESN(epsilon=0, ordered=True),
    KTESN(depth=1, epsilon=0, bins=(2, 3), normalize=True),
    KTESN(depth=0, epsilon=0, normalize=True) + KTESN(depth=1, epsilon=0) + ktesn.VectorKernel(),
    KTESN(depth=2, min_depth=1, epsilon=0, along="preorder", normalize=True),
    KTESN(depth=2, min_depth=2, epsilon=0, first_word=True, idf=True),
    ktesn.default_kernel(TREES),
    ktesn.default_kernel(TREES) * ktesn.MeasurementKernel(),
]


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.sampled_from(WITH_FEATURES), st.floats(0.5, 1), st.booleans())
def test_the_index_loses_no_pair(seed, kernel, quantile, mutual):
    forest, rng = random_forest(90, 8, 1 + seed % 4, seed), np.random.RandomState(seed)
    forest = forest.relabel(lambda label: f"w{rng.randint(2)}:{label}")
    forest = forest.with_measurements({"x": rng.choice([1, 2, 3, np.nan], len(forest.labels))})
    forest = forest.with_vectors(rng.randint(-2, 3, (90, 3)))
    sides = (forest,) if mutual else (forest[:30], forest[25:])
    # The threshold is one of the scores, so that some pairs just reach it.
    scores = nearest(*sides, k=90, kernel=kernel).scores
    least, found = np.quantile(scores[scores > 0], quantile, method="lower"), []
    for pays in False, True:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(neighbours, "index_pays", lambda *_, pays=pays: pays)
            patch.setattr(index, "BATCH_NODES", 100)
            found.append(nearest(*sides, k=1 + seed % 20, min_score=least, kernel=kernel))
    assert np.array_equal(found[0].indices, found[1].indices)
    np.testing.assert_allclose(found[0].scores, found[1].scores, rtol=1e-11)


def test_the_index_pays_only_for_a_high_score_and_exact_matches(monkeypatch):
    monkeypatch.setattr(index, "LEAST_TREES", 100)
    monkeypatch.setattr(index, "ENTRY_TIME", 0)
    forest = random_forest(200, 20, 4)
    trees = index.Selection(forest, np.unique(forest.groups(), return_index=True)[1])

    def pays(kernel, least):
        with kernel.fit(forest).workers() as workers:
            return index.index_pays(kernel, trees, trees, least, workers)

    default = ktesn.default_kernel(forest)
    assert [least for least in (-np.inf, 0, 0.01, 0.99) if pays(default, least)] == [0.99]
    assert not pays(KTESN(normalize=True), 0.99)


def test_the_index_takes_a_score_beyond_single_precision(monkeypatch):
    monkeypatch.setattr(index, "LEAST_TREES", 10)
    with np.errstate(over="raise"):
        assert (nearest(TREES, min_score=1e50).indices == -1).all()


@pytest.mark.parametrize("least", [1e-300, 0.8])
def test_the_index_stays_right_after_its_small_sums_start_again(monkeypatch, least):
    trees = random_forest(1200, 9, 3)
    monkeypatch.setattr(neighbours, "BATCH_NODES", 10**6)
    monkeypatch.setattr(index, "LEAST_TASK_ROWS", len(trees))
    assert len(np.unique(trees.groups())) > 2**16 / 127
    expected = nearest(trees, k=3, min_score=least)
    monkeypatch.setattr(neighbours, "index_pays", lambda *_: True)
    assert np.array_equal(nearest(trees, k=3, min_score=least).indices, expected.indices)
