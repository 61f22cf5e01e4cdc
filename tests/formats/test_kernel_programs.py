"""The files of SVM-light-TK and KeLP, read and written as those programs do."""

import warnings

import pytest

from ktesn.formats import parse, writing
from ktesn.trees import Forest


def written(forest, **options):
    return writing.written(forest, "svmlight-tk", **options).splitlines()


@pytest.mark.parametrize("field", ["|BT|", "|BT:t|"])
def test_comments_empty_trees_and_backslashes(field):
    forest = parse(f"#c\n1 {field} (S (SYM \\) (N a)) |ET|\n-1 {field} |ET|")
    assert [tree.labels for tree in forest] == [["S", "SYM", "\\", "N", "a"], [""]]
    assert forest.targets.tolist() == [1, -1]


def test_escapes_are_still_read():
    assert parse(r"1 |BT| (Glc (Gal\(b1-4\))) |ET|") == parse("Gal(b1-4)Glc")


def test_kelp_names_a_field_by_its_place():
    assert parse("A |BT| (a) |ET|", "kelp") == parse("(a)")
    line = "A |BS| text |ES| |BT| (a) |ET| |BT:x| (b) |ET|"
    assert (parse(line, view=1), parse(line, view="x")) == (parse("(a)"), parse("(b)"))


@pytest.mark.parametrize(
    ("heads", "targets"),
    [
        (["score:0.5", "score:-2"], [0.5, -2]),
        (["A B", "B  A"], ["A B", "A B"]),
        (["NUM:dist", "#tag"], ["NUM:dist", "#tag"]),
    ],
)
def test_kelp_labels(heads, targets):
    text = "".join(f"{head} |BT:t| (a (b)) |ET|\n" for head in heads)
    assert parse(text).targets.tolist() == targets


def test_kelp_lines_with_several_targets():
    line = "A x:1 y:2.5 |BT:t| (a) |ET|"
    assert parse(line).targets.tolist() == ["A"]
    assert parse(line, target_column="y").targets.tolist() == [2.5]
    with pytest.raises(ValueError, match="no label such as z"):
        parse(line, target_column="z")


@pytest.mark.parametrize(
    ("targets", "numbers", "key"),
    [
        (["yes", "no"], ["1", "-1"], "'no' is -1, 'yes' is 1"),
        ([0, 1], ["-1", "1"], "0 is -1, 1 is 1"),
        (["b c", "a", "d"], ["2", "1", "3"], "'a' is 1, 'b c' is 2, 'd' is 3"),
    ],
)
def test_classes_are_numbered(targets, numbers, key):
    zeros = [0] * len(targets)
    with pytest.warns(UserWarning, match=key):
        lines = written(Forest(["a"], zeros, zeros, targets=targets))
    assert [line.split()[0] for line in lines] == numbers


@pytest.mark.parametrize("targets", [[1, -1], [0.5, 2.0], [3, 1, 2], None])
def test_other_targets_stay(targets):
    zeros = [0] * len(targets or "ab")
    with warnings.catch_warnings(action="error"):
        lines = written(Forest(["a"], zeros, zeros, targets=targets))
    assert parse("\n".join(lines)).targets.tolist() == (targets or zeros)


def test_only_the_trees_own_brackets_are_written():
    assert written(parse("Gal(b1-4)Glc")) == [r"0 |BT| (Glc (Gal\u{28}b1-4\u{29})) |ET|"]


def test_features_count_from_one():
    dense = parse("1 |BT:t| (a) |ET| |BDV:v| 0 2.5 |EDV|")
    assert written(dense) == ["1 |BT| (a) |ET| 1:0.0 2:2.5 |EV|"]


@pytest.mark.parametrize("other", ["", "0:1 "])
def test_a_feature_keeps_its_number_whatever_else_a_file_holds(other):
    assert written(parse(f"1 |BT| (a) |ET| {other}2:5"))[0].endswith(" 2:5.0 |EV|")


def test_named_classes_are_numbered_alike_in_every_file():
    assert written(parse("c:a($)"), classes="abc") == ["3 |BT| (a) |ET|"]
    with pytest.raises(ValueError, match="lacks 'c'"):
        written(parse("c:a($)"), classes="ab")
