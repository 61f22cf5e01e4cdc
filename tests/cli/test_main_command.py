"""What the commands share: errors, help and examples of several trees."""

from pathlib import Path

import numpy as np
import pytest
from command_files import table

import ktesn
from ktesn._utils import memory
from ktesn.pairsum import instruction_set

pytestmark = pytest.mark.usefixtures("train_and_test")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("gram bad.tree -o K.npy", "bad.tree"),
        ("gram missing.tree -o K.npy", "missing.tree"),
        ("gram train.klp -o K.npy --epsilon -1", "epsilon must"),
        ("gram train.klp -o K.npy --n-units many", "n_units must"),
        ("gram train.klp -o K.npy --decay 1", "--decay"),
        ("gram train.klp -o K.txt", ".libsvm"),
        ("gram train.klp -o nowhere/K.npy", "nowhere/K.npy"),
        ("gram many.tree -o K.npy", "takes 0.2 GB"),
        ("train one.tree -o model", "no classes"),
        ("train train.klp -o K.npy", "something other than a model"),
        ("gram train.klp -o K.npy --epsilon 0 --sigma 2", "--sigma has no effect"),
        ("nearest train.klp --random-state 1", "--random-state has no effect"),
        ("nearest train.klp --gamma 1 --no-normalize", "--no-normalize has no effect"),
        ("nearest train.klp --vector-kernel linear --vector-gamma 1", "needs --vector-kernel rbf"),
        ("train train.klp -o model --no-search --metric auc", "--metric has no effect"),
        ("gram train.klp -o K.npy --bins 4", "--bins has no effect"),
        ("gram train.klp -o K.npy --pair", "view"),
        ("gram train.klp -o K.npy --vector-kernel rbf", "the files have none"),
        ("nearest train.klp --epsilon none --sigma 2", "--sigma has no effect"),
        ("evaluate train.klp --metric map", "needs --group-column"),
        ("train train.klp -o train.klp", "is an input"),
        ("evaluate train.klp --metric auc", "two classes"),
        ("predict K.npy test.klp", "not a ktesn model"),
    ],
)
def test_a_fault_is_one_line_and_loses_nothing(command, monkeypatch, words, message):
    Path("bad.tree").write_text("(a (b))\n(a (b)\n")
    Path("one.tree").write_text("(a)")
    Path("many.tree").write_text("(a)\n" * 5000)
    monkeypatch.setattr(memory, "available_bytes", lambda: 10**8)
    np.save("K.npy", np.eye(2))
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, _, errors = command(*words.split())
    assert status != 0
    assert message in errors
    assert errors.count("\n") == 1
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_version_names_the_instruction_set(command):
    assert command("--version")[1] == f"ktesn {ktesn.__version__} ({instruction_set()})\n"


@pytest.mark.parametrize(
    ("words", "default"),
    [("gram", "false"), ("train --kernel ktesn", "true"), ("gram --kernel st", "false")],
)
def test_help_shows_the_commands_own_defaults(command, words, default):
    text = " ".join(command(*words.split(), "--help")[1].split())
    assert f"size does not count. Default: {default}." in text


@pytest.mark.parametrize("name", ["train", "evaluate", "nearest", "explore"])
def test_help_describes_the_default_kernel(command, name):
    text = " ".join(command(name, "--help-all")[1].split())
    assert "The default kernel is" in text
    assert "Default:" not in text
    assert all(flag in text for flag in ("--min-depth", "--along", "--first-word"))


def test_the_short_help_has_the_usual_flags_alone(command, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    short, full = (command("train", flag)[1] for flag in ("--help", "--help-all"))
    assert len(short.splitlines()) <= 26
    assert all(flag in short for flag in ("--target-column", "--no-search", "--help-all"))
    assert all(flag in full and flag not in short for flag in ("--epsilon", "--linkage", "--C"))


def test_several_views_are_compared_learnt_and_explained(command, pairs):
    examples = ktesn.read("pairs.csv", tree_column=["asked", "said"])
    assert command("gram", *pairs, "-o", "K.npy")[0] == 0
    assert np.allclose(np.load("K.npy"), sum(map(ktesn.gram, examples.views.values())))
    assert len(table(command("nearest", *pairs, "-k", 1)[1])) == len(examples)
    assert command("train", *pairs, "--depth", 1, "-o", "model")[0] == 0
    assert command("predict", "model", "pairs.csv")[2].startswith("accuracy: 1.0")
    out = command("explain", "model", "pairs.csv", "--tree", 2, "--top", 99, "--plot", "a.svg")[1]
    assert {line.split()[1] for line in out.splitlines()[1:-1]} == {"asked:", "said:"}


def test_flags_that_cannot_apply_are_refused(command):
    assert "always normalises" in command("explore", "train.klp", "--no-normalize")[2]
    assert "--tree-column" in command("nearest", "train.klp", "--pair")[2]
