"""Where targets come from, and when they are numbers."""

import json

import pytest

from ktesn.cli import main
from ktesn.io import FormatError, parse, read, read_like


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
def test_a_stray_word_among_numbers_is_a_bad_record(text):
    with pytest.raises(FormatError, match=r"<string>:\d: the target 'oops' is no number"):
        parse(text)
    with pytest.warns(UserWarning, match="skipped 1 bad record"):
        assert parse(text, errors="skip").targets.dtype.kind in "if"
    assert parse(text, target_type="text").targets[1] == "oops"


@pytest.mark.parametrize("cells", [["cat", "dog", "2"], [*"121212XX"], ["None", "Na", "-"]])
def test_words_may_be_classes_beside_numbers(cells):
    assert parse(column(*cells)).targets.tolist() == cells


WAYS = {
    "table": lambda y: parse(column(*y)),
    "json": lambda y: parse("\n".join(json.dumps({"a": 1, "target": each}) for each in y)),
    "kelp": lambda y: parse("\n".join(f"{each} |BT:t| (a) |ET|" for each in y)),
    "newick": lambda y: parse("\n".join(f"[&target={each}] (a,b);" for each in y), "newick"),
    "roots": lambda y: parse("\n".join(f"({each} a)" for each in y), targets="root"),
}


@pytest.mark.parametrize("way", WAYS)
def test_codes_stay_strings_and_gaps_are_bad_records(way):
    for codes in (["007", "12"], ["3.1", "3.10", "3.9"]):
        assert WAYS[way](codes).targets.tolist() == codes
    for gap in ("NA", "NaN", "null"):
        with pytest.raises(FormatError, match=r":[23]: the target is missing"):
            WAYS[way](["cat", gap, "dog"])


def test_json_says_what_type_its_targets_have():
    assert WAYS["json"](["1", "2"]).targets.tolist() == ["1", "2"]
    assert WAYS["json"]([f"{n}.5" for n in range(30)]).targets.dtype.kind == "f"
    assert WAYS["json"]([1, 2]).targets.tolist() == [1, 2]
    assert WAYS["json"]([None, None]).targets is None
    with pytest.raises(FormatError, match=":1: the target is missing"):
        parse('{"label": "a"}\n{"label": "b", "target": 1}')


def test_folders_are_names(tmp_path):
    for name in ("3.1", "3.9", "NA"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.txt").write_text("(a)")
    assert read(tmp_path, targets="folder").targets.tolist() == ["3.1", "3.9", "NA"]
    assert read(tmp_path / "3.1", targets="folder").targets.tolist() == ["3.1"]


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
    with pytest.raises(ValueError, match=":2: the target is missing"):
        parse("(a,b)c;\n(a,b);", targets="root")


def test_inner_labels_that_are_targets_leave_too():
    text = "(4 (2 (2 a) (4 b)) (2 c))\n(0 (2 (2 a) (0 d)) (2 c))"
    forest = parse(text, targets="root")
    assert forest == parse("(ROOT (X (X a) (X b)) (X c))\n(ROOT (X (X a) (X d)) (X c))")
    assert read_like(text.split("\n"), forest.reading) == forest
    assert parse(text, targets="root", words=False).groups().tolist() == [0, 0]
    assert parse(text, targets="root", mask="root")[0].labels[1] == "2"
    assert not parse("((a)1,b)1;((a)0,b)0;", targets="root").measurements


def test_a_model_remembers_that_roots_are_targets(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text("(3 (3 good))\n(0 (0 bad))")
    assert main(["train", "a.txt", "--targets", "root", "-o", "model"]) == 0
    assert main(["predict", "model", "a.txt"]) == 0
    assert "accuracy: 1.0000" in capsys.readouterr().err
