"""The patterns of labels around a node, or around a pair of nodes.

A pattern refers to a few nodes of the forest, so no tree is copied. Each context lists a bounded
number of them, and at least one. Stored models depend on every context here.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.keytable import KeyTable
from ktesn.nodes.links import DEPTH, Links, Lists, Places, ends_of, walk
from ktesn.trees import Tree
from ktesn.trees.distinct import Counts, count_per_tree
from ktesn.trees.rounds import Keys, keys_of_rows, keys_of_texts

# Of a longer list, only so many count. They are the nearest, or else those at both of its ends.
CHILDREN, INNER_NODES, LEAVES, OWN_LEAVES = 16, 16, 64, 8
ANCESTORS, SIBLINGS, NEIGHBOURS, MEASURED_NEIGHBOURS = 16, 2, 3, 16
PATH_SIDE, GRANDCHILDREN, PAIR_LEAVES = 12, 4, 32

MARKS = "", "first:", "second:", "both:", "down:", "top:", "up:"
TOP = MARKS.index("top:")
NO_NODE = Tree("<none>")


class Patterns(NamedTuple):
    """Patterns of one kind. Each is a row of nodes, which stand for their labels or subtrees."""

    role: str  # how the nodes lie relative to the example
    owners: NDArray[Any]  # the example of each row
    nodes: Places
    depth: int = 0  # at which the nodes' subtrees are cut
    marks: NDArray[Any] | None = None  # for each node, one of MARKS

    def of_end(self, end: str) -> "Patterns":
        return self._replace(role=f"{end}: {self.role}")

    def keys(self, links: Links) -> Keys:
        words = links.keys(self.nodes, self.depth)
        if self.marks is not None:
            words[..., 0] += self.marks.astype(np.uint64)
        rows = words.reshape(len(words), 2 * self.nodes.shape[1])
        return keys_of_rows(rows, np.arange(len(rows), dtype=np.int32)) ^ _key_of(self.role)

    def as_tree(self, links: Links, row: int) -> Tree:
        """One pattern to print: its role, and under that its nodes."""
        children = []
        for column, node in enumerate(self.nodes[row].tolist()):
            subtree = links.rounds.subtree(node, self.depth) if node >= 0 else NO_NODE
            subtree = subtree.without_columns()
            mark = "" if self.marks is None else MARKS[self.marks[row, column]]
            children.append(Tree(mark + subtree.label, subtree.children))
        return described(self.role, children)


def described(description: str, children: list[Tree]) -> Tree:
    """A tree whose root says what its children are. Brackets would print a space as an escape."""
    return Tree(f"<{description.replace(' ', '_')}>", children)


@cache
def _key_of(role: str) -> Keys:
    return keys_of_texts([role])


def _one_each(role: str, nodes: Places, depth: int = 0) -> Patterns:
    """A pattern for each example, from its node or its row of nodes."""
    return Patterns(role, np.arange(len(nodes)), np.column_stack([nodes]), depth)


def _runs(role: str, lists: Lists, length: int, marks: Any = None) -> Patterns:
    """The runs of so many successive nodes in each list."""
    lasts = lists.owners[length - 1 :]
    starts = np.flatnonzero(lists.owners[: len(lasts)] == lasts)
    entries = starts[:, np.newaxis] + np.arange(length)
    marks = None if marks is None else marks[entries]
    return Patterns(role, lists.owners[starts], lists.nodes[entries], 0, marks)


def _bag(role: str, lists: Lists, depth: int = 0) -> Patterns:
    return Patterns(role, lists.owners, lists.nodes[:, np.newaxis], depth)


# The contexts of one node.


def _subtree(links: Links, at: Places) -> Iterator[Patterns]:
    """Its subtree cut at each depth, and each of its children."""
    for depth in range(DEPTH + 1):
        yield _one_each("node", at, depth)
    children = links.children(at, CHILDREN)
    yield Patterns("child", children.owners, np.column_stack([at[children.owners], children.nodes]))
    yield _bag("child", children, depth=1)


def _labels(links: Links, at: Places) -> Iterator[Patterns]:
    """A bag of the labels in its subtree."""
    yield _bag("within", ends_of(at, links.ends(at), INNER_NODES))
    yield _bag("within", links.leaves_between(at, links.ends(at), LEAVES))


def _runs_of_leaves(links: Links, at: Places) -> Iterator[Patterns]:
    """The runs of leaves in its subtree, and the first and the last of them."""
    leaves = links.leaves_between(at, links.ends(at), LEAVES)
    yield _runs("run", leaves, 2)
    yield _runs("run", leaves, 3)
    yield _one_each("first leaf", links.leaves[links.leaves_before[at]])
    yield _one_each("last leaf", links.leaves[links.leaves_before[links.ends(at)] - 1])


def _path_to_root(links: Links, at: Places) -> Iterator[Patterns]:
    """The paths that start at it, and its parent and grandparent with their children."""
    path = walk(links.parents, at, 4)
    for length in range(2, 6):
        yield _one_each("toward the root", path[:, :length])
    yield _one_each("parent", path[:, 1])
    yield _one_each("parent", path[:, 1], depth=1)
    yield _one_each("grandparent", path[:, 2], depth=1)


def _ancestors(links: Links, at: Places) -> Iterator[Patterns]:
    """A bag of the labels of the node and its ancestors."""
    yield _bag("here or above", Lists.of_rows(walk(links.parents, at, ANCESTORS)))


def _ancestors_leaves(links: Links, at: Places) -> Iterator[Patterns]:
    """A bag of the leaves that hang on its ancestors, which often describe them."""
    path = walk(links.parents, at, ANCESTORS)
    yield _one_each("parent", path[:, 1])
    yield _bag("ancestor's leaf", links.leaves_of(Lists.of_rows(path[:, 1:]), OWN_LEAVES))


def _siblings(links: Links, at: Places) -> Iterator[Patterns]:
    """The runs of siblings that start at it, and the nearest sibling's children, on each side."""
    for side, steps in ("left", links.previous_siblings), ("right", links.next_siblings):
        run = walk(steps, at, SIBLINGS)
        yield _one_each(f"to the {side}", run[:, :2])
        yield _one_each(f"to the {side}", run)
        yield _one_each(f"{side} sibling", run[:, 1], depth=1)
        nearest = Lists.of_rows(run[:, 1:2])
        yield _bag(f"{side} sibling's leaf", links.leaves_of(nearest, OWN_LEAVES))


def _neighbours(links: Links, at: Places) -> Iterator[Patterns]:
    """The leaves just before and just after its subtree, such as the words around a phrase."""
    steps, (first, end) = np.arange(NEIGHBOURS), links.leaves_before[np.stack([at, links.ends(at)])]
    before = links.leaves_at(at, first[:, np.newaxis] - 1 - steps)
    after = links.leaves_at(at, end[:, np.newaxis] + steps)
    for step in range(NEIGHBOURS):
        yield _one_each(f"leaf {step + 1} before", before[:, step])
        yield _one_each(f"leaf {step + 1} after", after[:, step])


def _measured_neighbours(links: Links, at: Places, measurement: str) -> Iterator[Patterns]:
    """Bags of the labels of the nearest nodes in preorder that have a measurement."""
    nodes = links.entries(measurement)[0]
    before, after = links.entries_around(measurement, at, MEASURED_NEIGHBOURS)
    yield _one_each("node", at)
    yield _bag(f"before, with {measurement!r}", Lists.of_rows(nodes[before]))
    yield _bag(f"after, with {measurement!r}", Lists.of_rows(nodes[after]))


# The contexts of two nodes.


def _path(links: Links, first: Places, second: Places) -> Iterator[Patterns]:
    """The runs along the path from the first node to the second, with their directions."""
    path, slopes = links.path(first, second, PATH_SIDE)
    for length in 1, 2, 3:
        yield _runs("path", path, length, TOP + slopes)


def _side_branches(links: Links, path: Lists) -> tuple[Lists, Lists]:
    """Two levels of nodes beside the paths. The owner of each is its parent's entry."""
    children = links.children(path.nodes, CHILDREN)
    previous, following = _path_neighbours(path)
    on_path = (children.nodes == previous[children.owners]) | (
        children.nodes == following[children.owners]
    )
    children = children.where(~on_path)
    return children, links.children(children.nodes, GRANDCHILDREN)


def _path_neighbours(path: Lists) -> tuple[Places, Places]:
    """For each entry, the node before it and the node after it on its path, or -1."""
    previous = np.where(np.diff(path.owners, prepend=-1) == 0, np.roll(path.nodes, 1), -1)
    following = np.where(np.diff(path.owners, append=-1) == 0, np.roll(path.nodes, -1), -1)
    return previous, following


def _branches(links: Links, first: Places, second: Places) -> Iterator[Patterns]:
    """The nodes beside the path, alone and with their parents."""
    path, slopes = links.path(first, second, PATH_SIDE)
    yield _bag("top", path.where(slopes == 0))
    above = path
    for level, (entries, nodes) in enumerate(_side_branches(links, path), 1):
        parents, above = above.nodes[entries], Lists(above.owners[entries], nodes)
        yield _bag(f"{level} off the path", above)
        yield Patterns(f"{level} off the path", above.owners, np.column_stack([parents, nodes]))


def _path_leaves(links: Links, first: Places, second: Places) -> Iterator[Patterns]:
    """The leaves beside the path, with the steps along it: a word and its relations, in a parse."""
    path, slopes = links.path(first, second, PATH_SIDE)
    children, grandchildren = _side_branches(links, path)
    entries = np.append(children.owners, children.owners[grandchildren.owners])
    nodes = np.append(children.nodes, grandchildren.nodes)
    entries, leaves = Lists(entries, nodes).where(links.degrees[nodes] == 0)
    owners, slope = path.owners[entries], slopes[entries]
    previous, following = (each[entries] for each in _path_neighbours(path))
    # Only the steps that lead down from a leaf's place count.
    previous, following = np.where(slope >= 0, previous, -1), np.where(slope <= 0, following, -1)
    yield _bag("top", path.where(slopes == 0))
    yield Patterns("steps and leaf", owners, np.column_stack([previous, leaves, following]))
    for steps in previous, following:
        yield Patterns("step and leaf", owners[steps >= 0], np.c_[steps, leaves][steps >= 0])


def _leaves_of_span(links: Links, first: Places, second: Places, margin: int) -> Lists:
    """The leaves from one node to the other, and so many more on each side."""
    roots, ends = links.roots(first), np.maximum(links.ends(first), links.ends(second))
    count = links.leaves_before
    start = np.maximum(count[np.minimum(first, second)] - margin, count[roots])
    stop = np.minimum(count[ends] + margin, count[links.ends(roots)])
    owners, numbers = ends_of(start, stop, PAIR_LEAVES)
    return Lists(owners, links.leaves[numbers])


def _span(links: Links, first: Places, second: Places) -> Iterator[Patterns]:
    """The runs of leaves from just before the two nodes to just after them, with both marked."""
    owners, leaves = span = _leaves_of_span(links, first, second, NEIGHBOURS)
    in_first, in_second = (
        (end[owners] <= leaves) & (leaves < links.ends(end)[owners]) for end in (first, second)
    )
    for length in 1, 2, 3:
        yield _runs("span", span, length, in_first + 2 * in_second)


def _span_parents(links: Links, first: Places, second: Places) -> Iterator[Patterns]:
    """The runs of the parents of the leaves from one node to the other, such as parts of speech."""
    owners, leaves = _leaves_of_span(links, first, second, margin=0)
    for length in 1, 2, 3:
        yield _runs("parents in the span", Lists(owners, links.parents[leaves]), length)


def _sides(links: Links, first: Places, second: Places) -> Iterator[Patterns]:
    """Bags of the leaves before, between and after the two nodes."""
    earlier, later, roots = np.minimum(first, second), np.maximum(first, second), links.roots(first)
    end = np.maximum(links.ends(first), links.ends(second))
    yield _one_each("root", roots)
    yield _bag("before", links.leaves_between(roots, earlier, PAIR_LEAVES))
    yield _bag("between", links.leaves_between(links.ends(earlier), later, PAIR_LEAVES))
    yield _bag("after", links.leaves_between(end, links.ends(roots), PAIR_LEAVES))


OF_ONE: dict[str, Callable[..., Iterator[Patterns]]] = {
    "subtree": _subtree,
    "inner labels": _labels,
    "inner runs": _runs_of_leaves,
    "path to the root": _path_to_root,
    "ancestors": _ancestors,
    "ancestors' leaves": _ancestors_leaves,
    "siblings": _siblings,
    "neighbours": _neighbours,
    "measured neighbours": _measured_neighbours,
}
OF_TWO: dict[str, Callable[..., Iterator[Patterns]]] = {
    "path": _path,
    "branches": _branches,
    "path's leaves": _path_leaves,
    "span": _span,
    "span's parents": _span_parents,
    "sides": _sides,
}


def count_patterns(owners: NDArray[Any], keys: Keys, n_examples: int) -> tuple[Keys, Counts]:
    """The distinct keys, and how often each example has each, from a key for each occurrence."""
    table = KeyTable()
    numbers = table.add(keys)[np.argsort(owners, kind="stable")]
    offsets = np.cumsum(np.bincount(owners + 1, minlength=n_examples + 1), dtype=np.int64)
    return table.to_array(), count_per_tree(numbers, table.count, offsets)
