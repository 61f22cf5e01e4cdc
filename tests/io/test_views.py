"""Examples of several trees, and the groups that rows belong to."""

import io

import pandas
import pytest

from ktesn.io import Examples, FormatError, Reading, as_forest, parse, read_like
from ktesn.io.reading import read_with

FIRST, SECOND = parse("(a (b c))\n(e (f g))"), parse("(c (d e))\n(g (h i))")
TABLE = "q,note,s,t,target\n7,(see below),(a (b c)),(c (d e)),1\n8,x,(e (f g)),(g (h i)),0\n"
TABLE_LINES = "".join(pandas.read_csv(io.StringIO(TABLE)).to_json(orient="records", lines=True))
PAIRS = """
1 |<| x |BT:t| (a (b c)) |ET| |BV:v| w:9 |EV| |,| |BT:t| (c (d e)) |ET| |>| |BDV:d| 2 |EDV|
0 |<||BT:t| (e (f g))|ET||,||BT:t| (g (h i))|ET||>| |BDV:d| 3 |EDV|"""


@pytest.mark.parametrize(
    ("text", "options", "names"),
    [
        (TABLE, {"tree_column": ["s", "t"]}, ["s", "t"]),
        (TABLE, {"tree_column": [2, 3]}, ["2", "3"]),
        (TABLE_LINES, {"tree_column": ["s", "t"]}, ["s", "t"]),
        (PAIRS, {}, ["left", "right"]),
        (PAIRS, {"view": "t"}, ["left", "right"]),
        (PAIRS.replace(":t|", "|"), {}, ["left", "right"]),
        (PAIRS, {"view": ["left.t", "right.t"]}, ["left.t", "right.t"]),
        (
            "1 |BT:x| (c (d e)) |ET| |BT:y| (a (b c)) |ET|\n"
            "0 |BT:x| (g (h i)) |ET| |BT:y| (e (f g)) |ET|",
            {"view": ["y", "x"]},
            ["y", "x"],
        ),
        (
            "1 |BT| (a (b c)) |BT| (c (d e)) |ET|\n0 |BT| (e (f g)) |BT| (g (h i)) |ET|",
            {"view": [0, 1]},
            ["0", "1"],
        ),
    ],
)
def test_several_trees_a_record(text, options, names):
    examples = parse(text, **options)
    assert list(examples.views.items()) == list(zip(names, [FIRST, SECOND], strict=True))
    assert examples.targets.tolist() == [1, 0]
    reading = Reading.from_dict(examples.reading.as_dict())
    assert read_with(io.StringIO(text), {}, reading, None, "raise", True) == examples


def test_a_pair_has_its_own_vector():
    assert parse(PAIRS)["right"].vectors.toarray().tolist() == [[2], [3]]
    assert parse(PAIRS, view="right.t") == SECOND


@pytest.mark.parametrize("text", [TABLE + "9,y,(a b),(c d),1\n", TABLE_LINES])
def test_only_columns_of_trees_are_offered(text):
    with pytest.raises(ValueError, match=r"tree_column=.* among 's', 't'(, or .*)?$"):
        parse(
            text.replace("(see below)", "see (a)") if text[0] == "{" else text + "9,z,(a b),(c d)"
        )


def test_a_bad_tree_drops_its_whole_example():
    text = TABLE.replace("\n8", "\n9,x,(x y),(z,1\n9,x,(x y),(z w),\n8")
    with pytest.warns(UserWarning, match="skipped 2"):
        examples = parse(text, tree_column=["s", "t"], group_column="q", errors="skip")
    assert examples == Examples({"s": FIRST, "t": SECOND})
    assert examples.group_ids.tolist() == ["7", "8"]


def test_groups_are_no_part_of_a_tree():
    forest = parse('{"q": 7, "a": 1}\n{"q": 8, "a": 1}', group_column="q")
    assert (forest.group_ids.tolist(), forest.groups().tolist()) == (["7", "8"], [0, 0])
    assert parse("1 qid:7 |BT| (a) |ET|").group_ids.tolist() == ["7"]
    scored = parse("q:7 y:0.5 |BT:t| (a) |ET|", group_column="q")
    assert (scored.group_ids.tolist(), scored.targets.tolist()) == (["7"], [0.5])
    with pytest.raises(FormatError, match=":3: the group is missing"):
        parse("tree,q\n(a b),7\n(a b),", group_column="q")


def test_each_view_is_read_as_it_was():
    glycans = parse("Gal(b1-4)Glc", linkage="node")
    trained = Examples({"g": glycans, "j": ['{"a": 1}']})
    reading, row = trained.reading, {"j": {"a": 1}, "g": "Gal(b1-4)Glc", "other": "text"}
    for new in (row, [row], pandas.DataFrame([row]), trained[0], list(trained)):
        assert read_like(new, reading) == trained
    assert read_like(pandas.DataFrame({"s": list(FIRST), "t": list(SECOND)}), None)["t"] == SECOND
    for new, message in [
        (glycans, "views 'g', 'j', not a plain forest"),
        (Examples({"g": glycans}), "lack the view 'j'"),
        (row | {"g": parse("Gal(b1-4)Glc")}, "view 'g': these trees were read otherwise"),
    ]:
        with pytest.raises(ValueError, match=message):
            read_like(new, reading)
    with pytest.raises(ValueError, match=r"views \['g', 'j'\]"):
        as_forest(trained)
