"""From subtrees' keys to columns. Users store hashed features, so `places` may never change."""

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset

from ktesn._utils._table cimport scramble

import numpy as np


def places(const uint64_t[:, ::1] keys, uint64_t n_columns):
    """Each key's column, and its sign. With signs, collisions cancel on average."""
    results = np.empty(keys.shape[0], np.int32), np.empty(keys.shape[0])
    cdef int32_t[::1] columns = results[0]
    cdef double[::1] signs = results[1]
    cdef Py_ssize_t i
    cdef uint64_t word
    with nogil:
        for i in range(keys.shape[0]):
            word = scramble(keys[i, 0] + 2 * keys[i, 1])
            columns[i], signs[i] = <int32_t>((word >> 32) * n_columns >> 32), 1.0 - 2.0 * (word & 1)
    return results


def sorted_rows(
    const int64_t[::1] offsets, const int32_t[::1] members, const double[::1] values,
    const double[::1] scales, const int32_t[::1] columns, const double[::1] signs,
    uint64_t n_columns,
):
    """The values, columns and offsets of scaled rows, with the columns in order and each once.

    Columns are spread evenly, so dealing a row into as many buckets as it has entries nearly
    sorts it.
    """
    cdef Py_ssize_t n_rows = offsets.shape[0] - 1
    results = (
        np.empty(members.shape[0]), np.empty(members.shape[0], np.int32),
        np.zeros(n_rows + 1, np.int64),
    )
    cdef double[::1] data = results[0]
    cdef int32_t[::1] indices = results[1]
    cdef int64_t[::1] ends = results[2]
    cdef int32_t[::1] starts = np.empty(np.diff(offsets).max(initial=0) + 2, np.int32)
    cdef Py_ssize_t row, i, at, first, end = 0
    cdef uint64_t count, factor
    cdef int32_t column, bucket
    cdef double value
    with nogil:
        for row in range(n_rows):
            first, count = end, offsets[row + 1] - offsets[row]
            factor = (count << 32) // n_columns
            memset(&starts[0], 0, (count + 1) * sizeof(int32_t))
            for i in range(offsets[row], offsets[row + 1]):
                starts[1 + (columns[members[i]] * factor >> 32)] += 1
            for i in range(<Py_ssize_t>count):
                starts[i + 1] += starts[i]
            for i in range(offsets[row], offsets[row + 1]):
                column = columns[members[i]]
                bucket = <int32_t>(column * factor >> 32)
                at = first + starts[bucket]
                starts[bucket] += 1
                indices[at], data[at] = column, values[i] * scales[row] * signs[members[i]]
            for i in range(first, first + <Py_ssize_t>count):
                column, value, at = indices[i], data[i], i
                while at > first and indices[at - 1] > column:
                    indices[at], data[at] = indices[at - 1], data[at - 1]
                    at -= 1
                indices[at], data[at] = column, value
            for i in range(first, first + <Py_ssize_t>count):
                if end > first and indices[end - 1] == indices[i]:
                    data[end - 1] += data[i]
                else:
                    indices[end], data[end] = indices[i], data[i]
                    end += 1
            ends[row + 1] = end
    return results[0][:end], results[1][:end], results[2]
