"""The forests and settings that the benchmarks run on."""

import sysconfig
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import ktesn
from bench.data import splits

SETTINGS: dict[str, dict[str, Any]] = {
    "default": {"n_units": 10, "input_scaling": 1, "sigma": 1, "epsilon": 0.1},
    "deep": {"n_units": 25, "input_scaling": 1, "sigma": 3, "epsilon": 0.2},
    "close": {"n_units": 10, "input_scaling": 0.1, "sigma": 1, "epsilon": 0.1},
    "all match": {"n_units": 25, "input_scaling": 0.01, "sigma": 1, "epsilon": 0.1},
}
EXTREMES = ("default", "all match")


def with_noise(forest: ktesn.Forest) -> ktesn.Forest:
    return forest.with_features(np.random.RandomState(0).uniform(-1, 1, (len(forest.labels), 8)))


def random_trees(n_trees: int, n_nodes: int, n_labels: int = 20) -> ktesn.Forest:
    """Each node hangs under a random earlier one."""
    rng = np.random.RandomState(0)
    parents = (rng.rand(n_trees, n_nodes) * np.arange(n_nodes)).astype(int)
    parents[:, 0] = -1
    return ktesn.from_parents(parents, rng.randint(n_labels, size=parents.shape))


def standard_modules(count: int = 200) -> ktesn.Forest:
    """The largest modules at the top of the standard library and of its packages."""
    library = Path(sysconfig.get_path("stdlib"))
    files = [*library.glob("*.py"), *library.glob("*/*.py")]
    files = [f for f in files if f.parent.name not in ("test", "site-packages", "pydoc_data")]
    return ktesn.read(sorted(files, key=lambda file: -file.stat().st_size)[:count])


@cache
def forest(name: str) -> ktesn.Forest:
    if name in ("TREC", "INEX 2006"):
        train, test = splits(name[:4].lower())
        return train + test
    if name == "no repeats":
        return with_noise(forest("TREC"))
    return standard_modules() if name == "large trees" else random_trees(100, 10)


def parameters(name: str, setting: str) -> dict[str, Any]:
    return SETTINGS[setting] | ({"max_degree": "typical"} if name == "large trees" else {})


def generated(n_trees: int, seed: int = 0) -> ktesn.Forest:
    """TREC's trees, each with half of its words swapped for others so that they do not repeat."""
    trec, rng = forest("TREC"), np.random.RandomState(seed)
    bare = ktesn.Forest(trec.symbols, trec.labels, trec.degrees, targets=trec.targets)
    picked = bare[rng.randint(len(trec), size=n_trees)]
    labels, leaves = picked.labels.copy(), np.flatnonzero(picked.degrees == 0)
    swapped = leaves[rng.rand(len(leaves)) < 0.5]
    labels[swapped] = rng.choice(np.unique(trec.labels[trec.degrees == 0]), len(swapped))
    return ktesn.Forest(trec.symbols, labels, picked.degrees, targets=picked.targets)
