"""Finishing tiles and moving them into the output, without the GIL. The arrays of one call must be
aligned, and all of float64 or all of float32."""

from cpython.buffer cimport (
    Py_buffer, PyBUF_RECORDS, PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_GetBuffer,
)
from libc.math cimport sqrt
from libc.stdint cimport int64_t, uintptr_t

import numpy as np


cdef extern from "matrix/matrix.h" nogil:
    enum: KTESN_STRETCH
    ctypedef struct ktesn_view:
        void *values
        int64_t n_rows, n_columns, row_step, column_step
    ctypedef struct ktesn_moves:
        int64_t count
        const int64_t *targets
        const int64_t *sources
    ctypedef void (*ktesn_rescale_variant)(ktesn_view, const void *, const void *) noexcept nogil
    ctypedef void (*ktesn_fold_variant)(ktesn_view, ktesn_view, double, int) noexcept nogil
    ctypedef void (*ktesn_mirror_variant)(ktesn_view, int) noexcept nogil
    ctypedef int (*ktesn_place_variant)(
        ktesn_view, ktesn_view, const int64_t *, const int64_t *
    ) noexcept nogil
    ctypedef int (*ktesn_copy_variant)(
        ktesn_view, ktesn_view, ktesn_moves, ktesn_moves
    ) noexcept nogil

    ktesn_rescale_variant ktesn_rescale_in(const char *instruction_set, int single)
    ktesn_fold_variant ktesn_fold_in(const char *instruction_set, int single)
    ktesn_mirror_variant ktesn_mirror_in(const char *instruction_set, int single)
    ktesn_place_variant ktesn_place_in(const char *instruction_set, int single)
    ktesn_copy_variant ktesn_copy_in(const char *instruction_set, int single)
    const char *ktesn_instruction_set(int rank)


cdef const char *FASTEST = ktesn_instruction_set(0)  # all give the same bits


cdef ktesn_view view(matrix, Py_ssize_t itemsize, int access=PyBUF_RECORDS_RO) except *:
    """It lasts while the caller holds the matrix."""
    cdef Py_buffer held
    cdef ktesn_view found = ktesn_view(NULL, 0, 0, 0, 0)
    PyObject_GetBuffer(matrix, &held, access)
    cdef bint fits = held.ndim == 2 and held.format[0] == (c"f" if itemsize == 4 else c"d")
    if fits:
        found.values, found.n_rows, found.n_columns = held.buf, held.shape[0], held.shape[1]
        found.row_step, found.column_step = held.strides[0] // itemsize, held.strides[1] // itemsize
    PyBuffer_Release(&held)
    if not fits:
        raise TypeError("expected aligned matrices that are all of float64 or all of float32")
    return found


def address(array):
    """As `array.ctypes.data`, which takes longer than a small tile."""
    cdef Py_buffer held
    PyObject_GetBuffer(array, &held, PyBUF_RECORDS_RO)
    found = <uintptr_t>held.buf
    PyBuffer_Release(&held)
    return found


def new_tile(n_rows, n_columns, single):
    """Room for a tile, with padded rows. They start on a cache line, and lie an odd number of lines
    apart so as not to evict each other."""
    dtype, line = (np.float32, 16) if single else (np.float64, 8)
    stride = -(-n_columns // KTESN_STRETCH) * KTESN_STRETCH + line
    memory = np.empty(n_rows * stride + line, dtype)
    skipped = -address(memory) % 64 // memory.itemsize
    return memory[skipped : skipped + n_rows * stride].reshape(n_rows, stride)


def scales_of(self_values):
    """What normalises each item: 1 / sqrt(its kernel with itself), or 0 where that is 0."""
    result = np.array(self_values, np.float64)
    cdef double[::1] values = result
    cdef Py_ssize_t i
    for i in range(values.shape[0]):
        values[i] = 1 / sqrt(values[i]) if values[i] > 0 else 0
    return result


def rescale(tile, rows, columns):
    """Normalise by the outer product of the scales. Rounding takes no value past 1 or -1."""
    rows, columns = [np.ascontiguousarray([each], tile.dtype) for each in (rows, columns)]
    cdef ktesn_view values = view(tile, tile.itemsize, PyBUF_RECORDS)
    cdef ktesn_view down = view(rows, tile.itemsize), across = view(columns, tile.itemsize)
    run = ktesn_rescale_in(FASTEST, tile.itemsize == 4)
    with nogil:
        run(values, down.values, across.values)


def fold(total, term, double weight, bint multiply):
    """Multiply `total` by weight * term, or add that to it."""
    cdef ktesn_view to = view(total, total.itemsize, PyBUF_RECORDS)
    cdef ktesn_view source = view(term, total.itemsize)
    run = ktesn_fold_in(FASTEST, total.itemsize == 4)
    with nogil:
        run(to, source, weight, multiply)


def mirror(tile, bint adding):
    """Add a square's transpose to it, or else copy its upper triangle over the lower."""
    cdef ktesn_view values = view(tile, tile.itemsize, PyBUF_RECORDS)
    run = ktesn_mirror_in(FASTEST, tile.itemsize == 4)
    with nogil:
        run(values, adding)


def place(out, tile, const int64_t[::1] rows, const int64_t[::1] columns):
    """out[np.ix_(rows, columns)] = tile. It also overwrites the gaps between the columns."""
    cdef ktesn_view to = view(out, out.itemsize, PyBUF_RECORDS), source = view(tile, out.itemsize)
    run = ktesn_place_in(FASTEST, out.itemsize == 4)
    with nogil:
        if run(to, source, &rows[0], &columns[0]):
            raise MemoryError("no memory to place a tile")


cdef ktesn_moves moves(const int64_t[::1] targets, const int64_t[::1] sources) noexcept:
    cdef ktesn_moves found = ktesn_moves(0, NULL, NULL)
    if targets is not None:
        found.targets = &targets[0]
    if sources is not None:
        found.count, found.sources = sources.shape[0], &sources[0]
    return found


def copy(out, source, tuple rows, tuple columns=(None, None)):
    """out[np.ix_(*targets)] = source[np.ix_(*sources)], for rows and columns that are each
    (targets, sources). None is all."""
    cdef ktesn_view to = view(out, out.itemsize, PyBUF_RECORDS), values = view(source, out.itemsize)
    cdef ktesn_moves down = moves(rows[0], rows[1]), across = moves(columns[0], columns[1])
    run = ktesn_copy_in(FASTEST, out.itemsize == 4)
    with nogil:
        if run(to, values, down, across):
            raise MemoryError("no memory to copy a row")
