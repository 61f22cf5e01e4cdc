"""Moving tiles into the output matrix, without the GIL."""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy


cdef extern from "matrix/matrix.h" nogil:
    ctypedef struct ktesn_view:
        const double *values
        int64_t n_rows, n_columns, row_step, column_step
    int ktesn_place(
        double *out, int64_t out_stride, const ktesn_view *tile, const int64_t *rows,
        const int64_t *columns,
    )


def rescale(double[:, :] tile, const double[::1] rows, const double[::1] columns):
    """Multiply by the outer product of the scales, which keeps a symmetric tile so."""
    if tile.strides[1] > tile.strides[0]:
        tile, rows, columns = tile.T, columns, rows
    cdef Py_ssize_t i, j, step = tile.strides[1] // sizeof(double)
    cdef const double *scales = &columns[0]
    cdef double *row
    cdef double scale
    with nogil:
        for i in range(tile.shape[0]):
            row, scale = &tile[i, 0], rows[i]
            for j in range(tile.shape[1]):
                row[j * step] *= scale * scales[j]


def fold(double[:, :] total, const double[:, :] term, double weight, bint multiply):
    """Multiply `total` by weight * term, or add that to it."""
    cdef Py_ssize_t i, j
    with nogil:
        for i in range(total.shape[0]):
            if multiply:
                for j in range(total.shape[1]):
                    total[i, j] *= weight * term[i, j]
            else:
                for j in range(total.shape[1]):
                    total[i, j] += weight * term[i, j]


def place(
    double[:, ::1] out, const double[:, :] tile, const int64_t[::1] rows,
    const int64_t[::1] columns,
):
    """out[np.ix_(rows, columns)] = tile. It also overwrites the gaps between the columns."""
    cdef Py_ssize_t size = sizeof(double)
    cdef ktesn_view view = ktesn_view(
        &tile[0, 0], tile.shape[0], tile.shape[1], tile.strides[0] // size, tile.strides[1] // size
    )
    with nogil:
        if ktesn_place(&out[0, 0], out.shape[1], &view, &rows[0], &columns[0]):
            raise MemoryError("no memory to place a tile")


def expand(
    double[:, ::1] out, const double[:, ::1] distinct, const int32_t[::1] rows,
    const int32_t[::1] columns,
):
    """out[:] = distinct[np.ix_(rows, columns)]"""
    cdef Py_ssize_t i, j
    cdef double *row
    cdef const double *source
    with nogil:
        for i in range(rows.shape[0]):
            row, source = &out[i, 0], &distinct[rows[i], 0]
            for j in range(columns.shape[0]):
                row[j] = source[columns[j]]


def touch(double[:, ::1] out):
    """Write to each page, so that the system clears it now."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(0, out.shape[0] * out.shape[1], 512):
            (&out[0, 0])[i] = 0


def copy_columns(
    double[:, ::1] out, const int64_t[::1] rows, const int64_t[::1] targets,
    const int64_t[::1] sources,
):
    """out[np.ix_(rows, targets)] = out[np.ix_(rows, sources)]"""
    cdef Py_ssize_t i, j
    cdef double *row
    with nogil:
        for i in range(rows.shape[0]):
            row = &out[rows[i], 0]
            for j in range(targets.shape[0]):
                row[targets[j]] = row[sources[j]]


def spread(
    double[:, ::1] out, const int64_t[::1] rows, const int32_t[::1] sources, double[::1] scratch
):
    """out[rows] = out[np.ix_(rows, sources)], for sources below len(scratch)."""
    cdef Py_ssize_t i, j
    cdef double *row
    with nogil:
        for i in range(rows.shape[0]):
            row = &out[rows[i], 0]
            memcpy(&scratch[0], row, scratch.shape[0] * sizeof(double))
            for j in range(sources.shape[0]):
                row[j] = scratch[sources[j]]


def copy_rows(double[:, ::1] out, const int64_t[::1] targets, const int64_t[::1] sources):
    """out[targets] = out[sources]"""
    cdef Py_ssize_t i
    with nogil:
        for i in range(targets.shape[0]):
            memcpy(&out[targets[i], 0], &out[sources[i], 0], out.shape[1] * sizeof(double))
