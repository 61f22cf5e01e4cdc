"""Fuzz the model loader: any file must give a ValueError, or a model that can be used.

    pip install atheris
    python fuzz/models.py CORPUS -max_total_time=600

Checksums would turn away nearly every mutated file, so most inputs are lists of edits to a good
model's parts, which are then zipped properly. fuzz/parsers.py says how to cover compiled code.
"""

import io
import json
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path
from typing import Any

import atheris
import numpy as np

with atheris.instrument_imports(include=["ktesn"]):
    import ktesn
    from ktesn import baselines, load, save

TREES = ktesn.parse("(a (b) (c))\n(a (b (d)))\n(e (b) (b))\n(e)\n(f (c))\n(f (d) (a))")
TREES = TREES.with_vectors(np.arange(12.0).reshape(6, 2))
MEASURED = TREES.with_measurements({"size": np.arange(15.0) % 5, "rare": [1] * 8 + [np.nan] * 7})
PAIRS = ktesn.Examples({"first": MEASURED, "second": TREES[::-1]})
WORDS = {"a": np.ones(2), "b": np.arange(2.0), "c": np.zeros(2)}
CLASSES = list("xxyyzz")
ODD = [None, True, -1, 0, 1, 3, 10**5, 2**40, 2**70, 0.5, 1e300, float("nan"), "", "<i8", [], [1]]
USES = "predict", "predict_proba", "transform"
STORED = Path(__file__).parents[1] / "tests" / "stored"
OLD_INPUT = json.loads((STORED / "format-3" / "outputs.json").read_text())
OLD_PAIRS = ktesn.Examples(OLD_INPUT["pairs"])
PATH = Path(tempfile.mkdtemp()) / "model"


def saved(model: Any, y: Any = CLASSES, trees: Any = TREES) -> tuple[bytes, Any]:
    save(model.fit(trees, y), PATH)
    return PATH.read_bytes(), trees


FILES = [
    saved(ktesn.TreeSVC(ktesn.KTESN(n_units=3, ordered=True, label_vectors={"a": np.ones(2)}))),
    saved(ktesn.TreeSVC(multi_class="ovr", class_weight={"x": 2})),
    saved(ktesn.TreeSVC(ktesn.KTESN(depth=2, epsilon=0, idf=True, parents=True))),
    saved(ktesn.KTESN(n_units=3, depth=1, epsilon="auto", label_vectors=WORDS)),
    saved(ktesn.KTESN(n_units=3) + 0.5 * ktesn.VectorKernel("rbf") * ktesn.VectorKernel("linear")),
    saved(ktesn.TreeHasher(ktesn.KTESN(depth=1, epsilon=0, idf=True), 64)),
    *(saved(ktesn.AutoClassifier(route=route)) for route in ("gram", "linear")),
    *(saved(ktesn.AutoRegressor(route=route), range(6)) for route in ("gram", "linear")),
    *(saved(ktesn.AutoClassifier(route=route), trees=MEASURED) for route in ("gram", "linear")),
    saved(ktesn.ProfileKernel(), trees=MEASURED),
    saved(ktesn.TreeHasher(n_features=64), trees=MEASURED),
    saved(ktesn.AutoClassifier(label_vectors=WORDS), trees=PAIRS),
    saved(ktesn.TreeSVC(ktesn.PairKernel() + ktesn.KTESN(bins=2).on("first")), trees=PAIRS),
    *((path.read_bytes(), TREES) for path in sorted(STORED.glob("format-[12]/*.ktesn"))),
    *(
        (path.read_bytes(), OLD_PAIRS if "pairs" in path.name else OLD_INPUT["records"])
        for path in sorted(STORED.glob("format-3/*.ktesn"))
    ),
    saved(ktesn.TreeESNClassifier(n_units=3)),
    saved(ktesn.TreeESNRegressor(n_units=3), range(6)),
    saved(ktesn.TreeNystroem(n_components=3)),
    *(
        saved(kernel(**{"width": 3, "height": 3} if "width" in kernel().get_params() else {}))
        for kernel in (getattr(baselines, name) for name in baselines.__all__)
    ),
]


def places(value: Any) -> list[tuple[Any, Any]]:
    keys = value if isinstance(value, dict) else range(len(value)) if type(value) is list else ()
    return [place for key in keys for place in [(value, key), *places(value[key])]]


def with_bytes_replaced(original: bytes, choose: Any) -> bytes:
    start, new = choose.ConsumeIntInRange(0, len(original)), choose.ConsumeBytes(4)
    return original[:start] + new + original[start + len(new) :]


def with_parts_edited(original: bytes, choose: Any) -> bytes:
    with zipfile.ZipFile(io.BytesIO(original)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(parts.pop("model.json"))
    for _ in range(choose.ConsumeIntInRange(1, 3)):
        found = places(manifest)
        container, key = choose.PickValueInList(found)
        how = choose.ConsumeIntInRange(0, 3)
        if how == 0:
            container[key] = json.loads(json.dumps(choose.PickValueInList(ODD)))
        elif how == 1:
            other, other_key = choose.PickValueInList(found)
            container[key] = json.loads(json.dumps(other[other_key]))
        elif how == 2:
            del container[key]
        else:
            name = choose.PickValueInList(list(parts))
            parts[name] = with_bytes_replaced(parts[name], choose)
    edited = io.BytesIO()
    with zipfile.ZipFile(edited, "w") as archive:
        for name, data in (parts | {"model.json": json.dumps(manifest).encode()}).items():
            archive.writestr(name, data)
    return edited.getvalue()


def check(data: bytes) -> None:
    choose = atheris.FuzzedDataProvider(data)
    edit = with_parts_edited if choose.ConsumeIntInRange(0, 7) else with_bytes_replaced
    original, trees = choose.PickValueInList(FILES)
    PATH.write_bytes(edit(original, choose))
    try:
        model = load(PATH)
        results = [getattr(model, name)(trees) for name in USES if hasattr(model, name)]
        if hasattr(model, "summary"):
            model.summary()
            model.top_subtrees(trees)
    except ValueError:
        return
    assert {result.shape[0] for result in results} == {len(trees)}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
