"""What ``k1 + k2``, ``k1 * k2`` and ``0.5 * k`` give."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from ktesn._utils.checks import check_flag, check_number
from ktesn.engine import Engine
from ktesn.engine.algebra import CombinedEngine
from ktesn.kernels.base import TreeKernel
from ktesn.pairsum import Combined, Items, Part
from ktesn.trees import Forest


class Combination(TreeKernel):
    """Fitting it fits its parts anew. Its own `n_jobs` and `progress` apply, not theirs."""

    engine_: CombinedEngine
    _multiply: ClassVar[bool] = False

    @abstractmethod
    def _terms(self) -> list[tuple[float, Any]]:
        """Each part with its weight."""

    def _parts(self) -> list[TreeKernel]:
        parts = [part for _, part in self._terms()]
        if not all(isinstance(part, TreeKernel) for part in parts):
            raise ValueError(f"only kernels of ktesn can be combined, not {parts}")
        return parts

    def _weights(self) -> list[float]:
        return [check_number("weight", weight, least=0) for weight, _ in self._terms()]

    def _combine(self, engines: Iterable[Engine]) -> CombinedEngine:
        return CombinedEngine(list(engines), self._weights(), self._multiply, self.normalize)

    def _build(self, training: Forest) -> CombinedEngine:
        return self._combine(part._build(training) for part in self._parts())

    def _advise(self, training: Forest) -> None:
        for part in self._parts():
            part._advise(training)

    def _engine_for(self, training: Forest) -> Engine:
        if hasattr(self, "engine_"):
            return self.engine_
        return self._combine(part._engine_for(training) for part in self._parts())

    def _from_plain(self, plain: Callable[[TreeKernel], Items]) -> Part:
        terms = zip(self._parts(), self._weights(), strict=True)
        parts = [part._from_plain(plain)._replace(weight=weight) for part, weight in terms]
        return Part(Combined(parts, self._multiply), 1, check_flag("normalize", self.normalize))

    def _learned(self) -> dict[str, Any]:
        parts = [copy(part) for part in self._parts()]
        for part, engine in zip(parts, self.engine_.parts, strict=True):
            part.engine_ = engine
        return {"parts": [part._learned() for part in parts], "apart": self.engine_.apart}

    def _rebuild(self, learned: dict[str, Any], trees: Forest) -> CombinedEngine:
        parts = zip(self._parts(), learned["parts"], strict=True)
        engine = self._combine(part._rebuild(own, trees) for part, own in parts)
        engine.apart = check_flag("apart", learned.get("apart", False))
        return engine


@dataclass(eq=False, repr=False)
class _Pair(Combination):
    k1: TreeKernel
    k2: TreeKernel

    @classmethod
    def of(cls, k1: TreeKernel, k2: TreeKernel) -> Self:
        return cls(k1, k2, n_jobs=k1.n_jobs or k2.n_jobs, progress=k1.progress or k2.progress)

    def _terms(self) -> list[tuple[float, Any]]:
        return [(1, self.k1), (1, self.k2)]


class KernelSum(_Pair):
    """``k1 + k2``"""


class KernelProduct(_Pair):
    """``k1 * k2``"""

    _multiply = True


@dataclass(eq=False, repr=False)
class ScaledKernel(Combination):
    """``weight * kernel``"""

    weight: float
    kernel: TreeKernel

    def _terms(self) -> list[tuple[float, Any]]:
        return [(self.weight, self.kernel)]
