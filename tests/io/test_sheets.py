"""Workbooks and Parquet files give what the same table gives as CSV."""

import io
import json
from datetime import date
from decimal import Decimal

import openpyxl
import pyarrow
import pytest
from pyarrow import parquet

from ktesn.io import FormatError, parse, read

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
    with pytest.raises(FormatError, match="passes the limit of 1,\\d+,\\d+ cells"):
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


def test_the_types_of_parquet():
    columns = {
        "tree": [{"day": date(2020, 1, 2), "price": Decimal("1.50"), "code": b"x", "gap": None}],
        "target": pyarrow.array(["1"]).dictionary_encode(),
        "never": pyarrow.array([2**60], pyarrow.timestamp("us")),
    }
    parquet.write_table(pyarrow.table(columns), file := io.BytesIO())
    forest = read(io.BytesIO(file.getvalue()))
    assert forest == parse('{"day": "2020-01-02", "price": 1.5, "code": "x"}')
    assert forest.targets.tolist() == ["1"]


def test_a_nested_column_may_be_named():
    file = parquet_of([{"user": {"age": 1}, "items": [1], "target": 0}])
    assert read(file, tree_column="user") == parse('{"age": 1}')
