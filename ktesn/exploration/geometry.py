"""Trees as points: their principal components, their neighbours and a flat map."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.manifold import TSNE
from sklearn.metrics import pairwise_distances_argmin
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from ktesn.approx.neighbours import Neighbours, nearest
from ktesn.approx.nystroem import TreeNystroem
from ktesn.kernels import TreeKernel
from ktesn.trees import Forest

N_COMPONENTS = 100
BATCH = 4000  # trees whose features are held at once; the first batch finds the components
EXACT_NEIGHBOURS = 20_000  # among more trees, a tree is compared with those of its cell
CELL, CELLS_A_TREE = 2000, 3
MAPPED, MAPPED_OF_MANY, MANY = 3000, 8000, 20_000
PERPLEXITY = 20

Points = NDArray[np.float32]


def components(features: TreeNystroem, trees: Forest, seed: int) -> tuple[Points, Points]:
    """Kernel PCA, and each tree's mean similarity to all, up to a constant."""
    first = features.transform(trees[:BATCH])
    centre = first.mean(axis=0)
    first -= centre
    axes = randomized_svd(first, min(N_COMPONENTS, *first.shape), n_iter=3, random_state=seed)[2]
    axes = np.vstack([axes, centre]).T
    rest = (
        (features.transform(trees[start : start + BATCH]) - centre) @ axes
        for start in range(BATCH, len(trees), BATCH)
    )
    found = np.vstack([first @ axes, *rest]).astype(np.float32)
    return found[:, :-1], found[:, -1]


def neighbours(kernel: TreeKernel, trees: Forest, points: Points, k: int, seed: int) -> Neighbours:
    """Each tree's most similar others. Among very many, only those in nearby cells are scored."""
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


def smoothed(points: Points, near: Neighbours) -> Points:
    """Each point moved towards its neighbours, which averages out what is peculiar to one tree."""
    weights = np.maximum(near.scores, 1e-9).astype(np.float32)
    total = points * weights.max(axis=1, keepdims=True, initial=1e-9)
    for indices, weight in zip(near.indices.T, weights.T, strict=True):
        total += weight[:, np.newaxis] * points[indices]
    return normalize(total)


def flat_map(points: Points, seed: int) -> NDArray[np.float64]:
    """t-SNE of the first few thousand points. Each other one is put beside its nearest of those."""
    anchors = points[: MAPPED if len(points) <= MANY else MAPPED_OF_MANY]
    if len(anchors) <= PERPLEXITY or min(points.shape) < 2:  # the first components say enough
        return np.pad(points[:, :2], ((0, 0), (0, max(0, 2 - points.shape[1])))).astype(np.float64)
    perplexity = min(PERPLEXITY, len(anchors) / 4)
    places: Any = TSNE(perplexity=perplexity, angle=0.8, max_iter=400, random_state=seed)
    places = places.fit_transform(anchors).astype(np.float64)
    if len(anchors) == len(points):
        return places
    hosts = pairwise_distances_argmin(points[len(anchors) :], anchors)
    room = NearestNeighbors(n_neighbors=3).fit(places).kneighbors()[0][hosts, -1:]
    offsets = np.random.RandomState(seed).normal(0, 0.5, (len(hosts), 2)) * room
    return np.vstack([places, places[hosts] + offsets])
