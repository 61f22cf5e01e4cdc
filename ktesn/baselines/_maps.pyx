"""The loops of a self-organising map, without the GIL. `maps.py` vouches for the arguments.

They use no BLAS, whose rounding varies: a last bit can pick another winner, and so another map.
"""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset

import numpy as np


cdef inline void add_scaled(double *to, double factor, const double *line, int64_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        to[i] += factor * line[i]


cdef inline Py_ssize_t first_least(const double *values, int64_t n) noexcept nogil:
    cdef Py_ssize_t i, best = 0
    cdef double least = values[0]
    for i in range(1, n):
        if values[i] < least:
            least, best = values[i], i
    return best


def find_winners(
    const double[:, ::1] codebook, const double[::1] half_norms, double label_input,
    const double[:, ::1] cell_inputs, Py_ssize_t n_positions, const int32_t[::1] codes,
    const int64_t[::1] child_offsets, const int32_t[::1] children, int32_t[::1] winners,
    Py_ssize_t start, Py_ssize_t end,
):
    """Give subtrees start to end the cell of least ‖w‖² / 2 − x·w, over the inputs x not zero."""
    cdef Py_ssize_t n_cells = codebook.shape[1], subtree, first, position, axis
    cdef double[::1] memory = np.empty(n_cells)
    cdef double *scores = &memory[0]
    cdef int32_t cell
    with nogil:
        for subtree in range(start, end):
            memcpy(scores, &half_norms[0], n_cells * sizeof(double))
            if codes[subtree] >= 0:
                add_scaled(
                    scores, -label_input, &codebook[2 * n_positions + codes[subtree], 0], n_cells
                )
            first = child_offsets[subtree]
            for position in range(min(child_offsets[subtree + 1] - first, n_positions)):
                cell = winners[children[first + position]]
                for axis in range(2):
                    add_scaled(
                        scores, -cell_inputs[cell, axis], &codebook[2 * position + axis, 0], n_cells
                    )
            winners[subtree] = <int32_t>first_least(scores, n_cells)


def blur(double[:, ::1] plane, const double[::1] bell):
    """Spread each value in place, with the weight bell[middle + Δy]·bell[middle + Δx]."""
    cdef Py_ssize_t height = plane.shape[0], width = plane.shape[1], middle = bell.shape[0] // 2
    cdef Py_ssize_t x, y, target
    cdef double[:, ::1] lines = np.zeros((height, width))
    cdef unsigned char[::1] used = np.zeros(height, np.uint8)
    with nogil:
        for y in range(height):
            for x in range(width):
                if plane[y, x] != 0:
                    used[y] = True
                    add_scaled(&lines[y, 0], plane[y, x], &bell[middle - x], width)
        memset(&plane[0, 0], 0, height * width * sizeof(double))
        for y in range(height):
            if used[y]:
                for target in range(height):
                    add_scaled(&plane[target, 0], bell[middle + target - y], &lines[y, 0], width)
