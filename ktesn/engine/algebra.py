"""Sums, products and multiples of kernels."""

import numpy as np
from numpy.typing import NDArray

from ktesn.engine.base import Engine
from ktesn.pairsum import Combined, Part
from ktesn.trees import Forest
from ktesn.trees.sharing import share_rows


class CombinedEngine(Engine):
    def __init__(
        self, parts: list[Engine], weights: list[float], multiply: bool, normalize: bool
    ) -> None:
        super().__init__(normalize)
        self.parts, self.weights, self.multiply = parts, weights, multiply
        self.reads_vectors = any(part.reads_vectors for part in parts)
        self.positive_definite = all(part.positive_definite for part in parts)

    def groups(self, forest: Forest) -> NDArray[np.int32]:
        """Two examples are equal only if they are so to every part."""
        numbers = np.column_stack([part.groups(forest) for part in self.parts])
        return share_rows(numbers.view(np.uint32)).of_node

    def check(self, forest: Forest, training: Forest) -> None:
        for part in self.parts:
            part.check(forest, training)

    def items(self, forest: Forest) -> Combined:
        parts = [
            Part(part.items(forest), weight, part.normalize, part.gamma)
            for part, weight in zip(self.parts, self.weights, strict=True)
        ]
        return Combined(parts, self.multiply)
