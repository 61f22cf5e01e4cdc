"""Clusters, copies and outliers among distinct trees, from their points and their neighbours."""

from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import pdist
from sklearn.metrics import pairwise_distances_argmin

from ktesn._utils.memory import require_floats
from ktesn.approx.neighbours import Neighbours
from ktesn.exploration.gaps import Gaps
from ktesn.exploration.geometry import Points
from ktesn.trees import Forest

LINKED = 4000  # points that Ward's method sees, as its memory grows with their square
CANDIDATES = np.unique(np.geomspace(2, 200, 170).round().astype(int))
REAL_COHESION = 0.75  # random trees reach 0.3 to 0.7
NEAR_COPY = 0.8, 0.97  # the least similarity, in a sparse pile and in a crowded one
OUTLIER_NEIGHBOURS = 5

Labels = NDArray[np.int64]


def centres(points: Points, labels: Labels) -> Points:
    sizes = np.bincount(labels)
    return csr_array((1 / sizes[labels], (labels, np.arange(len(labels))))).astype("f4") @ points


def within_reach(near: Neighbours, count: int | None) -> Neighbours:
    """Fewer neighbours than one of `count` clusters holds, with weights that favour the nearest."""
    k = max(2, len(near.indices) // (2 * count if count else 12))
    return Neighbours(near.indices[:, :k], np.maximum(near.scores[:, :k], 0) ** 2)


def cohesion(labels: Labels, near: Neighbours) -> tuple[float, float]:
    """The share of the neighbours' weight that stays within clusters, beyond what chance gives.

    First as it is, which is the modularity, and then as a part of the most that it could be.
    """
    weights = near.scores
    if not labels.any() or not weights.any():
        return 0, 0
    weights, theirs = weights / weights.sum(), labels[near.indices]
    given = np.bincount(labels, weights.sum(axis=1))
    chance = given @ np.bincount(theirs.ravel(), weights.ravel(), len(given))
    modularity = weights[theirs == labels[:, np.newaxis]].sum() - chance
    return modularity, modularity / max(1 - chance, 1e-9)


def _separation(points: Points, labels: Labels) -> float:
    """The mean silhouette by cosine distance, which for unit rows needs only the centres."""
    every, sizes = np.arange(len(points)), np.bincount(labels)[labels]
    distances = 1 - points @ centres(points, labels).T
    own = distances[every, labels] * sizes / np.maximum(sizes - 1, 1)
    distances[every, labels] = np.inf
    other = distances.min(axis=1)
    return np.mean((other - own) / np.maximum(np.maximum(own, other), 1e-9) * (sizes > 1))


def _rejoined(labels: Labels, merges: NDArray[Any], trees: Forest) -> Labels:
    """Go on with Ward's merges past the cut, wherever no gap parts the two clusters."""
    if not trees.measurements.present() or trees.features is not None or trees.vectors is not None:
        return labels
    gaps, sample = Gaps(trees), labels[: len(trees)].copy()
    whole: list[int | None] = sample.tolist()  # the cluster that each node of the dendrogram is
    final = np.arange(labels.max() + 1)
    for left, right in merges[:, :2].astype(int):
        a, b = whole[left], whole[right]
        if a != b and None not in (a, b) and gaps.run_together(sample == a, sample == b):
            sample[sample == b] = final[final == b] = b = a
        whole.append(a if a == b else None)
    return np.unique(final, return_inverse=True)[1][labels]


def clusters(
    trees: Forest, points: Points, smooth: Points, near: Neighbours, count: int | None
) -> Labels:
    """Ward's method on the first smoothed points; each other one joins the nearest centre.

    Without a count, the cut is the one whose clusters best hold their trees' neighbours and lie
    apart. Cohesion alone would merge small clusters, and separation alone would split all. If no
    cut's cohesion is real by two standard errors, there is one cluster.
    """
    one = np.zeros(len(points), np.int64)
    if len(points) < 2:
        return one
    linked = smooth[: max(LINKED, count or 0)]
    require_floats(len(linked) ** 2, f"finding {count or 0:,} clusters")
    merges = linkage(pdist(linked), "ward")
    merges[:, 2] = np.arange(len(merges))  # so that ties cannot leave a cut short of clusters

    def cut(count: int) -> Labels:
        labels: Any = fcluster(merges, len(linked) - count - 0.5, "distance").astype(np.int64) - 1
        if len(linked) == len(points):
            return labels
        rest = pairwise_distances_argmin(smooth[len(linked) :], centres(linked, labels))
        return np.concatenate([labels, rest])

    def merit(labels: Labels) -> float:
        held = np.clip(cohesion(labels, within_reach(near, labels.max() + 1))[1], 0, 1)
        if held - 2 * np.sqrt(held * (1 - held) / len(points)) < REAL_COHESION:
            return 0
        apart = _separation(points[:LINKED], labels[:LINKED])
        return np.prod(cohesion(labels, within_reach(near, None))) * max(apart, 1e-3) ** 0.5

    if count is not None:
        return cut(count)
    best = max(chain([one], map(cut, CANDIDATES[len(points) // 3 >= CANDIDATES])), key=merit)
    return _rejoined(best, merges, trees[:LINKED]) if best.any() else best


def families(near: Neighbours) -> Labels:
    """The same number for trees that a chain of near-copies joins.

    A near-copy is four times as close as a tree's last neighbour usually is.
    """
    usual = np.median(near.scores.min(axis=1, initial=1))
    rows, ranks = np.nonzero(near.scores >= np.clip(1 - (1 - usual) / 4, *NEAR_COPY))
    links = csr_array((np.ones(len(rows)), (rows, near.indices[rows, ranks])), (len(near[0]),) * 2)
    return connected_components(links, directed=False)[1]


def oddness(near: Neighbours, counts: NDArray[Any]) -> NDArray[np.float64]:
    """One minus the mean similarity to the nearest few trees, where every copy counts as one."""
    scores = np.column_stack([np.ones(len(counts)), near.scores])
    taken = np.column_stack([counts - 1, counts[near.indices]]).cumsum(axis=1)
    taken = np.minimum(taken, OUTLIER_NEIGHBOURS)
    total = (scores * np.diff(taken, prepend=0)).sum(axis=1)
    return np.clip(
        1 - np.divide(total, taken[:, -1], out=scores[:, 0], where=taken[:, -1] > 0), 0, 1
    )
