"""128-bit keys of subtrees, which depend on their content alone.

Model files and hashed features hold these keys, so nothing here may ever change.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from ktesn._utils.keytable cimport Key, scramble

import numpy as np


cdef inline Key absorb(Key key, uint64_t low, uint64_t high) noexcept nogil:
    """For any words a bijection of the key, and for any key a bijection of the words.

    The words are often a key too. The factors keep the two from being interchangeable.
    """
    low = scramble(key.low * 0xD1342543DE82EF95ULL ^ low)
    high = scramble(key.high * 0xC2B2AE3D27D4EB4FULL ^ high)
    return Key(low + high + 0x9E3779B97F4A7C15ULL, low + 2 * high + 0x243F6A8885A308D3ULL)


cdef inline Key with_child(Key total, Key child, bint ordered) noexcept nogil:
    if ordered:
        return absorb(total, child.low, child.high)
    return Key(total.low + child.low, total.high + child.high)


def keys_of_texts(list texts):
    result = np.empty((len(texts), 2), np.uint64)
    cdef uint64_t[:, ::1] keys = result
    cdef bytes encoded
    cdef const uint8_t *data
    cdef Py_ssize_t row, length, start, i
    cdef uint64_t word
    cdef Key key
    for row in range(len(texts)):
        encoded = texts[row].encode("utf-8", "surrogatepass")
        data, length = encoded, len(encoded)
        key = absorb(Key(1, 2), length, 0)
        for start in range(0, length, 8):
            word = 0
            for i in range(min(8, length - start)):
                word |= <uint64_t>data[start + i] << 8 * i
            key = absorb(key, word, 0)
        keys[row, 0], keys[row, 1] = key.low, key.high
    return result


def keys_of_rows(const uint64_t[:, ::1] rows, const int32_t[::1] chosen):
    result = np.empty((chosen.shape[0], 2), np.uint64)
    cdef uint64_t[:, ::1] keys = result
    cdef Py_ssize_t row, i
    cdef Key key
    with nogil:
        for row in range(chosen.shape[0]):
            key = Key(3, 4)
            for i in range(rows.shape[1]):
                key = absorb(key, rows[chosen[row], i], 0)
            keys[row, 0], keys[row, 1] = key.low, key.high
    return result


def add_neighbours(
    uint64_t[:, ::1] keys, const uint64_t[:, ::1] sources, const int64_t[::1] child_offsets,
    const int32_t[::1] children, const int32_t[::1] parents, bint ordered,
):
    """Turn the keys of labels into those of subtrees, in place.

    Children and parents are rows of `sources`. That may be `keys` itself, as children come first.
    """
    cdef Py_ssize_t subtree, i
    cdef bint with_parents = parents is not None
    cdef Key key, total
    cdef const uint64_t *other
    with nogil:
        for subtree in range(keys.shape[0]):
            total = Key(0, 0)
            for i in range(child_offsets[subtree], child_offsets[subtree + 1]):
                other = &sources[children[i], 0]
                total = with_child(total, Key(other[0], other[1]), ordered)
            key = absorb(Key(keys[subtree, 0], keys[subtree, 1]), total.low, total.high)
            if with_parents and parents[subtree] >= 0:
                key = absorb(key, sources[parents[subtree], 0], sources[parents[subtree], 1])
            keys[subtree, 0], keys[subtree, 1] = key.low, key.high


cdef Py_ssize_t largest_size(const int64_t[::1] offsets) noexcept:
    cdef Py_ssize_t tree, largest = 1
    for tree in range(offsets.shape[0] - 1):
        largest = max(largest, offsets[tree + 1] - offsets[tree])
    return largest


cdef keys_of_leaves(const uint64_t[:, ::1] label_keys):
    """For each label, the key of a node without children."""
    result = np.empty((label_keys.shape[0], 2), np.uint64)
    cdef uint64_t[:, ::1] keys = result
    cdef Py_ssize_t label
    cdef Key key
    with nogil:
        for label in range(keys.shape[0]):
            key = absorb(Key(label_keys[label, 0], label_keys[label, 1]), 0, 0)
            keys[label, 0], keys[label, 1] = key.low, key.high
    return result


cdef inline void next_round(
    Key *keys, const Key *last, Key *totals, const Key *of_labels, const int32_t *labels,
    const int32_t *parents, Py_ssize_t root, Py_ssize_t size, bint ordered, bint with_parents,
) noexcept nogil:
    """The keys of one tree's nodes, from those of the last round. `totals` starts and ends at 0."""
    cdef Py_ssize_t node, parent
    cdef Key key
    for node in range(1, size):
        parent = parents[node] - root
        if parent >= 0:
            totals[parent] = with_child(totals[parent], last[node], ordered)
    for node in range(size):
        key = absorb(of_labels[labels[node]], totals[node].low, totals[node].high)
        if with_parents and parents[node] >= 0:
            parent = parents[node] - root
            key = absorb(key, last[parent].low, last[parent].high)
        keys[node], totals[node] = key, Key(0, 0)


def count_keys(
    const uint64_t[:, ::1] label_keys, const int32_t[::1] labels, const int32_t[::1] parents,
    const int64_t[::1] offsets, const uint64_t[::1] tags, Py_ssize_t first_round, bint ordered,
    bint with_parents,
):
    """Each tree's distinct keys in the rounds from the first given on, their counts, and offsets.

    These are the keys that `add_neighbours` leads to, with a round's tag. They are made straight
    from the nodes, a tree at a time, so all the work stays in cache. A tree may have several roots.
    """
    cdef Py_ssize_t room = labels.shape[0] * (tags.shape[0] - first_round)
    results = np.empty((room, 2), np.uint64), np.empty(room), np.zeros(offsets.shape[0], np.int64)
    cdef uint64_t[:, ::1] words = results[0]
    cdef Key *found = <Key *>&words[0, 0]
    cdef const Key *of_labels = <const Key *>&label_keys[0, 0]
    cdef double[::1] counts = results[1]
    cdef int64_t[::1] ends = results[2]
    cdef uint64_t[:, ::1] leaf_keys = keys_of_leaves(label_keys)
    cdef const Key *of_leaves = <const Key *>&leaf_keys[0, 0]

    cdef Py_ssize_t largest = largest_size(offsets) + 1
    cdef uint64_t[:, ::1] scratch = np.zeros((3, 2 * largest), np.uint64)
    cdef Key *keys = <Key *>&scratch[0, 0]
    cdef Key *last = <Key *>&scratch[1, 0]
    cdef Key *totals = <Key *>&scratch[2, 0]  # of each node's children
    # A slot holds an entry's place plus one. One from an earlier round or tree counts as empty.
    cdef int64_t[::1] slots = np.zeros(8 * largest + 2048, np.int64)
    cdef Py_ssize_t tree, round_, root, size, node, entry, start, end = 0
    cdef uint64_t mask, slot
    cdef Key key
    with nogil:
        for tree in range(offsets.shape[0] - 1):
            root, size, mask = offsets[tree], offsets[tree + 1] - offsets[tree], 3
            while mask < <uint64_t>min(16 * size, 1000 + 3 * size):
                mask = 2 * mask + 1
            for node in range(size):
                keys[node] = of_leaves[labels[root + node]]
            for round_ in range(tags.shape[0]):
                start = end
                if round_:
                    keys, last = last, keys
                    next_round(
                        keys, last, totals, of_labels, &labels[root], &parents[root], root, size,
                        ordered, with_parents,
                    )
                for node in range(size if round_ >= first_round else 0):
                    key = Key(keys[node].low ^ tags[round_], keys[node].high ^ tags[round_])
                    # An empty slot leads to a new entry, so only a collision takes a branch.
                    found[end], counts[end], slot = key, 0, key.low & mask
                    while True:
                        entry = slots[slot] - 1
                        entry += (end - entry) & -<int64_t>(entry < start)
                        if not (found[entry].low ^ key.low) | (found[entry].high ^ key.high):
                            break
                        slot = (slot + 1) & mask
                    slots[slot] = entry + 1
                    counts[entry] += 1
                    end += entry == end
                if start >> 20 != end >> 20:
                    with gil:
                        PyErr_CheckSignals()
            ends[tree + 1] = end
    return results[0][:end], results[1][:end], results[2]


def keys_of_trees(
    const uint64_t[:, ::1] label_keys, const int32_t[::1] labels, const int32_t[::1] parents,
    const int64_t[::1] offsets, bint ordered,
):
    """A key for each whole tree. It only serves to find equal trees, and is never stored."""
    result = np.empty((offsets.shape[0] - 1, 2), np.uint64)
    cdef uint64_t[:, ::1] keys = result
    cdef uint64_t[:, ::1] scratch = np.zeros((largest_size(offsets), 2), np.uint64)
    cdef Key *totals = <Key *>&scratch[0, 0]
    cdef const Key *of_labels = <const Key *>&label_keys[0, 0]
    cdef Py_ssize_t tree, root, node, parent
    cdef Key key = Key(0, 0)
    with nogil:
        for tree in range(keys.shape[0]):
            root = offsets[tree]
            for node in range(offsets[tree + 1] - root - 1, -1, -1):
                key = absorb(of_labels[labels[root + node]], totals[node].low, totals[node].high)
                totals[node] = Key(0, 0)
                if node:
                    parent = parents[root + node] - root
                    totals[parent] = with_child(totals[parent], key, ordered)
            keys[tree, 0], keys[tree, 1] = key.low, key.high
    return result
