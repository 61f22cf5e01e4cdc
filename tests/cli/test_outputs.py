"""An output replaces only its like, and its draft neither leaks nor lingers."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from reference import script

from ktesn._utils.files import replacing, starting

TABLE = "tree,target\n(a (b)),x\n(a (c)),y\n(a (b) (b)),x\n"
WRITERS = [
    "gram data -o out.npy",
    "gram data -o out.csv",
    "gram data -o out.libsvm",
    "train data --no-search -o out.ktesn",
    "nearest data -o out.csv",
    "explore data -o out.csv",
    "explore data -o out.html",
    "predict model data -o out.csv",
    "explain model data --tree 1 --plot out.png",
    "explain model data --tree 1 --plot out.svg",
    "explain model data --tree 1 --plot out.pdf",
]


@pytest.fixture(autouse=True)
def files(command):
    Path("data").mkdir()
    Path("data/a.csv").write_text(TABLE)
    assert command("train", "data", "-o", "model", "--no-search")[0] == 0


@pytest.mark.parametrize("words", [each.split() for each in WRITERS], ids=WRITERS)
def test_a_command_can_be_repeated_but_replaces_nothing_else(command, words):
    out = Path(words[-1])
    out.touch()
    assert [command(*words)[0] for _ in range(2)] == [0, 0]
    np.save("vector.npy", np.ones(3))
    others = TABLE.encode(), b"1,2\n3,4\n", b"1 1:0.5\n", b"<?xml?><svg/>", b"\x89PNG", b"0.5\nx"
    for mine in *others, Path("vector.npy").read_bytes():
        out.write_bytes(mine)
        assert "something other than" in command(*words)[2]
        assert out.read_bytes() == mine


@pytest.mark.parametrize("words", [each.split() for each in WRITERS], ids=WRITERS)
@pytest.mark.parametrize("kind", ["link", "symlink"])
def test_an_input_is_known_through_a_folder_and_a_link(command, words, kind, request):
    link = os.link if kind == "link" else request.getfixturevalue("symlink")
    link("data/a.csv", words[-1])
    assert "is an input" in command(*words)[2]
    assert Path("data/a.csv").read_text() == TABLE


def test_every_file_that_is_read_is_an_input(command, monkeypatch):
    np.savez("v.npz", labels=["a"], vectors=[[1.0]])
    Path("b.csv").write_text(TABLE)
    assert "is an input" in command("nearest", "data", "--label-vectors", "v.npz", "-o", "v.npz")[2]
    assert "is an input" in command("gram", "data", "--against", "b.csv", "-o", "b.csv")[2]
    assert "is an input" in command("predict", "model", "data", "-o", "model")[2]
    with open("b.csv") as redirected:
        monkeypatch.setattr(sys, "stdin", redirected)
        assert "is an input" in command("nearest", "-", "-o", "b.csv")[2]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no modes")
def test_a_draft_has_its_targets_mode_from_the_start():
    Path("secret").touch(0o600)
    with replacing("secret") as file:
        assert os.fstat(file.fileno()).st_mode & 0o777 == 0o600
    assert Path("secret").stat().st_mode & 0o777 == 0o600


def test_the_result_is_kept_if_a_program_has_the_output_open(command, monkeypatch):
    def as_on_windows(draft, target):
        raise PermissionError(errno.EACCES, "Access is denied", str(draft))

    assert command("gram", "data", "-o", "K.csv")[0] == 0
    earlier = Path("K.csv").read_bytes()
    Path("K-2.csv").write_text("mine")
    if sys.platform != "win32":
        monkeypatch.setattr(Path, "replace", as_on_windows)
    with open("K.csv"):
        status, _, errors = command("gram", "data", "--normalize", "-o", "K.csv")
    assert status == 1
    assert errors.endswith(f"The result is in {Path('K-3.csv').resolve()}\n")
    assert np.loadtxt("K-3.csv", delimiter=",").diagonal() == pytest.approx([1, 1, 1])
    assert (Path("K.csv").read_bytes(), Path("K-2.csv").read_text()) == (earlier, "mine")
    assert not any(Path().glob(".*"))


def test_the_result_is_kept_if_another_kind_of_file_took_its_place():
    ours = starting("ours", b"ours")
    with pytest.raises(FileExistsError, match=r"out-2\.txt"), replacing("out.txt", ours) as file:
        file.write(b"ours")
        Path("out.txt").write_text("mine")
    assert (Path("out.txt").read_text(), Path("out-2.txt").read_text()) == ("mine", "ours")


def test_the_library_leaves_signals_alone():
    with replacing("out"):
        assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_no_draft_outlasts_a_signal_and_the_next_run(command, name):
    ending = signal.Signals[name]
    words = ["gram", "data", "-o", "K.npy"]
    code = f"""
        import os
        from ktesn.cli import main
        os.fsync = lambda _: os.kill(os.getpid(), {ending:d})
        main({words})
    """
    assert subprocess.run(script(code)).returncode == -ending
    assert not Path("K.npy").exists()
    assert any(Path().glob(".*")) == (ending == signal.SIGKILL)
    assert command(*words)[0] == 0
    assert not any(Path().glob(".*"))
