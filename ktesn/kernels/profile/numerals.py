"""Numbers that a file gave as text, such as "12.5" in JSON or XML, which are leaves."""

import re
from collections.abc import Collection

import numpy as np

from ktesn.kernels.profile.groups import least_count, value_leaves
from ktesn.trees import Forest
from ktesn.trees.measurements import Measurements

NUMERAL = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
MOSTLY = 0.9


def _numerals(forest: Forest) -> tuple[np.ndarray, np.ndarray]:
    """Each node that has one leaf as its value, and that leaf as a number, or else NaN."""
    leaves = value_leaves(forest.degrees)
    used, places = np.unique(forest.labels[leaves], return_inverse=True)
    texts = (forest.symbols[code] for code in used.tolist())
    numbers = np.array([float(text) if NUMERAL.fullmatch(text) else np.nan for text in texts])
    return leaves - 1, numbers[places]


def numeral_keys(sample: Forest) -> list[str]:
    """The labels whose values are mostly numerals."""
    nodes, numbers = _numerals(sample)
    hits, tries = (np.bincount(sample.labels[nodes], each) for each in (numbers == numbers, None))
    found = np.flatnonzero(hits >= np.maximum(MOSTLY * tries, least_count(sample)))
    return sorted(sample.symbols[code] for code in found)


def with_numerals(forest: Forest, keys: Collection[str]) -> Forest:
    """The trees, with each of these keys' numerals as a measurement of the key's name."""
    if not keys:
        return forest
    (nodes, numbers), n_nodes = _numerals(forest), len(forest.labels)
    used, places = np.unique(forest.labels[nodes], return_inverse=True)
    names = [forest.symbols[code] for code in used.tolist()]
    found = Measurements.from_entries(names, nodes, places, numbers, n_nodes).only(set(keys))
    both = Measurements.merged([found, forest.measurements], [0, 0], n_nodes)
    return forest.replace(measurements=both)
