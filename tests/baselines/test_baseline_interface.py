"""What holds for all six kernels."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import loaded_with, sent_like_dask
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC
from small_trees import random_trees

import ktesn
from ktesn import baselines
from ktesn._utils.workers import Workers
from ktesn.cli import main

BY_NAME = {
    "st": baselines.SubtreeKernel,
    "sst": baselines.SubsetTreeKernel,
    "pt": baselines.PartialTreeKernel,
    "som": baselines.SOMKernel,
    "gtm": baselines.GTMKernel,
    "lk": baselines.LinkageKernel,
}
SMALL = {
    "som": {"width": 8, "height": 6, "n_epochs": 4},
    "gtm": {"width": 4, "height": 3, "epsilon": 0.3, "n_epochs": 4},
}
TRAIN = ktesn.as_forest(random_trees(70))
TEST = ktesn.as_forest(random_trees(12, seed=1, labels="dcbz", most_nodes=14))
CLASSES = np.array([tree.label in "ab" for tree in TRAIN])


def small(name, **options):
    return BY_NAME[name](**SMALL.get(name, {}) | options)


@pytest.fixture(params=BY_NAME)
def kernel(request):
    return small(request.param)


def test_every_kernel_has_a_name():
    assert sorted(each.__name__ for each in BY_NAME.values()) == baselines.__all__


def test_parameters_are_documented(kernel):
    assert all(f"\n{name} : " in type(kernel).__doc__ for name in kernel.get_params())


def test_routes_agree(kernel):
    unfitted = kernel(TEST, TRAIN)
    gram = kernel.fit_transform(TRAIN)
    assert gram.flags.c_contiguous and gram.any()
    assert_array_equal(gram, gram.T)
    assert_allclose(kernel.diagonal(TRAIN), gram.diagonal(), rtol=1e-12)
    assert_array_equal(kernel.transform(TEST), unfitted)
    assert_allclose(kernel(TRAIN, TEST), unfitted.T, atol=1e-11)


def test_normalising(kernel):
    plain = kernel(TRAIN)
    roots = np.sqrt(np.outer(plain.diagonal(), plain.diagonal()))
    gram = kernel.set_params(normalize=True)(TRAIN)
    assert_allclose(gram, plain / np.where(roots > 0, roots, 1), atol=1e-12)
    assert_array_equal(gram.diagonal(), plain.diagonal() > 0)


def test_a_value_does_not_depend_on_its_batch(kernel):
    kernel.fit(TRAIN)
    alone = [kernel.transform([str(tree)])[0] for tree in TEST]
    assert_allclose(alone, kernel.transform(TEST), atol=1e-11)


def test_threads_change_no_bit(kernel, monkeypatch):
    monkeypatch.setattr(Workers, "TASK_COST", 1e4)
    trees = ktesn.as_forest(random_trees(1200, labels="abc"))
    one = kernel.set_params(n_jobs=1, normalize=True).fit_transform(trees)
    assert_array_equal(kernel.set_params(n_jobs=3).fit_transform(trees), one)
    assert_array_equal(one, one.T)
    with ThreadPoolExecutor(3) as pool:
        for gram in pool.map(kernel.transform, [trees[:50]] * 3):
            assert_allclose(gram, one[:50], atol=1e-11)


def test_pickles(kernel):
    expected = kernel.fit(TRAIN).transform(TEST)
    assert_array_equal(pickle.loads(pickle.dumps(kernel)).transform(TEST), expected)
    assert_array_equal(sent_like_dask(kernel).transform(TEST), expected)


def test_the_soms_arrays_are_aligned_after_a_transfer():
    grid = sent_like_dask(small("som").fit(TRAIN)).map_
    assert grid.codebook.flags.aligned
    assert grid.cell_inputs.flags.aligned


def test_no_trees_and_single_nodes(kernel):
    assert kernel([], []).shape == (0, 0)
    assert kernel(TRAIN, []).shape == (len(TRAIN), 0)
    kernel.set_params(normalize=True).fit(["(x)"])
    assert kernel.transform([]).shape == (0, 1)
    assert kernel.diagonal([]).shape == (0,)
    assert np.isfinite(kernel.transform(["(x)", "(y (x) (z (x)))"])).all()


def test_depth_is_no_limit(kernel):
    deep = ktesn.parse("(a (b) " * 1500 + "(c)" + ")" * 1500)
    assert 0 < kernel.fit(TRAIN).diagonal(deep).item() < np.inf


def test_features_are_refused(kernel):
    featured = TRAIN.with_features(np.ones(len(TRAIN.labels)))
    fitted = clone(kernel).fit(TRAIN)
    for use in kernel, kernel.fit, fitted.transform, fitted.diagonal:
        with pytest.raises(ValueError, match="features"):
            use(featured)


@pytest.mark.parametrize("bad", [-1, float("nan"), "many", [1]])
def test_bad_parameters_are_named(kernel, bad):
    for name in kernel.get_params().keys() - {"n_jobs", "progress"}:
        with pytest.raises(ValueError, match=name):
            clone(kernel).set_params(**{name: bad}).fit(TRAIN)


@pytest.mark.parametrize("name", ["som", "gtm"])
def test_seeds(name):
    first, again, other = (small(name, random_state=seed)(TRAIN) for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert not np.allclose(first, other)
    assert small(name, random_state=None).fit_transform(TRAIN).any()


def test_in_a_classifier(kernel):
    kernel.set_params(normalize=True)
    model = ktesn.TreeSVC(kernel, C=1, tol=1e-8).fit(TRAIN, CLASSES)
    plain = SVC(kernel="precomputed", tol=1e-8).fit(kernel.fit_transform(TRAIN), CLASSES)
    expected = plain.decision_function(kernel.transform(TEST))
    assert_allclose(model.decision_function(TEST), expected, atol=1e-4)


def test_in_a_search(kernel):
    model, grid = ktesn.TreeSVC(kernel, tol=1e-8), {"kernel__normalize": [True], "C": [3]}
    search = ktesn.GramSearchCV(model, grid, cv=3).fit(TRAIN, CLASSES)
    gram = kernel.set_params(normalize=True)(TRAIN)
    scores = cross_val_score(SVC(kernel="precomputed", C=3, tol=1e-8), gram, CLASSES, cv=3)
    assert search.best_score_ == pytest.approx(scores.mean())


def test_in_a_model_file(kernel, tmp_path):
    model = ktesn.TreeSVC(kernel).fit(TRAIN, CLASSES)
    ktesn.save(model, tmp_path / "model")
    loaded = ktesn.load(tmp_path / "model")
    assert_array_equal(loaded.decision_function(TEST), model.decision_function(TEST))


def test_similarities_in_a_model_file(tmp_path):
    kernel = small("lk", residue_similarity={("a", "z"): 0.5}).fit(TRAIN)
    ktesn.save(kernel, tmp_path / "model")
    assert_array_equal(ktesn.load(tmp_path / "model").transform(TEST), kernel.transform(TEST))


def test_in_nystroem_features(kernel):
    if isinstance(kernel, baselines.GTMKernel):
        kernel.set_params(epsilon=1e-6)  # a wider ball need not be positive definite
    kernel.set_params(normalize=True)
    features = ktesn.TreeNystroem(kernel, len(TRAIN)).fit_transform(TRAIN)
    assert_allclose(features @ features.T, kernel(TRAIN), atol=1e-6)


def test_in_a_search_for_the_nearest(kernel):
    _, scores = ktesn.nearest(TEST, TRAIN, k=3, kernel=kernel)
    assert_allclose(scores, -np.sort(-kernel(TEST, TRAIN))[:, :3], atol=1e-9)


def test_on_dask(kernel):
    pytest.importorskip("dask.array")
    lazy = ktesn.dask_gram(TRAIN, kernel=kernel, chunks=25)
    assert_allclose(lazy.compute(), kernel(TRAIN), atol=1e-11)


@pytest.mark.parametrize("name", BY_NAME)
def test_in_the_commands(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows = [f"{tree},{target}" for tree, target in zip(TRAIN, CLASSES, strict=True)]
    (tmp_path / "trees.csv").write_text("\n".join(["tree,target", *rows]))
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in SMALL.get(name, {}).items()]
    flags, kernel = ["--kernel", name, *flags], small(name)

    assert not main(["gram", "trees.csv", "-o", "gram.npy", *flags])
    assert_array_equal(np.load("gram.npy"), kernel(TRAIN))
    assert not main(["train", "trees.csv", "-o", "model", "--no-search", *flags])
    capsys.readouterr()
    assert not main(["predict", "model", "trees.csv"])
    predicted = [line.split(",")[1] for line in capsys.readouterr().out.splitlines()[1:]]
    model = ktesn.TreeSVC(kernel.set_params(normalize=True)).fit(TRAIN, CLASSES)
    assert predicted == model.predict(TRAIN).astype(str).tolist()


@pytest.mark.parametrize("name", ["som", "gtm", "lk"])
def test_edited_state_is_refused(name):
    kernel = small(name).fit(TRAIN)
    owner = kernel.map_ if name == "som" else kernel
    state = {field.name for field in fields(owner)} - {"trees_", "keys_", *kernel.get_params()}
    assert state
    loaded_with(owner)
    for field in state:
        value = getattr(owner, field)
        edits = [None, "text", -1, value + 1 if isinstance(value, int) else value[:-1]]
        if isinstance(value, np.ndarray):
            edits += [value * np.nan, -1 - value, value + 1e200, value[np.newaxis]]
        for edit in edits:
            with pytest.raises(ValueError):
                loaded_with(owner, **{field: edit})
