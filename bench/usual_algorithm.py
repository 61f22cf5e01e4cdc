"""SST and PT the usual way, in Numba: for each pair of trees, merge their nodes sorted by key.

Δ is memoised within a pair, and PT uses the same one-pass recurrence as the package, which is
quicker than the published pass for each sequence length.
"""

from typing import NamedTuple

import numpy as np
from numba import njit, prange

import ktesn

Array = np.ndarray


class Sorted(NamedTuple):
    """Nodes in preorder, tree after tree."""

    offsets: Array
    child_offsets: Array
    children: Array  # counted from the tree's root
    keys: Array
    by_key: Array  # each tree's nodes, sorted by key
    sorted_keys: Array


def prepare(forest: ktesn.Forest, *, productions: bool) -> Sorted:
    labels, degrees = forest.labels.tolist(), forest.degrees.tolist()
    below, stack = [[] for _ in labels], []
    for node in reversed(range(len(labels))):
        below[node] = [stack.pop() for _ in range(degrees[node])]
        stack.append(node)
    keys = forest.labels
    if productions:
        numbers = {}
        rules = (tuple(labels[n] for n in (node, *below[node])) for node in range(len(labels)))
        keys = np.array([numbers.setdefault(rule, len(numbers)) for rule in rules], np.int32)
    roots = np.repeat(forest.offsets[:-1], forest.sizes)
    children = np.array([child for each in below for child in each], np.int64)
    order = np.lexsort((keys, roots))
    return Sorted(
        forest.offsets.copy(),
        np.concatenate([[0], np.cumsum(degrees)]),
        children - roots[children],
        keys.copy(),
        order - roots,
        keys[order],
    )


@njit(inline="always")
def _merge(
    keys: Array, by_key: Array, first: int, last: int, j: int, stop: int, starts: Array, ends: Array
) -> None:
    """For each of the sorted nodes first to last, the run within j to stop that has its key."""
    end, previous = j, -1
    for i in range(first, last):
        if keys[i] != previous:
            j, previous = end, keys[i]
            while j < stop and keys[j] < previous:
                j += 1
            end = j
            while end < stop and keys[end] == previous:
                end += 1
        starts[by_key[i]], ends[by_key[i]] = j, end


@njit(parallel=True)
def rows_of_gram(trees: Sorted, rows: Array, partial: bool, decay: float, mu: float) -> Array:
    """Some rows of PT, or of SST with leaves, up to the diagonal."""
    offsets, child_offsets, children, keys, by_key, sorted_keys = trees
    largest = np.diff(offsets).max()
    out = np.zeros((len(rows), len(offsets) - 1))
    for row in prange(len(rows)):
        s = rows[row]
        starts, ends = np.empty(largest, np.int64), np.empty(largest, np.int64)
        memo, prefix = np.empty((largest, largest)), np.empty(largest)
        for t in range(s + 1):
            root_s, root_t, total = offsets[s], offsets[t], 0.0
            end_s, end_t = offsets[s + 1], offsets[t + 1]
            _merge(sorted_keys, by_key, root_s, end_s, root_t, end_t, starts, ends)
            for a in range(end_s - root_s - 1, -1, -1):  # children first
                for match in range(starts[a], ends[a]):
                    b = by_key[match]
                    first_a, first_b = child_offsets[root_s + a], child_offsets[root_t + b]
                    m = child_offsets[root_s + a + 1] - first_a
                    n = child_offsets[root_t + b + 1] - first_b
                    if partial:
                        value = decay * decay
                        for j in range(n):
                            prefix[j] = 0
                        for i in range(m):
                            x, line, diagonal = children[first_a + i], 0.0, 0.0
                            for j in range(n):
                                y = children[first_b + j]
                                line *= decay
                                if keys[root_s + x] == keys[root_t + y]:
                                    ending = memo[x, y] * (1 + diagonal)
                                    value += ending
                                    line += ending
                                diagonal = prefix[j]
                                prefix[j] = line + decay * diagonal
                        memo[a, b] = value = mu * value
                    else:
                        value = decay
                        for i in range(m):
                            x, y = children[first_a + i], children[first_b + i]
                            if keys[root_s + x] == keys[root_t + y]:
                                value *= 1 + memo[x, y]
                        memo[a, b] = value if m else 0
                    total += value
            out[row, t] = total
    return out
