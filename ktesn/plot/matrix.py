"""The picture of a Gram matrix."""

from __future__ import annotations

from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform

from ktesn.plot.layout import AS_TEXT, axes, shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_PIXELS = 1500
MOST_NAMES, MOST_LETTERS = 30, 20  # that fit along a side
BRIGHTEST = 98  # the percentile off the diagonal at which the colours end


def _by_similarity(values: NDArray[Any]) -> NDArray[Any]:
    """An order of a Gram matrix's rows in which similar trees stand together."""
    lengths = np.sqrt(np.maximum(values.diagonal(), np.finfo(float).tiny))
    distances = squareform(np.maximum(1 - values / lengths / lengths[:, None], 0), checks=False)
    return leaves_list(linkage(distances, "average")) if len(distances) else np.zeros(1, int)


def _name_classes(ax: Axes, classes: NDArray[Any]) -> None:
    """Mark the sorted classes on both axes. Where names would collide, the larger class's stays."""
    names, starts, counts = np.unique(classes, return_index=True, return_counts=True)
    if len(names) <= MOST_NAMES:
        for start in starts[1:]:
            ax.axhline(start - 0.5, color="white", linewidth=0.5)
            ax.axvline(start - 0.5, color="white", linewidth=0.5)
    middles = starts + (counts - 1) / 2
    named: list[int] = []
    for each in np.argsort(-counts, kind="stable"):
        if (abs(middles[named] - middles[each]) >= len(classes) / MOST_NAMES).all():
            named.append(int(each))
    texts = [shown(name, MOST_LETTERS) for name in names[named]]
    ax.set_xticks(middles[named], texts, rotation=90, **AS_TEXT)
    ax.set_yticks(middles[named], texts, **AS_TEXT)


def gram(matrix: ArrayLike, classes: ArrayLike | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw a Gram matrix with its rows and columns ordered by class, or else by similarity.

    Parameters
    ----------
    matrix : array of shape (n, n)
        Above 1,500 trees, an even sample of them is shown.
    classes : array of shape (n,), optional
    ax : matplotlib Axes, optional
    """
    values = np.asarray(matrix)
    labels = np.zeros(values.shape[:1]) if classes is None else np.asarray(classes)
    if labels.ndim != 1 or values.shape != (len(labels), len(labels)) or not labels.size:
        raise ValueError(
            f"the matrix must be square, with a row for each class; its shape is {values.shape}"
        )
    step = ceil(len(labels) / MOST_PIXELS)
    order = np.argsort(labels, kind="stable")[::step]
    if classes is None:
        order = order[_by_similarity(values[np.ix_(order, order)].astype(float))]
    values = values[np.ix_(order, order)].astype(float)
    others = values[~np.eye(len(order), dtype=bool)]
    raised = others[others > values.min()]
    top = np.percentile(raised, BRIGHTEST) if len(raised) else None
    ax = axes(ax, 7.5, 6.5)
    ax.figure.colorbar(ax.imshow(values, vmax=top), ax=ax, label="kernel", extend="max")
    if classes is None:
        ax.set(xticks=[], yticks=[])
    else:
        _name_classes(ax, labels[order])
    return ax
