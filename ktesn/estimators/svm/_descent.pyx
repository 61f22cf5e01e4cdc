"""One pass of dual coordinate descent, without the GIL. `descent.py` vouches for the arguments."""

from libc.stdint cimport int32_t, int64_t


cdef extern from "simd/loops.h" nogil:
    void PREFETCH_TO_READ(const void *address)


cdef enum:
    WIDE = 8  # machines whose weights for one feature fill a cache line

LANES = WIDE


cdef inline void add_products(
    double *outputs, const double *weights, int width, const int32_t *columns, const float *values,
    int64_t first, int64_t end,
) noexcept nogil:
    cdef int64_t i
    cdef int lane
    for i in range(first, end):
        for lane in range(width):
            outputs[lane] += values[i] * weights[<int64_t>columns[i] * width + lane]


def descend(
    const int64_t[::1] offsets, const int32_t[::1] columns, const float[::1] values,
    const int64_t[::1] order, const int64_t[::1] lanes, const double[::1] ridges,
    double[:, ::1] duals, double[:, ::1] weights, const int32_t[::1] stop,
):
    """Step once for each row in `order`, and return the spread of the projected gradients.

    `weights` has a row for each column and then the intercepts, and 1 or LANES columns. A row is
    positive for the machine in its lane, and negative for the others.
    """
    cdef int width = weights.shape[1], lane
    cdef double *intercepts = &weights[weights.shape[0] - 1, 0]
    cdef double outputs[WIDE]
    cdef double sign, gradient, step, curvature, highest = 0, lowest = 0
    cdef int64_t turn, row, later, first, end, i
    with nogil:
        for turn in range(order.shape[0]):
            if stop[0]:
                break
            # The rows come in random order, so each would wait for memory twice.
            later = order[min(turn + 2, order.shape[0] - 1)]
            for i in range(offsets[later], offsets[later + 1], 8):
                PREFETCH_TO_READ(&columns[i])
                PREFETCH_TO_READ(&values[i])
            later = order[min(turn + 1, order.shape[0] - 1)]
            for i in range(offsets[later], offsets[later + 1]):
                PREFETCH_TO_READ(&weights[columns[i], 0])

            row = order[turn]
            first, end, curvature = offsets[row], offsets[row + 1], 0
            for lane in range(WIDE):
                outputs[lane] = 0
            if width == WIDE:  # a constant width is put in vectors
                add_products(outputs, &weights[0, 0], WIDE, &columns[0], &values[0], first, end)
            else:
                add_products(outputs, &weights[0, 0], 1, &columns[0], &values[0], first, end)
            for lane in range(duals.shape[1]):
                sign = 1 if lanes[row] == lane else -1
                gradient = sign * (outputs[lane] + intercepts[lane]) - 1
                gradient += ridges[row] * duals[row, lane]
                if gradient >= 0 and duals[row, lane] == 0:
                    continue
                highest, lowest = max(highest, gradient), min(lowest, gradient)
                if not curvature:
                    curvature = 1 + ridges[row]
                    for i in range(first, end):
                        curvature += <double>values[i] * values[i]
                step = max(-gradient / curvature, -duals[row, lane])
                duals[row, lane] += step
                intercepts[lane] += sign * step
                for i in range(first, end):
                    weights[columns[i], lane] += sign * step * values[i]
    return highest - lowest
