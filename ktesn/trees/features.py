"""Rows of numbers for nodes and for whole trees, in the forms in which users give them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn.trees.arrays import frozen, node_features, node_mask, unmasked


def joined_rows(what: str, features: Any, counts: NDArray[np.int64]) -> Any:
    """One array from a list with an array for each tree; anything else as it is."""
    if not isinstance(features, list | tuple) or len(features) != len(counts):
        return features
    arrays = [unmasked(rows) for rows in features]
    dimensions = {rows.ndim for rows in arrays}
    if not dimensions or 0 in dimensions or (dimensions == {1} and len(counts) == counts.sum()):
        return features  # a row for each node
    for tree, (rows, count) in enumerate(zip(arrays, counts, strict=True)):
        if len(rows) != count:
            raise ValueError(f"tree {tree} needs {count} rows of {what}, not {len(rows)}")
    filled = [rows for rows in arrays if len(rows)] or arrays
    if len({rows.shape[1:] for rows in filled}) > 1:
        raise ValueError(f"the {what} of all trees must have the same number of columns")
    return np.concatenate(filled)


def spread_features(features: Any, where: Any, offsets: NDArray[np.int64]) -> tuple[Any, Any]:
    """A row for every node from the rows of the chosen ones, and the mask of the others."""
    if where is None:
        return joined_rows("features", features, np.diff(offsets)), None
    chosen = node_mask("where", where, int(offsets[-1]))
    counts = np.diff(np.concatenate([[0], np.cumsum(chosen)])[offsets])
    rows = node_features(joined_rows("features", features, counts), int(counts.sum()))
    spread = np.zeros((len(chosen), rows.shape[1]))
    spread[chosen] = rows
    return spread, ~chosen


def as_sparse(vectors: Any) -> Any:
    from scipy.sparse import csr_array

    return csr_array(vectors)


def tree_vectors(vectors: Any, n_trees: int) -> Any:
    """A checked row for each tree, as a dense array or a SciPy CSR array."""
    rows = as_sparse(vectors) if hasattr(vectors, "tocsr") else np.asarray(vectors)
    if rows.dtype.kind not in "biuf":
        raise ValueError(f"vectors must be real numbers, not {rows.dtype}")
    if rows.ndim != 2 or rows.shape[0] != n_trees:
        raise ValueError(
            f"vectors need one row for each of {n_trees} trees, not the shape {rows.shape}"
        )
    return frozen(rows, np.float64) if isinstance(rows, np.ndarray) else rows


def stack_vectors(parts: list[Any]) -> Any:
    """Sparse parts may differ in width, since a file's last columns may be empty."""
    if all(isinstance(part, np.ndarray) for part in parts):
        if len({part.shape[1] for part in parts}) > 1:
            raise ValueError("forests can be joined only if their vectors have the same length")
        return np.concatenate(parts)
    from scipy.sparse import csr_array, vstack

    matrices = [csr_array(part) for part in parts]
    width = max(matrix.shape[1] for matrix in matrices)
    return vstack([csr_array((m.data, m.indices, m.indptr), (m.shape[0], width)) for m in matrices])


def check_same_input(forest: Any, n_features: int) -> None:
    """Labels cannot be compared with features, nor features with more or fewer of them."""
    if len(forest) and forest.n_features != n_features:
        found, wanted = (
            f"{n} features" if n else "labels" for n in (forest.n_features, n_features)
        )
        raise ValueError(f"these trees have {found}, but the training trees have {wanted}")
