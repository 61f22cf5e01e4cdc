"""For estimators that have a kernel as a parameter."""

from functools import reduce
from operator import add
from typing import Any, ClassVar, Self

from sklearn.base import BaseEstimator, clone

from ktesn.engine.parameters import FOR_LEARNING
from ktesn.formats import Reading
from ktesn.kernels.algebra import TreeKernel
from ktesn.kernels.base import TakesTrees
from ktesn.kernels.ktesn import KTESN
from ktesn.trees import Examples


def kernel_or_default(
    kernel: Any, forest: Any = None, default: dict[str, Any] = FOR_LEARNING
) -> TreeKernel:
    """The given kernel, or else the recommended one for these trees."""
    if kernel is None and isinstance(forest, Examples):
        each = [kernel_or_default(None, forest[name], default).on(name) for name in forest.views]
        return reduce(add, each).set_params(normalize=True)
    if kernel is None:
        kernel = KTESN(**default)
        if forest is not None and forest.features is None:
            kernel.epsilon = 0
        if forest is not None and not forest.measurements:
            kernel.bins = None
        return kernel
    if not isinstance(kernel, TreeKernel):
        raise ValueError(f"kernel must be KTESN(...) or one of ktesn.baselines, not {kernel!r}")
    return kernel


class KernelEstimator(TakesTrees, BaseEstimator):
    kernel: TreeKernel | None
    kernel_: TreeKernel
    _default: ClassVar[dict[str, Any]] = FOR_LEARNING

    def _new_kernel(self, forest: Any) -> TreeKernel:
        return clone(kernel_or_default(self.kernel, forest, self._default))

    @property
    def reading_(self) -> Reading | None:
        """How the training trees were read."""
        return self.kernel_.reading_

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Those named ``kernel__...`` also reach the default kernel."""
        nested = any(name.startswith("kernel__") for name in params)
        if nested and params.get("kernel", self.kernel) is None:
            params["kernel"] = KTESN(**self._default)
        return super().set_params(**params)


def stored_kernel(state: dict[str, Any]) -> TreeKernel:
    kernel = state.get("kernel")
    if not isinstance(kernel, TreeKernel) or not hasattr(kernel, "engine_"):
        raise ValueError("the model lacks its fitted kernel")
    return kernel
