# distutils: sources = csrc/tanh.c
"""The bottom-up recursion, as a loop over distinct subtrees.

Every sum here runs in an order that a subtree's content alone decides, on any CPU.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memset

import numpy as np


cdef extern from "ktesn.h" nogil:
    void ktesn_tanh(double *values, int64_t count)


cdef int64_t WORK_BETWEEN_SIGNALS = 20_000_000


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


cdef inline uint64_t scramble(uint64_t word) noexcept nogil:
    """SplitMix64's output function."""
    word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9ULL
    word = (word ^ (word >> 27)) * 0x94D049BB133111EBULL
    return word ^ (word >> 31)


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


def run_reservoir(
    double[:, ::1] states, const int64_t[::1] child_offsets, const int32_t[::1] children,
    const double[::1] values, const int32_t[::1] columns, const int32_t[::1] row_starts,
    const double[::1] bias, position_key,
):
    """Turn each subtree's input into its state, in place. Ŵ comes as CSR arrays.

    `position_key` is None where the order of siblings does not count.
    """
    cdef Py_ssize_t n_units = states.shape[1], subtree, unit, i, degree, widest = 1
    if n_units != bias.shape[0]:
        raise ValueError("a reservoir's n_units cannot change")
    cdef bint ordered = position_key is not None
    cdef uint64_t key = position_key or 0
    for subtree in range(states.shape[0]):
        widest = max(widest, child_offsets[subtree + 1] - child_offsets[subtree])
    cdef double[::1] scratch = np.zeros(2 * n_units + widest * sizeof(Run) // sizeof(double))
    cdef double *total = &scratch[0]
    cdef double *state
    cdef const int32_t *mine
    cdef double drive
    cdef int64_t work = 0

    with nogil:
        for subtree in range(states.shape[0]):
            state = &states[subtree, 0]
            mine = &children[child_offsets[subtree]]
            degree = child_offsets[subtree + 1] - child_offsets[subtree]
            for unit in range(n_units):
                state[unit] += bias[unit]
            if degree:
                memset(total, 0, n_units * sizeof(double))
                if ordered:
                    for i in range(degree):
                        add_permuted(total, &states[mine[i], 0], n_units, key, i, total + n_units)
                else:
                    add_unordered(
                        total, &states[0, 0], n_units, mine, degree, <Run *>(total + 2 * n_units)
                    )
                for unit in range(n_units):
                    drive = 0
                    for i in range(row_starts[unit], row_starts[unit + 1]):
                        drive += values[i] * total[columns[i]]
                    state[unit] += drive
            ktesn_tanh(state, n_units)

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
