"""The C solver, without the GIL. `solver.py` and `machines.py` vouch for the arguments."""

from libc.stdint cimport int32_t, int64_t, uintptr_t
from libc.stdlib cimport free, malloc

import numpy as np


cdef extern from "svm/svm.h" nogil:
    enum: KTESN_SVM_PADDING, KTESN_SVM_REST
    ctypedef struct ktesn_gram:
        const void *values
        int single
        int64_t stride, n_examples
        const int32_t *columns
    ctypedef struct ktesn_machines:
        int64_t count
        int64_t *offsets
        int32_t *examples
        double *weights
        double *intercepts
    ctypedef struct ktesn_training:
        ktesn_gram gram
        const double *diagonal
        const double *weights
        const int32_t *classes
        const int32_t *members
        const int64_t *starts
        const int32_t *sides
        int64_t n_costs
        const double *costs
        double tolerance
        int64_t max_iterations
        float *cache
        int64_t cache_size
        const int32_t *stop
        ktesn_machines *machines
        int64_t *iterations
        double *gaps
    ctypedef struct ktesn_deciding:
        ktesn_gram gram
        int64_t n_rows, n_sets
        const int32_t *rows
        const ktesn_machines *machines
        int count_votes
        int64_t n_classes
        double *out
    ctypedef int (*ktesn_train_variant)(const ktesn_training *training) noexcept nogil
    ctypedef int (*ktesn_decide_variant)(const ktesn_deciding *deciding) noexcept nogil

    ktesn_train_variant ktesn_train_for(const char *instruction_set)
    ktesn_decide_variant ktesn_decide_for(const char *instruction_set)


PADDING, REST = KTESN_SVM_PADDING, KTESN_SVM_REST


cdef class _Sets:
    """Sets of machines for C, each from its offsets, examples, weights and intercepts."""

    cdef ktesn_machines *machines

    def __cinit__(self, list sets):
        cdef const int64_t[::1] offsets
        cdef const int32_t[::1] examples
        cdef const double[::1] weights, intercepts
        self.machines = <ktesn_machines *>malloc(len(sets) * sizeof(ktesn_machines))
        if not self.machines:
            raise MemoryError
        for index, (offsets, examples, weights, intercepts) in enumerate(sets):
            self.machines[index] = ktesn_machines(
                intercepts.shape[0], <int64_t *>&offsets[0], <int32_t *>&examples[0],
                <double *>&weights[0], <double *>&intercepts[0],
            )

    def __dealloc__(self):
        free(self.machines)


cdef ktesn_gram _gram(gram, const int32_t[::1] columns) except *:
    return ktesn_gram(
        <void *><uintptr_t>gram.ctypes.data, gram.itemsize == 4, gram.strides[0] // gram.itemsize,
        columns.shape[0], &columns[0],
    )


def train(
    gram, const int32_t[::1] columns, const double[::1] diagonal,
    const double[::1] weights, const int32_t[::1] classes, const int32_t[::1] members,
    const int64_t[::1] starts, const int32_t[:, ::1] sides, int64_t room, const double[::1] costs,
    double tolerance, int64_t max_iterations, float[::1] cache, const int32_t[::1] stop,
    str instruction_set,
):
    """For each cost, the machines' sizes, examples, weights, intercepts, iterations and gaps."""
    count = sides.shape[0]
    sets = [
        (np.empty(count + 1, np.int64), np.empty(room, np.int32), np.empty(room), np.empty(count))
        for _ in range(costs.shape[0])
    ]
    iterations, gaps = np.empty((len(sets), count), np.int64), np.empty((len(sets), count))
    cdef _Sets results = _Sets(sets)
    cdef int64_t[:, ::1] iterations_view = iterations
    cdef double[:, ::1] gaps_view = gaps
    cdef ktesn_training job = ktesn_training(
        _gram(gram, columns), &diagonal[0], &weights[0], &classes[0], &members[0], &starts[0],
        &sides[0, 0], costs.shape[0], &costs[0], tolerance, max_iterations, &cache[0],
        cache.shape[0], &stop[0], results.machines, &iterations_view[0, 0], &gaps_view[0, 0],
    )
    cdef ktesn_train_variant run = ktesn_train_for(instruction_set.encode())
    with nogil:
        failed = run(&job)
    if failed:
        raise MemoryError
    return [
        (
            np.diff(offsets), examples[: offsets[count]].copy(), found[: offsets[count]].copy(),
            intercepts, iterations[cost], gaps[cost],
        )
        for cost, (offsets, examples, found, intercepts) in enumerate(sets)
    ]


def decide(
    gram, const int32_t[::1] rows, const int32_t[::1] columns, list sets,
    bint count_votes, int64_t n_classes, str instruction_set,
):
    """For each set and row, each machine's value; or each class's votes, then each one's margin."""
    cdef _Sets given = _Sets(sets)
    cdef int64_t n_tallies = 2 * n_classes if count_votes else given.machines.count
    out = np.empty((len(sets), rows.shape[0], n_tallies))
    cdef double[:, :, ::1] out_view = out
    cdef ktesn_deciding job = ktesn_deciding(
        _gram(gram, columns), rows.shape[0], len(sets), &rows[0], given.machines, count_votes,
        n_classes, &out_view[0, 0, 0],
    )
    cdef ktesn_decide_variant run = ktesn_decide_for(instruction_set.encode())
    with nogil:
        failed = run(&job)
    if failed:
        raise MemoryError
    return out


def tally(const double[:, :] outputs, Py_ssize_t n_classes):
    """From the outputs for all pairs of classes to each class's votes, then each one's margin."""
    result = np.zeros((outputs.shape[0], 2 * n_classes))
    cdef double[:, ::1] tallies = result
    cdef Py_ssize_t row, first, second, machine
    cdef double output
    with nogil:
        for row in range(outputs.shape[0]):
            machine = 0
            for first in range(n_classes):
                for second in range(first + 1, n_classes):
                    output = outputs[row, machine]
                    tallies[row, first] += output > 0
                    tallies[row, second] += output <= 0
                    tallies[row, n_classes + first] += output
                    tallies[row, n_classes + second] -= output
                    machine += 1
    return result
