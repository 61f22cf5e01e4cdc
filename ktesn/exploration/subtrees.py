"""The subtrees that set each cluster apart."""

from collections.abc import Iterable, Iterator
from heapq import merge
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ktesn.kernels import KTESN
from ktesn.trees import Forest, Tree
from ktesn.trees.rounds import Rounds

SAMPLE_NODES, FEWEST_TREES, MOST_TREES = 2**19, 10, 300
N_CANDIDATES, N_TRAITS = 50, 3
LEAST_CONTRAST = 0.1
FOR_DEPTH = 0.15  # of two subtrees that tell about as much, the deeper is easier to recognise
MOST_NODES = 12
BINS = 3  # low, middle and high


class DiscriminativeSubtree(NamedTuple):
    """A subtree, and the shares of a cluster's trees and of all other trees that hold it."""

    subtree: Tree
    inside: float
    outside: float


Ranked = Iterable[tuple[float, DiscriminativeSubtree]]  # by falling merit


def _sample(forest: Forest, clusters: NDArray[Any], seed: int) -> NDArray[Any]:
    sizes = np.bincount(clusters)
    load = (len(forest.labels) + len(forest.measurements.nodes)) / len(forest)
    each = np.clip(SAMPLE_NODES / load / len(sizes), FEWEST_TREES, MOST_TREES)
    rows = np.random.RandomState(seed).permutation(len(forest))
    rows = rows[np.argsort(clusters[rows], kind="stable")]
    return rows[np.arange(len(rows)) - np.repeat(sizes.cumsum() - sizes, sizes) < each]


def _candidates(rounds: Rounds, clusters: NDArray[Any], sizes: NDArray[Any]) -> Iterator[Ranked]:
    """For each cluster, its best subtrees in a sample. `sizes` are those of the whole clusters."""
    of_node = rounds.of_node()
    shape = len(clusters), rounds.bounds[-1]
    holders = np.repeat(rounds.owners(), len(rounds.compared))
    holds = csr_array((np.ones(of_node.size), (holders, of_node.ravel())), shape).sign()
    inside = (
        csr_array((1 / np.bincount(clusters)[clusters], (clusters, range(len(clusters))))) @ holds
    )
    n_holders = sizes @ inside
    nodes = np.concatenate([subtrees.example for subtrees in rounds.each])
    depths = np.repeat(np.arange(len(rounds)), np.diff(rounds.bounds))

    def ranked(cluster: int, size: int) -> Ranked:
        span = slice(*inside.indptr[cluster : cluster + 2])
        held, here = inside.indices[span], inside.data[span].round(12)
        elsewhere = np.maximum(n_holders[held] - size * here, 0).round(9) / (sizes.sum() - size)
        merits = (here - elsewhere) * (1 + FOR_DEPTH * depths[held])
        best = np.argsort(-merits, kind="stable")[:N_CANDIDATES]
        for i in best[(here - elsewhere)[best] >= LEAST_CONTRAST]:
            node, depth = nodes[held[i]], depths[held[i]]
            subtree = rounds.subtree(node, depth)
            # One that ends above its round's depth would look like an earlier round's.
            if not depth or subtree.size > rounds.subtree(node, depth - 1).size:
                yield (
                    merits[i],
                    DiscriminativeSubtree(
                        subtree.without_columns(), float(here[i]), float(elsewhere[i])
                    ),
                )

    return (ranked(cluster, size) for cluster, size in enumerate(sizes))


def _small_first(candidates: Ranked) -> Iterator[DiscriminativeSubtree]:
    large = []
    for _, trait in candidates:
        if trait.subtree.size > MOST_NODES:
            large.append(trait)
        else:
            yield trait
    yield from large


def _varied(candidates: Ranked) -> list[DiscriminativeSubtree]:
    """The best, without those that mostly repeat the labels of a better one."""
    chosen: list[DiscriminativeSubtree] = []
    for trait in _small_first(candidates):
        own, earlier = set(trait.subtree.labels), [set(each.subtree.labels) for each in chosen]
        if all(len(own & other) <= min(len(own), len(other)) / 2 for other in earlier):
            chosen.append(trait)
        if len(chosen) == N_TRAITS:  # cutting out the other subtrees would be most of the work
            break
    return chosen


def discriminative_subtrees(
    forest: Forest, clusters: NDArray[Any], seed: int
) -> list[list[DiscriminativeSubtree]]:
    sizes = np.bincount(clusters)
    if len(sizes) < 2:
        return [[]]
    rows = _sample(forest, clusters, seed)
    kernel = KTESN(depth=2, epsilon=0, features=False, bins=BINS).fit(sample := forest[rows])
    found = [
        _candidates(part.kernel.rounds(part.trees), clusters[rows], sizes)
        for part in kernel.feature_parts(sample)
    ]
    return [_varied(merge(*parts, key=lambda c: -c[0])) for parts in zip(*found, strict=True)]
