"""Memory follows the size of the input, limits hold both ways, and threads share nothing."""

import ast
import csv
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

from ktesn.io import FormatError, parse
from ktesn.io.readers import html
from ktesn.trees import Forest

N = 20_000


@pytest.mark.parametrize(
    ("format", "text", "bytes_a_character"),
    [
        ("json", "[" * 5 * N, 40),
        ("json", "[" * 2 * N + "]" * 2 * N, 50),
        ("csv", "tree,target\n(a)," + "x" * 1000 + "\n" + "(a),b\n" * N, 120),
        ("inex", "x" * 1000 + ":a($)\n" + "b:a($)\n" * N, 40),
        ("xml", f"<a xmlns='{'u' * 100_000}'>" + "".join(f"<t{n}/>" for n in range(N)), 10),
        ("xml", f"<a xmlns='{'u' * 500}'>" + "".join(f"<t{n}/>" for n in range(N)) + "</a>", 120),
    ],
    ids=lambda value: str(value)[:12],
)
def test_memory_follows_the_input(format, text, bytes_a_character):
    tracemalloc.start()
    try:
        with suppress(FormatError):
            parse(text, format)
        assert tracemalloc.get_traced_memory()[1] < bytes_a_character * len(text)
    finally:
        tracemalloc.stop()


def test_one_long_target_does_not_widen_the_others():
    forest = Forest(["a"], [0] * 100, [0] * 100, targets=["x" * 1000] + ["b"] * 99)
    short = Forest(["a"], [0], [0], targets=["b"])
    assert (forest + short).targets.nbytes == 101 * np.dtype(object).itemsize
    assert short.targets.dtype.kind == "U"


def test_the_limit_on_a_namespace():
    assert len(parse(f"<a xmlns='{'u' * 500}'/>")[0].label) == 503
    with pytest.raises(FormatError, match=r"namespace 'u+\.\.\.' passes the limit of 500"):
        parse(f"<a xmlns='{'u' * 501}'/>")


@pytest.mark.parametrize(
    ("format", "start", "unit", "end", "limit"),
    [
        ("html", "<p", " a{}='b c'", ">", 1000),
        ("html", "", "<body a{}>", "", 1000),
        ("xml", "<!DOCTYPE a [<!ATTLIST a", " b{} CDATA 'x'", ">]><a/>", 200),
    ],
)
def test_the_limits_on_attributes(format, start, unit, end, limit):
    units = list(map(unit.format, range(limit + 1)))
    assert len(parse(start + "".join(units[1:]) + end, format)) == 1
    with pytest.raises(FormatError, match=f"limit of {limit:,} attributes an element"):
        parse(start + "".join(units) + end, format)


def test_html_that_copies_attributes_is_refused():
    with pytest.raises(FormatError, match="unclosed formatting tags"):
        parse("<p><b" + "".join(f" a{n}" for n in range(900)) + ">" + "<p>x" * 2000, "html")


@pytest.mark.parametrize(
    "unit",
    ["<p><b id={}>x</p>", "<li><font color={}>x", "<div><i class='{}'></div>", "<td><p><u {}>x"],
)
def test_html_that_copies_itself_is_refused(unit):
    with pytest.raises(FormatError, match="unclosed formatting tags"):
        parse("".join(map(unit.format, range(4000))), "html")


@pytest.mark.parametrize(
    "unit",
    ['<div title="<">', "<div title='>'>", "<div><!-- </div> -->", "<span><div></span>", "<rt><b>"],
)
def test_html_is_refused_by_its_true_depth(unit, monkeypatch):
    monkeypatch.setattr(html, "MAX_DEPTH", 100)
    with pytest.raises(FormatError, match="passes the limit of 100 HTML tags"):
        parse(unit * 101, "html")


def test_tags_that_need_no_end_tag_cost_no_trial_of_the_depth(monkeypatch):
    monkeypatch.setattr(html, "MAX_DEPTH", 100)
    assert not list(html._doubtful_places("<p>a<br><img src=b>" * 1000))
    with pytest.raises(FormatError, match="passes the limit of 100 HTML tags"):
        parse("<p><object>" * 51, "html")


def test_html_at_the_limit_is_read(monkeypatch):
    monkeypatch.setattr(html, "MAX_DEPTH", 100)
    assert parse("<div>" * 100, "html").sizes[0] == 103


@pytest.mark.parametrize(
    ("start", "unit", "nodes"),
    [
        ("<table>", "<tr><td><font>x</td></tr>", 3),
        ("<table>", "<tr><td><font color={}>x", 3),
        ("<ul>", "<li><span>x</li>", 2),
        ("<b><i>", "<p>x", 1),
        ("", "<div><b id={}><p>x</b></p></div>", 4),
        ("", "<script>'<div>'</script>", 1),
    ],
)
def test_flat_html_is_read_at_any_length(start, unit, nodes, monkeypatch):
    monkeypatch.setattr(html, "MAX_DEPTH", 2000)
    monkeypatch.setattr(html, "FREE_COPIES", 25_000)
    page = start + "".join(map(unit.format, range(2001)))
    assert parse(page, "html").sizes[0] // 2001 == nodes


def test_threads_leave_the_process_as_it_was():
    before = csv.field_size_limit(), list(warnings.filters)
    jobs = [('tree\n"(a' + " b" * 100_000 + ')"', "csv"), ("x = 1\n" * 500, "python")] * 4
    with ThreadPoolExecutor(4) as pool:
        sizes = [forest.sizes[0] for forest in pool.map(lambda job: parse(*job), jobs)]
    assert sizes == [100_001, 1501] * 4
    assert (csv.field_size_limit(), warnings.filters) == before


@pytest.mark.parametrize(
    "code",
    [
        r"""x = '\d\\d\n', r'\d', b'\u\777', '\777\N{DASH}'  # it's \d""".replace(
            "DASH", "EM DASH"
        ),
        'x = """a"\\.""" if 1else f"\\s{x}1if"',
        "y = [0x1f if x else 1.5if y else 2for z in 1or 2]",
    ],
)
def test_doubtful_python_needs_no_warning_filter(code):
    with warnings.catch_warnings(action="ignore"):
        expected = parse(ast.unparse(ast.parse(code)), "python", values=True)
    with warnings.catch_warnings(action="always", record=True) as caught:
        assert parse(code, "python", values=True) == expected
    assert not caught


def test_a_flood_of_bad_records_is_summed_up():
    text = "".join(f"1:a($)\nbad{n}\n2:a(b($)\n" for n in range(400))
    with pytest.warns(UserWarning, match="skipped 800 bad records") as caught:
        parse(text, errors="skip")
    lines = str(caught[0].message).splitlines()
    assert lines[1:3] == [
        "  400 times: expected class:tree, not ...",
        "  400 times: a '(' is never closed: ... ')' missing",
    ]
    assert (len(lines), len(caught[0].message.records)) == (9, 800)
    assert lines[4] == "  <string>:2: expected class:tree, not 'bad0'"


def test_signed_zeros_are_equal_features():
    assert parse("(a)\n(a)").with_features([0.0, -0.0]).groups().tolist() == [0, 0]
