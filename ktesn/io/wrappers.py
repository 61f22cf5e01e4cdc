"""JSON files that hold their records or their tree inside something else.

Read as it stands, such a file would silently give one useless tree.
"""

from collections.abc import Iterator

from ktesn.io._document import Document
from ktesn.io.annotations import TARGET_KEYS
from ktesn.io.errors import FormatError, excerpt
from ktesn.io.options import COLUMNS
from ktesn.io.request import Request

Fields = dict[str, int]

ITEMS_PROBED = 50
LEVELS_PROBED = 3
# The keys under which programs put a list of records, and those that they put beside it.
HOLDERS = frozenset(
    """data dataset docs documents entries examples hits instances records results rows
    samples""".split()  # noqa: SIM905
)
METADATA = frozenset(
    """$schema @odata.context @odata.count _links apiversion count etag generated has_more kind
    limit links meta metadata next next_cursor nextpagetoken offset ok page pagination per_page
    previous schema success total total_count total_pages version""".split()  # noqa: SIM905
)
USUAL_IN_RECORDS = frozenset({"kind", "links", "total"})
TO_RECORDS = "write it with to_json(orient='records')"


def refuse_wrapped(document: Document, request: Request) -> None:
    like = request.like
    expects_records = like.split or like.tree_column or like.format in ("jsonl", "parquet")
    if request.model is not None and not expects_records:
        return
    if request.given.get("split") is False or not request.option("records"):
        return
    root = document.fields(0)
    if not _may_be_wrapped(document, root):
        return
    # The keys that make an object a record. If the document has one, it is a record itself.
    columns = [*request.columns("tree_column").values(), *map(request.option, COLUMNS)]
    named = {str(column) for column in columns if column not in (None, "")}
    cause = _data_frame(document, root, named)
    if cause is None and named.isdisjoint(root) and not request.option("explicit"):
        cause = _program(document, root) or _records(document, root, named, request)
    if cause:
        raise FormatError(f"{cause}; or, to read the whole file as one tree, pass split=False")


def _may_be_wrapped(document: Document, root: Fields) -> bool:
    """A quick test, which spares most of a folder's small records the others."""
    kinds = {document.kinds[value] for value in root.values()}
    is_uniform = kinds in ({"array"}, {"object"})
    return is_uniform or document.kinds.count("object") > 2 or "nbformat" in root


def _program(document: Document, root: Fields) -> str | None:
    if root.keys() >= {"nbformat", "cells"}:
        return "this is a Jupyter notebook; `jupyter nbconvert --to script` writes its code"
    tree = document.fields(root["tree"]) if root.keys() >= {"meta", "tree"} else {}
    if "node_attrs" in tree or "branch_attrs" in tree:
        return (
            "this is Nextstrain's auspice JSON, which wraps its tree in the key 'tree'; read the "
            "Newick that augur wrote, or for the names alone pass tree_column='tree', "
            "label_key='name'"
        )
    return None


def _data_frame(document: Document, root: Fields, named: set[str]) -> str | None:
    """The layouts of pandas' `to_json` and `to_dict`, other than a list of records."""
    if {"columns", "data"} <= root.keys() <= {"columns", "data", "index"}:
        return f"this is a table with its rows wrapped in 'data', as pandas splits it; {TO_RECORDS}"
    kinds = {document.kinds[value] for value in root.values()}
    marks = {"tree", *TARGET_KEYS, *named}
    if kinds == {"array"} and len(root) > 1 and not marks.isdisjoint(root):
        lengths = {len(document.members(value)) for value in root.values()}
        if len(lengths) == 1 and min(lengths) > 1 and "source" not in root:
            return f"this is a table wrapped in a list for each column; {TO_RECORDS}"
    if kinds != {"object"}:
        return None
    first, *others = (document.fields(value) for value in list(root.values())[:ITEMS_PROBED])
    if len(first) > 1 and all(other.keys() == first.keys() for other in others):
        are_scalars = all(document.texts[value] is not None for value in first.values())
        has_target = "source" not in root and not root.keys().isdisjoint(TARGET_KEYS)
        if all(map(str.isdecimal, first)) or (others and are_scalars and has_target):
            return f"this is a table wrapped by columns, as pandas writes it; {TO_RECORDS}"
    is_indexed = list(root) == list(map(str, range(len(root))))
    if others and (is_indexed or _are_records(document, [first, *others], named)):
        return f"this is a table whose records are wrapped in their index; {TO_RECORDS}"
    return None


def _records(document: Document, root: Fields, named: set[str], request: Request) -> str | None:
    """Records under a key, as in `{"version": 1, "data": [...]}`."""
    if not root.keys().isdisjoint([*TARGET_KEYS, "tree", "children"]):
        return None
    # Each of many files is likely to be one example, whatever its keys are called.
    goes_by_name = request.has_one_file and (request.model is None or request.like.split)
    for path, siblings, items in _lists_of_objects(document, root):
        beside = set(map(str.lower, siblings))
        has_metadata = beside <= METADATA and not beside <= USUAL_IN_RECORDS
        is_named = len(items) > 1 and (has_metadata or path[-1].lower() in HOLDERS)
        is_named = is_named and all(key.lower() in HOLDERS | {"response"} for key in path[:-1])
        has_marks = "targets" not in request.given and _are_records(document, items, named)
        if has_marks or (goes_by_name and is_named):
            return (
                f"the records are wrapped in the key {excerpt('.'.join(path))}; "
                "save that array alone, or pass it to as_forest"
            )
    return None


def _lists_of_objects(
    document: Document, root: Fields
) -> Iterator[tuple[list[str], set[str], list[Fields]]]:
    """Each one's keys from the root, the keys beside it, and its first items."""
    pending: list[tuple[list[str], Fields]] = [([], root)]
    for path, fields in pending:
        for key, value in list(fields.items())[:ITEMS_PROBED]:
            if document.kinds[value] == "object" and len(path) + 1 < LEVELS_PROBED:
                pending.append(([*path, key], document.fields(value)))
            elif document.kinds[value] == "array":
                items = [document.fields(item) for item in document.members(value)[:ITEMS_PROBED]]
                if items and all(items):
                    yield [*path, key], fields.keys() - {key}, items


def _are_records(document: Document, items: list[Fields], named: set[str]) -> bool:
    """A graph's edges have a target too, but beside a source."""

    def is_record(fields: Fields) -> bool:
        if named:
            return not named.isdisjoint(fields)
        has_target = any(document.scalar(fields.get(key)) for key in TARGET_KEYS)
        return has_target and "source" not in fields

    return len(items) > 1 and all(map(is_record, items))
