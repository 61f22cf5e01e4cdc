"""Single precision against double, and what rounding may do to a normalised value."""

import numpy as np
import pytest
from flushing import subnormals_flushed
from reference import assert_close, chain, literal_sum, random_forest
from scipy.sparse import csr_array
from sklearn.base import clone

import ktesn
from ktesn import KTESN, VectorKernel
from ktesn.baselines import SubsetTreeKernel, SubtreeKernel

RNG = np.random.RandomState(0)
TREES = random_forest(150).with_vectors(RNG.randn(150, 5))
KERNELS = {
    "points": KTESN(),
    "paper": KTESN(exponent=1, max_degree=None),
    "rounds": KTESN(depth=2, counts="sqrt", normalize=True),
    "bags": KTESN(depth=2, epsilon=0, counts="sqrt", idf=True),
    "gaussian": KTESN(epsilon=0, gamma=0.5),
    "vectors": VectorKernel("linear"),
    "distances": VectorKernel(),
    "sum": 0.3 * KTESN(normalize=True) + VectorKernel(),
    "product": KTESN(normalize=True) * SubtreeKernel(normalize=True),
}
LEFT_TO_DOUBLE = {
    "tiny epsilon": KTESN(epsilon=1e-5, input_scaling=1e-2),
    "fractional": KTESN(exponent=0.5),
    "steep": KTESN(gamma=300),
    "huge weights": (1e60 * KTESN() * KTESN()).set_params(normalize=True),
    "no single tiles": SubsetTreeKernel(),
}


def both(kernel, *sides):
    return [clone(kernel).set_params(dtype=dtype)(*sides) for dtype in ("float32", "float64")]


def assert_single(found, expected):
    assert found.dtype == np.float32
    assert_close(found, expected, 1e-5)


@pytest.mark.parametrize("name", KERNELS | LEFT_TO_DOUBLE)
def test_every_kind_of_kernel(name):
    kernel = (KERNELS | LEFT_TO_DOUBLE)[name]
    single, double = both(kernel, TREES)
    assert_single(single, double)
    assert np.array_equal(single, single.T)
    assert np.array_equal(single, double.astype(np.float32)) == (name in LEFT_TO_DOUBLE)
    assert_single(*both(kernel, TREES[:1], TREES))
    assert_single(*both(kernel, TREES, TREES[:9]))


def test_every_route_with_shared_points_and_a_long_set(every_route):
    pool = RNG.rand(400, 5) / 4
    sets = [pool[np.append(RNG.randint(400, size=4), RNG.randint(6, size=2))] for _ in range(70)]
    sets[3] = pool[:300]
    expected = literal_sum(sets, sets, 0.2, 3)
    norms = np.sqrt(expected.diagonal())
    for dtype, tolerance in ("float64", 1e-12), ("float32", 1e-5):
        for columns in slice(None), slice(3, 4):
            given = None if columns.stop is None else sets[columns]
            found = ktesn.set_gram(sets, given, epsilon=0.2, normalize=True, dtype=dtype)
            assert_close(found, (expected / np.outer(norms, norms))[:, columns], tolerance)


@pytest.mark.parametrize("offset", [0, 0.3, 1e6])
@pytest.mark.parametrize("epsilon", [0.1, 0.37, 1e-7])
def test_equal_points_weigh_exactly_epsilon(offset, epsilon):
    point = offset + RNG.rand(1, 10)
    found = ktesn.set_gram([point], [point.copy()], epsilon=epsilon, dtype="float32")
    assert found == np.float32(epsilon)


@pytest.mark.parametrize("n_nodes", [250, 4000])
@pytest.mark.parametrize("options", [{"input_scaling": 1e-4}, {"epsilon": 0, "idf": True}])
def test_a_huge_tree_of_nearly_equal_terms(n_nodes, options):
    trees = chain(n_nodes) + chain(n_nodes - 7) + random_forest(9)
    assert_single(*both(KTESN(**options), trees))


@pytest.mark.parametrize("scale", [1e-30, 1e30])
@pytest.mark.parametrize("kind", [np.asarray, csr_array])
def test_values_outside_the_range_are_normalised_first(scale, kind):
    trees = TREES.with_vectors(kind(TREES.vectors * scale))
    assert_single(*both(VectorKernel("linear", normalize=True), trees))


def test_a_value_too_large_is_refused():
    with pytest.raises(ValueError, match="too large for float32"):
        ktesn.gram(TREES, epsilon=1e50, dtype="float32")


@pytest.mark.parametrize("dtype", ["float16", int, None, "fast", ">f4"])
def test_other_dtypes_are_refused(dtype):
    with pytest.raises(ValueError, match="dtype must be"):
        ktesn.gram(["(a)"], dtype=dtype)


def test_out_must_have_the_dtype():
    out = np.empty((150, 150), np.float32)
    assert ktesn.gram(TREES, out=out, dtype=np.float32) is out
    with pytest.raises(ValueError, match='pass dtype="float32"'):
        ktesn.gram(TREES, out=out)


def test_a_fitted_kernel_and_its_sums_keep_the_dtype():
    kernel = KTESN(dtype="float32")
    for each in kernel, 2 * kernel + kernel:
        found = each.fit_transform(TREES), each.transform(TREES[:3]), each.diagonal(TREES)
        assert {values.dtype.name for values in found} == {"float32"}


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("name", sorted(KERNELS.keys() - {"paper"}))
def test_no_normalised_value_passes_one(name, dtype):
    trees = TREES + TREES.with_vectors(-3 * TREES.vectors)
    kernel = clone(KERNELS[name]).set_params(normalize=True, dtype=dtype)
    assert np.abs(kernel(trees[:200], trees)).max() == np.abs(kernel(trees)).max() == 1


def test_an_indefinite_kernel_keeps_a_true_value_above_one():
    sets = [np.zeros((1, 8)), np.vstack([np.eye(8), -np.eye(8)]) * 0.71]
    found = ktesn.set_gram(sets, epsilon=1, exponent=1, normalize=True)
    assert found[0, 1] == pytest.approx(4 * 0.29)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_flushed_subnormals_change_no_value(every_route, dtype):
    expected = ktesn.gram(TREES, dtype=dtype)
    with subnormals_flushed():
        assert_close(ktesn.gram(TREES, dtype=dtype), expected, 1e-30)
