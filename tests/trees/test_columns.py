"""One forest that fills every column, through every route."""

import pickle

import numpy as np
import pytest
import zarr
from reference import assert_close, classified, sent_like_dask
from scipy.sparse import csr_array

import ktesn
from ktesn import KTESN, Forest, Tree, VectorKernel
from ktesn.kernels import TreeKernel, bands
from ktesn.persist.legacy.journal import ALWAYS_DIGESTED
from ktesn.trees.columns import COLUMNS, INPUTS

BARE, Y = classified(24)
KERNEL = KTESN(depth=1, epsilon=1, bins=3, idf=True, normalize=True) + VectorKernel("rbf")


def columns(seed):
    rng, n_nodes = np.random.RandomState(seed), len(BARE.labels)
    return {
        "features": rng.randn(n_nodes, 2),
        "labelled": rng.rand(n_nodes) < 0.5,
        "measurements": {"x": rng.randn(n_nodes), "y": rng.choice([1, np.inf, np.nan], n_nodes)},
        "spans": np.sort(rng.randint(9, size=(n_nodes, 2))),
        "sources": [f"secret code {seed} {tree}" for tree in range(24)],
        "targets": np.roll(Y, seed),
        "names": [f"secret/{seed}/{tree}" for tree in range(24)],
        "group_ids": rng.randint(5, size=24),
        "vectors": rng.randn(24, 3),
    }


@pytest.fixture
def full():
    forest = Forest(BARE.symbols, BARE.labels, BARE.degrees, **columns(0))
    assert {name for name, _, _ in forest._columns()} == set(COLUMNS)
    return forest.replace(reading=ktesn.parse("(a)").reading)


def assert_same(found, expected):
    assert found == expected
    assert found.reading == expected.reading
    for name in COLUMNS:
        mine, theirs = getattr(found, name), getattr(expected, name)
        assert mine == theirs if name == "measurements" else np.array_equal(mine, theirs), name


@pytest.mark.parametrize(
    "copy",
    [
        lambda f: f[:7] + f[:0] + f[7:],
        lambda f: f[::-1][np.arange(24)[::-1]],
        lambda f: f[f.sizes > 0],
        lambda f: f.relabel(str),
        lambda f: ktesn.as_forest(list(f)),
        lambda f: ktesn.as_forest([pickle.loads(pickle.dumps(t)) if t.size % 2 else t for t in f]),
        sent_like_dask,
    ],
)
def test_nothing_is_lost(full, copy):
    assert_same(copy(full), full)


@pytest.mark.parametrize("name", COLUMNS)
def test_what_a_kernel_may_read_tells_forests_apart(full, name):
    other = full.replace(**{name: columns(1)[name]})
    assert (other.digest(INPUTS) != full.digest(INPUTS)) == (name in INPUTS)
    assert (other != full) == (COLUMNS[name].of_nodes and name in INPUTS)
    assert ((full + other).equal_groups(INPUTS, True).max() > 23) == (name in INPUTS)


def test_the_digest_is_that_of_stored_journals_unless_measurements_are_read():
    forest = ktesn.parse("(a (b))\n(c)").with_features([1, 2], "a".__ne__).with_vectors(np.eye(2))
    measured = forest.with_measurements({"x": [1, 2, 3]})
    assert measured.digest(ALWAYS_DIGESTED)[:16] == "8642ded3914c17b6"
    assert measured.digest(INPUTS) != measured.digest(ALWAYS_DIGESTED)


def test_a_masked_value_is_a_gap():
    forest, values = ktesn.parse("(a (b))"), np.ma.masked_equal([-999, 2], -999)
    for given in values, [values]:
        assert forest.with_measurements({"x": given}).measurements == {"x": [np.nan, 2]}
        with pytest.raises(ValueError, match="NaN"):
            forest.with_features(given)


def test_measurements_follow_their_nodes():
    forest = ktesn.parse("(a (b) (c (d)))\n(e)").with_measurements({"x": [[1, None, 3, 4], [5]]})
    tree = forest[0]
    assert tree.children[1].measurements["x"].tolist() == [3, 4]
    assert Tree("r", tree.children[::-1]).measurements == {"x": [np.nan, 3, 4, np.nan]}
    assert tree._cut(1).measurements == {"x": [1, np.nan, 3]}
    joined = ktesn.parse("(f)").with_measurements({"w": [7]}) + forest[::-1][:1]
    assert joined.measurements == {"w": [7, np.nan], "x": [np.nan, 5]}
    assert joined[1] == forest[1] != Tree("e")
    assert list(joined.with_measurements({"w": None, "v": [0, 1]}).measurements) == ["v", "x"]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"x": [1, 2]}, "each of 3 nodes"),
        ({"x": list("123")}, "real numbers"),
        ({3: [1] * 3}, "name"),
    ],
)
def test_bad_measurements_are_named(values, message):
    with pytest.raises(ValueError, match=message):
        ktesn.parse("(a (b) (c))").with_measurements(values)


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_a_new_kernel_tells_apart_whatever_it_may_read(form):
    class Sums(TreeKernel):
        def items(self, forest):
            return np.asarray(forest.vectors.sum(axis=1)).reshape(-1, 1)

    forest = ktesn.parse("(a)\n" * 3).with_vectors(form([[1.0, 0], [0, 2], [1, 0]]))
    assert Sums()(forest).tolist() == [[1, 2, 1], [2, 4, 2], [1, 2, 1]]


def test_every_route_gives_the_same_kernel(full, tmp_path, monkeypatch):
    kernel = (1 * KERNEL).fit(full[:16])
    expected = kernel.transform(full)
    assert_close([kernel.transform(tree)[0] for tree in full], expected)
    monkeypatch.setattr(bands, "BAND", 8)
    out = zarr.create_array({}, shape=expected.shape, chunks=(8, 8), dtype="f8")
    assert_close(KERNEL(full, full[:16], out=out)[:], expected)
    lazy = ktesn.dask_gram(full, full[:16], kernel=KERNEL, chunks=9)
    assert_close(lazy.compute(scheduler="synchronous"), expected)
    found = ktesn.nearest(full, full[:16], 2, kernel=KERNEL)
    assert_close(found.scores, -np.sort(-expected)[:, :2], 1e-11)
    ktesn.save(kernel, tmp_path / "kernel")
    for copy in ktesn.load(tmp_path / "kernel"), sent_like_dask(kernel):
        assert np.array_equal(copy.transform(full), expected)


@pytest.mark.parametrize(
    ("model", "kept"),
    [
        (ktesn.TreeSVC(KERNEL), INPUTS),
        (ktesn.TreeSVC(KTESN(features=False)), set()),
        (ktesn.TreeNystroem(VectorKernel(), 3), {"vectors"}),
        (ktesn.TreeHasher(), {"features", "labelled"}),  # without trees, no measurement has a name
    ],
)
def test_a_model_keeps_only_what_it_reads(full, model, kept, tmp_path):
    ktesn.save(model.fit(full), tmp_path / "model")
    assert b"secret" not in (tmp_path / "model").read_bytes() + pickle.dumps(model)
    loaded = ktesn.load(tmp_path / "model")
    assert {name for name, _, _ in loaded.kernel_.trees_._columns()} == kept
    assert loaded.reading_ == full.reading
    assert isinstance(model, ktesn.TreeHasher) == (len(loaded.kernel_.trees_) == 0)
