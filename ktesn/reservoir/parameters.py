"""The reservoir's parameters, and the way that every parameter is declared just once."""

import inspect
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

Documented = TypeVar("Documented", bound=Callable[..., Any])


def parameter(default: Any, kind: str, meaning: str) -> Any:
    """A dataclass field whose kind and meaning also make its docstring entry and its flag."""
    return field(default=default, metadata={"kind": kind, "meaning": meaning})


def documents(declared: type) -> Callable[[Documented], Documented]:
    """List a dataclass's parameters at `{parameters}` in a docstring, and for `**parameters`."""

    def decorate(target: Documented) -> Documented:
        entries = [
            f"{each.name} : {each.metadata['kind']}, default={each.default!r}\n"
            + textwrap.fill(each.metadata["meaning"], 96, initial_indent="    ").replace(
                "\n", "\n    "
            )
            for each in fields(declared)
        ]
        text = inspect.cleandoc(target.__doc__ or "")
        target.__doc__ = text.replace("{parameters}", "\n".join(entries))
        signature = inspect.signature(target)
        if "parameters" in signature.parameters:
            own = [each for each in signature.parameters.values() if each.name != "parameters"]
            listed = own + list(inspect.signature(declared).parameters.values())
            target.__signature__ = signature.replace(parameters=listed)  # type: ignore[attr-defined]
        return target

    return decorate


def values_of(source: Any, declared: type) -> dict[str, Any]:
    """The values that `source` has for the parameters of a dataclass."""
    return {name: getattr(source, name) for name in declared.__dataclass_fields__}  # type: ignore[attr-defined]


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
        None,
        'int, "typical" or None',
        "D, which only scales the recurrent weights; wider nodes are legal. By default the "
        'largest out-degree of the training trees; "typical" takes the 99th percentile over '
        "their inner nodes.",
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
