"""A JSON document as flat lists, and the trees that its values make."""

cimport cython
from cpython.conversion cimport PyOS_string_to_double
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.math cimport isfinite
from libc.stdint cimport int32_t

from ktesn.io._builder cimport Builder

from array import array
from collections.abc import Mapping
from datetime import timedelta
from decimal import Decimal
from numbers import Integral, Real
from sys import intern
from uuid import UUID

import numpy as np

from ktesn.io.annotations import RESERVED_KEYS
from ktesn.io.errors import FormatError, excerpt

cdef str WAY_OUT = "to read the document as a tree of its keys, pass explicit=False"
# Each kind is one interned string, so that `is` tells them apart, far quicker than `==`.
cdef str OBJECT, ARRAY, STRING, NUMBER, BOOLEAN, NULL_KIND
OBJECT, ARRAY, STRING, NUMBER, BOOLEAN, NULL_KIND = map(
    intern, ["object", "array", "string", "number", "boolean", "null"]
)
cdef list PLACES = [f"[{place}]" for place in range(100)]  # later items have only the key's name


@cython.final
cdef class Document:
    """A document's values, numbered as they start. Flat lists take a tenth of nested ones' room.

    Each has a kind, such as "array" or "null"; a key, or None outside an object; a text, or None
    for an object or array; and an end, which is the number after its last descendant.
    """

    cdef readonly list kinds, keys, texts
    cdef bytes owner  # of the ends
    cdef const int32_t *ends

    def __cinit__(
        self, list kinds not None, list keys not None, list texts not None, bytes ends not None
    ):
        self.kinds, self.keys, self.texts, self.owner = kinds, keys, texts, ends
        self.ends = <const int32_t *><const char *>ends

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
                    return Document(kinds, keys, texts, array("i", ends).tobytes())
                place, value, siblings = path.pop()
                on_path.remove(<size_t><void *>value)
                ends[place] = len(kinds)
                continue
            key, value = item
            if type(key) is not str and path and kinds[path[len(path) - 1][0]] is OBJECT:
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
                if kind is OBJECT:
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
        members = self.members(value) if self.kinds[value] is OBJECT else ()
        return {self.keys[member]: member for member in members}

    cpdef scalar(self, value):
        """A value's text, or None for what is missing or has members."""
        if value is None:
            return None
        value = self.unwrapped(value)
        return None if self.is_gap(value) else self.texts[value]

    def target(self, value):
        """As `scalar`, but a gap is the empty text, and an array of numbers gives their texts."""
        if value is None:
            return None
        if self.kinds[value] is not ARRAY:
            return "" if self.is_gap(value) else self.scalar(value)
        members = self.members(value)
        if members and all([self.kinds[member] is NUMBER for member in members]):
            return tuple([self.texts[member] for member in members])
        return None

    cdef bint is_gap(self, Py_ssize_t value) except -1:
        """Python and pandas write NaN where JSON has null."""
        kind = self.kinds[value]
        return kind is NULL_KIND or (kind is NUMBER and self.texts[value] == "NaN")

    cdef Py_ssize_t unwrapped(self, Py_ssize_t value) except -1:
        """MongoDB wraps a scalar in its type, as in {"$oid": "aa01"}."""
        cdef Py_ssize_t inner = value
        while self.kinds[inner] is OBJECT and self.ends[inner] > inner + 1:
            if self.ends[inner + 1] != self.ends[inner] or self.keys[inner + 1][:1] != "$":
                return value
            inner += 1
        return value if self.texts[inner] is None else inner

    cdef bint is_flat(self, Py_ssize_t value) except -1:
        """Whether it is a scalar, in a wrapper or not, or an array of scalars."""
        if self.kinds[value] is ARRAY:
            return None not in self.texts[value + 1 : self.ends[value]]
        return self.texts[self.unwrapped(value)] is not None


@cython.final
cdef class KeyTrees:
    """Adds a node for each value, labelled by its key. A number is named by the nearest key.

    The root loses the keys that are `hidden` and those of ids and targets. Deeper down, such a
    key only loses its value. `decisive` gathers the options that had an effect.
    """

    cdef readonly set decisive
    cdef frozenset hidden, reserved, concealed
    cdef bint values, measures, drops_nulls, places, hides_nested
    cdef bint numerals_as_labels, numerals_as_numbers
    cdef bint met_values, met_numbers, met_numerals

    def __cinit__(self, reading, frozenset hidden not None):
        self.values, self.measures = reading.values, reading.values and reading.measurements
        self.drops_nulls, self.places = not reading.nulls, reading.places
        self.numerals_as_labels = reading.numerals != "number"
        self.numerals_as_numbers = reading.numerals != "label"
        self.hidden, self.hides_nested = hidden, reading.hide_nested
        self.reserved = RESERVED_KEYS if reading.records else frozenset()
        self.concealed = hidden | self.reserved
        self.decisive = {"explicit"} if reading.records else {"explicit", "records"}

    def add(self, Document document not None, Py_ssize_t root, Builder nodes not None):
        # Each value waits with the nearest key, and with its places in the arrays below that.
        # The three stacks share a height, since `pop` is a slow call in the stable ABI.
        cdef list pending = [root], names = ["value"], places = [None], members
        cdef Py_ssize_t value, height = 1
        while height:
            height -= 1
            value, name, place = pending[height], names[height], places[height]
            kind, key = document.kinds[value], document.keys[value]
            if key is None or value == root:
                key = kind
            else:
                name = key
            if self.is_concealed(document, value, name):
                nodes.add_node(key, 0)
            elif document.texts[value] is not None:
                self.add_scalar(document, value, key, name, place, nodes)
            else:
                if kind is OBJECT:
                    members = self.shown_members(document, value, value == root)
                    places[height:] = [None] * len(members)
                else:
                    members = document.members(value)
                    places[height:] = places_in(len(members), place)
                nodes.add_node(key, len(members))
                members.reverse()
                pending[height:], names[height:] = members, [name] * len(members)
                height += len(members)

    cdef bint is_concealed(self, Document document, Py_ssize_t value, name) except -1:
        if name not in self.concealed:
            return False
        cdef bint is_reserved = name in self.reserved
        if name != "_id" and document.texts[document.unwrapped(value)] is None:
            return False
        if self.values:
            self.decisive.add("records" if is_reserved else "hide_nested")
        return is_reserved or self.hides_nested

    cdef list shown_members(self, Document document, Py_ssize_t value, bint is_root):
        """An object's members in the order of their keys, since their own order means nothing."""
        cdef list shown = []
        cdef Py_ssize_t member
        for member in document.members(value):
            key = document.keys[member]
            if is_root and key in self.hidden:
                continue
            if is_root and key in self.reserved and (key == "_id" or document.is_flat(member)):
                is_list = key != "_id" and document.kinds[member] is ARRAY
                self.decisive.update(["records", "hide_nested"] if is_list else ["records"])
                if self.hides_nested or not is_list:
                    continue
            if self.measures and document.is_gap(member):
                self.decisive.update(("nulls", "values", "measurements"))
                if self.drops_nulls:
                    continue
            shown.append(member)
        if len(shown) > 1:
            shown.sort(key=document.keys.__getitem__)
        return shown

    cdef add_scalar(self, Document document, Py_ssize_t value, key, name, place, Builder nodes):
        kind, text = document.kinds[value], document.texts[value]
        cdef bint is_number = kind is NUMBER or kind is NULL_KIND  # null is a gap
        cdef bint has_number = self.measures and kind is NUMBER
        cdef bint has_leaf = self.values and not (self.measures and is_number)
        if not self.met_values:
            self.met_values = True
            self.decisive.add("values")
        if is_number and self.values and not self.met_numbers:
            self.met_numbers = True
            self.decisive.add("measurements")
        if self.measures and kind is STRING and is_numeral(text):
            if not self.met_numerals:
                self.met_numerals = True
                self.decisive.add("numerals")
            has_leaf, has_number = self.numerals_as_labels, self.numerals_as_numbers
        nodes.add_node(key, has_leaf)
        if has_number:
            number = number_of(text)
            nodes.put(nodes.size - 1, nodes.column(name), number)
            if place is not None:
                self.decisive.add("places")
                if self.places:
                    nodes.put(nodes.size - 1, nodes.column(name + place), number)
        if has_leaf:
            nodes.add_node(text, 0)


cdef inline double number_of(str text) except? -1:
    """Short whole numbers are common and exact, and summing their digits is much quicker."""
    cdef Py_ssize_t length, at = 0
    cdef const char *digits = PyUnicode_AsUTF8AndSize(text, &length)
    cdef double whole = 0
    while at < 15 and c"0" <= digits[at] <= c"9":
        whole = 10 * whole + (digits[at] - c"0")
        at += 1
    return whole if at == length else PyOS_string_to_double(digits, NULL, NULL)


cdef list places_in(Py_ssize_t n_items, outer):
    """What follows the names of an array's numbers, from the last back: [1], or [0][1] if nested.

    Only the two innermost places count, so that a name stays short at any depth.
    """
    cdef list places = PLACES[:n_items]
    if outer is not None:
        last = outer[outer.rindex("[") :]
        places = [last + place for place in places]
    places += [None] * (n_items - len(places))
    places.reverse()
    return places


cdef bint is_numeral(str text) except -1:
    """Whether it is a decimal number. A leading zero marks a code, and over 15 digits an id."""
    cdef Py_ssize_t n = len(text), start, at
    if not 0 < n < 30:
        return False
    start = text[0] == "-" or text[0] == "+"
    at = end_of_digits(text, start)
    cdef Py_ssize_t n_digits = at - start
    if n_digits > 15 or (n_digits > 1 and text[start] == "0"):
        return False
    if at < n and text[at] == ".":
        start, at = at + 1, end_of_digits(text, at + 1)
        n_digits += at - start
    if n_digits and at + 1 < n and (text[at] == "e" or text[at] == "E"):
        start = at + 1 + (text[at + 1] == "-" or text[at + 1] == "+")
        at = end_of_digits(text, start)
        return at == n and 0 < at - start <= 2  # a longer exponent is more likely a hash
    return n_digits > 0 and at == n


cdef inline Py_ssize_t end_of_digits(str text, Py_ssize_t at) except -1:
    while at < len(text) and "0" <= text[at] <= "9":
        at += 1
    return at


@cython.final
cdef class ExplicitTrees:
    """Adds a node for each object. Its numbers are measurements, but for the hidden keys."""

    cdef readonly set decisive
    cdef str label_key, children_key
    cdef frozenset hidden, hidden_at_root
    cdef bint measures

    def __cinit__(self, reading, frozenset hidden not None, frozenset hidden_at_root not None):
        self.label_key, self.children_key = reading.label_key, reading.children_key
        self.hidden, self.hidden_at_root = hidden, hidden | hidden_at_root
        self.measures = reading.measurements
        self.decisive = {"explicit", "label_key", "children_key"}

    def add(self, Document document not None, Py_ssize_t root, Builder nodes not None):
        cdef list pending = [root], numbers, children
        cdef list kinds = document.kinds, keys = document.keys, texts = document.texts
        cdef Py_ssize_t value
        while pending:
            value = pending.pop()
            if texts[value] is not None and kinds[value] is not NULL_KIND:
                nodes.add_node(texts[value], 0)
                continue
            label_at = children_at = None
            numbers, twice = [], False
            hidden = self.hidden_at_root if value == root else self.hidden
            for member in document.members(value) if kinds[value] is OBJECT else ():
                key = keys[member]
                if key == self.label_key:
                    label_at, twice = member, twice or label_at is not None
                elif key == self.children_key:
                    children_at, twice = member, twice or children_at is not None
                elif key == "measurements" and kinds[member] is OBJECT:
                    numbers += document.members(member)
                elif key not in hidden:
                    numbers.append(member)
            if (label := document.scalar(label_at)) is None:
                raise FormatError(f'a node has no "{self.label_key}"; {WAY_OUT}')
            if twice:
                raise FormatError(f"the node {excerpt(label)} has a key twice")
            if children_at is not None and kinds[children_at] not in ("array", "null"):
                raise FormatError(
                    f'the "{self.children_key}" of {excerpt(label)} are not an array; {WAY_OUT}'
                )
            children = [] if children_at is None else document.members(children_at)
            nodes.add_node(label, len(children))
            children.reverse()
            pending += children
            for member in numbers if self.measures else ():
                if kinds[member] is NUMBER:
                    nodes.put(nodes.size - 1, nodes.column(keys[member]), number_of(texts[member]))


cdef tuple scalar_of(value):
    """A Python value's kind, and its text unless it has members."""
    if isinstance(value, str):
        return STRING, value if type(value) is str else str.__str__(value)
    if type(value) is int:
        return NUMBER, str(value)
    if type(value) is float and isfinite(value):
        return NUMBER, repr(value)
    if isinstance(value, dict):
        return OBJECT, None
    if isinstance(value, (list, tuple)):
        return ARRAY, None
    if value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return NULL_KIND, "null"
    if isinstance(value, (bool, np.bool_)):
        return BOOLEAN, "true" if value else "false"
    if isinstance(value, Mapping):
        return OBJECT, None
    if isinstance(value, np.ndarray) and value.ndim:
        return ARRAY, None
    if isinstance(value, (int, Integral)):
        return NUMBER, str(int(value))
    if isinstance(value, Decimal) and value.is_finite() and value == value.to_integral_value():
        return NUMBER, f"{value.to_integral_value():f}"  # a long id must keep its digits
    if isinstance(value, (float, Real, Decimal)):
        return NUMBER, repr(float(value)).replace("nan", "NaN").replace("inf", "Infinity")
    if hasattr(value, "isoformat"):
        return STRING, value.isoformat()
    if isinstance(value, timedelta):
        return NUMBER, repr(value.total_seconds())
    if isinstance(value, bytes):
        return STRING, value.decode("utf-8", "backslashreplace")
    if isinstance(value, UUID):
        return STRING, str(value)
    raise FormatError(f"a {type(value).__name__} is no value that JSON has")
