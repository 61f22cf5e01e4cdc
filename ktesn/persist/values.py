"""Models and their parts as JSON, with arrays set aside as bytes.

A value that JSON lacks is ``{"type": name, ...}``. What is written here is a promise to users: a
change needs a new format version, and code in `legacy` that reads the old one.
"""

from collections.abc import Mapping
from copy import copy
from dataclasses import fields
from hashlib import sha256
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

from ktesn._utils.declared import Declared, forget_fit, is_fitted
from ktesn.io import Examples, Reading
from ktesn.persist.schema import parameter_names, restore, stored_classes
from ktesn.trees import Forest
from ktesn.trees.arrays import has_long_text

# Equal arrays are stored once, and a model may copy each use of one.
FREE_BYTES, MOST_REUSE = 2**26, 100
NUMERIC = {
    np.dtype(code).newbyteorder("<").str
    for code in ("?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8")
}


def _is_table(mapping: Mapping[Any, Any]) -> bool:
    """Whether it maps to arrays of one kind, as embeddings do, which are stored as one array."""
    kinds = {(v.shape, v.dtype) if isinstance(v, np.ndarray) else None for v in mapping.values()}
    return len(kinds) == 1 and None not in kinds


class Encoder:
    def __init__(self) -> None:
        self.arrays: dict[str, bytes] = {}
        self._tables: list[dict[str, Any]] = []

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
            return self._mapping(value)
        if issparse(value):
            return self._sparse(value)
        if isinstance(value, Forest):
            # A selection of trees has the names of all, and a record's key may be private.
            used = value.measurements.only(set(value.measurements.present()))
            return self._fields("forest", **value.replace(measurements=used).as_arguments())
        if isinstance(value, Examples):
            return self._fields("examples", views=dict(value.views))
        if isinstance(value, Reading):
            return self._fields("reading", of=value.as_dict())
        if isinstance(value, Declared):
            return self._object(value)
        raise ValueError(
            f"a model file holds only data, and cannot hold a {type(value).__name__}; in place of "
            "a function pass a dict, such as {label: function(label) for label in vocabulary}"
        )

    def _mapping(self, mapping: Mapping[Any, Any]) -> dict[str, Any]:
        if not _is_table(mapping):
            return self._fields("mapping", keys=list(mapping), values=list(mapping.values()))
        # Every part of a kernel may hold the label vectors, which are written out only once.
        table = self._fields("table", keys=list(mapping), values=np.array(list(mapping.values())))
        if table in self._tables:
            return self._fields("same table", number=self._tables.index(table))
        self._tables.append(table)
        return table

    def _sparse(self, matrix: Any) -> dict[str, Any]:
        if matrix.format == "csc":
            return self._fields("transposed", of=matrix.T)
        rows = csr_array(matrix)
        parts = {"data": rows.data, "indices": rows.indices, "offsets": rows.indptr}
        return self._fields("sparse", shape=list(rows.shape), **parts)

    def _object(self, value: Any) -> dict[str, Any]:
        name = type(value).__name__
        if stored_classes().get(name) is not type(value):
            raise ValueError(f"a model file holds only the classes of ktesn; use pickle for {name}")
        parameters = {name: getattr(value, name) for name in parameter_names(value)}
        for key, parameter in parameters.items():
            if isinstance(parameter, Declared):  # what it was fitted on is no part of this model
                parameters[key] = copy(parameter)
                forget_fit(parameters[key])
        if "dtype" in parameters:
            parameters["dtype"] = np.dtype(parameters["dtype"]).name
        for key in getattr(value, "only_for_fitting", ()):  # these may be code
            if not isinstance(parameters[key], str | int | np.integer):
                parameters[key] = None
        names = [each.name for each in fields(value)] if is_fitted(value) else []
        values = {name: getattr(value, name) for name in names} | parameters
        encoded = self._fields("mapping", keys=list(values), values=list(values.values()))
        return {"type": "object", "name": name, "values": encoded}


class _LongTexts(list[Any]):
    """A list that NumPy takes as objects, where it would pad every string to the longest."""

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        return np.fromiter(self, object, len(self))


class Decoder:
    def __init__(self, members: dict[str, bytes]) -> None:
        self._members = members
        self._tables: list[dict[Any, Any]] = []
        self._allowance = FREE_BYTES + MOST_REUSE * sum(map(len, members.values()))

    def _array(self, member: str, dtype: str, shape: list[int]) -> NDArray[Any]:
        self._allowance -= len(self._members[member])
        if self._allowance < 0:
            raise ValueError(f"its arrays, with their repeats, take {MOST_REUSE} times its size")
        return np.frombuffer(self._members[member], dtype).reshape(shape)

    def __call__(self, value: Any) -> Any:
        if isinstance(value, list):
            items = [self(item) for item in value]
            return _LongTexts(items) if has_long_text(items) else items
        if not isinstance(value, dict):
            return value
        fields = {name: self(item) for name, item in value.items()}
        return self.decode(fields.pop("type"), fields)

    def decode(self, kind: str, fields: dict[str, Any]) -> Any:
        """A value from its type's name and its fields, which are decoded already."""
        match kind:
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
            case "table" if isinstance(fields["values"], np.ndarray):
                self._tables.append(self.decode("mapping", fields))
                return self._tables[-1]
            case "same table":
                return self._tables[fields["number"]]
            case "sparse":
                return _sparse(**fields)
            case "transposed" if issparse(fields["of"]):
                return fields["of"].T
            case "reading":
                return Reading.from_dict(fields["of"])
            case "forest" if isinstance(fields.get("reading"), Reading | None):
                return Forest(**fields)
            case "examples" if all(isinstance(each, Forest) for each in fields["views"].values()):
                return Examples(fields["views"])
            case "object":
                return restore(stored_classes()[fields["name"]], fields["values"])
        raise ValueError("it holds a value of an unknown type")


def _sparse(shape: list[int], data: Any, indices: Any, offsets: Any) -> Any:
    matrix = csr_array((data, indices, offsets), tuple(shape), copy=True)
    # SciPy's native code trusts the indices, and its own check passes over an empty matrix.
    matrix.check_format(full_check=True)
    if (np.diff(matrix.indptr) < 0).any():
        raise ValueError("a sparse matrix has rows out of order")
    return matrix
