"""Products of sparse vectors, without the GIL. It trusts the arrays that `bags.py` passes.

For each of its keys a block lists the bags that hold it. A key that many hold gets a dense row
instead, which goes through the vector lanes.
"""

from libc.stdint cimport int32_t, int64_t, uint64_t, uintptr_t

from ktesn._utils.keytable cimport Key, KeyTable

import numpy as np

from ktesn.pairsum._matrix import address, mirror, new_tile
from ktesn.pairsum.precision import fit_single


cdef extern from "bags/bags.h" nogil:
    enum: KTESN_STRETCH, KTESN_SHORT_SUM, KTESN_PITCH, KTESN_GROUP
    ctypedef struct Holders "ktesn_holders":
        int64_t start, end
    ctypedef struct ktesn_product:
        int64_t n_rows
        const int64_t *offsets
        const int32_t *members
        const void *factors
        const Holders *holders
        const int32_t *owners
        const void *values
        const void *dense
        int64_t slab, width
        void *sums
        int64_t stride
        int upper
        const int32_t *stop
    ctypedef int (*ktesn_multiply_variant)(const ktesn_product *product) noexcept nogil
    ktesn_multiply_variant ktesn_multiply_in(const char *instruction_set, int single)


cdef extern from "simd/loops.h" nogil:
    void PREFETCH_TO_READ(const void *address)


cdef enum:
    DENSE_SHARE = 12  # a key is dense if more than one bag in so many holds it
    DENSE_HOLDERS = 4  # and at least this many
    AT_ONCE = 128  # entries whose rows of a table are fetched together


cdef void *start_of(array) except? NULL:
    return <void *><uintptr_t>address(array)


cdef on_cache_line(values):
    """A copy in single precision."""
    copy = new_tile(1, len(values), True)[0, : len(values)]
    copy[:] = values
    return copy


def append_scaled(
    uint64_t[:, ::1] to_keys, double[::1] to_values, int64_t[::1] ends,
    const uint64_t[:, ::1] keys, const int64_t[::1] offsets, const int32_t[::1] members,
    const double[::1] values, const double[::1] scales, uint64_t tag,
):
    """Copy each bag's entries to its place in `ends`, and move that place past them."""
    cdef Py_ssize_t bag, i, at
    with nogil:
        for bag in range(ends.shape[0]):
            at = ends[bag]
            for i in range(offsets[bag], offsets[bag + 1]):
                to_keys[at, 0] = keys[members[i], 0] ^ tag
                to_keys[at, 1] = keys[members[i], 1] ^ tag
                to_values[at] = values[i] * scales[bag]
                at += 1
            ends[bag] = at


def row_products(const int64_t[::1] offsets, const double[::1] left, const double[::1] right):
    """For each bag, the sum of the products of its entries in the two arrays."""
    result = np.empty(offsets.shape[0] - 1)
    cdef double[::1] sums = result
    cdef Py_ssize_t bag, i
    cdef double total
    with nogil:
        for bag in range(sums.shape[0]):
            total = 0
            for i in range(offsets[bag], offsets[bag + 1]):
                total += left[i] * right[i]
            sums[bag] = total
    return result


def times_table(
    const int64_t[::1] offsets, const int32_t[::1] found, const double[::1] values,
    const int64_t[::1] starts, const int32_t[::1] outputs, const double[::1] weights,
    Py_ssize_t n_outputs,
):
    """The dense product of two CSR arrays. An entry of the first with no row in the second is left
    out, as is one that was found at -1."""
    result = np.zeros((offsets.shape[0] - 1, n_outputs))
    cdef double[:, ::1] sums = result
    cdef int64_t[:, ::1] listed = np.empty((AT_ONCE, 2), np.int64)
    cdef Holders *rows = <Holders *>&listed[0, 0]
    cdef double factors[AT_ONCE]
    cdef double *own
    cdef Py_ssize_t bag, first, i, at, row, count
    cdef bint known
    with nogil:
        for bag in range(sums.shape[0]):
            own, first = &sums[bag, 0], offsets[bag]
            while first < offsets[bag + 1]:
                count = 0
                # Listing the rows first, with no branch, lets their cache misses overlap.
                for i in range(first, min(first + AT_ONCE, offsets[bag + 1])):
                    known = <uint64_t>found[i] < <uint64_t>starts.shape[0] - 1
                    row = found[i] * known
                    rows[count], factors[count] = Holders(starts[row], starts[row + 1]), values[i]
                    PREFETCH_TO_READ(&weights[starts[row]])
                    PREFETCH_TO_READ(&outputs[starts[row]])
                    count += known
                for i in range(count):
                    for at in range(rows[i].start, rows[i].end):
                        own[outputs[at]] += factors[i] * weights[at]
                first += AT_ONCE
    return result


cdef class BagBlock:
    """Some consecutive bags, packed. This is a `tiling.Block`."""

    cdef KeyTable table
    cdef const int64_t[::1] offsets
    cdef int32_t[::1] members, owners
    cdef int64_t[:, ::1] holders
    cdef object factors, values, dense
    cdef tuple in_single  # the same three, made at the first need; empty if they do not fit
    cdef int64_t slab
    cdef bytes instruction_set
    cdef readonly int64_t n_items, size, pair_cost

    def __cinit__(
        self, const uint64_t[:, ::1] keys, const int64_t[::1] offsets, const int32_t[::1] members,
        const double[::1] values, factors, str instruction_set,
    ):
        """`offsets` starts at 0. `factors` takes the place of `values` where the bags are rows."""
        self.offsets, self.factors, self.n_items = offsets, factors, offsets.shape[0] - 1
        self.size, self.pair_cost = self.n_items, 20 + members.shape[0] // self.n_items
        self.instruction_set = instruction_set.encode()
        self.table, self.members = KeyTable(), np.empty(members.shape[0], np.int32)
        cdef Py_ssize_t i
        with nogil:
            for i in range(members.shape[0]):
                self.members[i] = self.table.add_one(Key(keys[members[i], 0], keys[members[i], 1]))
        self.list_holders(values)

    cdef list_holders(self, const double[::1] values):
        self.holders = np.zeros((self.table.count + 1, 2), np.int64)
        cdef Holders *holders = <Holders *>&self.holders[0, 0]
        cdef Holders *mine
        cdef Py_ssize_t i, bag, place
        cdef int64_t count, n_listed = 0, width = self.width()
        with nogil:
            for i in range(self.members.shape[0]):
                holders[self.members[i]].end += 1
            for i in range(self.table.count):
                count = holders[i].end
                if count >= DENSE_HOLDERS and count * DENSE_SHARE > width:
                    holders[i] = Holders(self.slab, -1)
                    self.slab += KTESN_PITCH
                else:
                    holders[i] = Holders(n_listed, n_listed)
                    n_listed += count
        self.dense = new_tile(1, self.slab * width // KTESN_STRETCH, False)[0]
        self.owners, self.values = np.empty(n_listed + 1, np.int32), np.zeros(n_listed + 1)
        cdef double[::1] dense = self.dense, listed = self.values
        with nogil:
            dense[:] = 0
            for bag in range(self.n_items):
                place = bag // KTESN_STRETCH * self.slab + bag % KTESN_STRETCH
                for i in range(self.offsets[bag], self.offsets[bag + 1]):
                    mine = &holders[self.members[i]]
                    if mine.end < 0:
                        dense[mine.start + place] = values[i]
                    else:
                        self.owners[mine.end], listed[mine.end] = <int32_t>bag, values[i]
                        mine.end += 1

    cdef int64_t width(self) noexcept:
        return (self.n_items + KTESN_STRETCH - 1) // KTESN_STRETCH * KTESN_STRETCH

    cdef tuple arrays(self, bint single):
        doubles = self.factors, self.values, self.dense
        if single and self.in_single is None:
            n_groups = self.slab // (KTESN_PITCH * KTESN_GROUP)
            fit = n_groups < KTESN_SHORT_SUM and all(map(fit_single, doubles))
            self.in_single = tuple([on_cache_line(each) for each in doubles if fit])
        return self.in_single if single else doubles

    def n_strips(self, columns):
        return 1

    def single_tile(self, BagBlock columns not None, strip, n_strips, stop):
        return self.tile(columns, strip, n_strips, stop, self.arrays(True) and columns.arrays(True))

    def tile(
        self, BagBlock columns not None, strip, n_strips, const int32_t[::1] stop, bint single=False
    ):
        if 4 * columns.n_items < self.n_items:  # a query looks up its own few keys
            return columns.tile(self, strip, n_strips, stop, single).T
        sums = new_tile(self.n_items, columns.n_items, single)
        factors, (_, values, dense) = self.arrays(single)[0], columns.arrays(single)
        cdef int64_t[:, ::1] found = np.empty((self.table.count + 1, 2), np.int64)
        cdef Holders *partners = <Holders *>&found[0, 0]
        cdef ktesn_product product = ktesn_product(
            self.n_items, &self.offsets[0], &self.members[0], start_of(factors), partners,
            &columns.owners[0], start_of(values), start_of(dense), columns.slab, columns.width(),
            start_of(sums), sums.shape[1], columns is self, &stop[0],
        )
        cdef ktesn_multiply_variant multiply = ktesn_multiply_in(self.instruction_set, single)
        cdef Py_ssize_t i, number
        with nogil:
            for i in range(self.table.count):
                number = i
                if not product.upper:
                    columns.table.look_ahead(&self.table.keys[i], self.table.count - i)
                    number = columns.table.find_one(self.table.keys[i])
                number = columns.table.count if number < 0 else number  # which has no holders
                partners[i] = Holders(columns.holders[number, 0], columns.holders[number, 1])
            if multiply(&product):
                raise MemoryError("no memory to multiply bags")
        sums = sums[:, : columns.n_items]
        if columns is self:
            mirror(sums, False)
        return sums
