"""A kernel on pairs of trees."""

from dataclasses import dataclass
from typing import Any

from ktesn._utils.checks import check_flag, check_integer, check_number
from ktesn._utils.parameters import documents, parameter
from ktesn._utils.stored import stored_labels
from ktesn.engine import Engine
from ktesn.engine.overlaps import Overlaps
from ktesn.engine.pairs import PairEngine
from ktesn.engine.parameters import FOR_LEARNING
from ktesn.engine.subtrees import MAX_DEPTH
from ktesn.kernels.algebra import TreeKernel, _learned_by
from ktesn.kernels.wrapping import kernel_or_default
from ktesn.reservoir.label_vectors import check_label_vectors, warn_if_unused
from ktesn.trees.rounds import View

FOR_PAIRS = FOR_LEARNING | {"epsilon": 0, "idf": True}


@dataclass(eq=False, repr=False)
class _Parameters(TreeKernel):
    kernel: TreeKernel | None = parameter(
        None,
        "kernel or None",
        "Compares what is left of the trees, normalised. Its depth, order and label vectors also "
        'serve the overlaps. By default KTESN(depth=2, epsilon=0, counts="sqrt", idf=True).',
    )
    symmetric: bool = parameter(
        False, "bool", "Whether the order of a pair's two trees means nothing."
    )
    views: Any = parameter(
        None, "two names or None", "The views that make a pair, where the examples have more."
    )
    gamma: float = parameter(0.25, "float", "The sharpness of the Gaussian on the overlaps.")


@documents(_Parameters)
class PairKernel(_Parameters):
    """A kernel on `Examples` that compares pairs of trees by what their two trees share.

    It multiplies a Gaussian on how much of each tree the other holds with a kernel on each side's
    trees, in which the leaves and rare labels that both hold read ``<shared>``.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    trees_ : Examples
        The training pairs.
    """

    engine_: PairEngine
    _reads_views = True

    def _inner(self) -> TreeKernel:
        return self._as_part(kernel_or_default(self.kernel, None, FOR_PAIRS))

    def _of_overlaps(self) -> tuple[View, Any]:
        inner = self._inner()
        depth, ordered = getattr(inner, "depth", None), getattr(inner, "ordered", True)
        depth = check_integer("depth", 2 if depth is None else depth, least=0, most=MAX_DEPTH)
        vectors = check_label_vectors(getattr(inner, "label_vectors", None))
        return View(depth, False, check_flag("ordered", ordered), features=False), vectors

    def _engine(self, names: list[str], inner: Engine, overlaps: Overlaps) -> PairEngine:
        gamma = check_number("gamma", self.gamma)
        symmetric = check_flag("symmetric", self.symmetric)
        return PairEngine(names, inner, overlaps, gamma, symmetric, self.normalize)

    def _names(self, training: Any) -> list[str]:
        names = training.views if self.views is None else self.views
        names = [names] if isinstance(names, str) else [*map(str, names)]
        if len(set(names)) != len(names) or len(names) != 2:
            raise ValueError(f"a pair is two views, not {names}; name two with views=[...]")
        return names

    def _build(self, training: Any) -> PairEngine:
        names = self._names(training)
        first, second = (training[name] for name in names)
        if not len(first):
            raise ValueError("a pair kernel needs training pairs")
        self._inner()._check_kind(first)
        overlaps = Overlaps.fit(first, second, *self._of_overlaps(), bool(self.symmetric))
        first, second = overlaps.marked(first, second)
        inner = self._inner()._build(first + second._replace(reading=first.reading))
        return self._engine(names, inner, overlaps)

    def _advise(self, training: Any) -> None:
        if (vectors := self._of_overlaps()[1]) is not None:
            warn_if_unused(vectors, training[self._names(training)[0]]._only(()))

    def _learned(self) -> dict[str, Any]:
        inner = _learned_by(self._inner(), self.engine_.inner)
        return self.engine_.overlaps.learned() | {"labels": self.engine_.names, "inner": inner}

    def _rebuild(self, learned: dict[str, Any], trees: Any) -> PairEngine:
        if len(names := stored_labels(learned)) != 2:
            raise ValueError("the model must name two views")
        inner = self._inner()._rebuild(learned["inner"], trees[names[0]])
        return self._engine(names, inner, Overlaps.restore(learned, *self._of_overlaps()))
