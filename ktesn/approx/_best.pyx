"""Keeping each query's best matches in a heap whose root is the worst of them.

Matches are totally ordered by score and index, so the order of offers changes nothing.
"""

from libc.float cimport DBL_MIN
from libc.math cimport fabs
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

import numpy as np

cdef int NOISY_BITS = 12


cdef inline double rounded(double score) noexcept nogil:
    """Without its last bits, so that scores that differ only by rounding count as a tie."""
    cdef uint64_t bits
    memcpy(&bits, &score, sizeof(bits))
    bits = (bits + (1ULL << (NOISY_BITS - 1))) >> NOISY_BITS << NOISY_BITS
    memcpy(&score, &bits, sizeof(bits))
    return score


cdef inline bint worse(double score, int64_t index, double than, int64_t at) noexcept nogil:
    return score < than or (score == than and index > at)


cdef void replace_worst(
    double *scores, int64_t *indices, Py_ssize_t k, double score, int64_t index
) noexcept nogil:
    cdef Py_ssize_t hole = 0, child = 1
    while child < k:
        if child + 1 < k and worse(
            scores[child + 1], indices[child + 1], scores[child], indices[child]
        ):
            child += 1
        if not worse(scores[child], indices[child], score, index):
            break
        scores[hole], indices[hole] = scores[child], indices[child]
        hole, child = child, 2 * child + 1
    scores[hole], indices[hole] = score, index


cdef void offer_one(
    double *scores, int64_t *indices, Py_ssize_t k, double score, const int64_t *members,
    int64_t n_members,
) noexcept nogil:
    """Offer to one heap the equal trees `members`, which ascend."""
    cdef int64_t m
    score = rounded(score)
    for m in range(n_members):
        if not worse(scores[0], indices[0], score, members[m]):
            break
        replace_worst(scores, indices, k, score, members[m])


cdef inline double just_below(double score) noexcept nogil:
    """Nothing less than this is rounded up to the score."""
    return score - fabs(score) * 1e-11 - DBL_MIN


cdef double enter(
    double *scores, int64_t *indices, Py_ssize_t k, double score, const int64_t *start,
    const int64_t *members,
) noexcept nogil:
    """Offer one group of equal trees to a heap, and return the score that the next must reach."""
    offer_one(scores, indices, k, score, members + start[0], start[1] - start[0])
    return just_below(scores[0])


def offer(
    double[:, ::1] scores, int64_t[:, ::1] indices, const double[:, :] tile,
    const int64_t[::1] starts, const int64_t[::1] members,
):
    """Offer row i of the tile to heap i. Column j stands for members[starts[j] : starts[j + 1]].

    Few values enter a heap, so the time goes to reading the tile, which is done as it lies.
    """
    cdef double[::1] floors = np.empty(tile.shape[0])
    cdef Py_ssize_t i, j, k = scores.shape[1]
    cdef double floor
    with nogil:
        for i in range(tile.shape[0]):
            floors[i] = just_below(scores[i, 0])
        if tile.strides[0] < tile.strides[1]:
            for j in range(tile.shape[1]):
                for i in range(tile.shape[0]):
                    if tile[i, j] >= floors[i]:
                        floors[i] = enter(
                            &scores[i, 0], &indices[i, 0], k, tile[i, j], &starts[j], &members[0]
                        )
        else:
            for i in range(tile.shape[0]):
                floor = floors[i]
                for j in range(tile.shape[1]):
                    if tile[i, j] >= floor:
                        floor = enter(
                            &scores[i, 0], &indices[i, 0], k, tile[i, j], &starts[j], &members[0]
                        )
