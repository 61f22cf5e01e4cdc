import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import chain, random_forest, star

import ktesn
from ktesn import Forest, Tree
from ktesn.trees import distinct_subtrees


@pytest.fixture
def forest():
    return Forest(
        ["a", "b", "c"],
        [0, 1, 2, 1, 0, 2],
        [2, 0, 0, 0, 1, 0],
        targets=[7, 8, 9],
        names=["x", "y", "z"],
        features=np.arange(6),
        vectors=np.eye(3),
    )


@pytest.mark.parametrize(
    "key", [[2, 0], slice(None, None, -2), (np.array([2, 0]), ...), np.array([-1, 0])]
)
def test_everything_comes_along_with_a_selection(forest, key):
    part = forest[key]
    assert part.to_brackets() == "(a (c))\n(a (b) (c))\n"
    assert (part.targets.tolist(), part.names.tolist()) == ([9, 7], ["z", "x"])
    assert part.features.ravel().tolist() == [4, 5, 0, 1, 2]
    assert part.vectors.tolist() == [[0, 0, 1], [1, 0, 0]]


def test_masks_empty_selections_and_bounds(forest):
    assert forest[forest.sizes < 3].names.tolist() == ["y", "z"]
    assert forest[[]].shape == forest[5:].shape == (0,)
    for key in 3, -4, [3], np.array([True]):
        with pytest.raises(IndexError):
            forest[key]


def test_joining_keeps_labels_apart_and_the_rest_aligned(forest):
    assert (ktesn.parse("(a (b))") + ktesn.parse("(b (z))")).to_brackets() == "(a (b))\n(b (z))\n"
    both = forest + forest[:1]
    assert both.targets.tolist() == [7, 8, 9, 7]
    assert both[3] == forest[0]
    with pytest.raises(ValueError, match="features"):
        forest + ktesn.parse("(a)")


def test_a_tree_is_a_value():
    tree = ktesn.parse("(a (b (d)) (c))")[0]
    assert (tree.label, [str(child) for child in tree.children]) == ("a", ["(b (d))", "(c)"])
    built = Tree("a", [Tree("b", [Tree("d")]), Tree("c")])
    assert built == tree == pickle.loads(pickle.dumps(tree))
    assert hash(built) == hash(tree)
    assert tree != Tree("a", reversed(tree.children))
    assert pickle.loads(pickle.dumps(tree.children[0])) == tree.subtree(1)


def test_nothing_can_be_changed(forest):
    with pytest.raises(AttributeError):
        forest.labels = forest.degrees
    with pytest.raises(AttributeError):
        forest[0].label = "z"
    for array in forest.labels, forest.degrees, forest.offsets, forest.features:
        with pytest.raises(ValueError, match="WRITEABLE"):
            array.flags.writeable = True


@pytest.mark.parametrize(
    ("arguments", "extras", "message"),
    [
        ((["a"], [0, 1], [1, 0]), {}, "labels must lie"),
        ((["a"], [-1], [0]), {}, "labels must lie"),
        ((["a"], [2**32], [0]), {}, "labels must lie"),
        ((["a"], [0.5], [0]), {}, "integers"),
        ((["a"], [0], [-1]), {}, "degrees must lie"),
        ((["a"], [0, 0], [5, 0]), {}, "4 more nodes"),
        ((["a"], [0, 0], [0]), {}, "2 labels but 1 degrees"),
        (([3], [0], [0]), {}, "string"),
        ((["a"], [0], [0]), {"targets": [1, 2]}, "targets"),
        ((["a"], [0], [0]), {"features": [[1], [2]]}, "one row for each"),
        ((["a"], [0], [0]), {"features": [[1, np.nan]]}, "NaN.*row 0, column 1"),
        ((["a"], [0], [0]), {"features": [[1j]]}, "real"),
        ((["a"], [0], [0]), {"vectors": np.eye(2)}, "vectors"),
    ],
)
def test_inconsistent_arrays_are_refused(arguments, extras, message):
    with pytest.raises(ValueError, match=message):
        Forest(*arguments, **extras)


def test_relabelling_merges_what_becomes_equal():
    assert ktesn.parse("(A (b))\n(a (B))").relabel(str.lower).groups().tolist() == [0, 0]


def test_groups_number_equal_trees_as_they_appear():
    forest = ktesn.parse("(a (b) (c))\n(b)\n(a (c) (b))\n(a (b) (c))")
    assert forest.groups().tolist() == [0, 1, 2, 0]
    assert forest.groups(ordered=False).tolist() == [0, 1, 0, 0]


@given(st.integers(0, 10**6), st.booleans())
def test_subtrees_are_shared_exactly_when_equal(seed, ordered):
    def spelled(tree):
        children = [spelled(child) for child in tree.children]
        return tree.label, tuple(children if ordered else sorted(children))

    forest = random_forest(20, 10, 2, seed)
    forms = [spelled(tree.subtree(node)) for tree in forest for node in range(tree.size)]
    numbers = distinct_subtrees(forest, ordered=ordered).of_node.tolist()
    assert len(set(forms)) == len(set(numbers)) == len(set(zip(forms, numbers, strict=True)))


def test_inex_has_its_known_number_of_distinct_subtrees(inex, data):
    both = inex + ktesn.read(data / "inex2006/inex06.test.elastic.tree")
    assert len(distinct_subtrees(both, ordered=False).example) == 5137
    assert both.groups(ordered=False).max() + 1 == 3294


@pytest.mark.parametrize("shape", [chain, star])
def test_a_million_nodes_read_encode_and_pickle(shape):
    forest = ktesn.parse(shape(10**6).to_brackets())
    assert forest.sizes[0] >= 10**6
    assert pickle.loads(pickle.dumps(forest[0])) == pickle.loads(pickle.dumps(forest))[0]
    states = ktesn.Reservoir(max_degree=1).states(forest)
    assert states.shape == (forest.sizes[0], 10)
    assert np.isfinite(states).all()
