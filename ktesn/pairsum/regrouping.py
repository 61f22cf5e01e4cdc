"""Moving items that have much in common into one block, which then holds it only once."""

from typing import Protocol, cast

import numpy as np
from numpy.typing import NDArray

from ktesn.pairsum.tiling import Items


class Sortable(Items, Protocol):
    """Items that may gain from another order."""

    @property
    def n_points(self) -> int: ...

    def better_order(self, n_rows: int) -> NDArray[np.int32] | None:
        """None if it would not pay, in a matrix of so many rows."""

    def in_order(self, order: NDArray[np.int32]) -> Items: ...


def regrouped(items: Items, groups: NDArray[np.int32]) -> tuple[Items, NDArray[np.int32]]:
    """The items in the order that suits them, and which of them each position then has."""
    sortable = cast(Sortable, items)
    order = sortable.better_order(len(groups)) if getattr(items, "n_points", 0) else None
    if order is None:
        return items, groups
    return sortable.in_order(order), np.argsort(order).astype(np.int32)[groups]
