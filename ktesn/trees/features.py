"""Values on nodes, in the forms in which users give them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn.trees.arrays import node_features, node_mask, unmasked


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
