"""The tree classes of other libraries, known by name so that none of them is imported."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, partial
from numbers import Number, Real
from typing import Any

from ktesn.io.annotations import RESERVED_KEYS, confidence_names, measured
from ktesn.io.collector import Collector
from ktesn.io.errors import FormatError
from ktesn.io.options import Reading
from ktesn.io.readers import _syntax
from ktesn.io.readers.phyloxml import NAMES
from ktesn.io.request import Request
from ktesn.trees import Tree

Describe = Callable[[Any], tuple[Any, Iterable[Any]]]  # a node's label and children
Rooted = tuple[Any, Describe]  # a root, and how to describe the nodes below it
NO_MEASUREMENTS = RESERVED_KEYS | {"label", "name"}
PHYLOGENY = Reading(notation="newick", unordered=True)


def settle_objects(request: Request) -> Reading:
    """The options that any of these classes takes."""
    namespaces = request.option("namespaces") and request.like.format != "html"
    values = request.given.get("values", bool(request.like.values))
    return request.settle("measurements", namespaces=namespaces, values=values)


def is_scalar(value: Any) -> bool:
    return isinstance(value, (str, Number))


def is_pair(value: Any) -> bool:
    """Whether it is `(label, [children])`, and not two trees side by side."""
    if not isinstance(value, (tuple, list)) or len(value) != 2 or not is_scalar(value[0]):
        return False
    children = value[1]
    if type(children) is tuple:
        return not (len(children) == 2 and is_scalar(children[0]) and type(children[1]) is list)
    return type(children) is list


def measure(numbers: Iterable[tuple[Any, Any]], reading: Reading, out: Collector) -> None:
    """Give the open node those of these named values that are numbers."""
    for name, value in numbers if reading.measurements else ():
        if isinstance(value, Real) and not isinstance(value, bool) and name not in NO_MEASUREMENTS:
            out.nodes.measure(str(name), float(value))


def describe_plain(reading: Reading, out: Collector, node: Any) -> tuple[Any, Iterable[Any]]:
    """A node of pairs, where a bare string or number is a leaf. Other trees may be among them."""
    if is_scalar(node):
        return node, ()
    if is_pair(node):
        return node[0], node[1]
    if isinstance(node, Mapping) and is_scalar(node.get("label")):
        children = node.get("children") or ()
        if isinstance(children, list | tuple):
            measure(node.items(), reading, out)
            return node["label"], children
    elif isinstance(node, Tree):
        measure(((name, values[0]) for name, values in node.measurements.items()), reading, out)
        return node.label, node.children
    raise FormatError(
        f"this {type(node).__name__} is neither a (label, [children]) pair nor any other known "
        "tree; for your own classes, pass label= and children= to as_forest"
    )


def _nltk(tree: Any, reading: Reading, out: Collector) -> Rooted:
    def describe(node: Any) -> tuple[Any, Iterable[Any]]:
        if isinstance(node, list):
            return node.label(), node  # type: ignore[attr-defined]
        # A chunker's leaves are (word, tag), which NLTK prints as word/tag.
        return "/".join(map(str, node)) if isinstance(node, tuple) else node, ()

    wrapped = tree.label() == "" and len(tree) == 1 and isinstance(tree[0], list)
    return tree[0] if wrapped else tree, describe


def _element(element: Any, reading: Reading, out: Collector) -> Rooted:
    if out.request.option("details"):
        raise ValueError("details=True needs each document as text, not as a parsed element")

    # The tag of a comment or a processing instruction is a function.
    def describe(node: Any) -> tuple[Any, Iterable[Any]]:
        label = node.tag if reading.namespaces else node.tag.rpartition("}")[2]
        return label, [child for child in node if not callable(child.tag)]

    return element, describe


def _code(node: Any, reading: Reading, out: Collector) -> Rooted:
    out.depends_on(reading, "values")
    return node, partial(_syntax.describe, values=bool(reading.values))


def _clade(clade: Any, reading: Reading, out: Collector) -> Rooted:
    def describe(node: Any) -> tuple[Any, Iterable[Any]]:
        if comment := getattr(node, "comment", None):  # without its brackets in Newick
            measure(measured([f"[{comment.strip('[]')}]"], not node.clades), reading, out)
        several = getattr(node, "confidences", ())  # in PhyloXML
        names = confidence_names(each.type for each in several)
        supports = list(zip(names, (each.value for each in several), strict=True))
        measure(supports or [("support", node.confidence)], reading, out)
        measure([("length", node.branch_length)], reading, out)
        return node.name or _other_name(node), node.clades

    out.note(PHYLOGENY)
    return clade, describe


def _other_name(clade: Any) -> str:
    """As PhyloXML's reader finds it."""
    parts = {"taxonomy": "taxonomies", "sequence": "sequences"}
    for part, field in NAMES[1:]:
        for each in getattr(clade, parts[part], ()):
            found = getattr(each, field.replace("common_name", "common_names"), None)
            if found := (found[0] if found and isinstance(found, list) else found):
                return str(getattr(found, "value", found))
    return ""


def _graph(graph: Any, reading: Reading, out: Collector) -> Rooted:
    """A node's label is its attribute "label", or else the node. It has its edge's numbers too."""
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
    edges = {child: graph[node][child] for node in reached for child in children[node]}

    def describe(node: Any) -> tuple[Any, Iterable[Any]]:
        edge = edges.get(node, {})
        if graph.is_multigraph():
            edge = next(iter(edge.values()), {})
        own = graph.nodes[node]
        measure(
            (
                (f"edge.{key}" if key in own else key, edge[key])
                for key in edge.keys() - NO_MEASUREMENTS
            ),
            reading,
            out,
        )
        measure(own.items(), reading, out)
        return own.get("label", node), children[node]

    return roots[0], describe


ADAPTERS: dict[tuple[str, str], Callable[[Any, Reading, Collector], Rooted]] = {
    ("nltk", "Tree"): _nltk,
    ("xml", "Element"): _element,
    ("xml", "ElementTree"): lambda tree, *how: _element(tree.getroot(), *how),
    ("lxml", "_Element"): _element,
    ("lxml", "_ElementTree"): lambda tree, *how: _element(tree.getroot(), *how),
    ("ast", "AST"): _code,
    ("networkx", "Graph"): _graph,
    ("Bio", "Clade"): _clade,
    ("Bio", "Tree"): lambda tree, *how: _clade(tree.root, *how),
}


@lru_cache(64)
def adapter_of(kind: Any) -> Callable[[Any, Reading, Collector], Rooted] | None:
    if kind.__module__.startswith("xml.dom"):  # its Element has another interface
        return None
    keys = ((base.__module__.partition(".")[0], base.__name__) for base in kind.__mro__)
    return next((ADAPTERS[key] for key in keys if key in ADAPTERS), None)
