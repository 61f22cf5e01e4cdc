"""For estimators that have a kernel as a parameter."""

from typing import Any, Self

from sklearn.base import BaseEstimator, clone

from ktesn.engine.parameters import FOR_LEARNING
from ktesn.formats import Reading
from ktesn.kernels.base import TakesTrees, TreeKernel
from ktesn.kernels.ktesn import KTESN


def kernel_or_default(
    kernel: Any, forest: Any = None, default: dict[str, Any] = FOR_LEARNING
) -> TreeKernel:
    """The given kernel, or else the recommended one for these trees."""
    if isinstance(forest, dict):
        forest, default = None, forest
    if kernel is None:
        plain = forest is not None and forest.features is None
        return KTESN(**default | ({"epsilon": 0} if plain else {}))
    if not isinstance(kernel, TreeKernel):
        raise ValueError(f"kernel must be KTESN(...) or one of ktesn.baselines, not {kernel!r}")
    return kernel


class KernelEstimator(TakesTrees, BaseEstimator):
    kernel: TreeKernel | None
    kernel_: TreeKernel

    def _new_kernel(self, forest: Any = None) -> TreeKernel:
        if self.kernel is None:
            return self._default_kernel(forest)
        return clone(kernel_or_default(self.kernel))

    def _default_kernel(self, forest: Any = None) -> TreeKernel:
        return kernel_or_default(None, forest)

    @property
    def reading_(self) -> Reading | None:
        """How the training trees were read."""
        return self.kernel_.reading_

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Those named ``kernel__...`` also reach the default kernel."""
        nested = any(name.startswith("kernel__") for name in params)
        if nested and params.get("kernel", self.kernel) is None:
            params["kernel"] = self._default_kernel()
        return super().set_params(**params)


def stored_kernel(state: dict[str, Any]) -> TreeKernel:
    kernel = state.get("kernel")
    if not isinstance(kernel, TreeKernel) or not hasattr(kernel, "engine_"):
        raise ValueError("the model lacks its fitted kernel")
    return kernel
