"""Real vectors on nodes: the forms in which users give them, and their checks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn.trees.arrays import frozen, node_features


def _node_mask(name: str, values: Any, n_nodes: int) -> NDArray[np.bool_]:
    mask = np.asarray(values)
    if mask.dtype != bool or mask.shape != (n_nodes,):
        raise ValueError(f"{name} must be an array of {n_nodes} booleans, one for each node")
    return mask


def checked_features(features: Any, labelled: Any, n_nodes: int) -> tuple[Any, Any]:
    """A forest's `features` and `labelled`. A node that keeps its label has features of zero."""
    if features is None:
        return None, None
    rows = node_features(features, n_nodes)
    if labelled is None:
        return rows, None
    mask = _node_mask("labelled", labelled, n_nodes)
    return frozen(np.where(mask[:, np.newaxis], 0.0, rows)), frozen(mask)


def _joined(features: Any, counts: NDArray[np.int64]) -> Any:
    """One array from a list with an array for each tree; anything else as it is."""
    if not isinstance(features, list | tuple) or len(features) != len(counts):
        return features
    arrays = [np.asarray(rows) for rows in features]
    dimensions = {rows.ndim for rows in arrays}
    if not dimensions or 0 in dimensions or (dimensions == {1} and len(counts) == counts.sum()):
        return features  # a row for each node
    for tree, (rows, count) in enumerate(zip(arrays, counts, strict=True)):
        if len(rows) != count:
            raise ValueError(f"tree {tree} needs {count} rows of features, not {len(rows)}")
    filled = [rows for rows in arrays if len(rows)] or arrays
    if len({rows.shape[1:] for rows in filled}) > 1:
        raise ValueError("the features of all trees must have the same number of columns")
    return np.concatenate(filled)


def spread_features(features: Any, where: Any, offsets: NDArray[np.int64]) -> tuple[Any, Any]:
    """A row for every node from the rows of the chosen ones, and the mask of the others."""
    if where is None:
        return _joined(features, np.diff(offsets)), None
    chosen = _node_mask("where", where, int(offsets[-1]))
    counts = np.diff(np.concatenate([[0], np.cumsum(chosen)])[offsets])
    rows = node_features(_joined(features, counts), int(counts.sum()))
    spread = np.zeros((len(chosen), rows.shape[1]))
    spread[chosen] = rows
    return spread, ~chosen
