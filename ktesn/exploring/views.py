"""Examples as single trees, for showing them."""

import numpy as np

from ktesn.trees import Examples, Forest, concatenate


def under_one_root(trees: Forest | Examples) -> Forest:
    """A root for each example, and under it each view's name above its tree."""
    if isinstance(trees, Forest):
        return trees
    zeros = np.zeros(len(trees), np.int32)
    parts = [Forest(["example"], zeros, zeros)]
    for name, view in trees.views.items():
        parts.append(Forest([name], zeros, zeros))
        parts.append(
            Forest(view.symbols, view.labels, view.degrees, measurements=view.measurements)
        )
    order = np.arange(len(parts) * len(trees)).reshape(len(parts), -1).T
    row = concatenate(parts)[order.ravel()]
    degrees, roots = row.degrees.copy(), row.offsets[:-1].reshape(order.shape)
    degrees[roots[:, 0]], degrees[roots[:, 1::2]] = len(trees.views), 1
    return Forest(
        row.symbols,
        row.labels,
        degrees,
        measurements=row.measurements,
        targets=trees.targets,
        names=trees.names,
    )
