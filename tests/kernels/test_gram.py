import inspect

import numpy as np
import pytest
from reference import (
    PAPER,
    assert_close,
    literal_states,
    literal_sum,
    per_tree,
    random_forest,
    star,
)
from threadpoolctl import threadpool_limits

import ktesn
from ktesn import gram
from ktesn._utils import memory
from ktesn._utils.workers import Workers, count_threads
from ktesn.pairsum import matrix, points


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(points, "BLOCK_SETS", 16)


@pytest.mark.parametrize("n_repeats", [0, 50])
@pytest.mark.parametrize("normalize", [False, True])
def test_regrouped_trees_keep_their_places(trec, n_repeats, normalize):
    picks = np.random.RandomState(0).permutation(70 + n_repeats) % 70
    forest, others = trec[picks], trec[100:160]
    kernel = ktesn.KTESN(input_scaling=0.01, normalize=normalize).fit(forest)
    for each in forest, others:
        assert not kernel.pack(each, Workers(1)).in_order

    both = forest + others
    sets = per_tree(kernel.reservoir_.states(both), both)
    expected = literal_sum(sets, sets, kernel.epsilon, exponent=6)
    if normalize:
        expected /= np.sqrt(np.outer(expected.diagonal(), expected.diagonal()))
    n, square = len(forest), kernel(forest)
    assert_close(square, expected[:n, :n])
    assert np.array_equal(square, square.T)
    assert_close(kernel.transform(others), expected[n:, :n])
    assert_close(kernel.transform(others[:2]), expected[n : n + 2, :n])
    assert_close(kernel(forest, others[:2]), expected[:n, n : n + 2])
    found = ktesn.nearest(others, forest, 1, kernel=kernel).indices
    assert_close(np.take_along_axis(expected[n:], found, 1), expected[n:, :n].max(1, keepdims=True))


@pytest.mark.parametrize("epsilon", [0.01, 0.3, 5])
def test_end_to_end_against_numpy(inex, trec, epsilon):
    for forest in random_forest(50, 5, 2), inex[::150], trec[:30]:
        for given, exponent in ({}, 6), (PAPER, 1):
            reservoir = ktesn.Reservoir(forest, sigma=0.9, max_degree=given.get("max_degree", 4))
            sets = per_tree(literal_states(reservoir, forest), forest)
            expected = literal_sum(sets, sets, epsilon, exponent)
            options = {"sigma": 0.9, "epsilon": epsilon, **given}
            assert_close(gram(forest, **options), expected)
            assert_close(gram(forest[3:9], forest, **options), expected[3:9])
            options["max_degree"] = reservoir.max_degree
            assert_close(gram(forest, forest[3:9], **options), expected[:, 3:9])


def test_the_papers_formula_keeps_the_values_of_version_0_1():
    trees = ["(a (b (c) (d) (e) (f) (g)) (d))", "(a (b (c) (d) (e) (f)) (d))", "(a (b (c)) (c))"]
    expected = [5.0, 4.400759595972151, 1.2764786345409624, 4.5, 1.2694175101597103, 3.0]
    assert_close(gram(trees, epsilon=0.5, **PAPER)[np.triu_indices(3)], expected)


def test_a_default_value_depends_on_its_two_trees_alone():
    rows, columns = random_forest(20), random_forest(9, 5, seed=1)
    assert_close(gram(rows + star(5000), columns)[:-1], gram(columns, rows + star(5000)).T[:-1])
    assert_close(gram(rows, columns), gram(rows, columns + star(5000))[:, :-1])


@pytest.mark.parametrize("options", [{}, {"normalize": True}, {"gamma": 2, "ordered": True}])
def test_symmetric_with_the_same_bits_for_any_number_of_threads(trec, options):
    forest = trec + trec[:40]
    first, *others = (gram(forest, epsilon=0.5, n_jobs=n, **options) for n in (1, 2, 7, -1))
    assert first.flags.c_contiguous
    assert first.dtype == np.float64
    assert all(np.array_equal(first, other) for other in [first.T, *others])


def test_normalising_and_gamma():
    forest = random_forest(40)
    plain = gram(forest, epsilon=1)
    expected = plain / np.sqrt(np.outer(np.diag(plain), np.diag(plain)))
    assert_close(gram(forest, epsilon=1, normalize=True), expected)
    assert_close(gram(forest[:5], forest, epsilon=1, normalize=True), expected[:5])
    assert_close(gram(forest, epsilon=1, gamma=1.5), np.exp(-1.5 * (2 - 2 * expected)))


@pytest.mark.parametrize(("counts", "leaves"), [("all", 4 * 9), ("sqrt", 2 * 3), ("binary", 1)])
def test_counts(counts, leaves):
    assert gram(star(4), star(9), epsilon=1e-3, counts=counts) == pytest.approx(leaves * 1e-3)


@threadpool_limits.wrap(1)
def test_the_papers_weight_is_not_positive_definite_and_psd_is(inex):
    forest = inex[np.unique(inex.groups(ordered=False), return_index=True)[1]][:1000]
    options = {"sigma": 3, "epsilon": 0.2, "max_degree": None}
    assert np.linalg.eigvalsh(gram(forest, exponent=1, **options))[0] < -1e-3
    assert np.linalg.eigvalsh(gram(forest, **options))[0] > -1e-9


@threadpool_limits.wrap(1)
def test_the_same_holds_on_a_lattice_in_the_plane():
    lattice = np.stack(np.meshgrid(range(20), range(20)), -1).reshape(-1, 1, 2) / np.sqrt(2)
    assert np.linalg.eigvalsh(ktesn.set_gram(lattice, epsilon=1, exponent=1))[0] < -0.1
    assert np.linalg.eigvalsh(ktesn.set_gram(lattice, epsilon=1))[0] > 0


@pytest.mark.parametrize(("n_units", "exponent"), [(1, 1), (2, 2), (3, 2), (10, 6), (25, 13)])
def test_psd_is_the_smallest_safe_integer(n_units, exponent):
    forest, options = random_forest(5), {"n_units": n_units, "epsilon": 2}
    expected = gram(forest, exponent=exponent, **options)
    assert np.array_equal(gram(forest, exponent="psd", **options), expected)


@pytest.mark.parametrize("n_labels", [1, 2, 4, 30])
@pytest.mark.parametrize("n_rows", [1, 7, 150])
def test_repeated_trees_are_expanded_within_the_output(monkeypatch, n_labels, n_rows):
    monkeypatch.setattr(matrix, "TASK_ENTRIES", 100)
    columns, rows = random_forest(150, 4, n_labels), random_forest(n_rows, 3, n_labels, seed=1)
    reservoir = ktesn.Reservoir(columns)
    left, right = (per_tree(reservoir.states(forest), forest) for forest in (rows, columns))
    assert_close(gram(rows, columns, epsilon=1), literal_sum(left, right, 1, 6))
    assert_close(gram(columns, epsilon=1)[::9], literal_sum(right[::9], right, 1, 6))


def test_a_lone_node():
    assert gram(["(x)"], epsilon=0.2) == 0.2
    assert gram(["(x)"], normalize=True) == 1


def test_a_normalised_diagonal_is_exactly_one():
    matrix = gram(["(a (b) (b))", "(a (c))", "(a (c))"], normalize=True)
    assert np.diag(matrix).tolist() == [1, 1, 1]
    assert np.array_equal(matrix, matrix.T)


def test_where_all_states_are_alike_only_sizes_count():
    matrix = gram(["(a (b) (c))", "(d (e))"], input_scaling=1e-7, epsilon=0.2)
    np.testing.assert_allclose(matrix, 0.2 * np.outer([3, 2], [3, 2]), rtol=1e-4)


def test_800_equal_leaves():
    assert gram(star(800)) == pytest.approx((800**2 + 1) * 0.1, rel=1e-14)


def test_without_recurrence_the_kernel_is_a_bag_of_labels():
    forest = random_forest(20)
    bags = np.array([[tree.labels.count(label) for label in forest.symbols] for tree in forest])
    assert_close(gram(forest, sigma=1e-30, epsilon=1e-6), 1e-6 * bags @ bags.T)
    assert np.array_equal(gram(forest, depth=0, epsilon=0), bags @ bags.T)
    options = {"depth": 0, "epsilon": 0, "counts": "binary", "normalize": True}
    assert gram(["(a (a) (b))"], ["(a (b))"], **options) == pytest.approx(1)


def test_empty_sides():
    assert gram([]).shape == (0, 0)
    assert gram([], ["(a)"]).shape == (0, 1)
    assert gram(["(a)"], [], normalize=True).shape == (1, 0)


@pytest.mark.parametrize(
    ("name", "values"),
    {
        "n_units": [0, 2.5, True, "10", 10**6],
        "input_scaling": [0, -1, np.nan],
        "sigma": [0, np.inf, None, 10**400],
        "depth": [-1, 1.5, 101, "2"],
        "parents": [True, 1],
        "idf": ["yes"],
        "epsilon": [False, -0.1, np.nan, "0.1"],
        "connectivity": [0, 1.5],
        "max_degree": [0, 2.5, "widest"],
        "exponent": [0, "PSD", np.inf],
        "counts": ["log", None],
        "normalize": ["no"],
        "ordered": [None],
        "gamma": [0, -1],
        "random_state": [None, -1, np.random.RandomState(0)],
        "n_jobs": [0, 1.5],
    }.items(),
)
def test_senseless_parameters_are_named(name, values):
    for value in values:
        with pytest.raises(ValueError, match=name):
            gram(["(a)"], **{name: value})


def test_the_signature_lists_the_parameters_with_their_defaults():
    for function in gram, ktesn.KTESN:
        assert inspect.signature(function).parameters["epsilon"].default == 0.1
        assert "connectivity : float, default=0.4" in function.__doc__


def test_labels_are_not_compared_with_features():
    forest = ktesn.parse("(a (b))")
    with pytest.raises(ValueError, match="have 1 features, but the training trees have labels"):
        gram(forest.with_features([1, 2]), forest)


def test_out_is_filled_and_returned():
    forest, out = random_forest(40, 3, 2), np.full((40, 40), np.nan)
    assert gram(forest, out=out) is out
    assert np.array_equal(out, gram(forest))


@pytest.mark.parametrize(
    "out",
    [
        np.empty((2, 3)),
        np.empty((2, 2), np.float32),
        np.empty((2, 2), ">f8"),
        np.empty((2, 2), order="F"),
        np.empty((2, 4))[:, ::2],
        np.frombuffer(bytes(32)).reshape(2, 2),
        np.frombuffer(bytearray(33), offset=1).reshape(2, 2),
        [[0.0, 0.0], [0.0, 0.0]],
    ],
)
def test_a_wrong_out_is_refused(out):
    with pytest.raises(ValueError, match="out must"):
        gram(["(a)", "(b)"], out=out)


def test_a_gram_too_large_is_refused_with_its_size_and_the_ways_round(monkeypatch):
    assert 2**26 < memory.available_bytes() < 2**50
    monkeypatch.setattr(memory, "available_bytes", lambda: 16e9)
    with pytest.raises(
        MemoryError, match=r"80 GB.*Zarr.*dask_gram.*TreeNystroem.*nearest"
    ) as caught:
        gram(ktesn.parse("(a)\n" * 100_000))
    assert isinstance(caught.value, ValueError)


def test_progress_shows_only_when_asked(capsys):
    gram(random_forest(40))
    assert capsys.readouterr().err == ""
    gram(random_forest(40), progress=True)
    assert "100%" in capsys.readouterr().err


def test_omp_num_threads_caps_only_the_default(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert (count_threads(None), count_threads(3)) == (1, 3)
