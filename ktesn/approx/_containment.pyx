"""The inner loop of `containment.py`, whose arrays it trusts."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from ktesn.approx._best cimport offer_one

import numpy as np

cdef double SKIPPED = 0.5  # of the least score; more leaves more candidates to check


def probe(
    const int64_t[::1] set_offsets, const int32_t[::1] features,
    const int64_t[::1] holder_offsets, const int32_t[::1] holders,
    const double[::1] weights, const uint8_t[::1] parts, const double[:, ::1] scales,
    double[:, ::1] scores, int64_t[:, ::1] indices,
    const int64_t[::1] starts, const int64_t[::1] members,
    Py_ssize_t first, Py_ssize_t last, const int32_t[::1] stop,
):
    """Offer to the heaps of some sets the set itself, and all later sets that may enter them."""
    cdef Py_ssize_t n_sets = scales.shape[0], k = scores.shape[1]
    cdef double[::1] sums = np.zeros(n_sets), skipped = np.zeros(weights.shape[0])
    cdef int32_t[::1] met = np.empty(n_sets + 1, np.int32)
    cdef Py_ssize_t query, other, split, n_met, i, at
    cdef int32_t feature, first_skipped
    cdef double value, rest, score
    with nogil:
        for query in range(first, last):
            if stop[0]:
                break
            offer_one(
                &scores[query, 0], &indices[query, 0], k, 1, &members[starts[query]],
                starts[query + 1] - starts[query],
            )

            # Skip the commonest features, as long as their sum stays well below the least score.
            split, rest, first_skipped = set_offsets[query + 1], 0, <int32_t>weights.shape[0]
            while split > set_offsets[query]:
                feature = features[split - 1]
                value = weights[feature] * scales[query, parts[feature]]
                if rest + value >= SKIPPED * scores[query, 0]:
                    break
                skipped[feature], first_skipped = value, feature
                split, rest = split - 1, rest + value

            # Add each other feature to the sums of the later sets that hold it.
            n_met = 0
            for i in range(set_offsets[query], split):
                feature = features[i]
                value = weights[feature] * scales[query, parts[feature]]
                at = holder_offsets[feature + 1] - 1
                while holders[at] > query:  # the query itself is among the holders
                    other = holders[at]
                    met[n_met] = <int32_t>other
                    n_met += sums[other] == 0
                    sums[other] += value
                    at -= 1

            # Where the skipped features could make the difference, look them up.
            for i in range(n_met):
                other = met[i]
                score, sums[other] = sums[other], 0
                if (score + rest) * (1 + 1e-9) < scores[query, 0]:  # offers are rounded
                    continue
                at = set_offsets[other + 1] - 1
                while at >= set_offsets[other] and features[at] >= first_skipped:
                    score += skipped[features[at]]
                    at -= 1
                offer_one(
                    &scores[query, 0], &indices[query, 0], k, score, &members[starts[other]],
                    starts[other + 1] - starts[other],
                )
            for i in range(split, set_offsets[query + 1]):
                skipped[features[i]] = 0
