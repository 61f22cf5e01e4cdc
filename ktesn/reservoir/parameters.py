"""The reservoir's parameters, with their defaults and meanings."""

from dataclasses import dataclass
from typing import Any

from ktesn._utils.parameters import parameter


@dataclass(kw_only=True, eq=False, repr=False)
class ReservoirParameters:
    n_units: int = parameter(10, "int", "N, the dimension of a node's state; at most 4,096.")
    input_scaling: float = parameter(
        1.0, "float", "Input weights and the bias are uniform between plus and minus this."
    )
    sigma: float = parameter(
        1.0, "float", "How much children count: max_degree times the recurrent weights' norm."
    )
    connectivity: float = parameter(
        0.4, "float", "The share of recurrent weights that are not zero."
    )
    max_degree: int | str | None = parameter(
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
    random_state: Any = parameter(
        0, "int", "The seed of the weights. An estimator also takes None, and draws one at fit."
    )
