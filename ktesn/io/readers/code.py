"""Source code in the languages of `languages.py`, as tree-sitter's syntax trees.

Operators and keywords are nodes, whereas comments and punctuation are not. A leaf that holds a name
or a value is labelled with its type and its text, as in identifier:x. Where the syntax is wrong,
the nodes hang from one that is labelled ERROR.
"""

from functools import cache
from typing import Any

import numpy as np

from ktesn._utils.extras import require
from ktesn.io.collector import Collector
from ktesn.io.languages import FUNCTION_VALUES, Language
from ktesn.io.offsets import in_characters
from ktesn.io.options import Reading
from ktesn.io.readers._code import walk
from ktesn.io.source import BAD_BYTE, Source
from ktesn.trees.shape import subtree_sizes

# For each type of node that names the value in it, the field that holds the name.
NAMING_FIELDS = {
    "variable_declarator": "name",
    "assignment_expression": "left",
    "pair": "key",
    "field_definition": "property",
    "public_field_definition": "name",
}


@cache
def _grammar(language: Language) -> Any:
    pointer = getattr(require(language.package, "code"), language.grammar)()
    return require("tree_sitter", "code").Language(pointer)


def _function_name(function: Any) -> str | None:
    """None for what only declares a function, and for a function without a name."""
    if function.child_by_field_name("body") is None:
        return None
    name = function.child_by_field_name("name")
    if function.type in FUNCTION_VALUES and name is None:
        field = NAMING_FIELDS.get((parent := function.parent).type)
        if field is None:
            return None
        name = parent.child_by_field_name(field)
    # In C and C++ the name is the innermost declarator, as in `int *f(void)`.
    inner = function.child_by_field_name("declarator")
    while inner is not None:
        name, inner = inner, inner.child_by_field_name("declarator")
        if name.type in ("reference_declarator", "parenthesized_declarator"):
            inner = name.named_child(0)
    return "operator" if name is None else " ".join(name.text.decode(errors="replace").split())


def read(language: Language, source: Source, reading: Reading, out: Collector) -> None:
    out.depends_on(reading, "unit")
    # Source files declare no encoding, and a stray byte mostly lies in a comment or a string.
    text = BAD_BYTE.sub("\ufffd", source.text_with_bad_bytes)
    code = text.encode(errors="replace")
    root = require("tree_sitter", "code").Parser(_grammar(language)).parse(code).root_node
    symbols, rows, functions = walk(root, code, frozenset(language.functions))
    labels, degrees, spans = rows[:, 0].copy(), rows[:, 1].copy(), in_characters(rows[:, 2:], code)
    if reading.unit == "module":
        out.nodes.extend(symbols, labels, degrees, None)
        out.keep(source=text, spans=spans)
        return
    sizes = subtree_sizes(degrees)
    for place, node in functions:
        if (name := _function_name(node)) is not None:
            line, nodes = node.start_point.row + 1, slice(place, place + sizes[place])
            used, own = np.unique(labels[nodes], return_inverse=True)
            own_symbols = [symbols[each] for each in used.tolist()]
            out.nodes.extend(own_symbols, own.astype(np.int32), degrees[nodes], None)
            name = f"{source.name}:{line}:{name}"
            out.record(line).keep(name=name, source=text, spans=spans[nodes])
