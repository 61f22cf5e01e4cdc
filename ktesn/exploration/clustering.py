"""Clustering the distinct trees by their points, and choosing the number of clusters."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.metrics import pairwise_distances_argmin

from ktesn._utils.memory import require_floats
from ktesn.approx.neighbours import Neighbours
from ktesn.exploration import ward
from ktesn.exploration.distinct import DistinctTrees
from ktesn.exploration.embedding import Points
from ktesn.exploration.gaps import join_without_gaps
from ktesn.exploration.graph import weighted_graph

WARD_POINTS = 4000  # that Ward's method sees, as its memory grows with their square
CLUSTER_COUNTS = np.unique(np.geomspace(2, 200, 170).round().astype(int))  # that are tried
LEAST_MEAN_SIZE = 3  # of the clusters that are tried, in distinct trees
REAL_COHESION = 0.75  # random trees reach 0.3 to 0.7

Labels = NDArray[np.int64]


def centres(points: Points, labels: Labels, weights: NDArray[Any]) -> Points:
    """The weighted mean of each cluster's points."""
    fractions = weights / np.bincount(labels, weights)[labels]
    return csr_array((fractions.astype(np.float32), (labels, np.arange(len(labels))))) @ points


def _modularity(labels: Labels, graph: Neighbours) -> tuple[float, float]:
    """The fraction of the graph's weight that stays within clusters, beyond what chance gives.

    The second value is the cohesion: the modularity over the most that it could be.
    """
    if not labels.any() or not graph.scores.any():
        return 0, 0
    weights = graph.scores / graph.scores.sum()
    their_labels = labels[graph.indices]
    outgoing = np.bincount(labels, weights.sum(axis=1))
    incoming = np.bincount(their_labels.ravel(), weights.ravel(), len(outgoing))
    by_chance = outgoing @ incoming
    modularity = weights[their_labels == labels[:, np.newaxis]].sum() - by_chance
    return modularity, modularity / max(1 - by_chance, 1e-9)


def cohesion(labels: Labels, near: Neighbours) -> float:
    """How far the trees' nearest neighbours lie in their own cluster: 0 by chance, at most 1."""
    _, found = _modularity(labels, weighted_graph(near, int(labels.max()) + 1, len(labels)))
    return float(found)


def _silhouette(points: Points, labels: Labels, weights: NDArray[Any]) -> float:
    """The mean silhouette by cosine distance, which for unit rows needs only the centres."""
    every = np.arange(len(points))
    sizes = np.bincount(labels, weights)[labels]
    distances = 1 - points @ centres(points, labels, weights).T
    to_own = distances[every, labels] * sizes / np.maximum(sizes - 1, 1)
    distances[every, labels] = np.inf
    to_other = distances.min(axis=1)
    silhouettes = (to_other - to_own) / np.maximum(np.maximum(to_own, to_other), 1e-9)
    return float(np.average(np.where(sizes > 1, silhouettes, 0), weights=weights))


def _quality(labels: Labels, points: Points, weights: NDArray[Any], near: Neighbours) -> float:
    """How well clusters hold their trees' neighbours and lie apart. `weights` are of a sample.

    Cohesion alone would merge small clusters, and the silhouette alone would split all. It is 0
    unless the cohesion is that of real clusters by two standard errors.
    """
    held = np.clip(cohesion(labels, near), 0, 1)
    if held - 2 * np.sqrt(held * (1 - held) / len(labels)) < REAL_COHESION:
        return 0
    # All numbers of clusters are compared on the same graph.
    modularity, relative = _modularity(labels, weighted_graph(near, None, len(labels)))
    silhouette = _silhouette(points[: len(weights)], labels[: len(weights)], weights)
    return modularity * relative * max(silhouette, 1e-3) ** 0.5


def find_clusters(
    distinct: DistinctTrees,
    points: Points,
    smooth: Points,
    near: Neighbours,
    n_clusters: int | None,
) -> Labels:
    """Each distinct tree's cluster, by Ward's method on the first of the `smooth` points.

    Every other tree joins the nearest centre. Without `n_clusters`, the cut of the best quality is
    taken, and if none has any there is one cluster.
    """
    weights = distinct.sample_counts(max(WARD_POINTS, n_clusters or 0))
    sample, rest = smooth[: len(weights)], smooth[len(weights) :]
    require_floats(2 * len(sample) ** 2, f"clustering {len(sample):,} trees")
    merges = ward.ward_merges(sample, weights)

    def cut(count: int) -> Labels:
        labels = ward.cut(merges, count)
        if not len(rest):
            return labels
        of_rest = pairwise_distances_argmin(rest, centres(sample, labels, weights))
        return np.concatenate([labels, of_rest])

    if n_clusters is not None:
        return cut(n_clusters)
    counts = [1, *(count for count in CLUSTER_COUNTS if count * LEAST_MEAN_SIZE <= len(points))]
    best = max(map(cut, counts), key=lambda labels: _quality(labels, points, weights, near))
    return join_without_gaps(best, merges, distinct.trees[: len(sample)].as_single_trees())
