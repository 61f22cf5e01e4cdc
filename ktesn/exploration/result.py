"""What `explore` returns."""

import os
from importlib.util import find_spec

from ktesn._utils.files import replacing
from ktesn.exploration.findings import Findings
from ktesn.exploration.page import page
from ktesn.report import REPORT, as_frame


class Exploration(Findings):
    """The clusters, copies and outliers among trees. In a notebook it shows as the report.

    Attributes
    ----------
    trees : Forest
        Of `Examples`, each example's views hang under one root.
    clusters : array of int
        Each tree's cluster. They are numbered from 0, the largest first.
    typical : array of int
        For each cluster, the index of its most typical tree.
    subtrees : list of lists
        For each cluster, the subtrees that set it apart: named tuples of a `subtree` and of the
        fractions of the trees `inside` and `outside` the cluster that hold it.
    cohesion : float
        How far the trees' nearest neighbours lie in their own cluster: 0 by chance, and at most 1.
    map : array of shape (len(trees), 2)
        Coordinates at which similar trees lie close together. Long distances mean little.
    copies : list of arrays of int
        The groups of equal and nearly equal trees, the largest first.
    outliers : array of float
        From 0 to 1: one minus each tree's mean similarity to its five nearest trees.
    nearest : named tuple of two arrays
        The `indices` of each tree's nearest other tree, and their `scores`.
    """

    def save(self, path: str | os.PathLike[str], title: str = "Trees") -> None:
        """Write the report, as one page that loads nothing. It needs the extra ``plot``."""
        with replacing(path, REPORT) as file:
            file.write(page(self, title).encode())

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str | None:
        return None if find_spec("plotly") is None else as_frame(page(self, "Trees"))
