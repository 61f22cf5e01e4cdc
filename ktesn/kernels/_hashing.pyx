"""From subtrees' keys to columns. Users store hashed features, so `places` may never change."""

from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memset

from ktesn._utils.keytable cimport scramble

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


cdef void sort_entries(
    uint64_t *entries, const int32_t *members, const int32_t *columns, int64_t count,
    uint64_t n_columns, int32_t *starts,
) noexcept nogil:
    """List each entry as its column and then its place, in order.

    Columns are spread evenly, so dealing them into buckets leaves few to move. One pass without
    branches moves most of those.
    """
    cdef int64_t i, at, n_buckets = min(2 * count, INT32_MAX)
    cdef uint64_t entry, other, factor = (<uint64_t>n_buckets << 32) // n_columns
    memset(starts, 0, (n_buckets + 1) * sizeof(int32_t))
    for i in range(count):
        starts[1 + (columns[members[i]] * factor >> 32)] += 1
    cdef int32_t total = 0
    for i in range(n_buckets):
        total += starts[i]
        starts[i] = total
    for i in range(count):
        entry = columns[members[i]]
        at = entry * factor >> 32
        entries[starts[at]] = entry << 32 | i
        starts[at] += 1
    entry = entries[0]
    for i in range(1, count):
        other = entries[i]
        entries[i - 1], entry = min(entry, other), max(entry, other)
    entries[count - 1] = entry
    for i in range(1, count):
        entry, at = entries[i], i
        while at and entries[at - 1] > entry:
            entries[at] = entries[at - 1]
            at -= 1
        entries[at] = entry


def sorted_rows(
    const int64_t[::1] offsets, const int32_t[::1] members, const double[::1] values,
    const int32_t[::1] columns, const double[::1] signs, uint64_t n_columns,
):
    """The values, columns and offsets of the rows, with the columns in order and each once."""
    results = (
        np.empty(members.shape[0]), np.empty(members.shape[0], np.int32),
        np.zeros(offsets.shape[0], np.int32),
    )
    cdef double[::1] data = results[0]
    cdef int32_t[::1] indices = results[1], ends = results[2]
    cdef int64_t longest = np.diff(offsets).max(initial=1)
    cdef int32_t[::1] starts = np.empty(2 * longest + 1, np.int32)
    cdef uint64_t[::1] entries = np.empty(longest, np.uint64)
    cdef int64_t row, i, at, first, count
    cdef int32_t column, last, end = 0
    cdef double value
    with nogil:
        for row in range(offsets.shape[0] - 1):
            first, count, last = offsets[row], offsets[row + 1] - offsets[row], -1
            if count:
                sort_entries(&entries[0], &members[first], &columns[0], count, n_columns, &starts[0])
            for i in range(count):
                column, at = <int32_t>(entries[i] >> 32), first + <uint32_t>entries[i]
                value = values[at] * signs[members[at]]
                if column == last:
                    data[end - 1] += value
                else:
                    indices[end], data[end], last = column, value, column
                    end += 1
            ends[row + 1] = end
    return results[0][:end], results[1][:end], results[2]
