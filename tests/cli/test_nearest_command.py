"""`ktesn nearest`."""

from pathlib import Path

import numpy as np
import pytest
from command_files import TEST, TRAIN, table

import ktesn

pytestmark = pytest.mark.usefixtures("train_and_test")


def test_label_vectors_take_effect_without_another_flag(command):
    np.savez("v.npz", labels=list("0123"), vectors=[[1, 0], [1, 0.001], [0, 1], [-1, 0]])
    Path("zero.tree").write_text("(0)")
    words = "nearest", "zero.tree", "--against", "train.klp", "--min-score", 0.01, "-k", 90
    plain, graded = (
        table(command(*words, *more)[1]) for more in ([], ["--label-vectors", "v.npz"])
    )
    assert len(graded) > len(plain) > 0


def test_nearest(command):
    rows = table(command("nearest", "test.klp", "--against", "train.klp", "-k", 2)[1])
    indices, scores = ktesn.nearest(TEST, TRAIN, 2)
    assert [row["match"] for row in rows] == [f"train.klp:{i + 1}" for i in indices.ravel()]
    assert [float(row["score"]) for row in rows] == scores.ravel().tolist()
    copies = table(command("nearest", "train.klp", "--min-score", 1)[1])
    assert {row["score"] for row in copies} == {"1.0"}
