"""CSV and TSV, with whichever separator a spreadsheet chose."""

from collections.abc import Sequence

from ktesn.io.layout import Hints, find_layout
from ktesn.io.notations import meant_as_tree
from ktesn.io.request import Request
from ktesn.io.rows import Row, rows_of
from ktesn.io.source import Source
from ktesn.io.table import Places, Table


def load(usual_separator: str, source: Source, request: Request) -> Table:
    text = source.text if source.text.strip(' \t\n,;|"') else ""
    layout = find_layout(text, usual_separator, Hints.of(request))

    def rows(tree_places: Sequence[int], _: Places) -> list[Row]:
        """Quotes are plain text if, taken as quotes, they would hide some rows."""
        found = layout.body(rows_of(text, layout.separator))
        if '"' in text and any(_hides_rows(r, layout.separator, min(tree_places)) for r in found):
            return layout.body(rows_of(text, layout.separator, quoting=False))
        return found

    return Table(source.name, layout, rows)


def _hides_rows(row: Row, separator: str, tree_place: int) -> bool:
    def is_row(line: str) -> bool:
        cells = line.split(separator)
        return len(cells) > max(tree_place, 1) and meant_as_tree(cells[tree_place].strip())

    first, *others = row.text.rstrip("\n").split("\n")
    return (not row.sound or any(map(is_row, others))) and is_row(first)
