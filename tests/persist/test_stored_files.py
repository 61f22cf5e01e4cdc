"""The files that releases wrote open whole, and predict as they did."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from reference import assert_close

import ktesn
from ktesn import load, save

STORED = Path(__file__).parents[1] / "stored"
TOOL = runpy.run_path(str(Path(__file__).parents[2] / "tools" / "store_models.py"))
FOLDERS = [path.parent for path in sorted(STORED.glob("format-*/fields.json"))]  # from format 4 on


def outputs(model, trees):
    names = "decision_function", "predict", "transform"
    return next(getattr(model, name) for name in names if hasattr(model, name))(trees)


@pytest.fixture(params=["as stored", "saved again"])
def opened(request, tmp_path):
    def open_model(path):
        if request.param == "as stored":
            return load(path)
        save(load(path), tmp_path / "again")
        return load(tmp_path / "again")

    return open_model


def test_an_old_model_keeps_the_defaults_of_its_time():
    kernel = load(STORED / "format-1.ktesn").kernel
    assert (kernel.exponent, kernel.max_degree, kernel.depth) == (1, None, None)


def test_a_file_of_format_1_still_opens(opened):
    expected = json.loads((STORED / "format-1.json").read_text())
    model = opened(STORED / "format-1.ktesn")
    assert model.predict(expected["trees"]).tolist() == expected["predictions"]
    found = model.decision_function(expected["trees"])
    assert found == pytest.approx(np.array(expected["decisions"]), rel=1e-10)


FORMAT_1 = json.loads((STORED / "format-1" / "outputs.json").read_text())


@pytest.mark.parametrize("name", sorted(FORMAT_1.keys() - {"trees"}))
def test_each_class_of_format_1_still_opens(name, opened):
    model = opened(STORED / "format-1" / f"{name}.ktesn")
    assert type(model).__name__ == name
    assert_close(outputs(model, FORMAT_1["trees"]), FORMAT_1[name], 1e-10)


FORMAT_2 = json.loads((STORED / "format-2" / "outputs.json").read_text())


@pytest.mark.parametrize("name", sorted(FORMAT_2.keys() - {"trees", "vectors"}))
def test_each_new_class_of_format_2_still_opens(name, opened):
    model = opened(STORED / "format-2" / f"{name}.ktesn")
    trees = ktesn.as_forest(FORMAT_2["trees"]).with_vectors(FORMAT_2["vectors"])
    found = model.predict_proba(trees) if "Classifier" in name else outputs(model, trees)
    assert type(model).__name__ == name.partition("-")[0]
    assert_close(found.toarray() if name == "TreeHasher" else found, FORMAT_2[name], 1e-10)


FORMAT_3 = json.loads((STORED / "format-3" / "outputs.json").read_text())


@pytest.mark.parametrize("name", sorted(FORMAT_3.keys() - {"records", "pairs"}))
def test_what_format_3_added_still_opens(name, opened):
    model = opened(STORED / "format-3" / f"{name}.ktesn")
    trees = ktesn.Examples(FORMAT_3["pairs"]) if name.endswith("pairs") else FORMAT_3["records"]
    found = model.predict_proba(trees) if "AutoClassifier" in name else outputs(model, trees)
    assert type(model).__name__ == name.partition("-")[0]
    assert_close(found.toarray() if name == "TreeHasher" else found, FORMAT_3[name], 1e-6)


def assert_predicts_as_it_did(path, opened):
    kept = json.loads((path.parent / "outputs.json").read_text())
    model = opened(path)
    assert type(model).__name__ == path.stem.partition("-")[0]
    found = TOOL["outputs"](model, TOOL["input_of"](path.stem, kept["input"]))
    for method, expected in kept["outputs"][path.stem].items():
        if isinstance(expected[0], str):
            assert found[method] == expected
        else:
            assert_close(np.array(found[method]), np.array(expected), 1e-6)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_each_class_of_a_later_format_still_opens(folder, opened):
    for name in json.loads((folder / "outputs.json").read_text())["outputs"]:
        assert_predicts_as_it_did(folder / f"{name}.ktesn", opened)


@pytest.mark.parametrize("folder", [each for each in FOLDERS if each == TOOL["FOLDER"]])
def test_a_change_of_fields_needs_a_new_format(folder):
    kept = json.loads((folder / "fields.json").read_text())
    assert TOOL["declared_fields"]() == kept, "raise VERSION, and read the old format in legacy/"


def test_the_tool_stores_every_class_and_overwrites_nothing(tmp_path):
    TOOL["store"](tmp_path / "kept")
    paths = sorted(tmp_path.glob("kept/*.ktesn"))
    assert {path.stem for path in paths} == TOOL["unfitted_models"]().keys()
    for path in paths:
        assert_predicts_as_it_did(path, load)
    with pytest.raises(SystemExit, match="never rewritten"):
        TOOL["store"](tmp_path / "kept")
