"""Pairs of trees: a Gaussian on their overlaps, times a kernel on what is left of each side."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.workers import Workers
from ktesn.engine.algebra import CombinedEngine
from ktesn.engine.base import Engine, PackedOnce, Term, matrix_of
from ktesn.engine.needs import Needs
from ktesn.engine.overlaps import Compared, Overlaps
from ktesn.pairsum import Combined, Items, Part, Side
from ktesn.pairsum.mirrored import Mirrored
from ktesn.pairsum.vectors import Gaussian, Vectors
from ktesn.trees.sharing import share_numbers

REST_SHARPNESS = 0.5  # on two unit vectors a side, which gives exp(cosine - 1) for each


def _gaussian(sides: NDArray[np.float64], order: tuple[int, int], sharpness: float) -> Items:
    return Gaussian(Vectors(np.hstack([sides[side] for side in order])), sharpness)


class PairEngine(Engine):
    """g · (1 + k₁)/2 · (1 + k₂)/2, where g is the Gaussian and kᵢ compares the marked i-th trees.

    With label vectors, the two last factors' product is averaged with a Gaussian on the rests.
    """

    def __init__(
        self,
        names: list[str],
        inner: Engine,
        overlaps: Overlaps,
        sharpness: float,
        symmetric: bool,
        normalize: bool,
    ) -> None:
        super().__init__(normalize)
        self.names, self.views, self.inner, self.overlaps = names, frozenset(names), inner, overlaps
        self.unit = inner if inner.normalize else CombinedEngine([inner], [1], normalize=True)
        self.reads, self.has_subtrees = inner.reads, inner.has_subtrees
        self.sharpness = sharpness / np.size(overlaps.means)
        self.orders = [(0, 1), (1, 0)][: 1 + symmetric]
        self.of_trees = 0.5 if len(overlaps.centre) else 1

    def groups(self, examples: Any) -> NDArray[np.int32]:
        ordered = self.overlaps.view.ordered or self.inner.ordered
        return share_numbers(examples[name]._groups(self.reads, ordered) for name in self.names)

    def check(self, examples: Any, training: Any) -> None:
        for name in self.names:
            trees, known = examples[name], training[name]
            self.inner.check(trees, known)
            # The inner kernel was fitted on both views, so what only one has seems optional to it.
            if "measurements" in self.reads and {*known.measurements} - {*trees.measurements}:
                Needs.of(known).check(trees)

    def _compare(self, examples: Any) -> Compared:
        return self.overlaps.compare(*(examples[name] for name in self.names))

    def items(self, examples: Any) -> Items:
        if not len(examples):
            return Vectors(np.empty((0, 1)))
        overlaps, marked, rests = self._compare(examples)
        half = Part(Vectors(np.ones((len(examples), 1))), 0.5)
        sides = [Part(self.unit.items(trees), 0.5, True, self.unit.gamma) for trees in marked]

        def in_order(order: tuple[int, int]) -> Items:
            left = Combined([Part(Combined([sides[side], half])) for side in order], multiply=True)
            if rests.size:
                near = _gaussian(rests, order, REST_SHARPNESS)
                left = Combined([Part(left, self.of_trees), Part(near, 1 - self.of_trees)])
            shared = _gaussian(overlaps, order, self.sharpness)
            return Combined([Part(left), Part(shared)], multiply=True)

        each = list(map(in_order, self.orders))
        return Mirrored(*each) if len(each) > 1 else each[0]

    def _plain_terms(self, rows: Any, columns: PackedOnce, workers: Workers) -> list[Term]:
        """Each side accounts for its own kᵢ, and for half of their product."""

        def side_of(compared: Compared, order: tuple[int, int]) -> Side:
            blocks = _gaussian(compared.overlaps, order, self.sharpness).pack(workers)
            return Side(blocks, np.arange(len(compared.marked[0]), dtype=np.int32))

        mine, theirs, terms = self._compare(rows), self._compare(columns.trees), []
        packed = [self.unit.pack(trees, workers) for trees in mine.marked]
        others = [PackedOnce(trees) for trees in theirs.marked]
        for order in self.orders:
            shared = matrix_of(side_of(mine, (0, 1)), side_of(theirs, order), workers)
            shared *= self.of_trees / 4 / len(self.orders)
            for side, name in enumerate(self.names):
                opposite = others[order[1 - side]].side(self.unit, workers)
                factors = shared * (1 + matrix_of(packed[1 - side], opposite, workers) / 2)
                terms += [
                    term._replace(factors=term.factors * factors, view=name)
                    for term in self.unit.terms(mine.marked[side], others[order[side]], workers)
                ]
        return terms
