"""Exploring trees without targets: their clusters, a map, copies and outliers.

Trees become points: 100 principal components of Nyström features, each averaged with those of the
tree's ten nearest neighbours. Where a measurement has a gap wider than the range on either side,
the side is one more coordinate. Ward's method clusters up to 4,000 distinct trees, weighted by
their copies, and the others join the nearest centre. The cut with the best product of modularity,
cohesion and the root of the silhouette gives the number of clusters.

Two trees are copies if they lie a quarter as far apart as a tree and its tenth neighbour usually
do, within bounds. Trees with numbers must also be closer than chance brings them.
"""

from ktesn.exploration.pipeline import explore
from ktesn.exploration.result import Exploration

__all__ = ["Exploration", "explore"]
