"""Finding the table in a file that a spreadsheet saved: its separator, header and columns."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple

from ktesn.formats.glycans import SPELLINGS
from ktesn.formats.iupac import LINKAGE
from ktesn.formats.notations import is_tree

SEPARATORS = ",\t;|"
ROWS_PROBED = 50
LINE = re.compile(r"[^\n]*\n|[^\n]+")


class Row(NamedTuple):
    line: int
    cells: list[str]  # stripped, without the empty ones at the end
    fault: str | None = None


class Layout(NamedTuple):
    separator: str
    header: list[str]  # empty if there is none
    width: int
    first_line: int  # of the rows below the header
    tree_columns: list[int]  # those seen to hold trees
    doubtful_header: bool


@contextmanager
def long_cells() -> Iterator[None]:
    """Lift the csv module's limit of 128 kB a cell, which is global, for a while."""
    previous = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(previous)


def rows_of(text: str, separator: str) -> Iterator[Row]:
    """The rows that are not empty."""
    lines = (line[0].rstrip(" \n") + "\n" for line in LINE.finditer(text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        line = reader.line_num + 1
        try:
            cells = [cell.strip() for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error:
            yield Row(line, [], f"a quoted cell does not end properly, by line {reader.line_num}")
            continue
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Row(line, cells)


def folded(name: str) -> str:
    """A column's name, without the differences that typing makes."""
    return re.sub(r"[\s_-]+", " ", name.strip().casefold())


def find_layout(text: str, usual_separator: str, tree_name: str) -> Layout:
    """The layout under the separator that shows the most trees, then the most columns."""
    separators = dict.fromkeys(usual_separator + SEPARATORS)
    with long_cells():
        trials = [_try_separator(text, separator, tree_name) for separator in separators]
    return max(trials, key=lambda trial: trial[0])[1]


def _try_separator(text: str, separator: str, tree_name: str) -> tuple[tuple[int, ...], Layout]:
    rows = list(islice(rows_of(text, separator), ROWS_PROBED))
    trees = [(row, n) for row in rows for n, cell in enumerate(row.cells) if is_tree(cell)]
    tree_columns = sorted({column for _, column in trees})

    # The header is above the data, and is wider than a title.
    data = [row for row in rows if any(_is_data(row.cells, n) for n in tree_columns)]
    above = [row for row in rows if not data or row.line < data[0].line]
    named = [row for row in above if folded(tree_name) in map(folded, row.cells)]
    candidates = named or [row for row in above if len(row.cells) > min(tree_columns, default=0)]
    if not candidates:
        width = max((len(row.cells) for row in rows), default=0)
        return (len(trees), False, width), Layout(separator, [], width, 1, tree_columns, False)
    header = max(candidates, key=lambda row: len(row.cells))
    width = len(header.cells)
    doubtful = not named and sum(len(row.cells) == width for row in candidates) > 1
    layout = Layout(separator, header.cells, width, header.line + 1, tree_columns, doubtful)
    return (len(trees), bool(named), width), layout


def _is_data(cells: list[str], tree_column: int) -> bool:
    """Whether the cell was meant as a tree, even a broken one or a lone sugar."""
    cell = cells[tree_column] if tree_column < len(cells) else ""
    meant = cell.startswith(("(", "{")) or "$)" in cell or cell.lower() in SPELLINGS
    return meant or bool(LINKAGE.search(cell)) or is_tree(cell)
