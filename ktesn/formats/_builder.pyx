"""Growing a forest's arrays, node by node in preorder."""

from cpython.mem cimport PyMem_Free, PyMem_Realloc
from libc.stdint cimport INT32_MAX, int32_t, uint32_t, uint8_t
from libc.string cimport memcmp, memcpy, memmove

import numpy as np

from ktesn.formats.errors import FormatError, too_long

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
                raise too_long("label", label, MAX_LABEL_LENGTH)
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

    def add_preorder(self, labels, degrees):
        """Add a whole tree whose degrees are known to be sound."""
        for label, degree in zip(labels, degrees):
            self.push(self.code(label))
            self.nodes[self.current].degree = degree
            self.pop()

    def add_parents(self, list labels not None, list parents not None):
        """Add a tree for each root, whose parent is -1. Children keep the order of the lists."""
        cdef Py_ssize_t n = len(parents), node, parent, start = self.size
        if len(labels) != n:
            raise FormatError(f"there are {n} parents but {len(labels)} labels")
        # The roots are the children of a node past the last.
        cdef Py_ssize_t[::1] next_child = np.full(n + 1, NO_NODE, np.intp)
        cdef Py_ssize_t[::1] next_sibling = np.empty(n + 1, np.intp)
        cdef Py_ssize_t[::1] above = np.empty(n + 1, np.intp)
        for node in range(n - 1, -1, -1):
            if not -1 <= parents[node] < n:
                raise FormatError(f"the parent of node {node}, {parents[node]}, is no node")
            parent = above[node] = n if parents[node] == -1 else parents[node]
            next_sibling[node] = next_child[parent]
            next_child[parent] = node

        parent = n
        while parent != n or next_child[n] != NO_NODE:
            node = next_child[parent]
            if node == NO_NODE:
                self.pop()
                parent = above[parent]
            else:
                self.push(self.code(labels[node]))
                next_child[parent] = next_sibling[node]
                parent = node
        if self.size - start < n:
            raise FormatError(
                f"there is a cycle, which cuts {n - (self.size - start):,} nodes off from the root"
            )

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

    def unfold(self, root, describe):
        """As `walk`, for a parser's tree, which has no cycle. `describe` gives a list of children.

        Nothing is kept for the nodes above, so a deep tree takes no more memory than a flat one.
        """
        cdef list pending = [root], children
        while pending:
            label, children = describe(pending.pop())
            self.push(self.code(label))
            self.nodes[self.current].degree = len(children)
            self.pop()
            pending += children[::-1]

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
