"""Writing then reading is the identity, and damaged input never does worse than a ValueError."""

import csv
import io
import json
import random
import warnings
from contextlib import suppress

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from samples import SAMPLES

from ktesn.io import as_forest, from_parents, parse, read
from ktesn.io.writing import WRITERS, written
from ktesn.trees import Forest

PUNCTUATION = [
    *"()[]{},;:|\\'\"#$<> \t\n\r\0\ufeff\u00a0\ud800",
    "|BT|",
    "|ET|",
    "\\u{41}",
    "(b1-4)",
]
labels = st.lists(st.sampled_from(PUNCTUATION) | st.characters(), max_size=3).map("".join)


@st.composite
def forests(draw):
    texts = draw(st.lists(labels, min_size=1, max_size=8))
    return from_parents([draw(st.integers(-1, node - 1)) for node in range(len(texts))], texts)


@given(forests())
@example(from_parents([-1, -1], ["a,b", ","]))
@example(from_parents([-1, 0], ["a,", "b"]))
@example(from_parents([-1, 0], ["|BT|", ";"]))
def test_brackets_read_back_without_naming_the_format(forest):
    assert parse(forest.to_brackets()) == forest
    assert read(io.BytesIO(forest.to_brackets().encode())) == forest
    assert as_forest([str(tree) for tree in forest]) == forest


@pytest.mark.parametrize("format", WRITERS)
@given(forest=forests())
def test_every_writer_reads_back(format, forest):
    unwritable = any(set(label) & set("\n\r\0") or "\ud800" in label for label in forest.symbols)
    if unwritable and format in ("curly", "newick"):
        with pytest.raises(ValueError, match="cannot hold the label"):
            written(forest, format)
    else:
        assert read(io.BytesIO(written(forest, format).encode()), format) == forest


@pytest.mark.parametrize("format", ["csv", "json", "jsonl", "newick", "tsv"])
@pytest.mark.parametrize(
    "targets", [[-1, 1], [0.5, 1e-9], ["=A1", "'@b"], ["01", "1"], ["c", "c "]]
)
def test_targets_are_kept(format, targets):
    forest = Forest(["a"], [0, 0], [0, 0], targets=targets)
    assert parse(written(forest, format), format).targets.tolist() == targets


@pytest.mark.parametrize("format", ["json", "jsonl", "newick"])
@given(forest=forests(), data=st.data())
def test_measurements_are_kept(format, forest, data):
    forest = forest.relabel(lambda label: "9" * (len(label) % 2))
    names = st.sampled_from(["length", "support", "id", "label", "name", "measurements"]) | labels
    values = st.lists(st.floats(), min_size=len(forest.labels), max_size=len(forest.labels))
    forest = forest.with_measurements(data.draw(st.dictionaries(names, values, max_size=3)))
    forest = forest.with_targets([0.5] * len(forest))
    assert parse(written(forest, format), format) == forest


def test_vectors_are_kept():
    forest = parse("1 |BT| (a) |ET| 2:0.1 |EV|\n-1 |BT| (b) |ET|")
    assert (parse(written(forest, "svmlight-tk")).vectors != forest.vectors).nnz == 0


def test_a_spreadsheet_finds_no_formula():
    forest = Forest(["=a"], [0, 0], [0, 0], names=["=1+1", "\t@x"], targets=["-1", "-1+A1"])
    assert list(csv.reader(io.StringIO(written(forest, "csv"))))[1:] == [
        ["'=1+1", "-1", "(=a)"],
        ["'\t@x", "'-1+A1", "(=a)"],
    ]


documents = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=8,
)


def as_pair(value, key=None):
    if isinstance(value, dict):
        kind, children = "object", [as_pair(value[name], name) for name in sorted(value)]
    elif isinstance(value, list):
        kind, children = "array", [as_pair(item) for item in value]
    else:
        kind = {str: "string", float: "number", bool: "boolean"}.get(type(value), "null")
        children = [(value if kind == "string" else json.dumps(value), [])]
    return kind if key is None else key, children


@given(documents, st.sampled_from([None, 1]), st.booleans())
def test_json_agrees_with_the_json_module(document, indent, ascii_only):
    text = json.dumps(document, indent=indent, ensure_ascii=ascii_only)
    whole = {"records": False, "explicit": False}
    assert parse(text, "json", measurements=False, **whole) == as_forest([as_pair(document)])
    assert parse(f'{{"k": {text}}}') == as_forest({"k": document})


@pytest.mark.parametrize("format", SAMPLES)
def test_mutated_input_gives_a_forest_or_a_value_error(format):
    rng = random.Random(format)
    n_read = 0
    for _ in range(400):
        text = SAMPLES[format][1]
        for _ in range(rng.randint(1, 4)):
            start, other = rng.randrange(len(text) + 1), rng.randrange(len(text) + 1)
            piece = rng.choice(["", rng.choice(PUNCTUATION), text[other : other + 9]])
            text = text[:start] + piece + text[start + rng.randrange(4) :]
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):
            forest = parse(text, rng.choice([format, None]), errors=rng.choice(["raise", "skip"]))
            n_read += len(forest.names) == len(forest) > 0
    assert n_read
