"""The patterns by which a copy is known, and how much each counts."""

import ast
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array

from ktesn._utils.keytable import KeyTable
from ktesn._utils.workers import Workers
from ktesn.kernels import KTESN
from ktesn.kernels.default import may_read_order
from ktesn.trees import Forest
from ktesn.trees.measurements import number_text
from ktesn.trees.rounds import Keys, PatternSpec

SUBTREE_DEPTHS = 1, 2, 3
RUN_LENGTHS = 5, 9, 13
BATCH_NODES = 2**16
NODE_COST = 1000
NO_TREES = Forest([], [], [])
PYTHON_SYNTAX = frozenset(
    name for name, kind in vars(ast).items() if isinstance(kind, type) and issubclass(kind, ast.AST)
)


def _one_round(depth: int, **parameters: Any) -> KTESN:
    kernel = KTESN(epsilon=0, counts="binary", depth=depth, min_depth=depth, **parameters)
    return kernel.trained(NO_TREES)


def runs(length: int) -> KTESN:
    """The kernel on runs of so many labels in preorder."""
    return _one_round(length - 1, along="preorder")


def kernels_for(forest: Forest) -> list[KTESN]:
    """A kernel for each kind of pattern. None reads order where the format gives it no meaning."""
    ordered = may_read_order(forest, {})
    subtrees = [_one_round(depth, ordered=ordered) for depth in SUBTREE_DEPTHS]
    return subtrees + [runs(length) for length in RUN_LENGTHS if ordered]


def named(forest: Forest) -> Forest:
    """The trees with all that they say: any measurements become part of their nodes' labels."""
    found = forest.measurements
    if not len(found.nodes):
        return forest.keep_columns({"features", "labelled"})
    labels = np.array(forest.symbols, object)[forest.labels]
    for node, column, number in zip(found.nodes, found.columns, found.numbers, strict=True):
        labels[node] += f" {found.names[column]}={number_text(number)}"
    columns = {"features": forest.features, "labelled": forest.labelled}
    return Forest(labels.tolist(), np.arange(len(labels)), forest.degrees, **columns)


def masked(forest: Forest) -> Forest:
    """The trees without names and values, so that identifier:x reads identifier."""
    reading, forest = forest.reading, forest.keep_columns(())
    if reading is not None and reading.format == "python" and reading.values:
        # Here a name is a label of its own, beside those of the syntax.
        return forest.relabel(lambda label: label if label in PYTHON_SYNTAX else "name")
    return PatternSpec(None, parents=False, ordered=True, first_word=True).of(forest)


def keys_at_nodes(kernel: KTESN, forest: Forest) -> Keys:
    """The key of the pattern that starts at each node."""
    rounds = kernel.rounds(forest)
    return rounds.keys[rounds.of_node()[:, 0]]


def weight(n_holders: Any, n_trees: int) -> Any:
    """The squared IDF. It is next to 0 for what all trees hold, unlike that of ``idf=True``."""
    return np.log((n_trees + 1) / n_holders) ** 2


class Patterns:
    """One kernel's patterns in some distinct trees. Those that `base` holds have the weight 0."""

    def __init__(self, kernel: KTESN, trees: Forest, base: Forest, workers: Workers) -> None:
        self.table = KeyTable()
        if len(base):
            self.table.add(kernel.counted(base)[0])
        self._n_in_base = self.table.count

        numbers, lengths = [], [np.zeros(1, np.int64)]
        batches, step = trees.batches(BATCH_NODES), 4 * workers.n_threads
        for start in range(0, len(batches), step):
            some = [trees[batch] for batch in batches[start : start + step]]
            cost = NODE_COST * sum(len(batch.labels) for batch in some)
            for keys, (offsets, members, _) in workers.map(kernel.counted, some, cost):
                numbers.append(self.table.add(keys)[members])
                lengths.append(np.diff(offsets))
        columns, offsets = np.concatenate(numbers), np.concatenate(lengths).cumsum()
        if offsets[-1] < 2**31:  # or SciPy widens the columns too
            offsets = offsets.astype(np.int32)
        rows = np.ones(len(columns), bool), columns, offsets
        self.holders: csc_array = csr_array(rows, (len(trees), self.table.count)).tocsc()

    @cached_property
    def weights(self) -> NDArray[np.float64]:
        """For each number in the table."""
        n_holders = np.diff(self.holders.indptr)[self._n_in_base :]
        return np.append(np.zeros(self._n_in_base), weight(n_holders, self.holders.shape[0]))
