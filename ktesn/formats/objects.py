"""Python objects as trees."""

from typing import Any

from ktesn.formats import bracket
from ktesn.formats._builder import Builder
from ktesn.formats.errors import FormatError
from ktesn.trees import Forest, Tree, concatenate


def as_forest(X: Any) -> Forest:
    """Convert a sequence of Trees, bracket strings or `(label, [children])` pairs."""
    if isinstance(X, Forest):
        return X
    items = [X] if isinstance(X, str | Tree) or _is_pair(X) else list(X)
    if items and all(isinstance(item, Tree) for item in items):
        return concatenate(item._as_forest() for item in items)
    nodes = Builder()
    for index, item in enumerate(items):
        try:
            if isinstance(item, str):
                bracket.add_tree(item, nodes)
            else:
                nodes.walk(item, _describe)
        except FormatError as error:
            raise FormatError(f"tree {index}: {error}") from None
    return Forest(*nodes.arrays())


def _is_pair(node: Any) -> bool:
    return isinstance(node, tuple) and len(node) == 2 and isinstance(node[1], list)


def _describe(node: Any) -> tuple[Any, Any]:
    if isinstance(node, Tree):
        return node.label, node.children
    if not _is_pair(node):
        raise FormatError(f"a {type(node).__name__} is not a tree")
    return node
