"""`ktesn evaluate`."""

from pathlib import Path

import numpy as np
import pytest
from command_files import write_table
from reference import classified, random_forest

pytestmark = pytest.mark.usefixtures("train_and_test")


@pytest.mark.parametrize("flags", [["--no-search"], ["--kernel", "sst"]])
def test_copies_share_a_fold(command, flags):
    forest, y = random_forest(100, 30), np.random.RandomState(0).choice(["a", "b"], 100)
    write_table("copies.klp", forest + forest + forest, np.tile(y, 3))
    assert float(command("evaluate", "copies.klp", *flags)[1].split()[1]) < 0.7


def test_evaluate(command):
    write_table("two.klp", *classified(100))
    for metric in "accuracy", "auc":
        name, value = command("evaluate", "two.klp", "--metric", metric, "--no-search")[1].split()[
            :2
        ]
        assert name == f"{metric}:"
        assert 0.6 < float(value) <= 1


@pytest.mark.parametrize("metric", ["map", "mrr"])
def test_evaluate_ranks_within_groups(command, pairs, metric):
    flags = "--group-column", "topic", "--metric", metric, "--folds", 2, "--pair"
    score, chance = command("evaluate", *pairs, *flags)[1].splitlines()
    assert score.startswith(f"{metric}: 1.0000")
    assert chance.startswith("a random order gives 0.5")


def test_the_rows_of_a_group_share_a_fold(command):
    rows = [f"(r (g{n // 4}) (x{n})),{n // 4 % 2},{n // 4}\n" for n in range(80)]
    Path("kin.csv").write_text("tree,target,kin\n" + "".join(rows))
    words = "evaluate", "kin.csv", "--no-search"
    assert float(command(*words)[1].split()[1]) > 0.9
    assert float(command(*words, "--group-column", "kin")[1].split()[1]) < 0.6
