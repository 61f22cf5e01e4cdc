"""Trees from arrays of parents."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ktesn.io._builder import Builder
from ktesn.io.errors import FormatError
from ktesn.trees import Forest
from ktesn.trees.features import joined_rows


def from_parents(
    parents: Any,
    labels: Any,
    *,
    measurements: Mapping[str, Any] | None = None,
    features: Any = None,
) -> Forest:
    """Make a Forest from parent arrays.

    Parameters
    ----------
    parents : array of int, or a sequence of them
        The index of each node's parent, or -1 for a root. Each root gives a tree, and children
        keep the order of their indices.
    labels : array, or a sequence of them
        Each node's label, which is turned into a string.
    measurements : mapping of str to array, or to a sequence of them, optional
        Named numbers, in the order of `parents`, with NaN where a node has none.
    features : array of shape (nodes, F), or a sequence of them, optional
        A real vector for each node, in the order of `parents`.

    Returns
    -------
    Forest

    Examples
    --------
    >>> forest = from_parents([2, 2, -1], ["b", "c", "a"], measurements={"age": [1, 2, 9]})
    >>> forest[0], forest.measurements["age"]
    ((a (b) (c)), array([9., 1., 2.]))
    """
    if not (isinstance(parents, Iterable) and isinstance(labels, Iterable)):
        raise ValueError("parents and labels must be arrays, or sequences of arrays")
    parents, labels = list(parents), list(labels)
    if not (parents and isinstance(parents[0], Iterable)):
        parents, labels = [parents], [labels]
    if len(parents) != len(labels):
        raise ValueError(f"there are {len(parents)} parent arrays but {len(labels)} label arrays")

    nodes, orders = Builder(), []
    for index, (above, texts) in enumerate(zip(parents, labels, strict=True)):
        try:
            start = nodes.size
            orders.append(start + np.array(_add(above, texts, nodes), np.intp))
        except FormatError as error:
            raise FormatError(f"parent array {index}: {error}") from None
    forest = Forest(*nodes.arrays())
    if measurements is None and features is None:
        return forest

    # The values are checked in the caller's order, so that an error names the caller's row.
    sizes = np.array([len(order) for order in orders])
    if measurements is not None and hasattr(measurements, "items"):
        measurements = {name: joined_rows(repr(name), v, sizes) for name, v in measurements.items()}
    if features is not None:
        features = joined_rows("features", features, sizes)
    given, order = (
        forest.replace(measurements=measurements, features=features),
        np.concatenate(orders),
    )
    return forest.replace(
        measurements=given.measurements.take(order) if given.measurements else None,
        features=None if given.features is None else given.features[order],
    )


def _add(parents: Any, labels: Any, nodes: Builder) -> list[int]:
    array = np.asarray(parents)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise FormatError("parents must be integers, with -1 for a root")
    if array.size and -1 not in array:
        raise FormatError("there is no root, whose parent is -1")
    if not isinstance(labels, Iterable):
        raise FormatError("its labels are not an array")
    return nodes.add_parents([str(label) for label in labels], array.tolist())
