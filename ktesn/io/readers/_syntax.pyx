"""The nodes of Python's syntax trees. Walking them in Python took as long as parsing."""

from ktesn.io._builder cimport Builder

import ast
import gc

cdef object AST = ast.AST
cdef object CONSTANTS = (ast.Constant, ast.MatchSingleton)
cdef object FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
cdef dict SHAPES = {}  # for each type of node, its name and the fields that may hold children


def add_source(str code, bint by_function, bint values, Builder nodes not None):
    """Add the module, or else each function, and give those functions' lines and names.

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


cdef list add_parsed(str code, bint by_function, bint values, Builder nodes):
    cdef list pending = [compile(code, "<unknown>", "exec", ast.PyCF_ONLY_AST, True)], found = []
    if not by_function:
        add_syntax(pending.pop(), values, nodes)
    while pending:
        node = pending.pop()
        if isinstance(node, FUNCTIONS):
            add_syntax(node, values, nodes)
            found.append((node.lineno, node.name))
        for block in ("finalbody", "orelse", "handlers", "cases", "body"):
            if block in node._fields:
                pending += getattr(node, block)[::-1]
    return found


cdef tuple shape_of(kind):
    fields = tuple([name for name in kind._fields if name != "ctx"])
    SHAPES[kind] = shape = kind.__name__, None if issubclass(kind, CONSTANTS) else fields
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


cdef add_syntax(root, bint values, Builder nodes):
    cdef list pending = [root], children = []
    cdef Py_ssize_t degree
    while pending:
        label = gather(pending.pop(), values, children)
        degree = len(children)
        nodes.add_node(label, degree)
        for _ in range(degree):
            pending.append(children.pop())
