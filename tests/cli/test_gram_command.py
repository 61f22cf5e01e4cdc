"""`ktesn gram`."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from command_files import TEST, TRAIN, Y_TEST, Y, write_table

import ktesn
from ktesn.cli import matrix_files

pytestmark = pytest.mark.usefixtures("train_and_test")


def test_gram_writes_npy_and_csv_exactly(command):
    flags = ["--n-units", 5, "--sigma", 3, "--epsilon", 0.5]
    flags += ["--counts", "SQRT", "--exponent", "psd", "--normalize"]
    options = {"counts": "sqrt", "exponent": "psd", "normalize": True}
    options |= {"n_units": 5, "sigma": 3, "epsilon": 0.5}
    assert command("gram", "train.klp", "test.klp", "-o", "K.NPY", *flags) == (0, "", "")
    assert np.array_equal(np.load("K.NPY"), ktesn.gram(TRAIN + TEST, **options))
    command("gram", "test.klp", "--against", "train.klp", "-o", "K.csv", *flags)
    assert np.array_equal(np.loadtxt("K.csv", delimiter=","), ktesn.gram(TEST, TRAIN, **options))


def test_libsvm_trains_and_predicts_from_our_files(command, give_up):
    if not shutil.which("svm-train"):
        give_up("libsvm-tools is not installed")
    from sklearn.svm import SVC

    write_table("some.klp", TEST[Y_TEST != "a"], Y_TEST[Y_TEST != "a"])
    command("gram", "train.klp", "-o", "train.libsvm")
    _, _, classes = command("gram", "some.klp", "--against", "train.klp", "-o", "test.libsvm")
    assert classes == "classes: 1 = a, 2 = b, 3 = c\n"
    subprocess.run(["svm-train", "-q", "-t", "4", "train.libsvm", "model"], check=True)
    subprocess.run(["svm-predict", "-q", "test.libsvm", "model", "out"], check=True)
    svc = SVC(kernel="precomputed").fit(ktesn.gram(TRAIN), Y)
    expected = svc.predict(ktesn.gram(TEST[Y_TEST != "a"], TRAIN))
    assert ["abc"[int(line) - 1] for line in Path("out").read_text().split()] == expected.tolist()


def test_an_interrupted_write_leaves_the_old_file(command, monkeypatch):
    def interrupted(file, _):
        file.write(b"half")
        raise KeyboardInterrupt

    monkeypatch.setattr(matrix_files, "write_csv", interrupted)
    Path("K.csv").write_bytes(b"1.0\n")
    assert command("gram", "train.klp", "-o", "K.csv")[0] == 130
    assert [path.read_text() for path in Path().glob("*K.csv*")] == ["1.0\n"]


def test_progress_shows_on_a_terminal(command, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "100%" in command("gram", "train.klp", "-o", "K.npy")[2]


@pytest.mark.parametrize("flags", [[], ["--kernel", "default"]])
def test_gram_starts_without_the_heavy_libraries(flags):
    words = ["gram", "train.klp", "-o", "K.npy", *flags]
    code = (
        f"import sys, ktesn.cli; assert ktesn.cli.main({words}) == 0;"
        "print([m for m in ('sklearn', 'tqdm', 'zarr') if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_gram_takes_the_default_kernel(command):
    words = "gram", "test.klp", "--against", "train.klp", "--kernel", "default", "-o", "K.npy"
    assert command(*words) == (0, "", "")
    assert np.array_equal(np.load("K.npy"), ktesn.default_kernel(TRAIN)(TEST, TRAIN))
    assert command(*words, "--depth", 1, "--dtype", "float32") == (0, "", "")
    assert np.load("K.npy").dtype == np.float32
    assert np.allclose(np.load("K.npy"), ktesn.default_kernel(TRAIN, depth=1)(TEST, TRAIN))


def test_gram_has_flags_for_each_kind_of_pattern(command):
    flags = "--depth", 2, "--min-depth", 1, "--along", "preorder", "--first-word"
    assert command("gram", "train.klp", "-o", "K.npy", *flags)[0] == 0
    expected = ktesn.gram(TRAIN, depth=2, min_depth=1, along="preorder", first_word=True)
    assert np.array_equal(np.load("K.npy"), expected)


def test_a_store_of_the_default_kernel_resumes_only_with_the_same_flags(command, monkeypatch):
    zarr = pytest.importorskip("zarr")

    def interrupted(*_):
        raise KeyboardInterrupt

    words = "gram", "train.klp", "-o", "K.zarr", "--kernel", "default"
    with monkeypatch.context() as patch:
        patch.setattr(zarr.Array, "__setitem__", interrupted)
        assert command(*words, "--depth", 1)[0] == 130
    assert "begun with --kernel default --depth 1;" in command(*words)[2]
    assert command(*words, "--depth", 1, "--n-jobs", 1) == (0, "", "")
    assert np.allclose(zarr.open_array("K.zarr")[:], ktesn.default_kernel(TRAIN, depth=1)(TRAIN))


def test_libsvm_files_keep_negative_values_and_number_classes_alike(command):
    Path("a.txt").write_text("3 |BT| (a) |ET| 1:1 |EV|\n7 |BT| (b) |ET| 1:-1 |EV|\n")
    command("gram", "a.txt", "--epsilon", 0, "--vector-kernel", "linear", "-o", "K.libsvm")
    assert Path("K.libsvm").read_text() == "3 0:1 1:2.0 2:-1.0\n7 0:2 1:-1.0 2:2.0\n"
    write_table("b.klp", TEST[:3], ["new", "other", "7"])
    write_table("a.klp", TRAIN[:2], [3, 7])
    command("gram", "b.klp", "--against", "a.klp", "-o", "K.libsvm")
    assert [line.split()[0] for line in Path("K.libsvm").read_text().splitlines()] == list("897")


def test_another_kernel_brings_its_own_flags(command):
    assert command("gram", "train.klp", "--kernel", "sst", "--decay", "0.5", "-o", "K.npy")[0] == 0
    assert np.array_equal(np.load("K.npy"), ktesn.baselines.SubsetTreeKernel(0.5)(TRAIN))
