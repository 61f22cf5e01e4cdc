import pickle
import sys
from operator import attrgetter

import numpy as np
import pytest
from profiles import measured, profile, ranks
from reference import loaded_with
from scipy.spatial.distance import cdist
from sklearn.base import clone

import ktesn
from ktesn import Forest, ProfileKernel
from ktesn._utils.workers import Workers
from ktesn.kernels.profile import profiler
from ktesn.pairsum._points import INSTRUCTION_SETS

TREES, OTHERS = measured(40), measured(7, seed=1)
Y = np.add.reduceat(TREES.measurements["length"], TREES.offsets[:-1])


@pytest.fixture(scope="module")
def kernel():
    return ProfileKernel().fit(TREES, Y)


def records(count, n_keys, seed=0):
    numbers = np.random.default_rng(seed).lognormal(size=(count, n_keys))
    return ktesn.as_forest(
        [{f"k{j}": x for j, x in enumerate(r)} for r in numbers.tolist()]
    ), numbers


@pytest.mark.parametrize("instruction_set", INSTRUCTION_SETS)
def test_profiles_and_their_kernel_follow_the_formulas(kernel, instruction_set, monkeypatch):
    usual = kernel.transform(OTHERS)
    monkeypatch.setenv("KTESN_SIMD", instruction_set)
    twin = np.array([profile(kernel.profiler_, OTHERS[[i]]) for i in range(len(OTHERS))])
    twin = np.where(np.isnan(twin := twin[:, kernel.kept_]), kernel.ranking_.medians, twin)
    table = np.asarray(kernel.profiles(OTHERS))
    np.testing.assert_allclose(table, twin, rtol=1e-6, atol=1e-4)

    left, right = (
        255 * np.transpose(list(map(ranks, each.T, kernel.ranking_.quantiles))) * kernel.weights_
        for each in (table, np.asarray(kernel.profiles(TREES)))
    )
    mean = cdist(right, right, "cityblock").sum() / (40 * 39)
    np.testing.assert_allclose(usual, np.exp(-0.8 * cdist(left, right, "cityblock") / mean), 0.01)
    assert np.array_equal(kernel.transform(OTHERS), usual)


def test_derived_measurements_can_be_left_out(kernel):
    simple = ProfileKernel(derive=False).fit(TREES, Y)
    assert "greatest of 'length summed from the root'" in kernel.columns_
    assert not any("relative" in name or "summed" in name for name in simple.columns_)


def test_the_order_of_siblings_changes_no_bit(kernel):
    turned = measured(40, turned=True)
    assert turned != TREES
    other = ProfileKernel().fit(turned, Y)
    assert np.array_equal(other.profiles(turned), kernel.profiles(TREES))
    assert np.array_equal(other.transform(OTHERS), kernel.transform(OTHERS))


def test_every_route_gives_the_same_bits(kernel, monkeypatch, tmp_path):
    whole = kernel.transform(OTHERS)
    monkeypatch.setattr(Workers, "TASK_COST", 0)
    monkeypatch.setattr(profiler, "BATCH_NODES", 64)
    monkeypatch.setattr("ktesn.pairsum.ranks.BLOCK_ROWS", 9)
    assert np.array_equal(ProfileKernel(n_jobs=3).fit(TREES, Y).transform(OTHERS), whole)
    assert np.array_equal(kernel.transform(OTHERS[3:4]), whole[3:4])
    assert np.array_equal(pickle.loads(pickle.dumps(kernel)).transform(OTHERS), whole)
    ktesn.save(kernel, tmp_path / "kernel.ktesn")
    assert np.array_equal(ktesn.load(tmp_path / "kernel.ktesn").transform(OTHERS), whole)
    np.testing.assert_allclose(
        ktesn.nearest(OTHERS, TREES, 1, kernel=kernel)[1][:, 0], whole.max(1)
    )
    exact = ktesn.KTESN(depth=1, epsilon=0)
    summed = (exact + 2 * ProfileKernel()).fit(TREES, Y).transform(OTHERS)
    np.testing.assert_allclose(summed, exact(OTHERS, TREES) + 2 * whole)
    features = ktesn.TreeNystroem(ProfileKernel(), 40).fit(TREES, Y).transform(TREES)
    np.testing.assert_allclose(features @ features.T, kernel(TREES), atol=1e-8)


def test_a_fold_learns_from_its_own_targets_alone():
    train, changed = np.arange(30), np.where(np.arange(40) < 30, Y, -Y)
    first, second = (
        list(ProfileKernel().fold_matrices(TREES, y, [train, train + 10], Workers(1)))
        for y in (Y, changed)
    )
    assert np.array_equal(first[0], second[0])
    assert not np.array_equal(first[1], second[1])


def test_one_decisive_number_among_many_is_found_and_named():
    trees, numbers = records(200, 100)
    y = abs(np.log(numbers[:, 7])) < 0.7
    model = ktesn.TreeSVC(ProfileKernel(), C=10).fit(trees[:150], y[:150])
    assert model.score(trees[150:], y[150:]) > 0.9
    name, share = next(iter(model.kernel_.importances_.items()))
    assert name == "k7"
    assert share > 0.5


def test_records_are_summarised_by_their_fields_also_in_quotes():
    random = np.random.default_rng(0)
    amounts, kinds = random.integers(100, size=(20, 4)), random.choice(["in", "out"], (20, 4))
    trees = ktesn.as_forest(
        [
            {"items": [{"kind": str(k), "amount": str(a)} for k, a in zip(*row, strict=True)]}
            for row in zip(kinds, amounts, strict=True)
        ]
    )
    table = ProfileKernel().fit(trees).profiles(trees)
    assert np.array_equal(table["mean of 'amount'"], amounts.mean(axis=1))
    outgoing = table["sum of 'amount' beside 'out' under 'kind'"]
    assert np.array_equal(outgoing, (amounts * (kinds == "out")).sum(axis=1))


def test_without_pandas_profiles_are_an_array(kernel, monkeypatch):
    frame = kernel.profiles(OTHERS)
    monkeypatch.setitem(sys.modules, "pandas", None)
    assert type(table := kernel.profiles(OTHERS)) is np.ndarray
    assert np.array_equal(table, frame)
    assert list(frame.columns) == kernel.columns_
    assert len(set(kernel.columns_)) == table.shape[1]


def test_without_depth_the_shape_does_not_count():
    chains = np.ones(len(TREES.labels), int)
    chains[TREES.offsets[1:] - 1] = 0
    straight = Forest(TREES.symbols, TREES.labels, chains, measurements=TREES.measurements)
    control = ProfileKernel(depth=0).fit(TREES)
    assert np.array_equal(control.transform(straight), control.transform(TREES))


def test_values_just_beside_ties_rank_nearly_alike():
    whole = np.ceil(TREES.measurements["length"])
    tied, moved = (TREES.with_measurements({"length": whole * by}) for by in (1, 1.001))
    fitted = ProfileKernel().fit(tied)
    assert abs(fitted.transform(moved) - fitted.transform(tied)).max() < 0.02


@pytest.mark.parametrize(
    "odd",
    [[7], [np.inf, -np.inf, 1], [1.7e308, -1.7e308, 5e-324], [0, 5e-324], [np.nan] * 99 + [1]],
    ids=["constant", "infinite", "huge", "tiny", "gaps"],
)
def test_odd_numbers_give_a_valid_kernel(kernel, odd):
    trees = TREES.with_measurements({"length": np.resize(odd, len(TREES.labels))})
    fitted = clone(kernel).fit(trees, Y)
    for each in kernel, fitted:
        assert np.isfinite(np.asarray(each.profiles(trees + TREES), np.float32)).all()
        gram = each(trees)
        assert (gram.diagonal() == 1).all()
        assert 0.1 < gram.mean() < 0.9
        assert np.linalg.eigvalsh(gram)[0] > -1e-9


def test_one_training_tree_and_trees_without_numbers_are_told_apart():
    bare = TREES.replace(measurements=None)
    for training, trees in (TREES[:1], TREES), (bare, bare), (bare[:1] + bare[:1], bare):
        values = ProfileKernel().fit(training, np.arange(len(training))).transform(trees)[:, 0]
        assert values[0] == 1
        assert 0 < values[1:].min() < values[1:].max() < 1


def test_very_deep_and_very_wide_trees():
    n = 5000  # more than a run of the native sums
    degrees = [1] * n + [0] + [n] + [0] * n
    trees = Forest("a", [0] * len(degrees), degrees, measurements={"x": np.arange(len(degrees))})
    table = ProfileKernel().fit(trees + TREES).profiles(trees)
    assert list(table["greatest of depth"]) == [n, 1]
    assert list(table["greatest of degree"]) == [1, n]
    assert abs(table.filter(like="unit").to_numpy()).max() <= 1


def test_of_very_many_measurements_the_rare_ones_are_left_out():
    trees = ktesn.as_forest([{"usual": i % 7, f"own{i}": i} for i in range(600)])
    assert list(ProfileKernel().fit(trees).importances_) == ["usual"]


def test_a_measurement_that_the_input_lacks_is_named(kernel):
    for use in kernel.transform, kernel.profiles:
        with pytest.warns(UserWarning, match="length"):
            use(OTHERS.with_measurements({"length": None}))


@pytest.mark.parametrize(
    ("path", "edit"),
    [
        ("profiler_.cells", lambda cells: cells[1:]),
        ("profiler_.cells", lambda cells: cells + 10**6),
        ("profiler_.groups.pairs", lambda _: np.array([10**6])),
        ("profiler_.groups.labels", lambda labels: labels[:1]),
        ("profiler_.names", lambda names: [*names, "more"]),
        ("profiler_.numerals", lambda _: ["unknown"]),
        ("profiler_.ranking.quantiles", lambda quantiles: quantiles[:, ::-1]),
        ("ranking_.quantiles", lambda quantiles: quantiles * np.nan),
        ("kept_", lambda columns: columns[::-1]),
        ("mean_distance_", lambda _: 0),
        ("weights_", lambda weights: 2 * weights),
    ],
)
def test_an_edited_model_is_refused(kernel, path, edit):
    def load(owner, names, value):
        name, *inner = names
        return loaded_with(
            owner, **{name: load(getattr(owner, name), inner, value) if inner else value}
        )

    saved = attrgetter(path)(kernel)
    load(kernel, path.split("."), saved)
    with pytest.raises(ValueError):
        load(kernel, path.split("."), edit(saved))


def test_as_a_part_it_takes_the_threads_of_the_whole():
    part, pairs = ProfileKernel(n_jobs=0), ktesn.Examples({"a": OTHERS, "b": OTHERS})
    for whole in 2 * part.on("a"), ktesn.PairKernel(part):
        assert whole.set_params(n_jobs=1)(pairs).shape == (7, 7)
    assert part.n_jobs == 0
