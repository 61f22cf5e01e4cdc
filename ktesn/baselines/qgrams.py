"""The q-grams of a forest: its connected subtrees of q nodes, whatever the order of siblings."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ktesn._utils.memory import require_floats
from ktesn.baselines.subtrees import DistinctSubtrees
from ktesn.trees import Forest

MAX_ROOTED = 100_000
GRAM_FLOATS = 50  # about the room that a listed gram takes
LABEL = re.compile(r"([^()]*)\(([^()]*-[^()]*)\)")


def split_label(label: str) -> tuple[str, str]:
    """`Gal(b1-4)` is the residue `Gal` and the bond `b1-4`. Any other label has the bond ""."""
    parts = LABEL.fullmatch(label)
    return (parts[1], parts[2]) if parts else (label, "")


class Gram(NamedTuple):
    """In preorder. Siblings are sorted as these fields are, so one shape has one `degrees`."""

    degrees: tuple[int, ...]
    positions: tuple[str, ...]  # on the parent's residue
    labels: tuple[str, ...]


class QGrams(NamedTuple):
    """Distinct q-grams. The first label of each is a bare residue, as its bond lies outside."""

    depths: NDArray[np.int64]
    shapes: NDArray[np.int64]  # (grams, q): degrees in preorder
    codes: NDArray[np.int64]  # (grams, q): places in `labels`
    labels: list[str]


def _require_few(forest: DistinctSubtrees, q: int) -> None:
    """Count before listing: a node with w children roots some w^(q − 1) connected subtrees."""
    by_size: list[NDArray[np.float64]] = []  # with 1 at size 0, for leaving the subtree out
    for children in forest.child_lists():
        below = np.ones(1)
        for child in children:
            below = np.convolve(below, by_size[child])[:q]
            if below.sum() > MAX_ROOTED:
                raise ValueError(
                    f"a node with {len(children):,} children roots more than {MAX_ROOTED:,} "
                    f"subtrees of up to q = {q} nodes; lower q, or use a kernel for wide trees"
                )
        by_size.append(np.concatenate([[1], below]))
    total = sum(counts.sum() for counts in by_size)
    require_floats(total * GRAM_FLOATS, f"listing {total:,.0f} subtrees of up to q = {q} nodes")


def _rooted(label: str, children: list[Counter[Gram]], q: int) -> Counter[Gram]:
    """The grams of up to q nodes at a node, from those at its children."""
    branches: list[Counter[tuple[Gram, ...]]] = [Counter() for _ in range(q)]  # by their nodes
    branches[0][()] = 1
    for grams in children:
        for size in reversed(range(q - 1)):  # downwards, so that no child is taken twice
            for gram, count in grams.items():
                if (grown := size + len(gram.labels)) < q:
                    for chosen, ways in branches[size].items():
                        branches[grown][tuple(sorted((*chosen, gram)))] += ways * count
    position = split_label(label)[1].rpartition("-")[2]
    rooted: Counter[Gram] = Counter()
    for choices in branches:
        for chosen, ways in choices.items():
            root = Gram((len(chosen),), (position,), (label,))
            rooted[Gram(*(sum(field, ()) for field in zip(root, *chosen, strict=True)))] = ways
    return rooted


def _depths(degrees: list[int]) -> Iterator[int]:
    awaited = [0]  # the depths of the nodes to come
    for degree in degrees:
        yield (depth := awaited.pop())
        awaited += [depth + 1] * degree


def count_grams(forest: Forest, shared: DistinctSubtrees, q: int) -> tuple[QGrams, csr_array]:
    """The forest's distinct q-grams, and how often each tree holds each."""
    _require_few(shared, q)
    rooted: list[Counter[Gram]] = []
    for label, children in zip(shared.labels, shared.child_lists(), strict=True):
        rooted.append(_rooted(label, [rooted[child] for child in children], q))
    whole = [
        [
            (gram.degrees, (split_label(gram.labels[0])[0], *gram.labels[1:]), count)
            for gram, count in grams.items()
            if len(gram.labels) == q
        ]
        for grams in rooted
    ]

    numbers: dict[tuple[int, tuple[int, ...], tuple[str, ...]], int] = {}
    entries = []
    for tree in range(len(forest)):
        nodes = slice(forest.offsets[tree], forest.offsets[tree + 1])
        depths = _depths(forest.degrees[nodes].tolist())
        for depth, subtree in zip(depths, shared.of_node[nodes].tolist(), strict=True):
            entries += [
                (tree, numbers.setdefault((depth, shape, labels), len(numbers)), count)
                for shape, labels, count in whole[subtree]
            ]
    trees, columns, counts = np.array(entries, np.int64).reshape(-1, 3).T
    places: dict[str, int] = {}
    rows = [
        (depth, *shape, *(places.setdefault(label, len(places)) for label in labels))
        for depth, shape, labels in numbers
    ]
    table = np.array(rows, np.int64).reshape(-1, 1 + 2 * q)
    grams = QGrams(table[:, 0], table[:, 1 : 1 + q], table[:, 1 + q :], list(places))
    size = len(forest), len(numbers)
    return grams, csr_array((counts.astype(np.float64), (trees, columns)), shape=size)
