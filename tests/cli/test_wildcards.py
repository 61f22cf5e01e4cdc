"""The command expands wildcards itself, as no shell does so on Windows."""

import sys
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture(autouse=True)
def files(command):
    Path("set [1]").mkdir()
    for name, tree in ("b.mrg", "(b)"), ("a.mrg", "(a)"), ("c.txt", "(c)"), (".d.mrg", "(d)"):
        Path("set [1]", name).write_text(tree)


@pytest.mark.parametrize("pattern", ["set [1]/*.mrg", "set [1]/?.mrg", "*/*.mrg"])
def test_a_pattern_is_its_files_in_order(command, pattern):
    assert command("convert", pattern, "--to", "bracket") == (0, "(a)\n(b)\n", "")


def test_both_sides_are_expanded(command):
    assert command("gram", "*/*.txt", "--against", "*/*.mrg", "-o", "K.npy")[0] == 0
    assert np.load("K.npy").shape == (1, 2)


def test_a_pattern_without_a_match_is_an_error(command):
    status, _, errors = command("info", "*/*.mrg", "*.nwk")
    assert (status, errors) == (1, "ktesn: error: *.nwk: no file matches this pattern\n")


def test_a_matched_file_is_never_overwritten(command):
    assert "is an input" in command("nearest", "*/*.mrg", "-o", "set [1]/a.mrg")[2]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no such name")
def test_a_file_may_have_a_wildcard_in_its_name(command):
    Path("set [1]/?.mrg").write_text("(e)")
    assert command("convert", "set [1]/?.mrg", "--to", "bracket") == (0, "(e)\n", "")
