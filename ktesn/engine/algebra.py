"""Sums, products and multiples of kernels."""

from copy import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.workers import Workers
from ktesn.engine.base import Engine, Features, PackedOnce, Term, matrix_of
from ktesn.pairsum import Combined, Part
from ktesn.trees import Forest
from ktesn.trees.sharing import share_numbers


class CombinedEngine(Engine):
    def __init__(
        self,
        parts: list[Engine],
        weights: list[float],
        multiply: bool = False,
        normalize: bool = False,
        gamma: float | None = None,
    ) -> None:
        super().__init__(normalize, gamma)
        self.parts, self.weights, self.multiply = parts, weights, multiply
        self.reads = frozenset().union(*(part.reads for part in parts))
        views: list[Any] = [part.views for part in parts]
        self.views = None if None in views else frozenset().union(*views)
        self.has_subtrees = any(part.has_subtrees for part in parts)
        self.has_features = not (multiply or gamma) and all(part.has_features for part in parts)

    def groups(self, forest: Forest) -> NDArray[np.int32]:
        return share_numbers(part.groups(forest) for part in self.parts)

    def check(self, forest: Forest, training: Forest) -> None:
        for part in self.parts:
            part.check(forest, training)

    def taught(self, forest: Forest, y: Any, workers: Workers) -> Engine:
        engine = copy(self)
        engine.parts = [part.taught(forest, y, workers) for part in self.parts]
        return engine

    def importances(self) -> dict[str, float]:
        return {name: share for part in self.parts for name, share in part.importances().items()}

    def items(self, forest: Forest) -> Combined:
        parts = [
            Part(part.items(forest), weight, part.normalize, part.gamma)
            for part, weight in zip(self.parts, self.weights, strict=True)
        ]
        return Combined(parts, self.multiply)

    def _plain_terms(self, rows: Forest, columns: PackedOnce, workers: Workers) -> list[Term]:
        scales: list[Any] = self.weights
        if self.multiply:  # of two factors with subtrees, each accounts for half
            n_split = max(1, sum(part.has_subtrees for part in self.parts))
            scales = [
                matrix_of(other.pack(rows, workers), columns.side(other, workers), workers)
                / n_split
                for other in reversed(self.parts)
            ]
        return [
            term._replace(factors=term.factors * scale)
            for part, scale in zip(self.parts, scales, strict=True)
            for term in part.terms(rows, columns, workers)
        ]

    def _plain_features(self, rows: Forest) -> list[Features]:
        return [
            features._replace(scales=features.scales * weight**0.5)
            for part, weight in zip(self.parts, self.weights, strict=True)
            for features in part.features(rows)
        ]

    def parted(self) -> tuple[Engine | None, Engine | None]:
        if self.has_features or self.multiply or self.normalize:
            return super().parted()

        def sum_of(parts: tuple[Engine | None, ...]) -> Engine | None:
            weights = [weight for weight, part in zip(self.weights, parts, strict=True) if part]
            return CombinedEngine([part for part in parts if part], weights) if weights else None

        explicit, others = zip(*(part.parted() for part in self.parts), strict=True)
        return sum_of(explicit), sum_of(others)
