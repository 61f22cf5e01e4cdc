"""Giving the numbers of JSON's trees the form that they had in a model's training trees.

By default, "75" gives a leaf and a measurement, and a number in an array gives two measurements. A
model may know only one of each pair, and the other is then taken away.
"""

import re
from dataclasses import replace

import numpy as np

from ktesn.io.options import Reading
from ktesn.trees import Forest
from ktesn.trees.measurements import Measurements

PLACE = re.compile(r"(?:\[\d+\]){1,2}\Z")


def with_numbers_like(forest: Forest, model: Reading) -> Forest:
    own = forest.reading
    if own.explicit is not False:
        return forest
    if own.places and "places" in own.decisive and model.places is False:
        names = {name for name in forest.measurements if not PLACE.search(name)}
        own = replace(own, places=False)
        forest = forest.replace(measurements=forest.measurements.only(names), reading=own)
    if own.numerals == "both" and "numerals" in own.decisive:
        met_none = model.numerals == "both" and "numerals" not in model.decisive
        if model.numerals == "number" or met_none:
            return _without_leaves(forest).replace(reading=replace(own, numerals="number"))
        if model.numerals == "label":
            return _without_numbers(forest).replace(reading=replace(own, numerals="label"))
    return forest


def _without_leaves(forest: Forest) -> Forest:
    """Only the node of a numeral has both a measurement and a child."""
    measured = forest.measurements
    parents = np.unique(measured.nodes[forest.degrees[measured.nodes] == 1])
    degrees, kept = forest.degrees.copy(), np.ones(len(forest.labels), bool)
    degrees[parents], kept[parents + 1] = 0, False
    return Forest(
        forest.symbols,
        forest.labels[kept],
        degrees[kept],
        measurements=measured.take(np.flatnonzero(kept)),
        features=None if forest.features is None else forest.features[kept],
        vectors=forest.vectors,
        targets=forest.targets,
        names=forest.names,
        group_ids=forest.group_ids,
    )


def _without_numbers(forest: Forest) -> Forest:
    measured = forest.measurements
    kept = forest.degrees[measured.nodes] == 0
    entries = measured.nodes[kept], measured.columns[kept], measured.numbers[kept]
    measured = Measurements(measured.names, *entries, measured.n_nodes)
    return forest.replace(measurements=measured.only(set(measured.present())))
