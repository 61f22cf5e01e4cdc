import csv
import io
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from reference import classified, random_forest
from tasks import planted

import ktesn
from ktesn._utils import memory
from ktesn.cli import matrix_files
from ktesn.engine.parameters import FOR_LEARNING
from ktesn.pairsum import instruction_set

TRAIN, Y = classified(90, 3)
TEST, Y_TEST = classified(30, 3, seed=1)


def write_table(path, forest, y):
    lines = [f"{target} |BT:t| {tree} |ET|\n" for target, tree in zip(y, forest, strict=True)]
    Path(path).write_text("".join(lines))


@pytest.fixture(autouse=True)
def files(command):
    write_table("train.klp", TRAIN, Y)
    write_table("test.klp", TEST, Y_TEST)


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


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


def test_an_interrupted_write_leaves_the_old_file(command, monkeypatch):
    def interrupted(file, _):
        file.write(b"half")
        raise KeyboardInterrupt

    monkeypatch.setattr(matrix_files, "write_csv", interrupted)
    Path("K.csv").write_text("1.0\n")
    assert command("gram", "train.klp", "-o", "K.csv")[0] == 130
    assert [path.read_text() for path in Path().glob("*K.csv*")] == ["1.0\n"]


def test_progress_shows_on_a_terminal(command, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "100%" in command("gram", "train.klp", "-o", "K.npy")[2]


def test_version_names_the_instruction_set(command):
    assert command("--version")[1] == f"ktesn {ktesn.__version__} ({instruction_set()})\n"


def test_gram_starts_without_the_heavy_libraries():
    code = (
        "import sys, ktesn.cli; ktesn.cli.main(['gram', 'train.klp', '-o', 'K.npy']);"
        "print([m for m in ('sklearn', 'tqdm', 'zarr') if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_train_then_predict(command):
    assert (
        command("train", "train.klp", "-o", "model", "--no-search", "--epsilon", "0.5", "-C", "3")[
            0
        ]
        == 0
    )
    _, out, errors = command("predict", "model", "test.klp")
    model = ktesn.TreeSVC(ktesn.KTESN(epsilon=0.5, normalize=True), 3).fit(TRAIN, Y)
    rows = table(out)
    assert [row["prediction"] for row in rows] == model.predict(TEST).tolist()
    assert rows[1]["name"] == "test.klp:2"
    assert float(rows[0]["score"]) == pytest.approx(model.decision_function(TEST)[0].max())
    assert errors.startswith(f"accuracy: {model.score(TEST, Y_TEST):.4f}")


def test_a_model_remembers_how_its_trees_were_read(command, data):
    path = data / "trec" / "TREC_10.coarse.klp.gz"
    command("train", path, "--view", "loct", "-o", "model", "--no-search")
    assert command("predict", "model", path) == command("predict", "model", path, "--view", "loct")
    assert command("predict", "model", path)[0] == 0
    Path("plain.tree").write_text("(a (b))")
    assert len(table(command("predict", "model", "plain.tree")[1])) == 1


def test_search_keeps_the_flags_that_were_given(command):
    errors = command("train", "train.klp", "-o", "model", "--search", "--sigma", "2")[2]
    assert ("--sigma has no effect" in errors) == (ktesn.load("model").kernel_.epsilon == 0)
    assert ktesn.load("model").kernel_.sigma == 2
    flags = "--depth", 1, "--no-ordered", "--counts", "all", "-C", 2, "--epsilon", 0
    command("train", "train.klp", "-o", "model", "--search", *flags)
    names = "depth", "ordered", "counts", "C"
    tried = ktesn.load("model").cv_results_["params"]
    assert {tuple(each[name] for name in names) for each in tried if each["depth"]} == {
        (1, False, "all", 2)
    }


@pytest.mark.parametrize(
    ("flags", "parameters"),
    [
        ("", FOR_LEARNING),
        ("--depth 1 --no-normalize", FOR_LEARNING | {"depth": 1, "normalize": False}),
        ("--sigma 3", {"sigma": 3, "normalize": True}),
        ("--exponent 1 --max-degree none", {"exponent": 1, "max_degree": None, "normalize": True}),
    ],
)
def test_without_a_search_the_flags_choose_the_kernel(command, flags, parameters):
    assert command("train", "train.klp", "-o", "model", "--no-search", *flags.split())[0] == 0
    assert ktesn.load("model").kernel_.get_params() == ktesn.KTESN(**parameters).get_params()
    assert "searched" in command("predict", "model", "train.klp", "--probabilities")[2]


def test_label_vectors_take_effect_without_another_flag(command):
    np.savez("v.npz", labels=list("0123"), vectors=[[1, 0], [1, 0.001], [0, 1], [-1, 0]])
    Path("zero.tree").write_text("(0)")
    words = "nearest", "zero.tree", "--against", "train.klp", "--min-score", 0.01, "-k", 90
    plain, graded = (
        table(command(*words, *more)[1]) for more in ([], ["--label-vectors", "v.npz"])
    )
    assert len(graded) > len(plain) > 0


@pytest.mark.parametrize(
    ("name", "default"), [("gram", "all."), ("train", "sqrt,"), ("nearest", "binary,")]
)
def test_help_shows_the_commands_own_defaults(command, name, default):
    assert f"or once. Default: {default}" in " ".join(command(name, "--help")[1].split())


@pytest.mark.parametrize("flags", [["--no-search"], ["--kernel", "sst"]])
def test_copies_share_a_fold(command, flags):
    forest, y = random_forest(100, 30), np.random.RandomState(0).choice(["a", "b"], 100)
    write_table("copies.klp", forest + forest + forest, np.tile(y, 3))
    assert float(command("evaluate", "copies.klp", *flags)[1].split()[1]) < 0.7


def test_every_score_stands_beside_the_constant_guess(command):
    write_table("rare.klp", random_forest(100, 30), ["a"] * 90 + ["b"] * 10)
    for words in "evaluate --no-search", "train -o model --kernel st", "train -o model --depth 1":
        assert re.search(
            r"class gives 0\.[89]|0\.[89]\d+ for a const",
            "".join(command(*words.split(), "rare.klp")[1:]),
        )
    assert "commonest class has 0.9000" in command("predict", "model", "rare.klp")[2]


@pytest.mark.parametrize(
    ("targets", "asks"),
    [
        (np.arange(90) % 40 * 7, True),
        (np.arange(90) ** 2 // 300, True),
        (np.repeat(range(9), [2, 6, 13, 18, 20, 15, 9, 5, 2]), True),
        (np.arange(90) % 16 * 250, True),
        (np.repeat(range(9), [20, 6, 2, 18, 2, 15, 9, 5, 13]), False),
        (np.arange(90) % 30 + 1, False),
        (np.arange(90) % 4 * 100, False),
    ],
)
def test_counts_do_not_become_classes_unasked(command, targets, asks):
    write_table("counts.klp", TRAIN, targets)
    words = "train", "counts.klp", "-o", "model", "--no-search"
    assert ("--regress if" in command(*words)[2]) == asks
    for flag in "--regress", "--no-regress":
        assert command(*words, flag)[0] == 0
        assert hasattr(ktesn.load("model"), "classes_") == (flag == "--no-regress")


def test_libsvm_files_keep_negative_values_and_number_classes_alike(command):
    Path("a.txt").write_text("3 |BT| (a) |ET| 1:1 |EV|\n7 |BT| (b) |ET| 1:-1 |EV|\n")
    command("gram", "a.txt", "--epsilon", 0, "--vector-kernel", "linear", "-o", "K.libsvm")
    assert Path("K.libsvm").read_text() == "3 0:1 1:2.0 2:-1.0\n7 0:2 1:-1.0 2:2.0\n"
    write_table("b.klp", TEST[:3], ["new", "other", "7"])
    write_table("a.klp", TRAIN[:2], [3, 7])
    command("gram", "b.klp", "--against", "a.klp", "-o", "K.libsvm")
    assert [line.split()[0] for line in Path("K.libsvm").read_text().splitlines()] == list("897")


def test_a_searched_model_predicts_probabilities_and_explains(command):
    write_table("planted.klp", forest := planted(60), forest.targets)
    errors = command("train", "planted.klp", "-o", "model")[2]
    assert "bag of labels" in errors and "warning" not in errors
    rows = table(command("predict", "model", "planted.klp", "--probabilities")[1])
    found = [[float(row[f"p({name})"]) for name in "abc"] for row in rows]
    assert np.allclose(found, ktesn.load("model").predict_proba(forest))
    assert [row["prediction"] for row in rows] == forest.targets.tolist()
    assert ": a over " in command("explain", "model", "planted.klp", "--tree", 1)[1]


def test_the_search_of_another_kernel_is_a_grid(command):
    errors = command("train", "train.klp", "-o", "model", "--search", "--kernel", "st")[2]
    assert f"decay={ktesn.load('model').kernel_.decay}" in errors


def test_the_search_takes_continuous_targets(command):
    forest = planted(60)
    rows = [f"{tree},{tree.size / 7}\n" for tree in forest]
    Path("sizes.csv").write_text("tree,target\n" + "".join(rows))
    search = "sizes.csv", "--search", "--depth", 0, "--epsilon", 0
    for flags in ["--no-search"], ["--kernel", "profile"]:
        assert command("train", "sizes.csv", "-o", "model", *flags)[0] == 0
        assert float(command("predict", "model", "sizes.csv")[2].removeprefix("r2: ")) > 0.5
    assert "-C is for classes" in command("train", *search, "-o", "model", "-C", 1)[2]
    assert command("train", *search, "-o", "model")[0] == 0
    _, output, errors = command("predict", "model", "sizes.csv")
    assert np.allclose([float(row["prediction"]) for row in table(output)], forest.sizes / 7, 0.01)
    assert errors.startswith("r2: ")
    assert "predicted " in command("explain", "model", "sizes.csv", "--tree", 1)[1]
    name, value = command("evaluate", *search, "--folds", 2)[1].split()[:2]
    assert name == "r2:" and float(value) > 0.99


def test_evaluate(command):
    write_table("two.klp", *classified(100))
    for metric in "accuracy", "auc":
        name, value = command("evaluate", "two.klp", "--metric", metric, "--no-search")[1].split()[
            :2
        ]
        assert name == f"{metric}:"
        assert 0.6 < float(value) <= 1


def test_predictions_stay_text_in_a_spreadsheet(command):
    write_table("=cmd.klp", TRAIN, np.where(Y == "a", "=1+1", "@x"))
    command("train", "=cmd.klp", "-o", "model", "--no-search")
    rows = table(command("predict", "model", "=cmd.klp")[1])
    assert {row["prediction"] for row in rows} == {"'=1+1", "'@x"}
    assert rows[0]["name"] == "'=cmd.klp:1"


@pytest.mark.parametrize("multi_class", ["ovo", "ovr"])
def test_explain_adds_up_to_the_predicted_classs_margin(command, multi_class):
    command("train", "train.klp", "-o", "model", "--multi-class", multi_class, "--no-search")
    out = command("explain", "model", "test.klp", "--tree", 3, "--top", 1, "--plot", "a.png")[1]
    head, *parts = (line.split() for line in out.splitlines())
    assert head[:2] == ["test.klp:3:", ktesn.load("model").predict(TEST)[2]]
    assert sum(float(part[0]) for part in parts) == pytest.approx(float(head[-1]), abs=1e-3)
    assert float(head[-1]) > 0
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


def test_nearest(command):
    rows = table(command("nearest", "test.klp", "--against", "train.klp", "-k", 2)[1])
    indices, scores = ktesn.nearest(TEST, TRAIN, 2)
    assert [row["match"] for row in rows] == [f"train.klp:{i + 1}" for i in indices.ravel()]
    assert [float(row["score"]) for row in rows] == scores.ravel().tolist()
    copies = table(command("nearest", "train.klp", "--min-score", 1)[1])
    assert {row["score"] for row in copies} == {"1.0"}


def test_another_kernel_brings_its_own_flags(command):
    assert command("gram", "train.klp", "--kernel", "sst", "--decay", "0.5", "-o", "K.npy")[0] == 0
    assert np.array_equal(np.load("K.npy"), ktesn.baselines.SubsetTreeKernel(0.5)(TRAIN))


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


def test_several_views_are_compared_learnt_and_explained(command, pairs):
    examples = ktesn.read("pairs.csv", tree_column=["asked", "said"])
    assert command("gram", *pairs, "-o", "K.npy")[0] == 0
    assert np.allclose(np.load("K.npy"), sum(map(ktesn.gram, examples.views.values())))
    assert len(table(command("nearest", *pairs, "-k", 1)[1])) == len(examples)
    assert command("train", *pairs, "--depth", 1, "-o", "model")[0] == 0
    assert command("predict", "model", "pairs.csv")[2].startswith("accuracy: 1.0")
    out = command("explain", "model", "pairs.csv", "--tree", 2, "--top", 99, "--plot", "a.svg")[1]
    assert {line.split()[1] for line in out.splitlines()[1:-1]} == {"asked:", "said:"}


def test_demo(command, monkeypatch):
    monkeypatch.setattr("ktesn.cli.demo.PACKAGES", ("json", "tomllib"))
    status, out, _ = command("demo")
    assert status == 0
    assert int(out.split()[1]) > 50
    assert "most alike" in out
    assert float(out.partition("accuracy ")[2].partition("%")[0]) > 60
    assert "standard library</h1>" in Path("report.html").read_text("utf-8")


def test_flags_that_cannot_apply_are_refused(command):
    assert "always normalises" in command("explore", "train.klp", "--no-normalize")[2]
    assert "--tree-column" in command("nearest", "train.klp", "--pair")[2]


def test_explain_leaves_empty_labels_empty(command):
    Path("a.csv").write_text('tree,target\n"((a,b),c);",x\n"((a,d),e);",y\n')
    command("train", "a.csv", "--no-search", "-o", "model")
    assert "( (a) (b))" in command("explain", "model", "a.csv")[1]
