"""Inverse document frequency: patterns that few training trees hold count for more."""

from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.constraints import Between, Floats, Shape, require
from ktesn._utils.declared import Declared
from ktesn._utils.keytable import KeyTable
from ktesn.trees import Forest
from ktesn.trees.arrays import MAX_NODES
from ktesn.trees.rounds import Keys

BATCH_NODES = 2**20


class IDF(Declared):
    """How many of the `n_trees` training trees hold the pattern of each key."""

    keys: Annotated[Keys, Shape("n_keys", 2, dtype=np.uint64)]
    frequencies: Annotated[
        NDArray[np.int32], Shape("n_keys", dtype=np.int32), Between(1, MAX_NODES)
    ]
    n_trees: Annotated[int, Between(0, MAX_NODES)]

    @classmethod
    def fit(cls, training: Forest, counted: Callable[[Forest], Any]) -> Self:
        """Count in batches. `counted` gives a batch's pattern keys, and which each tree holds."""
        table, found = KeyTable(), []
        for batch in training.batches(BATCH_NODES):
            keys, (_, members, _), *_ = counted(training[batch])
            found.append(table.add(keys)[members])
        frequencies = np.zeros(table.count, np.int32)
        for numbers in found:
            np.add.at(frequencies, numbers, np.int32(1))
        idf = cls(table.to_array(), frequencies, len(training))
        idf._table = table
        return idf

    def check_state(self) -> None:
        require((self.frequencies <= self.n_trees).all(), "more trees hold a pattern than exist")

    def weights(self, keys: Keys) -> Floats:
        """1 + ln((1 + n) / (1 + frequency)) for each key, as in scikit-learn's TfidfTransformer."""
        return self._weights[self._table.find(keys)]

    @cached_property
    def _table(self) -> KeyTable:
        return KeyTable(self.keys)

    @cached_property
    def _weights(self) -> Floats:
        """For each number in the table, and last for -1, a pattern that no tree holds."""
        return 1 + np.log((1 + self.n_trees) / (1.0 + np.append(self.frequencies, 0)))
