from pathlib import Path

import pytest
from command_files import TEST, TRAIN, Y_TEST, Y, write_table
from reference import random_forest


@pytest.fixture
def train_and_test(command):
    write_table("train.klp", TRAIN, Y)
    write_table("test.klp", TEST, Y_TEST)


@pytest.fixture
def pairs():
    """Each question has four answers, and the right one repeats it."""
    questions, others = random_forest(12, 8, 40), iter(random_forest(36, 8, 40, seed=1))
    rows = [
        f"{question},{next(others) if wrong else question},{int(not wrong)},q{number}\n"
        for number, question in enumerate(questions)
        for wrong in range(4)
    ]
    Path("pairs.csv").write_text("asked,said,target,topic\n" + "".join(rows))
    return "pairs.csv", "--tree-column", "asked", "--tree-column", "said"
