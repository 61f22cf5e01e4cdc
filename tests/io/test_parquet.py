"""Parquet's types, folders and limits."""

import io
import json
from datetime import date, timedelta
from decimal import Decimal

import pyarrow
import pytest
from pyarrow import parquet

from ktesn.io import FormatError, parse, read


def stored(columns, **options):
    parquet.write_table(pyarrow.table(columns), file := io.BytesIO(), **options)
    return io.BytesIO(file.getvalue())


def test_rows_without_a_column_of_trees_are_records():
    columns = {"age": [1, None], "visits": [[2], []], "Y": [0, 1], "__index_level_0__": [5, 9]}
    expected = parse('{"age": 1, "visits": [2]}\n{"age": null, "visits": []}')
    for column in ("Y", "y", 2):
        forest = read(stored(columns), target_column=column)
        assert (forest, forest.targets.tolist()) == (expected, [0, 1])


def test_the_types_of_parquet():
    columns = {
        "tree": [{"day": date(2020, 1, 2), "price": Decimal("1.50"), "code": b"x", "gap": None}],
        "target": pyarrow.array(["1"]).dictionary_encode(),
    }
    forest = read(stored(columns))
    assert forest == parse('{"day": "2020-01-02", "price": 1.5, "code": "x"}')
    assert forest.targets.tolist() == ["1"]
    whole = {"wait": [timedelta(minutes=1)], "tags": pyarrow.array([[(1, "a")]], MAP)}
    assert read(stored(whole)) == parse('{"wait": 60, "tags": {"1": "a"}}')


MAP = pyarrow.map_(pyarrow.int8(), pyarrow.string())


@pytest.mark.parametrize("other", [{"tree": ["(a b)"] * 2}, {"a": [1, 2]}])
def test_long_decimals_keep_their_digits(other):
    ids = [10**18 + 1, 10**18 + 2]
    column = pyarrow.array(map(Decimal, ids), pyarrow.decimal128(22, 2))
    forest = read(stored({"id": column, "target": column} | other))
    assert (forest.names.tolist(), forest.targets.tolist()) == (list(map(str, ids)), ids)


def test_unused_columns_are_not_decoded():
    columns = {
        "never": pyarrow.array([[2**60]], pyarrow.list_(pyarrow.timestamp("us"))),
        "zone": pyarrow.array([0], pyarrow.timestamp("s", "No/Where")),
        "long": pyarrow.array([2**62], pyarrow.duration("s")),
        "twice": pyarrow.array([[(1, "a"), (1, "b")]], MAP),
        "remark": ["see (a)"],
        "parse": ["(a b)"],
    }
    assert read(stored(columns)) == parse("(a b)")


@pytest.mark.parametrize("trees", [{"tree": ["(a b)", "(a c)", "(a d)"]}, {"age": [1, 2, 3]}])
@pytest.mark.parametrize("targets", [[0, 1, 1], ["a b", "c/d", "c/d"]])
def test_a_partitioned_folder(tmp_path, trees, targets):
    table = pyarrow.table(trees | {"target": targets})
    parquet.write_to_dataset(table, tmp_path, partition_cols=["target"])
    for folder in ("_temporary/0", "_delta_log"):
        (tmp_path / folder).mkdir(parents=True)
        parquet.write_table(table, tmp_path / folder / "part.parquet")
    for name in ("_SUCCESS", "_committed_12", "_metadata", "_notes"):
        (tmp_path / name).write_text('{"added": []}')
    forest = read(tmp_path)
    assert forest == parse("\n".join(map(json.dumps, table.to_pylist())))
    assert forest.targets.tolist() == targets


def test_a_damaged_file_of_a_folder_can_be_skipped(tmp_path):
    (tmp_path / "0.parquet").write_bytes(b"PAR1")
    (tmp_path / "000001_0").write_bytes(stored({"tree": ["(a b)"]}).getvalue())
    with pytest.warns(UserWarning, match="cannot read this Parquet file"):
        assert len(read(tmp_path, errors="skip")) == 1


def repeated(value, n_rows):
    indices = pyarrow.repeat(pyarrow.scalar(0, pyarrow.int32()), n_rows)
    return pyarrow.DictionaryArray.from_arrays(indices, [value])


LONG = "(a " + "b" * 100_000 + ")"
DELTA = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}


@pytest.mark.parametrize(
    "make",
    [
        lambda: stored({"tree": repeated(LONG, 30_000)}, store_schema=False),
        lambda: stored({"a": repeated(LONG, 30_000)}),
        lambda: stored({"a": pyarrow.ListArray.from_arrays([0, 30_000], repeated(LONG, 30_000))}),
        lambda: stored({"tree": [LONG] * 1000}, compression="zstd", **DELTA),
        lambda: stored({"tree": repeated("(a b)", 3_000_000)}),
        lambda: stored(
            {"a": pyarrow.ListArray.from_arrays([0, 3_000_000], repeated(1, 3_000_000))}
        ),
    ],
)
def test_a_small_file_cannot_fill_the_memory(make):
    with pytest.raises(FormatError, match="passes the limit of"):
        read(make())


@pytest.mark.parametrize("options", [{}, DELTA])
@pytest.mark.parametrize("kind", [pyarrow.string(), pyarrow.large_string(), pyarrow.binary()])
def test_strings_within_the_limit_are_read(kind, options):
    assert len(read(stored({"s": pyarrow.array(["(a b)"] * 99, kind)}, **options))) == 99
