"""Discriminative subtrees: those that most trees of a cluster hold, and few other trees."""

from collections.abc import Iterable, Iterator
from heapq import merge
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ktesn.kernels import KTESN
from ktesn.trees import Forest, Tree
from ktesn.trees.rounds import Rounds

SAMPLE_NODES = 2**19
FEWEST_TREES, MOST_TREES = 10, 300  # of one cluster, in the sample
N_CANDIDATES, N_SUBTREES = 50, 3  # for each cluster
LEAST_CONTRAST = 0.1
DEPTH_BONUS = 0.15  # of two subtrees that tell about as much, the deeper is easier to recognise
MOST_NODES = 12  # a larger subtree is shown only for want of small ones
BINS = 3  # low, middle and high


class DiscriminativeSubtree(NamedTuple):
    """A subtree, and the fractions of a cluster's trees and of all other trees that hold it."""

    subtree: Tree
    inside: float
    outside: float


Ranked = Iterable[tuple[float, DiscriminativeSubtree]]  # with their scores, the best first


def _stratified_sample(forest: Forest, clusters: NDArray[Any], seed: int) -> NDArray[Any]:
    """The indices of equally many random trees of each cluster, or of all that it has."""
    sizes = np.bincount(clusters)
    nodes_per_tree = (len(forest.labels) + len(forest.measurements.nodes)) / len(forest)
    per_cluster = np.clip(SAMPLE_NODES / nodes_per_tree / len(sizes), FEWEST_TREES, MOST_TREES)
    rows = np.random.RandomState(seed).permutation(len(forest))
    rows = rows[np.argsort(clusters[rows], kind="stable")]
    place_in_cluster = np.arange(len(rows)) - np.repeat(sizes.cumsum() - sizes, sizes)
    return rows[place_in_cluster < per_cluster]


def _frequencies(rounds: Rounds, clusters: NDArray[Any]) -> Any:
    """A sparse matrix of the fraction of each cluster's trees that hold each subtree."""
    subtrees = rounds.of_node().ravel()
    holders = np.repeat(rounds.owners(), len(rounds.compared))
    shape = len(clusters), rounds.bounds[-1]
    holds = csr_array((np.ones(len(subtrees)), (holders, subtrees)), shape).sign()
    fractions = 1 / np.bincount(clusters)[clusters]
    return csr_array((fractions, (clusters, np.arange(len(clusters))))) @ holds


def _candidates(rounds: Rounds, clusters: NDArray[Any], sizes: NDArray[Any]) -> list[Ranked]:
    """For each cluster, its best subtrees in a sample. `sizes` are those of the whole clusters."""
    frequencies = _frequencies(rounds, clusters)
    n_holders = sizes @ frequencies
    nodes = np.concatenate([subtrees.example for subtrees in rounds.each])
    depths = np.repeat(np.arange(len(rounds)), np.diff(rounds.bounds))

    def ranked(cluster: int, size: int) -> Ranked:
        row = slice(frequencies.indptr[cluster], frequencies.indptr[cluster + 1])
        held, inside = frequencies.indices[row], frequencies.data[row].round(12)
        outside = np.maximum(n_holders[held] - size * inside, 0).round(9) / (sizes.sum() - size)
        contrasts = inside - outside
        scores = contrasts * (1 + DEPTH_BONUS * depths[held])
        best = np.argsort(-scores, kind="stable")[:N_CANDIDATES]
        for i in best[contrasts[best] >= LEAST_CONTRAST]:
            node, depth = nodes[held[i]], depths[held[i]]
            subtree = rounds.subtree(node, depth).without_columns()
            # One that ends above its round's depth would look like an earlier round's.
            if not depth or subtree.size > rounds.subtree(node, depth - 1).size:
                yield scores[i], DiscriminativeSubtree(subtree, float(inside[i]), float(outside[i]))

    return [ranked(cluster, size) for cluster, size in enumerate(sizes)]


def _small_first(candidates: Ranked) -> Iterator[DiscriminativeSubtree]:
    large = []
    for _, candidate in candidates:
        if candidate.subtree.size > MOST_NODES:
            large.append(candidate)
        else:
            yield candidate
    yield from large


def _without_repeats(candidates: Ranked) -> list[DiscriminativeSubtree]:
    """The best few candidates, without those that mostly repeat the labels of a better one."""
    chosen: list[DiscriminativeSubtree] = []
    for candidate in _small_first(candidates):
        own = set(candidate.subtree.labels)
        earlier = [set(each.subtree.labels) for each in chosen]
        if all(len(own & other) <= min(len(own), len(other)) / 2 for other in earlier):
            chosen.append(candidate)
        if len(chosen) == N_SUBTREES:  # cutting out the other subtrees would be most of the work
            break
    return chosen


def discriminative_subtrees(
    forest: Forest, clusters: NDArray[Any], seed: int
) -> list[list[DiscriminativeSubtree]]:
    """For each cluster, the few subtrees that best set it apart. Measurements show as ranges."""
    sizes = np.bincount(clusters)
    if len(sizes) < 2:
        return [[]]
    rows = _stratified_sample(forest, clusters, seed)
    sample = forest[rows]
    kernel = KTESN(depth=2, epsilon=0, features=False, bins=BINS).fit(sample)
    by_part = [  # of the labels, and of the bins
        _candidates(part.kernel.rounds(part.trees), clusters[rows], sizes)
        for part in kernel.feature_parts(sample)
    ]
    return [
        _without_repeats(merge(*rankings, key=lambda scored: -scored[0]))
        for rankings in zip(*by_part, strict=True)
    ]
