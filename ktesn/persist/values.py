"""Models and their parts as JSON, with arrays set aside as bytes.

A value that JSON lacks is ``{"type": name, ...}``. `fields.py` lists what is kept of each class.
What is written here is a promise to users: a change needs a new format version and a migration.
"""

from collections.abc import Mapping
from hashlib import sha256
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse
from sklearn.base import BaseEstimator, clone

from ktesn.formats import Reading
from ktesn.persist.fields import FOREST, MODELS
from ktesn.persist.migrations import migrate
from ktesn.trees import Examples, Forest
from ktesn.trees.arrays import has_long_text

# Equal arrays are stored once, and a model may copy each use of one.
FREE_BYTES, MOST_REUSE = 2**26, 100
NUMERIC = {
    np.dtype(code).newbyteorder("<").str
    for code in ("?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8")
}


def _is_model(value: Any) -> bool:
    return any(type(value) is fields.model for fields in MODELS.values())


def is_fitted_model(value: Any) -> bool:
    return _is_model(value) and any(name.endswith("_") for name in vars(value))


def _listed(names: str, values: dict[str, Any]) -> dict[str, Any]:
    return {name: values[name] for name in names.split()}


def _is_table(mapping: Mapping[Any, Any]) -> bool:
    """Whether it maps to arrays of one kind, as embeddings do, which are stored as one array."""
    kinds = {(v.shape, v.dtype) if isinstance(v, np.ndarray) else None for v in mapping.values()}
    return len(kinds) == 1 and None not in kinds


class Encoder:
    def __init__(self) -> None:
        self.arrays: dict[str, bytes] = {}

    def _fields(self, kind: str, **fields: Any) -> dict[str, Any]:
        return {"type": kind} | {name: self(value) for name, value in fields.items()}

    def _array(self, array: NDArray[Any]) -> dict[str, Any]:
        if array.dtype.kind in "UOT" and array.ndim == 1:
            return self._fields(
                "texts" if array.dtype.kind == "U" else "objects", of=array.tolist()
            )
        dtype = array.dtype.newbyteorder("<")
        if dtype.str not in NUMERIC:
            raise ValueError(f"a model file cannot hold an array of {array.dtype}")
        data = array.astype(dtype).tobytes()
        name = sha256(data).hexdigest()[:32]
        self.arrays[name] = data
        return self._fields("array", member=name, dtype=dtype.str, shape=list(array.shape))

    def __call__(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list):
            return [self(item) for item in value]
        if isinstance(value, tuple):
            return self._fields("tuple", of=list(value))
        if isinstance(value, np.ndarray):
            return self._array(value)
        if isinstance(value, Mapping):
            values = np.array(list(value.values())) if _is_table(value) else list(value.values())
            return self._fields("mapping", keys=list(value), values=values)
        if issparse(value):
            rows = csr_array(value)
            parts = {"data": rows.data, "indices": rows.indices, "offsets": rows.indptr}
            return self._fields("sparse", shape=list(rows.shape), **parts)
        if isinstance(value, Forest):
            return self._fields("forest", **_listed(FOREST, value._fields()))
        if isinstance(value, Examples):
            return self._fields("examples", views=dict(value.views))
        if isinstance(value, Reading):
            return self._fields("reading", of=value.as_dict())
        if _is_model(value):
            return self._model(value)
        raise ValueError(
            f"a model file holds only data, and cannot hold a {type(value).__name__}; in place of "
            "a function pass a dict, such as {label: function(label) for label in vocabulary}"
        )

    def _model(self, model: BaseEstimator) -> dict[str, Any]:
        name = type(model).__name__
        fields = MODELS[name]
        parameters = getattr(model, "_stored_parameters", lambda: model.get_params(deep=False))()
        if "dtype" in parameters:
            parameters["dtype"] = np.dtype(parameters["dtype"]).name
        for own, value in parameters.items():
            if is_fitted_model(value):  # its trees are no part of this model
                parameters[own] = clone(value)
        return self._fields(
            "model",
            name=name,
            parameters=_listed(fields.parameters, parameters),
            state=_listed(fields.state, model._state()) if is_fitted_model(model) else None,
        )


class _LongTexts(list[Any]):
    """A list that NumPy takes as objects, where it would pad every string to the longest."""

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        return np.fromiter(self, object, len(self))


class Decoder:
    def __init__(self, members: dict[str, bytes], manifest: dict[str, Any]) -> None:
        self._members, self._is_old = members, manifest["version"] < 3
        # Files of formats 1 and 2 note the reading beside the model, if a command wrote them.
        self._noted = Reading.from_notes(manifest["notes"].get("reading")) if self._is_old else None
        self._allowance = FREE_BYTES + MOST_REUSE * sum(map(len, members.values()))

    def _array(self, member: str, dtype: str, shape: list[int]) -> NDArray[Any]:
        self._allowance -= len(self._members[member])
        if self._allowance < 0:
            raise ValueError(f"its arrays, with their repeats, take {MOST_REUSE} times its size")
        return np.frombuffer(self._members[member], dtype).reshape(shape)

    def _model(self, name: str, parameters: dict[str, Any], state: dict[str, Any] | None) -> Any:
        if self._is_old:
            migrate(name, parameters, state, self._noted)
        model = MODELS[name].model(**parameters)
        if state is not None:
            model._restore(state)
        return model

    def __call__(self, value: Any) -> Any:
        if isinstance(value, list):
            items = [self(item) for item in value]
            return _LongTexts(items) if has_long_text(items) else items
        if not isinstance(value, dict):
            return value
        fields = {name: self(item) for name, item in value.items()}
        match fields.pop("type"):
            case "tuple":
                return tuple(fields["of"])
            case "texts" if all(isinstance(text, str) for text in fields["of"]):
                return np.array(fields["of"], object if has_long_text(fields["of"]) else str)
            case "objects":
                return np.fromiter(fields["of"], object)
            case "array" if fields["dtype"] in NUMERIC:
                return self._array(**fields)
            case "mapping":
                return dict(zip(fields["keys"], fields["values"], strict=True))
            case "sparse":
                return _sparse(**fields)
            case "reading":
                return Reading.from_dict(fields["of"])
            case "forest" if isinstance(fields.get("reading"), Reading | None):
                return Forest._from_fields({"reading": self._noted} | fields)
            case "examples" if all(isinstance(each, Forest) for each in fields["views"].values()):
                return Examples(fields["views"])
            case "model":
                return self._model(**fields)
        raise ValueError("it holds a value of an unknown type")


def _sparse(shape: list[int], data: Any, indices: Any, offsets: Any) -> Any:
    matrix = csr_array((data, indices, offsets), tuple(shape), copy=True)
    # SciPy's native code trusts the indices, and its own check passes over an empty matrix.
    matrix.check_format(full_check=True)
    if (np.diff(matrix.indptr) < 0).any():
        raise ValueError("a sparse matrix has rows out of order")
    return matrix
