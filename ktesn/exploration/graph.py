"""The graph of nearest neighbours among distinct trees, and the copies and outliers in it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from sklearn.cluster import KMeans

from ktesn.approx.neighbours import Neighbours, nearest
from ktesn.exploration.embedding import Points
from ktesn.kernels import TreeKernel
from ktesn.trees import Dataset

N_NEIGHBOURS = 10
EXACT_NEIGHBOURS = 20_000  # among more trees, a tree is compared with those of its k-means cell
CELL, CELLS_A_TREE = 2000, 3
NEAR_COPY = 0.8, 0.97  # the least similarity, where trees lie far apart and where they lie close
BY_CHANCE = 0.005  # the fraction of unrelated trees that may pass for near-copies
OUTLIER_NEIGHBOURS = 5


def neighbours(kernel: TreeKernel, trees: Dataset, points: Points, seed: int) -> Neighbours:
    """Each tree's most similar others. Among very many, only those in nearby cells are scored."""
    k = N_NEIGHBOURS
    if len(trees) <= EXACT_NEIGHBOURS:
        return nearest(trees, k=k, kernel=kernel)
    cells = KMeans(len(trees) // CELL, n_init=1, random_state=seed).fit(points[:EXACT_NEIGHBOURS])
    distances = cells.transform(points)
    ranked = distances.argsort(axis=1)[:, :CELLS_A_TREE]
    found = Neighbours(np.empty((len(trees), k), np.int64), np.empty((len(trees), k)))

    def search(own: NDArray[Any], others: NDArray[Any]) -> None:
        among = trees if len(others) == len(trees) else trees[others]
        places, scores = nearest(trees[own], among, k + 1, kernel=kernel)
        kept = np.argsort(others[places] == own[:, np.newaxis], kind="stable")[:, :k]
        found.indices[own] = np.take_along_axis(others[places], kept, 1)
        found.scores[own] = np.take_along_axis(scores, kept, 1)

    for cell in np.unique(ranked[:, 0]):
        near = (ranked == cell).any(axis=1)
        near[np.argpartition(distances[:, cell], CELL)[:CELL]] = True
        search(np.flatnonzero(ranked[:, 0] == cell), np.flatnonzero(near))
    # A tree whose neighbours lie in other cells would pass for an outlier.
    search(np.argsort(found.scores.mean(axis=1), kind="stable")[:CELL], np.arange(len(trees)))
    return found


def with_copies(near: Neighbours, counts: NDArray[Any]) -> Neighbours:
    """The neighbours that the distinct trees have if tree i is there `counts[i]` times.

    A tree's list starts with itself, once for each other copy, and the other trees repeat too.
    """
    indices = np.column_stack([np.arange(len(counts)), near.indices])
    scores = np.column_stack([np.ones(len(counts)), near.scores])
    ends = counts[indices].cumsum(axis=1) - 1  # where each neighbour's copies end in the list
    ranks = np.arange(min(N_NEIGHBOURS, counts.sum() - 1))
    columns = (ends[:, np.newaxis, :] <= ranks[:, np.newaxis]).sum(axis=2)
    return Neighbours(
        np.take_along_axis(indices, columns, 1), np.take_along_axis(scores, columns, 1)
    )


def weighted_graph(near: Neighbours, n_clusters: int | None, n_trees: int) -> Neighbours:
    """Fewer neighbours than a cluster holds on average, with weights that favour the nearest.

    Where the number of clusters is not known, it is taken to be six.
    """
    k = max(2, n_trees // (2 * (n_clusters or 6)))
    return Neighbours(near.indices[:, :k], np.maximum(near.scores[:, :k], 0) ** 2)


def _distance_by_chance(near: Neighbours) -> float:
    """The distance within which a tree seldom has a neighbour by chance, if trees fill a space.

    In m dimensions, the number of neighbours within a distance grows as its m-th power. The
    distances of the middle neighbour and of the last one tell m.
    """
    count = near.scores.shape[1]
    if count < 2:
        return 1
    middle, last = np.median(1 - near.scores[:, [count // 2 - 1, -1]], axis=0)
    if middle <= 0:
        return 0
    one_over_m = np.log(last / middle) / np.log(count / (count // 2))
    return last * (BY_CHANCE / count) ** min(one_over_m, 1)


def near_copy_groups(near: Neighbours, reads_numbers: bool) -> NDArray[np.int32]:
    """A number for each tree, shared by those that a chain of near-copies joins.

    A near-copy is four times as close as a tree's last neighbour usually is. Trees that differ in
    only a few numbers come that close by chance, and must be closer.
    """
    usual_distance = 1 - np.median(near.scores.min(axis=1, initial=1))
    least_score = float(np.clip(1 - usual_distance / 4, *NEAR_COPY))
    if reads_numbers:
        least_score = max(least_score, 1 - _distance_by_chance(near))
    rows, ranks = np.nonzero(near.scores >= least_score)
    n_trees = len(near.indices)
    links = csr_array((np.ones(len(rows)), (rows, near.indices[rows, ranks])), (n_trees, n_trees))
    return connected_components(links, directed=False)[1]


def outlier_scores(near: Neighbours) -> NDArray[np.float64]:
    """One minus each tree's mean similarity to its nearest few, or 0 if there is no other tree."""
    scores = near.scores[:, :OUTLIER_NEIGHBOURS]
    if not scores.size:
        return np.zeros(len(scores))
    return np.clip(1 - scores.mean(axis=1), 0, 1)
