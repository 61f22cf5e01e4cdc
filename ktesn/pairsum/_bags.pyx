"""Products of sparse vectors, without the GIL. It trusts the arrays that `bags.py` passes.

For each of its keys a block lists the bags that hold it. A key that many hold gets a dense row
instead, which goes through the vector lanes.
"""

from libc.stdint cimport int32_t, int64_t, uint64_t, uintptr_t

from ktesn._utils._table cimport Key, KeyTable

import numpy as np


cdef extern from "bags/bags.h" nogil:
    enum: KTESN_STRETCH
    ctypedef struct ktesn_product:
        const double *dense
        int64_t width, n_rows
        const int64_t *offsets
        const int64_t *places
        const double *factors
        double *sums
        int64_t stride
    ctypedef void (*ktesn_multiply_variant)(const ktesn_product *product) noexcept nogil
    ktesn_multiply_variant ktesn_multiply_for(const char *instruction_set)


cdef enum:
    DENSE_SHARE = 12  # a key is dense if more than one bag in so many holds it
    DENSE_HOLDERS = 4  # and at least this many
    BAND_ROWS = 32  # rows of a tile that are finished together, while they are in cache


cdef struct Holders:  # a key's range in a block's lists, or with end < 0 the start of its dense row
    int64_t start, end


cdef on_cache_lines(memory):
    """The array from its first cache line on."""
    cdef double[::1] view = memory
    return memory[(-<uintptr_t>&view[0] % 64) // 8 :][: len(memory) - 8]


cdef void mirror(double *sums, int64_t n, int64_t stride) noexcept nogil:
    cdef int64_t band, i, j
    for band in range(0, n, 8):  # eight rows at a time use whole cache lines of the columns
        for j in range(band, n):
            for i in range(band, min(band + 8, j)):
                sums[j * stride + i] = sums[i * stride + j]


cdef class BagBlock:
    """Some consecutive bags, packed. This is a `tiling.Block`."""

    cdef KeyTable table
    cdef const int64_t[::1] offsets
    cdef int32_t[::1] members, owners
    cdef const double[::1] factors
    cdef double[::1] values, dense
    cdef int64_t[:, ::1] holders
    cdef int64_t width, stride, longest
    cdef ktesn_multiply_variant multiply
    cdef readonly int64_t n_items, size, pair_cost

    def __cinit__(
        self, const uint64_t[:, ::1] keys, const int64_t[::1] offsets, const int32_t[::1] members,
        const double[::1] values, const double[::1] factors, str instruction_set,
    ):
        """`offsets` starts at 0. `factors` takes the place of `values` where the bags are rows."""
        self.offsets, self.factors, self.n_items = offsets, factors, offsets.shape[0] - 1
        self.size, self.pair_cost = self.n_items, 20 + members.shape[0] // self.n_items
        self.multiply = ktesn_multiply_for(instruction_set.encode())
        self.width = (self.n_items + KTESN_STRETCH - 1) // KTESN_STRETCH * KTESN_STRETCH
        self.stride = self.width + 8  # an odd number of cache lines, so rows do not evict each other
        self.table, self.members = KeyTable(), np.empty(members.shape[0], np.int32)
        cdef Py_ssize_t i
        with nogil:
            for i in range(members.shape[0]):
                self.members[i] = self.table.add_one(Key(keys[members[i], 0], keys[members[i], 1]))
            for i in range(self.n_items):
                self.longest = max(self.longest, offsets[i + 1] - offsets[i])
        self.list_holders(values)

    cdef list_holders(self, const double[::1] values):
        self.holders = np.zeros((self.table.count + 1, 2), np.int64)
        cdef Holders *holders = <Holders *>&self.holders[0, 0]
        cdef Holders *mine
        cdef Py_ssize_t i, bag
        cdef int64_t count, n_listed = 0, n_dense = 0
        with nogil:
            for i in range(self.members.shape[0]):
                holders[self.members[i]].end += 1
            for i in range(self.table.count):
                count = holders[i].end
                if count >= DENSE_HOLDERS and count * DENSE_SHARE > self.width:
                    holders[i] = Holders(n_dense, -1)
                    n_dense += self.stride
                else:
                    holders[i] = Holders(n_listed, n_listed)
                    n_listed += count
        self.dense = on_cache_lines(np.zeros(n_dense + 9))
        self.owners, self.values = np.empty(n_listed + 1, np.int32), np.empty(n_listed + 1)
        with nogil:
            for bag in range(self.n_items):
                for i in range(self.offsets[bag], self.offsets[bag + 1]):
                    mine = &holders[self.members[i]]
                    if mine.end < 0:
                        self.dense[mine.start + bag] = values[i]
                    else:
                        self.owners[mine.end], self.values[mine.end] = <int32_t>bag, values[i]
                        mine.end += 1

    def n_strips(self, columns):
        return 1

    def tile(self, BagBlock columns not None, strip, n_strips, const int32_t[::1] stop):
        if 4 * columns.n_items < self.n_items:  # a query looks up its own few keys
            return columns.tile(self, strip, n_strips, stop).T
        memory = on_cache_lines(np.empty(self.n_items * columns.stride + 8))
        cdef double[::1] sums = memory
        cdef int64_t[:, ::1] found = np.empty((self.table.count + 1, 2), np.int64)
        cdef Holders *partners = <Holders *>&found[0, 0]
        cdef int64_t room = min(BAND_ROWS * self.longest, self.members.shape[0]) + 1
        cdef int64_t[:, ::1] places = np.empty((2, room), np.int64)
        cdef double[::1] factors = np.empty(room)
        cdef Py_ssize_t i, number, first = 0
        with nogil:
            for i in range(self.table.count):
                number = columns.table.find_one(self.table.keys[i])
                number = columns.table.count if number < 0 else number  # which has no holders
                partners[i] = Holders(columns.holders[number, 0], columns.holders[number, 1])
            while first < self.n_items and not stop[0]:
                self.sum_band(
                    columns, partners, first, &sums[0], &places[0, 0], &factors[0], &places[1, 0]
                )
                first += BAND_ROWS
            if columns is self:
                mirror(&sums[0], self.n_items, self.stride)
        return memory.reshape(-1, columns.stride)[:, : columns.n_items]

    cdef void sum_band(
        self, BagBlock columns, const Holders *partners, int64_t first, double *sums,
        int64_t *places, double *factors, int64_t *listed,
    ) noexcept nogil:
        """Sort the rows' entries into the dense and the listed, then add up each kind."""
        cdef int64_t dense_ends[BAND_ROWS + 1]
        cdef int64_t listed_ends[BAND_ROWS + 1]
        cdef int64_t n_rows = min(<int64_t>BAND_ROWS, self.n_items - first)
        cdef int64_t row, i, at, n_dense = 0, n_listed = 0
        cdef const int32_t *members = &self.members[0]
        cdef const int32_t *owners = &columns.owners[0]
        cdef const double *values = &columns.values[0]
        cdef Holders theirs
        cdef double factor
        dense_ends[0] = listed_ends[0] = 0
        for row in range(n_rows):
            for i in range(self.offsets[first + row], self.offsets[first + row + 1]):
                theirs = partners[members[i]]
                places[n_dense], factors[n_dense], listed[n_listed] = theirs.start, self.factors[i], i
                n_dense += theirs.end < 0
                n_listed += theirs.end > theirs.start
            dense_ends[row + 1], listed_ends[row + 1] = n_dense, n_listed

        sums += first * columns.stride
        cdef ktesn_product product = ktesn_product(
            &columns.dense[0], columns.width, n_rows, &dense_ends[0], places, factors, sums,
            columns.stride,
        )
        self.multiply(&product)
        for row in range(n_rows):
            for i in range(listed_ends[row], listed_ends[row + 1]):
                theirs, factor = partners[members[listed[i]]], self.factors[listed[i]]
                for at in range(theirs.start, theirs.end):
                    sums[owners[at]] += factor * values[at]
            sums += columns.stride
