"""What follows from the out-degrees of nodes in preorder."""

from libc.stdint cimport int32_t, int64_t

import numpy as np

cdef enum:
    FEW = 4  # children


def tree_offsets(const int32_t[::1] degrees):
    """Where each tree starts, then the end. Refuses degrees that spell no whole trees."""
    cdef Py_ssize_t node, n_trees = 0
    cdef int64_t awaited = 1
    offsets = np.zeros(degrees.shape[0] + 1, np.int64)
    cdef int64_t[::1] ends = offsets
    for node in range(degrees.shape[0]):
        if degrees[node] < 0:
            raise ValueError(f"node {node} has a negative number of children")
        awaited += degrees[node] - 1
        if awaited == 0:
            n_trees += 1
            ends[n_trees] = node + 1
            awaited = 1
    if ends[n_trees] != degrees.shape[0]:
        raise ValueError(f"the degrees promise {awaited} more nodes than there are")
    return offsets[: n_trees + 1]


def subtree_sizes(const int32_t[::1] degrees):
    """The number of nodes in each node's subtree. The degrees must spell whole trees."""
    cdef Py_ssize_t node, child, _
    result = np.empty(degrees.shape[0], np.int32)
    cdef int32_t[::1] sizes = result
    with nogil:
        for node in range(degrees.shape[0] - 1, -1, -1):
            child = node + 1
            for _ in range(degrees[node]):
                child += sizes[child]
            sizes[node] = <int32_t>(child - node)
    return result


def parent_nodes(const int32_t[::1] degrees):
    """Each node's parent, or -1 for a root. The degrees must spell whole trees."""
    cdef Py_ssize_t node, child, top = 0
    result = np.empty(degrees.shape[0], np.int32)
    # The stack has the parent of each child that is still to come, above a -1 for the roots.
    cdef int32_t[::1] parents = result, stack = np.empty(1 + degrees.shape[0] + FEW, np.int32)
    stack[0] = -1
    with nogil:
        for node in range(degrees.shape[0]):
            parents[node] = stack[top]
            top -= top > 0
            for child in range(FEW):  # a loop of fixed length is not mispredicted
                stack[top + 1 + child] = <int32_t>node
            for child in range(FEW, degrees[node]):
                stack[top + 1 + child] = <int32_t>node
            top += degrees[node]
    return result


def subtree_sums(const int32_t[::1] parents, values):
    """The sum of the values in each node's subtree. Other trees change no bit of it."""
    cdef Py_ssize_t node
    result = np.array(values, np.float64)
    cdef double[::1] sums = result
    with nogil:
        for node in range(parents.shape[0] - 1, -1, -1):
            if parents[node] >= 0:
                sums[parents[node]] += sums[node]
    return result
