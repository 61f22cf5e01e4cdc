"""Workbooks and Parquet files give what the same table gives as CSV."""

import io
import json
import zipfile

import openpyxl
import pyarrow
import pytest
from pyarrow import parquet

from ktesn.io import FormatError, parse, read
from ktesn.io.readers import binary, workbook_trial

ROWS = [["id", "Parse", "target"], [7, "(a b)", 0.5], [8, "(c d)", 2]]


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return io.BytesIO(file.getvalue())


def parquet_of(records):
    parquet.write_table(
        pyarrow.Table.from_struct_array(pyarrow.array(records)), file := io.BytesIO()
    )
    return io.BytesIO(file.getvalue())


@pytest.mark.parametrize(
    "make",
    [
        lambda: workbook(notes=[["Made in March"]], data=[["Screen"], [], *ROWS[:2], [], ROWS[2]]),
        lambda: parquet_of([dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]),
    ],
)
def test_a_binary_table_is_a_table(make):
    forest = read(make())
    assert forest == parse("(a b)(c d)")
    assert (forest.names.tolist(), forest.targets.tolist()) == (["7", "8"], [0.5, 2])
    with pytest.raises(FormatError, match="cannot read this"):
        content = make().getvalue()
        read(io.BytesIO(content[:-60] + b"\xff" * 56 + content[-4:]))


def test_one_of_several_sheets_must_be_named():
    sheets = {"a": ROWS, "b": [*ROWS, [9, "(e f)", "#DIV/0!"]]}
    with pytest.raises(ValueError, match=r"several sheets.*sheet=.*'a', 'b'"):
        read(workbook(**sheets))
    assert len(read(workbook(**sheets), sheet="a")) == 2
    with pytest.raises(FormatError, match=":4: in '9', the target is missing"):
        read(workbook(**sheets), sheet=2)
    with pytest.raises(ValueError, match="no such sheet"):
        read(workbook(**sheets), sheet="c")


def test_a_stray_cell_cannot_exhaust_the_memory():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    book.save(file := io.BytesIO())
    with pytest.raises(FormatError, match=r"passes the limit of 1,\d+,\d+ cells"):
        read(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize(
    "records",
    [
        [{"target": "1", "tree": {"a": 1.5, "b": ["x"]}}, {"target": "2", "tree": {"c": True}}],
        [{"target": 1, "tree": [1, 2]}],
        [{"label": "a", "n": 1, "target": 0, "children": [{"label": "b"}]}],
    ],
)
def test_a_nested_column_is_a_tree_as_json_is(records):
    forest, expected = read(parquet_of(records)), parse("\n".join(map(json.dumps, records)))
    assert (forest, forest.targets.tolist()) == (expected, expected.targets.tolist())


def test_a_nested_column_may_be_named():
    file = parquet_of([{"user": {"age": 1}, "items": [1], "target": 0}])
    assert read(file, tree_column="user") == parse('{"age": 1}')


def edited(file, part, old, new):
    with zipfile.ZipFile(file) as source, zipfile.ZipFile(copy := io.BytesIO(), "w", 8) as target:
        for name in source.namelist():
            text = source.read(name).decode()
            assert part not in name or old in text
            target.writestr(name, text.replace(old, new) if part in name else text)
    return io.BytesIO(copy.getvalue())


def ods(**sheets):
    """Each sheet is rows of cells, where a row or cell that starts with "<" is XML as it stands."""

    def cell(text):
        own = f'<table:table-cell office:value-type="string"><text:p>{text}</text:p>'
        return text if text[0] == "<" else own + "</table:table-cell>"

    def row(cells):
        own = f"<table:table-row>{''.join(map(cell, cells))}</table:table-row>"
        return cells if isinstance(cells, str) else own

    tables = "".join(
        f'<table:table table:name="{name}">{"".join(map(row, rows))}</table:table>'
        for name, rows in sheets.items()
    )
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f"<office:spreadsheet>{tables}</office:spreadsheet>")
    return io.BytesIO(file.getvalue())


TABLE = [["tree", "target"], ["(a b)", "x"]]
EMPTY_ROWS = (
    '<table:table-row table:number-rows-repeated="1000000"><table:table-cell/></table:table-row>'
)
EMPTY_CELLS = '<table:table-cell table:number-columns-repeated="16000"/>'
FAR = [EMPTY_ROWS, [EMPTY_CELLS, "x"]]


def with_far_cell(place, **sheets):
    book = openpyxl.load_workbook(workbook(**sheets))
    book[list(sheets)[-1]][place] = "x"
    book.save(file := io.BytesIO())
    return io.BytesIO(file.getvalue())


def with_shared_string(n_cells):
    cells = '<row><c t="s"><v>0</v></c></row>' * n_cells
    file = edited(workbook(a=[["x"]]), "sheet2", "</sheetData>", cells + "</sheetData>")
    with zipfile.ZipFile(file) as source, zipfile.ZipFile(copy := io.BytesIO(), "w", 8) as target:
        for name in set(source.namelist()) - {"xl/sharedStrings.xml"}:
            target.writestr(name, source.read(name))
        target.writestr("xl/sharedStrings.xml", f"<sst><si><t>{'a' * 10**6}</t></si></sst>")
    return io.BytesIO(copy.getvalue())


@pytest.mark.parametrize(
    "make",
    [
        lambda: ods(a=TABLE + FAR),
        lambda: ods(a=[*TABLE, ['x<text:s text:c="2000000000"/>']]),
        lambda: with_far_cell("AN1048576", a=TABLE),
        lambda: edited(with_far_cell("XFD1048576", a=TABLE), "sheet2", 'r="XFD', 'r = "xfd'),
        lambda: with_shared_string(10_000),
    ],
)
def test_a_small_workbook_cannot_fill_the_memory(make):
    with pytest.raises(FormatError, match="passes the limit of"):
        read(make())


@pytest.mark.parametrize(
    "make",
    [
        lambda other: ods(a=[*TABLE, EMPTY_ROWS, [EMPTY_CELLS]], b=other + FAR),
        lambda other: with_far_cell("XFD1048576", a=TABLE, b=other),
    ],
)
def test_a_far_cell_on_another_sheet_is_passed_over(make):
    assert read(make([["notes"]])) == read(make(TABLE), sheet="a") == parse("(a b)")
    with pytest.raises(ValueError, match="trees on several sheets"):
        read(make(TABLE))


def test_a_sheets_name_wins_over_a_place():
    sheets = {"x": TABLE, "1": [["tree"], ["(c d)"]]}  # after the empty one that openpyxl adds
    assert read(workbook(**sheets), sheet="1") == parse("(c d)")
    assert read(workbook(**sheets), sheet=1) == parse("(a b)")


@pytest.mark.parametrize(
    ("cells", "targets"),
    [
        (["3.10", "3.9"], ["3.10", "3.9"]),
        (["3.10", 3.9], ["3.10", "3.9"]),
        (["3.1", "4"], [3.1, 4]),
        (["0,5", "2"], [0.5, 2]),
    ],
)
def test_a_cell_keeps_its_type(cells, targets):
    rows = [TABLE[0], *(["(a b)", cell] for cell in cells)]
    assert read(workbook(a=rows)).targets.tolist() == targets


def test_targets_that_are_formulas_need_their_values():
    rows = [TABLE[0], ["(a b)", "=1+1"], ["(a c)", "=1+1"]]

    def with_value(value):
        file = workbook(a=rows)
        empty = "<v />" if b"<v />" in zipfile.ZipFile(file).read(SHEET) else "<v></v>"
        return edited(file, SHEET, empty, f"<v>{value}</v>")

    formula = '<table:table-cell table:formula="of:=1+1"/>'
    for file in (workbook(a=rows), with_value(0), ods(a=[TABLE[0], ["(a b)", formula]])):
        with pytest.raises(FormatError, match="targets are formulas"):
            read(file)
    assert read(with_value(2)).targets.tolist() == [2, 2]


SHEET = "xl/worksheets/sheet2.xml"


def test_excels_escapes_are_decoded():
    forest = read(workbook(a=[["tree"], ["(a_x000D_\nb)"]]))
    assert forest == parse("(a b)")


def test_excels_lock_file_is_passed_over(tmp_path):
    (tmp_path / "book.xlsx").write_bytes(workbook(a=TABLE).getvalue())
    (tmp_path / "~$book.xlsx").write_bytes(b"\5owner")
    assert len(read(tmp_path)) == 1


def test_a_binary_workbook_is_tried_in_another_process(monkeypatch):
    damaged = b"\xd0\xcf\x11\xe0" + "Workbook".encode("utf-16-le")
    with pytest.raises(FormatError, match="cannot read this workbook"):
        read(io.BytesIO(damaged))
    monkeypatch.setattr(binary, "FREE_BYTES", 2**23)
    for trial in ("import time; x = b'x' * 2**26; time.sleep(60)", "import os; os._exit(134)"):
        monkeypatch.setattr(workbook_trial, "TRIAL", trial)
        with pytest.raises(FormatError, match="its sheets pass the limit"):
            read(io.BytesIO(damaged))
