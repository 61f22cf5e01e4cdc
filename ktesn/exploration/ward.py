"""Ward's method for points with weights, which SciPy's does not take."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import pdist, squareform


def ward_merges(points: NDArray[Any], weights: NDArray[Any]) -> NDArray[np.int64]:
    """The merges of Ward's method, the cheapest first, as if a point of weight w stood w times.

    Each row names a point of each of the two clusters that it joins. This is the nearest-neighbour
    chain algorithm, with the update of Lance and Williams.
    """
    sizes = weights.astype(np.float64)
    # What merging two clusters adds to the sum of squares. It is infinite for an emptied cluster.
    costs = squareform(pdist(points, "sqeuclidean"))
    for row, size in zip(costs, sizes, strict=True):
        row *= size * sizes / (size + sizes)
    np.fill_diagonal(costs, np.inf)

    merges: list[tuple[int, int]] = []
    merge_costs = []
    chain = [0]
    while len(merges) < len(points) - 1:
        last = chain[-1]
        nearest = int(costs[last].argmin())
        if len(chain) == 1 or costs[last, nearest] < costs[last, chain[-2]]:
            chain.append(nearest)
            continue
        kept, emptied = sorted(chain[-2:])
        cost = costs[kept, emptied]
        merges.append((kept, emptied))
        merge_costs.append(cost)
        updated = (
            (sizes + sizes[kept]) * costs[kept]
            + (sizes + sizes[emptied]) * costs[emptied]
            - sizes * cost
        ) / (sizes + sizes[kept] + sizes[emptied])
        costs[kept] = costs[:, kept] = updated
        costs[:, emptied] = np.inf
        sizes[kept] += sizes[emptied]
        chain = chain[:-2] or [0]
    return np.array(merges, np.int64).reshape(-1, 2)[np.argsort(merge_costs, kind="stable")]


def cut(merges: NDArray[np.int64], n_clusters: int) -> NDArray[np.int64]:
    """Each point's cluster, if the merging stops at this number of clusters."""
    n_points = len(merges) + 1
    made = merges[: n_points - n_clusters]
    links = coo_array((np.ones(len(made)), (made[:, 0], made[:, 1])), (n_points, n_points))
    return connected_components(links, directed=False)[1].astype(np.int64)
