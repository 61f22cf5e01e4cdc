"""Inverse document frequency: patterns that few training trees hold count for more."""

from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.constraints import Between, Floats, Shape, require
from ktesn._utils.declared import Declared
from ktesn._utils.keytable import KeyTable
from ktesn._utils.workers import Workers
from ktesn.trees import Forest
from ktesn.trees.arrays import MAX_NODES
from ktesn.trees.rounds import Keys

BATCH_NODES = 2**16
BATCH_COST = 3e7
BATCHES_AT_ONCE = 64


class IDF(Declared):
    """How many of the `n_trees` training trees hold the pattern of each key."""

    keys: Annotated[Keys, Shape("n_keys", 2, dtype=np.uint64)]
    frequencies: Annotated[
        NDArray[np.int32], Shape("n_keys", dtype=np.int32), Between(1, MAX_NODES)
    ]
    n_trees: Annotated[int, Between(0, MAX_NODES)]

    @classmethod
    def fit(
        cls, training: Forest, counted: Callable[[Forest], Any], n_jobs: int | None = 1
    ) -> Self:
        """Count in batches. `counted` gives a batch's pattern keys, and which each tree holds."""

        def holders(batch: slice) -> tuple[Keys, NDArray[Any]]:
            keys, (_, members, _), *_ = counted(training.in_batch(batch))
            own = KeyTable()
            numbers = own.add(keys).take(members)
            return own.to_array(), np.bincount(numbers, minlength=own.count).astype(np.int32)

        table, found, batches = KeyTable(), [], training.batches(BATCH_NODES)
        with Workers(n_jobs) as workers:
            for start in range(0, len(batches), BATCHES_AT_ONCE):
                some = batches[start : start + BATCHES_AT_ONCE]
                for keys, counts in workers.map(holders, some, BATCH_COST * (len(batches) - 1)):
                    found.append((table.add(keys), counts))
        frequencies = np.zeros(table.count, np.int32)
        for numbers, counts in found:
            np.add.at(frequencies, numbers, counts)
        idf = cls(table.to_array(), frequencies, len(training))
        idf._table = table
        return idf

    def check_state(self) -> None:
        require((self.frequencies <= self.n_trees).all(), "more trees hold a pattern than exist")

    def weights(self, keys: Keys) -> Floats:
        """1 + ln((1 + n) / (1 + frequency)) for each key, as in scikit-learn's TfidfTransformer."""
        return self._weights.take(self._table.find(keys))

    @cached_property
    def _table(self) -> KeyTable:
        return KeyTable(self.keys)

    @cached_property
    def _weights(self) -> Floats:
        """For each number in the table, and last for -1, a pattern that no tree holds."""
        return 1 + np.log((1 + self.n_trees) / np.append(1.0 + self.frequencies, 1))
