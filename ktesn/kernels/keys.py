"""The keys of JSON records, and taking out those that training never saw."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.constraints import Shape
from ktesn._utils.declared import Declared
from ktesn.io import Examples
from ktesn.io.numerals import with_numbers_like
from ktesn.trees import Dataset, Forest
from ktesn.trees.rounds import keys_of_texts
from ktesn.trees.shape import parent_nodes, subtree_sizes

ITEMS = frozenset({"object", "array", "string", "number", "boolean", "null"})  # of an array
LEAST_UNIQUE = 20  # keys that occur once, for the objects that hold them to count as maps
# Stored models depend on these.
FACTOR, ANY_VALUE = np.uint64(0x9E3779B97F4A7C15), np.uint64(0x2545F4914F6CDD1D)

Mask = NDArray[np.bool_]
Hashes = NDArray[np.uint64]
StoredHashes = Annotated[Hashes, Shape(None, dtype=np.uint64)]


def are_records(forest: Forest) -> bool:
    """Whether these are JSON documents that were read as trees of their keys and values."""
    return forest.reading is not None and forest.reading.explicit is False


def hashes_of(texts: Any) -> Hashes:
    return keys_of_texts(list(texts))[:, 0]


def nearest_above(parents: NDArray[np.int32], chosen: Mask) -> NDArray[np.int32]:
    """Each node's nearest ancestor among the chosen nodes, or -1."""
    above, stops = parents.copy(), np.append(chosen, True)
    going = np.flatnonzero(~stops[above])
    while len(going):  # each pass doubles the length of the steps
        above[going] = above[above[going]]
        going = going[~stops[above[going]]]
    return above


def path_hashes(labels: Hashes, parents: NDArray[np.int32]) -> Hashes:
    """For each node, a hash of the labels on its path to the root."""
    hashes, above = labels.copy(), parents.copy()
    going, factor = np.flatnonzero(above >= 0), np.array([FACTOR])
    while len(going):  # each pass doubles the length of the paths
        hashes[going] += factor * hashes[above[going]]
        above[going] = above[above[going]]
        going, factor = going[above[going] >= 0], factor * factor
    return hashes


class Roles(NamedTuple):
    """What each node of some records is: a key, a value, or else a root or an array's item."""

    parents: NDArray[np.int32]
    labels: Hashes
    is_key: Mask
    is_value: Mask  # an object's only key looks like one too, if it holds nothing

    @classmethod
    def of(cls, records: Forest) -> Self:
        symbols, codes = records.used_labels()
        parents, degrees = parent_nodes(records.degrees), records.degrees
        is_named = np.array([symbol not in ITEMS for symbol in symbols], bool)[codes]
        # A key may be called "number" too, but then its siblings give it away.
        holds_names = np.zeros(len(parents) + 1, bool)
        holds_names[parents[is_named]] = True
        is_member = holds_names[parents] & (parents >= 0)
        is_value = is_member & (degrees == 0) & (degrees[parents] == 1)
        is_value[records.measurements.nodes] = False
        return cls(parents, hashes_of(symbols)[codes], is_member & ~is_value, is_value)

    def holders(self, root: Hashes, is_key: Mask | None = None) -> Hashes:
        """For each node, the label of the nearest key above it, or else `root`."""
        above = nearest_above(self.parents, self.is_key if is_key is None else is_key)
        return np.append(self.labels, root)[above]


def _root_of(view: str | None) -> Hashes:
    return ~hashes_of([view or ""])


def _maps(roles: Roles, root: Hashes) -> Hashes:
    """The keys of the objects whose own keys are data, such as ids, since most occur only once."""
    holders = roles.holders(root)[roles.is_key]
    pairs = holders * FACTOR + roles.labels[roles.is_key]
    _, firsts, counts = np.unique(pairs, return_index=True, return_counts=True)
    distinct, places = np.unique(holders[firsts], return_inverse=True)
    n_unique, n_all = np.bincount(places, counts == 1), np.bincount(places, counts)
    return distinct[(n_unique >= LEAST_UNIQUE) & (2 * n_unique > n_all)]


def _places(roles: Roles, root: Hashes, maps: Hashes) -> tuple[Mask, Hashes]:
    """Which keys are no entries of maps, and for each node a hash of the nearest such above it."""
    is_field = roles.is_key
    if len(maps):
        is_field = is_field & ~np.isin(roles.holders(root), maps)
    return is_field, roles.holders(root, is_field) * FACTOR


def _with_nodes(records: Forest, kept: Mask) -> Forest:
    parents = parent_nodes(records.degrees)[kept]
    degrees = np.bincount(parents + 1, minlength=len(kept) + 1)[1:].astype(np.int32)
    return records.part_of_each(np.flatnonzero(kept), degrees[kept])


class KeyPaths(NamedTuple):
    """The keys of some records, by their paths without the items of arrays and maps."""

    records: Forest
    keys: NDArray[np.intp]  # for each node, itself if it is a key, or else the one above it or -1
    above: NDArray[np.int32]  # for each key, the next on its path or -1
    hashes: Hashes  # for each key, of its path

    def text(self, key: int) -> str:
        """Such as "orders.price"."""
        labels = []
        while key >= 0:
            labels.append(self.records.symbols[self.records.labels[key]])
            key = self.above[key]
        return ".".join(reversed(labels))


class KnownKeys(Declared):
    """Hashes of the training records' keys, each with the key above it.

    A path from the root would be too strict for records that nest without a limit.
    """

    pairs: StoredHashes  # ANY_VALUE stands for all the values of a key
    maps: StoredHashes  # their entries count as an array's items do, whatever their keys

    @classmethod
    def fit(cls, training: Dataset) -> Self | None:
        """None if there are no records among the trees."""
        pairs, maps = [], []
        for view, forest in training.forests.items():
            if are_records(forest):
                roles, root = Roles.of(forest), _root_of(view)
                maps.append(_maps(roles, root))
                is_field, places = _places(roles, root, maps[-1])
                pairs += [(places + roles.labels)[is_field], places[roles.is_value] + ANY_VALUE]
        if not pairs:
            return None
        return cls(np.unique(np.concatenate(pairs)), np.unique(np.concatenate(maps)))

    def kept_nodes(self, forest: Forest, view: str | None) -> Mask:
        """Which nodes are neither an unseen key nor below one. Unseen values are kept."""
        if not are_records(forest):
            return np.ones(len(forest.labels), bool)
        roles, root = Roles.of(forest), _root_of(view)
        is_field, places = _places(roles, root, self.maps)
        unseen = np.flatnonzero(is_field | roles.is_value)
        unseen = unseen[~np.isin(places[unseen] + roles.labels[unseen], self.pairs)]
        unseen = unseen[is_field[unseen] | ~np.isin(places[unseen] + ANY_VALUE, self.pairs)]
        ends = unseen + subtree_sizes(forest.degrees)[unseen]
        opened, closed = (np.bincount(each, minlength=len(places) + 1) for each in (unseen, ends))
        return np.cumsum(opened - closed)[:-1] == 0

    def paths(self, records: Forest, view: str | None) -> "KeyPaths":
        roles = Roles.of(records)
        is_field = _places(roles, _root_of(view), self.maps)[0]
        above = nearest_above(roles.parents, is_field)
        keys = np.where(is_field, np.arange(len(above)), above)
        return KeyPaths(records, keys, above, path_hashes(roles.labels, above))

    def with_unseen(self, rows: NDArray[Any], trees: Dataset) -> NDArray[Any]:
        """From rows for the nodes of ``pruned(trees)`` to rows for all, with 0 for the others."""
        if not isinstance(trees, Forest | Examples):
            return rows
        kept = np.concatenate([self.kept_nodes(each, v) for v, each in trees.forests.items()])
        every = np.zeros((len(kept), *rows.shape[1:]))
        every[kept] = rows
        return every

    def pruned(self, trees: Dataset) -> Dataset:
        """The trees without their unseen keys, or the same object if they have none."""

        def prune(records: Forest, view: str | None) -> Forest:
            kept = self.kept_nodes(records, view)
            return records if kept.all() else _with_nodes(records, kept)

        return _with_records_changed(trees, prune)


def without_numerals(trees: Dataset) -> Dataset:
    """The trees with each numeral of a record, such as "75", as its number alone."""

    def change(records: Forest, view: str | None) -> Forest:
        return with_numbers_like(records, replace(records.reading, numerals="number"))

    return _with_records_changed(trees, change)


def _with_records_changed(trees: Dataset, change: Callable[[Forest, Any], Forest]) -> Dataset:
    """The same object if nothing changes."""
    if not isinstance(trees, Forest | Examples):  # others refer to their nodes by place
        return trees
    old = trees.forests
    new = {view: change(each, view) if are_records(each) else each for view, each in old.items()}
    if all(new[view] is old[view] for view in old):
        return trees
    if isinstance(trees, Forest):
        return new[None]
    return Examples(new, targets=trees.targets, names=trees.names, group_ids=trees.group_ids)
