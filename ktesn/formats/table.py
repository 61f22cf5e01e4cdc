"""CSV and TSV: a tree a row, in any one-line notation."""

import re

from ktesn.formats.collector import Collector
from ktesn.formats.errors import FormatError, excerpt, listing
from ktesn.formats.layout import ROWS_PROBED, Layout, Row, find_layout, folded, long_cells, rows_of
from ktesn.formats.notations import OneLiners
from ktesn.formats.source import Source
from ktesn.formats.targets import NUMBER

# A spreadsheet would run such a cell as a formula, so the writer puts an apostrophe before it.
FORMULA = re.compile(r"'*[-+=@]")
MISSING = {"", "?", "-", "na", "n/a", "nan", "inf", "-inf", "null", "none"}
MISSING |= {"#n/a", "#div/0!", "#num!", "#ref!", "#value!"}
# 1,234.5 or (0.25) or 7%, but not a code such as 1.2.3
MARKED_NUMBER = re.compile(r"(?![0-9.]+$)[-+−(]?[$€£]?\d[\d.,．\s']*[%)$€£-]?")


def read(
    usual_separator: str,
    source: Source,
    out: Collector,
    *,
    tree_column: str | int | None = None,
    target_column: str | int | None = None,
    name_column: str | int | None = None,
    notation: str | None = None,
    words: bool = True,
    linkage: str = "label",
) -> None:
    tree_name = "tree" if tree_column is None else str(tree_column)
    layout = find_layout(source.text, usual_separator, tree_name)
    with long_cells():
        rows = [
            row
            for row in rows_of(source.text, layout.separator)
            if row.line >= layout.first_line and (row.fault or row.cells != layout.header)
        ]
    if not (rows or layout.header):
        return
    tree_place = _tree_place(source, layout, tree_column)
    target_place = _place(source, layout, "target_column", target_column, ["target"])
    name_place = _place(source, layout, "name_column", name_column, ["name", "id"])
    targets = _clean_targets([_cell(row, target_place) for row in rows], layout.separator)
    out.expects_targets = target_column is not None or any(targets)

    trees = OneLiners(notation, words=words, linkage=linkage)
    trees.preview(_cell(row, tree_place) for row in rows[:ROWS_PROBED])
    for row, target in zip(rows, targets, strict=True):
        with out.record(row.line, _cell(row, name_place)):
            if row.fault:
                raise FormatError(row.fault)
            if layout.header and len(row.cells) > layout.width:
                raise FormatError(
                    f"the row has {len(row.cells)} cells but the header has {layout.width}; "
                    f"a cell that holds {layout.separator!r} needs double quotes"
                )
            if target is None:
                cell = excerpt(_cell(row, target_place))
                raise FormatError(f"the target {cell} is not a plain number, such as -1234.5")
            if (tree := _cell(row, tree_place)).lower() in MISSING:
                raise FormatError("the tree is missing")
            trees.add(tree, out.nodes)
            out.keep(target=target)


def _cell(row: Row, place: int | None) -> str:
    cell = row.cells[place] if place is not None and place < len(row.cells) else ""
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def _place(
    source: Source, layout: Layout, option: str, column: str | int | None, defaults: list[str]
) -> int | None:
    """The place of the column that was asked for by name or number, or else of a default one."""
    names = [folded(name) for name in layout.header]
    if column is None:
        column = next((name for name in defaults if name in names), None)
        if column is None:
            return None
    if isinstance(column, str):
        if layout.header.count(column) == 1:
            return layout.header.index(column)
        if names.count(folded(column)) == 1:
            return names.index(folded(column))
        if folded(column) in names:
            raise _choice(source, layout._replace(header=[]), f"has {column!r} twice", option)
    if str(column) in map(str, range(layout.width)):
        return int(column)
    raise _choice(source, layout, f"has no column {column!r}", option)


def _tree_place(source: Source, layout: Layout, column: str | int | None) -> int:
    if layout.doubtful_header and layout.tree_columns:
        raise ValueError(
            f"{source.name} has several rows that could be its header; "
            "give the name of the trees' column with tree_column= (--tree-column)"
        )
    place = _place(source, layout, "tree_column", column, ["tree"])
    if place is not None and (column is not None or place in (layout.tree_columns or [place])):
        return place
    if len(layout.tree_columns) == 1:
        return layout.tree_columns[0]
    problem = "has trees in several columns" if layout.tree_columns else "shows no column of trees"
    raise _choice(source, layout, problem, "tree_column")


def _choice(source: Source, layout: Layout, problem: str, option: str) -> ValueError:
    choices = listing(layout.header) or f"the numbers 0 to {max(layout.width - 1, 0)}"
    flag = "--" + option.replace("_", "-")
    return ValueError(f"{source.name} {problem}; choose with {option}= ({flag}) among {choices}")


def _clean_targets(cells: list[str], separator: str) -> list[str | None]:
    """In a column of numbers, NA is missing, and 0,5 is 0.5 if semicolons separate.

    None stands for a number with marks whose meaning depends on the country.
    """
    filled = [cell for cell in cells if cell.lower() not in MISSING]
    numeric = all(NUMBER.fullmatch(cell) or MARKED_NUMBER.fullmatch(cell) for cell in filled)
    point = "," if separator == ";" and any("," in cell for cell in filled) else "."
    has_fractions = any(point in cell for cell in filled)
    if not (filled and numeric and (has_fractions or all(map(NUMBER.fullmatch, filled)))):
        return list(cells)

    def plain(cell: str) -> str | None:
        if cell.lower() in MISSING:
            return ""
        number = cell.replace("−", "-").replace(point, ".")
        return number if NUMBER.fullmatch(number) and (point == "." or "." not in cell) else None

    return [plain(cell) for cell in cells]
