"""The parts of the default kernel of `Nodes`.

The weights were chosen on training data. IDF gained nothing there, and a Gaussian on the
reservoir's states at the node made every task worse that it was tried on.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ktesn.kernels.base import TreeKernel
from ktesn.kernels.bins import checked_bins
from ktesn.kernels.context import ContextBins, ContextPatterns
from ktesn.kernels.measurement import measurements_vary
from ktesn.kernels.vector import VectorKernel
from ktesn.nodes.views import FEATURES
from ktesn.trees import Forest

# For single nodes and for pairs: the contexts of patterns with their weights, and those of numbers.
PATTERNS = {
    1: {
        "subtree": 1,
        "inner labels": 1,
        "inner runs": 1,
        "path to the root": 0.5,
        "ancestors": 1,
        "ancestors' leaves": 1,
        "siblings": 0.5,
        "neighbours": 0.5,
    },
    2: {
        "subtree": 0.5,
        "inner labels": 0.5,
        "path": 2,
        "branches": 1,
        "path's leaves": 1,
        "span": 1.5,
        "span's parents": 1,
        "sides": 2,
        "neighbours": 1,
    },
}
SHAPE = {1: ("shape", "position"), 2: ("path's shape", "distance")}
AROUND = {1: ("above", "beside"), 2: ("above", "along")}
WEIGHTS = {
    "shape": 1,
    "measurements": 1,
    "measurements around": 4,
    "measured neighbours": 1,
    FEATURES: 4,
}

BESIDE = "siblings", "neighbours", "measured neighbours", "span", "span's parents", "sides"
READ_ORDER = {*BESIDE, "inner runs", "position", "distance", "beside"}
# The search changes the weights of a group's parts together.
GROUPS = {
    **dict.fromkeys(["subtree", "inner labels", "inner runs"], "inside"),
    **dict.fromkeys(["path to the root", "ancestors", "ancestors' leaves"], "above"),
    **dict.fromkeys(BESIDE, "beside"),
    **dict.fromkeys(["path", "branches", "path's leaves"], "path"),
}

OWN_BINS, BINS = (4, 12, 36), (8,)
MOST_OWN, MOST_AROUND = 256, 8  # of the commonest measurements
TAKEN = {"depth", "ordered", "counts", "idf", "bins", "features", "normalize", "random_state"}


def _check_given(given: dict[str, Any]) -> None:
    if given.get("label_vectors") is not None:
        raise ValueError("Nodes take no label_vectors; put them on the nodes with with_features")
    if others := given.keys() - TAKEN - {"label_vectors"}:
        raise ValueError(f"Nodes take no {min(others)}; they take {', '.join(sorted(TAKEN))}")
    if given.get("depth", 0) != 0:
        raise ValueError("Nodes take only depth=0, which leaves out the nodes' contexts")


def _commonest_measurements(forest: Forest) -> list[str]:
    counts = np.bincount(forest.measurements.columns)
    order = np.argsort(-counts, kind="stable")
    return [forest.measurements.names[column] for column in order if counts[column]]


def context_parts(
    nodes: Any, ordered: bool, given: dict[str, Any]
) -> Iterator[tuple[str, float, TreeKernel]]:
    """The name, the weight and the kernel of each part, given parameters of KTESN."""
    _check_given(given)
    forest, n_ends, in_context = nodes.forest, nodes.n_ends, "depth" not in given
    has_numbers = given.get("bins", BINS) is not None and measurements_vary(forest)
    names = _commonest_measurements(forest) if has_numbers else []

    def usable(contexts: Iterable[str]) -> list[str]:
        return [each for each in contexts if in_context and (ordered or each not in READ_ORDER)]

    counts = "binary" if n_ends == 1 else "sqrt"
    parameters: dict[str, Any] = {"counts": counts, "idf": False, "normalize": True}
    parameters |= {name: given[name] for name in parameters.keys() & given.keys()}
    for context in usable(PATTERNS[n_ends]) or ["inner labels"]:
        yield context, PATTERNS[n_ends][context], ContextPatterns(context, **parameters)
    if names and n_ends == 1 and usable([kind := "measured neighbours"]):
        yield kind, WEIGHTS[kind], ContextPatterns(f"{kind}: {names[0]}", **parameters)

    own = [f"own: {name}" for name in names[:MOST_OWN]]
    around = [f"{each}: {name}" for name in names[:MOST_AROUND] for each in usable(AROUND[n_ends])]
    for kind, views, bins in (
        ("shape", usable(SHAPE[n_ends]), BINS),
        ("measurements", own, OWN_BINS),
        ("measurements around", around, BINS),
    ):
        if views:
            cuts = tuple(checked_bins(given.get("bins"))) or bins
            yield kind, WEIGHTS[kind], ContextBins(tuple(views), cuts, normalize=True)
    if forest.features is not None and given.get("features", True):
        yield FEATURES, WEIGHTS[FEATURES], VectorKernel("rbf").on(FEATURES)
