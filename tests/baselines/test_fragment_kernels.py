"""ST, SST and PT against their fragments written out, and against other programs' values."""

from collections import Counter
from itertools import combinations, product
from math import comb, prod
from threading import Thread

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from small_trees import forests, nodes, random_trees

import ktesn
from ktesn._utils import memory
from ktesn._utils.workers import Workers
from ktesn.baselines import (
    PartialTreeKernel,
    SubsetTreeKernel,
    SubtreeKernel,
    fragments,
    matching,
)

DECAY, MU = 0.7, 0.6


def complete_fragments(tree):
    """(fragment, weight) for each fragment rooted here; a pair weighs the product."""
    if tree[1]:
        yield tree, DECAY ** (sum(bool(node[1]) for node in nodes(tree)) / 2)


def subset_fragments(tree):
    label, children = tree
    if children:
        options = [[((child[0], ()), 1), *subset_fragments(child)] for child in children]
        for chosen in product(*options):
            parts, weights = zip(*chosen, strict=True)
            yield (label, parts), DECAY**0.5 * prod(weights)


def partial_fragments(tree):
    label, children = tree
    yield (label, ()), MU**0.5 * DECAY
    for length in range(1, len(children) + 1):
        for places in combinations(range(len(children)), length):
            skipped = places[-1] - places[0] + 1 - length
            for chosen in product(*(partial_fragments(children[place]) for place in places)):
                parts, weights = zip(*chosen, strict=True)
                yield (label, parts), MU**0.5 * DECAY**skipped * prod(weights)


def enumerated(rows, columns, rooted, leaves=False):
    def vector(tree):
        weights = Counter()
        for node in nodes(tree):
            for fragment, weight in rooted(node):
                weights[fragment] += weight
            if leaves and not node[1]:
                weights[node] += DECAY**0.5
        return weights

    down, across = [vector(tree) for tree in rows], [vector(tree) for tree in columns]
    return np.array([[sum(u[key] * v[key] for key in u) for v in across] for u in down])


CASES = {
    "st": (SubtreeKernel(DECAY), complete_fragments, False),
    "st-leaves": (SubtreeKernel(DECAY, True), complete_fragments, True),
    "sst": (SubsetTreeKernel(DECAY), subset_fragments, False),
    "sst-leaves": (SubsetTreeKernel(DECAY, True), subset_fragments, True),
    "pt": (PartialTreeKernel(DECAY, MU), partial_fragments, False),
}
each_case = pytest.mark.parametrize(("kernel", "rooted", "leaves"), CASES.values(), ids=CASES)


@each_case
@given(forests(), forests())
def test_equals_enumeration(kernel, rooted, leaves, rows, columns):
    assert_allclose(kernel(rows, columns), enumerated(rows, columns, rooted, leaves), rtol=1e-12)
    square = enumerated(rows, rows, rooted, leaves)
    assert_allclose(kernel(rows), square, rtol=1e-12)
    assert_allclose(kernel.diagonal(rows), square.diagonal(), rtol=1e-12)


@each_case
@pytest.mark.parametrize(("n_trees", "n_subtrees"), [(512, 2**14), (7, 2**14), (512, 20)])
def test_blocks_change_nothing(kernel, rooted, leaves, n_trees, n_subtrees, monkeypatch):
    monkeypatch.setattr(matching, "BLOCK_TREES", n_trees)
    monkeypatch.setattr(matching, "BLOCK_SUBTREES", n_subtrees)
    trees = random_trees(80, labels="abc", most_nodes=7)
    expected = enumerated(trees, trees, rooted, leaves)
    assert_allclose(kernel(trees), expected, rtol=1e-12)
    assert_allclose(kernel.diagonal(trees), expected.diagonal(), rtol=1e-12)


@given(forests(), st.floats(0.1, 5))
def test_terminal_factor_follows_the_recurrence(trees, factor):
    def delta(a, b):
        if a[0] != b[0]:
            return 0
        if not a[1] or not b[1]:
            return MU * DECAY**2 * factor
        return MU * DECAY**2 + MU * sum(
            DECAY ** (i[-1] - i[0] + j[-1] - j[0] + 2 - 2 * length)
            * prod(delta(a[1][x], b[1][y]) for x, y in zip(i, j, strict=True))
            for length in range(1, len(a[1]) + 1)
            for i in combinations(range(len(a[1])), length)
            for j in combinations(range(len(b[1])), length)
        )

    expected = [
        [sum(delta(a, b) for a in nodes(s) for b in nodes(t)) for t in trees] for s in trees
    ]
    assert_allclose(PartialTreeKernel(DECAY, MU, factor)(trees), expected, rtol=1e-12)


def test_subtree_kernel_survives_colliding_hashes(monkeypatch):
    monkeypatch.setattr(fragments, "hash", lambda _: 0, raising=False)
    trees = random_trees(60, labels="ab")
    expected = enumerated(trees, trees, complete_fragments)
    assert_allclose(SubtreeKernel(DECAY)(trees), expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("kernel", "values"),
    [
        (SubtreeKernel(0.5), [1.125, 0.5]),
        (SubsetTreeKernel(0.5), [2.125, 1.25]),
        (SubsetTreeKernel(0.5, True), [3.125, 1.75]),
        (PartialTreeKernel(0.5, 0.25), [0.38433837890625, 0.302001953125]),
    ],
)
def test_svm_light_tk_values(kernel, values):
    assert kernel(["(S (A a)(B b))", "(S (A a)(B c))"])[0].tolist() == values


@pytest.mark.parametrize(
    ("kernel", "file", "accuracy"),
    [
        (SubsetTreeKernel(0.4, True, normalize=True), "sstk_scores.txt", 0.914),
        (PartialTreeKernel(0.4, 0.4, 5, normalize=True), "ptk_scores.txt", 0.910),
    ],
    ids=["sst", "pt"],
)
def test_kelp_values_and_accuracy(kernel, file, accuracy, data):
    names = "train_5500.coarse.klp.gz", "TREC_10.coarse.klp.gz"
    train, test = (ktesn.read(data / "trec" / name, view="grct") for name in names)
    assert_allclose(kernel(test).diagonal(1), np.loadtxt(data / "trec" / file), rtol=1e-5)
    model = ktesn.TreeSVC(kernel, C=3, multi_class="ovr").fit(train)
    assert model.score(test, test.targets) == pytest.approx(accuracy, abs=0.01)


def chain(labels):
    return ktesn.Forest(labels, range(len(labels)), [1] * (len(labels) - 1) + [0])


def star(labels):
    return ktesn.Forest(
        ["root", *labels], range(len(labels) + 1), [len(labels)] + [0] * len(labels)
    )


def test_deep_chains():
    n = 30_000
    assert SubtreeKernel(1)(chain(["a"] * n)).item() == n - 1
    distinct = chain([str(label) for label in range(n)])
    assert SubsetTreeKernel(1)(distinct).item() == comb(n, 2)
    assert PartialTreeKernel(1, 1)(distinct).item() == comb(n + 1, 2)


def test_rows_of_a_chain_do_not_pile_up(monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 2**26)
    n = 4000  # all of Δ would take 128 MB
    paths = sum((n - length) ** 2 for length in range(n))
    assert PartialTreeKernel(1, 1)(chain(["a"] * n)).item() == paths


def test_wide_nodes():
    assert SubsetTreeKernel(0.5, True)(star(["x"] * 100_000)).item() == 0.5 * (100_000**2 + 1)
    subsequences = comb(800, 400)  # Σ C(n, p)² over all lengths p
    value = PartialTreeKernel(1, 1)(star(["x"] * 400)).item()
    assert value == pytest.approx(subsequences + 400**2, rel=1e-12)


def test_a_running_tile_heeds_the_stop_flag():
    """Ctrl-C sets the flag. Left alone, this one pair of nodes would take an hour."""
    wide = star(["x"] * 1_000_000)
    with Workers() as workers:
        (block,) = PartialTreeKernel(0.1, 0.1).fit(wide).pack(wide, workers).blocks
        thread = Thread(target=block.tile, args=(block, 0, 1, workers.stop), daemon=True)
        thread.start()
        thread.join(0.2)
        assert thread.is_alive()
    thread.join(30)
    assert not thread.is_alive()


def test_rows_that_cannot_fit_are_refused(monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 2**26)
    wide = [("root", [("a", [(str(leaf), [])]) for leaf in range(4000)])]
    for compute in PartialTreeKernel(), PartialTreeKernel().diagonal:
        with pytest.raises(MemoryError, match=r"0\.128 GB"):
            compute(wide)


@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize(
    "kernel", [SubtreeKernel(2), SubsetTreeKernel(1), PartialTreeKernel(1, 1)], ids=repr
)
def test_overflow_is_an_error(kernel, normalize):
    trees = ["(a (b))", "(r " + "(a (b))" * 1100 + ")"]
    kernel = type(kernel)(**kernel.get_params() | {"normalize": normalize})
    for compute in kernel, kernel.diagonal:
        with pytest.raises(ValueError, match=r"overflows.*lower decay"):
            compute(trees)


def test_a_zero_self_kernel_normalises_to_zero():
    assert SubsetTreeKernel(normalize=True)(["(x)", "(x (y))"]).tolist() == [[0, 0], [0, 1]]


def test_labels_that_join_to_one_text_stay_apart():
    rows, columns = [("a", [("b c", [])])], [("a", [("b", []), ("c", [])]), ("a b", [("c", [])])]
    assert not SubsetTreeKernel()(rows, columns).any()
