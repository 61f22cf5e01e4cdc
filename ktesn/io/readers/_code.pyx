"""The nodes of tree-sitter's syntax trees. Walking them in Python took longer than parsing."""

from libc.stdint cimport int32_t

import numpy as np

from ktesn.io._builder import MAX_LABEL_LENGTH

cdef frozenset PUNCTUATION = frozenset("()[]{},;\"'")


def walk(root, bytes code not None, frozenset function_types not None):
    """The distinct labels, a row for each node in preorder, and each function's row and node.

    A row holds the node's label, its number of children, and the bytes at which it starts and ends.
    """
    table = np.empty((root.descendant_count, 4), np.int32)
    cdef int32_t[:, ::1] rows = table
    cdef Py_ssize_t count = 0, degree, start, end
    cdef list pending = [root], types = [root.type], functions = [], children
    cdef dict codes = {}
    cdef str label
    while pending:
        node, label, degree = pending.pop(), types.pop(), 0
        start, end = node.byte_range
        children = node.children
        for child in reversed(children):
            kind = child.type
            # Comments are extras in every grammar, and so are syntax errors.
            if kind not in PUNCTUATION and (not child.is_extra or child.is_error):
                pending.append(child)
                types.append(kind)
                degree += 1
        if children:
            if label in function_types:
                functions.append((count, node))
        elif node.is_named:
            label = f"{label}:{code[start:end].decode('utf-8', 'replace')}"[:MAX_LABEL_LENGTH]
        if count == rows.shape[0]:
            raise RuntimeError("tree-sitter gave more nodes than it counted")
        rows[count, 0] = codes.setdefault(label, len(codes))
        rows[count, 1], rows[count, 2], rows[count, 3] = degree, start, end
        count += 1
    return list(codes), table[:count], functions
