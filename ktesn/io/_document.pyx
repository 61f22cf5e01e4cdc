"""A JSON document as flat lists, and the trees that its values make."""

cimport cython
from libc.math cimport NAN

from ktesn.io._builder cimport Builder

from array import array
from collections.abc import Mapping
from decimal import Decimal
from numbers import Integral, Real

import numpy as np

from ktesn.io.errors import FormatError, excerpt

cdef str WAY_OUT = "to read the document as a tree of its keys, pass explicit=False (--no-explicit)"


@cython.final
cdef class Document:
    """A document's values, numbered as they start. Flat lists take a tenth of nested ones' room.

    Each has a kind, such as "array" or "null"; a key, or None outside an object; a text, or None
    for an object or array; and an end, which is the number after its last descendant.
    """

    cdef readonly list kinds, keys, texts
    cdef const int[::1] ends
    # What `add_keys` met, on which the options had an effect.
    cdef readonly bint met_values, met_numbers, met_reserved
    cdef public bint names_nulls  # whether a key whose value is null is a measurement with a gap

    def __cinit__(self, list kinds not None, list keys not None, list texts not None, ends):
        self.kinds, self.keys, self.texts, self.ends = kinds, keys, texts, ends

    @staticmethod
    def of(root):
        """From dictionaries and lists, as the json module would write them."""
        cdef list kinds = [], keys = [], texts = [], ends = [], path = []
        cdef set on_path = set()
        siblings = iter([(None, root)])
        while True:
            item = next(siblings, None)
            if item is None:
                if not path:
                    return Document(kinds, keys, texts, array("i", ends))
                place, value, siblings = path.pop()
                on_path.remove(<size_t><void *>value)
                ends[place] = len(kinds)
                continue
            key, value = item
            if type(key) is not str and path and kinds[path[len(path) - 1][0]] == "object":
                key = scalar_of(key)[1] or str(key)
            kind, text = scalar_of(value)
            kinds.append(kind)
            keys.append(key)
            texts.append(text)
            ends.append(len(kinds))
            if text is None:
                if <size_t><void *>value in on_path:
                    raise FormatError("a node is its own descendant")
                on_path.add(<size_t><void *>value)
                path.append((len(kinds) - 1, value, siblings))
                if kind == "object":
                    siblings = iter(value.items())
                else:
                    siblings = iter([(None, each) for each in value])

    cpdef list members(self, Py_ssize_t value):
        self.kinds[value]  # raises unless it is one
        cdef list members = []
        cdef Py_ssize_t member = value + 1
        while member < self.ends[value]:
            members.append(member)
            member = self.ends[member]
        return members

    def fields(self, Py_ssize_t value):
        """An object's members by their keys. Of a repeated key, the last counts."""
        members = self.members(value) if self.kinds[value] == "object" else ()
        return {self.keys[member]: member for member in members}

    cpdef scalar(self, value):
        """A value's text, or None for what is missing, as null and Python's NaN are."""
        if value is None or self.kinds[value] == "null":
            return None
        text = self.texts[value]
        return None if text == "NaN" and self.kinds[value] == "number" else text

    def add_keys(
        self, Builder nodes not None, root, hidden, reserved, bint values, bint measures
    ):
        """Add a node for each value, labelled by its key. A number is named by the nearest key.

        The root loses the keys that are `hidden`, and those that are `reserved` unless they have
        members. Deeper down, a reserved key only loses its value.
        """
        cdef list pending = [root], names = ["value"], members
        cdef bint is_leaf, is_number
        while pending:
            value, name = pending.pop(), names.pop()
            kind, key, text = self.kinds[value], self.keys[value], self.texts[value]
            if key is None or value == root:
                key = kind
            else:
                name = key
            if text is None:
                members = self.members(value)
                if value == root:
                    members = self.without(members, hidden, reserved)
                if kind == "object":  # the order of keys means nothing in JSON
                    members.sort(key=self.keys.__getitem__)
                nodes.add_node(key, len(members))
                members.reverse()
                pending += members
                names += [name] * len(members)
                continue
            is_number = kind == "number" or kind == "null"  # null is a gap
            if name in reserved:
                self.met_reserved |= values
                nodes.add_node(key, 0)
                continue
            self.met_values = True
            self.met_numbers |= values and is_number
            is_leaf = values and not (measures and is_number)
            nodes.add_node(key, is_leaf)
            if is_leaf:
                nodes.add_node(text, 0)
            elif values:
                self.measure(nodes, value, name)

    cdef list without(self, list members, hidden, reserved):
        cdef list kept = []
        for member in members:
            if (key := self.keys[member]) in hidden:
                continue
            if key in reserved and self.texts[member] is not None:
                self.met_reserved = True
            else:
                kept.append(member)
        return kept

    def add_explicit(
        self, Builder nodes not None, root, str label_key, str children_key, hidden, bint measures
    ):
        """Add a node for each object. Its numbers are measurements, but for the `hidden` keys."""
        cdef list pending = [root], numbers, children
        while pending:
            value = pending.pop()
            if self.texts[value] is not None and self.kinds[value] != "null":
                nodes.add_node(self.texts[value], 0)
                continue
            label_at = children_at = None
            numbers, twice = [], False
            for member in self.members(value) if self.kinds[value] == "object" else ():
                key = self.keys[member]
                if key == label_key:
                    label_at, twice = member, twice or label_at is not None
                elif key == children_key:
                    children_at, twice = member, twice or children_at is not None
                elif key == "measurements" and self.kinds[member] == "object":
                    numbers += self.members(member)
                elif key not in hidden:
                    numbers.append(member)
            if (label := self.scalar(label_at)) is None:
                raise FormatError(f'a node has no "{label_key}"; {WAY_OUT}')
            if twice:
                raise FormatError(f"the node {excerpt(label)} has a key twice")
            if children_at is not None and self.kinds[children_at] not in ("array", "null"):
                raise FormatError(
                    f'the "{children_key}" of {excerpt(label)} are not an array; {WAY_OUT}'
                )
            children = [] if children_at is None else self.members(children_at)
            nodes.add_node(label, len(children))
            children.reverse()
            pending += children
            for member in numbers if measures else ():
                self.measure(nodes, member, self.keys[member])

    cdef measure(self, Builder nodes, value, str name):
        kind = self.kinds[value]
        if kind == "number":
            nodes.put(nodes.size - 1, nodes.column(name), float(self.texts[value]))
        elif kind == "null" and self.names_nulls:
            nodes.put(nodes.size - 1, nodes.column(name), NAN)


cdef tuple scalar_of(value):
    """A Python value's kind, and its text unless it has members."""
    if isinstance(value, str):
        return "string", value if type(value) is str else str.__str__(value)
    if isinstance(value, dict):
        return "object", None
    if isinstance(value, (list, tuple)):
        return "array", None
    if value is None:
        return "null", "null"
    if isinstance(value, (bool, np.bool_)):
        return "boolean", "true" if value else "false"
    if isinstance(value, Mapping):
        return "object", None
    if isinstance(value, np.ndarray) and value.ndim:
        return "array", None
    if isinstance(value, (int, Integral)):
        return "number", str(int(value))
    if isinstance(value, (float, Real, Decimal)):
        return "number", repr(float(value)).replace("nan", "NaN").replace("inf", "Infinity")
    if hasattr(value, "isoformat"):
        return "string", value.isoformat()
    raise FormatError(f"a {type(value).__name__} is no value that JSON has")
