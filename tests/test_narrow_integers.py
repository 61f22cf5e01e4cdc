"""With NumPy 1.26 on Windows, an integer array has 32 bits unless a type is asked for."""

import pkgutil
from importlib import import_module

import numpy as np
import pytest
from reference import classified

import ktesn
from ktesn import KTESN, baselines

MAKERS = ("arange", "array", "asarray", "cumsum", "empty", "full", "ones", "repeat", "zeros")
TREES, Y = classified(40)
TREES, Y = TREES + TREES[:5], np.concatenate([Y, Y[:5]])  # equal trees take other paths


def asks_for_64_bits(value):
    return value is np.int64 or value is np.intp or getattr(value, "dtype", None) == np.int64


class NarrowNumPy:
    def __getattr__(self, name):
        def narrow(*args, **options):
            result = getattr(np, name)(*args, **options)
            items = [item for arg in args if isinstance(arg, list | tuple) for item in arg]
            # A shape, a count or a bound does not decide the type.
            data = [*args, *items] if name in ("array", "asarray", "cumsum") else args[1:]
            given = args[:1] if name == "repeat" else [*data, *options.values()]
            wide = result.dtype != np.int64 or any(map(asks_for_64_bits, given))
            return result if wide else result.astype(np.int32)

        return narrow if name in MAKERS else getattr(np, name)


def narrow_every_module(patch):
    for found in pkgutil.walk_packages(ktesn.__path__, "ktesn."):
        if not found.name.endswith("__main__") and hasattr(import_module(found.name), "np"):
            patch.setattr(import_module(found.name), "np", NarrowNumPy())


def small(kind):
    return kind(
        **{"width": 3, "height": 3, "n_epochs": 1} if "width" in kind().get_params() else {}
    )


@pytest.mark.parametrize(
    "kernel",
    [
        KTESN(),
        KTESN(depth=2, epsilon=0, idf=True, parents=True) + KTESN(depth=1, epsilon="auto"),
        KTESN(depth=2, min_depth=1, along="preorder", first_word=True),
        *(small(getattr(baselines, name)) for name in baselines.__all__),
    ],
    ids=lambda kernel: type(kernel).__name__,
)
def test_the_results_are_the_same(kernel, monkeypatch):
    def results():
        model = ktesn.TreeSVC(kernel).fit(TREES, Y)
        return [
            kernel(TREES),
            kernel(TREES[:7], TREES[:40]),
            model.decision_function(TREES),
            *ktesn.nearest(TREES, k=2, kernel=kernel),
            ktesn.TreeNystroem(kernel, 5).fit_transform(TREES),
        ]

    expected = results()
    narrow_every_module(monkeypatch)
    assert all(map(np.array_equal, results(), expected))


@pytest.mark.parametrize("route", ["gram", "linear"])
@pytest.mark.parametrize("kind", [ktesn.AutoClassifier, ktesn.AutoRegressor])
def test_the_automatic_models_are_the_same(kind, route, monkeypatch):
    def results():
        model = kind(route=route, fixed={"depth": 1}).fit(
            TREES, np.unique(Y, return_inverse=True)[1]
        )
        return model.predict(TREES).tolist(), model.top_subtrees(TREES, 2)

    expected = results()
    narrow_every_module(monkeypatch)
    assert results() == expected
