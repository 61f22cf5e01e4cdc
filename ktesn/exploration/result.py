"""What `explore` returns."""

import html
import os
from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.files import replacing
from ktesn.approx.neighbours import Neighbours
from ktesn.exploration.groups import REAL_COHESION
from ktesn.exploration.page import REPORT, counted, page
from ktesn.exploration.subtrees import DiscriminativeSubtree
from ktesn.trees import Forest


@dataclass(frozen=True, eq=False, repr=False)
class Exploration:
    """What is in a pile of trees. In a notebook it shows itself as the report's page.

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
        shares of the trees `inside` and `outside` the cluster that hold it.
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

    trees: Forest
    clusters: NDArray[np.int64]
    typical: NDArray[np.int64]
    subtrees: list[list[DiscriminativeSubtree]]
    cohesion: float
    map: NDArray[np.float64]
    copies: list[NDArray[np.int64]]
    outliers: NDArray[np.float64]
    nearest: Neighbours

    def summary(self) -> str:
        """A few sentences on the clusters and the copies."""
        trees, n_copied = counted(len(self.trees), "tree"), sum(map(len, self.copies))
        if not np.ptp(self.map, axis=0).any():
            return f"There are no real clusters in {trees}, since none differs from another."
        if len(self.typical) == 1:
            clusters = f"There are no real clusters among the {trees}."
        elif self.cohesion < REAL_COHESION:
            clusters = (
                f"The {trees} were divided into {len(self.typical):,} clusters as asked, but "
                "these are no real clusters: many trees have their neighbours in another."
            )
        else:
            clusters = f"The {trees} form {len(self.typical):,} clusters."
        if not n_copied:
            return f"{clusters} No tree is a copy of another."
        groups = counted(len(self.copies), "group")
        return f"{clusters} {n_copied:,} of them are equal or nearly equal to another, in {groups}."

    def save(self, path: str | os.PathLike[str], title: str = "Trees") -> None:
        """Write the report, as one page that loads nothing. It needs the extra ``plot``."""
        with replacing(path, REPORT) as file:
            file.write(page(self, title).encode())

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str | None:
        if find_spec("plotly") is None:
            return None
        style = "width: 100%; height: 800px; border: 0"
        content = html.escape(page(self, "Trees"))
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{content}"></iframe>'
