import dask.bag
import numpy as np
import pytest
from reference import assert_close, chain, random_forest, star
from scipy.sparse import vstack
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from tasks import planted

import ktesn
from ktesn import KTESN, TreeHasher, baselines
from ktesn.kernels import features

TRAIN, TEST = random_forest(80, 12, 4), random_forest(30, 15, 6, seed=1)
TRAIN, TEST = (
    each.relabel(lambda label: f"w{ord(label[-1]) % 2}:{label}") for each in (TRAIN, TEST)
)


def products(rows, columns):
    """Without an array as long as the matrix is wide."""
    used = np.union1d(rows.indices, columns.indices)
    a, b = (
        type(m)((m.data, used.searchsorted(m.indices), m.indptr), (m.shape[0], len(used)))
        for m in (rows, columns)
    )
    return (a @ b.T).toarray()


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"depth": 0},
        {"depth": 2, "counts": "sqrt", "normalize": True},
        {"depth": 3, "ordered": True, "parents": True, "idf": True, "counts": "binary"},
        {"ordered": True, "idf": True, "normalize": True},
        {"depth": 2, "min_depth": 2, "idf": True},
        {"depth": 2, "min_depth": 1, "along": "preorder", "normalize": True},
        {"depth": 2, "first_word": True, "ordered": True, "idf": True},
        {"along": "preorder", "first_word": True},
    ],
)
def test_row_products_are_the_kernel(parameters):
    kernel = KTESN(epsilon=0, **parameters)
    hasher = TreeHasher(kernel, 2**31 - 1)
    known, new = hasher.fit_transform(TRAIN), hasher.transform(TEST)
    assert_close(products(new, known), kernel(TEST, TRAIN))


def test_by_default_the_row_products_are_the_default_kernel():
    hasher = TreeHasher(n_features=2**31 - 1)
    known, new = hasher.fit_transform(TRAIN), hasher.transform(TEST)
    assert_close(products(new, known), ktesn.default_kernel(TRAIN)(TEST, TRAIN))


def test_by_default_measurements_count_through_their_bins():
    rows = TreeHasher().fit_transform([{"size": size} for size in range(40)])
    first = products(rows[0], rows)[0]
    assert first[0] == pytest.approx(1) and first[1] > first[39] + 0.1


@pytest.mark.parametrize("width", [1, 7, 1000])
def test_colliding_subtrees_add_up_in_one_entry(width):
    forest = TRAIN + ktesn.as_forest([*chain(3000), *star(500)])
    rows = TreeHasher(KTESN(epsilon=0), width).fit_transform(forest)
    wide = TreeHasher(KTESN(epsilon=0), 2**20 * width).fit_transform(forest).tocoo()
    expected = np.zeros(rows.shape)
    np.add.at(expected, (wide.row, wide.col >> 20), wide.data)
    assert rows.has_canonical_format and np.array_equal(rows.toarray(), expected)


def test_the_hash_never_changes():
    hasher = TreeHasher(KTESN(depth=1, epsilon=0))
    row = hasher.fit_transform(["(a (é) (é))"])
    assert (row.indices.tolist(), row.data.tolist()) == (
        [208458, 378388, 796592, 921261],
        [1.0, 2.0, 1.0, -2.0],
    )


def test_a_row_depends_on_its_tree_alone(monkeypatch):
    hasher = TreeHasher(KTESN(depth=2, epsilon=0, idf=True, normalize=True, n_jobs=3)).fit(TRAIN)
    whole = hasher.transform(TEST)
    assert (vstack([hasher.transform([str(tree)]) for tree in TEST]) != whole).nnz == 0
    monkeypatch.setattr(features, "BATCH_NODES", 20)
    monkeypatch.setattr(features, "NODE_COST", 1e9)
    assert (hasher.transform(TEST) != whole).nnz == 0
    assert hasher.transform([]).shape == (0, 2**20)


def test_it_saves_and_runs_in_dask(tmp_path):
    hasher = TreeHasher().set_params(kernel__depth=1).fit(TRAIN)
    ktesn.save(hasher, tmp_path / "model")
    loaded = ktesn.load(tmp_path / "model")
    texts = dask.bag.from_sequence(list(map(str, TEST)), npartitions=3)
    parts = texts.map_partitions(lambda part: [loaded.transform(part)]).compute(scheduler="threads")
    assert (vstack(parts) != hasher.transform(TEST)).nnz == 0


def test_it_feeds_a_linear_model():
    train, test = planted(90), planted(60, seed=1)
    model = make_pipeline(TreeHasher(), LinearSVC()).fit(train, train.targets)
    assert model.score(test, test.targets) > 0.9


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([KTESN()], "epsilon=0"),
        ([KTESN(epsilon="auto")], "epsilon=0"),
        ([baselines.SubtreeKernel()], "epsilon=0"),
        ([KTESN(epsilon=0) * KTESN(epsilon=0)], "epsilon=0"),
        ([KTESN(epsilon=0, gamma=1)], "gamma has no sparse features"),
        ([None, 2**31], "n_features"),
    ],
)
def test_other_kernels_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        TreeHasher(*arguments).fit(TRAIN)
