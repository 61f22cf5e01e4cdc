"""What trees carry besides their labels and shape, and how each column is checked, cut and joined.

A column that is declared in `COLUMNS` is sliced, joined, compared, grouped, saved and digested.
"""

import json
from collections.abc import Callable, Iterable
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from ktesn.trees._distinct import number_subtrees
from ktesn.trees.arrays import compact, frozen, node_features, node_mask, per_tree
from ktesn.trees.features import as_sparse, stack_vectors, tree_vectors
from ktesn.trees.measurements import NO_MEASUREMENTS, Measurements


def _stack(parts: list[Any]) -> Any:
    return np.concatenate(parts)


class Column(NamedTuple):
    of_nodes: bool  # or else of trees
    check: Callable[[Any, int], Any]  # a caller's values, and how many there must be
    take: Callable[[Any, Any], Any] = lambda values, rows: frozen(values[rows])
    join: Callable[[list[Any]], Any] = _stack
    blank: Callable[[int], Any] | None = None  # stands in for it; without one, a join drops it
    to_bytes: Callable[[Any], Iterable[bytes]] | None = None  # None if no kernel may read it
    to_words: Callable[[Any], Any] = np.asarray  # uint32 rows, which are equal where its own are
    to_field: Callable[[Any], Any] = lambda values: values  # as arrays, which `check` takes back
    absent: Any = None


def _array_bytes(values: Any) -> list[bytes]:
    return [values.tobytes()]


def _array_words(values: Any) -> Any:
    return np.ascontiguousarray(values).view(np.uint32)


def _sparse_words(rows: Any, columns: Any, values: Any, n_rows: int) -> Any:
    """Number the rows of sorted entries, as the roots of trees whose leaves are the entries."""
    counts = np.bincount(rows, minlength=n_rows)
    offsets = np.concatenate([[0], np.cumsum(counts + 1, dtype=np.int64)])
    degrees, words = np.zeros(offsets[-1], np.int32), np.zeros((offsets[-1], 2), np.uint64)
    degrees[offsets[:-1]] = counts
    leaves = np.arange(len(rows)) + rows + 1
    words[leaves, 0], words[leaves, 1] = columns, values.astype(np.float64).view(np.uint64)
    numbers = number_subtrees(words.view(np.uint32), degrees, offsets, True)[0]
    return numbers[offsets[:-1], np.newaxis].view(np.uint32)


def _vector_words(vectors: Any) -> Any:
    if isinstance(vectors, np.ndarray):
        return _array_words(vectors)
    entries = vectors.tocoo(copy=True)
    entries.sum_duplicates()
    return _sparse_words(entries.row, entries.col, entries.data, vectors.shape[0])


def _check_measurements(values: Any, n_nodes: int) -> Measurements:
    if isinstance(values, tuple) and len(values) == 4:
        values = Measurements.from_entries(*values, n_nodes)
    elif not hasattr(values, "items"):
        raise ValueError("measurements must map each name to an array with a value for each node")
    elif not isinstance(values, Measurements):
        values = Measurements.from_arrays(values, n_nodes)
    if values and values.n_nodes != n_nodes:
        raise ValueError(f"measurements need a value for each of {n_nodes} nodes")
    return values or NO_MEASUREMENTS


def _join_measurements(parts: list[Measurements]) -> Measurements:
    *starts, n_nodes = accumulate((part.n_nodes for part in parts), initial=0)
    return Measurements.merged(parts, starts, n_nodes)


def _measurement_bytes(values: Measurements) -> list[bytes]:
    used, columns = np.unique(values.columns, return_inverse=True)
    names = json.dumps([values.names[column] for column in used.tolist()]).encode()
    return [names, *(a.tobytes() for a in (values.nodes, columns.astype("<i4"), values.numbers))]


def _vector_bytes(vectors: Any) -> list[bytes]:
    rows = as_sparse(vectors)
    arrays = rows.indptr.astype("<i8"), rows.indices.astype("<i8"), rows.data.astype("<f8")
    return [array.tobytes() for array in arrays]


def _check_targets(values: Any, n_trees: int) -> Any:
    """One value a tree, or a row of numbers."""
    rows = compact(values)
    if rows.ndim == 2 and len(rows) == n_trees and rows.shape[1] > 1 and rows.dtype.kind in "iuf":
        return frozen(rows)
    return per_tree("targets", rows, n_trees)


def _take_of_trees(values: Any, trees: Any) -> Any:
    return per_tree("values", values[trees], len(trees))


def _check_spans(values: Any, n_nodes: int) -> Any:
    spans = np.asarray(values)
    if spans.shape != (n_nodes, 2) or spans.dtype.kind not in "iu":
        raise ValueError(f"spans need two integers for each of {n_nodes} nodes, not {spans.shape}")
    return frozen(spans, np.int32)


COLUMNS = {
    "features": Column(True, node_features, to_bytes=_array_bytes, to_words=_array_words),
    "labelled": Column(
        True,
        lambda values, n_nodes: frozen(node_mask("labelled", values, n_nodes)),
        blank=lambda n_nodes: np.zeros(n_nodes, bool),
        to_bytes=_array_bytes,
        to_words=lambda mask: mask.astype(np.uint32),
    ),
    "measurements": Column(
        True,
        _check_measurements,
        Measurements.take,
        _join_measurements,
        blank=lambda n_nodes: Measurements((), [], [], [], n_nodes),
        to_bytes=_measurement_bytes,
        to_words=lambda m: _sparse_words(m.nodes, m.columns, m.numbers, m.n_nodes),
        to_field=lambda values: (list(values.names), values.nodes, values.columns, values.numbers),
        absent=NO_MEASUREMENTS,
    ),
    "spans": Column(True, _check_spans, blank=lambda n_nodes: np.zeros((n_nodes, 2), np.int32)),
    "sources": Column(
        False,
        lambda values, n_trees: per_tree("sources", values, n_trees, object),
        _take_of_trees,
        blank=lambda n_trees: np.full(n_trees, "", object),
    ),
    "targets": Column(False, _check_targets),
    "names": Column(
        False,
        lambda values, n_trees: per_tree("names", values, n_trees, object),
        _take_of_trees,
        blank=lambda n_trees: np.full(n_trees, "", object),
    ),
    "group_ids": Column(False, lambda values, n: per_tree("group_ids", values, n), _take_of_trees),
    "vectors": Column(
        False,
        tree_vectors,
        lambda vectors, trees: tree_vectors(vectors[trees], len(trees)),
        stack_vectors,
        to_bytes=_vector_bytes,
        to_words=_vector_words,
    ),
}
INPUTS = frozenset(name for name, column in COLUMNS.items() if column.to_bytes)
