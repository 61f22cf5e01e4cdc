"""Workbooks: the one sheet that holds trees is a table."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from ktesn._utils.extras import require
from ktesn.io import table
from ktesn.io.errors import FormatError, listing
from ktesn.io.layout import ROWS_PROBED, Hints, Layout, layout_of
from ktesn.io.notations import is_tree
from ktesn.io.options import Reading
from ktesn.io.readers.binary import Size, binary_file, library_errors, text_of
from ktesn.io.readers.workbook_trial import check_by_trial
from ktesn.io.readers.workbook_xml import Survey, is_xml, survey
from ktesn.io.request import Request
from ktesn.io.rows import Row, without_empty_end
from ktesn.io.source import Source
from ktesn.io.table import Places, Table

WHAT = "workbook"
COPIES_IN_MEMORY = 3  # the file, its sheets, and the copy of one that the library hands out
ZERO_AT_THE_END = re.compile(r"\d+\.\d*0")  # as a number, 3.10 would be 3.1

Grid = list[list[Any]]


@dataclass
class Worksheet(Table):
    sheet: str | None = None


def is_shown_by(content: bytes) -> bool:
    if content.startswith(b"PK\3\4"):
        return b"xl/workbook." in content or b"opendocument.spreadsheet" in content[:200]
    return content[:4] == b"\xd0\xcf\x11\xe0" and b"W\0o\0r\0k\0b\0" in content


def load(source: Source, request: Request) -> Worksheet:
    book, hints = _Book(source, request.option("sheet")), Hints.of(request)
    chosen = _named_sheet(book.names, request.option("sheet"))
    if "sheet" in request.given and chosen is None:
        raise _choice(source, "has no such sheet", book.names)
    names = book.names if chosen is None else [chosen]
    layouts = {
        name: layout_of(book.first_rows(name), "", hints) for name in names if book.fits(name)
    }
    found = [name for name, layout in layouts.items() if layout.n_trees]
    found += [name for name in names if name not in layouts and book.shows_trees(name)]
    if len(found) > 1:
        raise _choice(source, "has trees on several sheets", found)
    found += [name for name, layout in layouts.items() if layout.names(hints.tree_name)]
    found += [name for name in names if name not in layouts or layouts[name].width]
    if not found:
        return Worksheet(source.name, layout_of([], "", Hints()), lambda *_: [])
    book.check_size(name := found[0])
    types: dict[int | None, str] = {}

    def rows(tree_places: Sequence[int], others: Places) -> list[Row]:
        body = _body(book.grid(name), layouts[name])
        if (target := others[0]) is not None:
            cells = [row[target] for _, row in body if target < len(row)]
            book.check_formulas(name, target, cells)
            types.update({target: "text"} if _are_texts(cells) else {})
        return _used_cells(body, [*tree_places, *(place for place in others if place is not None)])

    return Worksheet(source.name, layouts[name], rows, types, sheet=name)


def settle(sheet: Worksheet, request: Request) -> Reading:
    return replace(table.settle(sheet, request), sheet=sheet.sheet)


def _named_sheet(names: list[str], sheet: str | int | None) -> str | None:
    """A name wins over a place. The command gives both as strings."""
    if isinstance(sheet, str) and sheet in names:
        return sheet
    places = {str(place): name for place, name in enumerate(names)}
    return places.get(str(sheet), str(sheet) if str(sheet) in names else None)


def _choice(source: Source, problem: str, names: list[str]) -> ValueError:
    return ValueError(f"{source.name} {problem}; choose with sheet= among {listing(names)}")


class _Book:
    """A workbook whose sheets are laid out only once they are known to fit in memory."""

    def __init__(self, source: Source, wanted: str | int | None) -> None:
        calamine = require("python_calamine", "excel")
        file = binary_file(source)
        self._limit, self._used = Size.limit_for(len(source.content)), Size()
        self._sheets: dict[str, Any] = {}
        self._refused: dict[str, Size] = {}  # what each would have brought the total to
        with library_errors(WHAT):
            if is_xml(file):
                self._survey = survey(file, self._limit, wanted if type(wanted) is str else None)
            else:
                check_by_trial(file.getvalue(), COPIES_IN_MEMORY * self._limit.n_bytes)
                self._survey = Survey({}, False, binary_file(source))
            self._book = calamine.CalamineWorkbook.from_filelike(self._survey.file)
            kind = calamine.SheetTypeEnum.WorkSheet
            self.names = [sheet.name for sheet in self._book.sheets_metadata if sheet.typ == kind]

    def _size(self, name: str) -> Size:
        if self._survey.sheets:
            return self._survey.sheets[name].size
        last_row, last_column = self._sheet(name).end or (-1, -1)  # of a binary file
        return Size((last_row + 1) * (last_column + 1))

    def fits(self, name: str) -> bool:
        """Whether it does so beside those that were asked about before."""
        with library_errors(WHAT):
            total = self._used.plus(self._size(name))
        if total.fits(self._limit):
            self._used = total
        else:
            self._refused[name] = total
        return total.fits(self._limit)

    def check_size(self, name: str) -> None:
        self._refused.get(name, Size()).check(self._limit, f"the sheet {name!r}")

    def shows_trees(self, name: str) -> bool:
        """For a sheet that does not fit."""
        if self._survey.sheets:
            return any(map(is_tree, self._survey.sheets[name].texts()))
        return any(is_tree(cell) for row in self.first_rows(name) for cell in row.cells)

    def _sheet(self, name: str) -> Any:
        if name not in self._sheets:
            self._sheets[name] = self._book.get_sheet_by_name(name)
        return self._sheets[name]

    def grid(self, name: str, n_rows: int | None = None) -> Grid:
        with library_errors(WHAT):
            return list(self._sheet(name).to_python(skip_empty_area=False, nrows=n_rows))

    def first_rows(self, name: str) -> list[Row]:
        with library_errors(WHAT):
            first_row, _ = self._sheet(name).start or (0, 0)
        lines = _filled(self.grid(name, first_row + 20 * ROWS_PROBED))
        rows = (Row(n, without_empty_end(list(map(text_of, row))), "", True) for n, row in lines)
        return list(islice((row for row in rows if row.cells), ROWS_PROBED))

    def check_formulas(self, name: str, column: int, cells: list[Any]) -> None:
        sheet, is_to_be_computed = self._survey.sheets.get(name), self._survey.is_to_be_computed
        are_zeros = is_to_be_computed and all(cell == 0 for cell in cells)
        is_doubtful = are_zeros or "" in cells or not cells
        if sheet and is_doubtful and sheet.has_formulas_without_values(column, are_zeros):
            raise FormatError(
                "the targets are formulas whose values are not stored; "
                "open the workbook in a spreadsheet program, and save it"
            )


def _filled(grid: Grid) -> Iterator[tuple[int, list[Any]]]:
    return ((line, row) for line, row in enumerate(grid, 1) if row.count("") < len(row))


def _body(grid: Grid, layout: Layout) -> list[tuple[int, list[Any]]]:
    """The rows below the header, without its repeats and without notes beside the table."""
    header = grid[layout.first_line - 2][: layout.width] if layout.header else None
    rows = enumerate(grid[layout.first_line - 1 :], layout.first_line)
    cut = ((line, row[: layout.width]) for line, row in rows)
    return [(line, row) for line, row in cut if row != header and any(map(text_of, row))]


def _used_cells(body: list[tuple[int, list[Any]]], places: list[int]) -> list[Row]:
    columns = [[""] * len(body)] * (max(places) + 1)
    for place in places:
        columns[place] = [text_of(row[place]) for _, row in body]
    rows = zip(body, zip(*columns, strict=True), strict=True)
    return [Row(line, list(cells), "", True) for (line, _), cells in rows]


def _are_texts(cells: list[Any]) -> bool:
    """Spreadsheets often hold numbers as text, so only one that would change as a number counts."""
    return any(type(cell) is str and ZERO_AT_THE_END.fullmatch(cell.strip()) for cell in cells)
