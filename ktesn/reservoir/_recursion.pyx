"""The bottom-up recursion, as a loop over distinct subtrees.

Every sum here runs in an order that a subtree's content alone decides, on any CPU.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memset

from ktesn._utils.keytable cimport scramble

import numpy as np


cdef extern from "tanh/tanh.h" nogil:
    void ktesn_tanh(double *values, int64_t count)


cdef int64_t WORK_BETWEEN_SIGNALS = 20_000_000
cdef uint64_t PARENT = 1ULL << 40  # the position of a node's parent, which no child can have

cdef enum:
    BATCH = 8  # subtrees that go through Ŵ together, one in each vector lane


cdef struct Run:  # equal children of one node
    const double *state
    int32_t count, n_units


cdef int by_content(const void *left, const void *right) noexcept nogil:
    cdef const Run *a = <const Run *>left
    cdef const Run *b = <const Run *>right
    cdef Py_ssize_t unit
    for unit in range(a.n_units):
        if a.state[unit] != b.state[unit]:
            return -1 if a.state[unit] < b.state[unit] else 1
    return a.count - b.count


cdef void add_unordered(
    double *total, const double *states, Py_ssize_t n_units, const int32_t *children,
    Py_ssize_t degree, Run *runs,
) noexcept nogil:
    """`children` is sorted by number, which depends on the forest, so sort them by state."""
    cdef Py_ssize_t i, unit, n_runs = 0
    for i in range(degree):
        if i and children[i] == children[i - 1]:
            runs[n_runs - 1].count += 1
        else:
            runs[n_runs] = Run(states + children[i] * n_units, 1, <int32_t>n_units)
            n_runs += 1
    if n_runs > 2:  # two terms give the same sum either way
        qsort(runs, n_runs, sizeof(Run), by_content)
    for i in range(n_runs):
        for unit in range(n_units):
            total[unit] += runs[i].count * runs[i].state[unit]


cdef void add_permuted(
    double *total, const double *state, Py_ssize_t n_units, uint64_t key, uint64_t position,
    double *shuffled,
) noexcept nogil:
    """Add Q·state, with Q the position's signed permutation. A seed's Q must never change.

    Shuffling anew for each child needs no table, so any degree works.
    """
    cdef uint64_t stream = scramble(key + position), word
    cdef Py_ssize_t unit, other
    for unit in range(n_units):
        stream += 0x9E3779B97F4A7C15ULL
        word = scramble(stream)
        other = ((word >> 32) * (unit + 1)) >> 32
        shuffled[unit] = shuffled[other]
        shuffled[other] = state[unit] * (1 - 2 * <int>(word & 1))
    for unit in range(n_units):
        total[unit] += shuffled[unit]


cdef void add_drive(
    double **states, const double *totals, Py_ssize_t count, Py_ssize_t n_units,
    const double *values, const int32_t *columns, const int32_t *row_starts,
) noexcept nogil:
    """Add Ŵ·total to each of `count` states. `totals` has a row for each unit."""
    cdef double drive[BATCH]
    cdef Py_ssize_t unit, i, b
    for unit in range(n_units):
        for b in range(BATCH):
            drive[b] = 0
        for i in range(row_starts[unit], row_starts[unit + 1]):
            for b in range(BATCH):
                drive[b] += values[i] * totals[columns[i] * BATCH + b]
        for b in range(count):
            states[b][unit] += drive[b]


cdef levels_of(const int64_t[::1] child_offsets, const int32_t[::1] children):
    """Each subtree's height: those of one height do not depend on each other."""
    result = np.zeros(child_offsets.shape[0] - 1, np.int32)
    cdef int32_t[::1] heights = result
    cdef Py_ssize_t subtree, i
    cdef int32_t highest = 0
    for subtree in range(heights.shape[0]):
        for i in range(child_offsets[subtree], child_offsets[subtree + 1]):
            heights[subtree] = max(heights[subtree], heights[children[i]] + 1)
        highest = max(highest, heights[subtree])
    return result.astype(np.uint8) if highest < 256 else result  # NumPy sorts bytes by counting


def run_reservoir(
    double[:, ::1] states, const double[:, ::1] sources, const int64_t[::1] child_offsets,
    const int32_t[::1] children, const int32_t[::1] parents, const double[::1] values,
    const int32_t[::1] columns, const int32_t[::1] row_starts, const double[::1] bias,
    uint64_t position_key, bint ordered, bint balanced,
):
    """Turn each subtree's input into its state, in place. Ŵ comes as CSR arrays.

    Children and parents are rows of `sources`, or with None of `states` itself. If `balanced`,
    the sum of the children is divided by the root of their number.
    """
    cdef Py_ssize_t n = states.shape[0], n_units = states.shape[1]
    cdef Py_ssize_t at, subtree, unit, i, degree, widest = 1, count = 0
    if n_units != bias.shape[0]:
        raise ValueError("a reservoir's n_units cannot change")
    heights = levels_of(child_offsets, children) if sources is None else np.zeros(n, np.uint8)
    cdef const Py_ssize_t[::1] order = np.argsort(heights, kind="stable")
    cdef const int32_t[::1] level = heights.astype(np.int32)
    if sources is None:
        sources = states
    for subtree in range(n):
        widest = max(widest, child_offsets[subtree + 1] - child_offsets[subtree])
    cdef double[::1] scratch = np.zeros((2 + BATCH) * n_units + widest * sizeof(Run) // sizeof(double))
    cdef double *total = &scratch[0]
    cdef double *shuffled = total + n_units
    cdef double *totals = shuffled + n_units
    cdef Run *runs = <Run *>(totals + BATCH * n_units)
    cdef double *waiting[BATCH]
    cdef double *state
    cdef const int32_t *mine
    cdef bint with_parents = parents is not None, has_parent
    cdef int64_t work = 0

    with nogil:
        for at in range(n):
            subtree = order[at]
            state = &states[subtree, 0]
            mine = &children[child_offsets[subtree]]
            degree = child_offsets[subtree + 1] - child_offsets[subtree]
            has_parent = with_parents and parents[subtree] >= 0
            for unit in range(n_units):
                state[unit] += bias[unit]
            if degree or has_parent:
                memset(total, 0, n_units * sizeof(double))
                if ordered:
                    for i in range(degree):
                        add_permuted(total, &sources[mine[i], 0], n_units, position_key, i, shuffled)
                else:
                    add_unordered(total, &sources[0, 0], n_units, mine, degree, runs)
                if balanced and degree > 1:
                    for unit in range(n_units):
                        total[unit] /= sqrt(degree)
                if has_parent:
                    add_permuted(
                        total, &sources[parents[subtree], 0], n_units, position_key, PARENT, shuffled
                    )
                for unit in range(n_units):
                    totals[unit * BATCH + count] = total[unit]
                waiting[count] = state
                count += 1
            else:
                ktesn_tanh(state, n_units)

            if count == BATCH or count and (at + 1 == n or level[order[at + 1]] != level[subtree]):
                add_drive(waiting, totals, count, n_units, &values[0], &columns[0], &row_starts[0])
                for i in range(count):
                    ktesn_tanh(waiting[i], n_units)
                count = 0

            work += values.shape[0] + (degree + 10) * n_units
            if work > WORK_BETWEEN_SIGNALS:
                work = 0
                with gil:
                    PyErr_CheckSignals()


def project(const double[:, ::1] vectors, const double[:, ::1] weights):
    """vectors @ weights. BLAS would round a row differently from one batch to another."""
    result = np.zeros((vectors.shape[0], weights.shape[1]))
    cdef double[:, ::1] out = result
    cdef Py_ssize_t row, j, unit
    cdef double value
    for row in range(vectors.shape[0]):
        for j in range(vectors.shape[1]):
            value = vectors[row, j]
            for unit in range(weights.shape[1]):
                out[row, unit] += value * weights[j, unit]
        PyErr_CheckSignals()
    return result
