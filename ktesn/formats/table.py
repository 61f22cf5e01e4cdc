"""CSV and TSV: a tree a row, in any one-line notation."""

import re

from ktesn.formats.collector import Collector
from ktesn.formats.errors import FormatError, excerpt, listing
from ktesn.formats.layout import Layout, body, find_layout, folded
from ktesn.formats.notations import OneLiners
from ktesn.formats.rows import Row
from ktesn.formats.source import Source
from ktesn.formats.targets import MISSING, NUMBER, plain_numbers

FORMULA = re.compile(r"'*\s*[-+=@]")


def defused(cell: str) -> str:
    """With an apostrophe, which reading removes, if a spreadsheet would run it as a formula."""
    return "'" + cell if FORMULA.match(cell) and not NUMBER.fullmatch(cell) else cell


def read(usual_separator: str, source: Source, out: Collector) -> None:
    tree_column, target_column, name_column = (
        out.given.get(f"{part}_column") for part in ("tree", "target", "name")
    )
    tree_name = "tree" if tree_column is None else str(tree_column)
    layout = find_layout(source.text, usual_separator, tree_name)
    if not source.text.strip(' \t\n,;|"'):
        return
    tree_place = _tree_place(source, layout, tree_column)
    target_place = _place(source, layout, "target_column", target_column, ["target"])
    name_place = _place(source, layout, "name_column", name_column, ["name", "id"])
    if target_place == tree_place:
        if target_column is not None:
            raise _choice(source, layout, f"has its trees in {target_column!r}", "target_column")
        target_place = None

    rows = body(source.text, layout, tree_place)
    cells = [_cell(row, target_place) for row in rows]
    targets = plain_numbers(cells, decimal_comma=layout.separator == ";")
    out.expects_targets = target_column is not None or any(cells)
    trees = OneLiners([_cell(row, tree_place).strip() for row in rows], out)
    for row, cell, target in zip(rows, cells, targets, strict=True):
        with out.record(row.line, _cell(row, name_place)):
            _check_cells(row, layout, tree_place)
            if target is None:
                raise FormatError(
                    f"the target {excerpt(cell)} is not a plain number, such as -1234.5"
                )
            if (tree := _cell(row, tree_place).strip()).lower() in MISSING:
                raise FormatError("the tree is missing")
            trees.add(tree)
            out.keep(target=target)


def _check_cells(row: Row, layout: Layout, tree_place: int) -> None:
    if not row.sound:
        raise FormatError("a quoted cell does not end properly")
    if layout.header:
        if len(row.cells) <= layout.width:
            return
        problem = f"the row has {len(row.cells)} cells but the header has {layout.width}"
    elif any(c[:1] == "(" and c.count("(") > c.count(")") for c in row.cells[:tree_place]):
        problem = "a tree is cut into several cells"
    else:
        return
    raise FormatError(f"{problem}; a cell that holds {layout.separator!r} needs double quotes")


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
