"""Reading lists of features into a row of a sparse matrix: its columns, values and width."""

from cpython.conversion cimport PyOS_string_to_double
from libc.math cimport NAN, isfinite
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint32_t

from ktesn.io.errors import FormatError, excerpt

cdef enum:
    HASH_BITS = 24


def numbered(str text not None):
    """`3:0.5 7:1`, where the numbers are the columns."""
    return row(text, False)


def named(str text not None):
    """`word:0.5`. A column is the hash of its name, so all files agree on it."""
    return row(text, True)


cdef tuple row(str text, bint hashed):
    cdef bytes owner = text.encode("utf-8", "surrogatepass")
    cdef Py_ssize_t capacity = text.count(":"), n = 0
    cdef bytearray column_bytes = bytearray(4 * capacity), value_bytes = bytearray(8 * capacity)
    cdef int32_t *columns = <int32_t *><char *>column_bytes
    cdef double *values = <double *><char *>value_bytes
    cdef int32_t column, width = 1 << HASH_BITS if hashed else 0
    cdef double value
    cdef const char *at = owner
    cdef const char *end = at + len(owner)
    cdef const char *start
    cdef const char *colon
    while at < end:
        start, colon = at, NULL
        while at < end and at[0] != c" " and at[0] != c"\t":
            if at[0] == c":":
                colon = at
            at += 1
        if at > start:
            column, value = -1, NAN
            if colon != NULL:
                column = hash_of(start, colon) if hashed else index_of(start, colon)
                value = number(colon + 1, at)
            if column < 0 or not isfinite(value):
                item = excerpt(start[: at - start].decode("utf-8", "replace"))
                example = "word:0.5" if hashed else "3:0.5"
                raise FormatError(f"expected a feature such as {example}, not {item}")
            columns[n], values[n], width = column, value, max(width, column + 1)
            n += 1
        else:
            at += 1
    return column_bytes[: 4 * n], value_bytes[: 8 * n], width


cdef int32_t hash_of(const char *at, const char *end) noexcept:
    """32-bit FNV-1a, folded."""
    cdef uint32_t state = 2166136261U
    while at < end:
        state = (state ^ <uint8_t>at[0]) * 16777619U
        at += 1
    return (state ^ (state >> HASH_BITS)) & ((1 << HASH_BITS) - 1)


cdef int32_t index_of(const char *at, const char *end) noexcept:
    """The number, or -1."""
    cdef int64_t index = 0
    if at == end:
        return -1
    while at < end:
        index = 10 * index + at[0] - c"0"
        if not c"0" <= at[0] <= c"9" or index >= INT32_MAX:
            return -1
        at += 1
    return <int32_t>index


cdef double number(const char *at, const char *end) except? -1:
    """The number, or NaN."""
    cdef char *stop
    cdef double value
    try:
        value = PyOS_string_to_double(at, &stop, NULL)
    except ValueError:
        return NAN
    return value if stop == end else NAN
