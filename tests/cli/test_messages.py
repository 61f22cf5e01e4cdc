"""What the commands say about options, and which matrices they replace."""

import numpy as np
import pytest

from ktesn.cli import main
from ktesn.cli.text import with_flags


@pytest.mark.parametrize(
    ("message", "translated"),
    [
        ("choose with tree_column= among 'a'", "choose with --tree-column among 'a'"),
        ("pass split=False, view='y z'", "pass --no-split, --view 'y z'"),
        ("read them with label_column=('a', 'b')", "read them with --label-column a,b"),
        ("the trees' label 'a view=1' is bad", "the trees' label 'a view=1' is bad"),
        ("data/format=csv: no trees", "data/format=csv: no trees"),
    ],
)
def test_options_become_flags(message, translated):
    assert with_flags(message) == translated


@pytest.mark.parametrize("name", ["K.npy", "K.csv"])
@pytest.mark.parametrize(("shape", "status"), [((5, 5), 0), ((2, 3), 0), ((3, 2), 1), ((9, 4), 1)])
def test_a_matrix_replaces_only_one_that_is_square_or_of_its_shape(
    tmp_path, monkeypatch, name, shape, status
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a").write_text("(a b)(a c)")
    (tmp_path / "b").write_text("(a b)(a c)(a d)")
    np.save("K.npy", np.full(shape, 0.5))
    with open("K.csv", "wb") as file:  # as text, it would get other line ends on Windows
        np.savetxt(file, np.full(shape, 0.5), "%.1f", ",")
    before = (tmp_path / name).read_bytes()
    assert main(["gram", "a", "--against", "b", "-o", name]) == status
    assert ((tmp_path / name).read_bytes() == before) == bool(status)


def test_several_targets_are_regressed(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a").write_text("".join(f'{{"a": {n}, "target": [{n}, 1]}}\n' for n in range(6)))
    assert (
        main(["train", "a", "--no-search", "-o", "model"]) == main(["predict", "model", "a"]) == 0
    )
    assert "prediction_0,prediction_1" in capsys.readouterr().out
    assert main(["gram", "a", "-o", "K.libsvm"]) == 1
