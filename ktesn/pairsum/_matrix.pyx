"""Moving tiles into the output matrix, without the GIL."""

from libc.stdint cimport int64_t
from libc.string cimport memcpy


def rescale(double[:, :] tile, const double[::1] rows, const double[::1] columns):
    """Multiply by the outer product of the scales, which keeps a symmetric tile so."""
    cdef Py_ssize_t i, j
    with nogil:
        for i in range(tile.shape[0]):
            for j in range(tile.shape[1]):
                tile[i, j] *= rows[i] * columns[j]


def place(
    double[:, ::1] out, const double[:, :] tile, const int64_t[::1] rows,
    const int64_t[::1] columns,
):
    """out[np.ix_(rows, columns)] = tile"""
    cdef Py_ssize_t i, j
    cdef double *row
    with nogil:
        for i in range(tile.shape[0]):
            row = &out[rows[i], 0]
            for j in range(tile.shape[1]):
                row[columns[j]] = tile[i, j]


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


def copy_rows(double[:, ::1] out, const int64_t[::1] targets, const int64_t[::1] sources):
    """out[targets] = out[sources]"""
    cdef Py_ssize_t i
    with nogil:
        for i in range(targets.shape[0]):
            memcpy(&out[targets[i], 0], &out[sources[i], 0], out.shape[1] * sizeof(double))
