"""SVM-light-TK: `+1 |BT| (a (b)) |BT| (c (d)) |ET| 1:0.5 |BV| 2:1 |EV|`."""

import re
from collections.abc import Iterator
from functools import lru_cache

from ktesn.io.collector import Collector
from ktesn.io.errors import FormatError, excerpt
from ktesn.io.options import PLAIN, Reading
from ktesn.io.readers import bracket
from ktesn.io.request import Request, with_views
from ktesn.io.source import Source
from ktesn.io.sparse_rows import Row, numbered

QUERY = re.compile(r"\bqid:(\S+)")
VECTOR_AFTER_TREES = re.compile(r"\|ET\|[ \t]*[^|#\s]")


def settle(source: Source, request: Request) -> Reading:
    """Counting is quick, so all lines tell how many trees one may have."""
    n_trees = max((line.count("|BT|") for _, line in _examples(source)), default=1)
    views = {}
    for view, chosen in request.columns("view").items():
        is_free = view == PLAIN and n_trees <= 1 and "view" not in request.given
        place = 0 if is_free else _choose_view(source, chosen, n_trees)
        views[view] = request.of_view(view).settle(notation="bracket", view=place)
    return with_views(views)


def read(source: Source, reading: Reading, out: Collector) -> None:
    views = [(view, int(str(own.view)), own) for view, own in reading.each_view()]
    # Some files put |BV| before their first vector, and not only between vectors.
    vector_place = 0 if VECTOR_AFTER_TREES.search(source.text) else 1
    for number, line in _examples(source):
        with out.record(number):
            if "|BT|" not in line:
                raise FormatError(f"expected a target and |BT| tree |ET|, not {excerpt(line)}")
            before, end, after = line.rpartition("|ET|")
            if not end:
                raise FormatError("a |BT| lacks its |ET|")
            head, *trees = before.split("|BT|")
            for view, place, own in views:
                if place >= len(trees):
                    raise FormatError(f"there is no tree {place} on this line")
                tree = trees[place].rstrip().removesuffix("|ET|")
                bracket.add_foreign_tree(tree, own, out.turn_to(view))
            vector = _vector(after, vector_place) if out.request.wants_vectors else None
            query = QUERY.search(head) if ":" in head else None
            out.keep(target=_target(head), group=query and query[1], vector=vector)


def _examples(source: Source) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, line in source.lines() if line[0] != "#")


def _choose_view(source: Source, view: str | int | None, n_trees: int) -> int:
    if str(view) not in map(str, range(n_trees)):
        problem = f"has {n_trees} trees a line" if view is None else f"has no tree {view!r}"
        raise ValueError(
            f"{source.name} {problem}; choose one or several with "
            f"view= from 0 to {max(n_trees - 1, 0)}"
        )
    return int(str(view))


@lru_cache(256)
def _target(head: str) -> str:
    return " ".join(word for word in head.split() if not word.startswith(("qid:", "cost:")))


def _vector(text: str, place: int) -> Row | None:
    vectors = text.partition("#")[0].rstrip().removesuffix("|EV|").split("|BV|")
    return numbered(vectors[place].rstrip().removesuffix("|EV|")) if place < len(vectors) else None
