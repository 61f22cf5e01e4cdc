"""Hash-consing. Equal hashes are always confirmed by comparing, so the result is exact."""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.stdlib cimport qsort

import numpy as np


cdef inline uint64_t mix(uint64_t state, uint64_t word) noexcept nogil:
    state = (state ^ word) * 0x9E3779B97F4A7C15ULL
    return state ^ (state >> 29)


cdef inline bint same(const uint32_t *a, const uint32_t *b, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        if a[i] != b[i]:
            return False
    return True


cdef int ascending(const void *a, const void *b) noexcept nogil:
    return (<const int32_t *>a)[0] - (<const int32_t *>b)[0]


cdef inline void sort(int32_t *values, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i, j
    if n > 32:
        qsort(values, n, sizeof(int32_t), ascending)
        return
    for i in range(1, n):
        j = i
        while j > 0 and values[j - 1] > values[j]:
            values[j - 1], values[j] = values[j], values[j - 1]
            j -= 1


def number_subtrees(
    const uint32_t[:, ::1] keys, const int32_t[::1] degrees, const int64_t[::1] offsets,
    bint ordered, const int32_t[::1] last_round=None,
):
    """The fields of `Subtrees`. A row of `keys` is the bytes of a node's label.

    With `last_round`, a child counts by its number there, and not as a whole subtree.
    """
    cdef bint whole = last_round is None
    cdef Py_ssize_t n_nodes = degrees.shape[0]
    cdef Py_ssize_t width = keys.shape[1], n_slots = 16
    while n_slots < n_nodes + n_nodes // 2:
        n_slots *= 2

    results = (
        np.empty(n_nodes, np.int32), np.empty(n_nodes, np.int32), np.zeros(n_nodes + 1, np.int64),
        np.empty(n_nodes + 1, np.int32),
    )
    cdef int32_t[::1] of_node, example, children
    cdef int64_t[::1] child_offsets
    of_node, example, child_offsets, children = results
    cdef int32_t[::1] slots = np.zeros(n_slots, np.int32)  # numbers plus one; zero means none
    cdef int32_t[::1] stack = np.empty(n_nodes, np.int32)

    cdef Py_ssize_t tree, node, i, degree, slot, top
    cdef int32_t found = 0, n_subtrees = 0
    cdef int32_t *mine
    cdef uint64_t code
    with nogil:
        for tree in range(offsets.shape[0] - 1):
            # In reverse preorder, a node finds its children's numbers on top of the stack.
            top = 0
            for node in range(offsets[tree + 1] - 1, offsets[tree] - 1, -1):
                degree = degrees[node]
                mine = &children[child_offsets[n_subtrees]]
                for i in range(degree):
                    top -= 1
                    mine[i] = stack[top]
                if not ordered:
                    sort(mine, degree)

                code = 0x243F6A8885A308D3ULL
                for i in range(width):
                    code = mix(code, keys[node, i])
                for i in range(degree):
                    code = mix(code, mine[i])
                slot = mix(code, degree) & (n_slots - 1)
                while slots[slot]:
                    found = slots[slot] - 1
                    if (
                        child_offsets[found + 1] - child_offsets[found] == degree
                        and same(<uint32_t *>&children[child_offsets[found]], <uint32_t *>mine, degree)
                        and same(&keys[example[found], 0], &keys[node, 0], width)
                    ):
                        break
                    slot = (slot + 1) & (n_slots - 1)
                else:
                    found = n_subtrees
                    n_subtrees += 1
                    slots[slot] = n_subtrees
                    example[found] = <int32_t>node
                    child_offsets[n_subtrees] = child_offsets[found] + degree
                of_node[node] = found
                stack[top] = found if whole else last_round[node]
                top += 1

    lengths = n_nodes, n_subtrees, n_subtrees + 1, child_offsets[n_subtrees]
    return tuple([array[:length] for array, length in zip(results, lengths)])


def count_per_tree(const int32_t[::1] of_node, Py_ssize_t n_subtrees, const int64_t[::1] offsets):
    """Each tree's distinct subtrees and their counts, as CSR arrays."""
    results = (
        np.zeros(offsets.shape[0], np.int64),
        np.empty(of_node.shape[0], np.int32),
        np.empty(of_node.shape[0], np.float64),
    )
    cdef int64_t[::1] starts = results[0]
    cdef int32_t[::1] subtrees = results[1]
    cdef double[::1] counts = results[2]
    # One past the entry that a subtree last got; not past the row's start means not in this row.
    cdef int64_t[::1] entry_end = np.zeros(n_subtrees, np.int64)
    cdef Py_ssize_t row, node, n_entries = 0
    cdef int32_t subtree
    with nogil:
        for row in range(offsets.shape[0] - 1):
            for node in range(offsets[row], offsets[row + 1]):
                subtree = of_node[node]
                if entry_end[subtree] > starts[row]:
                    counts[entry_end[subtree] - 1] += 1
                else:
                    subtrees[n_entries] = subtree
                    counts[n_entries] = 1
                    n_entries += 1
                    entry_end[subtree] = n_entries
            starts[row + 1] = n_entries
    return results[0], results[1][:n_entries], results[2][:n_entries]
