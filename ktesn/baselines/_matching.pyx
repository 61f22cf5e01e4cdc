"""Δ between two packed blocks of subtrees, without the GIL. `matching.py` vouches for the arrays.

Each row subtree gets one row of Δ, over the column subtrees with its key. The row is added to the
tile at once, and lives only until the subtree's last parent has read it.
"""

from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memset

import numpy as np


cdef struct Row:
    double *values  # Δ with the column subtrees from `start` on, then a zero
    uint32_t start, width


cdef inline double delta(Row row, int32_t column) noexcept nogil:
    """Every column with another key lands on the row's final zero, without a branch."""
    return row.values[min(<uint32_t>column - row.start, row.width)]


cdef class Arrays:
    """A `matching.SubtreeArrays`, as native code reads it."""

    cdef const int32_t[::1] schedule, last_use, key, key_offsets, child_offsets, children
    cdef const int32_t[::1] holder_offsets, held, holders
    cdef const double[::1] counts

    def __cinit__(self, layout):
        (
            self.schedule, self.last_use, self.key, self.key_offsets, self.child_offsets,
            self.children, self.holder_offsets, self.held, self.holders, self.counts,
        ) = layout


cdef class Tile:
    """The walk over the row subtrees. A subclass brings the recurrence for Δ."""

    cdef Arrays rows, columns
    cdef Row *table
    cdef const volatile int32_t *stop  # another thread sets it
    cdef double[::1] scratch

    cdef void fill(self, int32_t subtree, Row row) noexcept nogil:
        pass

    def run(
        self, Arrays rows not None, Arrays columns not None, const int32_t[::1] partners,
        double[:, ::1] sums, const int32_t[::1] stop,
    ):
        """Add to `sums`. Row key k is column key partners[k], or none if that is negative."""
        self.rows, self.columns, self.stop = rows, columns, &stop[0]
        self.scratch = np.empty(max(columns.children.shape[0], sums.shape[1]))
        cdef Py_ssize_t n_subtrees = rows.schedule.shape[0], step, edge
        cdef int32_t subtree, partner
        cdef Row *row
        self.table = <Row *>calloc(n_subtrees, sizeof(Row))
        if self.table == NULL:
            raise MemoryError("no memory to match subtrees")
        try:
            with nogil:
                for step in range(n_subtrees):
                    subtree = rows.schedule[step]
                    partner = partners[rows.key[subtree]]
                    if partner >= 0:
                        row = &self.table[subtree]
                        row.start = columns.key_offsets[partner]
                        row.width = columns.key_offsets[partner + 1] - row.start
                        row.values = <double *>malloc((<size_t>row.width + 1) * sizeof(double))
                        if row.values == NULL:
                            raise MemoryError("no memory to match subtrees")
                        row.values[row.width] = 0
                        self.fill(subtree, row[0])
                        if self.stop[0]:
                            break
                        self.add(subtree, row[0], &sums[0, 0], sums.shape[1])
                    self.release(subtree, step)
                    for edge in range(rows.child_offsets[subtree], rows.child_offsets[subtree + 1]):
                        self.release(rows.children[edge], step)
        finally:
            for step in range(n_subtrees):
                free(self.table[step].values)
            free(self.table)

    cdef inline void release(self, int32_t subtree, Py_ssize_t step) noexcept nogil:
        if self.rows.last_use[subtree] == step:
            free(self.table[subtree].values)
            self.table[subtree].values = NULL

    cdef inline void spread(self, Row row, double weight, double *trees) noexcept nogil:
        """Add a row of Δ to the column trees that hold its subtrees."""
        cdef const int32_t *offsets = &self.columns.holder_offsets[row.start]
        cdef const int32_t *held = &self.columns.held[0]
        cdef const int32_t *holders = &self.columns.holders[0]
        cdef const double *counts = &self.columns.counts[0]
        cdef Py_ssize_t i
        for i in range(offsets[0], offsets[row.width]):
            trees[holders[i]] += weight * counts[i] * row.values[held[i] - row.start]

    cdef inline void add(self, int32_t subtree, Row row, double *sums, int64_t width) noexcept nogil:
        """Add a row of Δ to the tile, for each row tree that holds the subtree."""
        cdef const int32_t *offsets = &self.columns.holder_offsets[row.start]
        cdef Py_ssize_t first = self.rows.holder_offsets[subtree], i, j
        cdef Py_ssize_t end = self.rows.holder_offsets[subtree + 1]
        cdef double *once = &self.scratch[0]
        cdef double *target
        cdef double count
        # Scattering costs about four times as much an entry as adding a whole line.
        if end - first == 1 or offsets[row.width] - offsets[0] < width // 4:
            for i in range(first, end):
                self.spread(row, self.rows.counts[i], sums + self.rows.holders[i] * width)
            return
        memset(once, 0, width * sizeof(double))
        self.spread(row, 1, once)
        for i in range(first, end):
            target, count = sums + self.rows.holders[i] * width, self.rows.counts[i]
            for j in range(width):
                target[j] += count * once[j]


cdef class ProductTile(Tile):
    """SST: Δ = λ·Π (1 + Δ of the children). Subtrees with one key have one production."""

    cdef double decay, leaf

    def __cinit__(self, double decay, double leaf):
        self.decay, self.leaf = decay, leaf

    cdef void fill(self, int32_t subtree, Row row) noexcept nogil:
        cdef const int32_t *offsets = &self.rows.child_offsets[0]
        cdef const int32_t *mine = &self.rows.children[offsets[subtree]]
        cdef const int32_t *theirs = &self.columns.children[self.columns.child_offsets[row.start]]
        cdef Py_ssize_t degree = offsets[subtree + 1] - offsets[subtree], i, k
        cdef Row child
        for k in range(row.width):
            row.values[k] = self.decay if degree else self.leaf
        for i in range(degree):
            child = self.table[mine[i]]
            if child.values != NULL and offsets[mine[i] + 1] > offsets[mine[i]]:
                for k in range(row.width):
                    row.values[k] *= 1 + delta(child, theirs[k * degree + i])


cdef class PartialTile(Tile):
    """PT, in one pass over the pairs of children, for sequences of every length at once.

    With S(i, j) the sum over the pairs of sequences that end at children i and j,
    S(i, j) = Δ(i, j)·(1 + P(i − 1, j − 1)), where P(i, j) = Σ λ^(i − i' + j − j')·S(i', j') over
    i' ≤ i and j' ≤ j. P is built without subtracting, so nothing cancels.
    """

    cdef double decay, mu, leaf

    def __cinit__(self, double decay, double mu, double terminal_factor):
        self.decay, self.mu, self.leaf = decay, mu, mu * decay * decay * terminal_factor

    cdef void fill(self, int32_t subtree, Row row) noexcept nogil:
        cdef const int32_t *offsets = &self.columns.child_offsets[row.start]
        cdef const int32_t *theirs = &self.columns.children[0]
        cdef Py_ssize_t first = self.rows.child_offsets[subtree], i, j, k
        cdef Py_ssize_t end = self.rows.child_offsets[subtree + 1]
        cdef double *prefix = &self.scratch[0]  # P's last line, beside each column child
        cdef double decay = self.decay, total, line, diagonal, ending
        cdef Row child
        memset(row.values, 0, row.width * sizeof(double))
        memset(prefix + offsets[0], 0, (offsets[row.width] - offsets[0]) * sizeof(double))
        for i in range(first, end):
            if self.stop[0]:
                return
            child = self.table[self.rows.children[i]]
            if child.values == NULL:
                for j in range(offsets[0], offsets[row.width]):
                    prefix[j] *= decay
                continue
            for k in range(row.width):
                total = line = diagonal = 0
                for j in range(offsets[k], offsets[k + 1]):
                    ending = delta(child, theirs[j]) * (1 + diagonal)
                    total += ending
                    line = ending + decay * line
                    diagonal = prefix[j]
                    prefix[j] = line + decay * diagonal
                row.values[k] += total
        for k in range(row.width):
            if first == end or offsets[k] == offsets[k + 1]:
                row.values[k] = self.leaf
            else:
                row.values[k] = self.mu * (decay * decay + row.values[k])
