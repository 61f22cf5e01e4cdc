"""A kernel on one view of `Examples`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.workers import Workers
from ktesn.engine.base import Engine, Features, PackedOnce, Term
from ktesn.pairsum import Items


class ViewEngine(Engine):
    """The inner engine's items, which it normalises as that engine would."""

    def __init__(self, inner: Engine, name: str, normalize: bool = False) -> None:
        super().__init__(normalize or inner.normalize, inner.gamma)
        self.inner, self.name, self.views = inner, name, frozenset({name})
        self.reads, self.apart = inner.reads, inner.apart
        self.has_features, self.has_subtrees = inner.has_features, inner.has_subtrees

    def items(self, examples: Any, *first_round: int) -> Items:
        return self.inner.items(examples[self.name], *first_round)

    def groups(self, examples: Any) -> NDArray[np.int32]:
        return self.inner.groups(examples[self.name])

    def check(self, examples: Any, training: Any) -> None:
        self.inner.check(examples[self.name], training[self.name])

    def taught(self, examples: Any, y: Any, workers: Workers) -> Engine:
        inner = self.inner.taught(examples[self.name], y, workers)
        return ViewEngine(inner, self.name, self.normalize)

    def importances(self) -> dict[str, float]:
        return {f"{self.name}: {name}": share for name, share in self.inner.importances().items()}

    def _plain_terms(self, rows: Any, columns: PackedOnce, workers: Workers) -> list[Term]:
        terms = self.inner._plain_terms(rows[self.name], columns.on(self.name), workers)
        return [term._replace(view=self.name) for term in terms]

    def _plain_features(self, rows: Any) -> list[Features]:
        parts = self.inner._plain_features(rows[self.name])
        return [part._replace(view=self.name) for part in parts]

    def parted(self) -> tuple[Engine | None, Engine | None]:
        if self.normalize:
            return super().parted()
        explicit, rest = (part and ViewEngine(part, self.name) for part in self.inner.parted())
        return explicit, rest
