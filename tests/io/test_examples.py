"""Examples of several trees, and kernels on their views."""

import pickle

import numpy as np
import pandas as pd
import pytest
import zarr
from reference import assert_close, classified, random_forest
from sklearn.model_selection import cross_val_score, train_test_split

import ktesn
from ktesn import KTESN, Examples, TreeSVC

SECOND, Y = classified(40)
FIRST = random_forest(40, 5, 4, seed=1)
PAIRS = Examples({"q": FIRST, "a": SECOND}, targets=Y, group_ids=np.arange(40) // 4)
FRAME = pd.DataFrame({name: list(map(str, trees)) for name, trees in PAIRS.views.items()})
EXACT, GRADED = KTESN(depth=1, epsilon=0, normalize=True), KTESN(epsilon=1, idf=True)
KERNEL = EXACT.on("q") * GRADED.on("a") + 0.5 * EXACT.on("a")


def test_it_is_indexed_and_split_like_a_forest():
    train, test = train_test_split(PAIRS, test_size=10, shuffle=False)
    assert (train + test, test["a"]) == (PAIRS, SECOND[30:])
    assert (test.targets.tolist(), test.group_ids[0]) == (Y[30:].tolist(), 7)
    assert PAIRS[-1] == list(PAIRS)[39] == {"q": FIRST[39], "a": SECOND[39]}
    assert PAIRS[[]].shape == (0,)
    assert Examples(FRAME) == PAIRS == pickle.loads(pickle.dumps(PAIRS))


def test_every_route_gives_the_kernels_of_the_views(tmp_path):
    expected = EXACT(FIRST) * GRADED(SECOND) + 0.5 * EXACT(SECOND)
    assert_close(KERNEL(PAIRS), expected)
    assert_close(KERNEL(FRAME[:5], FRAME), expected[:5])
    assert_close(KERNEL.diagonal(PAIRS), np.diag(expected))
    out = zarr.create_array({}, shape=(40, 40), chunks=(16, 16), dtype="f8")
    assert_close(KERNEL(PAIRS, out=out)[:], expected)
    lazy = ktesn.dask_gram(PAIRS, kernel=KERNEL, chunks=16)
    assert_close(lazy.compute(scheduler="synchronous"), expected)
    found = ktesn.nearest(PAIRS[:9], PAIRS, 2, kernel=KERNEL)
    assert_close(found.scores, -np.sort(-expected[:9])[:, :2], 1e-11)
    ktesn.save((1 * KERNEL).fit(PAIRS), tmp_path / "kernel")
    assert_close(ktesn.load(tmp_path / "kernel").transform(FRAME[["a", "q"]]), expected)


def test_the_default_kernel_adds_the_views_and_hashes_them_apart():
    rows = ktesn.TreeHasher().fit_transform(PAIRS)
    first, second = (ktesn.default_kernel(view)(view) for view in (FIRST, SECOND))
    assert_close((rows @ rows.T).toarray(), (first + second) / 2)
    assert cross_val_score(TreeSVC(), FRAME, Y, cv=2).mean() > 0.6


def test_explanations_say_which_view():
    kernel = (1 * KERNEL).fit(PAIRS)
    found = kernel.explain(PAIRS[0], PAIRS[0])
    assert {match.view for match in found} == {"q", "a"}
    assert sum(match.weight for match in found) == pytest.approx(kernel(PAIRS[:1])[0, 0])
    model, example = TreeSVC(EXACT.on("a") + 0 * EXACT.on("q")).fit(PAIRS), PAIRS[3]
    scores = model.node_scores(example)
    assert_close(
        scores[example["q"].size :], TreeSVC(EXACT).fit(SECOND, Y).node_scores(SECOND[3]), 1e-2
    )
    assert abs(scores[: example["q"].size]).max() < 1e-9


def test_a_kernel_keeps_and_needs_only_its_views():
    kernel = EXACT.on("a").fit(PAIRS)
    assert (list(kernel.trees_.views), kernel.trees_.targets) == (["a"], None)
    assert_close(kernel.transform(FRAME[["a"]]), kernel.transform(PAIRS))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Examples({"q": FIRST, "a": SECOND[:3]}), "'q' has 40, 'a' has 3"),
        (lambda: Examples({"q": ["(a"]}), "view 'q'"),
        (lambda: Examples([FIRST, SECOND]), "named forests"),
        (lambda: EXACT.on("z")(PAIRS), "lack the view 'z'"),
        (lambda: TreeSVC(KERNEL).fit(PAIRS).predict(Examples({"q": FIRST})), "'a'"),
        (lambda: TreeSVC(KERNEL).fit(PAIRS).predict(FIRST), "Examples"),
        (lambda: KERNEL(FIRST), "plain forest"),
        (lambda: (EXACT + EXACT.on("q"))(PAIRS), r"kernel.on\('q'\)"),
        (lambda: TreeSVC().fit(SECOND, Y).predict(PAIRS), "views"),
        (lambda: ktesn.gram(PAIRS), "views"),
        (lambda: ktesn.gram(PAIRS, FIRST), "views"),
        (lambda: ktesn.nearest(PAIRS, FIRST), "views"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
