"""Nodes as a dataset: what it takes, what it refuses, and how it is split."""

import pickle

import numpy as np
import pytest
from sklearn.model_selection import train_test_split

import ktesn
from ktesn import Nodes

FOREST = ktesn.parse("(a (b (c) (d)) (c))\n(x)\n(a (c) (b (d)))")


def test_a_mask_a_test_of_labels_and_places_name_the_same_nodes():
    mask = np.array(FOREST.symbols)[FOREST.labels] == "c"
    for at in mask, mask.tolist(), lambda label: label == "c", np.array([2, 4, 7], np.uint8):
        assert Nodes(FOREST, at).places.tolist() == [2, 4, 7]
    assert Nodes(FOREST, mask).tree_indices.tolist() == [0, 0, 2]
    assert len(Nodes(FOREST)) == 10
    assert len(Nodes(FOREST, [])) == 0


@pytest.mark.parametrize(
    ("at", "message"),
    [
        ([0, 10], "the place 10 is outside this forest of 10 nodes"),
        ([-1], "the place -1 is outside"),
        ([(0, 1), (4, 5)], "pair 1 has the place 4 in tree 0 and 5 in tree 1"),
        ([(0, 1, 2)], r"\(n,\) or \(n, 2\)"),
        ([0.0, 1.0], "as integers"),
        ([True, False], "10 booleans"),
        ([0, 1] * 5, "make it of booleans"),
    ],
)
def test_wrong_places_are_refused(at, message):
    with pytest.raises(ValueError, match=message):
        Nodes(FOREST, at)


def test_it_is_indexed_and_split_without_copying_its_forest():
    pairs = Nodes(FOREST, [(1, 4), (5, 5), (9, 7)], targets=["p", "q", "r"], names=list("uvw"))
    for key in slice(1, None), [1, 2], np.array([False, True, True]):
        assert pairs[key].places.tolist() == [[5, 5], [9, 7]]
        assert pairs[key].targets.tolist() == ["q", "r"]
        assert pairs[key].forest is FOREST
    assert pairs[-1].names.tolist() == ["w"]
    assert [each.places.tolist() for each in pairs] == [[[1, 4]], [[5, 5]], [[9, 7]]]
    train, test = train_test_split(pairs, test_size=1, shuffle=False)
    assert train + test == pairs != test + train
    assert pickle.loads(pickle.dumps(test)).targets.tolist() == ["r"]
    with pytest.raises(IndexError):
        pairs[3]
    with pytest.raises(ValueError, match="targets need 3 values"):
        pairs.with_targets([1, 2])


def test_joining_nodes_of_two_forests_moves_the_places():
    joined = Nodes(FOREST[:1], [1], targets=[0]) + Nodes(FOREST[2:], [2], targets=[1])
    assert joined == Nodes(FOREST, [1, 8])
    assert joined.targets.tolist() == [0, 1]
    with pytest.raises(ValueError, match="cannot be joined"):
        joined + Nodes(FOREST, [(0, 1)])


def test_the_groups_are_the_trees_or_their_groups():
    assert Nodes(FOREST, [0, 4, 5, 9]).group_ids.tolist() == [0, 0, 1, 2]
    grouped = FOREST.replace(group_ids=["g", "h", "g"])
    assert Nodes(grouped, [0, 5, 9]).group_ids.tolist() == ["g", "h", "g"]
    assert Nodes(grouped, [0, 5], group_ids=[7, 8]).group_ids.tolist() == [7, 8]
    assert Nodes(FOREST, [0, 1]).group_ids is None


def test_what_takes_whole_trees_says_so():
    for call in ktesn.gram, ktesn.KTESN(), ktesn.as_forest, ktesn.TreeESN().fit:
        with pytest.raises(ValueError, match="whole trees, not Nodes"):
            call(Nodes(FOREST))
