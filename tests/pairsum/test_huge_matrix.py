import sys

import numpy as np
import pytest

from ktesn.pairsum._matrix import copy, place


@pytest.mark.skipif(sys.platform != "linux", reason="needs sparse files")
def test_entries_past_two_to_the_31_are_indexed_correctly(tmp_path):
    """Only the touched pages of this 20 GB file ever exist."""
    n = 50_000
    out = np.memmap(tmp_path / "sparse", np.float64, "w+", shape=(n, n))
    last, before = np.array([n - 1]), np.array([n - 2])
    place(out, np.array([[7.0]]), before, before)
    copy(out, out, (before, before), (last, before))
    copy(out, out, (last, before))
    assert out[-2:, -3:].tolist() == [[0, 7, 7], [0, 7, 7]]
    (tmp_path / "sparse").unlink()
