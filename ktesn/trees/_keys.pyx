"""128-bit keys of subtrees, which depend on their content alone.

Model files and hashed features hold these keys, so nothing here may ever change.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from ktesn._utils._table cimport Key, scramble

import numpy as np


cdef inline Key absorb(Key key, uint64_t low, uint64_t high) noexcept nogil:
    """For any words a bijection of the key, and for any key a bijection of the words.

    The words are often a key too. The factors keep the two from being interchangeable.
    """
    low = scramble(key.low * 0xD1342543DE82EF95ULL ^ low)
    high = scramble(key.high * 0xC2B2AE3D27D4EB4FULL ^ high)
    return Key(low + high + 0x9E3779B97F4A7C15ULL, low + 2 * high + 0x243F6A8885A308D3ULL)


def keys_of_texts(list texts):
    result = np.empty((len(texts), 2), np.uint64)
    cdef uint64_t[:, ::1] keys = result
    cdef bytes encoded
    cdef const uint8_t *data
    cdef Py_ssize_t row, length, start, i
    cdef uint64_t word
    cdef Key key
    for row in range(len(texts)):
        encoded = texts[row].encode("utf-8", "surrogatepass")
        data, length = encoded, len(encoded)
        key = absorb(Key(1, 2), length, 0)
        for start in range(0, length, 8):
            word = 0
            for i in range(min(8, length - start)):
                word |= <uint64_t>data[start + i] << 8 * i
            key = absorb(key, word, 0)
        keys[row, 0], keys[row, 1] = key.low, key.high
    return result


def keys_of_rows(const uint64_t[:, ::1] rows, const int32_t[::1] chosen):
    result = np.empty((chosen.shape[0], 2), np.uint64)
    cdef uint64_t[:, ::1] keys = result
    cdef Py_ssize_t row, i
    cdef Key key
    with nogil:
        for row in range(chosen.shape[0]):
            key = Key(3, 4)
            for i in range(rows.shape[1]):
                key = absorb(key, rows[chosen[row], i], 0)
            keys[row, 0], keys[row, 1] = key.low, key.high
    return result


def add_neighbours(
    uint64_t[:, ::1] keys, const uint64_t[:, ::1] sources, const int64_t[::1] child_offsets,
    const int32_t[::1] children, const int32_t[::1] parents, bint ordered,
):
    """Turn the keys of labels into those of subtrees, in place.

    Children and parents are rows of `sources`. That may be `keys` itself, as children come first.
    """
    cdef Py_ssize_t subtree, i
    cdef bint with_parents = parents is not None
    cdef Key key, total
    cdef const uint64_t *other
    with nogil:
        for subtree in range(keys.shape[0]):
            total = Key(0, 0)
            for i in range(child_offsets[subtree], child_offsets[subtree + 1]):
                other = &sources[children[i], 0]
                if ordered:
                    total = absorb(total, other[0], other[1])
                else:
                    total = Key(total.low + other[0], total.high + other[1])
            key = absorb(Key(keys[subtree, 0], keys[subtree, 1]), total.low, total.high)
            if with_parents and parents[subtree] >= 0:
                key = absorb(key, sources[parents[subtree], 0], sources[parents[subtree], 1])
            keys[subtree, 0], keys[subtree, 1] = key.low, key.high
