"""The reservoir behind a profile: it reads ranks and labels, and gives statistics of its states.

Its scales were chosen by cross-validation on the training trees of six tasks. Stored models
depend on them.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ktesn.reservoir._pooling import UNITS, pool_states
from ktesn.reservoir.weights import uniform

SHAPE = "depth", "degree", "size"  # the first channels, which every node has
RANK_SCALE, PRESENCE_SCALE, LABEL_SCALE, RECURRENT_SCALE = 4.0, 2.5, 0.9, 3.0
SHAPE_SHARE, MEASURED_SHARE = 0.15, 0.67  # of the units, that a node's numbers reach


class Numbers(NamedTuple):
    """Node v has the numbers from `starts[v]` up to `starts[v + 1]`, each of some channel."""

    starts: NDArray[np.int64]
    channels: NDArray[np.int32]
    ranks: NDArray[np.float64]


def _orthogonal(seed: int, purpose: str) -> NDArray[np.float64]:
    """The first quarter of an orthogonal matrix's columns; csrc/pooling says how the rest follow.

    Hadamard matrices with shuffled rows and random signs have the same bits on every machine.
    """
    two, draws = np.array([[1, 1], [1, -1]]), uniform(seed, purpose, "0123", 3 * UNITS // 4)
    blocks = [
        np.kron(two, np.kron(two, two))[np.argsort(order)] * np.outer(*np.sign(signs))
        for order, *signs in draws.reshape(4, 3, -1)
    ]
    return np.vstack(blocks) / np.sqrt(UNITS)


def _channel_weights(seed: int, names: Sequence[str], density: float) -> NDArray[np.float64]:
    """For each channel, what its presence, its rank and its mean rank in the tree add."""
    drawn = [uniform(seed, "shape", SHAPE, 3 * UNITS), uniform(seed, "number", names, 3 * UNITS)]
    chance, slope, presence = np.split(np.concatenate(drawn), 3, axis=1)
    measured = np.arange(len(chance))[:, np.newaxis] >= len(SHAPE)
    reached = abs(chance) < np.where(measured, MEASURED_SHARE / density, SHAPE_SHARE)
    slope *= RANK_SCALE * reached
    presence *= PRESENCE_SCALE * reached * measured
    # Half of the units compare a rank with the others in its tree, whatever that tree's scale.
    relative = np.arange(UNITS) % 2
    return np.stack([presence - slope / 2 * (1 - relative), slope, -slope * relative], axis=1)


class PooledReservoir:
    """It reads the measurements `names`, of which a node that has any has `density` on average."""

    def __init__(
        self, seed: int, n_rounds: int, labels: Sequence[str], names: Sequence[str], density: float
    ) -> None:
        self.n_rounds = n_rounds
        chance, own = np.split(uniform(seed, "profile label", labels, 2 * UNITS), 2, axis=1)
        of_labels = np.vstack([np.zeros(UNITS), own * (chance > 0)])
        of_labels += uniform(seed, "profile bias", [""], UNITS)
        recurrent = np.stack([_orthogonal(seed, "children"), _orthogonal(seed, "parent")])
        self.of_labels = (LABEL_SCALE * of_labels).astype(np.float32)
        self.of_channels = _channel_weights(seed, names, density).astype(np.float32)
        self.recurrent = (RECURRENT_SCALE * recurrent).astype(np.float32)

    def column_names(self) -> list[str]:
        statistics = "mean", "variance", "least", "greatest"
        columns = product(range(self.n_rounds), ("inner nodes", "leaves"), statistics, range(UNITS))
        return [f"{what} of unit {u} in round {r} at {where}" for r, where, what, u in columns]

    def pools(
        self,
        offsets: NDArray[np.int64],
        shape: NDArray[np.int32],
        labels: NDArray[np.int32],
        numbers: Numbers,
        centres: NDArray[np.float64],
        stop: NDArray[np.int32],
        instruction_set: str,
    ) -> NDArray[np.float64]:
        """A row for each tree. Labels count from 1, and `centres` holds each tree's mean ranks."""
        weights = self.of_labels, self.of_channels, self.recurrent
        inputs = offsets, shape, labels, *numbers, centres
        pools = pool_states(*inputs, *weights, self.n_rounds, stop, instruction_set)
        return pools.reshape(len(pools), -1)
