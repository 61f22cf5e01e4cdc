"""Every instruction set and path against the literal sum, given the same points."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import assert_close, literal_sum, per_tree, random_forest
from scipy.spatial.distance import cdist

import ktesn
from ktesn._utils.workers import Workers
from ktesn.pairsum import PointSets, Side, matrix_of, points

set_gram = partial(ktesn.set_gram, exponent=1)


def clustered(n_sets, n_dims, spread, seed=0):
    """Sets of points around a few centres, with some points repeated."""
    rng = np.random.RandomState(seed)
    centres = rng.uniform(-1, 1, (6, n_dims))
    pool = centres[rng.randint(6, size=300)] + rng.randn(300, n_dims) * spread / np.sqrt(n_dims)
    return [pool[rng.randint(300, size=rng.randint(30))] for _ in range(n_sets)]


def check(sets, epsilon, exponent=1):
    expected = literal_sum(sets, sets, epsilon, exponent)
    square = set_gram(sets, epsilon=epsilon, exponent=exponent)
    assert_close(square, expected)
    assert np.array_equal(square, square.T)
    assert_close(set_gram(sets, sets[:3], epsilon=epsilon, exponent=exponent), expected[:, :3])
    assert_close(set_gram(sets[1:], sets, epsilon=epsilon, exponent=exponent), expected[1:])


@pytest.mark.parametrize("n_dims", [1, 2, 3, 4, 5, 10, 25, 500])
def test_dimensions(every_route, n_dims):
    check(clustered(12, n_dims, 0.1), 0.15)


@pytest.mark.parametrize("epsilon", [1e-12, 1e-6, 1e-2, 1, 1e6])
def test_radii(every_route, epsilon):
    check(clustered(12, 6, min(1, epsilon)), epsilon)


@pytest.mark.parametrize("exponent", [2, 3, 6, 0.5, 2.5])
def test_exponents(every_route, exponent):
    check(clustered(10, 4, 0.1), 0.2, exponent)


@pytest.mark.parametrize("step", [1, 1 - 2**-30, 0.5, 2.001, 2.001 / 4])
@pytest.mark.parametrize("offset", [0, 1e6])
def test_lattices_on_cell_borders_and_exactly_epsilon_apart(every_route, step, offset):
    lattice = np.stack(np.meshgrid(range(9), range(5), range(3)), -1).reshape(-1, 3)
    check(np.split(offset + lattice * 0.25 * step, 5), 0.25)


def test_points_exactly_epsilon_apart_weigh_nothing(every_route):
    line = np.arange(200.0)[:, None] * 0.25
    assert set_gram([line[::2]], [line[1::2]], epsilon=0.25) == 0


def test_all_points_equal(every_route):
    check([np.full((size, 7), 0.3) for size in (1, 40, 17, 100)], 0.1)


def test_rows_far_outside_the_columns_cells(every_route):
    near = clustered(8, 3, 1e-9)
    check([*near, np.full((2, 3), 1e90), -np.ones((1, 3)) * 1e90], 1e-9)
    far = [np.vstack([each, np.full((1, 3), 1e90)]) for each in near * 2]
    assert_close(set_gram(far, near, epsilon=1e-9), literal_sum(far, near, 1e-9))


@pytest.mark.parametrize(
    ("n_units", "scaling", "sigma", "epsilon"),
    [(10, 1, 1, 0.1), (25, 1, 3, 0.2), (10, 0.1, 1, 0.1), (25, 0.01, 1, 0.1)],
)
def test_states_of_real_trees(every_route, inex, trec, n_units, scaling, sigma, epsilon):
    for forest in inex[::400], trec[:15]:
        reservoir = ktesn.Reservoir(forest, n_units=n_units, input_scaling=scaling, sigma=sigma)
        check(per_tree(reservoir.states(forest), forest), epsilon)


def test_many_blocks(every_route, monkeypatch):
    monkeypatch.setattr(points, "BLOCK_SETS", 7)
    forest = random_forest(30)
    check(per_tree(ktesn.Reservoir(forest).states(forest), forest), 0.5)


@pytest.fixture(scope="module")
def huge_sets():
    sets = list(np.random.RandomState(0).rand(2, 4200, 3))
    return sets, np.array([[np.maximum(0.03 - cdist(a, b), 0).sum() for b in sets] for a in sets])


def test_huge_sets_are_cut_into_strips(every_route, huge_sets):
    sets, expected = huge_sets
    assert_close(set_gram(sets, epsilon=0.03), expected)
    norms = np.sqrt(np.diag(expected))
    normalised = set_gram(sets[:1], sets, epsilon=0.03, normalize=True)
    assert_close(normalised, (expected / np.outer(norms, norms))[:1])


def test_a_few_points_against_many(every_route, huge_sets):
    few = [huge_sets[0][0][:20], huge_sets[0][1][:40] + 0.01]
    assert_close(set_gram(few, huge_sets[0], epsilon=0.1), literal_sum(few, huge_sets[0], 0.1))


def test_threads_change_no_bit_of_strips(huge_sets):
    results = [set_gram(huge_sets[0], epsilon=0.3, n_jobs=n).tobytes() for n in (1, 2, 5)]
    assert len(set(results)) == 1


@given(st.integers(0, 10**6), st.integers(1, 30), st.floats(-12, 6), st.floats(-1, 1))
def test_generated_sets(seed, n_dims, log_epsilon, log_spread):
    epsilon = 10**log_epsilon
    check(clustered(9, n_dims, epsilon * 10**log_spread, seed), epsilon)


def test_empty_sets_and_sides():
    assert set_gram([]).shape == (0, 0)
    assert set_gram([np.ones((1, 2))], []).shape == (1, 0)
    assert set_gram([np.empty((0, 2))] * 2, normalize=True).tolist() == [[0, 0], [0, 0]]


@pytest.mark.parametrize(
    ("sets", "message"),
    [
        ([np.ones((1, 2)), np.ones((1, 3))], "one dimension"),
        ([np.ones((1, 2)), [[np.nan, 0]]], "set 1 holds NaN"),
        ([np.ones(3)], "shape"),
        ([[["a"]]], "real"),
    ],
)
def test_bad_sets_are_named(sets, message):
    with pytest.raises(ValueError, match=message):
        set_gram(sets)


def test_an_instruction_set_that_the_machine_lacks_is_refused(monkeypatch):
    monkeypatch.setenv("KTESN_SIMD", "mmx")
    with pytest.raises(ValueError, match=r"KTESN_SIMD.*portable"):
        ktesn.gram(["(a)"])


def test_blocks_follow_the_given_cuts():
    rows = np.random.RandomState(0).rand(5, 3)
    sets = points.PointSets(rows, np.arange(6), np.arange(5, dtype=np.int32), np.ones(5), 1, 1)
    with Workers(1) as workers:
        assert sets.cuts() == [0, 5]
        assert [block.n_items for block in sets.pack(workers, [0, 1, 5])] == [1, 4]


def test_one_tile_of_crowded_sets_is_cut_for_the_threads():
    random = np.random.RandomState(0)
    cloud, offsets = random.rand(4000, 25) / 100, np.arange(0, 4001, 10, dtype=np.int64)
    sets = PointSets(cloud, offsets, np.arange(4000, dtype=np.int32), np.ones(4000), 0.1, 1)
    matrices = []
    for n_jobs in 1, 3:
        with Workers(n_jobs) as workers:
            side = Side(sets.pack(workers, [0, 400]), np.arange(400, dtype=np.int32))
            matrices.append(matrix_of(side, side, workers))
    assert side.blocks[0].n_strips(side.blocks[0]) > 1
    assert np.array_equal(*matrices)
    first = (0.1 - cdist(cloud[:10], cloud)).sum(axis=0).reshape(400, 10).sum(axis=1)
    assert np.allclose(matrices[0][0], first, 1e-12, 0)
