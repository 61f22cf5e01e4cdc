"""The arrays that `explore` finds, and their summary in words."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ktesn.approx.neighbours import Neighbours
from ktesn.exploration.clustering import REAL_COHESION
from ktesn.exploration.subtrees import DiscriminativeSubtree
from ktesn.report import counted
from ktesn.trees import Forest


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """What a report is made from. `Exploration` describes the fields, and adds the report."""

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
