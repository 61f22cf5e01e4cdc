"""Ranks among quantiles, and their L1 distances. It trusts the arrays that `ranks.py` passes."""

from libc.float cimport DBL_MIN
from libc.stdint cimport int32_t, int64_t, uint8_t

import numpy as np


cdef extern from "ranks/ranks.h" nogil:
    enum: KTESN_RANK_STEP
    ctypedef struct ktesn_rank_tile:
        const uint8_t *rows
        const uint8_t *columns
        int64_t n_rows, n_columns, width
        int32_t *distances
        const int32_t *stop
    ctypedef void (*ktesn_distances_variant)(const ktesn_rank_tile *tile) noexcept nogil
    ktesn_distances_variant ktesn_distances_for(const char *instruction_set)


cdef enum:
    HALVINGS = 5
    GAPS = 1 << HALVINGS  # between the quantiles of a scale

STEP, N_QUANTILES = KTESN_RANK_STEP, GAPS + 1


def interpolate(
    const double[::1] values,
    const int32_t[::1] scales,
    const double[:, ::1] quantiles,
    const double[:, ::1] levels,
):
    """Each value's level, on the broken line through its scale's quantiles and their levels."""
    result = np.empty(values.shape[0])
    cdef double[::1] ranks = result
    cdef Py_ssize_t i, k, step
    cdef const double *at
    cdef const double *level
    cdef double value, part
    with nogil:
        for i in range(values.shape[0]):
            at, level = &quantiles[scales[i], 0], &levels[scales[i], 0]
            value, k = min(max(values[i], at[0]), at[GAPS]), 0
            for step in range(HALVINGS):  # without branches, which would be guessed wrong
                k += (GAPS // 2 >> step) * (at[k + (GAPS // 2 >> step)] <= value)
            part = (value - at[k]) / max(at[k + 1] - at[k], DBL_MIN)
            ranks[i] = level[k] + part * (level[k + 1] - level[k])
    return result


def distances(
    const uint8_t[:, ::1] rows,
    const uint8_t[:, ::1] columns,
    const int32_t[::1] stop,
    str instruction_set,
):
    result = np.zeros((rows.shape[0], columns.shape[0]), np.int32)
    cdef int32_t[:, ::1] out = result
    cdef ktesn_distances_variant run = ktesn_distances_for(instruction_set.encode())
    cdef ktesn_rank_tile tile = ktesn_rank_tile(
        &rows[0, 0], &columns[0, 0], rows.shape[0], columns.shape[0], rows.shape[1], &out[0, 0],
        &stop[0],
    )
    with nogil:
        run(&tile)
    return result


def look_up(const int32_t[:, ::1] numbers, const double[::1] high, const double[::1] low):
    """high[n // 256] * low[n % 256] for each number n: an exponential, at a fifth of the cost."""
    result = np.empty((numbers.shape[0], numbers.shape[1]))
    cdef double[:, ::1] out = result
    cdef Py_ssize_t i, j
    with nogil:
        for i in range(numbers.shape[0]):
            for j in range(numbers.shape[1]):
                out[i, j] = high[numbers[i, j] >> 8] * low[numbers[i, j] & 255]
    return result
