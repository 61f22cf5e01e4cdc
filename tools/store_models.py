"""Keep a small model of every class in tests/stored/format-N, where N is today's model format.

Run it once, when a format is released. The tests then hold every later release to these files.
"""

import json
import sys
import tempfile
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import issparse

import ktesn
from ktesn import KTESN, TreeSVC, baselines
from ktesn.persist.archive import VERSION
from ktesn.persist.schema import stored_classes

FOLDER = Path(__file__).parents[1] / "tests" / "stored" / f"format-{VERSION}"
METHODS = "predict", "decision_function", "predict_proba", "transform"
NEVER_IN_A_FILE = {"GramSearchCV", "SetParameters"}
SHAPES = "(a (b x) (c y))", "(a (c (d x)) (b z))", "(e (b:1 y) (b:2 z) (d))"
N_TRAINING, N_TEST = 36, 6


def described_trees(count: int, seed: int) -> dict[str, Any]:
    """Trees as plain data, from which `inputs` makes the same ones in any release."""
    random, classes = np.random.RandomState(seed), np.arange(count) % len(SHAPES)
    trees = [f"(r {SHAPES[each]} ({random.choice(['x', 'y', 'z', 'b'])}))" for each in classes]
    of_nodes = np.repeat(classes, ktesn.as_forest(trees).sizes)
    return {
        "trees": trees,
        "lengths": (of_nodes + random.rand(len(of_nodes))).round(2).tolist(),
        "vectors": (classes[:, np.newaxis] + random.randn(count, 2)).round(2).tolist(),
    }


def inputs(described: dict[str, Any]) -> dict[str, Any]:
    plain, lengths = ktesn.as_forest(described["trees"]), np.array(described["lengths"])
    return {
        "plain": plain,
        "repeated": plain[np.arange(len(plain)) % len(SHAPES)],
        "measured": plain.with_measurements({"length": lengths}),
        "features": plain.with_features(lengths / 10),
        "vectors": plain.with_vectors(np.array(described["vectors"])),
        "records": ktesn.as_forest([{"x": x, f"y{y:.0f}": "a"} for x, y in described["vectors"]]),
        "nodes": ktesn.Nodes(plain.with_measurements({"length": lengths}), plain.offsets[:-1] + 1),
        "pairs": ktesn.Examples({"first": plain, "second": plain[::-1]}),
    }


def unfitted_models() -> dict[str, Any]:
    """A name is the model's class, its kind of input, and perhaps what sets it apart."""
    words = {"x": np.array([1.0, 0]), "y": np.array([0.9, 0.1]), "z": np.array([0.0, 1])}
    exact = KTESN(depth=2, epsilon=0, idf=True, normalize=True)
    return {
        "KTESN-plain": KTESN(ordered=True),
        "KTESN-plain-words": KTESN(depth=1, epsilon="auto", label_vectors=words),
        "KTESN-measured": KTESN(depth=1, epsilon=0, bins=(2, 3), idf=True),
        "KernelSum-vectors": (exact + 0.5 * ktesn.VectorKernel()).set_params(gamma=0.5),
        "KernelProduct-vectors": exact * ktesn.VectorKernel("rbf"),
        "ProfileKernel-measured": ktesn.ProfileKernel(depth=1),
        "MeasurementKernel-measured": ktesn.MeasurementKernel(),
        "PairKernel-pairs": ktesn.PairKernel(symmetric=True),
        "ViewKernel-pairs": exact.on("second"),
        "SubtreeKernel-plain": baselines.SubtreeKernel(),
        "SubsetTreeKernel-plain": baselines.SubsetTreeKernel(),
        "PartialTreeKernel-plain": baselines.PartialTreeKernel(),
        "LinkageKernel-plain": baselines.LinkageKernel(),
        "GTMKernel-plain": baselines.GTMKernel(3, 3, n_basis=2, n_epochs=2),
        "SOMKernel-plain": baselines.SOMKernel(3, 3, n_epochs=2),
        "TreeSVC-plain": TreeSVC(),
        "TreeSVC-records": TreeSVC(),
        "TreeSVC-features": TreeSVC(multi_class="ovr").set_params(kernel__depth=1),
        "TreeHasher-plain": ktesn.TreeHasher(n_features=64),
        "TreeNystroem-plain": ktesn.TreeNystroem(n_components=4),
        "TreeESN-plain": ktesn.TreeESN(n_units=3),
        "TreeESNClassifier-plain": ktesn.TreeESNClassifier(n_units=3),
        "TreeESNRegressor-features": ktesn.TreeESNRegressor(n_units=3),
        "AutoClassifier-repeated": ktesn.AutoClassifier(),
        "AutoClassifier-nodes": ktesn.AutoClassifier(),
        "AutoClassifier-pairs": ktesn.AutoClassifier(),
        "AutoClassifier-vectors-linear": ktesn.AutoClassifier(route="linear"),
        "AutoRegressor-measured": ktesn.AutoRegressor(fixed={"trend_targets": [0]}),
        "AutoRegressor-plain-linear": ktesn.AutoRegressor(route="linear"),
    }


def input_of(name: str, described: dict[str, Any]) -> Any:
    return inputs(described)[name.split("-")[1]]


def outputs(model: Any, trees: Any) -> dict[str, Any]:
    """What each of the model's methods says of the trees, as lists."""
    results = {name: getattr(model, name)(trees) for name in METHODS if hasattr(model, name)}
    return {
        name: (result.toarray() if issparse(result) else result).tolist()
        for name, result in results.items()
    }


def declared_fields() -> dict[str, list[str]]:
    return {
        name: sorted(each.name for each in fields(kind))
        for name, kind in sorted(stored_classes().items())
        if name not in NEVER_IN_A_FILE
    }


def write_models(folder: Path) -> None:
    training, test = described_trees(N_TRAINING, seed=0), described_trees(N_TEST, seed=1)
    numbers, results = np.arange(N_TRAINING) % len(SHAPES), {}
    for name, model in unfitted_models().items():
        y = numbers if "Regressor" in name else np.array(["p", "q", "r"])[numbers]
        ktesn.save(model.fit(input_of(name, training), y), folder / f"{name}.ktesn")
        results[name] = outputs(model, input_of(name, test))

    written = b"".join(path.read_bytes() for path in folder.iterdir())
    if lacking := [name for name in declared_fields() if f'"{name}"'.encode() not in written]:
        sys.exit(f"no model holds a {' or a '.join(lacking)}; add one to unfitted_models")
    (folder / "outputs.json").write_text(json.dumps({"input": test, "outputs": results}) + "\n")
    (folder / "fields.json").write_text(json.dumps(declared_fields(), indent=1) + "\n")


def store(folder: Path) -> None:
    """The folder appears only once it is whole."""
    if folder.exists():
        sys.exit(f"{folder} exists, and the files of a released format are never rewritten")
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch) / folder.name
        draft.mkdir()
        write_models(draft)
        draft.rename(folder)


if __name__ == "__main__":
    store(FOLDER)
