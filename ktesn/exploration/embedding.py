"""Trees as points: their principal components, and a map in two dimensions."""

import numpy as np
from numpy.typing import NDArray
from sklearn.manifold import TSNE
from sklearn.metrics import pairwise_distances_argmin
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from ktesn.approx.neighbours import Neighbours
from ktesn.approx.nystroem import TreeNystroem
from ktesn.trees import Dataset

N_COMPONENTS = 100
BATCH = 4000  # trees whose features are held at once; the first batch finds the components
MAPPED, MAPPED_OF_MANY, MANY = 3000, 8000, 20_000  # points that t-SNE places
PERPLEXITY = 20

Points = NDArray[np.float32]


def principal_components(
    features: TreeNystroem, trees: Dataset, seed: int
) -> tuple[Points, Points]:
    """The trees' kernel PCA, and each tree's mean similarity to all, up to a constant."""
    first = features.transform(trees[:BATCH])
    centre = first.mean(axis=0)
    first -= centre
    axes = randomized_svd(first, min(N_COMPONENTS, *first.shape), n_iter=3, random_state=seed)[2]
    axes = np.vstack([axes, centre]).T
    rest = (
        (features.transform(trees[start : start + BATCH]) - centre) @ axes
        for start in range(BATCH, len(trees), BATCH)
    )
    projected = np.vstack([first @ axes, *rest]).astype(np.float32)
    return projected[:, :-1], projected[:, -1]


def smoothed(points: Points, graph: Neighbours) -> Points:
    """Each point moved towards its neighbours, which averages out what is peculiar to one tree."""
    weights = np.maximum(graph.scores, 1e-9).astype(np.float32)
    total = points * weights.max(axis=1, keepdims=True, initial=1e-9)
    for indices, weight in zip(graph.indices.T, weights.T, strict=True):
        total += weight[:, np.newaxis] * points[indices]
    return normalize(total)


def map_of(points: Points, seed: int) -> NDArray[np.float64]:
    """t-SNE of the first few thousand points. Each other one is put beside its nearest of those."""
    mapped = points[: MAPPED if len(points) <= MANY else MAPPED_OF_MANY]
    if len(mapped) <= PERPLEXITY or points.shape[1] < 2:  # the first components say enough
        places = np.zeros((len(points), 2))
        places[:, : points.shape[1]] = points[:, :2]
        return places
    perplexity = min(PERPLEXITY, len(mapped) / 4)
    tsne = TSNE(perplexity=perplexity, angle=0.8, max_iter=400, random_state=seed)
    places = tsne.fit_transform(mapped).astype(np.float64)
    if len(mapped) == len(points):
        return places
    closest = pairwise_distances_argmin(points[len(mapped) :], mapped)
    distances, _ = NearestNeighbors(n_neighbors=3).fit(places).kneighbors()
    offsets = np.random.RandomState(seed).normal(0, 0.5, (len(closest), 2))
    return np.vstack([places, places[closest] + offsets * distances[closest, -1:]])
