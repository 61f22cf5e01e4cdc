"""Growing a forest's arrays, node by node in preorder."""

from cpython.mem cimport PyMem_Free, PyMem_Realloc
from libc.stdint cimport INT32_MAX, int32_t, uint32_t, uint8_t
from libc.string cimport memcmp, memcpy, memmove

import numpy as np

from ktesn.io.errors import FormatError, too_long
from ktesn.trees.arrays import renumber

MAX_LABEL_LENGTH = 1_000_000


cdef void *resized(void *memory, size_t n_bytes) except NULL:
    memory = PyMem_Realloc(memory, n_bytes)
    if memory == NULL:
        raise MemoryError
    return memory


cdef class Builder:
    """`open` starts a child of the innermost open node, or a new tree; `close` ends it."""

    def __cinit__(self):
        self.current = NO_NODE
        self.codes, self.columns = {}, {}

    def __dealloc__(self):
        PyMem_Free(self.nodes)
        PyMem_Free(self.entries)

    cdef int32_t code(self, str label) except -1:
        code = self.codes.get(label)
        if code is None:
            if len(label) > MAX_LABEL_LENGTH:
                raise too_long("label", label, MAX_LABEL_LENGTH)
            code = self.codes[label] = len(self.codes)
        return code

    cdef int32_t code_of_utf8(self, const char *text, Py_ssize_t length) except -1:
        """Most labels are short and recur, so a small cache spares making a string of each."""
        if length > CACHED_BYTES:
            return self.code(text[:length].decode("utf-8", "surrogatepass"))
        cdef uint32_t mixed = 0
        cdef Py_ssize_t i
        for i in range(length):
            mixed = (mixed + <uint8_t>text[i]) * 0x9E3779B1U
        cdef CachedLabel *slot = &self.cache[(mixed >> 16) % CACHE_SLOTS]
        if slot.length != length + 1 or memcmp(slot.text, text, length):
            slot.code = self.code(text[:length].decode("utf-8", "surrogatepass"))
            slot.length = <uint8_t>(length + 1)  # 0 marks an empty slot
            memcpy(slot.text, text, length)
        return slot.code

    cdef int push(self, int32_t code) except -1:
        cdef Py_ssize_t capacity
        if self.size == self.capacity:
            if self.size == INT32_MAX:
                raise ValueError(f"a forest holds at most {INT32_MAX:,} nodes")
            capacity = min(self.size + self.size // 2 + 256, INT32_MAX)
            self.nodes = <Node *>resized(self.nodes, capacity * sizeof(Node))
            self.capacity = capacity
        if self.current != NO_NODE:
            self.nodes[self.current].degree += 1
        self.nodes[self.size] = Node(code, 0, self.current)
        self.current = <int32_t>self.size
        self.size += 1
        return 0

    cdef void pop(self) noexcept:
        if self.current != NO_NODE:
            self.current = self.nodes[self.current].parent

    cdef int add_node(self, str label, Py_ssize_t degree) except -1:
        """Add the next node of a tree whose degrees are known to be sound."""
        self.push(self.code(label))
        self.nodes[self.current].degree = <int32_t>degree
        self.pop()
        return 0

    cdef int32_t column(self, str name) except -1:
        column = self.columns.get(name)
        if column is None:
            column = self.columns[name] = len(self.columns)
        return column

    cdef int put(self, Py_ssize_t node, int32_t column, double value) except -1:
        """Give a node of the last tree a measurement. NaN is a gap, which keeps the name."""
        cdef Py_ssize_t capacity = self.n_entries + self.n_entries // 2 + 256
        if self.n_entries == self.entry_capacity:
            self.entries = <Entry *>resized(self.entries, capacity * sizeof(Entry))
            self.entry_capacity = capacity
        self.entries[self.n_entries] = Entry(<int32_t>node, column, value)
        self.n_entries += 1
        return 0

    cdef void drop_root(self, Py_ssize_t root) noexcept:
        """Replace the last tree, which is closed, by its root's only child."""
        self.size -= 1
        memmove(&self.nodes[root], &self.nodes[root + 1], (self.size - root) * sizeof(Node))

    def open(self, str label not None):
        self.push(self.code(label))

    def close(self):
        self.pop()

    def name(self, str label not None):
        """Label the open node anew."""
        if self.current != NO_NODE:
            self.nodes[self.current].label = self.code(label)

    def measure(self, str name not None, double value):
        """Give the open node a measurement."""
        self.put(self.current, self.column(name), value)

    def measure_last(self, str name not None, const double[:] values not None):
        """Give each of the last nodes a measurement."""
        cdef Py_ssize_t i, first = self.size - values.shape[0]
        cdef int32_t column = self.column(name)
        for i in range(values.shape[0]):
            self.put(first + i, column, values[i])

    def add_parents(self, list labels not None, list parents not None):
        """Add a tree for each root, whose parent is -1, and give the nodes' indices in preorder.

        Children keep the order of the lists.
        """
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

        parent, order = n, []
        while parent != n or next_child[n] != NO_NODE:
            node = next_child[parent]
            if node == NO_NODE:
                self.pop()
                parent = above[parent]
            else:
                self.push(self.code(labels[node]))
                order.append(node)
                next_child[parent] = next_sibling[node]
                parent = node
        if self.size - start < n:
            raise FormatError(
                f"there is a cycle, which cuts {n - (self.size - start):,} nodes off from the root"
            )
        return order

    def walk(self, root, describe):
        """Add the tree below `root`, where `describe(node)` gives its label and its children.

        It may also `measure` the node, which is open.
        """
        cdef list path = []
        cdef set on_path = set()
        siblings, end = iter((root,)), object()
        while True:
            node = next(siblings, end)
            if node is not end:
                if id(node) in on_path:
                    raise FormatError("a node is its own descendant")
                self.push(0)
                label, children = describe(node)
                self.name(str(label))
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
            self.add_node(label, len(children))
            pending += children[::-1]

    def extend(self, list symbols, const int32_t[::1] labels, const int32_t[::1] degrees, measured):
        """Add the trees of another Builder, from its `arrays` and `measurements`."""
        cdef Py_ssize_t i, start = self.size
        cdef const int32_t[::1] nodes, columns
        cdef const double[::1] values
        cdef int32_t[::1] codes = np.array([self.code(symbol) for symbol in symbols], np.int32)
        for i in range(labels.shape[0]):
            self.push(codes[labels[i]])
            self.nodes[self.current].degree = degrees[i]
            self.pop()
        if measured is not None:
            names, nodes, columns, values = measured
            codes = np.array([self.column(name) for name in names], np.int32)
            for i in range(nodes.shape[0]):
                self.put(start + nodes[i], codes[columns[i]], values[i])

    def truncate(self, Py_ssize_t size):
        """Forget the nodes from `size` on, which must be where a tree starts."""
        self.size = max(0, min(size, self.size))
        self.current = NO_NODE
        while self.n_entries and self.entries[self.n_entries - 1].node >= self.size:
            self.n_entries -= 1

    def release(self):
        """Give back the memory of all nodes and measurements."""
        self.truncate(0)
        PyMem_Free(self.nodes)
        PyMem_Free(self.entries)
        self.nodes, self.entries, self.capacity, self.entry_capacity = NULL, NULL, 0, 0

    def arrays(self):
        """The symbols, labels and degrees that make a Forest."""
        result = np.empty((2, self.size), np.int32)
        cdef int32_t[:, ::1] columns = result
        cdef Py_ssize_t node
        for node in range(self.size):
            columns[0, node] = self.nodes[node].label
            columns[1, node] = self.nodes[node].degree
        return list(self.codes), result[0], result[1]

    def measurements(self):
        """The names, nodes, columns and values, sorted by node, which spares the Forest a sort."""
        cdef Py_ssize_t i, place, n = self.n_entries
        if not n:
            return None
        arrays = np.empty(n, np.int32), np.empty(n, np.int32), np.empty(n)
        cdef int32_t[::1] nodes = arrays[0], columns = arrays[1]
        cdef double[::1] values = arrays[2]
        cdef Py_ssize_t[::1] firsts = np.zeros(self.size + 1, np.intp)
        for i in range(n):
            if not 0 <= self.entries[i].node < self.size:
                raise ValueError("a measurement belongs to no node")
            firsts[self.entries[i].node + 1] += 1
        for i in range(self.size):
            firsts[i + 1] += firsts[i]
        for i in range(n):
            place = firsts[self.entries[i].node]
            firsts[self.entries[i].node] += 1
            nodes[place], columns[place] = self.entries[i].node, self.entries[i].column
            values[place] = self.entries[i].value
        # A name may have been met only in a tree that was then dropped.
        used, codes = renumber(arrays[1], len(self.columns))
        names = list(self.columns)
        return [names[column] for column in used], arrays[0], codes, arrays[2]
