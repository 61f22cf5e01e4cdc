"""Declaring a parameter once, for its signature, its docstring entry and its flag."""

import inspect
import textwrap
from collections.abc import Callable
from dataclasses import field, fields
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


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def as_value(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, tuple | list) else str(value).lower()


def as_flags(parameters: dict[str, Any]) -> str:
    """As one would type them."""
    return " ".join(
        flag_of(name if value else f"no_{name}")
        if isinstance(value, bool)
        else f"{flag_of(name)} {as_value(value)}"
        for name, value in parameters.items()
    )
