"""Plain statistics of each tree's numbers. It trusts the arrays that `profiler.py` passes.

A channel is a kind of number. Node v has the numbers from `starts[v]` up to `starts[v + 1]`.
"""

from libc.math cimport NAN, frexp, ldexp, sqrt
from libc.stdint cimport int32_t, int64_t

import numpy as np


cdef struct Cell:
    double mean, least, greatest, spread, sum, count, rank
    double scale, rounder

STATISTICS = "mean", "least", "greatest", "spread", "sum", "count", "mean rank"


def node_shapes(const int32_t[::1] parents):
    """A row each for the nodes' depths, degrees and sizes of subtrees."""
    result = np.zeros((3, parents.shape[0]), np.int32)
    cdef int32_t[::1] depths = result[0], degrees = result[1], sizes = result[2]
    cdef Py_ssize_t node
    with nogil:
        for node in range(parents.shape[0]):
            if parents[node] >= 0:
                depths[node] = depths[parents[node]] + 1
        for node in range(parents.shape[0] - 1, -1, -1):
            sizes[node] += 1
            if parents[node] >= 0:
                degrees[parents[node]] += 1
                sizes[parents[node]] += sizes[node]
    return result


def sums_from_root(const int32_t[::1] parents, const double[::1] values):
    """For each node, the sum of its own value and those of its ancestors."""
    result = np.array(values)
    cdef double[::1] sums = result
    cdef Py_ssize_t node
    with nogil:
        for node in range(parents.shape[0]):
            if parents[node] >= 0:
                sums[node] += sums[parents[node]]
    return result


def merge_numbers(
    const int32_t[:, ::1] shape,
    const double[:, ::1] shape_ranks,
    const int32_t[::1] nodes,
    const int32_t[::1] channels,
    const double[::1] values,
    const double[::1] ranks,
):
    """The starts, channels, ranks and values of all numbers. A node's first three are its shape,
    ranked by a table. The entries follow, which are sorted by node, but not those of channel -1."""
    cdef Py_ssize_t node, row, i = 0, n = 0, room = shape.size + nodes.shape[0]
    arrays = np.zeros(shape.shape[1] + 1, np.int64), np.empty(room, np.int32), *np.empty((2, room))
    cdef int64_t[::1] starts = arrays[0]
    cdef int32_t[::1] all_channels = arrays[1]
    cdef double[::1] all_ranks = arrays[2], all_values = arrays[3]
    with nogil:
        for node in range(shape.shape[1]):
            for row in range(3):
                all_channels[n], all_values[n] = <int32_t>row, shape[row, node]
                all_ranks[n] = shape_ranks[shape[row, node], row]
                n += 1
            while i < nodes.shape[0] and nodes[i] == node:
                all_channels[n], all_ranks[n], all_values[n] = channels[i], ranks[i], values[i]
                n += channels[i] >= 0
                i += 1
            starts[node + 1] = n
    return arrays


cdef inline void bound(Cell *cell, double value) noexcept nogil:
    cell.least, cell.greatest = min(cell.least, value), max(cell.greatest, value)
    cell.count += 1


cdef inline void prepare(Cell *cell) noexcept nogil:
    """Terms are scaled into [0, 1] and rounded just so far that their sums are exact."""
    cdef int exponent
    frexp(cell.greatest - cell.least, &exponent)
    cell.scale = ldexp(1, -max(exponent, -1000))
    frexp(cell.count, &exponent)
    cell.rounder = ldexp(1, exponent)


cdef inline void add(Cell *cell, double value, double rank) noexcept nogil:
    cdef double term = (value - cell.least) * cell.scale
    cell.sum += (term + cell.rounder) - cell.rounder
    cell.spread += (term * term + cell.rounder) - cell.rounder
    cell.rank += (rank + cell.rounder) - cell.rounder


cdef inline void finish(Cell *cell) noexcept nogil:
    cdef double above = cell.sum / cell.count
    cell.spread = sqrt(max(0.0, cell.spread / cell.count - above * above)) / cell.scale
    cell.mean = cell.least + above / cell.scale
    cell.sum = cell.count * cell.least + cell.sum / cell.scale
    cell.rank /= cell.count


def summarise(
    const int64_t[::1] offsets,
    const int64_t[::1] starts,
    const int32_t[::1] channels,
    const double[::1] values,
    const double[::1] ranks,
    const int32_t[:, ::1] groups,
    const int32_t[:, ::1] cell_of,
    Py_ssize_t n_cells,
    const int32_t[::1] stop,
):
    """Each tree's nodes in each group, and its STATISTICS in each cell, whatever the nodes' order.

    A number of node v falls in cell_of[g, channel] for each g in groups[:, v]; -1 stands for none.
    """
    result = np.zeros((offsets.shape[0] - 1, n_cells, sizeof(Cell) // sizeof(double)))
    result[:, :, 1:3] = np.inf, -np.inf
    counts = np.zeros((len(result), cell_of.shape[0]))
    cdef double[:, :, ::1] out = result
    cdef double[:, ::1] members = counts
    cdef Py_ssize_t tree, again, slot, node, group, first, end, i, c
    cdef const int32_t *row
    cdef Cell *cells
    with nogil:
        for tree in range(out.shape[0]):
            cells = <Cell *>&out[tree, 0, 0]
            for again in range(2):
                for node in range(offsets[tree], offsets[tree + 1]):
                    first, end = starts[node], starts[node + 1]
                    for slot in range(groups.shape[0]):
                        group = groups[slot, node]
                        if group < 0:
                            continue
                        row = &cell_of[group, 0]
                        if again:
                            members[tree, group] += 1
                            for i in range(first, end):
                                if row[channels[i]] >= 0:
                                    add(cells + row[channels[i]], values[i], ranks[i])
                        else:
                            for i in range(first, end):
                                if row[channels[i]] >= 0:
                                    bound(cells + row[channels[i]], values[i])
                    if stop[0]:
                        break
                for c in range(n_cells):
                    if not cells[c].count:
                        cells[c] = Cell(NAN, NAN, NAN, NAN, 0, 0, NAN, 0, 0)
                    elif again:
                        finish(cells + c)
                    else:
                        prepare(cells + c)
    return counts, result[:, :, : len(STATISTICS)]
