"""The reservoir's parameters, with their defaults and meanings."""

from typing import Any, Literal, TypedDict

import numpy as np

from ktesn._utils.checks import check_flag, check_integer, check_number, is_integer
from ktesn._utils.declared import Declared, internal, parameter
from ktesn.reservoir.label_vectors import check_label_vectors
from ktesn.trees import Forest

MAX_UNITS = 4096

Degree = int | Literal["typical"] | None
Seed = int | np.random.RandomState | None


class ReservoirParameters(Declared, kw_only=True):
    n_units: int = parameter(10, "int", "N, the dimension of a node's state; at most 4,096.")
    input_scaling: float = parameter(
        1.0, "float", "Input weights and the bias are uniform between plus and minus this."
    )
    sigma: float = parameter(
        1.0, "float", "How much children count: max_degree times the recurrent weights' norm."
    )
    connectivity: float = parameter(
        0.4, "float", "The fraction of recurrent weights that are not zero."
    )
    max_degree: Degree = parameter(
        4,
        'int, "typical" or None',
        "D, which only scales the recurrent weights; wider nodes are legal. None takes the "
        'largest out-degree of the training trees, as the paper does, and "typical" the 99th '
        "percentile over their inner nodes.",
    )
    ordered: bool = parameter(False, "bool", "Let the order of siblings count.")
    label_vectors: Any = parameter(
        None,
        "mapping, function or None",
        "From a label to a vector, such as a word embedding, so that near labels match softly. "
        "A label that is missing, or maps to None, keeps its own random weights.",
    )
    random_state: Seed = parameter(
        0, "int", "The seed of the weights. An estimator also takes None, and draws one at fit."
    )

    @internal
    def check_reservoir_parameters(self) -> None:
        check_integer("n_units", self.n_units, most=MAX_UNITS)
        check_number("input_scaling", self.input_scaling)
        check_number("sigma", self.sigma)
        check_number("connectivity", self.connectivity, most=1)
        check_flag("ordered", self.ordered)
        check_label_vectors(self.label_vectors)
        if not isinstance(self.random_state, np.random.RandomState | None):
            check_integer("random_state", self.random_state, least=0)
        degree: Any = self.max_degree
        is_number = is_integer(degree) and 1 <= degree < 2**63
        if not (is_number or degree is None or (isinstance(degree, str) and degree == "typical")):
            raise ValueError(
                f'max_degree must be a positive integer, "typical" or None, not {degree!r}'
            )


class ReservoirOptions(TypedDict, total=False):
    """The reservoir's parameters as keyword arguments, for type checkers."""

    n_units: int
    input_scaling: float
    sigma: float
    connectivity: float
    max_degree: Degree
    ordered: bool
    label_vectors: Any
    random_state: Seed


def typical_degree(forest: Forest) -> int:
    """The least degree that 99% of the inner nodes do not exceed."""
    at_most = np.cumsum(np.bincount(forest.degrees, minlength=2)[1:])
    return 1 + int(np.searchsorted(100 * at_most, 99 * at_most[-1]))


def resolve_degree(max_degree: Any, forest: Forest) -> int:
    """D, from the parameter `max_degree` and the training trees."""
    if max_degree is None:
        return int(forest.degrees.max(initial=1))
    return typical_degree(forest) if isinstance(max_degree, str) else int(max_degree)
