"""The kernel's parameters, with their defaults and meanings."""

from dataclasses import dataclass
from typing import Any

from ktesn._utils.checks import check_number
from ktesn._utils.parameters import parameter
from ktesn.reservoir.parameters import ReservoirParameters

MAX_EXPONENT = 1e6

# What stands in where no kernel is given: to learn, and to find similar trees.
FOR_LEARNING: dict[str, Any] = {
    "depth": 2,
    "epsilon": None,
    "counts": "sqrt",
    "bins": (4, 12),
    "normalize": True,
}
FOR_SEARCH: dict[str, Any] = FOR_LEARNING | {"counts": "binary", "idf": True}


def resolve_exponent(exponent: Any, n_dimensions: int) -> float:
    if isinstance(exponent, str) and exponent == "psd":
        return n_dimensions // 2 + 1  # Askey: ν ≥ (N + 1) / 2
    return check_number('exponent, unless "psd",', exponent, most=MAX_EXPONENT)


@dataclass(kw_only=True, eq=False, repr=False)
class CommonParameters:
    """What every kernel takes."""

    normalize: bool = parameter(
        False, "bool", "Divide by the root of the two self-kernels, so that size does not count."
    )
    dtype: Any = parameter(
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


@dataclass(kw_only=True, eq=False, repr=False)
class BallParameters(CommonParameters):
    """What the sum over pairs of points takes."""

    epsilon: float = parameter(0.1, "float", "States closer than this match.")
    exponent: float | str = parameter(
        "psd",
        'float or "psd"',
        'States at distance d weigh epsilon * (1 - d / epsilon) ** exponent. "psd" is the smallest '
        "integer that makes the kernel positive definite; 1 is the paper's.",
    )

    def _exponent(self, n_dimensions: int) -> float:
        return resolve_exponent(self.exponent, n_dimensions)


@dataclass(kw_only=True, eq=False, repr=False)
class KernelParameters(BallParameters, ReservoirParameters):
    epsilon: Any = parameter(
        0.1,
        'float, "auto", a share or None',
        "States closer than this match. With 0 only equal subtrees match, each pair with the "
        'weight 1. "auto" takes the radius, and the scale of any label vectors or features, from '
        'the training trees, so that 1% of the pairs of distinct states match. A text such as "5%" '
        'does the same for another share. None is 0 for plain labels, and "auto" with at least 32 '
        "units where there are label vectors or features.",
    )
    depth: int | None = parameter(
        None,
        "int or None",
        "Compare subtrees cut 0, 1, ..., depth levels below their roots, and add up these rounds; "
        "at most 100. None compares whole subtrees, as the paper does.",
    )
    parents: bool = parameter(
        False, "bool", "Let each round also see the node's parent. It needs a depth."
    )
    idf: bool = parameter(
        False, "bool", "Let a subtree count for more, the fewer training trees hold it."
    )
    features: bool = parameter(
        True, "bool", "Where nodes have features, read those. False reads all nodes by label."
    )
    counts: str = parameter(
        "all",
        '"all", "sqrt" or "binary"',
        "How a subtree that a tree holds n times counts: n times, sqrt(n) times or once.",
    )
    bins: Any = parameter(
        None,
        "int, several or None",
        "Also compare the nodes' measurements, each cut into so many bins at the training trees' "
        "quantiles. Several numbers, such as (4, 12), are averaged. Bins match exactly, whatever "
        "epsilon is. Where the training trees have no measurements, it has no effect.",
    )
    gamma: float | None = parameter(
        None,
        "float or None",
        "Return exp(-gamma * (2 - 2 * k)), a Gaussian on the normalised kernel k. It normalises "
        "whatever normalize says.",
    )
