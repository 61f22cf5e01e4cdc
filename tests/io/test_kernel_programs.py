"""The files of SVM-light-TK and KeLP, read and written as those programs do."""

import pytest

from ktesn.io import parse, writing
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
    ("targets", "classes", "numbers"),
    [
        (["yes", "no"], ["no", "yes"], [1, -1]),
        (["b c", "d"], ["a", "b c", "d"], [2, 3]),
        ([1, 2], "123", [1, 2]),
        ([0, 1], (), [-1, 1]),
        ([0], (), [-1]),
        (None, (), [0, 0]),
        *((targets, (), targets) for targets in ([1, -1], [0.5, 2.0], [3, 1, 2])),
    ],
)
def test_classes_are_numbered_alike_in_every_file(targets, classes, numbers):
    zeros = [0] * len(numbers)
    forest = Forest(["a"], zeros, zeros, targets=targets)
    lines = written(forest, classes=classes)
    assert parse("\n".join(lines)).targets.tolist() == numbers
    assert written(parse("\n".join(lines))) == lines
    for too_few in [(), classes[:1]] if classes else []:
        with pytest.raises(ValueError, match="--classes A,B; it lacks"):
            written(forest, classes=too_few)


def test_only_the_trees_own_brackets_are_written():
    assert written(parse("Gal(b1-4)Glc")) == [r"0 |BT| (Glc (Gal\u{28}b1-4\u{29})) |ET|"]


def test_features_count_from_one():
    dense = parse("1 |BT:t| (a) |ET| |BDV:v| 0 2.5 |EDV|")
    assert written(dense) == ["1 |BT| (a) |ET| 1:0.0 2:2.5 |EV|"]


@pytest.mark.parametrize("other", ["", "0:1 "])
def test_a_feature_keeps_its_number_whatever_else_a_file_holds(other):
    assert written(parse(f"1 |BT| (a) |ET| {other}2:5"))[0].endswith(" 2:5.0 |EV|")


@pytest.mark.parametrize("targets", [[0, 1, 2], [-1, 0, 1], [0.0, 1.0]])
def test_the_class_0_is_never_written_in_two_ways(targets):
    table = "tree,target\n" + "".join(f"(a b),{target}\n" for target in targets)
    with pytest.raises(ValueError, match=r"--classes A,B.*target_type='number'"):
        written(parse(table))
    lines = written(parse(table, target_type="number"))
    assert parse("\n".join(lines)).targets.tolist() == targets
