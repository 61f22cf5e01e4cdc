"""Finding the table in a file that a spreadsheet saved: its separator, header and rows."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import islice, takewhile
from typing import NamedTuple, Self

from ktesn.io.notations import is_tree, meant_as_tree
from ktesn.io.options import COLUMNS
from ktesn.io.request import Request
from ktesn.io.rows import Row, rows_of
from ktesn.io.targets import NUMBER, is_missing

WHOLE_LINE = "\n"  # as a separator, it leaves the commas of Neu5,9Ac2 and (a,b); alone
SEPARATORS = ",\t;|"
ROWS_PROBED = 50
# As a composition, an accession or a glycan in another notation is, and a column's name is not.
NO_NAME = re.compile(r"(?=\S*?(?:\d[A-Za-z]|=)|[A-Z]\d{5}|(?:Hex|Man)\w*\d$)\S++")
# The words by which a header is known where nothing else tells it from a row of data.
USUAL_WORDS = frozenset(
    """category class classes column formula glycan glycans group id iupac label labels name newick
    parse sequence structure sugar target targets text tree trees type x y""".split()  # noqa: SIM905
)
ROWS_FOR_CLASSES = 10  # so many show which values a column of classes takes


class Hints(NamedTuple):
    """What the options say about a table."""

    tree_name: str = "tree"  # by which the header may be known
    tree_places: tuple[int, ...] = ()  # given by number
    width: int = 0  # that the columns given by number need
    has_names: bool = False  # whether a column was given by its name

    @property
    def has_columns(self) -> bool:
        return self.width > 0 or self.has_names

    @classmethod
    @lru_cache(1)  # for the files of one call
    def of(cls, request: Request) -> Self:
        trees = [str(c) for c in request.columns("tree_column").values() if c is not None]
        given = [str(request.given[option]) for option in COLUMNS if option in request.given]
        given += trees if "tree_column" in request.given else []
        places = {column: int(column) for column in given if re.fullmatch("[0-9]{1,3}", column)}
        return cls(
            next((column for column in trees if not column.isdecimal() or column[3:]), "tree"),
            tuple(places[column] for column in trees if column in places),
            max(places.values(), default=-1) + 1,
            any(column not in places for column in given),
        )


class Layout(NamedTuple):
    separator: str
    header: list[str]  # empty if there is none
    width: int
    first_line: int  # of the rows below the header
    tree_columns: list[int]  # those seen to hold trees
    n_trees: int  # the rows probed that hold one
    doubtful_header: bool
    sample: Sequence[str] = ()  # the cells of the last row probed

    def names(self, column: str) -> bool:
        return folded(column) in map(folded, self.header)

    def body(self, rows: Iterable[Row]) -> list[Row]:
        """The rows below the header, without its repeats."""
        header = self.header or None
        return [row for row in rows if row.line >= self.first_line and row.cells != header]


def folded(name: str) -> str:
    """A column's name, without the differences that typing makes."""
    return re.sub(r"[\s_-]+", " ", name.strip().casefold())


def find_layout(text: str, usual_separator: str, hints: Hints) -> Layout:
    """The layout under which the most rows hold a tree, and then the one that fits the options."""

    def merit(layout: Layout) -> tuple[int, ...]:
        fits = layout.names(hints.tree_name), layout.width >= hints.width
        is_whole = layout.separator == WHOLE_LINE
        return layout.n_trees, *fits, len(layout.header), is_whole, len(layout.tree_columns)

    separators = dict.fromkeys(WHOLE_LINE + usual_separator + SEPARATORS)
    return max((layout_of(rows_of(text, mark), mark, hints) for mark in separators), key=merit)


def layout_of(all_rows: Iterable[Row], separator: str, hints: Hints) -> Layout:
    rows = list(islice(all_rows, ROWS_PROBED))
    trees = [[place for place, cell in enumerate(row.cells) if is_tree(cell)] for row in rows]
    counts = Counter(place for places in trees for place in places)
    # A column of prose may hold a remark in brackets.
    columns = sorted(p for p in counts if 2 * counts[p] > len(rows) or holds_trees(rows, p))
    columns = columns or sorted(counts) or sorted(hints.tree_places)

    # The header is above the data, and is wider than a title.
    above = list(takewhile(lambda row: not _is_data(row, columns), rows))
    named = [row for row in above if folded(hints.tree_name) in map(folded, row.cells)]
    above = list(takewhile(lambda row: not _is_bad_data(row, rows, columns, hints), above))
    candidates = named or [row for row in above if len(row.cells) > min(columns, default=0)]
    width = max((len(row.cells) for row in candidates or rows), default=0)
    headers = [row for row in candidates if len(row.cells) == width]
    header, first_line = (headers[0].cells, headers[0].line + 1) if headers else ([], 1)
    sample = rows[-1].cells if rows else []
    doubtful = not named and len(headers) > 1
    n_trees = sum(map(bool, trees))
    return Layout(separator, header, width, first_line, columns, n_trees, doubtful, sample)


def holds_trees(rows: list[Row], place: int) -> bool:
    cells = [row.cells[place] for row in rows if place < len(row.cells) and row.cells[place]]
    return 2 * sum(map(meant_as_tree, cells)) >= len(cells) - 1


def _is_bad_data(row: Row, rows: list[Row], tree_columns: list[int], hints: Hints) -> bool:
    """Whether a row without a tree is no header all the same, since it looks like those below."""
    below = [
        other.cells for other in rows if other.line > row.line and _is_data(other, tree_columns)
    ]
    if not below or len(row.cells) != len(below[0]) or row.cells[-2:] == ["0", "1"]:
        return False
    for place, cell in enumerate(row.cells):
        column = [cells[place] for cells in below if place < len(cells)]
        if place in tree_columns:
            if NO_NAME.fullmatch(cell) or (cell and is_missing(cell)):
                return True
        elif cell and cell in column and not cell.isdecimal():
            return True
    others = [cell for place, cell in enumerate(row.cells) if place not in tree_columns]
    has_header = any(other.line < row.line and len(other.cells) == len(row.cells) for other in rows)
    if (len(others) == 1 or has_header) and any(map(NUMBER.fullmatch, others)):
        return True
    # Whoever gives all the columns by number may well have no header.
    return hints.width > 0 and not hints.has_names and not _is_header(row.cells, below)


def _is_header(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a cell is a usual name, or is unlike the numbers or the few classes below it."""
    for place, cell in enumerate(cells):
        if not USUAL_WORDS.isdisjoint(re.split(r"[\W\d_]+", cell.lower())):
            return True
        column = Counter(row[place] for row in below if place < len(row))
        if column and not NUMBER.fullmatch(cell) and all(map(NUMBER.fullmatch, column)):
            return True
        if column.total() >= ROWS_FOR_CLASSES and min(column.values()) > 1 < len(column):
            return True
    return False


def _is_data(row: Row, tree_columns: list[int]) -> bool:
    return any(meant_as_tree(row.cells[place]) for place in tree_columns if place < len(row.cells))
