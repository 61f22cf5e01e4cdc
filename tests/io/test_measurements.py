"""The numbers in users' trees are kept, on the nodes that they belong to."""

import io
import json

import networkx
import numpy as np
import pandas
import pytest
from Bio import Phylo
from hypothesis import given
from hypothesis import strategies as st

from ktesn.io import as_forest, from_parents, parse, read_like


def numbers(forest):
    """For each name, the value at each node that has one."""
    entries = {name: forest.measurements.entries(name) for name in forest.measurements}
    return {name: dict(zip(*map(np.ndarray.tolist, e), strict=True)) for name, e in entries.items()}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("((a:1,b:.25):1e-3,c:-2)r:0;", {"length": {0: 0, 1: 0.001, 2: 1, 3: 0.25, 4: -2}}),
        ("(a:nan,b:,c);", {}),
        ("((a,7)95,c)0.5/80;", {"support": {0: 0.5, 1: 95}, "support.2": {0: 80}}),
        ("((a:1[3],b):2[90],c);", {"length": {1: 2, 2: 1}, "support": {1: 90}}),
        ("(a:1:90:0.5,b);", {"length": {1: 1}, "support": {1: 90}, "probability": {1: 0.5}}),
        (
            '[&R][&lnP=-3] (a[&rate=2,s="x,y=1",h={1,3},length=9]:1,[&id=4,k=5]b);',
            {"rate": {1: 2}, "h.1": {1: 1}, "h.2": {1: 3}, "length": {1: 1}, "k": {2: 5}},
        ),
        ("(a:1[&&NHX:S=human:B=100],b);", {"length": {1: 1}, "B": {1: 100}}),
        ("#NEXUS begin trees; tree t [&p=1] = (a:[&r=2]3,b);", {"length": {1: 3}, "r": {1: 2}}),
        (
            '{"b": [1, 2.5], "a": {"b": -3, "c": null, "d": NaN}}',
            {"b": {2: -3, 4: 1, 5: 2.5}, "b[0]": {4: 1}, "b[1]": {5: 2.5}},
        ),
        ("[1, 1e999]", {"value": {1: 1, 2: np.inf}, "value[0]": {1: 1}, "value[1]": {2: np.inf}}),
        (
            '{"label": "a", "n": 1, "on": true, "children": ["b", {"label": 2, "n": 3, "m": 4}]}',
            {"n": {0: 1, 2: 3}, "m": {2: 4}},
        ),
    ],
)
def test_numbers_stay_on_their_nodes(text, expected):
    assert numbers(parse(text)) == expected
    assert not parse(text, measurements=False).measurements


@given(
    st.text("0123456789", min_size=1, max_size=18), st.none() | st.text("0123456789", max_size=18)
)
def test_a_length_is_rounded_as_python_rounds_it(whole, fraction):
    text = whole if fraction is None else f"{whole}.{fraction}"
    assert parse(f"(a:{text},b);").measurements["length"][1] == float(text)


def test_a_support_is_no_label_unless_it_is_quoted():
    assert parse("((a,7)95,(c)'95');")[0].labels == ["", "", "a", "7", "95", "c"]
    assert parse("(a)95;", measurements=False)[0].label == "95"


@pytest.mark.parametrize("tree", [{"v": 1}, {"label": "a", "v": 1, "children": []}])
def test_a_gap_is_the_same_as_an_absent_key(tree):
    reading, absent = as_forest(tree).reading, {key: tree[key] for key in tree.keys() - {"v"}}
    for gap in (None, np.nan, pandas.NA, pandas.NaT):
        assert read_like(tree | {"v": gap}, reading) == read_like(absent, reading)


def test_a_skipped_record_leaves_no_numbers():
    with pytest.warns(UserWarning, match="skipped 1"):
        forest = parse("(a:1);\n(b[&x=1]:2,(c:3);\n(d:4);", errors="skip")
    assert numbers(forest) == {"length": {1: 1, 3: 4}}


@pytest.mark.parametrize(
    ("record", "options", "same"),
    [
        ({"id": 7, "target": 1, "a": 2}, {}, {"a": 2}),
        ({"n": 7, "y": "x", "a": 2}, {"target_column": "y", "name_column": "n"}, {"a": 2}),
        ({"a": {"id": 7, "target": "x"}}, {}, {"a": {"id": {}, "target": {}}}),
        ({"fold": 3, "target": 1, "tree": {"id": 2, "y": 2}}, {}, {"y": 2}),
        ({"y": 1, "tree": {"y": 2}}, {"target_column": "y"}, {"y": 2}),
        (
            {"label": "a", "y": 1, "name": 5, "children": [{"label": "b", "id": 2, "y": 1}]},
            {"target_column": "y"},
            {"label": "a", "children": ["b"]},
        ),
    ],
)
def test_ids_and_targets_are_no_part_of_a_tree(record, options, same):
    assert parse(json.dumps(record), **options) == parse(json.dumps(same))
    assert as_forest(record, **options) == as_forest(same)


def test_records_give_their_ids_and_targets():
    forest = parse('{"id": 7, "target": 0.5, "a": 2}\n{"id": "b", "target": 2, "a": 2}')
    assert (forest.names.tolist(), forest.targets.tolist()) == (["7", "b"], [0.5, 2])
    whole = parse('{"id": 7, "target": 0.5}', records=False)
    assert (numbers(whole), whole.targets) == ({"id": {1: 7}, "target": {2: 0.5}}, None)


def test_the_keys_of_explicit_trees_can_be_named():
    plan = {"Node Type": "Join", "Rows": 5, "Plans": [{"Node Type": "Scan", "Rows": 2}]}
    keys = {"label_key": "Node Type", "children_key": "Plans"}
    forest = parse(json.dumps(plan), **keys)
    assert (str(forest[0]), numbers(forest)) == ("(Join (Scan))", {"Rows": {0: 5, 1: 2}})
    assert as_forest([plan], **keys) == forest
    with pytest.raises(ValueError, match="targets='root'"):
        parse('{"label": "a", "children": []}', target_column="label")


def test_python_values_are_read_as_their_json():
    data = [{"a": np.float32(0.5), 1: (True, None), "v": np.arange(2)}, [1, "x"]]
    text = '{"a": 0.5, "1": [true, null], "v": [0, 1]}\n[1, "x"]'
    assert as_forest(data) == as_forest(text.split("\n")) == parse(text)
    data[1].append(data)
    with pytest.raises(ValueError, match="tree 1: a node is its own descendant"):
        as_forest(data)


def test_thousands_of_keys_take_no_more_than_their_values():
    forest = parse("".join(f'{{"k{n}": {n}}}\n' for n in range(3000)))
    assert len(forest.measurements) == len(forest.measurements.numbers) == 3000


def test_other_libraries_keep_their_numbers():
    text = "((a:1[&rate=2],b:2)90:0.5,c:3);"
    assert as_forest(Phylo.read(io.StringIO(text), "newick")) == parse(text)
    graph = networkx.DiGraph()
    graph.add_node("b", size=3, id=7, colour="red")
    graph.add_edges_from([("a", "c", {"weight": 1}), ("a", "b", {"weight": 2, "size": 4})])
    assert numbers(as_forest(graph)) == {
        "weight": {1: 1, 2: 2},
        "size": {2: 3},
        "edge.size": {2: 4},
    }


def test_values_follow_their_nodes_from_parent_arrays():
    forest = from_parents(
        [[2, 2, -1], [1, -1]],
        ["bca", "ed"],
        measurements={"x": [[2, np.nan, 1], [5, 4]], "y": [2, 3, 1, 5, 4]},
        features=[[[2], [3], [1]], [[5], [4]]],
    )
    assert forest.measurements["y"].tolist() == forest.features.ravel().tolist() == [1, 2, 3, 4, 5]
    assert numbers(forest)["x"] == {0: 1, 1: 2, 3: 4, 4: 5}
    with pytest.raises(ValueError, match="each of 2 nodes"):
        from_parents([-1, 0], "ab", measurements={"x": [1, 2, 3]})
