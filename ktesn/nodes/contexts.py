"""What kernels read of nodes, and what a model keeps of them in place of their trees."""

from abc import abstractmethod
from collections.abc import Callable, Collection
from dataclasses import replace
from hashlib import sha256
from typing import Annotated, Any, NoReturn, Self

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.constraints import Between, Floats, Integers, Shape, require
from ktesn._utils.declared import Declared, internal
from ktesn.io import Reading
from ktesn.nodes.views import FEATURES, measurement_of
from ktesn.trees import Dataset, Forest
from ktesn.trees.arrays import MAX_NODES, rows_of_entries, spans
from ktesn.trees.distinct import Counts
from ktesn.trees.rounds import Keys

CONTEXT_NODES = 32  # a context costs about as much as a tree of this size


class InContext(Dataset):
    """Nodes or pairs of nodes. Each of their contexts is a view, of patterns or of numbers."""

    @abstractmethod
    @internal
    def patterns(self, view: str) -> tuple[Keys, Counts]:
        """The keys of one context's patterns, and how often each example has each."""

    @abstractmethod
    @internal
    def numbers(self, view: str) -> Floats:
        """One context's numbers, with a row for each example and NaN for a gap."""

    @abstractmethod
    @internal
    def measurement_names(self) -> set[str]:
        """The measurements that the trees may have."""

    @property
    def sizes(self) -> NDArray[np.int64]:
        """The work that each example takes, as a number of nodes. It is the same for all."""
        return np.full(len(self), CONTEXT_NODES * self.n_ends, np.int64)

    @property
    @internal
    def forests(self) -> dict[Any, Forest]:
        return {}

    @internal
    def view(self, name: str) -> Dataset:
        """The features, as the vectors of trees that have one node each."""
        if name != FEATURES:
            return super().view(name)
        zeros = np.zeros(len(self), np.int32)
        return Forest([FEATURES], zeros, zeros, vectors=self.numbers(FEATURES))

    @internal
    def require_forest(self) -> NoReturn:
        raise ValueError(
            "this takes whole trees, not Nodes; pass nodes.forest, or use a model or a "
            "default_kernel that was made for nodes"
        )


class PatternSets(Declared):
    """The patterns of one context, as the arrays of a CSR matrix with a key for each column."""

    keys: Annotated[Keys, Shape(None, 2, dtype=np.uint64)]
    offsets: Annotated[Integers, Shape(None, dtype=np.int64), Between(0, MAX_NODES)]
    members: Annotated[NDArray[np.int32], Shape("n_entries", dtype=np.int32), Between(0)]
    counts: Annotated[NDArray[np.uint16], Shape("n_entries", dtype=np.uint16), Between(1)]

    def check_state(self) -> None:
        lengths = np.diff(self.offsets)
        ends = [*self.offsets[:1], *self.offsets[-1:]]
        require(ends == [0, len(self.members)] and (lengths >= 0).all(), "patterns lack a row")
        require((self.members < len(self.keys)).all(), "a pattern lacks its key")
        require(len(np.unique(self.keys, axis=0)) == len(self.keys), "a key is listed twice")
        entries = rows_of_entries(self.offsets) * len(self.keys) + self.members
        require(len(np.unique(entries)) == len(entries), "a node has a pattern twice")

    def take(self, rows: NDArray[Any]) -> "PatternSets":
        """These rows, with only their own keys."""
        lengths = self.offsets[rows + 1] - self.offsets[rows]
        entries = spans(self.offsets[rows], lengths)
        used, members = np.unique(self.members[entries], return_inverse=True)
        offsets = np.cumsum(np.append(0, lengths), dtype=np.int64)
        return PatternSets(self.keys[used], offsets, members.astype(np.int32), self.counts[entries])


class Contexts(Declared, InContext):
    """The hashes and numbers by which new nodes are compared with some training nodes.

    It holds no tree, no label and no text.
    """

    count: Annotated[int, Between(0, MAX_NODES)]
    ends: Annotated[int, Between(1, 2)]
    sets: dict[str, PatternSets]
    tables: dict[str, Annotated[Floats, Shape("count", None, gaps=True), Between(-np.inf, np.inf)]]
    read_as: Reading | None

    def check_state(self) -> None:
        lengths = {len(each.offsets) - 1 for each in self.sets.values()}
        require(lengths <= {self.count}, "the contexts differ in length")

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, key: Any) -> Self:
        rows = np.atleast_1d(np.arange(self.count)[key])
        sets = {view: each.take(rows) for view, each in self.sets.items()}
        tables = {view: table[rows] for view, table in self.tables.items()}
        return replace(self, count=len(rows), sets=sets, tables=tables)

    def __repr__(self) -> str:
        return f"<Contexts of {self.count:,} {'nodes' if self.ends == 1 else 'pairs of nodes'}>"

    @property
    def targets(self) -> None:
        return None

    names = group_ids = targets

    @property
    def reading(self) -> Reading | None:
        return self.read_as

    @property
    def n_ends(self) -> int:
        return self.ends

    def _kept(self, views: dict[str, Any], view: str) -> Any:
        if view not in views:
            raise ValueError(f"of these nodes, the context {view!r} was not kept")
        return views[view]

    def patterns(self, view: str) -> tuple[Keys, Counts]:
        sets = self._kept(self.sets, view)
        return sets.keys, (sets.offsets, sets.members, sets.counts.astype(np.float64))

    def numbers(self, view: str) -> Floats:
        return self._kept(self.tables, view)

    def measurement_names(self) -> set[str]:
        return {measurement_of(view) for view in self.tables}

    def keep_views(self, names: Collection[str]) -> Self:
        sets = {view: each for view, each in self.sets.items() if view in names}
        tables = {view: table for view, table in self.tables.items() if view in names}
        return replace(self, sets=sets, tables=tables)

    def keep_columns(self, columns: Collection[str]) -> Self:
        return self

    def replace(self, **columns: Any) -> Self:
        return replace(self, read_as=columns.get("reading", self.read_as))

    def in_forest(self, function: Callable[[Forest], Forest]) -> Self:
        return self

    def equal_groups(self, columns: Collection[str], ordered: bool) -> NDArray[np.int32]:
        return np.arange(self.count, dtype=np.int32)

    def digest(self, columns: Collection[str]) -> str:
        arrays = [array for each in self.sets.values() for array in vars(each).values()]
        data = (array.tobytes() for array in [*arrays, *self.tables.values()])
        return sha256(b"".join(data)).hexdigest()

    def as_single_trees(self) -> NoReturn:
        raise ValueError("a model keeps no trees of its training nodes")
