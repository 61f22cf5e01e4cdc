"""Splitting a table's text into rows and cells.

The csv module will not do. Its limit on a cell is shared by the whole process, and it does not
say which cells were quoted, whose spaces must stay.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(slots=True)
class Row:
    line: int
    cells: list[str]  # without the empty ones at the end
    text: str
    sound: bool  # whether its quoted cells end properly


def rows_of(text: str, separator: str, quoting: bool = True) -> Iterator[Row]:
    """The rows that are not empty."""
    mark = re.escape(separator)
    cell = re.compile(rf' *+(?:"((?:[^"]++|"")*+)" *+|(?!")([^{mark}\n]*+))({mark}|\n|\Z)')
    start, line = 0, 1
    while start < len(text):
        end, sound, n_lines = _line_end(text, start), True, 1
        if '"' in (own := text[start:end]) and quoting:
            cells, end, sound = _quoted_row(text, start, cell)
            n_lines = (own := text[start:end]).count("\n")
        else:
            cells = list(map(str.strip, own.split(separator)))
        if without_empty_end(cells) or not sound:
            yield Row(line, cells, own, sound)
        start, line = end, line + n_lines


def without_empty_end(cells: list[str]) -> list[str]:
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def _line_end(text: str, start: int) -> int:
    return text.find("\n", start) + 1 or len(text)


def _quoted_row(text: str, start: int, cell: re.Pattern[str]) -> tuple[list[str], int, bool]:
    cells = []
    while match := cell.match(text, start):
        quoted, bare, after = match.groups()
        cells.append(bare.strip() if quoted is None else quoted.replace('""', '"'))
        start = match.end()
        if after in ("\n", ""):
            return cells, start, True
    return [], _line_end(text, start), False
