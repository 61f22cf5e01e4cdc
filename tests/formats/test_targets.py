"""Where targets come from, and when they are numbers."""

import warnings

import pytest

from ktesn.cli import main
from ktesn.formats import FormatError, parse


def column(*cells, separator="\t"):
    return f"tree{separator}target\n" + "".join(f'(a b){separator}"{cell}"\n' for cell in cells)


@pytest.mark.parametrize("separator", "\t,;|")
def test_a_comma_that_can_only_be_decimal(separator):
    text = column("1250,5", "-0,25", "1,234", "3", separator=separator)
    assert parse(text).targets.tolist() == [1250.5, -0.25, 1.234, 3]


@pytest.mark.parametrize("cells", [("1,234", "900"), ("0,5", "0.5"), ("1.234,5", "2,5")])
def test_a_comma_that_could_be_either_is_an_error(cells):
    with pytest.raises(FormatError, match=f":2: the target '{cells[0]}' is not a plain number"):
        parse(column(*cells))


@pytest.mark.parametrize(
    "text",
    [
        column("1.5", "oops", "2"),
        column("1,5", "oops", "2,5"),
        "1:a($)\noops:a($)\n2:a($)",
        "".join(f'{{"label": "a", "target": {y}}}\n' for y in (1, '"oops"', 2)),
    ],
)
def test_a_stray_word_among_numbers_is_named(text):
    with pytest.warns(UserWarning, match=r"<string>:\d: the target 'oops' is not a plain number"):
        assert parse(text).targets[1] == "oops"


def test_a_number_among_classes_is_no_cause_for_a_warning():
    with warnings.catch_warnings(action="error"):
        assert parse(column("cat", "dog", "2")).targets.tolist() == ["cat", "dog", "2"]


def test_the_trees_column_is_not_their_targets():
    table = "target,species\nGal(b1-4)Glc,cow\n"
    assert parse(table).targets is None
    assert parse(table, target_column="species").targets.tolist() == ["cow"]
    with pytest.raises(ValueError, match=r"has its trees in 'target'.*'species'"):
        parse(table, target_column="target")
    assert parse('{"target": {"label": "a"}}', tree_column="target").targets is None


def test_targets_from_roots_leave_the_trees():
    forest = parse("(3 (2 It) (4 shines))\n(0 (0 Bad))", targets="root")
    assert forest.targets.tolist() == [3, 0]
    assert forest == parse("(ROOT (2 It) (4 shines))\n(ROOT (0 Bad))")
    with pytest.raises(ValueError, match=":2: the root's label '' cannot be a target"):
        parse("(a,b)c;\n(a,b);", targets="root")


def test_a_model_remembers_that_roots_are_targets(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text("(3 (3 good))\n(0 (0 bad))")
    assert main(["train", "a.txt", "--targets", "root", "-o", "model"]) == 0
    assert "gives the answers away" in capsys.readouterr().err
    assert main(["predict", "model", "a.txt"]) == 0
    assert "accuracy: 1.0000" in capsys.readouterr().err
