"""Declaring a class's parameters and its fitted state, each in one place.

A parameter's declaration makes its argument, its docstring entry and its command-line flag. The
annotations of the state say what a model file holds, and what loading checks.
"""

import inspect
import textwrap
from collections.abc import Callable
from dataclasses import Field, dataclass, field, fields
from functools import cached_property
from typing import Any, ClassVar, Literal, TypeVar, dataclass_transform

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])


def parameter(default: Any, kind: str, meaning: str) -> Any:
    """Declare a constructor argument, with its type in words and its meaning."""
    return field(default=default, metadata={"kind": kind, "meaning": meaning})


def fitted(*, init: Literal[False] = False) -> Any:
    """Declare an attribute that fitting sets. Its annotation says what it may hold."""
    return field(init=init)


def internal(member: Function) -> Function:
    """Mark a method that other parts of the package call, but that the manual leaves out."""
    member.is_internal = True  # type: ignore[attr-defined]
    return member


@dataclass_transform(eq_default=False, field_specifiers=(fitted,))
class Declared:
    """Every subclass is a dataclass, whose fields are all that a model file holds of it.

    Anything derived from the fields belongs in a `cached_property`, which copies and pickles drop.
    """

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]

    def __init_subclass__(cls, kw_only: bool = False, **others: Any) -> None:
        super().__init_subclass__(**others)
        dataclass(cls, eq=False, repr=False, kw_only=kw_only)
        if "{parameters}" in (cls.__doc__ or "") and parameter_fields(cls):
            cls.__doc__ = _with_parameters(cls.__doc__ or "", cls)

    def check_state(self) -> None:
        """Raise ValueError if loaded fields, each valid by its annotation, do not fit together."""

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not _is_cached(self, name)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            # Dask may unpickle an array at an unaligned address, which native code cannot read.
            unaligned = isinstance(value, np.ndarray) and not value.flags.aligned
            setattr(self, name, value.copy() if unaligned else value)


def _is_cached(owner: Declared, name: str) -> bool:
    return isinstance(getattr(type(owner), name, None), cached_property)


def parameter_fields(declared: Any) -> list[Field[Any]]:
    """The fields that were declared with `parameter`, in the order of the signature."""
    described = [each for each in fields(declared) if each.metadata]
    return sorted(described, key=lambda each: bool(each.kw_only))


def parameter_values(source: Any, declared: type) -> dict[str, Any]:
    """The values that `source` has for the parameters of a declared class."""
    return {each.name: getattr(source, each.name) for each in parameter_fields(declared)}


def is_fitted(model: Declared) -> bool:
    """Whether every attribute that was declared with `fitted` is set."""
    state = vars(model)
    return all(each.init or each.name in state for each in model.__dataclass_fields__.values())


def forget_fit(model: Declared) -> None:
    """Delete the fitted attributes, and everything that was derived from them."""
    unset = {each.name for each in fields(model) if not each.init}
    for name in [*vars(model)]:
        if name in unset or _is_cached(model, name):
            delattr(model, name)


def _with_parameters(docstring: str, declared: type) -> str:
    entries = []
    for each in parameter_fields(declared):
        meaning = textwrap.indent(textwrap.fill(each.metadata["meaning"], 92), "    ")
        entries.append(
            f"{each.name} : {each.metadata['kind']}, default={each.default!r}\n{meaning}"
        )
    return inspect.cleandoc(docstring).replace("{parameters}", "\n".join(entries))


def takes_parameters_of(declared: type) -> Callable[[Function], Function]:
    """Spell out a function's `**parameters`, in its signature and at `{parameters}` in its text."""

    def decorate(function: Function) -> Function:
        function.__doc__ = _with_parameters(function.__doc__ or "", declared)
        signature = inspect.signature(function)
        own = [each for each in signature.parameters.values() if each.name != "parameters"]
        listed = own + list(inspect.signature(declared).parameters.values())
        function.__signature__ = signature.replace(parameters=listed)  # type: ignore[attr-defined]
        return function

    return decorate
