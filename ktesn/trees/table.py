"""The checked, immutable arrays that a Forest consists of and that a Tree looks into."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import reduce
from hashlib import sha256
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ktesn._utils.declared import internal
from ktesn.trees.arrays import MAX_NODES, frozen, node_integers, renumber
from ktesn.trees.columns import COLUMNS, Column
from ktesn.trees.measurements import Measurements
from ktesn.trees.shape import tree_offsets


class Table:
    __slots__ = ("__weakref__", "degrees", "labels", "offsets", "reading", "symbols", *COLUMNS)
    symbols: tuple[str, ...]
    labels: NDArray[np.int32]
    degrees: NDArray[np.int32]
    offsets: NDArray[np.int64]
    features: NDArray[np.float64] | None
    labelled: NDArray[np.bool_] | None
    measurements: Measurements
    spans: NDArray[np.int32] | None
    sources: NDArray[np.object_] | None
    targets: NDArray[Any] | None
    names: NDArray[np.object_] | None
    group_ids: NDArray[Any] | None
    vectors: Any
    reading: Any  # a `io.Reading` or None

    def __init__(
        self,
        symbols: Sequence[str],
        labels: ArrayLike,
        degrees: ArrayLike,
        *,
        reading: Any = None,
        **columns: Any,
    ) -> None:
        for symbol in symbols:
            if not isinstance(symbol, str):
                raise ValueError(f"a label must be a string, not {symbol!r}")
        codes = node_integers("labels", labels, len(symbols))
        shape = node_integers("degrees", degrees, MAX_NODES)
        if len(codes) != len(shape):
            raise ValueError(f"there are {len(codes)} labels but {len(shape)} degrees")

        # Subtrees compare labels by index, so each text must have just one.
        distinct = dict.fromkeys(symbols)
        if len(distinct) < len(symbols):
            index = {symbol: code for code, symbol in enumerate(distinct)}
            codes = frozen(np.array([index[symbol] for symbol in symbols])[codes], np.int32)
        self._set(symbols=tuple(distinct), labels=codes, degrees=shape, reading=reading)
        self._set(offsets=frozen(tree_offsets(shape), np.int64))
        self._set_columns(dict.fromkeys(COLUMNS) | columns)

    def _set(self, **values: Any) -> None:
        for name, value in values.items():
            object.__setattr__(self, name, value)

    def _set_columns(self, columns: dict[str, Any]) -> None:
        for name, values in columns.items():
            if (column := COLUMNS.get(name)) is None:
                raise TypeError(f"a Forest has no column {name!r}")
            checked = column.absent if values is None else column.check(values, self._rows(column))
            object.__setattr__(self, name, checked)
        if self.features is None:
            self._set(labelled=None)
        elif self.labelled is not None and columns.keys() & {"features", "labelled"}:
            self._set(features=frozen(np.where(self.labelled[:, np.newaxis], 0.0, self.features)))

    def _rows(self, column: Column) -> int:
        return len(self.labels) if column.of_nodes else len(self)

    def _columns(self) -> Iterator[tuple[str, Column, Any]]:
        """The columns that are present, with their values."""
        for name, column in COLUMNS.items():
            if (values := getattr(self, name)) is not column.absent:
                yield name, column, values

    def _copy(self) -> Self:
        table = object.__new__(type(self))
        for name in Table.__slots__[1:]:
            object.__setattr__(table, name, getattr(self, name))
        return table

    @internal
    def replace(self, **changes: Any) -> Self:
        """The same trees with other columns, or another `reading`. None takes a column away."""
        table = self._copy()
        table._set(reading=changes.pop("reading", self.reading))
        table._set_columns(changes)
        return table

    @internal
    def with_nodes(self, symbols: tuple[str, ...], labels: Any, degrees: Any) -> Self:
        """The same nodes, relabelled or linked otherwise within each tree. Nothing is checked."""
        table = self._copy()
        table._set(symbols=symbols, labels=labels, degrees=degrees)
        return table

    @internal
    def keep_columns(self, columns: Collection[str]) -> Self:
        """The same trees without the other columns."""
        others = {name: None for name, _, _ in self._columns() if name not in columns}
        return self.replace(**others) if others else self

    def _cut(self, nodes: Any, trees: Any = None, degrees: Any = None) -> Self:
        """The trees that these nodes spell. If they are whole trees, `trees` says which."""
        table = object.__new__(type(self))
        shape = frozen(self.degrees[nodes] if degrees is None else degrees)
        table._set(symbols=self.symbols, labels=frozen(self.labels[nodes]), degrees=shape)
        table._set(offsets=frozen(tree_offsets(shape), np.int64), reading=self.reading)
        for name, column in COLUMNS.items():
            values, rows = getattr(self, name), nodes if column.of_nodes else trees
            lacking = values is column.absent or rows is None
            object.__setattr__(table, name, column.absent if lacking else column.take(values, rows))
        return table

    @classmethod
    def _joined(cls, tables: Iterable["Table"]) -> Self:
        """All the trees in one. A column without a blank is kept only if every part has it."""
        tables = list(tables)
        readings = [table.reading for table in tables if table.reading is not None]
        reading = reduce(lambda a, b: a if a is b else a.joined(b), readings) if readings else None
        parts = [table for table in tables if len(table)] or tables[:1]
        if len({part.n_features for part in parts}) > 1:
            raise ValueError("trees can be joined only if they have the same number of features")
        symbols: list[str] = []
        labels = [np.empty(0, np.int32)]
        for used, codes in (part.used_labels() for part in parts):
            labels.append(codes + len(symbols))
            symbols += used
        columns = {}
        for name in {name for part in parts for name, _, _ in part._columns()}:
            values = [part._filled(name) for part in parts]
            if all(each is not None for each in values):
                columns[name] = COLUMNS[name].join(values)
        degrees = np.concatenate([labels[0], *(part.degrees for part in parts)])
        return cls(symbols, np.concatenate(labels), degrees, reading=reading, **columns)

    def _filled(self, name: str) -> Any:
        """A column's values, or else its blank, or else None."""
        column, values = COLUMNS[name], getattr(self, name)
        return (
            column.blank(self._rows(column)) if values is column.absent and column.blank else values
        )

    @internal
    def used_labels(self) -> tuple[list[str], NDArray[np.int32]]:
        """The symbols in use, and each node's label among them."""
        used, labels = renumber(self.labels, len(self.symbols))
        return [self.symbols[code] for code in used], labels

    @internal
    def is_labelled(self, nodes: Any) -> NDArray[np.bool_]:
        """Which of these nodes are read by their label, and not by features."""
        if self.labelled is None:
            return np.full(len(self.labels[nodes]), self.features is None)
        return self.labelled[nodes]

    def _content(self, nodes: slice) -> tuple[Any, ...]:
        """All that a run of nodes holds, as a value to compare and hash."""
        labels = tuple([self.symbols[label] for label in self.labels[nodes].tolist()])
        content: list[Any] = [labels, self.degrees[nodes].tobytes()]
        for name, column, values in self._columns():
            if column.of_nodes and column.to_bytes and labels:
                data = [*column.to_bytes(column.take(values, nodes))]
                if not (column.blank and data == [*column.to_bytes(column.blank(len(labels)))]):
                    content.append((name, *data))
        return tuple(content)

    @internal
    def digest(self, columns: Collection[str]) -> str:
        """A fingerprint of all that a kernel which reads these columns can see."""
        symbols, labels = self.used_labels()
        digest = sha256(json.dumps([symbols, len(labels)]).encode())
        digest.update(labels.tobytes() + self.degrees.tobytes())
        for name, column, values in self._columns():
            if column.to_bytes and name in columns:
                digest.update(b"".join(column.to_bytes(values)))
        return digest.hexdigest()

    @internal
    def as_arguments(self) -> dict[str, Any]:
        """The constructor's arguments, with only the symbols in use."""
        symbols, labels = self.used_labels()
        columns = {name: column.to_field(values) for name, column, values in self._columns()}
        shape = {"symbols": symbols, "labels": labels, "degrees": self.degrees}
        return shape | dict.fromkeys(COLUMNS) | columns | {"reading": self.reading}

    @classmethod
    def _from_arguments(cls, arguments: dict[str, Any]) -> Self:
        return cls(**arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._from_arguments, (self.as_arguments(),)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("a Forest is immutable")

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def n_features(self) -> int:
        """The length of each node's real vector; 0 where there are none."""
        return 0 if self.features is None else self.features.shape[1]
