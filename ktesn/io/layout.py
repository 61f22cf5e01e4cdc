"""Finding the table in a file that a spreadsheet saved: its separator, header and rows."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice, takewhile
from typing import NamedTuple

from ktesn.io.notations import is_tree, meant_as_tree
from ktesn.io.rows import Row, rows_of
from ktesn.io.targets import NUMBER, is_missing

WHOLE_LINE = "\n"  # as a separator, it leaves the commas of Neu5,9Ac2 and (a,b); alone
SEPARATORS = ",\t;|"
ROWS_PROBED = 50
# As a composition, an accession or a glycan in another notation is, and a column's name is not.
NO_NAME = re.compile(r"(?=\S*?(?:\d[A-Za-z]|=)|[A-Z]\d{5}|(?:Hex|Man)\w*\d$)\S++")


class Layout(NamedTuple):
    separator: str
    header: list[str]  # empty if there is none
    width: int
    first_line: int  # of the rows below the header
    tree_columns: list[int]  # those seen to hold trees
    n_trees: int  # in the rows probed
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


def find_layout(text: str, usual_separator: str, tree_name: str) -> Layout:
    """The layout under which the most cells parse as trees, and then with the widest header."""
    separators = dict.fromkeys(WHOLE_LINE + usual_separator + SEPARATORS)
    layouts = (layout_of(rows_of(text, mark), mark, tree_name) for mark in separators)
    return max(layouts, key=lambda it: (it.n_trees, it.names(tree_name), len(it.header)))


def body(text: str, layout: Layout, tree_place: int) -> list[Row]:
    """The rows of data. Quotes are plain text if, taken as quotes, they would hide some rows."""

    def is_row(line: str) -> bool:
        cells = line.split(layout.separator)
        return len(cells) > max(tree_place, 1) and meant_as_tree(cells[tree_place].strip())

    def hides_rows(row: Row) -> bool:
        first, *others = row.text.rstrip("\n").split("\n")
        return (not row.sound or any(map(is_row, others))) and is_row(first)

    rows = layout.body(rows_of(text, layout.separator))
    if '"' in text and any(map(hides_rows, rows)):
        return layout.body(rows_of(text, layout.separator, quoting=False))
    return rows


def layout_of(all_rows: Iterable[Row], separator: str, tree_name: str) -> Layout:
    rows = list(islice(all_rows, ROWS_PROBED))
    trees = [place for row in rows for place, cell in enumerate(row.cells) if is_tree(cell)]
    # A column of prose may hold a remark in brackets.
    columns = sorted(
        p for p in set(trees) if 2 * trees.count(p) > len(rows) or _holds_trees(rows, p)
    ) or sorted(set(trees))

    # The header is above the data, and is wider than a title.
    above = list(takewhile(lambda row: not _is_data(row, columns), rows))
    named = [row for row in above if folded(tree_name) in map(folded, row.cells)]
    above = list(takewhile(lambda row: not _is_bad_data(row, rows, columns), above))
    candidates = named or [row for row in above if len(row.cells) > min(columns, default=0)]
    width = max((len(row.cells) for row in candidates or rows), default=0)
    headers = [row for row in candidates if len(row.cells) == width]
    header, first_line = (headers[0].cells, headers[0].line + 1) if headers else ([], 1)
    sample = rows[-1].cells if rows else []
    doubtful = not named and len(headers) > 1
    return Layout(separator, header, width, first_line, columns, len(trees), doubtful, sample)


def _holds_trees(rows: list[Row], place: int) -> bool:
    cells = [row.cells[place] for row in rows if place < len(row.cells) and row.cells[place]]
    return 2 * sum(map(meant_as_tree, cells)) >= len(cells) - 1


def _is_bad_data(row: Row, rows: list[Row], tree_columns: list[int]) -> bool:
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
    return (len(others) == 1 or has_header) and any(map(NUMBER.fullmatch, others))


def _is_data(row: Row, tree_columns: list[int]) -> bool:
    return any(meant_as_tree(row.cells[place]) for place in tree_columns if place < len(row.cells))
