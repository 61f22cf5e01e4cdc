from libc.stdint cimport int32_t, uint8_t


cdef enum:
    NO_NODE = -1
    CACHE_SLOTS = 4096
    CACHED_BYTES = 27


cdef struct Node:
    int32_t label, degree, parent


cdef struct Entry:
    int32_t node, column
    double value


cdef struct CachedLabel:
    int32_t code
    uint8_t length
    char text[CACHED_BYTES]


cdef class Builder:
    cdef Node *nodes
    cdef readonly Py_ssize_t size
    cdef Py_ssize_t capacity
    cdef int32_t current
    cdef Entry *entries
    cdef Py_ssize_t n_entries, entry_capacity
    cdef dict codes, columns
    cdef CachedLabel cache[CACHE_SLOTS]

    cdef int32_t code(self, str label) except -1
    cdef int32_t code_of_utf8(self, const char *text, Py_ssize_t length) except -1
    cdef int push(self, int32_t code) except -1
    cdef void pop(self) noexcept
    cdef int add_node(self, str label, Py_ssize_t degree) except -1
    cdef int32_t column(self, str name) except -1
    cdef int put(self, Py_ssize_t node, int32_t column, double value) except -1
    cdef void drop_root(self, Py_ssize_t root) noexcept
