"""The tree classes of other libraries, known by name so that none of them is imported."""

from collections.abc import Callable, Iterable, Mapping
from numbers import Number
from typing import Any

from ktesn.formats.errors import FormatError
from ktesn.formats.readers import python
from ktesn.trees import Tree

Describe = Callable[[Any], tuple[Any, Iterable[Any]]]  # a node's label and children
Rooted = tuple[Any, Describe]  # a root, and how to describe the nodes below it


def is_scalar(value: Any) -> bool:
    return isinstance(value, str | Number)


def is_pair(value: Any) -> bool:
    """Whether it is `(label, [children])`, and not two trees side by side."""
    if not isinstance(value, tuple | list) or len(value) != 2 or not is_scalar(value[0]):
        return False
    children = value[1]
    if type(children) is tuple:
        return not (len(children) == 2 and is_scalar(children[0]) and type(children[1]) is list)
    return type(children) is list


def describe_plain(node: Any) -> tuple[Any, Iterable[Any]]:
    """A node of pairs or dictionaries, where a bare string or number is a leaf."""
    if is_scalar(node):
        return node, ()
    if is_pair(node):
        return node[0], node[1]
    if isinstance(node, Mapping) and is_scalar(node.get("label")):
        children = node.get("children") or ()
        if isinstance(children, list | tuple):
            return node["label"], children
    elif isinstance(node, Tree):
        return node.label, node.children
    raise FormatError(
        f"this {type(node).__name__} is neither a (label, [children]) pair nor any other known "
        "tree; for your own classes, pass label= and children= to as_forest"
    )


def _nltk(tree: Any) -> Rooted:
    def describe(node: Any) -> tuple[Any, Iterable[Any]]:
        if isinstance(node, list):
            return node.label(), node  # type: ignore[attr-defined]
        # A chunker's leaves are (word, tag), which NLTK prints as word/tag.
        return "/".join(map(str, node)) if isinstance(node, tuple) else node, ()

    wrapped = tree.label() == "" and len(tree) == 1 and isinstance(tree[0], list)
    return tree[0] if wrapped else tree, describe


def _element(element: Any) -> Rooted:
    # The tag of a comment or a processing instruction is a function.
    return element, lambda node: (node.tag, [child for child in node if not callable(child.tag)])


def _clade(clade: Any) -> Rooted:
    return clade, lambda node: (node.name or "", node.clades)


def _graph(graph: Any) -> Rooted:
    """A node's label is its attribute "label", or else the node itself."""
    if graph.is_directed():
        roots = [node for node, degree in graph.in_degree() if degree == 0]
    else:
        roots = [graph.graph["root"]] if graph.graph.get("root") in graph else []
    if len(roots) != 1:
        raise FormatError(
            f"the graph has {len(roots)} roots; its edges must point away from one, "
            "or if it is undirected, graph.graph['root'] must name one"
        )
    reached = list(roots)
    children: dict[Any, list[Any]] = {roots[0]: []}
    for node in reached:
        children[node] = [other for other in graph[node] if other not in children]
        children.update((child, []) for child in children[node])
        reached += children[node]
    if not len(reached) == len(graph) == graph.number_of_edges() + 1:
        raise FormatError("the graph is no tree: it has a cycle, a shared child or a loose part")
    return roots[0], lambda node: (graph.nodes[node].get("label", node), children[node])


ADAPTERS: dict[tuple[str, str], Callable[[Any], Rooted]] = {
    ("nltk", "Tree"): _nltk,
    ("xml", "Element"): _element,
    ("xml", "ElementTree"): lambda tree: _element(tree.getroot()),
    ("lxml", "_Element"): _element,
    ("lxml", "_ElementTree"): lambda tree: _element(tree.getroot()),
    ("ast", "AST"): lambda node: (node, python.describe),
    ("networkx", "Graph"): _graph,
    ("Bio", "Clade"): _clade,
    ("Bio", "Tree"): lambda tree: _clade(tree.root),
}


def adapter_of(tree: Any) -> Callable[[Any], Rooted] | None:
    kind = type(tree)
    if kind.__module__.startswith("xml.dom"):  # its Element has another interface
        return None
    keys = ((base.__module__.partition(".")[0], base.__name__) for base in kind.__mro__)
    return next((ADAPTERS[key] for key in keys if key in ADAPTERS), None)
