"""Tables: a tree a row, or several, in any one-line notation."""

import json
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from ktesn.io.collector import Collector
from ktesn.io.errors import FormatError, excerpt, listing
from ktesn.io.foreign import refuse_foreign
from ktesn.io.layout import Layout, folded
from ktesn.io.notations import adder_of, settle_strings
from ktesn.io.options import COLUMNS, Column, Reading
from ktesn.io.request import Request, with_views
from ktesn.io.rows import Row
from ktesn.io.targets import MISSING, NUMBER, Target, is_missing, plain_numbers

USUAL_NAMES = {"target_column": ["target"], "name_column": ["name", "id"], "group_column": []}
FORMULA = re.compile(r"'*\s*[-+=@]")
LONGEST_GAP = max(map(len, MISSING))

Places = Sequence[int | None]  # of the targets, the names and the groups


@dataclass
class Table:
    """A file's header, and a way to get the rows below it with the cells that are used."""

    file: str
    layout: Layout
    load_rows: Callable[[Sequence[int], Places], list[Row]]  # from the trees' places, and others
    # The columns that are stored as "text", or as "json" where they are nested.
    types: dict[int | None, str] = field(default_factory=dict)
    _rows: list[Row] | None = None

    def rows(self, tree_places: Sequence[int], other_places: Places) -> list[Row]:
        if self._rows is None:
            self._rows = self.load_rows(tree_places, other_places)
        return self._rows


def defused(cell: str) -> str:
    """With an apostrophe, which reading removes, if a spreadsheet would run it as a formula."""
    return "'" + cell if FORMULA.match(cell) and not NUMBER.fullmatch(cell) else cell


def settle(table: Table, request: Request) -> Reading:
    """Find each column, and the notation of those that hold trees."""
    if not table.layout.width:
        return request.settle()
    tree_places = {
        view: _tree_place(table, view, column, request)
        for view, column in request.columns("tree_column").items()
    }
    others = [_other_place(table, option, tree_places.values(), request) for option in COLUMNS]
    rows = table.rows(list(tree_places.values()), others)
    views = {}
    for view, place in tree_places.items():
        texts = (text for row in rows if not _is_gap(text := _cell(row, place).strip()))
        notation = "json" if table.types.get(place) == "json" else None
        column = _column_at(table.layout, place)
        views[view] = settle_strings(texts, request.of_view(view), notation, tree_column=column)
    columns = {
        option: _column_at(table.layout, place)
        for option, place in zip(COLUMNS, others, strict=True)
        if place is not None
    }
    return with_views(views, target_type=request.option("target_type"), **columns)


def read(table: Table, reading: Reading, out: Collector) -> None:
    if not table.layout.width:
        return
    layout = table.layout
    views = [
        (view, _settled_place(layout, own.tree_column), adder_of(own, out))
        for view, own in reading.each_view()
    ]
    tree_places = [place for _, place, _ in views]
    columns = (getattr(reading, option) for option in COLUMNS)
    others = [None if column is None else _settled_place(layout, column) for column in columns]
    target_place, name_place, group_place = others
    rows = table.rows(tree_places, others)
    is_text = "text" in (reading.target_type, table.types.get(target_place))
    targets = _targets(table, rows, target_place, is_text)
    names, groups = _column(rows, name_place), _column(rows, group_place)
    trees = [(view, list(map(str.strip, _column(rows, place))), add) for view, place, add in views]
    width = len(layout.header)
    for index, (row, name, target) in enumerate(zip(rows, names, targets, strict=True)):
        with out.record(row.line, name):
            if not (row.sound and len(row.cells) <= width):
                _check_cells(row, layout, min(tree_places))
            if target is None:
                cell = excerpt(_cell(row, target_place))
                raise FormatError(f"the target {cell} is not a plain number, such as -1234.5")
            for view, texts, add in trees:
                if len(tree := texts[index]) <= LONGEST_GAP and _is_gap(tree):
                    raise FormatError(f"the tree{f' in {view!r}' * bool(view)} is missing")
                if view:
                    out.turn_to(view)
                add(tree)
            group = None if group_place is None else groups[index].strip()
            out.keep(
                target=None if target_place is None else target,
                is_text=is_text,
                group="" if group and is_missing(group) else group,
            )


def name_of(file: str, header: list[str], option: str, column: Column) -> str:
    """The name in a header of a column that an option gives."""
    table = Table(file, Layout("", header, len(header), 1, [], 0, False), lambda *_: [])
    if (place := _place(table, option, column)) is None:
        raise _choice(table, f"has no column {column!r}", option)
    return header[place]


def _targets(
    table: Table, rows: list[Row], place: int | None, is_text: bool
) -> Sequence[Target | None]:
    """Each row's target, or None where it is a number that cannot be read."""
    cells = _column(rows, place)
    if table.types.get(place) == "json":
        return [_several_targets(cell) if cell else "" for cell in cells]
    return cells if is_text else plain_numbers(cells, decimal_comma=table.layout.separator == ";")


def _several_targets(cell: str) -> Target | None:
    values = json.loads(cell)
    if isinstance(values, list) and all(isinstance(value, int | float) for value in values):
        return tuple(str(+value) for value in values)
    return None


def _is_gap(cell: str) -> bool:
    return len(cell) <= LONGEST_GAP and cell.lower() in MISSING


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


def _column(rows: list[Row], place: int | None) -> list[str]:
    if place is None:
        return [""] * len(rows)
    cells = [row.cells[place] if place < len(row.cells) else "" for row in rows]
    return [cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell for cell in cells]


def _cell(row: Row, place: int | None) -> str:
    return _column([row], place)[0]


def _column_at(layout: Layout, place: int) -> Column:
    """A column's name where that tells it from the others, or else its place."""
    name = layout.header[place] if place < len(layout.header) else ""
    return name if name and layout.header.count(name) == 1 else place


def _settled_place(layout: Layout, column: object) -> int:
    return column if isinstance(column, int) else layout.header.index(str(column))


def _place(table: Table, option: str, column: Column | None) -> int | None:
    """The place of a column by its name or number, if it is there."""
    header = table.layout.header
    names = [folded(name) for name in header]
    if isinstance(column, str):
        if header.count(column) == 1:
            return header.index(column)
        if names.count(folded(column)) == 1:
            return names.index(folded(column))
        if folded(column) in names:
            raise _choice(table, f"has {column!r} twice", option, by_name=False)
    return int(str(column)) if str(column) in map(str, range(table.layout.width)) else None


def _other_place(
    table: Table, option: str, tree_places: Collection[int], request: Request
) -> int | None:
    column = request.option(option)
    if option in request.given:
        if (place := _place(table, option, column)) is None:
            raise _choice(table, f"has no column {column!r}", option)
        if place in tree_places and option == "target_column":
            raise _choice(table, f"has its trees in {column!r}", option)
        return place
    names = (str(name) for name in [column, *USUAL_NAMES[option]] if name is not None)
    place = _place(table, option, next(filter(table.layout.names, names), None))
    return None if place in tree_places and option == "target_column" else place


def _tree_place(table: Table, view: str, column: Column | None, request: Request) -> int:
    option, holders = "tree_column", table.layout.tree_columns
    if table.layout.doubtful_header and holders:
        raise ValueError(
            f"{table.file} has several rows that could be its header; "
            "give the name of the trees' column with tree_column="
        )
    if view or option in request.given:
        if (place := _place(table, option, column)) is None:
            raise _choice(table, f"has no column {column!r}", option, holders)
        return place
    usual = (_place(table, option, name) for name in (column, "tree"))
    found = [place for place in usual if place is not None and place in (holders or [place])]
    if not found and not holders:
        for cell in table.layout.sample:
            refuse_foreign(cell)
    if not found and len(holders) != 1:
        problem = "has trees in several columns" if holders else "shows no column of trees"
        raise _choice(table, problem, option, holders)
    return (found or holders)[0]


def _choice(
    table: Table, problem: str, option: str, places: Collection[int] = (), by_name: bool = True
) -> ValueError:
    names = dict(enumerate(table.layout.header)) if by_name else {}
    choices = [names.get(place) or str(place) for place in places or range(table.layout.width)]
    return ValueError(f"{table.file} {problem}; choose with {option}= among {listing(choices)}")
