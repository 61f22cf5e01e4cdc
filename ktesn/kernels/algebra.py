"""Kernels, and what ``k1 + k2``, ``k1 * k2``, ``0.5 * k`` and ``k.on(name)`` give."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar, Self

from ktesn._utils.checks import check_flag, check_number, is_integer
from ktesn.engine import Engine
from ktesn.engine.algebra import CombinedEngine
from ktesn.engine.views import ViewEngine
from ktesn.kernels.base import KernelTransformer
from ktesn.pairsum import Combined, Items, Part, check_dtype
from ktesn.trees import Forest


class TreeKernel(KernelTransformer):
    """A kernel between trees, as a scikit-learn transformer.

    A subclass is a dataclass of its parameters that builds an `Engine` from the training trees.
    """

    __array_ufunc__ = None  # so that a NumPy number times a kernel comes to __rmul__

    def __add__(self, other: Any) -> "TreeKernel":
        if isinstance(other, TreeKernel):
            return KernelSum.of(self, other)
        return self if is_integer(other) and other == 0 else NotImplemented  # 0 starts `sum`

    def __mul__(self, other: Any) -> "TreeKernel":
        if isinstance(other, TreeKernel):
            return KernelProduct.of(self, other)
        if not isinstance(other, Real):
            return NotImplemented
        weight = check_number("a kernel's weight", other, least=0)
        return ScaledKernel(
            weight, self, dtype=self.dtype, n_jobs=self.n_jobs, progress=self.progress
        )

    __radd__, __rmul__ = __add__, __mul__

    def on(self, name: str) -> "TreeKernel":
        """The same kernel for `Examples`, of which it reads the view of this name."""
        return ViewKernel(self, name, dtype=self.dtype, n_jobs=self.n_jobs, progress=self.progress)

    def _as_part(self, kernel: Any) -> "TreeKernel":
        """A kernel within this one, whose threads and progress bar it takes."""
        if not isinstance(kernel, TreeKernel):
            raise ValueError(f"only kernels of ktesn can be combined, not {kernel!r}")
        part = copy(kernel)
        part.n_jobs, part.progress = self.n_jobs, self.progress
        return part


def _learned_by(kernel: TreeKernel, engine: Engine) -> dict[str, Any]:
    """What a part has learned, whose engine was built by the whole."""
    fitted = copy(kernel)
    fitted.engine_ = engine
    return fitted._learned()


class Combination(TreeKernel):
    """Fitting it fits its parts anew. Its `dtype`, `n_jobs` and `progress` apply, not theirs."""

    engine_: CombinedEngine
    _multiply: ClassVar[bool] = False

    @abstractmethod
    def _terms(self) -> list[tuple[float, Any]]:
        """Each part with its weight."""

    def _parts(self) -> list[TreeKernel]:
        return [self._as_part(part) for _, part in self._terms()]

    def _weights(self) -> list[float]:
        return [check_number("weight", weight, least=0) for weight, _ in self._terms()]

    def _combine(self, engines: Iterable[Engine]) -> CombinedEngine:
        return CombinedEngine(list(engines), self._weights(), self._multiply, self.normalize)

    def _build(self, training: Forest) -> CombinedEngine:
        return self._combine(part._build(training) for part in self._parts())

    @property
    def _supervised(self) -> bool:
        return any(part._supervised for part in self._parts())

    def _check_kind(self, trees: Any) -> None:
        for part in self._parts():
            part._check_kind(trees)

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
        parts = map(_learned_by, self._parts(), self.engine_.parts)
        return {"parts": list(parts), "apart": self.engine_.apart}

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
        n_jobs, progress = k1.n_jobs or k2.n_jobs, k1.progress or k2.progress
        dtype = max(check_dtype(k1.dtype), check_dtype(k2.dtype)).name
        return cls(k1, k2, dtype=dtype, n_jobs=n_jobs, progress=progress)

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


@dataclass(eq=False, repr=False)
class ViewKernel(TreeKernel):
    """``kernel.on(view)``"""

    kernel: TreeKernel
    view: str
    _reads_views = True

    @property
    def _inner(self) -> TreeKernel:
        return self._as_part(self.kernel)

    @property
    def _supervised(self) -> bool:
        return self._inner._supervised

    def _check_kind(self, trees: Any) -> None:
        super()._check_kind(trees)
        if not isinstance(self.view, str):
            raise ValueError(f"a view's name must be a string, not {self.view!r}")
        self._inner._check_kind(trees[self.view])

    def _around(self, inner: Engine) -> Engine:
        return ViewEngine(inner, self.view, check_flag("normalize", self.normalize))

    def _build(self, training: Any) -> Engine:
        return self._around(self._inner._build(training[self.view]))

    def _advise(self, training: Any) -> None:
        self.kernel._advise(training[self.view])

    def _engine_for(self, training: Any) -> Engine:
        self._check_kind(training)
        if hasattr(self, "engine_"):
            return self.engine_
        return self._around(self._inner._engine_for(training[self.view]))

    def _from_plain(self, plain: Callable[[TreeKernel], Items]) -> Part:
        part = self.kernel._from_plain(lambda inner: plain(inner.on(self.view)))
        return part._replace(normalize=part.normalize or self.normalize)

    def _shallower(self, trees: Any) -> list[TreeKernel]:
        return [each.on(self.view) for each in self.kernel._shallower(trees[self.view])]

    def _fold_matrices(self, trees: Any, *lessons: Any) -> Any:
        return self.kernel._fold_matrices(trees[self.view], *lessons)

    def _learned(self) -> dict[str, Any]:
        return _learned_by(self.kernel, self.engine_.inner)  # type: ignore[attr-defined]

    def _rebuild(self, learned: dict[str, Any], trees: Any) -> Engine:
        return self._around(self.kernel._rebuild(learned, trees[self.view]))
