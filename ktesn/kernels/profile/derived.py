"""Measurements that a profile derives: sums from the root, and values relative to their tree."""

from typing import Self

import numpy as np

from ktesn._utils.constraints import require
from ktesn._utils.declared import Declared
from ktesn.kernels.profile._summaries import sums_from_root
from ktesn.kernels.profile.groups import largest
from ktesn.trees import Forest
from ktesn.trees.measurements import Measurements
from ktesn.trees.shape import parent_nodes

MOST_SOURCES = 4  # each adds up to three measurements to a profile's work
LEAST_PER_TREE = 4  # values, for a tree to have a scale of its own
HUGE = 1e290  # stands in for anything larger, so that every sum is finite
SUM, RELATIVE = "{} summed from the root", "relative {}"


class DerivedMeasurements(Declared):
    """Of the measurements in `relative`, each value is also divided by its tree's scale.

    Those that are also in `summed` lie along paths, as branch lengths do. They also give their sums
    from the root, of which the largest is the scale. Otherwise the scale is the largest value.
    """

    relative: list[str]
    summed: list[str]

    @classmethod
    def fit(cls, sample: Forest, structured: bool) -> Self:
        measured, parents = sample.measurements, parent_nodes(sample.degrees)
        counts = np.bincount(measured.columns)
        counts[counts < LEAST_PER_TREE * len(sample)] = 0
        relative = [measured.names[column] for column in largest(counts, MOST_SOURCES)]

        def lies_along_paths(name: str) -> bool:
            nodes = measured.entries(name)[0]
            return bool(np.isin(parents[nodes], nodes).mean() > 0.25)

        return cls(relative, list(filter(lies_along_paths, relative)) if structured else [])

    def check_state(self) -> None:
        require(len(self.relative) <= MOST_SOURCES, "too many derived measurements")
        require(set(self.summed) <= set(self.relative), "a sum lacks its measurement")

    @property
    def sources(self) -> dict[str, str]:
        """From each derived measurement's name to that of the one it comes from."""
        sums = {SUM.format(name): name for name in self.summed}
        both = sums | {name: name for name in self.relative}
        return sums | {RELATIVE.format(name): source for name, source in both.items()}

    def added_to(self, forest: Forest) -> Forest:
        measured, n_nodes = forest.measurements, len(forest.labels)
        parts = [measured]
        for name in (each for each in self.relative if each in measured):
            nodes, values = measured.entries(name)
            values = np.clip(values, -HUGE, HUGE)
            derived, extent = {RELATIVE.format(name): values}, values
            if name in self.summed:
                of_nodes = np.bincount(nodes, values, n_nodes).astype(np.float64)
                extent = sums_from_root(parent_nodes(forest.degrees), of_nodes)[nodes]
                derived[RELATIVE.format(SUM.format(name))] = extent
            owners, scales = forest.offsets.searchsorted(nodes, "right") - 1, np.zeros(len(forest))
            np.maximum.at(scales, owners, abs(extent))
            scales[scales == 0] = 1
            derived = {key: each / scales[owners] for key, each in derived.items()}
            if name in self.summed:
                derived[SUM.format(name)] = extent
            for key, each in derived.items():
                parts.append(Measurements((key,), nodes, np.zeros_like(nodes), each, n_nodes))
        if len(parts) == 1:
            return forest
        return forest.replace(measurements=Measurements.merged(parts, [0] * len(parts), n_nodes))
