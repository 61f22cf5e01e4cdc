"""Inverse document frequency: subtrees that few training trees hold count for more."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ktesn._utils._table import KeyTable
from ktesn._utils.checks import check_integer
from ktesn._utils.stored import stored_array
from ktesn.trees import Forest
from ktesn.trees.arrays import MAX_NODES
from ktesn.trees.rounds import Rounds, View

BATCH_NODES = 2**20


class Rarity:
    """How many of `n_trees` trees hold each subtree of `table`."""

    def __init__(self, table: KeyTable, holders: NDArray[Any], n_trees: int) -> None:
        self.table, self.holders, self.n_trees = table, holders, n_trees

    @classmethod
    def count(cls, training: Forest, view: View) -> Self:
        table, found = KeyTable(), []
        for batch in training._batches(BATCH_NODES):
            rounds = Rounds(training[batch], view)
            found.append((table.add(rounds.keys), np.bincount(rounds.counts()[1]).astype(np.int32)))
        holders = np.zeros(table.count, np.int32)
        for numbers, counts in found:
            holders[numbers] += counts
        return cls(table, holders, len(training))

    def weights(self, keys: NDArray[np.uint64]) -> NDArray[np.float64]:
        numbers = self.table.find(keys)
        holders = np.zeros(len(keys))
        holders[numbers >= 0] = self.holders[numbers[numbers >= 0]]
        return 1 + np.log((1 + self.n_trees) / (1 + holders))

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
