import inspect
import json
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import classified, random_forest
from tasks import QUICK

import ktesn
from ktesn import KTESN, TreeSVC, load, save
from ktesn.persist.archive import VERSION
from ktesn.persist.schema import parameter_names, stored_classes
from ktesn.reservoir import weights

FOREST, Y = classified(40, 3)
TEST = random_forest(10, seed=1)
STORED = Path(__file__).parents[1] / "stored"


def outputs(model):
    names = "decision_function", "predict", "transform"
    return next(getattr(model, name) for name in names if hasattr(model, name))(TEST)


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


def test_a_file_holds_every_parameter():
    for name, kind in stored_classes().items():
        if hasattr(kind, "get_params") and name != "DefaultKernel":
            assert set(parameter_names(kind)) == set(inspect.signature(kind).parameters)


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


@pytest.mark.parametrize(
    "model",
    [TreeSVC(), KTESN(), ktesn.AutoClassifier(fixed=QUICK), ktesn.TreeESNClassifier()],
    ids=lambda model: type(model).__name__,
)
def test_a_file_holds_no_paths(model, tmp_path):
    for number, tree in enumerate(FOREST[:8]):
        path = tmp_path / "secret" / "ab"[number % 2] / f"secret-{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(str(tree))
    save(model.fit(ktesn.read(tmp_path / "secret", targets="folder")), tmp_path / "model")
    assert b"secret" not in (tmp_path / "model").read_bytes()


@pytest.mark.parametrize("name", ["KernelEstimator", "_RoughSVC", "TreeKernel", "Path"])
def test_a_file_creates_only_the_classes_that_are_saved(name, original, tmp_path):
    with pytest.raises(ValueError, match=f"damaged.*{name}"):
        load(edited(original, tmp_path / "model", lambda file: file["model"].update(name=name)))


def test_saving_replaces_a_model_and_nothing_else(tmp_path):
    (tmp_path / "trees.txt").write_text("(a)")
    model = TreeSVC().fit(FOREST, Y)
    with pytest.raises(FileExistsError):
        save(model, tmp_path / "trees.txt")
    (tmp_path / "model").write_bytes((STORED / "format-1.ktesn").read_bytes()[:500])
    save(model, tmp_path / "model")
    assert load(tmp_path / "model").score(FOREST, Y) == model.score(FOREST, Y)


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


@pytest.fixture(scope="module", params=["format 1", "today's format"])
def original(request, tmp_path_factory):
    if request.param == "format 1":
        return STORED / "format-1.ktesn"
    path = tmp_path_factory.mktemp("original") / "model"
    save(TreeSVC(KTESN() + KTESN(depth=1, epsilon=0, idf=True)).fit(FOREST, Y), path)
    return path


def edited(original, path, change):
    with zipfile.ZipFile(original) as source, zipfile.ZipFile(path, "w") as copy:
        manifest = json.loads(source.read("model.json"))
        change(manifest)
        for name in source.namelist():
            copy.writestr(name, json.dumps(manifest) if name == "model.json" else source.read(name))
    return path


def test_a_newer_file_says_so(original, tmp_path):
    with pytest.raises(ValueError, match=f"format {VERSION + 1}, newer.*upgrade"):
        load(
            edited(
                original, tmp_path / "model", lambda manifest: manifest.update(version=VERSION + 1)
            )
        )


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: b"\x80\x04K\x01.",
        lambda data: data[: len(data) // 2],
        lambda data: data[:200] + b"!" + data[201:],
    ],
)
def test_a_damaged_file_says_so(damage, original, tmp_path):
    (tmp_path / "model").write_bytes(damage(original.read_bytes()))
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
@pytest.mark.parametrize("entry", ["classes", "intercept"])
def test_memory_follows_the_size_of_an_edited_file(value, entry, original, tmp_path):
    def change(manifest):
        state, place = next(
            (owner, place)
            for owner, key in places(manifest)
            if key == "keys"
            for place, name in enumerate(owner["keys"])
            if name.startswith(entry)
        )
        state["values"][place] = value

    with zipfile.ZipFile(edited(original, tmp_path / "model", change), "a") as archive:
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
def test_an_edited_file_is_refused_or_works(data, original, tmp_path_factory):
    def change(manifest):
        found = places(manifest)
        container, key = found[data.draw(st.integers(0, len(found) - 1))]
        others = [container[key] for container, key in found[::7]]
        odd = [None, -1, 0, 3, 2**40, 1e300, "", "<i4", "<f8", [], [1]]
        container[key] = json.loads(json.dumps(data.draw(st.sampled_from(odd + others))))

    try:
        model = load(edited(original, tmp_path_factory.mktemp("edited") / "model", change))
    except ValueError:
        return
    assert np.isfinite(outputs(model)).all()
    assert len(model.predict(TEST)) == len(TEST)
