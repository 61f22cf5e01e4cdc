"""`explore`: from the trees to points, neighbours, clusters, a map and subtrees, in turn."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.preprocessing import normalize
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from ktesn._utils.checks import check_flag, check_integer
from ktesn.approx.nystroem import TreeNystroem
from ktesn.exploration import clustering, embedding, graph
from ktesn.exploration.distinct import DistinctTrees
from ktesn.exploration.gaps import sides_of_wide_gaps
from ktesn.exploration.result import Exploration
from ktesn.exploration.subtrees import discriminative_subtrees
from ktesn.io import read_like
from ktesn.kernels import TreeKernel
from ktesn.kernels.default import is_default, kernel_or_default, similarity_kernel
from ktesn.kernels.keys import without_numerals

LANDMARKS = 1500
# With so few distinct trees, and so many copies of each on average, each is its own cluster.
FEW_DISTINCT, MANY_COPIES = 20, 3
STEPS = "components", "neighbours", "clusters", "map", "subtrees"


def _numbered_by_size(labels: NDArray[Any]) -> NDArray[np.int64]:
    """The same groups, with the number 0 for the largest, 1 for the next, and so on."""
    largest_first = np.argsort(-np.bincount(labels), kind="stable")
    return np.argsort(largest_first)[labels]


def _members(labels: NDArray[Any]) -> list[NDArray[np.int64]]:
    """For each label, the indices that have it."""
    return np.split(np.argsort(labels, kind="stable"), np.bincount(labels).cumsum()[:-1])


def explore(
    trees: Any,
    n_clusters: int | None = None,
    *,
    kernel: TreeKernel | None = None,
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
        Any of this package. It is normalised and fitted on `trees`. By default it is their
        `default_kernel`, and the copies, outliers and nearest trees are judged as by `nearest`.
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
    if n_clusters is not None:
        n_clusters = check_integer("n_clusters", n_clusters, most=len(trees))
    seed = check_integer("random_state", random_state, least=0, most=2**32 - 1)
    quiet = None if progress is None else not check_flag("progress", progress)
    forest = trees.as_single_trees()
    has_measurements = forest.measurements.present()
    unfitted = clone(kernel_or_default(kernel, trees)).set_params(normalize=True, progress=False)

    # With more threads, scikit-learn adds up in an order that varies, and t-SNE magnifies that.
    openmp = ThreadpoolController().select(user_api="openmp")
    with openmp.limit(limits=1), tqdm(STEPS, STEPS[0], unit="step", disable=quiet) as bar:

        def begin(step: str) -> None:
            bar.update()
            bar.set_description(step)

        features = TreeNystroem(unfitted, min(LANDMARKS, len(trees)), random_state=seed).fit(trees)
        fitted = features.kernel_
        distinct = DistinctTrees(trees, fitted.equal_groups(trees), seed)
        of_tree, counts = distinct.of_tree, distinct.counts
        if n_clusters is not None and n_clusters > len(distinct):
            raise ValueError(
                f"n_clusters is {n_clusters}, but the distinct trees are {len(distinct)}"
            )
        components, mean_similarity = embedding.principal_components(features, distinct.trees, seed)
        points = normalize(components)

        begin("neighbours")
        near = graph.neighbours(fitted, distinct.trees, points, seed)
        # Without its copies, a common tree with few variants would be drawn to another cluster.
        links = graph.weighted_graph(graph.with_copies(near, counts), n_clusters, len(trees))
        smooth = embedding.smoothed(points, links)
        reads_numbers = bool(has_measurements) and "measurements" in fitted.columns_read
        alike = near  # the neighbours that show the copies and the outliers
        if reads_numbers and is_default(kernel):
            similarity = similarity_kernel(kernel, trees).set_params(progress=False)
            similarity.fit(without_numerals(trees))
            alike = graph.neighbours(similarity, without_numerals(distinct.trees), points, seed)
        if reads_numbers:
            smooth = np.hstack([smooth, sides_of_wide_gaps(forest[distinct.firsts])])

        begin("clusters")
        few_distinct = len(distinct) <= FEW_DISTINCT
        if n_clusters is None and few_distinct and counts.mean() >= MANY_COPIES:
            labels, cohesion = np.arange(len(distinct)), 1.0
        else:
            labels = clustering.find_clusters(distinct, points, smooth, near, n_clusters)
            cohesion = clustering.cohesion(labels, near)
        clusters = _numbered_by_size(labels[of_tree])
        centres = clustering.centres(components, labels, counts)
        # A tree's mean similarity to its cluster, up to a constant for each cluster.
        typicality = ((components * centres[labels]).sum(axis=1) + mean_similarity)[of_tree]

        begin("map")
        # Two threads are safe, as two sums add up alike in either order.
        with openmp.limit(limits=min(fitted.workers().n_threads, 2)):
            places = embedding.map_of(components if few_distinct else smooth, seed)

        begin("subtrees")
        subtrees = discriminative_subtrees(forest, clusters, seed)
        bar.update()

    copy_groups = _numbered_by_size(graph.near_copy_groups(alike, reads_numbers)[of_tree])
    return Exploration(
        trees=forest,
        clusters=clusters,
        typical=np.array([rows[typicality[rows].argmax()] for rows in _members(clusters)]),
        subtrees=subtrees,
        cohesion=cohesion,
        map=places[of_tree],
        copies=[rows for rows in _members(copy_groups) if len(rows) > 1],
        outliers=graph.outlier_scores(graph.with_copies(alike, counts))[of_tree],
        nearest=distinct.nearest_of_each(alike),
    )
