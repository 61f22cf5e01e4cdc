"""`ktesn info`, `ktesn convert` and the reading flags."""

import io
import json
import sys
from pathlib import Path

import pytest

from ktesn.cli import main
from ktesn.io import parse, read

TABLE = "id,parse,y\n1,(S (NP we)),yes\n2,(S (VP go) (VP go)),no\n3,(S (NP we)),yes\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.csv").write_text(TABLE)


def test_info(capsys):
    assert main(["info", "in.csv", "--target-column", "y", "--no-words"]) == 0
    assert capsys.readouterr().out.splitlines() == [
        "trees:        3 (2 distinct, ignoring sibling order)",
        "nodes:        7 (4 distinct subtrees)",
        "nodes a tree: 2 to 3, median 2",
        "out-degree:   at most 2, typical 2",
        "labels:       3: S (3), NP (2), VP (2)",
        "targets:      2 classes: yes (2), no (1)",
        "first name:   1",
        "first tree:   (S (NP))",
    ]


def test_info_cannot_steer_the_terminal(capsys):
    Path("in.jsonl").write_text('{"label": "\\u001b[2J", "name": "\\u001b", "target": "\\u001b"}')
    assert main(["info", "in.jsonl"]) == 0
    assert "\x1b" not in capsys.readouterr().out


@pytest.mark.parametrize("out", ["o.csv", "o.TSV", "o.json", "o.jsonl.gz"])
def test_convert_keeps_names_and_targets(out):
    assert main(["convert", "in.csv", "--target-column", "y", "-o", out]) == 0
    forest = read(out)
    assert forest == parse(TABLE)
    assert (list(forest.names), list(forest.targets)) == (["1", "2", "3"], ["yes", "no", "yes"])


@pytest.mark.parametrize(
    ("what", "format", "text"),
    [
        ("targets", "curly", "x:a($)"),
        ("measurements", "csv", "(a:1,b);"),
        ("vectors", "jsonl", "A |BT:t| (a) |ET| |BV:v| x:1 |EV|"),
    ],
)
def test_convert_drops_nothing_unasked(capsys, what, format, text):
    Path("in.txt").write_text(text)
    command = ["convert", "in.txt", "--to", format]
    assert main(command) == 1
    assert f"cannot hold the {what}; write " in capsys.readouterr().err
    assert main([*command, f"--drop-{what}"]) == 0


PAIRS = "q,s,t,target\n7,(a b),(c d),1\n7,(a b),(e f),-1\n"


@pytest.mark.parametrize("format", ["csv", "jsonl", "svmlight-tk"])
def test_convert_keeps_views_and_groups_and_may_be_repeated(format):
    Path("in.csv").write_text(PAIRS)
    flags = ["--tree-column", "s,t", "--group-column", "q", "--to", format, "-o", "out"]
    assert main(["convert", "in.csv", *flags]) == main(["convert", "in.csv", *flags]) == 0
    columns = {"tree_column": ["s", "t"], "group_column": "group"}
    again = read("out", **({"view": [0, 1]} if format == "svmlight-tk" else columns))
    assert list(again.views.values()) == [parse("(a b)(a b)"), parse("(c d)(e f)")]
    assert (again.targets.tolist(), again.group_ids.tolist()) == ([1, -1], ["7", "7"])


def test_convert_leaves_a_users_own_file(capsys):
    Path("own.nwk").write_text("(a:0.10, b);")
    assert main(["convert", "in.csv", "-o", "own.nwk"]) == 1
    assert Path("own.nwk").read_text() == "(a:0.10, b);"


def test_info_shows_views_and_measurements(capsys):
    Path("in.csv").write_text('s,t\n"(a:1,b:2.5);",(c d)')
    assert main(["info", "in.csv", "--tree-column", "s", "--tree-column", "t"]) == 0
    shown = capsys.readouterr().out.splitlines()
    assert {"view:         t", "measurements: length: 2 values from 1 to 2.5"} <= set(shown)


def test_standard_input_and_skipping(capsys, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"(a b)\n(c))\n(\xe9)")))
    assert main(["convert", "-", "--skip-bad", "--encoding", "latin-1"]) == 0
    captured = capsys.readouterr()
    assert captured.out == "(a (b))\n(é)\n"
    assert "<stdin>:2: a ')' on line 2 closes nothing" in captured.err


@pytest.mark.parametrize(
    ("text", "out", "cause"),
    [
        ("(a", "out.txt", "bad.txt:1: a '(' is never closed"),
        (r"(a\u{a}b)", "out.nwk", "cannot hold the label"),
        ("(a)", "out.xml", "cannot write xml"),
        ("", "out.txt", "there are no trees"),
    ],
)
def test_a_failure_is_one_line_and_keeps_the_old_output(capsys, text, out, cause):
    Path("bad.txt").write_text(text)
    Path(out).write_text("old")
    assert main(["convert", "bad.txt", "-o", out]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert Path(out).read_text() == "old"


class Terminal(io.BytesIO):
    def isatty(self):
        return True


@pytest.mark.parametrize("format", ["bracket", "csv", "curly", "newick", "svmlight-tk"])
def test_convert_cannot_steer_the_terminal(monkeypatch, format):
    Path("in.jsonl").write_text('{"label": "\\u001b[2J\\u009b", "name": "\\u001b"}')
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(terminal := Terminal()))
    assert main(["convert", "in.jsonl", "--to", format]) == 0
    shown = terminal.getvalue().decode()
    assert "[2J" in shown
    assert shown.replace("\n", "").isprintable()


def test_info_in_an_ascii_locale(monkeypatch):
    Path("a.nwk").write_text("(é,b);", "utf-8")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(shown := io.BytesIO(), "ascii"))
    assert main(["info", "a.nwk"]) == 0
    assert b"(\\xe9)" in shown.getvalue()


def test_names_and_classes_are_written_unchanged(capsys):
    names, classes = ["a\u00a0b", "\u3000c", "d\u200ce", "\u202bא\u202c", "-5"], ["c", "c ", *"ccc"]
    records = [{"label": y, "name": n, "target": y} for n, y in zip(names, classes, strict=True)]
    Path("in.json").write_text(json.dumps(records))
    assert main(["convert", "in.json", "-o", "out.csv"]) == 0
    assert (list(read("out.csv").names), list(read("out.csv").targets)) == (names, classes)
    assert main(["train", "in.json", "-o", "model"]) == main(["predict", "model", "in.json"]) == 0
    rows = [line.split(",")[:2] for line in capsys.readouterr().out.splitlines()[1:]]
    assert rows == [list(pair) for pair in zip(names, classes, strict=True)]
    assert main(["nearest", "in.json", "-k", "1"]) == 0
    assert [line.split(",")[0] for line in capsys.readouterr().out.splitlines()[1:]] == names


def test_every_bad_record_can_be_listed(capsys):
    Path("bad.txt").write_text("(a)\n" + "(b))\n" * 30)
    assert main(["info", "bad.txt", "--skip-bad"]) == 0
    assert capsys.readouterr().err.count("bad.txt:") == 5
    assert main(["info", "bad.txt", "--list-bad"]) == 0
    assert capsys.readouterr().err.count("bad.txt:") == 30
