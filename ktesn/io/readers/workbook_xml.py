"""A look into a workbook's XML, for what the library that reads it does not tell.

That library lays out every cell up to the furthest, copies a shared string into each cell that
uses it, and ends the process if it cannot. So each sheet is measured before it is handed over.
"""

import html
import io
import re
import zipfile
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from ktesn.io.readers.binary import Size

TEXTS_SAMPLED = 500
TEXT = re.compile(rb"<(?:text:p|(?:[\w.-]++:)?t)(?:\s[^>]*+)?>([^<]*+)")
ATTRIBUTE = re.compile(rb"""([\w.-]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)')""")

_XLSX = rb"<(?:[\w.-]++:)?"
# A cell that is not empty, by its column and row; a shared string's cell, by that string's number.
XLSX_CELL = re.compile(rb"""r(?<=\sr)\s*+=\s*+["']([A-Za-z]++)(\d++)["'][^>]*+(?<!/)>""")
XLSX_SHARED = re.compile(
    rb"""t\s*=\s*["']s["'][^>]*+>\s*+(?:<[^>]*+>[^<]*+){0,2}?<[\w:]*v(?:\s[^>]*+)?>\s*(\d+)"""
)
XLSX_UNNUMBERED = re.compile(rb'c(?<=[<:]c)(?! r=")(?=[\s/>])(?![^>]*?\sr\s*=)')
XLSX_ROW = re.compile(_XLSX + rb"row(?=[\s/>])")
XLSX_ROW_NUMBER = re.compile(rb"""[^>]*?\sr\s*=\s*["'](\d++)""")
XLSX_STRING = re.compile(_XLSX + rb"si(?=[\s/>])")

ODS_TABLE = re.compile(rb"<table:table[\s>]")
ODS_ROW = re.compile(rb"<table:table-row(?=[\s/>])")
ODS_CELL = re.compile(rb"<table:(?:covered-)?table-cell(?=[\s/>])")
ODS_ROWS = re.compile(rb"""[^>]*?number-rows-repeated\s*=\s*["']([^"']*+)""")
ODS_COLUMNS = re.compile(rb"""[^>]*?number-columns-repeated\s*=\s*["']([^"']*+)""")
ODS_SPACES = re.compile(rb"""text:c\s*=\s*["']([^"']*+)""")
ODS_VALUE = re.compile(rb"office:[\w-]*value")


class Sheet(NamedTuple):
    size: Size
    xml: bytes
    strings: list[bytes]  # those that the sheets of an .xlsx file share

    def texts(self) -> list[str]:
        """Those of its first cells, for a sheet that is too large to be read."""
        numbers = {int(cell[1]) for cell in islice(XLSX_SHARED.finditer(self.xml), TEXTS_SAMPLED)}
        parts = [self.xml, *(self.strings[n] for n in numbers if n < len(self.strings))]
        found = (islice(TEXT.finditer(part), TEXTS_SAMPLED) for part in parts)
        return [_text(text[1]) for texts in found for text in texts]

    def has_formulas_without_values(self, column: int, is_to_be_computed: bool) -> bool:
        """A program that cannot compute a formula leaves its value out, or writes 0."""
        if self.xml.startswith(b"<table:table"):
            cells = (cell for row in ODS_ROW.split(self.xml)[1:] for cell in _ods_cells(row))
            return any(
                start <= column < end and b"table:formula" in cell and not ODS_VALUE.search(cell)
                for start, end, cell in cells
            )
        value = rb"(?!0<)[^<]" if is_to_be_computed else rb"[^<]"
        formula = re.compile(
            rb"""\s*<[\w:]*f\b(?:[^>]*/>|[^>]*>[^<]*<[^>]*>)\s*+(?!<[\w:]*v>%s)""" % value
        )
        return any(
            _column_number(cell[1]) == column + 1 and formula.match(self.xml, cell.end())
            for cell in XLSX_CELL.finditer(self.xml)
        )


class Survey(NamedTuple):
    sheets: dict[str, Sheet]
    is_to_be_computed: bool  # whether its writer asks for all formulas to be computed on opening
    file: io.BytesIO  # to hand to the library


def is_xml(file: io.BytesIO) -> bool:
    """Whether it is an .xlsx or .ods file, and no binary workbook."""
    if file.getvalue()[:2] != b"PK":
        return False
    return not {"xl/workbook.xml", "content.xml"}.isdisjoint(zipfile.ZipFile(file).namelist())


def survey(file: io.BytesIO, limit: Size, wanted: str | None) -> Survey:
    """Measure the sheets of an .xlsx or .ods file: the wanted one if it is there, or else all."""
    archive = zipfile.ZipFile(file)
    Size(0, sum(member.file_size for member in archive.infolist())).check(limit, "the workbook")
    if "content.xml" in archive.namelist():
        return _survey_ods(archive, file, limit)
    members = {name.lower().replace("\\", "/"): name for name in archive.namelist()}

    def part(path: str) -> bytes:
        return archive.read(members[path.lower()]) if path.lower() in members else b""

    book = part("xl/workbook.xml")
    links = _elements(part("xl/_rels/workbook.xml.rels"), b"Relationship")
    paths = {link.get("Id"): link.get("Target", "").lstrip("/") for link in links}
    listed = {sheet["name"]: paths[sheet["id"]] for sheet in _elements(book, b"sheet")}
    strings = XLSX_STRING.split(part("xl/sharedStrings.xml"))[1:]
    sheets: dict[str, Sheet] = {}
    measured: dict[str, Sheet] = {}  # by their paths, which a damaged file may repeat
    for name, path in listed.items():
        if name == wanted or wanted not in listed:
            if path not in measured:
                measured[path] = _xlsx_sheet(part("xl/" + path.removeprefix("xl/")), strings)
            sheets[name] = measured[path]
    file.seek(0)
    return Survey(sheets, bool(re.search(rb"""fullCalcOnLoad=["'](1|true)""", book)), file)


def _elements(xml: bytes, tag: bytes) -> Iterator[dict[str, str]]:
    """The attributes of each element with this tag."""
    for element in re.findall(_XLSX + tag + rb"""\s((?:[^>"']++|"[^"]*+"|'[^']*+')*+)""", xml):
        yield {key.decode(): _text(a or b) for key, a, b in ATTRIBUTE.findall(element)}


def _text(xml: bytes) -> str:
    return html.unescape(xml.decode("utf-8", "replace"))


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters.upper()[::-1][:9]))


def _xlsx_sheet(xml: bytes, strings: list[bytes]) -> Sheet:
    cells = XLSX_CELL.findall(xml)
    width = max(map(_column_number, {letters for letters, _ in cells}), default=0)
    height = max(map(int, {number for _, number in cells}), default=0)
    if XLSX_UNNUMBERED.search(xml):  # such a cell follows the one before it, and a row likewise
        rows = XLSX_ROW.split(xml)
        width += max(len(XLSX_UNNUMBERED.findall(row)) for row in rows)
        numbers = [int(number[1]) for row in rows if (number := XLSX_ROW_NUMBER.match(row))]
        height = max([height, *numbers]) + len(rows) - len(numbers)
    used = map(int, XLSX_SHARED.findall(xml))
    n_bytes = sum(len(strings[number]) for number in used if number < len(strings))
    return Sheet(Size(width * height, n_bytes), xml, strings)


def _survey_ods(archive: zipfile.ZipFile, file: io.BytesIO, limit: Size) -> Survey:
    """The library reads all its sheets at once, so those past the limit are emptied."""
    content = archive.read("content.xml")
    starts = [table.start() for table in ODS_TABLE.finditer(content)]
    head, *tables = (content[start:end] for start, end in pairwise([0, *starts, len(content)]))
    sheets, kept, total = {}, [head], Size()
    for xml in tables:
        name = next(_elements(xml[: 2**16], b"table"), {}).get("name", "")
        size = _ods_size(xml)
        if not total.plus(size).fits(limit):
            size = total.plus(size)
            kept.append(xml[: xml.index(b">") + 1] + xml[xml.rindex(b"</table:table>") :])
        else:
            total = total.plus(size)
            kept.append(xml)
        sheets[name] = Sheet(size, xml, [])
    if kept[1:] != tables:
        with zipfile.ZipFile(file := io.BytesIO(), "w") as copy:
            for name in archive.namelist():
                copy.writestr(name, b"".join(kept) if name == "content.xml" else archive.read(name))
    file.seek(0)
    return Survey(sheets, False, file)


def _ods_size(xml: bytes) -> Size:
    """Rows and cells may be repeated any number of times, and so may a space."""
    n_rows = height = width = n_bytes = 0
    for row in ODS_ROW.split(xml)[1:]:
        n_repeats = _count(ODS_ROWS.match(row))
        n_rows += n_repeats
        last = max(row.rfind(b"value"), row.rfind(b"table:formula"))
        if last < 0:
            continue
        if b"text:c" not in row and row.find(b"-repeated", 0, row.find(b">", last)) < 0:
            height, width = n_rows, max(width, len(ODS_CELL.findall(row, 0, last)))
            n_bytes += len(row)  # nothing is repeated, as in most rows
            continue
        for start, end, cell in _ods_cells(row):
            if b"value" in cell or b"table:formula" in cell:
                height, width = n_rows, max(width, end)
                n_bytes += n_repeats * (end - start) * _length(cell)
    return Size(width * height, n_bytes)


def _ods_cells(row: bytes) -> Iterator[tuple[int, int, bytes]]:
    """Each cell's first column, the one after its last, and its XML."""
    end = 0
    for cell in ODS_CELL.split(row)[1:]:
        start, end = end, end + (_count(ODS_COLUMNS.match(cell)) if b"-repeated" in cell else 1)
        yield start, end, cell


def _length(cell: bytes) -> int:
    return len(cell) + (sum(map(_count, ODS_SPACES.finditer(cell))) if b"text:c" in cell else 0)


def _count(attribute: re.Match[bytes] | None) -> int:
    return abs(int(_text(attribute[1]))) if attribute else 1
