import pickle

import numpy as np
import pytest
from profiles import measured
from reference import loaded_with
from sklearn.base import clone

import ktesn
from ktesn import KTESN, Examples, PairKernel
from ktesn._utils.workers import Workers
from ktesn.baselines import SubsetTreeKernel
from ktesn.kernels.attribution import kernel_attributions

WORDS = [f"w{i}" for i in range(12)]
VECTORS = dict(zip(WORDS, np.random.default_rng(0).normal(size=(12, 5)), strict=True))
INNER = KTESN(depth=1, epsilon=0, counts="sqrt")


def sentences(count, seed):
    words = np.random.default_rng(seed).choice(WORDS, (count, 4))
    return ktesn.parse("\n".join("(S (N ({}) ({})) (V ({}) (N ({}))))".format(*w) for w in words))


def pairs(count, seed=0):
    """Each question stands in three pairs."""
    return Examples(
        {"q": sentences(count, seed)[np.arange(count) // 3], "a": sentences(count, ~seed % 99)}
    )


PAIRS, OTHERS = pairs(30), pairs(6, seed=1)
KERNELS = {
    "ordered": PairKernel(INNER),
    "symmetric": PairKernel(symmetric=True),
    "vectors": PairKernel(KTESN(depth=1, epsilon=0, label_vectors=VECTORS), True, normalize=True),
    "reservoir": PairKernel(KTESN()),
    "baseline": PairKernel(SubsetTreeKernel()),
}


def turned(examples):
    return Examples({"q": examples["a"], "a": examples["q"]})


def things(tree):
    """The labels of the inner nodes, those nodes with their children, and the leaves."""
    nodes = [tree.subtree(node) for node in range(tree.size)]
    inner = [node for node in nodes if node.children]
    productions = [(node.label, *sorted(c.label for c in node.children)) for node in inner]
    return [n.label for n in inner], productions, [n.label for n in nodes if not n.children]


def test_the_kernel_follows_its_formula():
    distinct = [things(tree) for tree in {*PAIRS["q"], *PAIRS["a"]}]

    def idf(kind, thing):
        return np.log((1 + len(distinct)) / (1 + sum(thing in each[kind] for each in distinct)))

    def side(tree, other):
        numbers = [np.log(tree.size)]
        for kind, (own, theirs) in enumerate(zip(things(tree), things(other), strict=True)):
            held, rare = np.array([[x in theirs, idf(kind, x)] for x in own]).T
            numbers += [held.mean(), held @ rare / (rare.sum() or 1)]
        marked = ktesn.as_forest([tree]).relabel(lambda x: "<shared>" if x in theirs else x)
        return [*numbers, np.sqrt(held @ rare), np.sqrt((1 - held) @ rare)], marked[0]

    expected, rows = 1, []
    for mine, theirs in ("qa", "aq"):
        numbers, marked = zip(*map(side, PAIRS[mine], PAIRS[theirs]), strict=True)
        expected *= (1 + ktesn.gram(marked, depth=1, epsilon=0, counts="sqrt", normalize=True)) / 2
        rows.append(numbers / np.maximum(np.std(numbers, axis=0), 0.05))
    rows = np.hstack(rows)
    expected *= np.exp(-0.25 * np.square(rows[:, np.newaxis] - rows).mean(axis=2))
    np.testing.assert_allclose(PairKernel(INNER)(PAIRS), expected)


@pytest.mark.parametrize("name", KERNELS)
def test_every_route_gives_the_same_valid_kernel(name, monkeypatch, tmp_path):
    kernel = clone(KERNELS[name])
    gram, across = kernel.fit_transform(PAIRS), kernel.transform(OTHERS)
    assert np.array_equal(gram, gram.T)
    assert np.linalg.eigvalsh(gram)[0] > -1e-9
    np.testing.assert_allclose(kernel.diagonal(PAIRS), gram.diagonal())
    np.testing.assert_allclose(kernel.transform(OTHERS[2:3]), across[2:3])
    assert kernel.transform(OTHERS[:0]).shape == (0, len(PAIRS))
    np.testing.assert_allclose(
        ktesn.nearest(OTHERS, PAIRS, 1, kernel=kernel)[1].T[0], across.max(1)
    )

    monkeypatch.setattr(Workers, "TASK_COST", 1)
    monkeypatch.setattr("ktesn.pairsum.dense.BLOCK_VECTORS", 7)
    ktesn.save(kernel, tmp_path / "pairs.ktesn")
    for copy in ktesn.load(tmp_path / "pairs.ktesn"), pickle.loads(pickle.dumps(kernel)):
        np.testing.assert_allclose(copy.set_params(n_jobs=3).transform(OTHERS), across)
    features = ktesn.TreeNystroem(kernel, len(PAIRS)).fit_transform(PAIRS)
    np.testing.assert_allclose(features @ features.T, gram, atol=1e-8)


def test_the_order_within_a_pair_counts_unless_it_is_symmetric():
    for symmetric in False, True:
        kernel = PairKernel(symmetric=symmetric).fit(PAIRS)
        assert np.allclose(kernel.transform(turned(OTHERS)), kernel.transform(OTHERS)) == symmetric
        reordered = Examples({"a": OTHERS["a"], "q": OTHERS["q"]})
        assert np.array_equal(kernel.transform(reordered), kernel.transform(OTHERS))


def test_a_tree_in_many_pairs_counts_in_each_as_it_does_alone():
    kernel = PairKernel().fit(PAIRS)
    repeated = Examples({"q": OTHERS["q"][[0] * 6], "a": OTHERS["a"]})
    alone = [kernel.transform(repeated[[pair]])[0] for pair in range(6)]
    np.testing.assert_allclose(kernel.transform(repeated), alone)


def test_vectors_tell_near_words_from_far_ones_that_training_never_saw():
    random = np.random.default_rng(0)
    meanings = random.normal(size=(80, 16))
    vectors = {
        f"{c}{i}": row + random.normal(0, 0.1, 16) for i, row in enumerate(meanings) for c in "ab"
    }
    y, words = np.arange(80) % 2, np.arange(80)
    sides = {"a": words, "b": (words + y) % 80}
    examples = Examples({c: [f"(S ({c}{i}))" for i in sides[c]] for c in sides})
    model = ktesn.TreeSVC(PairKernel(KTESN(depth=1, epsilon=0, label_vectors=vectors)))
    assert model.fit(examples[:60], y[:60]).score(examples[60:], y[60:]) == 1


@pytest.mark.parametrize("symmetric", [False, True])
def test_the_subtrees_of_each_view_account_for_all_but_the_overlaps(symmetric):
    kernel = PairKernel(INNER, symmetric, gamma=1e-12).fit(PAIRS)
    attributions, total = (
        list(kernel_attributions(kernel, OTHERS, np.eye(30))),
        np.full((6, 30), 0.25),
    )
    for each in attributions:
        np.add.at(total, each.owners, each.values)
    assert {each.view for each in attributions} == {"q", "a"}
    np.testing.assert_allclose(total, kernel.transform(OTHERS))
    matches = kernel.explain(OTHERS[:1], PAIRS[:1])
    assert sum(match.weight for match in matches) == pytest.approx(total[0, 0] - 0.25)


def test_an_inner_kernel_gets_the_measurements():
    examples = Examples({"a": measured(12), "b": measured(12, seed=1)})
    longer = examples["b"].with_measurements({"length": 9 * examples["b"].measurements["length"]})
    kernel = PairKernel(ktesn.ProfileKernel()).fit(examples)
    assert (kernel.transform(Examples({"a": examples["a"], "b": longer})).diagonal() < 0.99).all()


def test_what_is_no_pair_is_refused():
    kernel, three = PairKernel().fit(PAIRS), Examples({**PAIRS.views, "more": PAIRS["q"]})
    with pytest.raises(ValueError, match="plain forest"):
        kernel.transform(PAIRS["q"])
    with pytest.raises(ValueError, match="lack the view 'a'"):
        kernel.transform(Examples({"q": PAIRS["q"], "b": PAIRS["a"]}))
    with pytest.raises(ValueError, match="name two"):
        PairKernel().fit(three)
    assert np.array_equal(PairKernel(views=["q", "a"])(three), kernel(PAIRS))
    with pytest.raises(ValueError, match="spreads"):
        loaded_with(kernel.overlaps_, spreads=np.zeros((2, 1, 11)))


def test_the_views_may_carry_different_columns(tmp_path):
    first, second = PAIRS.views.values()
    numbers = np.random.RandomState(0).rand(len(first.labels))
    first = first.with_measurements({"x": numbers})
    plain = ktesn.Examples({"a": first, "b": second})
    first = first.with_features(numbers).with_vectors(np.ones((len(first), 2)))
    unlike = ktesn.Examples({"a": first, "b": second.with_vectors(np.ones((len(first), 3)))})
    ktesn.save(ktesn.PairKernel().fit(unlike), tmp_path / "kernel")
    found = ktesn.load(tmp_path / "kernel").transform(unlike)
    np.testing.assert_allclose(found, ktesn.PairKernel()(plain))
    with pytest.warns(UserWarning, match="lack the measurement 'x'"):
        ktesn.PairKernel(ktesn.KTESN(bins=2)).fit(plain).transform({"a": second, "b": second})
