"""A sequence of trees in flat arrays."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, SupportsIndex, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ktesn.trees._shape import tree_offsets
from ktesn.trees.arrays import (
    MAX_NODES,
    frozen,
    node_features,
    node_integers,
    per_tree,
    renumber,
    spans,
)
from ktesn.trees.brackets import escape, write_tree
from ktesn.trees.sharing import share
from ktesn.trees.tree import Tree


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
    targets : array, optional
        Each tree's class or value.
    names : sequence of str, optional
        Each tree's name, such as an id or its file and line.
    vectors : sparse matrix, optional
        A row for each tree, for use with a vector kernel.

    Attributes
    ----------
    offsets : array of int
        The first node of each tree, then the number of nodes.
    """

    __slots__ = (
        "degrees",
        "features",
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
        self._set_nodes(tuple(distinct), codes, shape, None)
        if features is not None:
            object.__setattr__(self, "features", node_features(features, len(codes)))
        self._set_trees(targets, names, vectors)

    def _set_nodes(self, symbols: Any, labels: Any, degrees: Any, features: Any) -> None:
        object.__setattr__(self, "symbols", symbols)
        object.__setattr__(self, "labels", labels)
        object.__setattr__(self, "degrees", degrees)
        object.__setattr__(self, "features", features)
        object.__setattr__(self, "offsets", frozen(tree_offsets(degrees), np.int64))

    def _set_trees(self, targets: Any = None, names: Any = None, vectors: Any = None) -> None:
        if targets is not None:
            targets = per_tree("targets", targets, len(self))
        if names is not None:
            names = per_tree("names", names, len(self), object)
        if vectors is not None:
            from scipy.sparse import csr_array

            vectors = csr_array(vectors)
            if vectors.ndim != 2 or vectors.shape[0] != len(self):
                raise ValueError(f"vectors need one row for each of {len(self)} trees")
        object.__setattr__(self, "targets", targets)
        object.__setattr__(self, "names", names)
        object.__setattr__(self, "vectors", vectors)

    def _of_nodes(self, labels: Any, degrees: Any, features: Any, **of_trees: Any) -> Forest:
        """A forest of whole trees cut from this one, without checking its symbols again."""
        forest = object.__new__(Forest)
        features = None if features is None else frozen(features, np.float64)
        forest._set_nodes(
            self.symbols, frozen(labels, np.int32), frozen(degrees, np.int32), features
        )
        forest._set_trees(**of_trees)
        return forest

    def _fields(self) -> dict[str, Any]:
        """The constructor's arguments, with only the symbols in use."""
        fields = {name: getattr(self, name) for name in self.__slots__ if name != "offsets"}
        used, fields["labels"] = renumber(self.labels, len(self.symbols))
        fields["symbols"] = [self.symbols[code] for code in used]
        return fields

    def _replace(self, **changes: Any) -> Forest:
        return Forest(**{**self._fields(), **changes})

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("a Forest is immutable")

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (self._fields(),)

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
        nodes = spans(starts, ends - starts)
        return self._of_nodes(
            self.labels[nodes],
            self.degrees[nodes],
            _take(self.features, nodes),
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

    def with_features(self, features: ArrayLike) -> Forest:
        """The same trees with a real vector on each node, which replaces its label.

        Parameters
        ----------
        features : array of shape (nodes, F)
            Rows in preorder, tree after tree.
        """
        return self._replace(features=features)

    def relabel(self, function: Callable[[str], str]) -> Forest:
        """The same trees with each label mapped by `function`, called once per distinct label."""
        fields = self._fields()
        fields["symbols"] = [function(symbol) for symbol in fields["symbols"]]
        return Forest(**fields)

    def groups(self, *, ordered: bool = True) -> NDArray[np.int32]:
        """A number for each tree, the same for equal trees, counting up from 0 as they appear.

        Where there are features they are compared in place of the labels. With `ordered=False`,
        trees that differ only in the order of siblings are equal.
        """
        return share(self, ordered=ordered).groups

    def to_brackets(self) -> str:
        """The trees in bracket notation, one a line. `parse` reads them back equal."""
        fields = self._fields()
        tokens = np.array([escape(symbol) for symbol in fields["symbols"]], object)
        return "".join(
            write_tree(tokens[fields["labels"][start:end]], self.degrees[start:end].tolist()) + "\n"
            for start, end in zip(self.offsets[:-1], self.offsets[1:], strict=True)
        )


def _rebuild(fields: dict[str, Any]) -> Forest:
    return Forest(**fields)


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
    for part in parts:
        part["labels"] = part["labels"] + len(symbols)
        symbols += part["symbols"]
        if named and part["names"] is None:
            part["names"] = np.full(len(tree_offsets(part["degrees"])) - 1, "", object)
    return Forest(
        symbols,
        joined("labels"),
        joined("degrees"),
        features=joined("features"),
        targets=joined("targets"),
        names=joined("names"),
        vectors=joined("vectors", _stack_vectors),
    )


def _stack_vectors(matrices: list[Any]) -> Any:
    from scipy.sparse import csr_array, vstack

    width = max(matrix.shape[1] for matrix in matrices)
    return vstack([csr_array((m.data, m.indices, m.indptr), (m.shape[0], width)) for m in matrices])
