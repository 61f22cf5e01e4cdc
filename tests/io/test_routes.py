"""A record gives one tree by every route, whatever else its batch holds."""

import csv
import io
import json
import random

import numpy as np
import pandas
import pyarrow
import pytest
from pyarrow import parquet

import ktesn
from ktesn.cli import main
from ktesn.io import FormatError, as_forest, parse, read, read_like
from ktesn.persist.legacy import models

AS_BEFORE = {"nulls": True, "numerals": "label", "places": False, "hide_nested": False}


def random_records(seed):
    """Of one schema, as Parquet needs, with keys that are absent or null here and there."""
    rng = random.Random(seed)
    scalars = [
        lambda: rng.randrange(100),
        lambda: rng.randrange(1000) / 8,
        lambda: rng.choice(["a", "b c", "75", "-0.5", "007", "é", ""]),
        lambda: rng.random() < 0.5,
    ]

    def maker(depth):
        kind = "object" if depth == 0 else rng.choice(["scalar", "scalar", "array", "object"])
        if kind == "scalar" or depth == 3:
            return rng.choice(scalars)
        if kind == "array":
            item = maker(depth + 1)
            return lambda: [item() for _ in range(rng.randrange(4))]
        fields = {key: maker(depth + 1) for key in rng.sample(["p", "q", "r", "s", "id"], 3)}
        usual = min(fields.keys() - {"id"})
        return lambda: {
            key: make() if key == usual or rng.random() < 0.8 else None
            for key, make in fields.items()
            if key == usual or rng.random() < 0.8
        }

    make = maker(0)
    return [make() | {"id": f"r{n}", "target": n % 2} for n in range(6)]


def lines_of(records):
    return "\n".join(map(json.dumps, records))


def parquet_of(records):
    table = pyarrow.Table.from_struct_array(pyarrow.array(records))
    parquet.write_table(table, file := io.BytesIO())
    return io.BytesIO(file.getvalue())


def in_cells(records):
    csv.writer(text := io.StringIO()).writerows([["tree"], *([json.dumps(r)] for r in records)])
    return text.getvalue()


ROUTES = {
    "array": lambda records: read(io.StringIO(json.dumps(records, indent=1))),
    "indented": lambda records: parse("\n".join(json.dumps(r, indent=2) for r in records)),
    "dictionaries": as_forest,
    "strings": lambda records: as_forest(list(map(json.dumps, records))),
    "one by one": lambda records: as_forest([as_forest(record)[0] for record in records]),
    "cells": lambda records: parse(in_cells(records), "csv"),
    "under a key": lambda records: parse(lines_of({"tree": r, "target": 0} for r in records)),
    "parquet": lambda records: read(parquet_of(records)),
    "parquet column": lambda records: read(parquet_of([{"tree": record} for record in records])),
}


@pytest.mark.parametrize("seed", range(30))
def test_every_route_gives_the_same_trees(seed, tmp_path):
    records = random_records(seed)
    expected = parse(lines_of(records))
    for name, route in ROUTES.items():
        forest = route(records)
        assert forest == expected, name
        assert read_like(forest, expected.reading) == expected, name
    assert read_like(records, expected.reading) == expected
    parquet.write_table(parquet.read_table(parquet_of(records)), tmp_path / "a.parquet")
    assert main(["convert", str(tmp_path / "a.parquet"), "-o", str(tmp_path / "b.jsonl")]) == 0
    converted = read(tmp_path / "b.jsonl")
    assert converted == expected
    assert converted.names.tolist() == expected.names.tolist()
    assert converted.targets.tolist() == expected.targets.tolist()


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(
    "options", [{"numerals": "number"}, {"numerals": "label", "places": False}]
)
def test_trees_take_the_form_of_the_training_trees(seed, options):
    text = lines_of(random_records(seed))
    trained = parse(text, **options)
    assert read_like(parse(text), trained.reading) == trained


def test_a_numeral_is_its_number_and_a_code_is_not():
    forest = as_forest({"a": "90.5", "b": "007", "c": "1234567890123456789", "d": "1.2.3"})
    assert list(forest.measurements) == ["a"]
    assert forest[0].labels[1:3] == ["a", "90.5"]
    reading = as_forest([{"age": 20}]).reading
    for batch in ([{"age": "75"}], [{"age": "75"}, {"age": 3}], parse('{"age": "75"}')):
        assert read_like(batch, reading)[:1] == as_forest({"age": 75})


def test_quoted_numbers_are_learnt_from_dictionaries():
    x = np.random.default_rng(0).uniform(0, 100, 80).round(1)
    records = [{"x": str(value)} for value in x]
    model = ktesn.AutoRegressor(cv=2, n_jobs=1).fit(records[:60], x[:60])
    assert model.score(records[60:], x[60:]) > 0.95


def test_the_places_in_an_array_count():
    forest = as_forest([{"point": [90, 10]}, {"point": [10, 90]}, {"m": [[1, 2], [3]]}])
    assert forest.measurements.entries("point[0]")[1].tolist() == [90, 10]
    assert forest.measurements.entries("point")[1].tolist() == [90, 10, 10, 90]
    assert [name for name in forest.measurements if "m[" in name] == [
        "m[0][0]",
        "m[0][1]",
        "m[1][0]",
    ]
    assert len(set(forest.groups(ordered=False))) == 3
    assert len(as_forest({"a": list(range(1000))}).measurements) == 101


def test_a_model_of_arrays_takes_a_file_as_one_array(tmp_path, capsys):
    arrays = [[{"n": n}] * (1 + n % 2 * 2) for n in range(8)]
    model = ktesn.TreeSVC().fit(arrays, [0, 1] * 4)
    ktesn.save(model, tmp_path / "model")
    (file := tmp_path / "a.json").write_text(json.dumps(arrays[1]))
    assert main(["predict", str(tmp_path / "model"), str(file)]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 2
    with pytest.raises(ValueError, match="split=False"):
        model.predict(read(file))
    assert model.predict(read(file, split=False)).tolist() == [1]


@pytest.mark.parametrize(
    "id", [{"$oid": "aa01"}, {"$numberLong": "7"}, {"day": 1, "user": "u"}, [1, 2]]
)
def test_an_id_is_hidden_whatever_its_form(id):
    assert as_forest({"_id": id, "a": {"_id": id}}) == as_forest({"a": {"_id": 0}})
    if "day" not in id:  # under "id", such an object may be part of a syntax tree
        assert as_forest({"id": id, "a": 1}) == as_forest({"a": 1})


def test_a_wrapped_id_is_the_name():
    assert parse('{"_id": {"$oid": "aa01"}, "a": 1}').names.tolist() == ["aa01"]


def test_a_named_target_is_hidden_at_every_depth():
    text = '{"y": 1, "meta": {"y": 1}}\n{"y": "b", "meta": {"y": "b"}}'
    forest = parse(text, target_column="y")
    assert forest == parse("(object (meta y))" * 2)
    assert read_like(text.split("\n"), forest.reading) == forest
    assert "y" in parse(text, target_column="y", hide_nested=False).measurements


def test_a_fold_on_the_root_is_no_measurement():
    forest = as_forest({"label": "a", "fold": 3, "children": [{"label": "b", "fold": 2}]})
    assert forest.measurements.entries("fold")[1].tolist() == [2]


def test_the_trees_of_one_file_share_a_group(tmp_path):
    for name in ("a/1.json", "a/2.json", "b/1.json"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text('[{"n": 1}, {"n": 2}]')
    groups = read(tmp_path, targets="folder").group_ids
    # The class b could never be tested if its only file were one group.
    assert np.unique(groups, return_inverse=True)[1].tolist() == [0, 0, 1, 1, 2, 3]
    assert read(tmp_path, targets="folder", split=False).group_ids is None


def test_a_stored_model_reads_records_as_it_did():
    record = {"y": 1, "a": None, "b": "5", "c": [1], "d": {"y": 2}, "id": [7]}
    before = as_forest(record, target_column="y", **AS_BEFORE)
    assert str(before[0]) == "(object (a) (b (5)) (c (number)) (d (y)) (id (number)))"
    assert list(before.measurements) == ["c", "y"]
    stored = {"explicit": False, "target_column": "y", "named": ["target_column"]}
    decoder = models.LegacyDecoder({}, {"version": 3})
    assert read_like(record, decoder.decode("reading", {"of": stored})) == before


def test_several_targets():
    records = [{"a": 1, "target": [1, 2.5]}, {"a": 2, "target": [3, 4]}]
    with_trees = [{"tree": "(a b)"} | record for record in records]
    for forest in (parse(lines_of(records)), *map(read, map(parquet_of, [records, with_trees]))):
        assert forest.targets.tolist() == [[1, 2.5], [3, 4]]
        assert (forest[::-1] + forest).targets[0].tolist() == [3, 4]
    with pytest.raises(FormatError, match="not a list of 2 numbers"):
        read(parquet_of([*with_trees, {"tree": "(a b)", "target": [1]}]))


@pytest.mark.parametrize("other", [{"age": 50}, {"sex": "f"}])
def test_a_field_beside_a_tree_is_never_dropped_silently(other):
    text = json.dumps({"formula": "(a (b c))", "target": 1, "id": 7} | other)
    with pytest.raises(ValueError, match=f"'{min(other)}'.*tree_column='formula'"):
        parse(text)
    assert parse(text, tree_column="formula") == parse("(a (b c))")
    assert min(other) in parse(text, tree_column="")[0].labels


FRAME = pandas.DataFrame({"age": [1, 2], "tags": [["a"], []]})
ROWS = FRAME.to_dict("records")
WRAPPED = {
    "'data'": {"version": 1, "data": ROWS},
    "'patients'": {"count": 2, "next": None, "patients": ROWS},
    "'hits.hits'": {"took": 3, "hits": {"hits": ROWS}},
    "'train'": {"about": "x", "train": [row | {"target": 1} for row in ROWS]},
    "by columns": json.loads(FRAME.to_json()),
    "in their index": json.loads(FRAME.to_json(orient="index")),
    "splits it": json.loads(FRAME.to_json(orient="split")),
    "key 'data'": json.loads(FRAME.to_json(orient="table")),
    "for each column": {"tree": ["(a b)", "(a c)"], "target": [0, 1]},
    "auspice": {"version": "v2", "meta": {}, "tree": {"name": "a", "node_attrs": {}}},
    "notebook": {"cells": [], "metadata": {}, "nbformat": 4},
}


@pytest.mark.parametrize("cause", WRAPPED)
def test_wrapped_records_are_named(cause):
    text = json.dumps(WRAPPED[cause])
    with pytest.raises(FormatError, match=f"{cause}.*split=False"):
        parse(text)
    assert len(parse(text, split=False)) == 1


@pytest.mark.parametrize(
    "document",
    [
        {"age": 3, "orders": ROWS},
        {"target": 1, "data": ROWS},
        {"home": {"x": 1, "y": 2}, "work": {"x": 3, "y": 4}},
        {"nodes": ROWS, "links": [{"source": 0, "target": 1}] * 2},
    ],
)
def test_a_record_that_holds_a_list_is_one_tree(document):
    assert parse(json.dumps(document)) == as_forest(document)


def test_a_bad_one_among_indented_documents():
    text = '{\n "a": 1\n}\n{\n "b": ,\n}\n{\n "c": 1}\n}\n{\n "d": 1\n}'
    for format in (None, "json", "jsonl"):
        with pytest.warns(UserWarning, match="skipped 2"):
            assert parse(text, format, errors="skip") == as_forest([{"a": 1}, {"d": 1}])
