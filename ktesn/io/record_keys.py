"""Which keys of JSON records hold the trees, the targets and the names, from the first few."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any

from ktesn.io._document import Document
from ktesn.io.annotations import RESERVED_KEYS, SPLIT_KEYS, TARGET_KEYS
from ktesn.io.documents import Value, json_options
from ktesn.io.errors import listing
from ktesn.io.notations import TEXTS_PROBED, is_tree, settle_strings
from ktesn.io.options import COLUMNS, PLAIN, Column, Reading
from ktesn.io.request import Request, with_views

WHOLE = ""  # as the trees' key, the record itself

Sample = list[tuple[Document, dict[str, int]]]  # the first records, with their members by key


def settle_keys(records: Callable[[], Iterator[Value]], request: Request) -> Reading:
    """`records` may be called again, since only a late one may show that all are explicit."""
    first = list(islice(records(), TEXTS_PROBED))
    sample = [(document, document.fields(record)) for document, record in first]

    def roots(key: str | None) -> Iterator[Value]:
        later = islice(records(), len(first), None) if len(first) == TEXTS_PROBED else ()
        for document, record in chain(first, later):
            if (root := document.fields(record).get(key) if key else record) is not None:
                yield document, root

    tree_keys = {
        view: _tree_key(sample, view, column, request.of_view(view))
        for view, column in request.columns("tree_column").items()
    }
    taken = set(filter(None, tree_keys.values()))
    columns = {option: _named_key(sample, option, bool(taken), request) for option in COLUMNS}
    if (target := columns["target_column"]) in taken:
        raise ValueError(f"{target!r} cannot hold both the trees and their targets")
    hidden = [] if taken else list(filter(None, columns.values()))
    views = {
        view: _settle_view(roots(key), key, hidden, request.of_view(view))
        for view, key in tree_keys.items()
    }
    label_key = request.option("label_key")
    is_explicit = not taken and any(reading.explicit for reading in views.values())
    if is_explicit and target == label_key:
        raise ValueError(
            f"{label_key!r} holds the nodes' labels; to take the roots' as targets, "
            "pass targets='root'"
        )
    if target is None and (taken or is_explicit or request.option("records")):
        least = 1 if taken or is_explicit else len(sample) / 2
        present = set().union(*(fields for _, fields in sample)) - {*taken, label_key}
        keys = (key for key in TARGET_KEYS if key in present)
        found = (key for key in keys if 0 < _count_targets(sample, key) >= least)
        columns["target_column"] = next(found, None)
    return with_views(views, **columns)


def _settle_view(
    roots: Iterator[Value], key: str | None, hidden: Iterable[str], request: Request
) -> Reading:
    first = list(islice(roots, TEXTS_PROBED))
    kinds = [document.kinds[root] for document, root in first]
    texts = [doc.texts[root] for doc, root in first if key and doc.kinds[root] == "string"]
    options: dict[str, Any] = {"tree_column": key}
    if key and "tree_column" not in request.given and request.like.tree_column != key:
        options |= {"records": True, "decisive": frozenset(["records"])}
    if not texts or len(texts) + kinds.count("null") < len(first):
        options = json_options(chain(first, roots), request, hidden) | options
    if texts:
        return settle_strings(texts, request, **options)
    are_arrays = 2 * kinds.count("array") > len(first)
    return request.settle(notation="json", arrays=are_arrays or None, **options)


def _count_targets(sample: Sample, key: str) -> int:
    """Arrays of numbers are several targets each, if they are all of one length."""
    targets = [doc.target(fields[key]) for doc, fields in sample if key in fields]
    if lengths := [len(target) for target in targets if isinstance(target, tuple)]:
        return len(lengths) if len(set(lengths)) == 1 else 0
    return len(targets) - targets.count(None)


def _named_key(sample: Sample, option: str, has_tree_key: bool, request: Request) -> str | None:
    """The key that was given, or that had this part in a model's records."""
    if (column := request.option(option)) is None:
        return None
    key = str(column)
    is_there = any(key in fields for _, fields in sample)
    if option in request.given or (is_there and (has_tree_key or key in request.like.hidden)):
        return key
    return None


def _tree_key(sample: Sample, view: str, key: Column | None, request: Request) -> str | None:
    is_there = key == WHOLE or any(str(key) in fields for _, fields in sample)
    if key is not None and (is_there or view != PLAIN or "tree_column" in request.given):
        return str(key)
    return _guess_tree_key(sample, request) if request.option("records") else None


def _guess_tree_key(sample: Sample, request: Request) -> str | None:
    """The key "tree", where a record holds little else. Other keys need stronger evidence."""
    holders: dict[str, int] = {}  # how many records have a tree under each key
    others: dict[str, None] = {}
    is_flat = True
    for document, fields in sample:
        for key, value in fields.items():
            if key == "tree" or (key != "children" and _is_surely_tree(document, value)):
                text = document.texts[value]
                holders[key] = holders.get(key, 0) + (text is None or is_tree(text))
            else:
                others[key] = None
                is_flat &= document.texts[value] is not None or key in RESERVED_KEYS
    if not holders:
        return None
    keys = [key for key, count in holders.items() if 2 * count > len(sample)]
    has_targets = "target_column" in request.given or any(
        _count_targets(sample, key) for key in TARGET_KEYS
    )
    if "tree" in keys and (is_flat or has_targets):
        return "tree"
    if is_flat and len(keys) > 1 and "label" not in sample[0][1]:
        raise ValueError(
            "the records have trees under several keys; choose with tree_column= "
            f"among {listing(keys)}, or take each whole with tree_column=''"
        )
    if is_flat and has_targets and len(keys) == 1:
        known = {*keys, *RESERVED_KEYS, *SPLIT_KEYS, "name"}
        known |= {str(request.option(option)) for option in COLUMNS}
        if lost := [key for key in others if key not in known]:
            raise ValueError(
                f"the records have a tree under {keys[0]!r}, and also {listing(lost)}; read that "
                f"tree alone with tree_column={keys[0]!r}, or take each whole with tree_column=''"
            )
        return keys[0]
    return WHOLE if "tree" in holders else None


def _is_surely_tree(document: Document, value: int) -> bool:
    if document.kinds[value] == "string":
        text = document.texts[value]
        return text.count("(") > 1 and text[0] not in "{[" and is_tree(text)
    return document.fields(value).keys() >= {"label", "children"}
