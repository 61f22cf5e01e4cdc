"""Cutting values into bins, and trees into the parts that hold a measurement."""

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport llabs, qsort

import numpy as np

cdef double NEAR = 0.002  # a value that lies within this share of an edge may cross it by noise
cdef double FEW = 0.005  # of the values, the share that may lie so near


def quantile_edges(const double[::1] values, const int64_t[::1] starts, Py_ssize_t n_bins):
    """A row of ascending edges, padded with NaN, for each run of sorted, finite values.

    An edge lies halfway between two values, as near to its quantile as ties allow. It moves by up
    to half a bin to a gap that few values lie near.
    """
    result = np.full((starts.shape[0] - 1, n_bins - 1), np.nan)
    cdef double[:, ::1] edges = result
    cdef Py_ssize_t room = np.diff(starts).max(initial=1)
    cdef int64_t[::1] ranks = np.empty(room, np.int64)  # of the first value after each gap
    cdef double[::1] middles = np.empty(room)
    cdef char[::1] quiet = np.empty(room, np.int8)
    cdef Py_ssize_t run, count, i, n_gaps, low, high, cut, target, gap, best, found
    cdef const double *v
    cdef double middle
    with nogil:
        for run in range(edges.shape[0]):
            v, count = &values[0] + starts[run], starts[run + 1] - starts[run]
            n_gaps = low = high = gap = found = 0
            for i in range(1, count):
                if v[i - 1] < v[i]:
                    middle = v[i - 1] / 2 + v[i] / 2
                    middle = middle if middle > v[i - 1] else v[i]
                    while low < i and v[low] < middle - NEAR * fabs(middle):
                        low += 1
                    while high < count and v[high] <= middle + NEAR * fabs(middle):
                        high += 1
                    ranks[n_gaps], middles[n_gaps] = i, middle
                    quiet[n_gaps] = high - low <= FEW * count
                    n_gaps += 1
            for cut in range(1, n_bins if n_gaps else 0):
                target = (2 * cut * count + n_bins) // (2 * n_bins)
                while gap + 1 < n_gaps and ranks[gap + 1] - target < target - ranks[gap]:
                    gap += 1
                best = nearest_quiet(ranks[:n_gaps], quiet, gap, count // (2 * n_bins))
                if not found or middles[best] > edges[run, found - 1]:
                    edges[run, found] = middles[best]
                    found += 1
    return result


cdef Py_ssize_t nearest_quiet(
    const int64_t[::1] ranks, const char[::1] quiet, Py_ssize_t gap, int64_t reach
) noexcept nogil:
    cdef Py_ssize_t step, side, other
    for step in range(min(reach + 1, ranks.shape[0])):
        for side in range(2):
            other = gap + step if side else gap - step
            if 0 <= other < ranks.shape[0] and quiet[other]:
                if llabs(ranks[other] - ranks[gap]) <= reach:
                    return other
    return gap


def bin_codes(const double[::1] values, const int32_t[::1] rows, const double[:, ::1] edges):
    """Each value's bin by its row of edges, with the bins of all rows numbered together."""
    result = np.empty(values.shape[0], np.int64)
    cdef int64_t[::1] codes = result
    cdef Py_ssize_t i, edge
    cdef int64_t code
    with nogil:
        for i in range(values.shape[0]):
            code = rows[i] * (edges.shape[1] + 1)
            for edge in range(edges.shape[1]):
                code += values[i] >= edges[rows[i], edge]
            codes[i] = code
    return result


cdef int ascending(const void *a, const void *b) noexcept nogil:
    return (<const int32_t *>a)[0] - (<const int32_t *>b)[0]


cdef Py_ssize_t find_ancestors(
    const int32_t[::1] parents, const int32_t[::1] nodes, int32_t reach, int32_t[::1] fuel,
    int32_t[::1] found,
) noexcept nogil:
    """List the other nodes up to `reach` levels above these. `fuel` is zero, and is left so."""
    cdef Py_ssize_t i, count = 0
    cdef int32_t node, left
    for i in range(nodes.shape[0]):
        fuel[nodes[i]] = reach + 1
    for i in range(nodes.shape[0]):
        node, left = parents[nodes[i]], reach
        while node >= 0 and fuel[node] < left:
            if not fuel[node]:
                found[count] = node
                count += 1
            fuel[node] = left
            node, left = parents[node], left - (reach < parents.shape[0])
    for i in range(nodes.shape[0]):
        fuel[nodes[i]] = 0
    for i in range(count):
        fuel[found[i]] = 0
    return count


def count_kept(
    const int32_t[::1] parents, const int32_t[::1] nodes, const int64_t[::1] starts, int32_t reach
):
    """The offsets of `keep`: each run of ascending nodes with its ancestors up to `reach`."""
    result = np.array(starts)
    cdef int64_t[::1] offsets = result
    cdef int32_t[::1] fuel = np.zeros(parents.shape[0], np.int32), found = np.empty_like(fuel)
    cdef Py_ssize_t run, added = 0
    with nogil:
        for run in range(starts.shape[0] - 1):
            added += find_ancestors(parents, nodes[starts[run] : starts[run + 1]], reach, fuel, found)
            offsets[run + 1] += added
    return result


def keep(
    const int32_t[::1] parents, const int32_t[::1] nodes, const int64_t[::1] starts, int32_t reach,
    const int64_t[::1] offsets,
):
    """The kept nodes of each run, ascending; which of them were given; their parents among them."""
    cdef Py_ssize_t total = offsets[offsets.shape[0] - 1]
    results = np.empty(total, np.int32), np.empty(total, np.int8), np.empty(total, np.int32)
    cdef int32_t[::1] kept = results[0], above = results[2]
    cdef char[::1] given = results[1]
    cdef int32_t[::1] fuel = np.zeros(parents.shape[0], np.int32), found = np.empty_like(fuel)
    cdef int32_t[::1] places = np.full(parents.shape[0], -1, np.int32)
    cdef Py_ssize_t run, i, j, count, at
    cdef int32_t node, parent
    with nogil:
        for run in range(starts.shape[0] - 1):
            count = find_ancestors(parents, nodes[starts[run] : starts[run + 1]], reach, fuel, found)
            qsort(&found[0], count, sizeof(int32_t), ascending)
            i, j = starts[run], 0
            for at in range(offsets[run], offsets[run + 1]):
                given[at] = j == count or (i < starts[run + 1] and nodes[i] < found[j])
                node = nodes[i] if given[at] else found[j]
                i, j = i + given[at], j + 1 - given[at]
                parent = places[parents[node]] if parents[node] >= 0 else -1
                kept[at], above[at] = node, parent if parent >= offsets[run] else -1
                places[node] = <int32_t>at
    return results[0], results[1].view(bool), results[2]
