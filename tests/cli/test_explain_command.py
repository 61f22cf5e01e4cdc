"""`ktesn explain`."""

from pathlib import Path

import pytest
from command_files import TEST

import ktesn

pytestmark = pytest.mark.usefixtures("train_and_test")


@pytest.mark.parametrize("multi_class", ["ovo", "ovr"])
def test_explain_adds_up_to_the_predicted_classs_margin(command, multi_class):
    command("train", "train.klp", "-o", "model", "--multi-class", multi_class, "--no-search")
    out = command("explain", "model", "test.klp", "--tree", 3, "--top", 1, "--plot", "a.png")[1]
    head, *parts = (line.split() for line in out.splitlines())
    assert head[:2] == ["test.klp:3:", ktesn.load("model").predict(TEST)[2]]
    assert sum(float(part[0]) for part in parts) == pytest.approx(float(head[-1]), abs=1e-3)
    assert float(head[-1]) > 0
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


def test_explain_leaves_empty_labels_empty(command):
    Path("a.csv").write_text('tree,target\n"((a,b),c);",x\n"((a,d),e);",y\n')
    command("train", "a.csv", "--no-search", "-o", "model")
    assert "( (a) (b))" in command("explain", "model", "a.csv")[1]
