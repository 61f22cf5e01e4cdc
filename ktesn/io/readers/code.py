"""Source code in the languages of `languages.py`, as tree-sitter's syntax trees.

Operators and keywords are nodes, whereas comments and punctuation are not. A leaf that holds a name
or a value is labelled with its type and its text, as in identifier:x.
"""

from functools import cache
from typing import Any

import numpy as np

from ktesn._utils.extras import require
from ktesn.io._builder import MAX_LABEL_LENGTH
from ktesn.io.collector import Collector
from ktesn.io.languages import FUNCTION_VALUES, Language
from ktesn.io.offsets import in_characters
from ktesn.io.options import Reading
from ktesn.io.source import BAD_BYTE, Source
from ktesn.trees.shape import subtree_sizes

PUNCTUATION = frozenset("()[]{},;\"'")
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


class _Syntax:
    """A file's nodes in preorder. Where its syntax is wrong, they hang from a node ERROR."""

    def __init__(self, code: bytes, language: Language) -> None:
        root = require("tree_sitter", "code").Parser(_grammar(language)).parse(code).root_node
        self.functions: list[tuple[int, Any]] = []  # each one's place and node
        codes: dict[str, int] = {}
        rows: list[int] = []
        pending = [root]
        while pending:
            node = pending.pop()
            label, (start, end), n_pending = node.type, node.byte_range, len(pending)
            if children := node.children:
                if label in language.functions:
                    self.functions.append((len(rows) // 4, node))
                for child in reversed(children):
                    # Comments are extras in every grammar, and so are syntax errors.
                    if not (child.is_extra or child.type in PUNCTUATION) or child.is_error:
                        pending.append(child)
            elif node.is_named:
                label = f"{label}:{code[start:end].decode(errors='replace')}"[:MAX_LABEL_LENGTH]
            rows += codes.setdefault(label, len(codes)), len(pending) - n_pending, start, end
        table = np.array(rows, np.int32).reshape(-1, 4)
        self.symbols = list(codes)
        self.labels, self.degrees = table[:, 0].copy(), table[:, 1].copy()
        self.spans = in_characters(table[:, 2:], code)

    def add_to(self, out: Collector, nodes: slice) -> None:
        used, labels = np.unique(self.labels[nodes], return_inverse=True)
        symbols = [self.symbols[code] for code in used.tolist()]
        out.nodes.extend(symbols, labels.astype(np.int32), self.degrees[nodes], None)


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
    syntax = _Syntax(text.encode(errors="replace"), language)
    if reading.unit == "module":
        syntax.add_to(out, slice(None))
        out.keep(source=text, spans=syntax.spans)
        return
    sizes = subtree_sizes(syntax.degrees)
    for place, node in syntax.functions:
        if (name := _function_name(node)) is not None:
            line, nodes = node.start_point.row + 1, slice(place, place + sizes[place])
            syntax.add_to(out, nodes)
            name = f"{source.name}:{line}:{name}"
            out.record(line).keep(name=name, source=text, spans=syntax.spans[nodes])
