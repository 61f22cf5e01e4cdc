"""A forest's distinct subtrees, whole or cut at each depth in turn."""

from functools import cached_property, lru_cache
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ktesn.trees._keys import add_neighbours, count_keys, keys_of_rows, keys_of_texts, keys_of_trees
from ktesn.trees._shape import parent_nodes, subtree_sizes
from ktesn.trees._sharing import count_per_tree
from ktesn.trees.arrays import MAX_NODES, renumber
from ktesn.trees.forest import Forest
from ktesn.trees.sharing import Counts, Subtrees, share, share_labels, share_round, share_rows
from ktesn.trees.tree import Tree

ROUND_TAG = 0xD6E8FEB86659FD93  # stored keys depend on it
KEPT_SYMBOLS = 2**16


class View(NamedTuple):
    """What makes two subtrees equal."""

    depth: int | None  # the last round; None for one round of whole subtrees
    parents: bool
    ordered: bool
    features: bool = True  # if not, nodes with features are read by their label

    def of(self, forest: Forest) -> Forest:
        return forest if self.features else forest._replace(features=None)


def label_keys(forest: Forest, nodes: NDArray[np.int32]) -> NDArray[np.uint64]:
    """A key for each of these nodes, from its features or else its label's text."""
    labelled = forest._labelled(nodes)
    used, rows = renumber(forest.labels[nodes[labelled]], len(forest.symbols))
    of_labels = keys_of_texts([forest.symbols[code] for code in used]).take(rows, axis=0)
    if forest.features is None:
        return of_labels
    keys = keys_of_rows(forest.features.view(np.uint64), nodes)
    keys[labelled] = of_labels
    return keys


class Rounds:
    """Round r tells subtrees apart down to r levels below their nodes.

    The children and parents of one round's subtrees are subtrees of the round before. All rounds'
    subtrees are also numbered together, round r's from `bounds[r]` up to `bounds[r + 1]`.
    """

    def __init__(self, forest: Forest, view: View) -> None:
        self._shown, forest = forest, view.of(forest)
        self.forest, self.view = forest, view
        if view.depth is None:
            self.each: list[Subtrees] = [share(forest, ordered=view.ordered)]
        else:
            parents = parent_nodes(forest.degrees) if view.parents else None
            self.each = [share_labels(forest)]
            for _ in range(view.depth):
                labels, last = self.each[0].of_node, self.each[-1].of_node
                self.each.append(share_round(forest, labels, last, parents, view.ordered))
        self.bounds = [0, *accumulate(len(subtrees.example) for subtrees in self.each)]
        if self.bounds[-1] > MAX_NODES:
            raise ValueError(f"the rounds may hold at most {MAX_NODES:,} distinct subtrees")

    def __len__(self) -> int:
        return len(self.each)

    @property
    def spans(self) -> list[slice]:
        return [slice(*bounds) for bounds in pairwise(self.bounds)]

    def of_node(self) -> NDArray[np.int32]:
        """Each node's subtree in each round, a row a node."""
        numbers = np.empty((len(self.forest.labels), len(self)), np.int32)
        for column, subtrees, first in zip(numbers.T, self.each, self.bounds, strict=False):
            np.add(subtrees.of_node, first, out=column)
        return numbers

    def counts(self) -> Counts:
        """How often each tree holds each subtree of each round."""
        offsets = self.forest.offsets * len(self)
        return count_per_tree(self.of_node().ravel(), self.bounds[-1], offsets)

    def origins(self) -> NDArray[Any]:
        """For each node here, the node that it stands for in the engine's input."""
        return np.arange(len(self.forest.labels))

    def owners(self) -> NDArray[Any]:
        """For each node here, its tree in the engine's input."""
        return np.repeat(np.arange(len(self.forest)), self.forest.sizes)

    @cached_property
    def _sizes(self) -> NDArray[np.int32]:
        return subtree_sizes(self.forest.degrees)

    def subtree(self, node: int, round_: int) -> Tree:
        """The subtree at a node, as that round sees it."""
        whole = Tree._view(self._shown, None, node, self._sizes[node : node + self._sizes[node]])
        return whole._cut(None if self.view.depth is None else round_)

    def rows_of_labels(self, round_: int) -> NDArray[np.int32]:
        """For each subtree of a round, a subtree of the first round with the same label."""
        return self.each[0].of_node[self.each[round_].example]

    def shape_keys(self) -> NDArray[np.uint64]:
        """A key for each subtree, the same for an equal one in any forest and any round."""
        of_labels = label_keys(self.forest, self.each[0].example)
        keys = np.empty((self.bounds[-1], 2), np.uint64)
        last = keys
        for round_, (span, subtrees) in enumerate(zip(self.spans, self.each, strict=True)):
            of_labels.take(self.rows_of_labels(round_), axis=0, out=keys[span], mode="clip")
            neighbours = subtrees.child_offsets, subtrees.children, subtrees.parents
            add_neighbours(keys[span], last, *neighbours, self.view.ordered)
            last = keys[span]
        return keys

    @cached_property
    def keys(self) -> NDArray[np.uint64]:
        """The same, but different in each round, since subtrees meet only within a round."""
        keys = self.shape_keys()
        for span, tag in zip(self.spans, round_tags(len(self)), strict=True):
            keys[span] ^= tag
        return keys


@lru_cache(1)
def _keys_of_symbols(symbols: tuple[str, ...]) -> NDArray[np.uint64]:
    """The batches of a forest all have its symbols."""
    return keys_of_texts(list(symbols))


def _keyed_nodes(forest: Forest) -> tuple[Any, Any, Any, Any]:
    """The keys of the labels, each node's label and parent, and the trees' offsets."""
    if forest.features is None and len(forest.symbols) <= min(len(forest.labels), KEPT_SYMBOLS):
        of_labels, labels = _keys_of_symbols(forest.symbols), forest.labels
    else:
        shared = share_labels(forest)
        of_labels, labels = label_keys(forest, shared.example), shared.of_node
    return of_labels, labels, parent_nodes(forest.degrees), forest.offsets


def groups_by_key(forest: Forest, view: View) -> NDArray[np.int32]:
    """`Forest.groups`, but from hashes, which needs no table of all the subtrees."""
    keys = keys_of_trees(*_keyed_nodes(view.of(forest)), view.ordered)
    return share_rows(keys.view(np.uint32)).of_node


def round_tags(n_rounds: int) -> NDArray[np.uint64]:
    return np.arange(n_rounds, dtype=np.uint64) * np.uint64(ROUND_TAG)


def counted_keys(
    forest: Forest, view: View, first_round: int = 0
) -> tuple[NDArray[np.uint64], Counts]:
    """`Rounds.keys` and `Rounds.counts`, but sooner, and a key may be listed more than once."""
    if view.depth is None:
        rounds = Rounds(forest, view)
        return rounds.keys, rounds.counts()
    tags = round_tags(view.depth + 1)
    keys, counts, offsets = count_keys(
        *_keyed_nodes(view.of(forest)), tags, first_round, view.ordered, view.parents
    )
    if len(keys) > MAX_NODES:
        raise ValueError(f"the rounds may hold at most {MAX_NODES:,} subtrees")
    return keys, (offsets, np.arange(len(keys), dtype=np.int32), counts)
