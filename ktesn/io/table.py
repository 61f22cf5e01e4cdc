"""Tables: a tree a row, or several, in any one-line notation."""

import re
from collections.abc import Callable, Collection, Mapping
from types import MappingProxyType

from ktesn.io.collector import PLAIN, Collector
from ktesn.io.errors import FormatError, excerpt, listing
from ktesn.io.foreign import refuse_foreign
from ktesn.io.layout import Layout, body, find_layout, folded
from ktesn.io.notations import OneLiners
from ktesn.io.options import Column, flag
from ktesn.io.rows import Row
from ktesn.io.source import Source
from ktesn.io.targets import MISSING, NUMBER, is_missing, plain_numbers

USUAL_NAMES = {"target_column": ["target"], "name_column": ["name", "id"], "group_column": []}
FORMULA = re.compile(r"'*\s*[-+=@]")


def defused(cell: str) -> str:
    """With an apostrophe, which reading removes, if a spreadsheet would run it as a formula."""
    return "'" + cell if FORMULA.match(cell) and not NUMBER.fullmatch(cell) else cell


def read(usual_separator: str, source: Source, out: Collector) -> None:
    if source.text.strip(' \t\n,;|"'):
        layout = find_layout(source.text, usual_separator, tree_name(out))
        read_rows(source.name, layout, lambda place: body(source.text, layout, place), out)


def tree_name(out: Collector) -> str:
    """The name by which the header may be known."""
    column = next(iter(out.columns("tree_column").values()))
    return "tree" if column is None else str(column)


def read_rows(
    file: str,
    layout: Layout,
    rows_by: Callable[[int], list[Row]],
    out: Collector,
    types: Mapping[int, str] = MappingProxyType({}),
) -> None:
    """`rows_by` takes the trees' place. A typed column is "text", or "json" if it is nested."""
    columns = out.columns("tree_column")
    places = {
        view: _tree_place(file, layout, view, column, out) for view, column in columns.items()
    }
    out.turn_to(PLAIN)
    target_place, name_place, group_place = (
        _other_place(file, layout, option, places.values(), out) for option in USUAL_NAMES
    )
    rows = rows_by(min(places.values()))
    readers = []
    for view, place in places.items():
        texts = [_cell(row, place).strip() for row in rows]
        notation = "json" if types.get(place) == "json" else None
        readers.append((view, texts, OneLiners(texts, out.turn_to(view), notation)))

    cells = [_cell(row, target_place) for row in rows]
    is_text = target_place in types or out.option("target_type") == "text"
    targets = cells if is_text else plain_numbers(cells, decimal_comma=layout.separator == ";")
    names = [_cell(row, name_place) for row in rows] if name_place is not None else [""] * len(rows)
    for index, (row, name, target) in enumerate(zip(rows, names, targets, strict=True)):
        with out.record(row.line, name):
            if not (row.sound and len(row.cells) <= len(layout.header)):
                _check_cells(row, layout, min(places.values()))
            if target is None:
                raise FormatError(
                    f"the target {excerpt(cells[index])} is not a plain number, such as -1234.5"
                )
            for view, texts, trees in readers:
                if len(tree := texts[index]) < 9 and tree.lower() in MISSING:
                    raise FormatError(f"the tree{f' in {view!r}' * bool(view)} is missing")
                if view:
                    out.turn_to(view)
                trees.add(tree)
            group = None if group_place is None else _cell(row, group_place).strip()
            out.keep(
                target=None if target_place is None else target,
                is_text=is_text,
                group="" if group and is_missing(group) else group,
            )


def _check_cells(row: Row, layout: Layout, tree_place: int) -> None:
    if not row.sound:
        raise FormatError("a quoted cell does not end properly")
    if layout.header:
        problem = f"the row has {len(row.cells)} cells but the header has {layout.width}"
    elif any(c[:1] == "(" and c.count("(") > c.count(")") for c in row.cells[:tree_place]):
        problem = "a tree is cut into several cells"
    else:
        return
    raise FormatError(f"{problem}; a cell that holds {layout.separator!r} needs double quotes")


def _cell(row: Row, place: int | None) -> str:
    if place is None or place >= len(row.cells):
        return ""
    return cell[1:] if (cell := row.cells[place])[:1] == "'" and FORMULA.match(cell) else cell


def _place(file: str, layout: Layout, option: str, column: Column | None) -> int | None:
    """The place of a column by its name or number, if it is there."""
    names = [folded(name) for name in layout.header]
    if isinstance(column, str):
        if layout.header.count(column) == 1:
            return layout.header.index(column)
        if names.count(folded(column)) == 1:
            return names.index(folded(column))
        if folded(column) in names:
            raise _choice(file, layout._replace(header=[]), f"has {column!r} twice", option)
    return int(str(column)) if str(column) in map(str, range(layout.width)) else None


def _other_place(
    file: str, layout: Layout, option: str, tree_places: Collection[int], out: Collector
) -> int | None:
    column = out.option(option)
    if option in out.given:
        if (place := _place(file, layout, option, column)) is None:
            raise _choice(file, layout, f"has no column {column!r}", option)
        if place in tree_places and option == "target_column":
            raise _choice(file, layout, f"has its trees in {column!r}", option)
    else:
        names = (name for name in [column, *USUAL_NAMES[option]] if layout.names(str(name)))
        place = _place(file, layout, option, next(names, None))
        if place is None or (place in tree_places and option == "target_column"):
            return None
    if layout.header:
        out.settle(option, layout.header[place])
    return place


def _tree_place(file: str, layout: Layout, view: str, column: Column | None, out: Collector) -> int:
    option, holders = "tree_column", layout.tree_columns
    if layout.doubtful_header and holders:
        raise ValueError(
            f"{file} has several rows that could be its header; "
            "give the name of the trees' column with tree_column= (--tree-column)"
        )
    if view or option in out.given:
        place = _place(file, layout, option, column)
        if place is None:
            raise _choice(file, layout, f"has no column {column!r}", option, holders)
    else:
        usual = (_place(file, layout, option, name) for name in (column, "tree"))
        found = [place for place in usual if place is not None and place in (holders or [place])]
        if not found and not holders:
            for cell in layout.sample:
                refuse_foreign(cell)
        if not found and len(holders) != 1:
            problem = "has trees in several columns" if holders else "shows no column of trees"
            raise _choice(file, layout, problem, option, holders)
        place = (found or holders)[0]
    out.turn_to(view).settle(option, layout.header[place] if place < len(layout.header) else place)
    return place


def _choice(
    file: str, layout: Layout, problem: str, option: str, places: Collection[int] = ()
) -> ValueError:
    names = [*layout.header, *map(str, range(len(layout.header), max([layout.width, *places]) + 1))]
    choices = listing([names[place] or str(place) for place in places or range(layout.width)])
    return ValueError(f"{file} {problem}; choose with {option}= ({flag(option)}) among {choices}")
