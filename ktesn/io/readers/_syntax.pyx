"""The nodes of Python's syntax trees. Walking them in Python took as long as parsing."""

from libc.stdint cimport int32_t

from ktesn.io._builder cimport Builder

import ast
import gc

import numpy as np

cdef object AST = ast.AST
cdef object CONSTANTS = (ast.Constant, ast.MatchSingleton)
cdef object FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
cdef dict SHAPES = {}  # for each type of node, its name and the fields that may hold children
cdef set PLACED = set()  # the types among those that know where they stand


def add_source(str code, bint by_function, bint values, Builder nodes not None):
    """Add the module, or else each function. Give those functions and the places of all nodes.

    A function is its line, its name and its number of nodes. A place is a row of the line and the
    column at which a node starts, and those at which it ends, or else of zeros.

    So many new objects would set off searches for cycles, which a syntax tree never has. No
    Python code runs while those are paused, so no other thread sees the pause.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        return add_parsed(code, by_function, values, nodes)
    finally:
        if was_enabled:
            gc.enable()


cdef tuple add_parsed(str code, bint by_function, bint values, Builder nodes):
    cdef list pending = [compile(code, "<unknown>", "exec", ast.PyCF_ONLY_AST, True)], found = []
    cdef Places places = Places()
    if not by_function:
        add_syntax(pending.pop(), values, nodes, places)
    while pending:
        node = pending.pop()
        if isinstance(node, FUNCTIONS):
            found.append((node.lineno, node.name, add_syntax(node, values, nodes, places)))
        fields = node._fields
        for block in ("finalbody", "orelse", "handlers", "cases", "body"):
            if block in fields:
                pending += getattr(node, block)[::-1]
    return found, np.asarray(places.rows[: places.count])


cdef class Places:
    cdef int32_t[:, ::1] rows
    cdef Py_ssize_t count

    def __cinit__(self):
        self.rows = np.zeros((1024, 4), np.int32)

    cdef int add(self, node) except -1:
        if self.count == self.rows.shape[0]:
            self.rows = np.concatenate([self.rows, np.zeros((self.count, 4), np.int32)])
        cdef int32_t *row = &self.rows[self.count, 0]
        self.count += 1
        if type(node) in PLACED:
            row[0], row[1] = node.lineno, node.col_offset
            row[2], row[3] = node.end_lineno, node.end_col_offset
        return 0


cdef tuple shape_of(kind):
    fields = tuple([name for name in kind._fields if name != "ctx"])
    SHAPES[kind] = shape = kind.__name__, None if issubclass(kind, CONSTANTS) else fields
    if "lineno" in kind._attributes:
        PLACED.add(kind)
    return shape


cdef str gather(node, bint values, list children):
    """Give a node's label and append its children. With `values`, names and constants are some."""
    if type(node) is str:
        return node
    cdef tuple shape = SHAPES.get(type(node)) or shape_of(type(node))
    cdef tuple fields = shape[1]
    if fields is None:
        if values:
            value = node.value
            # Python refuses to write a very long integer in decimal.
            is_long = isinstance(value, int) and value.bit_length() > 2000
            children.append(hex(value) if is_long else repr(value))
        return shape[0]
    for name in fields:
        value = getattr(node, name, None)
        if type(value) is list:
            for item in <list>value:
                if is_child(item, values):
                    children.append(item)
        elif is_child(value, values):
            children.append(value)
    return shape[0]


cdef inline bint is_child(value, bint values) except -1:
    return value is not None and (values if type(value) is str else isinstance(value, AST))


def describe(node, bint values):
    children = []
    return gather(node, values, children), children


cdef Py_ssize_t add_syntax(root, bint values, Builder nodes, Places places) except -1:
    """Add a tree, and give its number of nodes."""
    cdef list pending = [root], children
    cdef Py_ssize_t height = 1, n_before = places.count
    while height:
        height -= 1  # `pop` is a slow call in the stable ABI
        node, children = pending[height], []
        label = gather(node, values, children)
        places.add(node)
        nodes.add_node(label, len(children))
        if children:
            children.reverse()
            pending[height:] = children
            height += len(children)
    return places.count - n_before
