"""A hash table that numbers 128-bit keys in the order in which they come."""

cimport cython
from libc.stdlib cimport calloc, free, realloc

import numpy as np


cdef extern from "simd/loops.h" nogil:
    void PREFETCH_TO_READ(const void *address)


cdef enum:
    AHEAD = 12  # keys


cdef inline uint64_t first_place(KeyTable table, Key key) noexcept nogil:
    return key.low * 0x9E3779B97F4A7C15ULL >> table.shift


cdef inline int32_t *slot_of(KeyTable table, Key key) noexcept nogil:
    """The slot that holds the key's number plus one, or else the empty one where it belongs."""
    cdef uint64_t at = first_place(table, key)
    cdef Key *known
    while table.slots[at]:
        known = &table.keys[table.slots[at] - 1]
        if known.low == key.low and known.high == key.high:
            break
        at = (at + 1) & (~0ULL >> table.shift)
    return &table.slots[at]


@cython.final
cdef class KeyTable:
    """A key is a row of two uint64. Threads may share a table once nothing more is added."""

    def __cinit__(self, const uint64_t[:, ::1] keys=None):
        self.resize(58)
        if keys is not None:
            self.add(keys)

    def __dealloc__(self):
        free(self.keys)
        free(self.slots)

    def __reduce__(self):
        return _unpickle, (self.to_array(),)

    cdef int resize(self, int shift) except -1 nogil:
        """To 2^(64 − shift) slots, of which at most half are filled."""
        cdef size_t n_slots = 1ULL << (64 - shift)
        cdef Key *keys = <Key *>realloc(self.keys, n_slots // 2 * sizeof(Key))
        cdef int32_t *slots = <int32_t *>calloc(n_slots, sizeof(int32_t))
        if keys != NULL:
            self.keys = keys
        if keys == NULL or slots == NULL or shift < 33:
            free(slots)
            raise MemoryError("no memory for so many distinct keys")
        free(self.slots)
        self.slots, self.shift = slots, shift
        cdef int32_t number
        for number in range(self.count):
            self.look_ahead(&keys[number], self.count - number)
            slot_of(self, keys[number])[0] = number + 1
        return 0

    cdef int32_t add_one(self, Key key) except -1 nogil:
        if <uint64_t>self.count == 1ULL << (63 - self.shift):
            self.resize(self.shift - 2)
        cdef int32_t *slot = slot_of(self, key)
        if not slot[0]:
            self.keys[self.count] = key
            self.count += 1
            slot[0] = <int32_t>self.count
        return slot[0] - 1

    cdef int32_t find_one(self, Key key) noexcept nogil:
        return slot_of(self, key)[0] - 1

    cdef void look_ahead(self, const Key *keys, Py_ssize_t count) noexcept nogil:
        """Fetch what the later of `count` keys will need, as a large table lies outside the cache."""
        if count > 2 * AHEAD:
            PREFETCH_TO_READ(&self.slots[first_place(self, keys[2 * AHEAD])])
            PREFETCH_TO_READ(&self.keys[max(self.slots[first_place(self, keys[AHEAD])] - 1, 0)])

    def add(self, const uint64_t[:, ::1] keys):
        """Each key's number; a new key gets the next."""
        result = np.empty(keys.shape[0], np.int32)
        cdef int32_t[::1] numbers = result
        cdef Py_ssize_t i
        with nogil:
            for i in range(keys.shape[0]):
                self.look_ahead(<const Key *>&keys[i, 0], keys.shape[0] - i)
                numbers[i] = self.add_one(Key(keys[i, 0], keys[i, 1]))
        return result

    def find(self, const uint64_t[:, ::1] keys):
        """Each key's number, or -1."""
        result = np.empty(keys.shape[0], np.int32)
        cdef int32_t[::1] numbers = result
        cdef Py_ssize_t i
        with nogil:
            for i in range(keys.shape[0]):
                self.look_ahead(<const Key *>&keys[i, 0], keys.shape[0] - i)
                numbers[i] = self.find_one(Key(keys[i, 0], keys[i, 1]))
        return result

    def to_array(self):
        """The keys, in the order of their numbers."""
        data = (<char *>self.keys)[: self.count * sizeof(Key)]
        return np.frombuffer(data, np.uint64).reshape(-1, 2)


def _unpickle(keys):
    return KeyTable(keys.copy())  # Dask may leave an array unaligned
