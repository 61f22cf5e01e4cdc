"""LK against q-grams listed one by one."""

from collections import Counter
from itertools import combinations, product
from math import prod

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from small_trees import forests, random_trees

import ktesn
from ktesn.baselines import LinkageKernel, linkage
from ktesn.baselines.similarity import bonds_alike, residues_alike

LABELS = ["Gal(b1-4)", "GalNAc(b1-3)", "Man(a1-3)", "Gal(a1-6)"]


def connected(tree):
    """Every connected subtree at the root, as its (degree, position, label) in preorder."""
    label, children = tree
    for count in range(len(children) + 1):
        for some in combinations(children, count):
            for parts in product(*map(connected, some)):
                ordered = sorted(parts, key=lambda part: list(zip(*part, strict=True)))
                yield sum(ordered, ((count, label[-2], label),))


def grams(tree, q, depth=0):
    for gram in connected(tree):
        if len(gram) == q:
            shape, _, labels = zip(*gram, strict=True)
            residues, bonds = zip(*(label[:-1].split("(") for label in labels), strict=True)
            yield depth, shape, residues, bonds[1:]
    for child in tree[1]:
        yield from grams(child, q, depth + 1)


def alike(a, b):
    if a[1] != b[1]:
        return 0
    parts = *map(residues_alike, a[2], b[2]), *map(bonds_alike, a[3], b[3])
    return 0.3 ** abs(a[0] - b[0]) * prod(parts)


@given(forests(LABELS), forests(LABELS), st.integers(1, 5))
def test_equals_the_formula(test, train, q):
    known = {gram for tree in train for gram in grams(tree, q)}
    rows, columns = (
        np.array([[sum(alike(k, gram) for gram in grams(t, q)) for k in known] for t in side])
        for side in (test, train)
    )
    assert_allclose(LinkageKernel(q, 0.3).fit(train).transform(test), rows @ columns.T, rtol=1e-12)


def test_with_no_similarities_it_counts_equal_q_grams(monkeypatch):
    monkeypatch.setattr(linkage, "PIECE_ENTRIES", 500)
    trees = random_trees(40, labels=LABELS)
    counts = [Counter(grams(tree, 3)) for tree in trees]
    expected = [[sum(u[gram] * v[gram] for gram in u) for v in counts] for u in counts]
    assert LinkageKernel(3, 0, {}, {})(trees).tolist() == expected


def test_the_order_of_branches_does_not_count():
    branches = [("Gal(b1-4)", [("Man(a1-3)", [])]), ("Fuc(a1-3)", []), ("Gal(a1-3)", [])]
    gram = LinkageKernel(4)([("Glc", branches), ("Glc", branches[::-1])])
    assert gram.min() == gram.max() > 0


def test_default_similarities():
    others = "Glc", "GlcNAc", "D-GlcA", "Gal", "x"
    assert [residues_alike("Glc", other) for other in others] == [1, 0.5, 0.5, 0, 0]
    others = "b1-4", "a1-4", "b1-3", "a2-6"
    assert [bonds_alike("b1-4", other) for other in others] == [1, 0.5, 0.5, 0]


def test_given_similarities():
    known, new = [("Glc", [("Gal(b1-4)", [])])], [("Man", [("Gal(b1-3)", [])])]
    by_mapping = LinkageKernel(2, 1, {("Glc", "Man"): 0.25}, {("b1-3", "b1-4"): 0.75})
    assert by_mapping(new, known).item() == 0.25 * 0.75
    bonds = {"b1-3": 0.75, "b1-4": 1}  # the root's lack of a bond is never asked about
    by_function = LinkageKernel(2, 1, {("Man", "Glc"): 0.25}, lambda a, b: bonds[a] * bonds[b])
    assert by_function(new, known).item() == 0.25 * 0.75


def test_too_many_q_grams_are_refused(monkeypatch):
    with pytest.raises(ValueError, match="1,000 children"):
        LinkageKernel().fit([("a", [(str(leaf), []) for leaf in range(1000)])])
    with pytest.raises(ValueError, match="3,000 distinct residues"):
        LinkageKernel().fit([(str(leaf), []) for leaf in range(3000)])
    monkeypatch.setattr(linkage, "MAX_GRAMS", 10)
    with pytest.raises(ValueError, match="distinct q-grams"):
        LinkageKernel().fit(random_trees(30))


def test_reads_the_labels_of_the_glycan_formats():
    first, second = ktesn.parse("Gal(b1-4)GlcNAc\nGal(b1-3)Glc", format="iupac")
    assert LinkageKernel(2)([second], [first]).item() == 0.5 * 0.5
