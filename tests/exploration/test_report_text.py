"""What the report tells of the trees, and what it keeps to itself."""

import base64
import gzip
import json
import re

import pytest

import ktesn

pytest.importorskip("plotly")


def report_of(forest, tmp_path):
    """The page, and the data that it holds."""
    ktesn.explore(forest).save(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    packed = re.search(r"H4sI[A-Za-z0-9+/=]+", page)[0]
    return page, json.loads(gzip.decompress(base64.b64decode(packed)))


def test_it_holds_no_key_that_was_taken_out_and_writes_numbers_in_full(tmp_path):
    numbers = [94103, 0.000123456, 1234567.891, 0.19402745490079312, 1700000000123]
    records = [
        {"gone@undisclosed.example": 1},
        {"bob@undisclosed.example": 2},
        *({"n": n} for n in numbers),
    ]
    forest = ktesn.as_forest(records)[1:].relabel(lambda label: re.sub(".*@.*", "user", label))
    page, data = report_of(forest, tmp_path)
    assert "undisclosed" not in page + json.dumps(data)
    assert data["trees"]["numbers"] == ["2", *map(str, numbers)]


def test_it_holds_no_absolute_path(tmp_path):
    paths = ["/home/bob/x/a.json:1", "/srv/bob/y/a.json:1", "C:\\Users\\bob\\b.json", "id7"]
    forest = ktesn.parse("(a)\n(b)\n(c)\n(d)").replace(names=paths)
    page, data = report_of(forest, tmp_path)
    assert data["names"] == ["x/a.json:1", "y/a.json:1", "b.json", "id7"]
    assert "/bob" not in page
