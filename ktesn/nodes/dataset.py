"""Examples that are single nodes, or pairs of nodes of one tree."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from copy import copy
from functools import partial
from hashlib import sha256
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.constraints import Floats
from ktesn._utils.declared import internal
from ktesn.io import as_forest
from ktesn.nodes.contexts import Contexts, InContext, PatternSets
from ktesn.nodes.links import Links, Places
from ktesn.nodes.numbers import features_of
from ktesn.nodes.patterns import CHILDREN, PATH_SIDE, count_patterns
from ktesn.nodes.views import FEATURES, OF_PATTERNS, context_of, listed
from ktesn.trees import Forest
from ktesn.trees.arrays import MAX_NODES, frozen, node_mask
from ktesn.trees.columns import COLUMNS, INPUTS
from ktesn.trees.distinct import Counts, joint_numbering
from ktesn.trees.rounds import Keys

OWN_COLUMNS = "targets", "names", "group_ids"


def _checked_places(forest: Forest, at: Any) -> Places:
    """The places that `at` names, of the shape (n,) or (n, 2)."""
    n_nodes = len(forest.labels)
    if callable(at):
        at = np.array([bool(at(symbol)) for symbol in forest.symbols], bool)[forest.labels]
    places = np.arange(n_nodes) if at is None else np.asarray(at)
    if places.dtype == bool:
        return np.flatnonzero(node_mask("a mask of nodes", places, n_nodes))
    if (places.size and places.dtype.kind not in "iu") or places.shape[1:] not in ((), (2,)):
        raise ValueError(
            "at must be a mask over the forest's nodes, or their places as integers of the shape "
            f"(n,) or (n, 2), not {places.dtype} of the shape {places.shape}"
        )
    places = np.atleast_1d(places)
    if (outside := (places < 0) | (places >= n_nodes)).any():
        raise ValueError(
            f"the place {places[outside][0]} is outside this forest of {n_nodes:,} nodes; places "
            "count from 0, in preorder, tree after tree"
        )
    if places.shape == (n_nodes,) and n_nodes > 2 and places.max() <= 1:
        raise ValueError("at has a 0 or 1 for each node; to use it as a mask, make it of booleans")
    trees = forest.offsets.searchsorted(places.astype(np.int64), "right") - 1
    if places.ndim == 2 and len(across := np.flatnonzero(trees[:, 0] != trees[:, 1])):
        (first, second), (a, b) = places[across[0], :], trees[across[0], :]
        raise ValueError(
            f"the nodes of a pair must lie in one tree, but pair {across[0]} has the place {first} "
            f"in tree {a} and {second} in tree {b}; to places within a tree, add forest.offsets"
        )
    return places


class Nodes(InContext):
    """Single nodes, or pairs of nodes of one tree, each of which is an example in its context.

    It is indexed and split like a Forest, and every part shares the one forest. An integer gives
    Nodes with that one example. `+` joins two.

    Parameters
    ----------
    forest : Forest or sequence of trees
    at : array or function, optional
        A mask over the forest's nodes, a test of the label, or places in preorder, tree after
        tree. Places of the shape (n, 2) are pairs, whose order counts. By default, every node.
    targets, names : array, optional
        A value for each example.
    group_ids : array, optional
        Examples that share one stay in one fold. By default they are those of the trees, or else
        each tree is a group. The nodes of a lone tree have no groups.

    Attributes
    ----------
    forest : Forest
    places : array of int
        The place of each node, or a row of two for each pair.

    Examples
    --------
    >>> forest = parse("(a (b) (c))\\n(a (c))")
    >>> Nodes(forest, forest.degrees == 0).tree_indices
    array([0, 0, 1])
    >>> Nodes(forest, [(1, 2), (3, 4)])
    <Nodes: 2 pairs of nodes in 2 trees>
    """

    def __init__(
        self,
        forest: Any,
        at: Any = None,
        *,
        targets: Any = None,
        names: Any = None,
        group_ids: Any = None,
    ) -> None:
        self._links = Links(as_forest(forest))
        self._places = frozen(_checked_places(self.forest, at), np.int64)
        self._columns: dict[str, Any] = {}
        self._set_columns({"targets": targets, "names": names, "group_ids": group_ids})

    def _set_columns(self, columns: dict[str, Any]) -> None:
        columns = self._columns | columns
        for name, values in columns.items():
            if values is not None and len(values) != len(self):
                raise ValueError(f"{name} need {len(self)} values, one for each, not {len(values)}")
        self._columns = {
            name: COLUMNS[name].check(values, len(self))
            for name, values in columns.items()
            if values is not None
        }

    @property
    def forest(self) -> Forest:
        return self._links.forest

    @property
    def places(self) -> NDArray[np.int64]:
        return self._places

    @property
    def _firsts(self) -> Places:
        return self._places if self.n_ends == 1 else self._places[:, 0]

    @property
    def tree_indices(self) -> NDArray[np.intp]:
        """For each example, the index of its tree in `forest`."""
        return self.forest.offsets.searchsorted(self._firsts, "right") - 1

    @property
    def targets(self) -> NDArray[Any] | None:
        """Each example's class or value."""
        return self._columns.get("targets")

    @property
    def names(self) -> NDArray[Any] | None:
        """Each example's name."""
        return self._columns.get("names")

    @property
    def group_ids(self) -> NDArray[Any] | None:
        """Each example's group of related ones, by default its tree."""
        if "group_ids" in self._columns:
            return self._columns["group_ids"]
        trees = self.tree_indices
        if (trees == trees[:1]).all():
            return None
        return trees if self.forest.group_ids is None else self.forest.group_ids[trees]

    @property
    def reading(self) -> Any:
        """How the trees were read."""
        return self.forest.reading

    @property
    @internal
    def n_ends(self) -> int:
        return self._places.ndim

    def texts(self, *, own: bool = False) -> NDArray[np.object_]:
        """The text that each node was read from, in an array of the shape of `places`.

        HTML and source code have it, and so has XML that was read with ``details=True``.

        Parameters
        ----------
        own : bool, default=False
            Leave out the text of the node's children.
        """
        sources, spans = self.forest.sources, self.forest.spans
        if sources is None or spans is None:
            raise ValueError("these trees have no text; read HTML or XML with details=True")
        nodes = self._places.ravel()
        texts = np.empty(len(nodes), object)
        children = self._links.children(nodes, MAX_NODES if own else 0)
        starts = children.owners.searchsorted(np.arange(len(nodes) + 1))
        for index, tree in enumerate(self.tree_indices.repeat(self.n_ends)):
            start, end = spans[nodes[index]]
            gaps = spans[children.nodes[starts[index] : starts[index + 1]]]
            bounds = [start, *gaps.ravel(), end]
            pieces = map(slice, bounds[::2], bounds[1::2])
            texts[index] = " ".join(filter(None, (sources[tree][piece] for piece in pieces)))
        return texts.reshape(self._places.shape)

    def __len__(self) -> int:
        return len(self._places)

    def __iter__(self) -> Iterator[Nodes]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, key: Any) -> Nodes:
        if isinstance(key, tuple) and len(key) == 2 and key[1] is Ellipsis:
            key = key[0]
        if not isinstance(key, slice):
            if isinstance(key, tuple) or np.ndim(key) > 1:
                raise IndexError("Nodes take an integer, a slice, a mask or a list of indices")
            key = key if np.ndim(key) else [key]
        nodes = copy(self)
        nodes._places, nodes._columns = frozen(self._places[key]), {}
        nodes._set_columns({name: values[key] for name, values in self._columns.items()})
        return nodes

    def __add__(self, other: Nodes) -> Nodes:
        if not isinstance(other, Nodes):
            return NotImplemented
        if self.n_ends != other.n_ends:
            raise ValueError("single nodes and pairs of nodes cannot be joined")
        forest, shift = self.forest, 0
        if other.forest is not forest:
            forest, shift = forest + other.forest, len(forest.labels)
        shared = self._columns.keys() & other._columns.keys()
        columns = {name: np.append(self._columns[name], other._columns[name]) for name in shared}
        return _nodes_at(forest, np.concatenate([self._places, other._places + shift]), columns)

    def __eq__(self, other: object) -> bool:
        """Whether they are the same places in equal trees. Names and targets do not count."""
        if not isinstance(other, Nodes):
            return NotImplemented
        ours, theirs = self._alone(), other._alone()
        return np.array_equal(ours._places, theirs._places) and ours.forest == theirs.forest

    def __repr__(self) -> str:
        what, n_trees = "nodes" if self.n_ends == 1 else "pairs of nodes", len(self._trees()[0])
        return f"<Nodes: {len(self):,} {what} in {n_trees:,} trees>"

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        raise TypeError("Nodes are no array; their places are nodes.places")

    def __copy__(self) -> Self:
        nodes = object.__new__(type(self))
        vars(nodes).update(vars(self))
        return nodes

    def __reduce__(self) -> tuple[Any, ...]:
        return _nodes_at, (self.forest, self._places, self._columns)

    def _trees(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """The indices of the trees that hold examples, and which of those each example is in."""
        return np.unique(self.tree_indices, return_inverse=True)

    def _alone(self) -> Nodes:
        """The same examples in a forest without the other trees."""
        used, of_example = self._trees()
        if len(used) == len(self.forest):
            return self
        forest = self.forest[used]
        shifts = (forest.offsets[:-1] - self.forest.offsets[used])[of_example]
        return _nodes_at(forest, (self._places.T + shifts).T, self._columns)

    @internal
    def whole_trees(self) -> tuple[Forest, NDArray[Any]]:
        alone = self._alone()
        return alone.forest, alone.tree_indices

    @internal
    def own_nodes(self) -> NDArray[Any]:
        return self._alone()._places.ravel()

    @internal
    def in_forest(self, function: Callable[[Forest], Forest]) -> Self:
        nodes, forest = copy(self), function(self.forest)
        if forest is self.forest:
            return self
        nodes._links = Links(forest)
        return nodes

    @internal
    def replace(self, **columns: Any) -> Self:
        own = {name: columns.pop(name) for name in OWN_COLUMNS if name in columns}
        nodes = copy(self.in_forest(partial(Forest.replace, **columns)) if columns else self)
        nodes._set_columns(own)
        return nodes

    @internal
    def keep_columns(self, columns: Collection[str]) -> Self:
        others = {name: None for name in OWN_COLUMNS if name not in columns}
        return self.in_forest(lambda forest: forest.keep_columns(columns)).replace(**others)

    @internal
    def equal_groups(self, columns: Collection[str], ordered: bool) -> NDArray[np.int32]:
        """Examples are equal if they lie at the same places of trees that are equal in all."""
        within = np.atleast_2d(self._places.T - self._links.roots(self._firsts)).astype(np.int32)
        return joint_numbering([self._links.equal_trees[self.tree_indices], *within])

    @internal
    def digest(self, columns: Collection[str]) -> str:
        described = f"{self.forest.digest(INPUTS)} {self._places.shape}"
        return sha256(described.encode() + self._places.tobytes()).hexdigest()

    @internal
    def as_single_trees(self) -> Forest:
        """Each node with its children, or the top of each pair's path above all of that path."""
        if self.n_ends == 1:
            tops, below = self._places, self._links.children(self._places, CHILDREN)
        else:
            below, slopes = self._links.path(self._places[:, 0], self._places[:, 1], PATH_SIDE)
            tops = below.nodes[slopes == 0]
        starts = below.owners.searchsorted(np.arange(len(self)))
        nodes = np.insert(below.nodes, starts, tops)
        degrees = np.insert(0 * below.nodes, starts, np.bincount(below.owners, minlength=len(self)))
        columns = {"targets": self.targets, "names": self.names}
        return Forest(self.forest.symbols, self.forest.labels[nodes], degrees, **columns)

    # The contexts, as kernels read them.

    @property
    @internal
    def links(self) -> Links:
        return self._links

    @internal
    def measurement_names(self) -> set[str]:
        return set(self.forest.measurements)

    @internal
    def usual_measurements(self) -> set[str]:
        """Those that every tree has."""
        return set(self.forest.measurements.in_every_tree(self.forest.offsets))

    @internal
    def listed(self, view: str) -> list[Any]:
        """One view's patterns or numbers, with the nodes that they come from."""
        return listed(self._links, self._places, view)

    @internal
    def patterns(self, view: str) -> tuple[Keys, Counts]:
        patterns = self.listed(view)
        owners = np.concatenate([each.owners for each in patterns])
        keys = np.concatenate([each.keys(self._links) for each in patterns])
        return count_patterns(owners, keys, len(self))

    @internal
    def numbers(self, view: str) -> Floats:
        if view == FEATURES:
            return features_of(self._links, self._places)
        return np.stack([column.values for column in self.listed(view)], 1, dtype=float)

    @internal
    def keep_views(self, names: Collection[str]) -> Contexts:
        """These contexts alone, without the trees."""
        sets, tables = {}, {}
        for view in sorted(names):
            if context_of(view) in OF_PATTERNS:
                keys, (offsets, members, counts) = self.patterns(view)
                sets[view] = PatternSets(keys, offsets, members, counts.astype(np.uint16))
            else:
                tables[view] = self.numbers(view)
        return Contexts(len(self), self.n_ends, sets, tables, self.reading)


def _nodes_at(forest: Forest, places: Places, columns: dict[str, Any]) -> Nodes:
    """From places that are known to be right, even if they look like a mask."""
    nodes = Nodes(forest, places[:0])
    nodes._places = frozen(places, np.int64)
    nodes._set_columns(columns)
    return nodes
