"""Python objects as trees."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from contextlib import suppress
from functools import partial
from itertools import compress
from typing import Any, Unpack

import numpy as np

from ktesn.io._document import Document
from ktesn.io.adapters import adapter_of, describe_plain, is_pair, is_scalar, settle_objects
from ktesn.io.assembly import forest_in
from ktesn.io.collector import Collector
from ktesn.io.documents import Value
from ktesn.io.errors import FormatError
from ktesn.io.options import ForestOptions, Reading, check_applies, checked
from ktesn.io.record_keys import settle_keys
from ktesn.io.records import Records
from ktesn.io.request import Request
from ktesn.io.strings import string_adder
from ktesn.trees import Dataset, Forest, Tree, concatenate, join_trees


def as_forest(
    X: Any,
    *,
    label: Callable[[Any], Any] | None = None,
    children: Callable[[Any], Iterable[Any] | None] | None = None,
    format: str | None = None,
    **options: Unpack[ForestOptions],
) -> Forest:
    """Make a Forest of trees held in Python objects.

    Parameters
    ----------
    X : Forest, a sequence of trees, or one tree
        A tree is a `Tree`, a string in a one-line notation, a `(label, [children])` pair, a
        dictionary or list, which is read as its JSON, an `nltk.Tree`, an ElementTree or lxml
        element, an `ast` node, a NetworkX graph or a Biopython tree or clade. One tree gives a
        forest of one.
        In a pair, a bare child is a leaf. An element is labelled by its tag, an `ast` node by its
        type, and a clade by its name. A graph is a `DiGraph` with edges from parent to child, or
        a `Graph` with `graph["root"]`, and a node's label is its attribute `label`, or else the
        node itself. The numbers of a clade, or of a graph's node and its edge, are measurements.
    label : callable, optional
        Gives a node's label, which is turned into a string.
    children : callable, optional
        Gives a node's children. With `label`, it makes any object a tree.
    format : str, optional
        The format of the strings, each of which holds one tree. It may be any that `parse` reads.
        By default it is the one-line notation that they show.
    **options
        That format's own, as for `parse`, such as `words=False` or `label_key="name"`.

    Returns
    -------
    Forest
        `X` itself, if it is one.

    Examples
    --------
    >>> as_forest(["(a (b))", ("a", [("b", []), "c"])]).sizes
    array([2, 3])
    >>> from types import SimpleNamespace as Part
    >>> car = Part(kind="car", parts=[Part(kind="wheel", parts=[])])
    >>> print(as_forest([car], label=lambda part: part.kind, children=lambda part: part.parts)[0])
    (car (wheel))
    """
    return forest_of(X, checked({"format": format, **options}), None, label, children)


def forest_of(
    X: Any, given: dict[str, Any], like: Reading | None, label: Any = None, children: Any = None
) -> Forest:
    """As `as_forest`. What is not given is settled as it was in the reading to be `like`."""
    if isinstance(X, Dataset):
        X = X.require_forest()
        if label is None and children is None and not given:
            return X
    if isinstance(given.get("tree_column"), tuple):
        raise ValueError("as_forest takes one tree_column; Examples holds several trees each")
    if children is not None and label is None:
        raise ValueError("children= needs label= too")
    trees = _own_trees(X) if children else _known_trees(X)
    out = Collector(request := Request(given, like))
    texts = [tree for tree in trees if isinstance(tree, str)] if label is None else []
    if texts:
        format, add_string = string_adder(texts, out)
    is_data = [label is None and _is_data(tree, request.like) for tree in trees]
    records = None
    if any(is_data):
        out.note(of_data := settle_keys(lambda: _documents(compress(trees, is_data)), request))
        records = Records(of_data, out)
    reading = settle_objects(request)
    is_ready = [label is None and isinstance(tree, Tree) for tree in trees]
    for index, tree in enumerate(trees):
        try:
            if label is not None:
                _add_with_functions(tree, label, children, reading, out)
            elif isinstance(tree, str):
                add_string(tree)
            elif records and is_data[index]:
                records.add(Document.of(tree), 0)
            elif not is_ready[index]:
                out.nodes.walk(*_rooted(tree, reading, out))
        except FormatError as error:
            raise FormatError(f"tree {index}: {error}") from None
    if texts or records:
        formats = {format} if texts else {"json"}
        check_applies(given.keys() - {"notation"}, formats, " strings" * bool(texts))
    elif trees and (idle := given.keys() - {"measurements"}):
        raise ValueError(f"the option {min(idle)} applies only to trees in strings or dictionaries")
    if not any(is_ready):
        return forest_in(out)
    ready = join_trees(list(compress(trees, is_ready)))
    if all(is_ready):
        return ready
    places = np.argsort(np.argsort(is_ready, kind="stable"))
    return concatenate([forest_in(out), ready])[places]


def _is_data(tree: Any, like: Reading) -> bool:
    """Whether it is read as its JSON would be. A list that is `[label, [children]]` is not."""
    if type(tree) is list:
        return like.explicit is False or not is_pair(tree)
    return type(tree) not in (str, tuple) and isinstance(tree, (dict, Mapping))


def _documents(trees: Iterable[Any]) -> Iterator[Value]:
    for tree in trees:
        with suppress(FormatError):
            yield Document.of(tree), 0


def _known_trees(X: Any) -> list[Any]:
    """Many trees iterate over their children, so rule those out before taking X as a sequence."""
    lone_pair = is_pair(X) and not (
        isinstance(X[0], str) and X[0].startswith("(") and X[0].endswith(")")
    )
    if lone_pair or isinstance(X, str | Mapping) or adapter_of(X.__class__):
        return [X]
    return _items(X) if isinstance(X, Iterable) else [X]


def _own_trees(X: Any) -> list[Any]:
    """A node of the user's may be iterable too, so only plain containers are sequences."""
    if not (
        type(X) in (list, tuple)
        or isinstance(X, Iterator | Forest)
        or hasattr(X, "iloc")
        or isinstance(X, np.ndarray)
    ):
        return [X]
    items = _items(X)
    is_nested_list = items and is_scalar(items[0]) and not all(map(is_scalar, items))
    return [X] if is_nested_list else items


def _items(X: Any) -> list[Any]:
    if isinstance(X, Set):
        raise ValueError("a set of trees has no order; pass a list")
    if hasattr(X, "toarray"):
        raise ValueError("expected trees, not a sparse matrix")
    shape = getattr(X, "shape", None)
    if shape is None or len(shape) == 1:
        return list(X)
    if shape[1:] not in ((), (1,)):
        raise ValueError(f"expected one column of trees, not an array of shape {shape}")
    return np.asarray(X).ravel().tolist()


def _rooted(tree: Any, reading: Reading, out: Collector) -> tuple[Any, Any]:
    if adapter := adapter_of(tree.__class__):
        return adapter(tree, reading, out)
    if tree is None or is_scalar(tree):
        raise FormatError(f"{tree!r} is not a tree")
    return tree, partial(describe_plain, reading, out)


def _add_with_functions(
    tree: Any, label: Any, children: Any, reading: Reading, out: Collector
) -> None:
    root, describe = (tree, None) if children else _rooted(tree, reading, out)

    def describe_own(node: Any) -> tuple[Any, Iterable[Any]]:
        below = describe(node)[1] if describe else children(node)
        return label(node), () if below is None else below

    out.nodes.walk(root, describe_own)
