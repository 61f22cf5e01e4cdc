"""What a model file holds of an object, and what loading checks. Both follow from its class."""

from collections.abc import Iterator
from dataclasses import fields
from functools import cache
from importlib import import_module
from inspect import isabstract
from types import NoneType, UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

import numpy as np
from scipy.sparse import issparse

import ktesn
from ktesn._utils.checks import is_integer
from ktesn._utils.constraints import IS_SPARSE, Between, Shape, require
from ktesn._utils.declared import Declared, is_fitted

Restored = TypeVar("Restored", bound=Declared)

# Importing these defines every class that a file may name.
MODULES = (
    "baselines",
    "estimators.esn",
    "search.classifier",
    "search.regressor",
    "approx.hasher",
    "approx.nystroem",
)


def _public_subclasses(base: type) -> Iterator[type]:
    subclasses: list[type] = base.__subclasses__()
    for subclass in subclasses:
        if subclass.__module__.startswith("ktesn."):
            if not subclass.__name__.startswith("_"):
                yield subclass
            yield from _public_subclasses(subclass)


def _is_only_a_base(kind: type) -> bool:
    has_subclasses = any(_public_subclasses(kind))
    return isabstract(kind) or (has_subclasses and kind.__name__ not in dir(ktesn))


@cache
def stored_classes() -> dict[str, Any]:
    """The declared classes of this package, by their names. A file can create no others."""
    for module in MODULES:
        import_module(f"ktesn.{module}")
    ours = _public_subclasses(Declared)
    return {each.__name__: each for each in ours if not _is_only_a_base(each)}


def parameter_names(kind: Any) -> list[str]:
    """The fields that users set. A class without `get_params` has only state."""
    return [each.name for each in fields(kind) if each.init and hasattr(kind, "get_params")]


def restore(kind: type[Restored], values: dict[str, Any]) -> Restored:
    """An object from the values of its fields, which may have been edited and are checked.

    If only the parameters are given, the object is unfitted.
    """
    restored, parameters = kind.__new__(kind), parameter_names(kind)
    state = [each for each in fields(kind) if each.name not in parameters]
    for name in parameters:
        setattr(restored, name, values[name])
    if state and values.keys() == set(parameters):
        return restored
    require(len(values) == len(fields(kind)), f"a {kind.__name__} has other fields")
    if hasattr(restored, "check_parameters"):
        restored.check_parameters()

    shapes: list[tuple[str, Any, Shape]] = []
    for each in state:
        setattr(restored, each.name, _checked(each.name, values[each.name], each.type, shapes))
    # Lengths may be properties that read other fields, so they come once all fields are set.
    lengths: dict[str, int] = {}
    for name, value, shape in shapes:
        _check_shape(name, value, shape, restored, lengths)
    restored.check_state()
    return restored


def _checked(name: str, value: Any, annotation: Any, shapes: list[Any]) -> Any:
    """The value, if it is of the annotated type. Any Shape that it must have goes to `shapes`."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if annotation is Any:
        return value
    if origin in (Union, UnionType):
        [required] = [each for each in arguments if each is not NoneType]
        return None if value is None else _checked(name, value, required, shapes)
    if origin is Annotated:
        return _constrained(name, value, arguments[0], arguments[1:], shapes)
    if annotation is int:
        require(is_integer(value), f"{name} must be an integer")
    elif annotation is float:
        require(is_integer(value) or isinstance(value, float), f"{name} must be a number")
        return float(value)
    else:
        kind = origin or annotation
        require(isinstance(value, kind), f"{name} must be a {kind.__name__}")
    if origin is list:
        return [_checked(name, item, arguments[0], shapes) for item in value]
    if origin is dict:
        return {
            _checked(name, key, arguments[0], shapes): _checked(name, item, arguments[1], shapes)
            for key, item in value.items()
        }
    require(not isinstance(value, Declared) or is_fitted(value), f"{name} must be fitted")
    return value


def _constrained(name: str, value: Any, annotation: Any, marks: Any, shapes: list[Any]) -> Any:
    shape = next((each for each in marks if isinstance(each, Shape)), None)
    bounds = next((each for each in marks if isinstance(each, Between)), Between())
    if shape is None:
        value = _checked(name, value, annotation, shapes)
        _check_bounds(name, value, bounds)
        return value
    if get_origin(annotation) is list:
        value = _checked(name, value, annotation, shapes)
    elif IS_SPARSE in marks:
        require(issparse(value), f"{name} must be a sparse matrix")
        value = value.astype(np.float64)
        _check_bounds(name, value.data, bounds)
    else:
        require(isinstance(value, np.ndarray), f"{name} must be an array")
        if shape.dtype is not None:
            kinds = "iuf" if np.dtype(shape.dtype).kind == "f" else "iu"
            require(value.dtype.kind in kinds, f"{name} must be of {np.dtype(shape.dtype)}")
            value = np.array(value, shape.dtype, order="C")
            _check_bounds(name, value[~np.isnan(value)] if shape.gaps else value, bounds)
    shapes.append((name, value, shape))
    return value


def _check_bounds(name: str, values: Any, bounds: Between) -> None:
    inside = np.all((bounds.least <= values) & (values <= bounds.most))
    require(inside, f"{name} must lie between {bounds.least:g} and {bounds.most:g}")


def _check_shape(name: str, value: Any, shape: Shape, owner: Any, lengths: dict[str, int]) -> None:
    if not shape.lengths:
        return
    found = (len(value),) if isinstance(value, list) else value.shape
    require(len(found) == len(shape.lengths), f"{name} must have the shape {shape.lengths}")
    for wanted, length in zip(shape.lengths, found, strict=True):
        if isinstance(wanted, str):
            is_attribute = hasattr(type(owner), wanted) or wanted in vars(owner)
            wanted = getattr(owner, wanted) if is_attribute else lengths.setdefault(wanted, length)
        require(wanted in (None, length), f"{name} must have the shape {shape.lengths}")
