from libc.stdint cimport int32_t, uint64_t


cdef struct Key:
    uint64_t low, high


cdef inline uint64_t scramble(uint64_t word) noexcept nogil:
    """SplitMix64's output function. Seeds and stored keys depend on it, so it must never change."""
    word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9ULL
    word = (word ^ (word >> 27)) * 0x94D049BB133111EBULL
    return word ^ (word >> 31)


cdef class KeyTable:
    cdef Key *keys
    cdef int32_t *slots
    cdef int shift
    cdef readonly Py_ssize_t count

    cdef int resize(self, int shift) except -1 nogil
    cdef int32_t add_one(self, Key key) except -1 nogil
    cdef int32_t find_one(self, Key key) noexcept nogil
    cdef void look_ahead(self, const Key *keys, Py_ssize_t count) noexcept nogil
