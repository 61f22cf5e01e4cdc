"""The groups of nodes that a profile counts, and over which it summarises numbers."""

from functools import cached_property
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.constraints import Integers, Shape, require
from ktesn._utils.declared import Declared
from ktesn.kernels.profile._summaries import node_shapes
from ktesn.trees import Forest
from ktesn.trees.shape import parent_nodes

COMMON = 0.02  # a label is common if so many of the nodes with some label have it as a child
ALWAYS = 16  # and so are this many of the most frequent
MOST_LABELS, MOST_PAIRS, MOST_KEYS = 511, 1024, 4
FIXED = "all nodes", "leaves", "the root"
PAIRS = "at {!r} under {!r}", "at {!r} two under {!r}", "beside {!r} under {!r}"
UNDER, TWO_UNDER, BESIDE = range(len(PAIRS))


class NodeShapes(NamedTuple):
    """Each node's label, parent, depth, degree and subtree size."""

    labels: NDArray[np.int32]  # each one's place among the common labels, from 1, or else 0
    parents: NDArray[np.int32]
    shape: NDArray[np.int32]  # a row each for the depths, degrees and sizes of subtrees

    @classmethod
    def of(cls, forest: Forest, codes: NDArray[np.int32], structured: bool) -> Self:
        """Describe a forest's nodes. Unless `structured`, each is taken as a tree by itself."""
        parents = parent_nodes(forest.degrees) if structured else np.full_like(forest.degrees, -1)
        return cls(codes.take(forest.labels), parents, node_shapes(parents))


def require_indices(name: str, indices: NDArray[Any], limit: int, most: int) -> None:
    """Refuse a loaded model unless these are at most `most` ascending numbers below `limit`."""
    ascending = (np.diff(indices, prepend=-1, append=limit) > 0).all()
    require(
        ascending and len(indices) <= most, f"{name} must be at most {most:,} ascending numbers"
    )


def value_leaves(degrees: NDArray[np.int32]) -> NDArray[np.intp]:
    """The leaves that are only children, as a value is. Its key is the node before it."""
    return np.flatnonzero((degrees[:-1] == 1) & (degrees[1:] == 0)) + 1


def largest(counts: NDArray[Any], most: int) -> NDArray[np.intp]:
    """Where the largest positive counts stand, ascending. Of equal ones the first win."""
    found = np.flatnonzero(counts)
    return np.sort(found[np.argsort(-counts[found], kind="stable")[:most]])


def least_count(forest: Forest) -> int:
    """What occurs less often than this in a sample gets no column."""
    return min(max(2, len(forest) // 200), 20)


def _common_labels(forest: Forest) -> list[str]:
    """The labels that get a group. A phylogeny's tips get none, though all trees hold them."""
    n_symbols, parents = len(forest.symbols), parent_nodes(forest.degrees)
    counts = np.append(np.bincount(forest.labels, minlength=n_symbols), len(forest))
    above = np.append(forest.labels.astype(np.int64), n_symbols)[parents]
    pairs, times = np.unique(above * n_symbols + forest.labels, return_counts=True)
    likely = times >= np.maximum(COMMON * counts[pairs // n_symbols], least_count(forest))
    common = set((pairs[likely] % n_symbols).tolist())
    # Ties go by the text, since the codes depend on the order of siblings.
    ranked = sorted(np.flatnonzero(counts[:-1]), key=lambda i: (-counts[i], forest.symbols[i]))
    chosen = ranked[:ALWAYS] + [code for code in ranked[ALWAYS:] if code in common]
    return [forest.symbols[code] for code in chosen[:MOST_LABELS]]


class Groups(Declared):
    """The groups of nodes: those of FIXED, one for each common label, and one for each pair.

    A pair is one of the relations in PAIRS with two labels, as a flat index into `grid`. BESIDE
    holds the other fields of a record in which one of `keys` has a certain value.
    """

    labels: list[str]
    keys: Annotated[Integers, Shape(None, dtype=np.int64)]
    pairs: Annotated[Integers, Shape(None, dtype=np.int64)]

    def check_state(self) -> None:
        require(len(set(self.labels)) == len(self.labels) <= MOST_LABELS, "too many labels")
        require_indices("keys", self.keys, len(self.labels) + 1, MOST_KEYS)
        require_indices("pairs", self.pairs, int(np.prod(self.grid)), MOST_PAIRS)

    @property
    def grid(self) -> tuple[int, int, int]:
        return len(PAIRS), len(self.labels) + 1, len(self.labels) + 1

    @property
    def first_pair(self) -> int:
        return len(FIXED) + len(self.labels)

    @property
    def n_counted(self) -> int:
        """How many groups have their nodes counted. Those of the rest would be counted twice."""
        return self.first_pair + int(np.count_nonzero(self.pairs < self.grid[1] ** 2))

    @cached_property
    def _of_pair(self) -> NDArray[np.int32]:
        groups = np.full(np.prod(self.grid), -1, np.int32)
        groups[self.pairs] = self.first_pair + np.arange(len(self.pairs))
        return groups

    @classmethod
    def fit(cls, sample: Forest, structured: bool) -> Self:
        labels, none = _common_labels(sample), np.empty(0, np.intp)
        nodes = NodeShapes.of(sample, cls(labels, none, none).codes(sample), structured)
        whole = np.bincount(nodes.labels, minlength=len(labels) + 1)
        values = value_leaves(nodes.shape[1])
        keys = np.bincount(nodes.labels[values - 1], nodes.labels[values] > 0, len(whole))
        keys[0] = 0
        keys[keys <= np.maximum(whole / 2, len(sample))] = 0  # a tree's only record needs no group
        groups = cls(labels, largest(keys, MOST_KEYS), none)

        pairs = np.concatenate(groups._pairs(nodes))
        counts = np.bincount(pairs, minlength=len(groups._of_pair)).reshape(groups.grid)
        counts[:, 0] = counts[:, :, 0] = 0
        totals = whole[:, np.newaxis]
        counts[:BESIDE] *= counts[:BESIDE] < (1 - COMMON) * totals  # else the label says as much
        counts[counts < np.maximum(COMMON * totals, least_count(sample))] = 0
        return cls(labels, groups.keys, largest(counts.ravel(), MOST_PAIRS))

    def __len__(self) -> int:
        return self.first_pair + len(self.pairs)

    def places(self) -> list[str]:
        """Where each group's nodes are, in words."""
        pairs = zip(*np.unravel_index(self.pairs, self.grid), strict=True)
        labels = [None, *self.labels]
        named = [PAIRS[r].format(labels[a], labels[b]) for r, a, b in pairs]
        return [f"at {name}" for name in (*FIXED, *map(repr, self.labels))] + named

    def codes(self, forest: Forest) -> NDArray[np.int32]:
        """Each of the forest's symbols' place among the common labels, from 1, or else 0."""
        code_of = {label: code for code, label in enumerate(self.labels, 1)}
        return np.array([code_of.get(symbol, 0) for symbol in forest.symbols], np.int32)

    def _pairs(self, nodes: NodeShapes) -> list[NDArray[np.int32]]:
        """Each node's pair under each relation and key. One with the label 0 is no group."""
        labels, parents, (_, degrees, _) = nodes
        side, nothing = self.grid[1], np.zeros(1, np.int32)
        above = np.append(labels, nothing).take(parents)
        higher = np.append(above, nothing).take(parents) * (degrees == 0)
        pairs = [labels * side + above, (TWO_UNDER * side + labels) * side + higher]
        for key in self.keys.tolist():
            values = value_leaves(degrees)
            values = values[(above[values] == key) & (parents[values - 1] >= 0)]
            of_records = np.zeros(len(labels) + 1, np.int32)
            np.maximum.at(of_records, parents[values - 1], labels[values])
            pairs.append((BESIDE * side + of_records.take(parents)) * side + key)
        return pairs

    def of(self, nodes: NodeShapes) -> NDArray[np.int32]:
        """A column of groups for each node, with -1 for none."""
        labels, parents, (_, degrees, _) = nodes
        pairs = self._pairs(nodes) if len(self.pairs) else []
        groups = np.full((len(FIXED) + 1 + len(pairs), len(labels)), -1, np.int32)
        groups[0] = 0
        groups[1] += np.int32(2) * (degrees == 0)
        groups[2, parents < 0] = 2
        groups[3] += (labels + len(FIXED)) * (labels > 0)
        for row, pair in zip(groups[4:], pairs, strict=True):
            self._of_pair.take(pair, out=row, mode="clip")
        return groups
