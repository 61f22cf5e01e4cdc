"""Named numbers on nodes, with gaps. Only the values that are present take memory."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ktesn.trees.arrays import frozen, node_integers, spans, unmasked

PLACES = re.compile(r"(?:\[\d+\]){1,2}$")  # in an array, after the name of its key


class Measurements(Mapping[str, NDArray[np.float64]]):
    """A read-only mapping from a name to an array with a value for each node, NaN for a gap.

    Entry i gives node `nodes[i]` the value `numbers[i]` of `names[columns[i]]`. The names are
    sorted, and the entries are sorted by node and then by column. A selection of nodes keeps every
    name, as the rows of a table keep its columns.
    """

    def __init__(
        self, names: tuple[str, ...], nodes: Any, columns: Any, numbers: Any, n_nodes: int
    ) -> None:
        """Trusts its arguments; `from_entries` checks them."""
        self.names, self.n_nodes = names, n_nodes
        self.nodes: NDArray[np.int32] = frozen(nodes, np.int32)
        self.columns: NDArray[np.int32] = frozen(columns, np.int32)
        self.numbers: NDArray[np.float64] = frozen(numbers, np.float64)

    @classmethod
    def from_entries(
        cls,
        names: Sequence[str],
        nodes: ArrayLike,
        columns: ArrayLike,
        values: ArrayLike,
        n_nodes: int,
    ) -> Measurements:
        """From entries in any order. NaN is a gap, and of two for one place the later counts."""
        _check_names(names)
        at = node_integers("the nodes of measurements", nodes, n_nodes)
        codes = node_integers("the columns of measurements", columns, len(names))
        numbers = _numbers("a measurement", values, len(at))
        if len(codes) != len(at):
            raise ValueError("measurements need a column for each node")
        place = {name: column for column, name in enumerate(sorted(set(names)))}
        codes = np.array([place[name] for name in names], np.int32)[codes]
        keys = at.astype(np.int64) * len(place) + codes
        kept: Any = ~np.isnan(numbers)
        if (keys[1:] <= keys[:-1]).any():
            order = np.flatnonzero(kept)[np.argsort(keys[kept], kind="stable")]
            kept = order[np.diff(keys[order], append=-1) != 0]
        # Values are compared by their bits, and adding zero turns -0.0 into 0.0.
        return cls(tuple(place), at[kept], codes[kept], numbers[kept] + 0.0, n_nodes)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, ArrayLike], n_nodes: int) -> Measurements:
        """From an array for each name, with a value for each node."""
        parts = []
        _check_names(arrays.keys())
        for name, values in arrays.items():
            numbers = _numbers(f"the measurement {name!r}", values, n_nodes)
            nodes = np.flatnonzero(~np.isnan(numbers))
            parts.append(cls((name,), nodes, np.zeros_like(nodes), numbers[nodes], n_nodes))
        return cls.merged(parts, [0] * len(parts), n_nodes)

    @classmethod
    def merged(cls, parts: list[Measurements], starts: Sequence[int], n_nodes: int) -> Measurements:
        """All the parts' entries, with each part's first node at its start."""
        names: list[str] = []
        entries = [(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))]
        for part, start in zip(parts, starts, strict=True):
            entries.append((part.nodes + start, part.columns + len(names), part.numbers))
            names += part.names
        nodes, columns, numbers = map(np.concatenate, zip(*entries, strict=True))
        return cls.from_entries(names, nodes, columns, numbers, n_nodes)

    def take(self, nodes: slice | NDArray[Any]) -> Measurements:
        """Those of a run of nodes, or of nodes in any order."""
        kept: Any
        if isinstance(nodes, slice):
            start, stop, _ = nodes.indices(self.n_nodes)
            kept = slice(*self.nodes.searchsorted(np.array([start, stop], np.int32)))
            at, n_nodes = self.nodes[kept] - start, stop - start
        else:
            firsts = self._firsts[nodes].astype(np.int64)
            counts = self._firsts[nodes + 1] - firsts
            kept, n_nodes = spans(firsts, counts), len(nodes)
            at = np.repeat(np.arange(n_nodes), counts)
        return Measurements(self.names, at, self.columns[kept], self.numbers[kept], n_nodes)

    def only(self, names: Collection[str]) -> Measurements:
        """Without the other names."""
        chosen = np.array([name in names for name in self.names], bool)
        if chosen.all():
            return self
        kept = chosen[self.columns]
        columns = (np.cumsum(chosen) - 1)[self.columns[kept]]
        remaining = tuple(name for name in self.names if name in names)
        return Measurements(remaining, self.nodes[kept], columns, self.numbers[kept], self.n_nodes)

    def present(self) -> list[str]:
        """The names that have a value somewhere."""
        return [self.names[column] for column in np.flatnonzero(np.bincount(self.columns)).tolist()]

    def in_every_tree(self, offsets: NDArray[np.int64]) -> list[str]:
        """The names that have a value in each of the trees, given the first node of each."""
        held = np.unique(self.owners(offsets) * len(self) + self.columns) % max(1, len(self))
        everywhere = np.flatnonzero(np.bincount(held) == len(offsets) - 1)
        return [self.names[column] for column in everywhere.tolist()]

    def renamed(self, keys: Mapping[str, str]) -> Measurements:
        """With new names for those that are named after these keys. Equal names become one."""
        old = [name if name in keys else PLACES.sub("", name) for name in self.names]
        pairs = zip(old, self.names, strict=True)
        new = [keys.get(key, key) + name.removeprefix(key) for key, name in pairs]
        return self.from_entries(new, self.nodes, self.columns, self.numbers, self.n_nodes)

    def owners(self, offsets: NDArray[np.int64]) -> NDArray[np.int64]:
        """Each entry's tree, given the first node of each."""
        counts = np.diff(self.nodes.searchsorted(offsets.astype(np.int32)))
        return np.repeat(np.arange(len(counts), dtype=np.int64), counts)

    def entries(self, name: str) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
        """The nodes that have this measurement, ascending, and their values."""
        chosen = self._by_name[name]
        return self.nodes[chosen], self.numbers[chosen]

    @cached_property
    def _firsts(self) -> NDArray[np.int32]:
        """Each node's first entry, then the number of entries."""
        counts = np.bincount(self.nodes + 1, minlength=self.n_nodes + 1)
        return np.cumsum(counts, dtype=np.int32)

    @cached_property
    def _by_name(self) -> dict[str, NDArray[np.intp]]:
        ends = np.cumsum(np.bincount(self.columns, minlength=len(self.names)))
        order = np.argsort(self.columns, kind="stable")
        return dict(zip(self.names, np.split(order, ends), strict=False))

    def __getitem__(self, name: str) -> NDArray[np.float64]:
        nodes, numbers = self.entries(name)
        values = np.full(self.n_nodes, np.nan)
        values[nodes] = numbers
        values.flags.writeable = False
        return values

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Mapping):
            return NotImplemented
        return self.keys() == other.keys() and all(
            np.array_equal(self[name], other[name], equal_nan=True) for name in self
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Measurements, (self.names, self.nodes, self.columns, self.numbers, self.n_nodes)

    def __repr__(self) -> str:
        return f"<Measurements {list(self.names)}: {len(self.numbers):,} values>"


NO_MEASUREMENTS = Measurements((), [], [], [], 0)


def number_text(number: float) -> str:
    """A number as a file would have it, with all its digits."""
    return repr(float(number)).removesuffix(".0")


def _check_names(names: Collection[Any]) -> None:
    for name in names:
        if not isinstance(name, str):
            raise ValueError(f"a measurement's name must be a string, not {name!r}")


def _numbers(what: str, values: ArrayLike, count: int) -> NDArray[np.float64]:
    array = unmasked(values)
    try:  # among objects, None is a gap
        numbers = array.astype(np.float64, copy=False) if array.dtype.kind in "biufO" else None
    except (TypeError, ValueError, OverflowError):
        numbers = None
    if numbers is None:
        raise ValueError(f"{what} must hold real numbers, with NaN for a gap")
    if numbers.shape != (count,):
        raise ValueError(f"{what} needs a value for each of {count} nodes, not {numbers.shape}")
    return numbers
