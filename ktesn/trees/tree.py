"""One tree."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.declared import internal
from ktesn.trees.brackets import escape, write_tree
from ktesn.trees.measurements import Measurements
from ktesn.trees.shape import subtree_sizes
from ktesn.trees.table import Table


class Tree:
    """An immutable tree, which prints as brackets.

    Two trees are equal when their labels, measurements, features and order of children are.

    Parameters
    ----------
    label : str
        The root's label.
    children : iterable of Tree, optional
        The root's subtrees, in order.
    """

    # A view of a table's nodes from _root on. Subtrees share _sizes, so a walk is linear.
    __slots__ = ("_index", "_root", "_sizes", "_table")
    _table: Table
    _index: int | None  # its place in the table; None for a subtree
    _root: int
    _sizes: NDArray[np.int32]

    def __new__(cls, label: str, children: Iterable[Tree] = ()) -> Tree:
        subtrees = list(children)
        if not all(isinstance(child, Tree) and child.features is None for child in subtrees):
            raise ValueError("the children of a Tree must be Trees without features")
        labels = [label, *(text for child in subtrees for text in child.labels)]
        degrees = np.concatenate([[len(subtrees)], *(child.degrees for child in subtrees)])
        parts, measured = [child.measurements for child in subtrees], None
        if any(parts):
            starts = np.cumsum([1, *(child.size for child in subtrees[:-1])]).tolist()
            measured = Measurements.merged(parts, starts, len(labels))
        return cls._of(Table(labels, np.arange(len(labels)), degrees, measurements=measured), 0)

    @classmethod
    def _view(cls, table: Table, index: int | None, root: int, sizes: NDArray[np.int32]) -> Tree:
        tree = object.__new__(cls)
        tree._table, tree._index, tree._root, tree._sizes = table, index, root, sizes
        return tree

    @classmethod
    def _of(cls, table: Table, index: int) -> Tree:
        root, end = table.offsets[index : index + 2].tolist()
        return cls._view(table, index, root, subtree_sizes(table.degrees[root:end]))

    @property
    def _nodes(self) -> slice:
        return slice(self._root, self._root + self.size)

    @property
    def label(self) -> str:
        """The root's label."""
        return self._table.symbols[self._table.labels[self._root]]

    @property
    def children(self) -> tuple[Tree, ...]:
        """The root's subtrees, in order."""
        return tuple(map(self.subtree, self._below(0)))

    @property
    def size(self) -> int:
        """The number of nodes."""
        return len(self._sizes)

    @property
    def labels(self) -> list[str]:
        """Each node's label, in preorder."""
        symbols = self._table.symbols
        return [symbols[label] for label in self._table.labels[self._nodes].tolist()]

    @property
    def degrees(self) -> NDArray[np.int32]:
        """Each node's number of children, in preorder."""
        return self._table.degrees[self._nodes]

    @property
    def features(self) -> NDArray[np.float64] | None:
        """Each node's real vector, in preorder, or None."""
        features = self._table.features
        return None if features is None else features[self._nodes]

    @property
    def measurements(self) -> Measurements:
        """For each name, an array with a value for each node in preorder, NaN where it has none."""
        measured = self._table.measurements
        return measured.take(self._nodes) if measured else measured

    def subtree(self, node: int) -> Tree:
        """The subtree at a node, given by its place in preorder; the root is 0."""
        if not 0 <= node < self.size:
            raise IndexError(f"node {node} is outside a tree of {self.size} nodes")
        sizes = self._sizes[node : node + self._sizes[node]]
        return Tree._view(self._table, None if node else self._index, self._root + node, sizes)

    def _cut(self, depth: int | None) -> Tree:
        """Without the nodes that lie more than `depth` levels below the root."""
        if depth is None:
            return self
        levels = [np.zeros(1, np.int64)]
        for _ in range(depth):
            levels.append(
                np.array([c for node in levels[-1].tolist() for c in self._below(node)], np.int64)
            )
        kept = np.sort(np.concatenate(levels))
        degrees = np.where(np.isin(kept, levels[-1]), np.int32(0), self.degrees[kept])
        return Tree._of(self._table._cut(self._root + kept, degrees=degrees), 0)

    def _below(self, node: int) -> Iterator[int]:
        child = node + 1
        for _ in range(self.degrees[node]):
            yield child
            child += int(self._sizes[child])

    @internal
    def without_columns(self) -> Tree:
        """Its labels and shape alone, with nothing else of the forest that it came from."""
        return Tree._of(Table(self.labels, np.arange(self.size), self.degrees), 0)

    def _content(self) -> tuple[Any, ...]:
        return self._table._content(self._nodes)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Tree):
            return NotImplemented
        return self._content() == other._content()

    def __hash__(self) -> int:
        return hash(self._content())

    def __reduce__(self) -> tuple[Any, ...]:
        trees = None if self._index is None else [self._index]
        return Tree._of, (self._table._cut(self._nodes, trees), 0)

    def __str__(self) -> str:
        return write_tree(map(escape, self.labels), self.degrees.tolist())

    __repr__ = __str__
