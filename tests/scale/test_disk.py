import errno
import json
import os
import re
import shutil
import sys
import tarfile
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import zarr
from reference import assert_close, random_forest

import ktesn
from ktesn.kernels import bands
from ktesn.scale import store

FOREST = random_forest(150, 5)
WIDTH = 100  # two bands, so three pieces
EXPECTED = ktesn.gram(FOREST)
GRAM = "gram", "trees.txt", "-o", "K.zarr"


@pytest.fixture(autouse=True)
def trees(command, monkeypatch):
    monkeypatch.setattr("ktesn.cli.gram.Bands", partial(bands.Bands, width=WIDTH))
    Path("trees.txt").write_text(FOREST.to_brackets())


def test_a_memmap():
    out = np.lib.format.open_memmap("K.npy", "w+", shape=EXPECTED.shape)
    assert ktesn.gram(FOREST, out=out) is out
    assert np.array_equal(np.load("K.npy"), EXPECTED)


@pytest.mark.skipif(not hasattr(os, "posix_fallocate"), reason="space cannot be reserved here")
def test_a_memmap_on_a_full_disk_is_refused_before_it_is_written(monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "posix_fallocate", full)
    with pytest.raises(OSError, match="disk is too full"):
        ktesn.gram(FOREST, out=np.memmap("K", np.float64, "w+", shape=EXPECTED.shape))


@pytest.mark.parametrize("chunks", [(30, 30), (23, 45), (200, 200)])
def test_a_zarr_array_of_any_chunks(chunks, monkeypatch):
    monkeypatch.setattr(bands, "BAND", 64)
    forest = FOREST[:150]
    out = zarr.create_array({}, shape=(150, 150), chunks=chunks, dtype="f8")
    assert ktesn.gram(forest, out=out, normalize=True) is out
    assert_close(out[:], ktesn.gram(forest, normalize=True))
    assert np.array_equal(out[:], out[:].T)
    assert out.attrs["ktesn_complete"] is True
    wide = zarr.create_array({}, shape=(100, 150), chunks=chunks, dtype="f8")
    assert_close(ktesn.gram(FOREST[-100:], forest, out=wide)[:], ktesn.gram(FOREST[-100:], forest))


def test_a_wrong_zarr_array_is_refused():
    with pytest.raises(ValueError, match="out must be float64"):
        ktesn.gram(["(a)"], out=zarr.create_array({}, shape=(1, 1), dtype="f4"))


@pytest.fixture
def killed(command, monkeypatch):
    """The command, ended between writing its second piece and that piece's mirror image."""
    write, count = zarr.Array.__setitem__, iter(range(2))

    def write_or_end(*arguments):
        if next(count, None) is None:
            raise KeyboardInterrupt
        write(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(zarr.Array, "__setitem__", write_or_end)
        assert command(*GRAM)[0] == 130


def test_a_killed_run_resumes_and_gives_the_same_values(command, killed, monkeypatch):
    Path("K.zarr.partial/array/c/0/1.5f3a.partial").write_text("Zarr's draft of a chunk")
    assert not Path("K.zarr").exists()
    assert zarr.open_array("K.zarr.partial/array").attrs["ktesn_complete"] is False
    written, write = [], bands.Bands.write
    monkeypatch.setattr(bands.Bands, "write", lambda *a: written.append(a[2]) or write(*a))
    assert command(*GRAM, "--n-jobs", 1) == (0, "", "")
    assert written == [(0, 1), (1, 1)]
    assert sorted(os.listdir()) == ["K.zarr", "trees.txt"]
    assert {file.name for file in Path("K.zarr").rglob("*")} == {"zarr.json", "c", "0", "1"}
    resumed = zarr.open_array("K.zarr")[:]
    assert_close(resumed, EXPECTED)
    assert command(*GRAM)[0] == 0
    assert np.array_equal(zarr.open_array("K.zarr")[:], resumed)


@pytest.fixture
def journal_1(monkeypatch):
    monkeypatch.setattr("ktesn.cli.gram.Bands", bands.Bands)
    with tarfile.open(Path(__file__).parents[1] / "stored" / "journal-1.tar.xz") as archive:
        archive.extractall(filter="data")


def test_a_store_begun_with_journal_1_still_resumes(command, journal_1):
    zarr.open_array("K.zarr.partial/array", mode="r+")[0, 0] = -1  # stays, unless it starts again
    flags = re.search("begun with (.*);", command(*GRAM)[2])[1]
    assert flags == "--max-degree none --exponent 1 --epsilon 0.5"
    assert command(*GRAM, *flags.split()) == (0, "", "")
    expected = ktesn.gram(ktesn.read("trees.txt"), epsilon=0.5, exponent=1, max_degree=None)
    expected[0, 0] = -1
    assert_close(zarr.open_array("K.zarr")[:], expected)


def test_it_refuses_to_resume_on_other_parameters_or_trees(command, killed):
    assert "with --no-ordered --epsilon 0.1;" in command(*GRAM, "--epsilon", 0.2, "--ordered")[2]
    assert "with --kernel ktesn;" in command(*GRAM, "--kernel", "st")[2]
    Path("trees.txt").write_text(FOREST[::-1].to_brackets())
    assert "other trees" in command(*GRAM)[2]
    assert not Path("K.zarr").exists()


def test_an_old_automatic_radius_resumes_only_with_the_exponent_that_it_had(command, journal_1):
    journal = Path("K.zarr.partial/journal.json")
    old = json.loads(journal.read_text())
    old["job"] |= {"epsilon": "auto", "exponent": "psd", "max_degree": 4}
    journal.write_text(json.dumps(old))
    assert "begun with --exponent 6;" in command(*GRAM, "--epsilon", "auto")[2]


def test_a_store_of_exact_matches_resumes_whatever_its_reservoir_was(command, journal_1):
    journal = Path("K.zarr.partial/journal.json")
    journal.write_text(journal.read_text().replace('"epsilon": 0.5', '"epsilon": 0'))
    assert command(*GRAM, "--epsilon", 0) == (0, "", "")


@pytest.mark.parametrize(
    "mine", ["K.zarr/thesis.tex", "K.zarr.partial/array/a", "K.zarr.partial/.git", "K.zarr.partial"]
)
def test_it_never_deletes_a_folder_that_is_not_its_own(command, mine):
    Path(mine).parent.mkdir(parents=True, exist_ok=True)
    Path(mine).write_text("mine")
    assert "something other than" in command(*GRAM)[2]
    assert Path(mine).read_text() == "mine"


def test_a_store_keeps_its_mode_and_a_file_that_was_put_into_it(command):
    Path("trees.txt").write_text("(a)")
    Path("K.zarr").mkdir(0o700)
    assert command(*GRAM)[0] == 0
    if sys.platform != "win32":  # which has no modes
        assert Path("K.zarr").stat().st_mode & 0o777 == 0o700
    Path("trees.txt").rename("K.zarr/trees.txt")
    assert "something other than" in command("gram", "K.zarr/trees.txt", "-o", "K.zarr")[2]


def test_too_little_space_is_refused_at_once(command, monkeypatch):
    usage = shutil.disk_usage(".")._replace(free=10**4)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert "disk is too full: 0.00018 GB to write" in command(*GRAM)[2]


def test_a_disk_that_fills_midway_can_be_resumed(command, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(bands.Bands, "write", full)
        assert "repeat the command to resume" in command(*GRAM)[2]
    assert command(*GRAM)[0] == 0


def during_the_first_write(monkeypatch, action):
    write, pending = bands.Bands.write, [action]
    monkeypatch.setattr(bands.Bands, "write", lambda *a: [write(*a), pending and pending.pop()()])


@pytest.mark.parametrize("answer", [None, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_second_writer_is_refused_and_harms_nothing(command, monkeypatch, answer):
    def no_locks(*_):
        raise OSError(answer, os.strerror(answer))

    if answer:
        monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", no_locks)

    def intrude():
        status, _, errors = command(*GRAM)
        assert (status, "K.zarr: another run is writing it" in errors) == (1, True)

    during_the_first_write(monkeypatch, intrude)
    assert command(*GRAM) == (0, "", "")
    assert_close(zarr.open_array("K.zarr")[:], EXPECTED)
    assert sorted(os.listdir()) == ["K.zarr", "trees.txt"]


def test_an_array_that_a_second_writer_creates_anew_is_never_complete(monkeypatch):
    def run():
        out = zarr.create_array("K.zarr", shape=(9, 9), dtype="f8", overwrite=True)
        ktesn.gram(FOREST[:9], out=out)

    def intrude():
        with pytest.raises(OSError, match="another run is writing it"):
            run()

    during_the_first_write(monkeypatch, intrude)
    with pytest.raises(OSError, match="deleted or replaced"):
        run()
    assert not zarr.open_array("K.zarr").attrs.get("ktesn_complete")


def test_a_draft_that_is_deleted_midway_is_not_published(command, monkeypatch):
    during_the_first_write(monkeypatch, lambda: shutil.rmtree("K.zarr.partial"))
    assert command(*GRAM)[0] == 1
    assert not Path("K.zarr").exists()


def test_the_journal_is_never_ahead_of_the_disk(command, monkeypatch):
    synced, unsynced, write = set(), {}, store._Draft._write_journal

    def note(draft, done):
        paths = [draft.array, *draft.array.rglob("*")] if done else []
        if sys.platform == "win32":  # which cannot sync a folder
            paths = [path for path in paths if path.is_file()]
        unsynced[done] = [path for path in paths if path.stat().st_ino not in synced]
        write(draft, done)

    def fsync(descriptor):
        if not any(Path().glob("K.zarr.partial/.*.part")):  # old journals' inodes are reused
            synced.add(os.fstat(descriptor).st_ino)

    monkeypatch.setattr(os, "fsync", fsync)
    monkeypatch.setattr(store._Draft, "_write_journal", note)
    assert command(*GRAM)[0] == 0
    assert unsynced == {0: [], 1: [], 2: [], 3: []}


@pytest.mark.parametrize(
    ("name", "advice"),
    [("K.npy", "only a .zarr output resumes"), ("K.zarr", "repeat the command to resume")],
)
def test_a_limit_on_file_size_is_named_with_the_file(command, name, advice):
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**15, before[1]))
    try:
        status, _, errors = command(*GRAM[:-1], name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert status == 1
    assert all(part in errors for part in (name, os.strerror(errno.EFBIG), advice))
    assert not any(Path().glob(".*"))
