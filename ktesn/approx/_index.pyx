"""The inner loops of `index.py`, whose arrays they trust."""

cimport cython
from libc.math cimport fabs, sqrt
from libc.stdint cimport UINT16_MAX, int32_t, int64_t, uint8_t, uint16_t

from ktesn.approx._best cimport offer_one

import numpy as np


cdef extern from "simd/loops.h" nogil:
    void PREFETCH_TO_READ(const void *address)


cdef enum:
    LEVELS = 80
    ENOUGH = 127  # the sum that makes a row a candidate
    AHEAD = 6  # runs of postings that are fetched before their turn

N_LEVELS = LEVELS


def prefixes(
    const int64_t[::1] offsets, const int32_t[::1] features, const double[::1] values,
    const uint8_t[::1] levels, double least_tail,
):
    """Of some rows, the entries with a tail above `least_tail`: their offsets, places and tails.

    `levels` has the level of each feature. A feature of level 0 counts as absent.
    """
    cdef Py_ssize_t n_rows = offsets.shape[0] - 1, room = offsets[n_rows] - offsets[0] + 1
    results = np.zeros(n_rows + 1, np.int64), np.empty(room, np.int64), np.empty(room)
    cdef int64_t[::1] ends = results[0], places = results[1]
    cdef double[::1] tails = results[2]
    cdef double by_level[LEVELS]
    cdef double total, tail
    cdef Py_ssize_t row, i, level, end = 0
    with nogil:
        for row in range(n_rows):
            for level in range(LEVELS):
                by_level[level] = 0
            for i in range(offsets[row], offsets[row + 1]):
                by_level[levels[features[i]]] += values[i] * values[i]
            total = by_level[0] = 0
            for level in range(LEVELS - 1, 0, -1):
                total += by_level[level]
                by_level[level] = sqrt(total)
            for i in range(offsets[row], offsets[row + 1]):
                tail = by_level[levels[features[i]]]
                places[end], tails[end] = i, tail
                end += tail > least_tail
            ends[row + 1] = end
    return results[0], results[1][:end], results[2][:end]


@cython.final
cdef class Candidates:
    """Lists the known rows whose sum over some runs of the postings reaches 1.

    The sums are small integers, which stay in the cache, and each term is rounded up. They count
    from a base that rises with each query, so they need not be cleared.
    """

    cdef const int32_t[::1] holders
    cdef const float[::1] values
    cdef uint16_t[::1] sums
    cdef int32_t[::1] rows
    cdef int32_t base, count

    def __cinit__(self, holders, values, n_rows):
        self.holders, self.values = holders, values
        self.sums, self.rows = np.zeros(n_rows, np.uint16), np.empty(n_rows + 1, np.int32)

    cdef void clear(self) noexcept nogil:
        self.base, self.count = self.base + ENOUGH, 0
        if self.base + ENOUGH > UINT16_MAX:
            self.sums[:] = 0
            self.base = 0

    cdef void admit(self, int32_t row) noexcept nogil:
        self.rows[self.count] = row
        self.count += self.sums[row] < self.base + ENOUGH
        self.sums[row] = self.base + ENOUGH

    cdef void fetch(self, int64_t start) noexcept nogil:
        PREFETCH_TO_READ(&self.holders[start])
        PREFETCH_TO_READ(&self.values[start])

    cdef void add(self, int64_t start, int64_t end, double factor) noexcept nogil:
        """Add the values of a run of postings, times the factor, to the sums of their holders."""
        cdef const int32_t *holders = &self.holders[0]
        cdef const float *values = &self.values[0]
        cdef uint16_t *sums = &self.sums[0]
        cdef int32_t total, base = self.base
        cdef int64_t at
        cdef double term
        factor *= ENOUGH
        for at in range(start, end):
            term = factor * values[at]
            total = max(<int32_t>sums[holders[at]], base)
            total += 1 + <int32_t>(term if term < ENOUGH else ENOUGH)
            if total < base + ENOUGH:
                sums[holders[at]] = total
            else:
                self.admit(holders[at])


def probe(
    asked, known, Candidates candidates not None,
    const int64_t[::1] run_offsets, const int64_t[:, ::1] runs, const double[::1] factors,
    double[:, ::1] scores, int64_t[:, ::1] indices,
    const int64_t[::1] starts, const int64_t[::1] members,
    Py_ssize_t first, Py_ssize_t n_features, const int32_t[::1] stop,
):
    """Offer their candidates to the heaps of some queries, of which the first has this number.

    `asked` and `known` are `index.Rows`. Each query has some runs of the postings, with a factor
    each. A product is divided by 1 plus the L1 distance between the two rows of numbers. Returns
    how many entries of candidates were read.
    """
    cdef const int64_t[::1] asked_offsets = asked.offsets, offsets = known.offsets
    cdef const int32_t[::1] asked_features = asked.features, features = known.features
    cdef const double[::1] asked_values = asked.values, values = known.values
    cdef const double[:, ::1] asked_numbers = asked.numbers, numbers = known.numbers
    cdef double[::1] of_query = np.zeros(n_features)
    cdef bint mutual = asked is known
    cdef Py_ssize_t query, row, i, at, n_entries = 0
    cdef double score, distance
    with nogil:
        for query in range(first, first + run_offsets.shape[0] - 1):
            if stop[0]:
                break
            candidates.clear()
            if mutual:  # the postings lack what only the query holds
                candidates.admit(<int32_t>query)
            for i in range(run_offsets[query - first], run_offsets[query - first + 1]):
                candidates.fetch(runs[min(i + AHEAD, runs.shape[0] - 1), 0])
                candidates.add(runs[i, 0], runs[i, 1], factors[i])

            for i in range(candidates.count):
                PREFETCH_TO_READ(&features[offsets[candidates.rows[i]]])
                PREFETCH_TO_READ(&values[offsets[candidates.rows[i]]])
            for i in range(asked_offsets[query], asked_offsets[query + 1]):
                of_query[asked_features[i]] = asked_values[i]
            for i in range(candidates.count):
                row, score, distance = candidates.rows[i], 0, 0
                n_entries += offsets[row + 1] - offsets[row]
                for at in range(offsets[row], offsets[row + 1]):
                    score += of_query[features[at]] * values[at]
                for at in range(numbers.shape[1]):
                    distance += fabs(asked_numbers[query, at] - numbers[row, at])
                offer_one(
                    &scores[query, 0], &indices[query, 0], scores.shape[1],
                    score * (1 / (1 + distance)), &members[starts[row]],
                    starts[row + 1] - starts[row],
                )
            for i in range(asked_offsets[query], asked_offsets[query + 1]):
                of_query[asked_features[i]] = 0
    return n_entries
