"""The inner loops of `index.py`, whose arrays they trust."""

from libc.float cimport FLT_MIN
from libc.math cimport fabs, sqrt
from libc.stdint cimport int32_t, int64_t

from ktesn.approx._best cimport offer_one

import numpy as np

ENTRY = np.dtype([("feature", np.int32), ("tail", np.float32), ("value", np.float64)])
POSTING = np.dtype([("entry", np.int64), ("tail", np.float32), ("row", np.int32)])
SLACK = 1 + 1e-6  # by which tails are raised, which outweighs all rounding


cdef extern from "simd/loops.h" nogil:
    void PREFETCH_TO_READ(const void *address)


cdef enum:
    AHEAD = 8  # postings whose rows are fetched before their turn
    LINES = 4  # of each such row


cdef struct Entry:
    int32_t feature
    float tail
    double value


cdef struct Posting:
    int64_t entry
    float tail
    int32_t row


def fill_tails(Entry[::1] entries, const int64_t[::1] offsets):
    cdef Py_ssize_t row, i
    cdef double total, slack = SLACK
    with nogil:
        for row in range(offsets.shape[0] - 1):
            total = 0
            for i in range(offsets[row + 1] - 1, offsets[row] - 1, -1):
                total += entries[i].value * entries[i].value
                entries[i].tail = <float>max(sqrt(total) * slack, FLT_MIN)


cdef inline double product(
    const Entry *a, const Entry *a_end, const Entry *b, const Entry *b_end, double least,
    int64_t *steps,
) noexcept nogil:
    """The product of two rows, or -1 as soon as their tails show that it is below `least`."""
    cdef double total = 0
    cdef int32_t left, right
    while a < a_end and b < b_end:
        if total + <double>a.tail * b.tail < least:
            return -1
        left, right = a.feature, b.feature
        total += (left == right) * a.value * b.value
        a, b = a + (left <= right), b + (right <= left)
        steps[0] += 1
    return total


cdef inline void fetch(const Entry *entries) noexcept nogil:
    """Most candidates fail within a few entries, so the wait for those would be most of the time."""
    cdef int line
    for line in range(LINES):
        PREFETCH_TO_READ(<const char *>entries + 64 * line)


def probe(
    const Entry[::1] asked, const int64_t[::1] asked_offsets, const double[::1] own_scores,
    const Entry[::1] known, const int64_t[::1] known_offsets, const Posting[::1] postings,
    const int64_t[::1] lists, const double[:, ::1] asked_numbers,
    const double[:, ::1] known_numbers, double[:, ::1] scores, int64_t[:, ::1] indices,
    const int64_t[::1] starts, const int64_t[::1] members, Py_ssize_t first, Py_ssize_t last,
    const int32_t[::1] stop,
):
    """Offer to the heaps of some queries all rows that may enter them. Returns the work done.

    With `own_scores` the queries are the known rows, and these are their products with themselves.
    A product is divided by 1 plus the L1 distance between the two rows of numbers.
    """
    cdef int32_t[::1] met_by = np.full(known_offsets.shape[0], -1, np.int32)
    cdef bint mutual = own_scores is not None
    cdef Py_ssize_t query, i, at, row, column, fetched, end, k = scores.shape[1]
    cdef int64_t n_candidates = 0, n_steps = 0
    cdef double least, score, distance
    with nogil:
        for query in range(first, last):
            if stop[0]:
                break
            if mutual:
                met_by[query] = <int32_t>query
                offer_one(
                    &scores[query, 0], &indices[query, 0], k, own_scores[query],
                    &members[starts[query]], starts[query + 1] - starts[query],
                )
            for i in range(asked_offsets[query], asked_offsets[query + 1]):
                fetched, end = lists[asked[i].feature], lists[asked[i].feature + 1]
                for at in range(lists[asked[i].feature], end):
                    least = scores[query, 0] * (1 - 1e-9)  # a score is rounded as it is offered
                    if <double>asked[i].tail * postings[at].tail < least:
                        break
                    while fetched < min(at + AHEAD, end):
                        if met_by[postings[fetched].row] != query:
                            fetch(&known[postings[fetched].entry])
                            PREFETCH_TO_READ(&known_offsets[postings[fetched].row + 1])
                        fetched += 1
                    row, n_steps = postings[at].row, n_steps + 1
                    if met_by[row] == query:
                        continue
                    met_by[row], n_candidates = <int32_t>query, n_candidates + 1
                    score = product(
                        &asked[i], &asked[0] + asked_offsets[query + 1],
                        &known[postings[at].entry], &known[0] + known_offsets[row + 1], least,
                        &n_steps,
                    )
                    if score < least:
                        continue
                    distance, n_steps = 0, n_steps + asked_numbers.shape[1] // 4
                    for column in range(asked_numbers.shape[1]):
                        distance += fabs(asked_numbers[query, column] - known_numbers[row, column])
                    score *= 1 / (1 + distance)
                    if score >= least:
                        offer_one(
                            &scores[query, 0], &indices[query, 0], k, score, &members[starts[row]],
                            starts[row + 1] - starts[row],
                        )
    return n_candidates, n_steps
