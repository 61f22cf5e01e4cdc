"""The course of an exploration."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.preprocessing import normalize
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from ktesn._utils.checks import check_flag, check_integer
from ktesn.approx.neighbours import Neighbours
from ktesn.approx.nystroem import TreeNystroem
from ktesn.exploration import geometry, groups
from ktesn.exploration.result import Exploration
from ktesn.exploration.subtrees import discriminative_subtrees
from ktesn.io import read_like
from ktesn.kernels.default import kernel_or_default

LANDMARKS = 1500
N_NEIGHBOURS = 10
FEW_DISTINCT, MANY_COPIES = 20, 3  # then the sets of copies are the clusters
STEPS = "components", "neighbours", "clusters", "map", "subtrees"


def _by_size(labels: NDArray[Any]) -> NDArray[np.int64]:
    """Numbered anew, from the largest."""
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]


def _members(labels: NDArray[Any]) -> list[NDArray[np.int64]]:
    return np.split(np.argsort(labels, kind="stable"), np.bincount(labels).cumsum()[:-1])


def _nearest_of_each(near: Neighbours, of_tree: NDArray[Any], firsts: NDArray[Any]) -> Neighbours:
    """From the distinct trees' neighbours to every tree's, which is a copy if it has one."""
    every, lasts = np.arange(len(of_tree)), np.zeros_like(firsts)
    np.maximum.at(lasts, of_tree, every)
    copied = (firsts != lasts)[of_tree]
    indices = np.where(every == firsts[of_tree], lasts[of_tree], firsts[of_tree])
    scores = np.ones(len(of_tree))
    if near.indices.size:
        indices[~copied] = firsts[near.indices[of_tree[~copied], 0]]
        scores[~copied] = near.scores[of_tree[~copied], 0]
    return Neighbours(indices, scores)


def explore(
    trees: Any,
    n_clusters: int | None = None,
    *,
    kernel: Any = None,
    random_state: int = 0,
    progress: bool | None = None,
) -> Exploration:
    """Find the clusters, the copies and the outliers among trees, and lay them out on a map.

    Parameters
    ----------
    trees : Forest, Examples or sequence of trees
        Targets are not used, except to colour the map.
    n_clusters : int, optional
        By default it is chosen from the data, and is 1 where there are no real clusters.
    kernel : kernel, optional
        Any of this package. It is normalised and fitted on `trees`. By default it is that of
        `nearest`, with a `ProfileKernel` for any measurements and a Gaussian on any vectors.
    random_state : int, default=0
        The seed of the samples and of the map.
    progress : bool, optional
        Show progress on standard error; by default if that is a terminal.

    Returns
    -------
    Exploration
    """
    trees = read_like(trees, None)
    if not len(trees):
        raise ValueError("there are no trees to explore")
    forest = trees.as_single_trees()
    if n_clusters is not None:
        n_clusters = check_integer("n_clusters", n_clusters, most=len(forest))
    seed = check_integer("random_state", random_state, least=0, most=2**32 - 1)
    kernel = clone(kernel_or_default(kernel, trees))
    kernel.set_params(normalize=True, progress=False)
    quiet = None if progress is None else not check_flag("progress", progress)

    # With more threads, scikit-learn adds up in an order that varies, and t-SNE magnifies that.
    openmp = ThreadpoolController().select(user_api="openmp")
    with openmp.limit(limits=1), tqdm(STEPS, STEPS[0], unit="step", disable=quiet) as bar:

        def begin(step: str) -> None:
            bar.update()
            bar.set_description(step)

        features = TreeNystroem(kernel, min(LANDMARKS, len(forest)), random_state=seed).fit(trees)
        equal = features.kernel_.equal_groups(trees)
        # The distinct trees are shuffled, so that any start of them is a fair sample.
        of_tree = np.random.RandomState(seed).permutation(equal.max() + 1)[equal]
        _, firsts, counts = np.unique(of_tree, return_index=True, return_counts=True)
        distinct = trees[firsts]
        if (n_clusters or 0) > len(distinct):
            raise ValueError(
                f"n_clusters is {n_clusters}, but the distinct trees are {len(distinct)}"
            )
        components, commonness = geometry.components(features, distinct, seed)
        points = normalize(components)

        begin("neighbours")
        near = geometry.neighbours(features.kernel_, distinct, points, N_NEIGHBOURS, seed)
        smooth = geometry.smoothed(points, groups.within_reach(near, n_clusters))

        begin("clusters")
        few = len(distinct) <= min(FEW_DISTINCT, len(forest) / MANY_COPIES) and not n_clusters
        labels = np.arange(len(distinct))
        if not few:
            labels = groups.clusters(forest[firsts], points, smooth, near, n_clusters)
        clusters = _by_size(labels[of_tree])
        close = groups.within_reach(near, labels.max() + 1)
        centres = groups.centres(components[of_tree], clusters)[clusters[firsts]]
        typicality = ((components * centres).sum(axis=1) + commonness)[of_tree]

        begin("map")
        threads = kernel.workers().n_threads
        with openmp.limit(limits=min(threads, 2)):  # two sums add up alike in either order
            places = geometry.flat_map(smooth if len(distinct) > FEW_DISTINCT else components, seed)

        begin("subtrees")
        subtrees = discriminative_subtrees(forest, clusters, seed)
        bar.update()

    return Exploration(
        trees=forest,
        clusters=clusters,
        typical=np.array([rows[typicality[rows].argmax()] for rows in _members(clusters)]),
        subtrees=subtrees,
        cohesion=1.0 if few else float(groups.cohesion(labels, close)[1]),
        map=places[of_tree],
        copies=[
            rows for rows in _members(_by_size(groups.families(near)[of_tree])) if len(rows) > 1
        ],
        outliers=groups.oddness(near, counts)[of_tree],
        nearest=_nearest_of_each(near, of_tree, firsts),
    )
