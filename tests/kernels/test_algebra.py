"""Sums and products of kernels, vectors for whole trees, and every route that they take."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import zarr
from reference import assert_close, classified, random_forest, sent_like_dask
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.metrics.pairwise import cosine_similarity, linear_kernel, rbf_kernel
from sklearn.model_selection import GridSearchCV

import ktesn
from ktesn import KTESN, TreeSVC, VectorKernel
from ktesn.baselines import SubsetTreeKernel
from ktesn.kernels import bands
from ktesn.pairsum import bags, points

RNG = np.random.RandomState(0)
ROWS = RNG.randn(90, 5) * (RNG.rand(90, 5) < 0.6)
ROWS[70:] = ROWS[50:70]
BARE, Y = classified(90, 3)
FOREST = BARE.with_vectors(ROWS)
TEST = random_forest(12, 6, 5, seed=1).with_vectors(RNG.randn(12, 5))
WORDS = {label: RNG.randn(3) for label in "012"}

EXACT, GRADED = KTESN(depth=2, epsilon=0, normalize=True), KTESN(epsilon=0.7, gamma=0.5)
KERNELS = {
    "exact": KTESN(depth=2, epsilon=0, parents=True, idf=True, counts="sqrt"),
    "words": KTESN(depth=2, epsilon="auto", label_vectors=WORDS, idf=True, normalize=True),
    "sum": EXACT + 0.5 * VectorKernel("rbf"),
    "product": (KTESN(epsilon="auto", exponent="psd") + SubsetTreeKernel()) * VectorKernel("rbf"),
}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(points, "BLOCK_SETS", 16)
    monkeypatch.setattr(bags, "BLOCK_BAGS", 40)


@pytest.mark.parametrize("test_form", [np.asarray, csr_array])
@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize(
    ("kernel", "formula"),
    [
        (VectorKernel("linear"), linear_kernel),
        (VectorKernel(normalize=True), cosine_similarity),
        (VectorKernel("rbf", 0.3), lambda a, b: rbf_kernel(a, b, gamma=0.3)),
        (VectorKernel("rbf"), lambda a, b: rbf_kernel(a, b, gamma=1 / ROWS.var(axis=0).sum())),
    ],
)
def test_vector_kernels(kernel, formula, form, test_form):
    train, test = BARE.with_vectors(form(ROWS)), TEST.with_vectors(test_form(TEST.vectors))
    square = kernel(train)
    assert_close(square, formula(ROWS, ROWS))
    assert np.array_equal(square, square.T)
    assert_close(kernel(test, train), formula(TEST.vectors, ROWS))
    assert_close(kernel.diagonal(train), np.diag(square))
    assert kernel([], train).shape == (0, 90)


def test_sparse_vectors_far_from_the_origin_keep_their_digits():
    rows = np.column_stack([1e9 + np.arange(90) / 8, ROWS])
    train, narrower = BARE.with_vectors(csr_array(rows)), csr_array(rows[:12, :1])
    expected = VectorKernel("rbf").fit(BARE.with_vectors(rows))
    assert_close(VectorKernel("rbf")(train), expected(train))
    padded = TEST.with_vectors(rows[:12] * (np.arange(6) == 0))
    assert_close(
        VectorKernel("rbf")(TEST.with_vectors(narrower), train), expected.transform(padded)
    )


@pytest.mark.parametrize(
    "combine",
    [
        lambda a, b, v: a + b,
        lambda a, b, v: a * v,
        lambda a, b, v: np.float64(0.5) * a + b * 2 + 0 * v,
        lambda a, b, v: (a + 3 * v) * (b + a),
        lambda a, b, v: sum([a, b, v]),
    ],
)
def test_kernels_combine_as_their_matrices_do(combine):
    parts = EXACT, GRADED, VectorKernel("rbf")
    kernel = combine(*parts)
    for rows in FOREST, TEST, TEST[:1]:
        assert_close(kernel(rows, FOREST), combine(*(part(rows, FOREST) for part in parts)))
    square = kernel.set_params(n_jobs=1)(FOREST)
    assert np.array_equal(square.T, kernel.set_params(n_jobs=3)(FOREST))
    assert_close(kernel.diagonal(FOREST), np.diag(square))
    roots = np.sqrt(np.diag(square))
    assert_close(kernel.set_params(normalize=True)(FOREST), square / np.outer(roots, roots))


def test_rounds_of_very_large_trees_are_summed_in_strips():
    large = random_forest(2, 9000, 400, seed=3)
    kernel = KTESN(depth=1, epsilon=0.5, max_degree=5)
    assert_close(
        (kernel + kernel)(large),
        2
        * (1.0 * kernel * KTESN(depth=0, epsilon=0))(large)
        / ktesn.gram(large, depth=0, epsilon=0),
    )


def test_equal_trees_with_different_vectors_are_different_examples():
    forest, y = ktesn.parse("(a)\n" * 20).with_vectors(np.arange(20.0)[:, None]), np.arange(20) > 9
    kernel = EXACT + VectorKernel("rbf")
    assert TreeSVC(kernel).fit(forest, y).score(forest, y) == 1
    assert ktesn.GramSearchCV(TreeSVC(kernel), {"C": [10]}).fit(forest, y).best_score_ > 0.8
    assert ktesn.nearest(forest[[7]], forest, 1, kernel=kernel).indices == 7
    assert len(ktesn.TreeNystroem(kernel, 5).fit(forest).component_indices_) == 5


@pytest.mark.parametrize("search", [ktesn.GramSearchCV, GridSearchCV])
def test_searches_set_nested_parameters(search):
    forest = BARE.with_vectors(np.eye(3)[np.unique(Y, return_inverse=True)[1]])
    grid = {
        "kernel__k1__depth": [0, 1],
        "kernel__k2__weight": [0, 5],
        "kernel__k2__kernel__gamma": [1],
    }
    found = search(TreeSVC(KERNELS["sum"]), grid, cv=2).fit(forest, Y)
    assert (found.best_params_["kernel__k2__weight"], found.best_score_) == (5, 1)
    assert EXACT.depth == 2


@pytest.mark.parametrize("name", KERNELS)
def test_every_route_gives_the_same_kernel(name, tmp_path, monkeypatch):
    kernel = clone(KERNELS[name])
    square, expected = kernel(FOREST), kernel(TEST, FOREST)
    monkeypatch.setattr(bands, "BAND", 32)
    out = zarr.create_array({}, shape=square.shape, chunks=(32, 32), dtype="f8")
    assert_close(kernel(FOREST, out=out)[:], square)
    lazy = ktesn.dask_gram(TEST, FOREST, kernel=kernel, chunks=25)
    assert_close(lazy.compute(scheduler="synchronous"), expected)
    assert_close(
        ktesn.nearest(TEST, FOREST, 3, kernel=kernel).scores, -np.sort(-expected)[:, :3], 1e-11
    )
    features = ktesn.TreeNystroem(kernel, 90).fit_transform(FOREST)
    assert_close(features @ features.T, square, 1e-6 if name != "words" else 0.05)

    ktesn.save(kernel.fit(FOREST), tmp_path / "kernel")
    for copy in (
        ktesn.load(tmp_path / "kernel"),
        pickle.loads(pickle.dumps(kernel)),
        sent_like_dask(kernel),
    ):
        assert np.array_equal(copy.transform(TEST), expected)

    model = TreeSVC(kernel, decision_function_shape="ovo").fit(FOREST, Y)
    ktesn.save(model, tmp_path / "model")
    loaded, decisions = ktesn.load(tmp_path / "model"), model.decision_function(TEST)
    assert np.array_equal(loaded.decision_function(TEST), decisions)
    assert_close(loaded.node_scores(TEST[:1]).sum(axis=0) + model.intercept_, decisions[0], 1e-10)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: VectorKernel()(BARE), "needs vectors"),
        (lambda: VectorKernel("poly")(FOREST), "kind must"),
        (lambda: VectorKernel("linear", 1)(FOREST), "gamma belongs"),
        (lambda: VectorKernel()(TEST.with_vectors(np.ones((12, 2))), FOREST), "have 2 numbers"),
        (lambda: VectorKernel()(BARE.with_vectors(ROWS * np.nan)), "NaN"),
        (lambda: BARE.with_vectors(ROWS[:5]), "one row for each of 90"),
        (lambda: -1 * EXACT, "weight must"),
        (lambda: (EXACT + EXACT).set_params(k2="rbf")(BARE), "one of the kernels"),
        (lambda: TreeSVC(VectorKernel()).fit(FOREST, Y).node_scores(TEST[:1]), "no node scores"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_vectors_follow_their_trees():
    assert np.array_equal((FOREST[5:9] + FOREST[[0]]).vectors, ROWS[[5, 6, 7, 8, 0]])
    assert np.array_equal(FOREST.relabel(str.upper).vectors, ROWS)
    mixed = FOREST[:2] + BARE[:1].with_vectors(csr_array([[1.0]]))
    assert mixed.vectors.toarray().tolist() == [*ROWS[:2].tolist(), [1, 0, 0, 0, 0]]


def test_the_commands_read_the_vectors_beside_the_trees(command):
    lines = [f"{(-1) ** i:+} |BT| (S (A a)) |ET| {1 + i % 2}:1 3:{i / 10} |EV|" for i in range(10)]
    Path("train.txt").write_text("\n".join(lines))
    forest, flags = ktesn.read("train.txt"), ("--vector-kernel", "rbf", "--vector-weight", 2)
    assert command("gram", "train.txt", "-o", "K.zarr", "--kernel", "sst", *flags)[0] == 0
    assert_close(
        zarr.open_array("K.zarr")[:], (SubsetTreeKernel() + 2 * VectorKernel("rbf"))(forest)
    )
    assert (
        command("train", "train.txt", "-o", "model", *flags, "--vector-combine", "product")[0] == 0
    )
    assert "accuracy: 1.0000" in command("predict", "model", "train.txt")[2]
    assert command("explain", "model", "train.txt")[0] == 0
    assert "train.txt:1,1,train.txt:3," in command("nearest", "train.txt", *flags)[1]
    assert "needs --vector-kernel" in command("nearest", "train.txt", "--vector-gamma", 1)[2]


@pytest.mark.parametrize(
    "combine", [lambda a, b: a + b, lambda a, b: a * b], ids=["sum", "product"]
)
def test_a_normalised_part_whose_rounds_are_cut_into_strips_stays_whole(combine):
    trees = random_forest(2, 9000, 4000, seed=3)
    graded = KTESN(depth=1, epsilon=20, n_units=25, normalize=True)
    exact = KTESN(depth=0, epsilon=0)
    assert_close(combine(graded, exact)(trees), combine(graded(trees), exact(trees)))
