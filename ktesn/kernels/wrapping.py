"""For estimators that have a kernel as a parameter."""

from typing import Any, Self

from sklearn.base import BaseEstimator, clone

from ktesn.kernels.base import TakesTrees, TreeKernel
from ktesn.kernels.ktesn import KTESN


def kernel_or_default(kernel: Any) -> TreeKernel:
    """None stands for the normalised KTESN: unnormalised, the largest trees outweigh the rest."""
    if kernel is None:
        return KTESN(normalize=True)
    if not isinstance(kernel, TreeKernel):
        raise ValueError(f"kernel must be KTESN(...) or one of ktesn.baselines, not {kernel!r}")
    return kernel


class KernelEstimator(TakesTrees, BaseEstimator):
    kernel: TreeKernel | None

    def _default_kernel(self) -> TreeKernel:
        return kernel_or_default(None)

    def _new_kernel(self) -> TreeKernel:
        given = self.kernel
        return self._default_kernel() if given is None else clone(kernel_or_default(given))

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
