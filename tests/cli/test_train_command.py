"""`ktesn train`, and `ktesn predict` with its models."""

import re
from pathlib import Path

import numpy as np
import pytest
from command_files import TEST, TRAIN, Y_TEST, Y, table, write_table
from reference import random_forest
from tasks import planted

import ktesn

pytestmark = pytest.mark.usefixtures("train_and_test")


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
    assert "warning" not in errors
    parameters = ktesn.load("model").kernel_.get_params()
    assert {value for name, value in parameters.items() if name.endswith("sigma")} == {2}
    flags = "--depth", 1, "--no-ordered", "--counts", "all", "-C", 2, "--epsilon", 0
    command("train", "train.klp", "-o", "model", "--search", *flags)
    names = "depth", "ordered", "counts", "C"
    tried = ktesn.load("model").cv_results_["params"]
    assert {tuple(each[name] for name in names) for each in tried if each["depth"]} == {
        (1, False, "all", 2)
    }


def test_a_search_that_drops_the_label_vectors_says_so(command):
    np.savez("v.npz", labels=["absent"], vectors=[[1.0]])
    errors = command("train", "train.klp", "-o", "model", "--label-vectors", "v.npz")[2]
    assert "exact matches, on which --label-vectors has no effect" in errors


@pytest.mark.parametrize(
    ("flags", "kernel"),
    [
        ("", ktesn.default_kernel(TRAIN)),
        ("--depth 1 --no-normalize", ktesn.default_kernel(TRAIN, depth=1, normalize=False)),
        ("--along preorder", ktesn.default_kernel(TRAIN, along="preorder")),
        ("--sigma 3", ktesn.KTESN(sigma=3, normalize=True)),
        (
            "--exponent 1 --max-degree none",
            ktesn.KTESN(exponent=1, max_degree=None, normalize=True),
        ),
        ("--kernel ktesn", ktesn.KTESN(normalize=True)),
    ],
)
def test_without_a_search_the_flags_choose_the_kernel(command, flags, kernel):
    assert command("train", "train.klp", "-o", "model", "--no-search", *flags.split())[0] == 0
    expected = ktesn.TreeSVC(kernel).fit(TRAIN, Y).decision_function(TEST)
    assert np.allclose(ktesn.load("model").decision_function(TEST), expected)
    assert "searched" in command("predict", "model", "train.klp", "--probabilities")[2]


def test_a_named_metric_decides_the_search(command):
    words = "train", "train.klp", "-o", "model", "--depth", 1
    assert "by their AUC" in command(*words)[2]
    assert "by their AUC" not in command(*words, "--metric", "accuracy")[2]


@pytest.mark.parametrize("flag", ["--pair", "--symmetric"])
def test_a_pair_kernel_is_searched_like_any_other(command, pairs, flag):
    assert "bag of labels" in command("train", *pairs, flag, "-o", "model")[2]
    kernel = ktesn.load("model").kernel
    assert isinstance(kernel, ktesn.PairKernel)
    assert kernel.symmetric == (flag == "--symmetric")
    assert command("predict", "model", "pairs.csv", "--probabilities")[2].startswith("accuracy: 1")


def test_the_search_keeps_a_given_weight_of_the_vectors(command):
    lines = [f"{n % 2} |BT| (S (A{n % 3})) |ET| {1 + n % 2}:1 3:{n / 30} |EV|\n" for n in range(30)]
    Path("vectors.txt").write_text("".join(lines))
    words = "train", "vectors.txt", "-o", "model", "--vector-kernel", "linear"

    def weights_tried(*flags):
        assert command(*words, *flags)[0] == 0
        tried = ktesn.load("model").cv_results_["params"]
        return {tuple(each["weights"].items()) for each in tried if "depth" not in each}

    assert len(weights_tried()) > 1
    assert len(weights_tried("--vector-weight", 2)) == 1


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


def test_predictions_stay_text_in_a_spreadsheet(command):
    write_table("=cmd.klp", TRAIN, np.where(Y == "a", "=1+1", "@x"))
    command("train", "=cmd.klp", "-o", "model", "--no-search")
    rows = table(command("predict", "model", "=cmd.klp")[1])
    assert {row["prediction"] for row in rows} == {"'=1+1", "'@x"}
    assert rows[0]["name"] == "'=cmd.klp:1"
