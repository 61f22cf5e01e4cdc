"""The C tile kernel, without the GIL. `points.py` vouches for the arguments."""

from libc.stdint cimport int32_t, int64_t, uintptr_t
from libc.string cimport memset

import numpy as np

from ktesn.pairsum._matrix import address, mirror, new_tile


cdef extern from "points/points.h" nogil:
    enum: KTESN_AXES, KTESN_MAX_CODED_DIMS
    ctypedef enum ktesn_path:
        KTESN_DENSE
    ctypedef struct ktesn_block
    ctypedef struct ktesn_sets:
        int64_t dims
        const double *points
        int64_t n_sets
        const int64_t *offsets
        const int32_t *members
        const double *weights
    ctypedef struct ktesn_grid:
        const double *centre
        double step
        int64_t n_axes
        const double *axes
        double sketch_step
    ctypedef struct ktesn_plan:
        double epsilon
        ktesn_path path
        const double *cell_axes
        const ktesn_grid *grid
        int alone
    ctypedef struct ktesn_tile:
        const ktesn_block *rows
        const ktesn_block *columns
        double exponent
        int64_t strip, n_strips
        void *sums
        int64_t stride
        const int32_t *stop
    ctypedef int (*ktesn_sum_variant)(const ktesn_tile *tile) noexcept nogil

    ktesn_block *ktesn_pack(const ktesn_sets *sets, const ktesn_plan *plan)
    void ktesn_free(ktesn_block *block)
    int64_t ktesn_count_points(const ktesn_block *block)
    int64_t ktesn_count_slots(const ktesn_block *block)
    bint ktesn_fits_single(const ktesn_block *block, double exponent)
    ktesn_sum_variant ktesn_sum_in(const char *instruction_set, int single)
    const char *ktesn_instruction_set(int rank)


INSTRUCTION_SETS = ()
while ktesn_instruction_set(len(INSTRUCTION_SETS)):
    INSTRUCTION_SETS += (ktesn_instruction_set(len(INSTRUCTION_SETS)).decode(),)
PATHS = ("auto", "cells", "boxes", "dense", "codes")  # in the order of ktesn_path
N_AXES, MAX_CODED_DIMS = KTESN_AXES, KTESN_MAX_CODED_DIMS


cdef const double *first_of(const double[:, ::1] rows):
    return &rows[0, 0] if rows is not None and rows.size else NULL


cdef class Packing:
    """A `planning.Plan` as C sees it, and the kernels that will sum its blocks."""

    cdef ktesn_plan plan
    cdef ktesn_grid grid
    cdef object arrays
    cdef double exponent
    cdef ktesn_sum_variant kernels[2]  # in double precision and in single

    def __cinit__(self, plan, double epsilon, double exponent, str instruction_set):
        self.arrays = plan
        self.plan = ktesn_plan(epsilon, PATHS.index(plan.path), first_of(plan.cell_axes), NULL, 0)
        if (grid := plan.grid) is not None:
            self.grid = ktesn_grid(
                first_of(grid.centre[np.newaxis]), grid.step, len(grid.axes), first_of(grid.axes),
                grid.sketch_step,
            )
            self.plan.grid = &self.grid
        self.exponent = exponent
        for single in range(2):
            self.kernels[single] = ktesn_sum_in(instruction_set.encode(), single)


cdef class Sets:
    """Weighted point sets and the way to sum them."""

    cdef ktesn_sets sets
    cdef object arrays
    cdef Packing packing

    def __cinit__(
        self, const double[:, ::1] points, const int64_t[::1] offsets, const int32_t[::1] members,
        const double[::1] weights, Packing packing not None,
    ):
        self.arrays = points.base, offsets.base, members.base, weights.base
        self.sets = ktesn_sets(
            points.shape[1], &points[0, 0], offsets.shape[0] - 1, &offsets[0], &members[0],
            &weights[0],
        )
        self.packing = packing

    cdef ktesn_block *pack(self, int64_t start, int64_t end, bint alone) noexcept nogil:
        cdef ktesn_plan plan = self.packing.plan
        cdef ktesn_sets part = self.sets
        part.offsets += start
        part.n_sets, plan.alone = end - start, alone
        return ktesn_pack(&part, &plan)

    def self_sums(self, const int64_t[::1] chosen, double[::1] out, const int32_t[::1] stop):
        """Set out[s] to the sum of set s with itself, for each chosen s."""
        cdef double half
        cdef ktesn_block *block
        cdef ktesn_tile tile
        cdef Py_ssize_t i
        with nogil:
            for i in range(chosen.shape[0]):
                block = self.pack(chosen[i], chosen[i] + 1, True)
                half = 0
                tile = ktesn_tile(block, block, self.packing.exponent, 0, 1, &half, 1, &stop[0])
                if block == NULL or self.packing.kernels[0](&tile):
                    ktesn_free(block)
                    raise MemoryError("no memory to sum a point set")
                ktesn_free(block)
                out[chosen[i]] = 2 * half


# A strip is worth a task of its own once it may hold this much work, and has enough row points
# that adding up its own copy of the tile costs little.
cdef double STRIP_COST = 2e8
cdef int64_t STRIP_POINTS = 1024, ENTRIES_PER_STRIP_POINT = 64
# Where all pairs are weighed, the work is known. A side of few blocks is then cut until there are
# enough tasks for a large machine, while each does this much work for an entry of its tile.
cdef int64_t ENOUGH_TASKS = 96, ENTRY_COST = 300


cdef class PointBlock:
    """Sets start to end, packed. This is a `tiling.Block`."""

    cdef ktesn_block *block
    cdef Packing packing  # the block points to its grid
    cdef readonly int64_t n_items, size, pair_cost
    cdef int64_t n_blocks  # of its side

    def __cinit__(self, Sets sets not None, int64_t start, int64_t end, int64_t n_blocks):
        self.packing, self.n_blocks = sets.packing, n_blocks
        with nogil:
            self.block = sets.pack(start, end, False)
        if self.block == NULL:
            raise MemoryError("no memory to pack a block of point sets")
        self.n_items = end - start
        self.size = ktesn_count_points(self.block)
        self.pair_cost = sets.sets.dims + 8

    def __dealloc__(self):
        ktesn_free(self.block)

    def n_strips(self, PointBlock columns not None):
        cdef int64_t entries = self.n_items * columns.n_items
        cdef int64_t most = self.size // max(STRIP_POINTS, entries // ENTRIES_PER_STRIP_POINT)
        cdef double cost = <double>self.pair_cost * self.size * columns.size
        cdef int64_t wanted = ENOUGH_TASKS // (self.n_blocks * columns.n_blocks)
        if self.packing.plan.path == columns.packing.plan.path == KTESN_DENSE:
            most = max(most, <int64_t>min(wanted, cost / entries / ENTRY_COST) // 2 * 2)
        return max(1, <int64_t>min(most, cost / STRIP_COST))

    def single_tile(self, PointBlock columns not None, strip, n_strips, stop):
        cdef double exponent = self.packing.exponent
        fit = ktesn_fits_single(self.block, exponent) and ktesn_fits_single(columns.block, exponent)
        return self.tile(columns, strip, n_strips, stop, fit)

    def tile(
        self, PointBlock columns not None, int64_t strip, int64_t n_strips, const int32_t[::1] stop,
        bint single=False,
    ):
        n_rows = ktesn_count_slots(self.block) if single else self.n_items
        if columns.n_items == 1:
            sums = np.empty((n_rows, 1), np.float32 if single else np.float64)
        else:
            sums = new_tile(n_rows, columns.n_items, single)
        cdef size_t n_bytes = sums.nbytes
        cdef ktesn_tile tile = ktesn_tile(
            self.block, columns.block, self.packing.exponent, strip, n_strips,
            <void *><uintptr_t>address(sums), sums.shape[1], &stop[0],
        )
        with nogil:
            memset(tile.sums, 0, n_bytes)
            if self.packing.kernels[single](&tile):
                raise MemoryError("no memory to sum a tile")
        sums = sums[: self.n_items, : columns.n_items]
        if columns is self:
            mirror(sums, True)
        return sums
