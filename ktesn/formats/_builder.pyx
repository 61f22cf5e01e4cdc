"""Growing a forest's arrays, node by node in preorder."""

from cpython.mem cimport PyMem_Free, PyMem_Realloc
from libc.stdint cimport INT32_MAX, int32_t, uint32_t, uint8_t
from libc.string cimport memcmp, memcpy, memmove

import numpy as np

from ktesn.formats.errors import FormatError, excerpt

MAX_LABEL_LENGTH = 1_000_000


cdef class Builder:
    """`open` starts a child of the innermost open node, or a new tree; `close` ends it."""

    def __cinit__(self):
        self.current = NO_NODE
        self.codes = {}

    def __dealloc__(self):
        PyMem_Free(self.nodes)

    cdef int32_t code(self, str label) except -1:
        code = self.codes.get(label)
        if code is None:
            if len(label) > MAX_LABEL_LENGTH:
                raise FormatError(
                    f"the label {excerpt(label)} passes the limit of {MAX_LABEL_LENGTH:,} characters"
                )
            code = self.codes[label] = len(self.codes)
        return code

    cdef int32_t code_of_utf8(self, const char *text, Py_ssize_t length) except -1:
        """Most labels are short and recur, so a small cache spares making a string of each."""
        if not 0 < length <= CACHED_BYTES:
            return self.code(text[:length].decode("utf-8", "surrogatepass"))
        cdef uint32_t mixed = 0
        cdef Py_ssize_t i
        for i in range(length):
            mixed = (mixed + <uint8_t>text[i]) * 0x9E3779B1U
        cdef CachedLabel *slot = &self.cache[(mixed >> 16) % CACHE_SLOTS]
        if slot.length != length or memcmp(slot.text, text, length):
            slot.code = self.code(text[:length].decode("utf-8", "surrogatepass"))
            slot.length = <uint8_t>length
            memcpy(slot.text, text, length)
        return slot.code

    cdef int push(self, int32_t code) except -1:
        cdef Py_ssize_t capacity
        cdef void *grown
        if self.size == self.capacity:
            if self.size == INT32_MAX:
                raise ValueError(f"a forest holds at most {INT32_MAX:,} nodes")
            capacity = min(self.size + self.size // 2 + 256, INT32_MAX)
            grown = PyMem_Realloc(self.nodes, capacity * sizeof(Node))
            if grown == NULL:
                raise MemoryError
            self.nodes, self.capacity = <Node *>grown, capacity
        if self.current != NO_NODE:
            self.nodes[self.current].degree += 1
        self.nodes[self.size] = Node(code, 0, self.current)
        self.current = <int32_t>self.size
        self.size += 1
        return 0

    cdef void pop(self) noexcept:
        if self.current != NO_NODE:
            self.current = self.nodes[self.current].parent

    cdef void drop_root(self, Py_ssize_t root) noexcept:
        """Replace the last tree, which is closed, by its root's only child."""
        self.size -= 1
        memmove(&self.nodes[root], &self.nodes[root + 1], (self.size - root) * sizeof(Node))

    def open(self, str label not None):
        self.push(self.code(label))

    def close(self):
        self.pop()

    def leaf(self, str label not None):
        self.push(self.code(label))
        self.pop()

    def walk(self, root, describe):
        """Add the tree below `root`, where `describe(node)` gives its label and its children."""
        cdef list path = []
        cdef set on_path = set()
        siblings, end = iter((root,)), object()
        while True:
            node = next(siblings, end)
            if node is not end:
                if id(node) in on_path:
                    raise FormatError("a node is its own descendant")
                label, children = describe(node)
                self.push(self.code(str(label)))
                on_path.add(id(node))
                path.append((node, siblings))
                siblings = iter(children)
            elif path:
                node, siblings = path.pop()
                on_path.remove(id(node))
                self.pop()
            else:
                return

    def truncate(self, Py_ssize_t size):
        """Forget the nodes from `size` on, which must be where a tree starts."""
        self.size = max(0, min(size, self.size))
        self.current = NO_NODE

    def arrays(self):
        """The symbols, labels and degrees that make a Forest."""
        result = np.empty((2, self.size), np.int32)
        cdef int32_t[:, ::1] columns = result
        cdef Py_ssize_t node
        for node in range(self.size):
            columns[0, node] = self.nodes[node].label
            columns[1, node] = self.nodes[node].degree
        return list(self.codes), result[0], result[1]
