"""The byte codes that filter wide points must lose no near pair, however they round or clamp."""

from functools import partial

import numpy as np
import pytest
from reference import assert_close, literal_sum, random_forest

import ktesn
from ktesn._utils.workers import Workers
from ktesn.pairsum import PointSets, planning, points
from ktesn.pairsum._points import INSTRUCTION_SETS, MAX_CODED_DIMS, PointBlock
from ktesn.pairsum.planning import Grid, Plan

INSIDE = 1 - 1e-9


@pytest.fixture(params=INSTRUCTION_SETS)
def coded(request, monkeypatch):
    monkeypatch.setenv("KTESN_SIMD", request.param)
    monkeypatch.setenv("KTESN_PATH", "codes")


def cloud(count, n_dims, seed=0):
    """Points whose spread falls off along the dimensions, so that a sketch pays."""
    return np.random.RandomState(seed).randn(count, n_dims) / np.sqrt(1 + np.arange(n_dims))


def with_length(steps, length):
    return steps * length / np.linalg.norm(steps, axis=1, keepdims=True)


def assert_same_matches(rows, columns, epsilon):
    """Each point is a set of its own, so that no lost pair can hide in a sum."""
    rows, columns = rows[:, np.newaxis], columns[:, np.newaxis]
    expected = np.maximum(epsilon - np.linalg.norm(rows - columns[:, 0], axis=2), 0)
    assert np.all(expected.diagonal() > 0)
    apart = ktesn.set_gram(rows, columns, epsilon=epsilon, exponent=1)
    together = ktesn.set_gram([*rows, *columns], epsilon=epsilon, exponent=1)[
        : len(rows), len(rows) :
    ]
    for found in apart, together:
        assert np.array_equal(found > 0, expected > 0)
        assert found == pytest.approx(expected, abs=1e-13 * epsilon)


def tile(rows, columns, epsilon, plans):
    """Single points against single points, with each side packed by the plan given."""
    blocks = []
    for each, plan in zip((rows, columns), plans, strict=True):
        n = len(each)
        sets = PointSets(
            each, np.arange(n + 1), np.arange(n, dtype=np.int32), np.ones(n), epsilon, 1
        )
        blocks.append(PointBlock(sets._native(plan), 0, n, 1))
    return blocks[0].tile(blocks[1], 0, 1, np.zeros(1, np.int32))


@pytest.mark.usefixtures("coded")
@pytest.mark.parametrize("n_dims", [17, 64, 130])
@pytest.mark.parametrize("epsilon", [1e-3, 1.5])
def test_pairs_just_inside_epsilon(n_dims, epsilon):
    rows, steps = cloud(70, n_dims), cloud(70, n_dims, seed=1)
    steps[::2, 1:] = 0  # along the leading axis, a sketch shortens a distance least
    assert_same_matches(rows, rows + with_length(steps, epsilon * INSIDE), epsilon)


@pytest.mark.usefixtures("coded")
@pytest.mark.parametrize("n_outliers", [1, 40])
@pytest.mark.parametrize("stretch", [5, 1e4])
def test_outliers_that_stretch_the_range(n_outliers, stretch):
    rows = cloud(70, 64)
    rows[:n_outliers] *= stretch
    assert_same_matches(rows, rows + with_length(cloud(70, 64, seed=1), INSIDE), 1)


@pytest.mark.usefixtures("coded")
@pytest.mark.parametrize("n_axes", [0, 32])
@pytest.mark.parametrize("apart", [1, 2, 41, 127])
def test_the_worst_rounding(n_axes, apart):
    """Every coordinate of both points rounds away from the other, so the whole margin is needed."""
    rows = np.zeros((1, 64))
    rows[:, : n_axes or 64] = -64 + 0.4999
    columns = np.where(rows, -64 + apart - 0.4999, 0)
    distance = np.linalg.norm(rows - columns)
    plan = Plan("codes", grid=Grid(np.zeros(64), 1, np.eye(64)[:n_axes], 1))
    [[found]] = tile(rows, columns, distance / INSIDE, [plan, plan])
    assert found == pytest.approx(distance * 1e-9, rel=1e-3, abs=0)


@pytest.mark.usefixtures("coded")
@pytest.mark.parametrize("n_dims", [MAX_CODED_DIMS, MAX_CODED_DIMS + 1])
def test_the_largest_sums_fit(n_dims):
    corners = np.array([[1.0], [-1.0], [0.999]]) * np.ones(n_dims)
    epsilon, grid = 3 * np.sqrt(n_dims), Grid(np.zeros(n_dims), 1 / 64, np.empty((0, n_dims)), 1)
    path = planning.choose_path(corners, epsilon)
    assert (path == "codes") == (n_dims <= MAX_CODED_DIMS)
    sets = corners[:, np.newaxis]
    found = tile(corners, corners, epsilon, [Plan(path, grid=grid)] * 2)
    assert_close(found, literal_sum(sets, sets, epsilon))


@pytest.mark.usefixtures("coded")
@pytest.mark.parametrize("other", ["auto", "dense", "codes"])
def test_sides_with_different_plans(other):
    rows, columns = cloud(50, 35), cloud(90, 35, seed=1) + 0.1
    plans = planning.make_plan(rows, 2.5, "codes"), planning.make_plan(columns, 2.5, other)
    expected = np.maximum(2.5 - np.linalg.norm(rows[:, np.newaxis] - columns, axis=2), 0)
    assert 0.05 < np.mean(expected > 0) < 0.5
    assert_close(tile(rows, columns, 2.5, plans), expected)
    assert_close(tile(columns, rows, 2.5, plans[::-1]), expected.T)


@pytest.mark.parametrize(
    ("count", "n_dims", "epsilon", "path"),
    [
        (3000, 128, 2, "codes"),
        (3000, 128, 0.01, "auto"),
        (3000, 128, 10, "dense"),
        (3000, 10, 1, "auto"),
        (500, 128, 2, "auto"),
    ],
)
def test_codes_are_chosen_for_many_wide_points_with_a_loose_epsilon(count, n_dims, epsilon, path):
    assert planning.choose_path(cloud(count, n_dims), epsilon) == path


@pytest.mark.parametrize("rank", [0, 3, 128])
def test_a_sketch_lengthens_no_vector(rank):
    sample = cloud(300, 128) * (np.arange(128) < rank)
    axes = planning.make_plan(sample, 1, "codes").grid.axes
    assert len(axes) > 0 or rank == 0
    assert np.linalg.svd(axes, compute_uv=False).max(initial=0) < 1 + 1e-9


@pytest.mark.parametrize("depth", [None, 2])
def test_gram_regroups_trees_and_gives_the_same_matrix_on_any_threads(depth, monkeypatch):
    forest, orders, in_order = random_forest(60), [], PointSets.in_order
    gram = partial(ktesn.gram, depth=depth, n_units=32, epsilon=3, normalize=True)
    expected = gram(forest)
    monkeypatch.setenv("KTESN_PATH", "codes")
    monkeypatch.setattr(points, "BLOCK_SETS", 7)
    monkeypatch.setattr(points, "POINTS_A_ROW", 0)
    monkeypatch.setattr(Workers, "TASK_COST", 1)
    monkeypatch.setattr(PointSets, "in_order", lambda *a: orders.append(a[1]) or in_order(*a))
    one = gram(forest, n_jobs=1)
    assert len(orders) == 1 + (depth or 0) and np.any(np.diff(orders[0]) < 0)
    assert_close(one, expected)
    assert np.array_equal(one, gram(forest, n_jobs=3))
    assert_close(gram(forest[:20], forest), expected[:20])
    assert_close(gram(forest, dtype="float32"), expected, 1e-5)
