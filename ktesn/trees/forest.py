"""A sequence of trees in flat arrays."""

from __future__ import annotations

import operator
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, SupportsIndex, overload

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.declared import internal
from ktesn.trees.arrays import spans
from ktesn.trees.brackets import escape, write_tree
from ktesn.trees.dataset import Dataset
from ktesn.trees.distinct import equal_trees, label_words
from ktesn.trees.features import joined_rows, spread_features
from ktesn.trees.measurements import Measurements
from ktesn.trees.table import Table
from ktesn.trees.tree import Tree


class Forest(Table, Dataset):
    """An immutable sequence of ordered, labelled trees.

    `read`, `parse` and `as_forest` make one. An integer index gives a `Tree`; a slice, a mask or
    a list of indices gives a Forest, and `+` joins two. Nodes are always in preorder, tree after
    tree.

    Parameters
    ----------
    symbols : sequence of str
        The texts that labels refer to.
    labels : array of int
        Each node's label, as an index into `symbols`.
    degrees : array of int
        Each node's number of children.
    features : array of shape (nodes, F), optional
        A real vector for each node, which the reservoir reads in place of its label.
    labelled : array of bool, optional
        With `features`, the nodes that are read by their label all the same.
    measurements : mapping of str to array, optional
        Named numbers beside the labels: a value for each node, and NaN where there is none.
    spans : array of int of shape (nodes, 2), optional
        Where each node starts and ends in its tree's source: its text is ``source[start:end]``.
    sources : sequence of str, optional
        For each tree, the text that `spans` refers to. No model keeps either of the two.
    targets : array, optional
        Each tree's class or value.
    names : sequence of str, optional
        Each tree's name, such as an id or its file and line.
    group_ids : array, optional
        A value for each tree. Trees that share one are related, and stay in one fold.
    vectors : array or sparse matrix, optional
        A row for each tree, which `VectorKernel` reads.
    reading : optional
        How the trees were read, which `read` records and a model remembers.

    Attributes
    ----------
    offsets : array of int
        The first node of each tree, then the number of nodes.
    """

    __slots__ = ()

    @property
    @internal
    def forests(self) -> Mapping[Any, Forest]:
        return {None: self}

    @internal
    def as_single_trees(self) -> Forest:
        return self

    @internal
    def require_forest(self) -> Forest:
        return self

    @property
    def sizes(self) -> NDArray[np.int64]:
        """The number of nodes in each tree."""
        return self.offsets[1:] - self.offsets[:-1]

    def __iter__(self) -> Iterator[Tree]:
        return (Tree._of(self, index) for index in range(len(self)))

    @overload
    def __getitem__(self, key: int | np.integer[Any]) -> Tree: ...
    @overload
    def __getitem__(self, key: slice | Sequence[Any] | NDArray[Any]) -> Forest: ...
    def __getitem__(self, key: Any) -> Tree | Forest:
        if isinstance(key, tuple) and len(key) == 2 and key[1] is Ellipsis:
            key = key[0]
        if isinstance(key, SupportsIndex) and np.ndim(key) == 0:  # type: ignore[arg-type]
            index = operator.index(key)
            if not -len(self) <= index < len(self):
                raise IndexError(f"tree {index} is outside a forest of {len(self)}")
            return Tree._of(self, index % len(self))
        starts, ends = self.offsets[:-1][key], self.offsets[1:][key]
        if starts.ndim != 1:
            raise IndexError("a Forest takes an integer, a slice, a mask or a list of indices")
        side_by_side = isinstance(key, slice) and key.step is None and len(starts)
        nodes = slice(starts[0], ends[-1]) if side_by_side else spans(starts, ends - starts)
        return self._cut(nodes, self.offsets.searchsorted(starts))

    def __add__(self, other: Forest) -> Forest:
        return concatenate([self, other]) if isinstance(other, Forest) else NotImplemented

    def __eq__(self, other: object) -> bool:
        """Whether the trees are equal, one by one. Names, targets and vectors do not count."""
        if not isinstance(other, Forest):
            return NotImplemented
        return self._content(slice(None)) == other._content(slice(None))

    def __repr__(self) -> str:
        return f"<Forest of {len(self):,} trees, {len(self.labels):,} nodes>"

    def with_features(self, features: Any, where: Any = None) -> Forest:
        """The same trees with real vectors on their nodes, which replace those nodes' labels.

        Parameters
        ----------
        features : array of shape (nodes, F), or a list of such arrays, one for each tree
            Rows in preorder, tree after tree.
        where : function or array of bool, optional
            The nodes that get a vector: a test of the label, or a mask over all nodes. The other
            nodes keep their labels, and `features` has no rows for them.
        """
        if callable(where):
            where = np.array([bool(where(symbol)) for symbol in self.symbols], bool)[self.labels]
        features, labelled = spread_features(features, where, self.offsets)
        return self.replace(features=features, labelled=labelled)

    def with_measurements(self, measurements: Mapping[str, Any]) -> Forest:
        """The same trees with these named numbers on their nodes, beside those that they have.

        Parameters
        ----------
        measurements : mapping of str to array
            For each name, a value for each node in preorder, tree after tree, or a list with such
            an array for each tree. NaN is a gap. None in place of the array drops that name.
        """
        n_nodes, sizes = len(self.labels), self.sizes
        new = measurements
        if not isinstance(new, Measurements):
            given = (pair for pair in measurements.items() if pair[1] is not None)
            new = {name: joined_rows(repr(name), values, sizes) for name, values in given}
        kept = self.measurements.only({*self.measurements} - {*measurements.keys()})
        parts = [kept, self.replace(measurements=new).measurements]
        return self.replace(measurements=Measurements.merged(parts, [0, 0], n_nodes))

    def with_vectors(self, vectors: Any) -> Forest:
        """The same trees with a vector for each whole tree, which `VectorKernel` reads.

        Parameters
        ----------
        vectors : array or sparse matrix of shape (trees, F)
            Such as sentence embeddings, or bags of words.
        """
        return self.replace(vectors=vectors)

    def relabel(self, function: Callable[[str], str]) -> Forest:
        """The same trees with each label mapped by `function`, called once per distinct label.

        In JSON records a number is named after its key, so its name changes with that label.
        """
        arguments = self.as_arguments()
        new = {symbol: function(symbol) for symbol in arguments["symbols"]}
        forest = Forest(**arguments | {"symbols": list(new.values())})
        if self.reading is None or self.reading.explicit is not False:
            return forest
        return forest.replace(measurements=forest.measurements.renamed(new))

    @internal
    def part_of_each(self, nodes: NDArray[np.intp], degrees: NDArray[np.int32]) -> Forest:
        """The same trees with only these nodes, which include the roots, and their new degrees."""
        return self._cut(nodes, np.arange(len(self)), degrees)

    def groups(self, *, ordered: bool = True) -> NDArray[np.int32]:
        """A number for each tree, the same for equal trees, counting up from 0 as they appear.

        Measurements count, and features count in place of the labels. With `ordered=False`, trees
        that differ only in the order of siblings are equal.
        """
        return equal_trees(self, label_words(self), {"measurements"}, ordered)

    @internal
    def equal_groups(self, columns: Collection[str], ordered: bool) -> NDArray[np.int32]:
        return equal_trees(self, self.labels[:, np.newaxis].view(np.uint32), columns, ordered)

    def to_brackets(self) -> str:
        """The trees' labels and shapes in bracket notation, one a line, which `parse` reads."""
        symbols, labels = self.used_labels()
        tokens = np.array([escape(symbol) for symbol in symbols], object)
        return "".join(
            write_tree(tokens[labels[start:end]], self.degrees[start:end].tolist()) + "\n"
            for start, end in pairwise(self.offsets)
        )


def concatenate(forests: Iterable[Forest]) -> Forest:
    """All the trees in one forest. Targets and vectors are kept where every part has them."""
    return Forest._joined(forests)


def join_trees(trees: Sequence[Tree]) -> Forest:
    """These trees in one forest, with all that they carry. Subtrees carry only their nodes'."""
    places: dict[int, list[int]] = {}
    for place, tree in enumerate(trees):
        places.setdefault(id(tree._table), []).append(place)
    parts = []
    for chosen in ([trees[place] for place in each] for each in places.values()):
        nodes = spans(*np.array([(tree._root, tree.size) for tree in chosen], np.int64).T)
        indices = [tree._index for tree in chosen]
        parts.append(chosen[0]._table._cut(nodes, None if None in indices else indices))
    forest = Forest._joined(parts)
    if len(parts) < 2:
        return forest
    return forest[np.argsort([place for each in places.values() for place in each])]
