"""A forest's distinct subtrees, whole or cut at each depth in turn, and their hash keys."""

import re
from functools import cache, cached_property, lru_cache
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ktesn.trees._keys import add_neighbours, count_keys, keys_of_rows, keys_of_texts, keys_of_trees
from ktesn.trees.arrays import MAX_NODES, frozen, renumber, rows_of_entries
from ktesn.trees.distinct import (
    Counts,
    Subtrees,
    count_per_tree,
    distinct_in_round,
    distinct_labels,
    distinct_rows,
    distinct_subtrees,
)
from ktesn.trees.forest import Forest
from ktesn.trees.shape import parent_nodes, subtree_sizes
from ktesn.trees.tree import Tree

__all__ = [
    "Keys",
    "PatternSpec",
    "Rounds",
    "count_keys",
    "counted_keys",
    "groups_by_key",
    "keys_of_rows",
    "keys_of_texts",
    "round_tags",
]

ROUND_TAG = 0xD6E8FEB86659FD93  # stored keys depend on it
CACHED_SYMBOLS = 2**16
FEW_NODES = 64
WORD = re.compile(r"\w+")
RUN = "<run>"  # the root under which a run of labels is shown

Keys = NDArray[np.uint64]  # a row of two words for each 128-bit hash


class PatternSpec(NamedTuple):
    """Which pattern starts at a node, and what makes two patterns equal. See `KTESN`."""

    depth: int | None  # the last round; None for one round of whole subtrees
    parents: bool
    ordered: bool
    features: bool = True  # if not, nodes with features are read by their label
    min_depth: int = 0  # the first round that is compared
    preorder: bool = False  # whether a node's only child is taken to be the next node in preorder
    first_word: bool = False

    @property
    def reads_order(self) -> bool:
        return self.ordered or self.preorder

    def of(self, forest: Forest) -> Forest:
        """The forest whose subtrees are these patterns. Its nodes keep their places."""
        if not self.features:
            forest = forest.replace(features=None)
        if self.first_word:
            forest = _cut_to_first_words(forest)
        if self.preorder:
            degrees = np.ones(1 + len(forest.labels), np.int32)
            degrees[forest.offsets] = 0
            forest = forest.with_nodes(forest.symbols, forest.labels, degrees[1:])
        return forest


def _has_few_symbols(forest: Forest) -> bool:
    """Whether work on all its symbols is worth caching. A batch has those of its whole forest."""
    return len(forest.symbols) <= min(len(forest.labels), CACHED_SYMBOLS)


def _own_symbols(forest: Forest) -> tuple[list[str], NDArray[np.int32]]:
    """As `used_labels`, but few nodes get a symbol each, which is quicker than finding repeats."""
    if len(forest.labels) > FEW_NODES:
        return forest.used_labels()
    symbols = [forest.symbols[label] for label in forest.labels.tolist()]
    return symbols, np.arange(len(symbols), dtype=np.int32)


@lru_cache(1)
def _first_words(symbols: tuple[str, ...]) -> tuple[tuple[str, ...], NDArray[np.int32]]:
    """The distinct first words, and each symbol's place among them."""
    places: dict[str, int] = {}
    codes = []
    for symbol in symbols:
        word = WORD.match(symbol)
        codes.append(places.setdefault(word[0] if word else symbol, len(places)))
    return tuple(places), np.array(codes, np.int32)


def _cut_to_first_words(forest: Forest) -> Forest:
    few = _has_few_symbols(forest)
    symbols, labels = (forest.symbols, forest.labels) if few else _own_symbols(forest)
    words, codes = _first_words(tuple(symbols))
    return forest.with_nodes(words, codes.take(labels), forest.degrees)


def label_keys(forest: Forest, nodes: NDArray[np.int32]) -> Keys:
    """A key for each of these nodes, from its features or else its label's text."""
    labelled = forest.is_labelled(nodes)
    used, rows = renumber(forest.labels[nodes[labelled]], len(forest.symbols))
    of_labels = keys_of_texts([forest.symbols[code] for code in used]).take(rows, axis=0)
    if forest.features is None:
        return of_labels
    keys = keys_of_rows(forest.features.view(np.uint64), nodes)
    keys[labelled] = of_labels
    return keys


class Rounds:
    """A forest's distinct subtrees in each round. Round r cuts them r levels below their roots.

    The children and parents of one round's subtrees are subtrees of the round before. All rounds'
    subtrees are also numbered together, round r's from `bounds[r]` up to `bounds[r + 1]`.
    """

    def __init__(self, forest: Forest, spec: PatternSpec) -> None:
        self.forest, self.spec = spec.of(forest), spec
        self.shown = self.forest  # the same nodes with the labels to print
        if spec.depth is None:
            self.each: list[Subtrees] = [distinct_subtrees(self.forest, ordered=spec.ordered)]
        else:
            parents = parent_nodes(self.forest.degrees) if spec.parents else None
            self.each = [distinct_labels(self.forest)]
            for _ in range(spec.depth):
                labels, last = self.each[0].of_node, self.each[-1].of_node
                self.each.append(
                    distinct_in_round(self.forest, labels, last, parents, spec.ordered)
                )
        self.compared = range(spec.min_depth, len(self.each))
        self.bounds = [0, *accumulate(len(subtrees.example) for subtrees in self.each)]
        if self.bounds[-1] > MAX_NODES:
            raise ValueError(f"the rounds may hold at most {MAX_NODES:,} distinct subtrees")

    def __len__(self) -> int:
        return len(self.each)

    @property
    def spans(self) -> list[slice]:
        """For each round, the numbers of its subtrees."""
        return [slice(*bounds) for bounds in pairwise(self.bounds)]

    def of_node(self) -> NDArray[np.int32]:
        """Each node's subtrees: a row for each node, and a column for each compared round."""
        numbers = np.empty((len(self.forest.labels), len(self.compared)), np.int32)
        for column, round_ in zip(numbers.T, self.compared, strict=True):
            np.add(self.each[round_].of_node, self.bounds[round_], out=column)
        return numbers

    def counts(self) -> Counts:
        """How often each tree holds each subtree of the compared rounds."""
        offsets = self.forest.offsets * len(self.compared)
        return count_per_tree(self.of_node().ravel(), self.bounds[-1], offsets)

    def origins(self) -> NDArray[Any]:
        """For each node here, the node of the kernel's input that it stands for."""
        return np.arange(len(self.forest.labels))

    def owners(self) -> NDArray[Any]:
        """For each node here, the tree of the kernel's input that it belongs to."""
        return rows_of_entries(self.forest.offsets)

    @cached_property
    def _sizes(self) -> NDArray[np.int32]:
        return subtree_sizes(self.forest.degrees)

    def subtree(self, node: int, round_: int) -> Tree:
        """The subtree at a node, as a round cuts it. A run's labels are the children of <run>."""
        whole = Tree._view(self.shown, None, node, self._sizes[node : node + self._sizes[node]])
        cut = whole._cut(None if self.spec.depth is None else round_)
        if not self.spec.preorder or cut.size == 1:
            return cut
        return Forest([RUN, *cut.labels], range(cut.size + 1), [cut.size] + [0] * cut.size)[0]

    def rows_of_labels(self, round_: int) -> NDArray[np.int32]:
        """For each subtree of a round, a subtree of the first round with the same label."""
        return self.each[0].of_node[self.each[round_].example]

    def shape_keys(self) -> Keys:
        """A key for each subtree, which an equal subtree has too, in any forest and any round."""
        of_labels = label_keys(self.forest, self.each[0].example)
        keys = np.empty((self.bounds[-1], 2), np.uint64)
        last = keys
        for round_, (span, subtrees) in enumerate(zip(self.spans, self.each, strict=True)):
            of_labels.take(self.rows_of_labels(round_), axis=0, out=keys[span], mode="clip")
            neighbours = subtrees.child_offsets, subtrees.children, subtrees.parents
            add_neighbours(keys[span], last, *neighbours, self.spec.ordered)
            last = keys[span]
        return keys

    @cached_property
    def keys(self) -> Keys:
        """A key for each subtree that also depends on its round, as matches lie within a round."""
        keys = self.shape_keys()
        for span, tag in zip(self.spans, round_tags(len(self)), strict=True):
            keys[span] ^= tag
        return keys


@lru_cache(2)  # whole labels, and their first words
def _keys_of_symbols(symbols: tuple[str, ...]) -> Keys:
    return keys_of_texts(list(symbols))


def _keyed_nodes(forest: Forest) -> tuple[Any, Any, Any, Any]:
    """The keys of the labels, each node's label and parent, and the trees' offsets."""
    if forest.features is None and _has_few_symbols(forest):
        of_labels, labels = _keys_of_symbols(forest.symbols), forest.labels
    elif forest.features is None:
        symbols, labels = _own_symbols(forest)
        of_labels = keys_of_texts(symbols)
    else:
        distinct = distinct_labels(forest)
        of_labels, labels = label_keys(forest, distinct.example), distinct.of_node
    return of_labels, labels, parent_nodes(forest.degrees), forest.offsets


def groups_by_key(forest: Forest, ordered: bool) -> NDArray[np.int32]:
    """A number for each tree, shared by equal trees. Hashing needs no table of all subtrees."""
    keys = keys_of_trees(*_keyed_nodes(forest), ordered)
    return distinct_rows(keys.view(np.uint32)).of_node


@cache
def round_tags(n_rounds: int) -> NDArray[np.uint64]:
    return frozen(np.arange(n_rounds, dtype=np.uint64) * np.uint64(ROUND_TAG))


def counted_keys(forest: Forest, spec: PatternSpec) -> tuple[Keys, Counts]:
    """The keys of the trees' patterns, and how often each tree holds each.

    It is quicker than `Rounds`, as it lists a key again for each tree that holds it.
    """
    if spec.depth is None:
        rounds = Rounds(forest, spec)
        return rounds.keys, rounds.counts()
    tags = round_tags(spec.depth + 1)
    keys, counts, offsets = count_keys(
        *_keyed_nodes(spec.of(forest)), tags, spec.min_depth, spec.ordered, spec.parents
    )
    if len(keys) > MAX_NODES:
        raise ValueError(f"the rounds may hold at most {MAX_NODES:,} subtrees")
    return keys, (offsets, np.arange(len(keys), dtype=np.int32), counts)
