"""A vector for each whole tree: the rows of a dense array, or of a SciPy CSR array."""

from typing import Any

import numpy as np

from ktesn.trees.arrays import frozen


def as_sparse(vectors: Any) -> Any:
    from scipy.sparse import csr_array

    return csr_array(vectors)


def tree_vectors(vectors: Any, n_trees: int) -> Any:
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
