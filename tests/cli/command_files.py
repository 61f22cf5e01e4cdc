"""The trees that the tests of the commands read, and helpers for the files on both ends."""

import csv
import io
from pathlib import Path

from reference import classified

TRAIN, Y = classified(90, 3)
TEST, Y_TEST = classified(30, 3, seed=1)


def write_table(path, forest, y):
    lines = [f"{target} |BT:t| {tree} |ET|\n" for target, tree in zip(y, forest, strict=True)]
    Path(path).write_text("".join(lines))


def table(text):
    return list(csv.DictReader(io.StringIO(text)))
