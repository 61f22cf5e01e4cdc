"""Runs csrc/pooling over trees, without the GIL. It trusts the arrays that `pooled.py` passes."""

from libc.stdint cimport int32_t, int64_t

import numpy as np


cdef extern from "pooling/pooling.h" nogil:
    enum: KTESN_UNITS
    ctypedef struct ktesn_state:
        pass
    ctypedef struct ktesn_row:
        pass
    ctypedef struct ktesn_pool:
        pass
    ctypedef struct ktesn_pooling:
        int64_t n_nodes, n_rounds
        const int32_t *degrees
        const int32_t *sizes
        const int32_t *depths
        const int32_t *labels
        const int64_t *starts
        const int32_t *channels
        const double *ranks
        const double *centres
        const ktesn_state *of_labels
        const ktesn_state *of_channels
        const ktesn_row *from_children
        const ktesn_row *from_parent
        ktesn_state *inputs
        ktesn_state *states
        ktesn_state *messages
        ktesn_pool *pools
        const int32_t *stop
    ctypedef void (*ktesn_pool_states_variant)(const ktesn_pooling *pooling) noexcept nogil
    ktesn_pool_states_variant ktesn_pool_states_for(const char *instruction_set)


UNITS = KTESN_UNITS


cdef inline ktesn_state *state(const float *first) noexcept:
    return <ktesn_state *>first


def pool_states(
    const int64_t[::1] offsets,
    const int32_t[:, ::1] shape,
    const int32_t[::1] labels,
    const int64_t[::1] starts,
    const int32_t[::1] channels,
    const double[::1] ranks,
    const double[:, ::1] centres,
    const float[:, ::1] of_labels,
    const float[:, :, ::1] of_channels,
    const float[:, :, ::1] recurrent,
    Py_ssize_t n_rounds,
    const int32_t[::1] stop,
    str instruction_set,
):
    """The pools of each tree and round. `shape` holds the nodes' depths, degrees and sizes."""
    cdef Py_ssize_t tree, first, largest = np.diff(offsets).max()
    result = np.empty((offsets.shape[0] - 1, n_rounds, 2, 4, UNITS))
    cdef double[:, :, :, :, ::1] pools = result
    cdef float[:, :, ::1] room = np.empty((3, largest, UNITS), np.float32)
    cdef ktesn_pool_states_variant run = ktesn_pool_states_for(instruction_set.encode())
    cdef ktesn_pooling p
    p.n_rounds, p.channels, p.ranks, p.stop = n_rounds, &channels[0], &ranks[0], &stop[0]
    p.of_labels, p.of_channels = state(&of_labels[0, 0]), state(&of_channels[0, 0, 0])
    p.from_children = <ktesn_row *>&recurrent[0, 0, 0]
    p.from_parent = <ktesn_row *>&recurrent[1, 0, 0]
    p.inputs, p.states = state(&room[0, 0, 0]), state(&room[1, 0, 0])
    p.messages = state(&room[2, 0, 0])
    with nogil:
        for tree in range(pools.shape[0]):
            first = offsets[tree]
            p.n_nodes = offsets[tree + 1] - first
            p.labels, p.starts = &labels[first], &starts[first]
            p.depths, p.degrees, p.sizes = &shape[0, first], &shape[1, first], &shape[2, first]
            p.centres, p.pools = &centres[tree, 0], <ktesn_pool *>&pools[tree, 0, 0, 0, 0]
            run(&p)
    return result
