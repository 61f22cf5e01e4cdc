"""A sequence of trees in flat arrays."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, SupportsIndex, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ktesn.trees._shape import tree_offsets
from ktesn.trees.arrays import (
    MAX_NODES,
    frozen,
    node_integers,
    per_tree,
    renumber,
    spans,
)
from ktesn.trees.brackets import escape, write_tree
from ktesn.trees.features import checked_features, spread_features
from ktesn.trees.sharing import share, share_rows
from ktesn.trees.tree import Tree
from ktesn.trees.vectors import as_sparse, stack_vectors, tree_vectors


class Forest:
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
    targets : array, optional
        Each tree's class or value.
    names : sequence of str, optional
        Each tree's name, such as an id or its file and line.
    vectors : sparse matrix, optional
        A row for each tree, which `VectorKernel` reads. `with_vectors` also keeps dense ones.

    Attributes
    ----------
    offsets : array of int
        The first node of each tree, then the number of nodes.
    """

    __slots__ = (
        "degrees",
        "features",
        "labelled",
        "labels",
        "names",
        "offsets",
        "symbols",
        "targets",
        "vectors",
    )
    symbols: tuple[str, ...]
    labels: NDArray[np.int32]
    degrees: NDArray[np.int32]
    offsets: NDArray[np.int64]
    features: NDArray[np.float64] | None
    labelled: NDArray[np.bool_] | None
    targets: NDArray[Any] | None
    names: NDArray[np.object_] | None
    vectors: Any

    def __init__(
        self,
        symbols: Sequence[str],
        labels: ArrayLike,
        degrees: ArrayLike,
        *,
        features: ArrayLike | None = None,
        labelled: ArrayLike | None = None,
        targets: ArrayLike | None = None,
        names: Sequence[str] | NDArray[Any] | None = None,
        vectors: Any = None,
    ) -> None:
        for symbol in symbols:
            if not isinstance(symbol, str):
                raise ValueError(f"a label must be a string, not {symbol!r}")
        codes = node_integers("labels", labels, len(symbols))
        shape = node_integers("degrees", degrees, MAX_NODES)
        if len(codes) != len(shape):
            raise ValueError(f"there are {len(codes)} labels but {len(shape)} degrees")

        # Sharing compares labels by index, so each text must have just one.
        distinct = dict.fromkeys(symbols)
        if len(distinct) < len(symbols):
            index = {symbol: code for code, symbol in enumerate(distinct)}
            codes = frozen(np.array([index[symbol] for symbol in symbols])[codes], np.int32)
        self._set_nodes(
            tuple(distinct), codes, shape, *checked_features(features, labelled, len(codes))
        )
        self._set_trees(targets, names, None if vectors is None else as_sparse(vectors))

    def _set_nodes(
        self, symbols: Any, labels: Any, degrees: Any, features: Any, labelled: Any
    ) -> None:
        object.__setattr__(self, "symbols", symbols)
        object.__setattr__(self, "labels", labels)
        object.__setattr__(self, "degrees", degrees)
        object.__setattr__(self, "features", features)
        object.__setattr__(self, "labelled", labelled)
        object.__setattr__(self, "offsets", frozen(tree_offsets(degrees), np.int64))

    def _set_trees(self, targets: Any = None, names: Any = None, vectors: Any = None) -> None:
        if targets is not None:
            targets = per_tree("targets", targets, len(self))
        if names is not None:
            names = per_tree("names", names, len(self), object)
        if vectors is not None:
            vectors = tree_vectors(vectors, len(self))
        object.__setattr__(self, "targets", targets)
        object.__setattr__(self, "names", names)
        object.__setattr__(self, "vectors", vectors)

    def _of_nodes(self, nodes: Any, degrees: Any = None, **of_trees: Any) -> Forest:
        """A forest of trees cut from this one, without checking its symbols again."""
        forest = object.__new__(Forest)
        arrays = [
            _take(a, nodes) for a in (self.labels, self.degrees, self.features, self.labelled)
        ]
        if degrees is not None:
            arrays[1] = degrees
        forest._set_nodes(self.symbols, *(None if a is None else frozen(a) for a in arrays))
        forest._set_trees(**of_trees)
        return forest

    def _without_features(self) -> Forest:
        if self.features is None:
            return self
        forest = object.__new__(Forest)
        forest._set_nodes(self.symbols, self.labels, self.degrees, None, None)
        forest._set_trees()
        return forest

    def _batches(self, n_nodes: int, n_trees: int | None = None) -> list[slice]:
        """Runs of trees with about so many nodes each, and at most about so many trees."""
        loads = np.maximum(self.sizes, n_nodes // (n_trees or n_nodes))
        cuts = np.flatnonzero(np.diff((np.cumsum(loads) - loads) // n_nodes, prepend=-1, append=-1))
        return [slice(*bounds) for bounds in pairwise(cuts.tolist())]

    def _labelled(self, nodes: Any) -> NDArray[np.bool_]:
        """Which of these nodes are read by their label, and not by features."""
        if self.labelled is None:
            return np.full(len(self.labels[nodes]), self.features is None)
        return self.labelled[nodes]

    def _fields(self) -> dict[str, Any]:
        """The constructor's arguments, with only the symbols in use."""
        fields = {name: getattr(self, name) for name in self.__slots__ if name != "offsets"}
        used, fields["labels"] = renumber(self.labels, len(self.symbols))
        fields["symbols"] = [self.symbols[code] for code in used]
        return fields

    @classmethod
    def _from_fields(cls, fields: dict[str, Any]) -> Forest:
        """The inverse of `_fields`. Unlike the constructor, it leaves dense vectors dense."""
        forest = cls(**{name: value for name, value in fields.items() if name != "vectors"})
        forest._set_trees(forest.targets, forest.names, fields["vectors"])
        return forest

    def _replace(self, **changes: Any) -> Forest:
        return Forest._from_fields({**self._fields(), **changes})

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("a Forest is immutable")

    def __reduce__(self) -> tuple[Any, ...]:
        return Forest._from_fields, (self._fields(),)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def shape(self) -> tuple[int]:
        """`(len(forest),)`, by which scikit-learn counts and splits samples."""
        return (len(self),)

    @property
    def sizes(self) -> NDArray[np.int64]:
        """The number of nodes in each tree."""
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def n_features(self) -> int:
        """The length of each node's real vector; 0 where there are none."""
        return 0 if self.features is None else self.features.shape[1]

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
        return self._of_nodes(
            nodes,
            targets=_take(self.targets, key),
            names=_take(self.names, key),
            vectors=None if self.vectors is None else self.vectors[np.arange(len(self))[key]],
        )

    def __add__(self, other: Forest) -> Forest:
        return concatenate([self, other]) if isinstance(other, Forest) else NotImplemented

    def __eq__(self, other: object) -> bool:
        """Whether the trees are equal, one by one. Names, targets and vectors do not count."""
        if not isinstance(other, Forest):
            return NotImplemented
        return len(self) == len(other) and all(map(operator.eq, self, other))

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
        return self._replace(features=features, labelled=labelled)

    def with_vectors(self, vectors: Any) -> Forest:
        """The same trees with a vector for each whole tree, which `VectorKernel` reads.

        Parameters
        ----------
        vectors : array or sparse matrix of shape (trees, F)
            Such as sentence embeddings, or bags of words.
        """
        return self._replace(vectors=vectors)

    def relabel(self, function: Callable[[str], str]) -> Forest:
        """The same trees with each label mapped by `function`, called once per distinct label."""
        fields = self._fields()
        fields["symbols"] = [function(symbol) for symbol in fields["symbols"]]
        return Forest._from_fields(fields)

    def groups(self, *, ordered: bool = True) -> NDArray[np.int32]:
        """A number for each tree, the same for equal trees, counting up from 0 as they appear.

        Where there are features they are compared in place of the labels. With `ordered=False`,
        trees that differ only in the order of siblings are equal.
        """
        roots = share(self, ordered=ordered).of_node[self.offsets[:-1]]
        return share_rows(roots[:, np.newaxis].view(np.uint32)).of_node

    def to_brackets(self) -> str:
        """The trees in bracket notation, one a line. `parse` reads them back equal."""
        fields = self._fields()
        tokens = np.array([escape(symbol) for symbol in fields["symbols"]], object)
        return "".join(
            write_tree(tokens[fields["labels"][start:end]], self.degrees[start:end].tolist()) + "\n"
            for start, end in zip(self.offsets[:-1], self.offsets[1:], strict=True)
        )


def _take(values: NDArray[Any] | None, key: Any) -> NDArray[Any] | None:
    return None if values is None else values[key]


def concatenate(forests: Iterable[Forest]) -> Forest:
    """All the trees in one forest. Targets and vectors are kept where every part has them."""
    parts = [forest._fields() for forest in forests if len(forest)]
    if not parts:
        return Forest([], [], [])
    if len({None if p["features"] is None else p["features"].shape[1] for p in parts}) > 1:
        raise ValueError("forests can be joined only if they have the same number of features")

    def joined(field: str, join: Callable[[list[Any]], Any] = np.concatenate) -> Any:
        values = [part[field] for part in parts]
        return None if any(value is None for value in values) else join(values)

    symbols: list[str] = []
    named = any(part["names"] is not None for part in parts)
    mixed = any(part["labelled"] is not None for part in parts)
    for part in parts:
        part["labels"] = part["labels"] + len(symbols)
        symbols += part["symbols"]
        if named and part["names"] is None:
            part["names"] = np.full(len(tree_offsets(part["degrees"])) - 1, "", object)
        if mixed and part["labelled"] is None:
            part["labelled"] = np.zeros(len(part["labels"]), bool)
    arrays = "labels", "degrees", "features", "labelled", "targets", "names"
    fields = {name: joined(name) for name in arrays}
    return Forest._from_fields(
        fields | {"symbols": symbols, "vectors": joined("vectors", stack_vectors)}
    )
