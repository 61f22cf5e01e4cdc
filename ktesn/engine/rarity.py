"""Inverse document frequency: subtrees that few training trees hold count for more."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ktesn._utils._table import KeyTable
from ktesn._utils.checks import check_integer
from ktesn._utils.stored import stored_array
from ktesn.trees import Forest
from ktesn.trees.arrays import MAX_NODES

BATCH_NODES = 2**20


class Rarity:
    """How many of `n_trees` trees hold each subtree of `table`."""

    def __init__(self, table: KeyTable, holders: NDArray[Any], n_trees: int) -> None:
        self.table, self.holders, self.n_trees = table, holders, n_trees

    @classmethod
    def count(cls, training: Forest, counted: Callable[[Forest], Any]) -> Self:
        """`counted` gives the keys of some trees, and the sets of those that each holds."""
        table, found = KeyTable(), []
        for batch in training._batches(BATCH_NODES):
            keys, (_, members, _), *_ = counted(training[batch])
            found.append(table.add(keys)[members])
        holders = np.zeros(table.count, np.int32)
        for numbers in found:
            np.add.at(holders, numbers, np.int32(1))
        return cls(table, holders, len(training))

    def weights(self, keys: NDArray[np.uint64]) -> NDArray[np.float64]:
        return self._weights[self.table.find(keys)]

    @cached_property
    def _weights(self) -> NDArray[np.float64]:
        """For each number in the table, and last for -1, a subtree that no tree holds."""
        return 1 + np.log((1 + self.n_trees) / (1.0 + np.append(self.holders, 0)))

    def learned(self) -> dict[str, Any]:
        return {"keys": self.table.to_array(), "holders": self.holders, "n_trees": self.n_trees}

    @classmethod
    def restore(cls, learned: dict[str, Any]) -> Self:
        n_trees = check_integer("the model's n_trees", learned["n_trees"], most=MAX_NODES)
        holders = stored_array(learned, "holders", (None,), 1, n_trees).astype(np.int32)
        keys = np.array(learned["keys"])
        if keys.dtype != np.uint64 or keys.shape != (len(holders), 2):
            raise ValueError("the model must have a key for each subtree that it counts")
        return cls(KeyTable(keys), holders, n_trees)
