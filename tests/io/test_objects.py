"""Python objects as trees, with the real libraries."""

import ast
import io
from xml.etree import ElementTree

import lxml.etree
import networkx
import nltk
import numpy as np
import pandas
import pytest
from Bio import Phylo

from ktesn.io import FormatError, as_forest, from_parents, parse
from ktesn.trees import Tree

TEXT = "(a (b (c)) (d))"
ONE = parse(TEXT)
XML = "<a><b><c/></b><!-- note --><d/></a>"
EDGES = [("a", "b"), ("b", "c"), ("a", "d")]
PHYLOGENY = Phylo.read(io.StringIO("((c)b,d)a;"), "newick")


def numbered_graph():
    graph = networkx.DiGraph([(3, 1), (1, 0), (3, 2)])
    networkx.set_node_attributes(graph, dict(enumerate("cbda")), "label")
    return graph


TREES = {
    "Tree": ONE[0],
    "bracket": TEXT,
    "newick": "((c)b,d)a;",
    "curly": "{a{b{c}}{d}}",
    "pair": ("a", [("b", [("c", [])]), "d"]),
    "tuples": ("a", (("b", (("c", ()),)), ("d", ()))),
    "lists": ["a", [["b", [["c", []]]], Tree("d")]],
    "dict": {"label": "a", "children": [{"label": "b", "children": ["c"]}, {"label": "d"}]},
    "nltk": nltk.Tree.fromstring("(a (b c) d)"),
    "nltk, wrapped": nltk.ParentedTree.fromstring("( (a (b c) (d)))"),
    "Element": ElementTree.fromstring(XML),
    "ElementTree": ElementTree.parse(io.StringIO(XML)),
    "lxml": lxml.etree.fromstring(XML),
    "lxml tree": lxml.etree.parse(io.StringIO(XML)),
    "DiGraph": networkx.DiGraph(EDGES),
    "labelled DiGraph": numbered_graph(),
    "Graph": networkx.Graph(EDGES, root="a"),
    "phylogeny": PHYLOGENY,
    "clade": PHYLOGENY.root,
}


@pytest.mark.parametrize("kind", TREES)
def test_one_tree_is_a_forest_of_one_and_two_are_two(kind):
    tree = TREES[kind]
    assert as_forest(tree) == ONE
    array = np.empty(2, object)
    array[0] = array[1] = tree
    for trees in ([tree, tree], (tree, tree), iter([tree, tree]), array, array[:, np.newaxis]):
        assert as_forest(trees) == ONE + ONE


def test_kinds_mix():
    assert as_forest((TEXT, TREES["pair"])) == as_forest([TEXT, TREES["nltk"]]) == ONE + ONE


def test_a_forest_passes_through():
    assert as_forest(ONE) is ONE
    assert len(as_forest([])) == 0


def test_trees_keep_their_features():
    forest = parse("(a b)\n(c)").with_features([1, 2, 3])
    assert as_forest(list(forest)) == forest
    with pytest.raises(ValueError, match="same number of features"):
        as_forest([forest[0], TEXT])


def test_syntax_trees_match_the_python_format():
    assert as_forest(ast.parse("f(x) + 1")) == parse("f(x) + 1", "python")


def test_pandas_columns():
    table = pandas.DataFrame({"glycan": ["Glc", "Gal(b1-4)Glc"], "y": [0, 1]}, index=[5, 2])
    assert as_forest(table["glycan"]) == as_forest(table[["glycan"]]) == parse("Glc\nGal(b1-4)Glc")
    with pytest.raises(ValueError, match="one column of trees"):
        as_forest(table)


class Node:
    def __init__(self, name, *below):
        self.name, self.below = name, list(below)

    def __iter__(self):
        return iter(self.below)


def test_label_and_children_functions():
    node = Node("a", Node("b", Node("c")), Node("d"))
    functions = {"label": lambda n: n.name, "children": iter}
    assert as_forest(node, **functions) == as_forest([node], **functions) == ONE
    nested = ["a", ["b", ["c"]], ["d"]]
    assert as_forest(nested, label=lambda n: n[0], children=lambda n: n[1:]) == ONE
    assert as_forest(["a"], label=str, children={"a": "bd", "b": "c"}.get) == ONE
    assert as_forest(TREES["Element"], label=lambda e: e.tag.upper()) == ONE.relabel(str.upper)
    node.below.append(node)
    with pytest.raises(FormatError, match="its own descendant"):
        as_forest(node, **functions)


def test_deep_objects():
    pair = ("a", [])
    for _ in range(10_000):
        pair = ("a", [pair])
    assert as_forest(pair) == from_parents(np.arange(-1, 10_000), "a" * 10_001)


@pytest.mark.parametrize(
    ("trees", "message"),
    [
        ([TEXT, "(a"], r"tree 1: a '\(' is never closed"),
        (pandas.Series([TEXT, None]), "tree 1: (None|nan) is not a tree"),
        ("train.tree", "'train.tree' is no tree"),
        ([Node("a")], "pass label= and children="),
        (np.zeros((3, 2)), "one column of trees"),
        (np.zeros(3), "is not a tree"),
        ({TEXT}, "no order"),
        (networkx.Graph(EDGES), "0 roots"),
        (networkx.DiGraph([*EDGES, ("d", "c")]), "no tree"),
        (networkx.DiGraph([("a", "b"), ("c", "d"), ("d", "c")]), "no tree"),
    ],
)
def test_refusals(trees, message):
    with pytest.raises(ValueError, match=message):
        as_forest(trees)


def test_parent_arrays():
    assert from_parents([1, 3, 3, -1], ["c", "b", "d", "a"]) == ONE
    two = parse("(1 (2))\n(3)")
    assert (
        from_parents([-1, -1, 0], [1, 3, 2]) == from_parents([[-1, 0], [-1]], [[1, 2], [3]]) == two
    )


@pytest.mark.parametrize(
    ("parents", "message"),
    [
        ([-1, 2, 1], "cycle"),
        ([0, 0, 1], "no root"),
        ([-1, 0, 3], "the parent of node 2, 3, is no node"),
        ([-1, 0.5, 0], "must be integers"),
        ([-1, 0], "2 parents but 3 labels"),
    ],
)
def test_bad_parent_arrays(parents, message):
    with pytest.raises(ValueError, match=message):
        from_parents(parents, "abc")
