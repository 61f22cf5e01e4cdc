"""One tree."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ktesn.trees._shape import subtree_sizes
from ktesn.trees.brackets import escape, write_tree

if TYPE_CHECKING:
    from ktesn.trees.forest import Forest


class Tree:
    """An immutable tree, which prints as brackets.

    Two trees are equal when their labels, their features and the order of their children are.

    Parameters
    ----------
    label : str
        The root's label.
    children : iterable of Tree, optional
        The root's subtrees, in order.
    """

    # A view of a forest's nodes from _root on. Subtrees share _sizes, so a walk is linear.
    __slots__ = ("_forest", "_root", "_sizes")
    _forest: Forest
    _root: int
    _sizes: NDArray[np.int32]

    def __new__(cls, label: str, children: Iterable[Tree] = ()) -> Tree:
        from ktesn.trees.forest import Forest

        subtrees = list(children)
        if not all(isinstance(child, Tree) and child.features is None for child in subtrees):
            raise ValueError("the children of a Tree must be Trees without features")
        labels = [label, *(text for child in subtrees for text in child.labels)]
        degrees = np.concatenate([[len(subtrees)], *(child.degrees for child in subtrees)])
        return Forest(labels, np.arange(len(labels)), degrees)[0]

    @classmethod
    def _view(cls, forest: Forest, root: int, sizes: NDArray[np.int32]) -> Tree:
        tree = object.__new__(cls)
        tree._forest, tree._root, tree._sizes = forest, root, sizes
        return tree

    @classmethod
    def _of(cls, forest: Forest, index: int) -> Tree:
        root, end = forest.offsets[index : index + 2].tolist()
        return cls._view(forest, root, subtree_sizes(forest.degrees[root:end]))

    @property
    def _nodes(self) -> slice:
        return slice(self._root, self._root + self.size)

    @property
    def label(self) -> str:
        """The root's label."""
        return self._forest.symbols[self._forest.labels[self._root]]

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
        symbols = self._forest.symbols
        return [symbols[label] for label in self._forest.labels[self._nodes].tolist()]

    @property
    def degrees(self) -> NDArray[np.int32]:
        """Each node's number of children, in preorder."""
        return self._forest.degrees[self._nodes]

    @property
    def features(self) -> NDArray[np.float64] | None:
        """Each node's real vector, in preorder, or None."""
        features = self._forest.features
        return None if features is None else features[self._nodes]

    def subtree(self, node: int) -> Tree:
        """The subtree at a node, given by its place in preorder; the root is 0."""
        if not 0 <= node < self.size:
            raise IndexError(f"node {node} is outside a tree of {self.size} nodes")
        return Tree._view(
            self._forest, self._root + node, self._sizes[node : node + self._sizes[node]]
        )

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
        return self._forest._of_nodes(self._root + kept, degrees)[0]

    def _below(self, node: int) -> Iterator[int]:
        child = node + 1
        for _ in range(self.degrees[node]):
            yield child
            child += int(self._sizes[child])

    def _as_forest(self) -> Forest:
        return self._forest._of_nodes(self._nodes)

    def _content(self) -> tuple[Any, ...]:
        features = None if self.features is None else self.features.tobytes()
        labelled = self._forest._labelled(self._nodes).tobytes()
        return tuple(self.labels), self.degrees.tobytes(), features, labelled

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Tree):
            return NotImplemented
        return self._content() == other._content()

    def __hash__(self) -> int:
        return hash(self._content())

    def __reduce__(self) -> tuple[Any, ...]:
        return Tree._of, (self._as_forest(), 0)

    def __str__(self) -> str:
        return write_tree(map(escape, self.labels), self.degrees.tolist())

    __repr__ = __str__
