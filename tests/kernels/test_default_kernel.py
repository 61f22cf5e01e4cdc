"""What `default_kernel` makes of each kind of data, judged by its matrices."""

import numpy as np
import pytest
from profiles import measured
from reference import assert_close, random_forest
from scipy.sparse import csr_array

import ktesn
from ktesn import KTESN, Examples, PairKernel, ProfileKernel, VectorKernel, default_kernel

RNG = np.random.RandomState(0)
TREES = random_forest(20, 9, 4).relabel(lambda label: f"{'ab'[int(label) % 2]}:{label}")
OTHERS = random_forest(20, 6, 3, seed=1)
LEAVES = ktesn.parse("(a)\n(b)\n(a)")
DATA = {
    "labels": TREES,
    "one-node trees": LEAVES,
    "one tree": LEAVES[:1],
    "measurements": measured(20),
    "measured one-node trees": LEAVES.with_measurements({"x": [1, 2, np.nan]}),
    "features": TREES.with_features(RNG.randn(len(TREES.labels), 3)),
    "dense vectors": TREES.with_vectors(RNG.randn(20, 4)),
    "sparse vectors": TREES.with_vectors(csr_array(np.eye(20)[:, :15])),
    "two views": Examples({"q": TREES, "a": OTHERS}),
    "pairs of one-node trees": Examples({"q": LEAVES, "a": LEAVES[[1, 1, 0]]}),
    "three views": Examples({"q": TREES, "a": OTHERS, "c": OTHERS[::-1]}),
}


def matrix(trees, **parameters):
    return default_kernel(trees, **parameters)(trees)


def assert_mixes(found, *parts):
    """The matrix is a weighted mean of these matrices, in which each of them counts."""
    table = np.column_stack([part.ravel() for part in parts])
    weights = np.linalg.lstsq(table, found.ravel(), rcond=None)[0]
    assert_close(table @ weights, found.ravel(), 1e-9)
    assert weights.min() > 1e-3
    assert weights.sum() == pytest.approx(1)


@pytest.mark.parametrize("name", DATA)
def test_it_is_a_kernel_with_ones_on_its_diagonal(name):
    trees = DATA[name]
    kernel = default_kernel(trees)
    gram = kernel.fit_transform(trees)
    assert gram.diagonal().tolist() == kernel.diagonal(trees).tolist() == [1] * len(trees)
    assert np.linalg.eigvalsh(gram)[0] > -1e-9
    assert_close(kernel.transform(trees[-1:]), gram[-1:], 1e-9)


@pytest.mark.parametrize("given", [{}, {"depth": 1}, {"counts": "sqrt"}], ids=str)
def test_on_labels_it_is_the_mean_of_four_kinds_of_pattern(given):
    common = {"epsilon": 0, "depth": 2, "counts": "binary", "idf": True, "normalize": True} | given
    kinds = [
        {"depth": 0},
        {"min_depth": 1},
        {"min_depth": 1, "along": "preorder"},
        {"min_depth": 1, "first_word": True, "ordered": True},
    ]
    expected = np.mean([KTESN(**common | kind)(TREES) for kind in kinds], axis=0)
    assert_close(matrix(TREES, **given), expected)


@pytest.mark.parametrize(
    ("format", "text", "reads_order"),
    [
        ("bracket", "(r (a) (b))\n(r (b) (a))", True),
        ("curly", "{r{a}{b}}\n{r{b}{a}}", True),
        ("newick", "((a,b),c);\n(c,(b,a));", False),
        ("newick", "((a:1,b:2):3,c:4);\n(c:4,(b:2,a:1):3);\n(a:2,b:9);", False),
        ("jsonl", '{"a": "x", "b": "y"}\n{"b": "y", "a": "x"}', False),
    ],
)
def test_it_reads_order_only_where_the_format_has_one(format, text, reads_order):
    trees = ktesn.parse(text, format)
    assert (matrix(trees)[0, 1] < 1 - 1e-9) == reads_order
    assert matrix(trees, ordered=False)[0, 1] == pytest.approx(1)


def test_measurements_add_a_profile():
    trees = DATA["measurements"]
    assert_mixes(matrix(trees), matrix(trees.replace(measurements=None)), ProfileKernel()(trees))


def test_features_add_graded_matches():
    trees = DATA["features"]
    graded = KTESN(depth=2, epsilon=None, counts="sqrt", normalize=True)
    assert_mixes(matrix(trees), matrix(TREES), graded(trees))


def test_vectors_add_a_kernel_on_them():
    trees = DATA["dense vectors"]
    assert_mixes(matrix(trees), matrix(TREES), VectorKernel("rbf")(trees))
    trees = TREES.with_vectors(csr_array(RNG.rand(20, 4)))
    assert_mixes(matrix(trees), matrix(TREES), VectorKernel(normalize=True)(trees))


def test_views_count_alike_and_two_add_a_pair_kernel():
    three, two = DATA["three views"], DATA["two views"]
    assert_close(matrix(three), np.mean([matrix(view) for view in three.views.values()], axis=0))
    assert_mixes(matrix(two), matrix(TREES), matrix(OTHERS), PairKernel(normalize=True)(two))


def test_the_tools_start_from_it():
    expected = matrix(TREES)
    assert_close(ktesn.TreeSVC().fit(TREES, np.arange(20) % 2).kernel_(TREES), expected)
    hashed = ktesn.TreeHasher().fit_transform(TREES)
    assert_close((hashed @ hashed.T).toarray(), expected)
    features = ktesn.TreeNystroem(n_components=20).fit_transform(TREES)
    assert_close(features @ features.T, expected, 1e-8)
    assert_close(ktesn.nearest(TREES, TREES, 3).scores, -np.sort(-expected)[:, :3], 1e-9)


def test_an_unknown_parameter_is_named():
    with pytest.raises(TypeError, match="dept"):
        default_kernel(TREES, dept=1)
