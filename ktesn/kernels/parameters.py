"""The parameters that several kernels and functions take, with their defaults and meanings."""

from typing import Any, Literal, TypedDict

from numpy.typing import DTypeLike

from ktesn._utils.checks import check_number
from ktesn._utils.declared import Declared, internal, parameter

MAX_EXPONENT = 1e6
HOW_TO_RUN = frozenset({"dtype", "n_jobs", "progress"})

Exponent = float | Literal["psd"]


def resolve_exponent(exponent: Any, n_dimensions: int) -> float:
    """ν, for points of so many dimensions."""
    if isinstance(exponent, str) and exponent == "psd":
        return n_dimensions // 2 + 1  # Askey: ν ≥ (N + 1) / 2
    return check_number('exponent, unless "psd",', exponent, most=MAX_EXPONENT)


class CommonParameters(Declared, kw_only=True):
    """What every kernel takes."""

    normalize: bool = parameter(
        False, "bool", "Divide by the root of the two self-kernels, so that size does not count."
    )
    dtype: DTypeLike = parameter(
        "float64",
        '"float64" or "float32"',
        "The matrix's precision. float32 takes half the memory and about half the time, and is "
        "right to within 1e-5 of the largest entry.",
    )
    n_jobs: int | None = parameter(
        None,
        "int or None",
        "Threads; by default the CPUs that the process may use, capped by OMP_NUM_THREADS. "
        "It changes no bit of the result.",
    )
    progress: bool = parameter(False, "bool", "Show a progress bar on standard error.")


class GaussianParameters(Declared, kw_only=True):
    """For a kernel that can put a Gaussian on its own normalised values."""

    gamma: float | None = parameter(
        None,
        "float or None",
        "Return exp(-gamma * (2 - 2 * k)), a Gaussian on the normalised kernel k. It normalises "
        "whatever normalize says.",
    )

    @internal
    def check_gamma(self) -> None:
        if self.gamma is not None:
            check_number("gamma", self.gamma)

    @property
    @internal
    def gaussian(self) -> float | None:
        return None if self.gamma is None else float(self.gamma)


class ExponentParameters(Declared, kw_only=True):
    """For a kernel that weighs pairs of points by their distance."""

    exponent: Exponent = parameter(
        "psd",
        'float or "psd"',
        'States at distance d weigh epsilon * (1 - d / epsilon) ** exponent. "psd" is the smallest '
        "integer that makes the kernel positive definite; 1 is the paper's.",
    )


class CommonOptions(TypedDict, total=False):
    """The common parameters as keyword arguments, for type checkers."""

    normalize: bool
    dtype: DTypeLike
    n_jobs: int | None
    progress: bool
