"""The forests and settings that the benchmarks run on."""

import sysconfig
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import ktesn
from bench.data import programs, splits, word_vectors

PAPER: dict[str, Any] = {"exponent": 1, "max_degree": None}
SETTINGS: dict[str, dict[str, Any]] = {
    "usual": PAPER | {"n_units": 10, "input_scaling": 1, "sigma": 1, "epsilon": 0.1},
    "deep": PAPER | {"n_units": 25, "input_scaling": 1, "sigma": 3, "epsilon": 0.2},
    "all match": PAPER | {"n_units": 25, "input_scaling": 0.01, "sigma": 1, "epsilon": 0.1},
}
WIDE = ("words", "contextual", "word rounds")


def with_noise(forest: ktesn.Forest) -> ktesn.Forest:
    return forest.with_features(np.random.RandomState(0).uniform(-1, 1, (len(forest.labels), 8)))


def random_trees(n_trees: int, n_nodes: int, n_labels: int = 20) -> ktesn.Forest:
    """Each node hangs under a random earlier one."""
    rng = np.random.RandomState(0)
    parents = (rng.rand(n_trees, n_nodes) * np.arange(n_nodes)).astype(int)
    parents[:, 0] = -1
    return ktesn.from_parents(parents, rng.randint(n_labels, size=parents.shape))


def standard_modules(count: int = 100) -> ktesn.Forest:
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
        return with_noise(forest("TREC")[:2000])
    if name == "POJ-104":
        return programs()
    if name == "sentiment":
        return splits(name)[0]
    return standard_modules() if name == "large trees" else random_trees(100, 10)


def parameters(name: str, setting: str) -> dict[str, Any]:
    return SETTINGS[setting] | ({"max_degree": "typical"} if name == "large trees" else {})


def in_context(trees: ktesn.Forest) -> ktesn.Forest:
    """A stand-in for a language model's vectors: no two nodes have the same.

    Each is its word's vector, or a random one for another label, plus its tree's mean and noise.
    """
    rng, words = np.random.RandomState(0), word_vectors()
    own = np.array([words.get(label, rng.randn(64) / 8) for label in trees.symbols])[trees.labels]
    means = np.add.reduceat(own, trees.offsets[:-1]) / trees.sizes[:, np.newaxis]
    noise = 0.3 * rng.randn(*own.shape) / 8
    return trees.with_features(own + np.repeat(means, trees.sizes, axis=0) + noise)


def wide(name: str) -> tuple[ktesn.Forest, dict[str, Any]]:
    """The trees and the parameters of a workload with wide states."""
    trec, projected = forest("TREC"), {"n_units": 128, "input_scaling": 0.3, "sigma": 10}
    if name == "contextual":
        return in_context(trec[:2000]), PAPER | projected | {"epsilon": 1.7}
    rounds = {"depth": 2, "epsilon": "auto", "n_units": 64, "counts": "sqrt", "normalize": True}
    options = projected | {"epsilon": 2} if name == "words" else rounds
    return trec, PAPER | options | {"label_vectors": word_vectors()}


def generated(n_trees: int, seed: int = 0) -> ktesn.Forest:
    """TREC's trees, each with half of its words swapped for others so that they do not repeat."""
    trec, rng = forest("TREC"), np.random.RandomState(seed)
    bare = ktesn.Forest(trec.symbols, trec.labels, trec.degrees, targets=trec.targets)
    picked = bare[rng.randint(len(trec), size=n_trees)]
    labels, leaves = picked.labels.copy(), np.flatnonzero(picked.degrees == 0)
    swapped = leaves[rng.rand(len(leaves)) < 0.5]
    labels[swapped] = rng.choice(np.unique(trec.labels[trec.degrees == 0]), len(swapped))
    return ktesn.Forest(trec.symbols, labels, picked.degrees, targets=picked.targets)
