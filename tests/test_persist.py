import json
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import assert_close, classified, random_forest
from tasks import QUICK

import ktesn
from ktesn import KTESN, TreeSVC, load, save
from ktesn.persist.fields import MODELS
from ktesn.reservoir import weights

FOREST, Y = classified(40, 3)
TEST = random_forest(10, seed=1)
STORED = Path(__file__).parent / "stored"


def outputs(model, trees=TEST):
    method = next(
        filter(
            None, (getattr(model, n, None) for n in ("decision_function", "predict", "transform"))
        )
    )
    return method(trees)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (TreeSVC(), Y),
        (TreeSVC(class_weight={0: 2.0}), (Y == "a").astype(int)),
        (
            TreeSVC(KTESN(ordered=True, gamma=1, random_state=None), multi_class="ovr"),
            Y.astype(object),
        ),
        (TreeSVC(KTESN(label_vectors={"0": np.ones(3), "unseen": np.zeros(3)})), Y == "a"),
        (KTESN(max_degree="typical", exponent="psd", label_vectors={"1": [1, 2]}), None),
        (ktesn.TreeESN(pooling="root"), None),
        (ktesn.TreeESNClassifier(), Y),
        (ktesn.TreeESNClassifier(), Y == "a"),
        (ktesn.TreeESNRegressor(), np.arange(40.0)),
        (ktesn.TreeESNRegressor(), np.arange(80.0).reshape(40, 2)),
        (ktesn.TreeNystroem(n_components=8), None),
        (ktesn.GramSearchCV(TreeSVC(), {"C": [1, 10]}, cv=2), Y),
    ],
)
def test_a_loaded_model_gives_the_same_bits(model, y, tmp_path, monkeypatch):
    expected = outputs(model.fit(FOREST, y))
    save(model, tmp_path / "model")
    monkeypatch.setattr(weights, "recurrent_weights", lambda _, n, *__: np.eye(n))  # Ŵ is stored
    loaded = load(tmp_path / "model")
    assert np.array_equal(outputs(loaded), expected)
    if hasattr(model, "classes_"):
        assert loaded.classes_.dtype == model.classes_.dtype
        assert loaded.predict(TEST).tolist() == model.predict(TEST).tolist()


@pytest.mark.parametrize("fields", MODELS.values(), ids=list(MODELS))
def test_every_parameter_is_listed_for_the_file(fields):
    assert sorted(fields.parameters.split()) == sorted(fields.model._get_param_names())


@pytest.mark.parametrize(
    ("model", "holds_trees"),
    [
        (TreeSVC(), True),
        (TreeSVC(KTESN().fit(["(unrelated)"])), True),
        (ktesn.TreeNystroem(n_components=3), True),
        (ktesn.AutoClassifier(fixed=QUICK), True),
        (ktesn.AutoClassifier(fixed=QUICK, route="linear"), False),
        (ktesn.AutoRegressor(fixed=QUICK, route="linear"), False),
        (ktesn.TreeHasher(), False),
        (ktesn.TreeESNClassifier(), False),
    ],
)
def test_a_file_holds_no_names_and_only_the_trees_that_it_needs(model, holds_trees, tmp_path):
    forest = FOREST.relabel("label-".__add__).replace(names=["secret"] * 40, targets=Y == "a")
    save(model.fit(forest), tmp_path / "model")
    stored = (tmp_path / "model").read_bytes()
    assert b"secret" not in stored and b"unrelated" not in stored
    assert (b"label-" in stored) == holds_trees
    assert not holds_trees or load(tmp_path / "model").kernel_.trees_.targets is None


def test_saving_replaces_a_model_and_nothing_else(tmp_path):
    (tmp_path / "trees.txt").write_text("(a)")
    model = TreeSVC().fit(FOREST, Y)
    with pytest.raises(FileExistsError):
        save(model, tmp_path / "trees.txt")
    (tmp_path / "model").write_bytes((STORED / "format-1.ktesn").read_bytes()[:500])
    save(model, tmp_path / "model")
    assert load(tmp_path / "model").score(FOREST, Y) == model.score(FOREST, Y)


def test_an_old_model_keeps_the_defaults_of_its_time():
    kernel = load(STORED / "format-1.ktesn").kernel
    assert (kernel.exponent, kernel.max_degree, kernel.depth) == (1, None, None)


def test_a_file_of_format_1_still_opens():
    expected = json.loads((STORED / "format-1.json").read_text())
    model = load(STORED / "format-1.ktesn")
    assert model.predict(expected["trees"]).tolist() == expected["predictions"]
    found = model.decision_function(expected["trees"])
    np.testing.assert_allclose(found, expected["decisions"], rtol=1e-10)


FORMAT_1 = json.loads((STORED / "format-1" / "outputs.json").read_text())


@pytest.mark.parametrize("name", sorted(FORMAT_1.keys() - {"trees"}))
def test_each_class_of_format_1_still_opens_and_saves_again(name, tmp_path):
    model = load(STORED / "format-1" / f"{name}.ktesn")
    assert type(model).__name__ == name
    assert_close(outputs(model, FORMAT_1["trees"]), FORMAT_1[name], 1e-10)
    save(model, tmp_path / "again")
    assert_close(outputs(load(tmp_path / "again"), FORMAT_1["trees"]), FORMAT_1[name], 1e-10)


FORMAT_2 = json.loads((STORED / "format-2" / "outputs.json").read_text())


@pytest.mark.parametrize("name", sorted(FORMAT_2.keys() - {"trees", "vectors"}))
def test_each_new_class_of_format_2_still_opens(name):
    model = load(STORED / "format-2" / f"{name}.ktesn")
    trees = ktesn.as_forest(FORMAT_2["trees"]).with_vectors(FORMAT_2["vectors"])
    found = model.predict_proba(trees) if "Classifier" in name else outputs(model, trees)
    assert type(model).__name__ == name.partition("-")[0]
    assert_close(found.toarray() if name == "TreeHasher" else found, FORMAT_2[name], 1e-10)


FORMAT_3 = json.loads((STORED / "format-3" / "outputs.json").read_text())


@pytest.mark.parametrize("name", sorted(FORMAT_3.keys() - {"records", "pairs"}))
def test_what_format_3_added_still_opens(name):
    model = load(STORED / "format-3" / f"{name}.ktesn")
    trees = ktesn.Examples(FORMAT_3["pairs"]) if name.endswith("pairs") else FORMAT_3["records"]
    found = model.predict_proba(trees) if "AutoClassifier" in name else outputs(model, trees)
    assert type(model).__name__ == name.partition("-")[0]
    assert_close(found.toarray() if name == "TreeHasher" else found, FORMAT_3[name], 1e-6)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (TreeSVC(), "fitted"),
        ("a string", "fitted"),
        (KTESN(label_vectors=lambda label: [1]).fit(FOREST), "pass a dict"),
    ],
)
def test_what_cannot_be_saved_leaves_the_old_file(model, message, tmp_path):
    old = (STORED / "format-1.ktesn").read_bytes()
    (tmp_path / "model").write_bytes(old)
    with pytest.raises(ValueError, match=message):
        save(model, tmp_path / "model")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [old]


def edited(path, change):
    with zipfile.ZipFile(STORED / "format-1.ktesn") as source, zipfile.ZipFile(path, "w") as copy:
        manifest = json.loads(source.read("model.json"))
        change(manifest)
        for name in source.namelist():
            copy.writestr(name, json.dumps(manifest) if name == "model.json" else source.read(name))
    return path


def test_a_newer_file_says_so(tmp_path):
    with pytest.raises(ValueError, match=r"format 4, newer.*upgrade"):
        load(edited(tmp_path / "model", lambda manifest: manifest.update(version=4)))


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: b"\x80\x04K\x01.",
        lambda data: data[: len(data) // 2],
        lambda data: data[:200] + b"!" + data[201:],
    ],
)
def test_a_damaged_file_says_so(damage, tmp_path):
    (tmp_path / "model").write_bytes(damage((STORED / "format-1.ktesn").read_bytes()))
    with pytest.raises(ValueError, match="damaged or not a ktesn model"):
        load(tmp_path / "model")


LONG = ["x" * 10_000] + [""] * 10_000  # 400 MB, were each padded to the longest
REUSED = {"type": "array", "member": "big", "dtype": "<f8", "shape": [2**15]}


@pytest.mark.parametrize(
    "value",
    [
        {"type": "texts", "of": LONG},
        {"type": "texts", "of": [[text] for text in LONG]},
        LONG,
        {"type": "objects", "of": [REUSED] * 200},
        [REUSED] * 2000,
    ],
    ids=["texts", "nested texts", "a list", "arrays as objects", "one array many times"],
)
@pytest.mark.parametrize("entry", ["classes", "intercepts"])
def test_memory_follows_the_size_of_an_edited_file(value, entry, tmp_path):
    def change(manifest):
        state = manifest["model"]["state"]
        state["values"][state["keys"].index(entry)] = value

    with zipfile.ZipFile(edited(tmp_path / "model", change), "a") as archive:
        archive.writestr("big", bytes(2**18))
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="damaged"):
            load(tmp_path / "model")
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()


def places(value):
    """Every (container, key) in a JSON value."""
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    return [place for key in keys for place in [(value, key), *places(value[key])]]


@given(data=st.data())
def test_an_edited_file_is_refused_or_works(data, tmp_path_factory):
    def change(manifest):
        found = places(manifest)
        container, key = found[data.draw(st.integers(0, len(found) - 1))]
        others = [container[key] for container, key in found[::7]]
        odd = [None, -1, 0, 3, 2**40, 1e300, "", "<i4", "<f8", [], [1]]
        container[key] = json.loads(json.dumps(data.draw(st.sampled_from(odd + others))))

    try:
        model = load(edited(tmp_path_factory.mktemp("edited") / "model", change))
    except ValueError:
        return
    assert np.isfinite(outputs(model)).all()
    assert len(model.predict(TEST)) == len(TEST)
