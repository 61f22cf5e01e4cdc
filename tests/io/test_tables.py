"""CSV and TSV, as spreadsheets save them."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ktesn.io import FormatError, parse
from ktesn.io.rows import rows_of

TREES = parse("(a (b) (,))\n(c (d))")


@pytest.mark.parametrize(
    "text",
    [
        'id,parse,y\n7,"(a b ,)",0.5\n8,(c d),2\n',
        "id;parse;y\n7;(a b ,);0,5\n8;(c d);2\n",
        "id;parse;y\n7;(a b ,);0.5\nid;parse;y\n8;(c d);2\n",
        "sep=;\nid;parse;y\n7;(a b ,);0.5\n8;(c d);2\n",
        "id\tparse\ty\n7\t(a b ,)\t0.5\n8\t(c d)\t2\n",
        ' ID , Parse , Y \n7, "(a b ,)", 0.5 \n8, (c d), 2',
        'Parse,,\nMade (by hand) in 2024,,\n,,\nid,parse,y,\n\n7,"(a b ,)",0.5,\n,,\n8,(c d),2,\n',
        ',id,note,parse,y\n0,7,"two\nlines","(a b\n ,)",0.5\n1,8,,(c d),2\n',
        "id,parse,y\n7,\"(b,',')a;\",0.5\n8,(d)c;,2\n",
        'id,parse,y\n7,"{a{b}{,}}",0.5\n8,{c{d}},2\n',
    ],
)
@pytest.mark.parametrize("options", [{}, {"format": "csv", "tree_column": "parse"}])
def test_layouts(text, options):
    forest = parse(text, target_column="y", **options)
    assert forest == TREES
    assert (forest.targets.tolist(), forest.names.tolist()) == ([0.5, 2], ["7", "8"])


def test_columns_by_number_without_a_header():
    forest = parse("yes\t(a b ,)\nno\t(c d)", target_column=0)
    assert (forest, forest.targets.tolist()) == (TREES, ["yes", "no"])


@pytest.mark.parametrize("header", ["", "sugar,y\n"])
def test_a_lone_sugar_in_the_first_row_is_no_header(header):
    assert parse(header + "Glc,1\nGal(b1-4)Glc,0").sizes.tolist() == [1, 2]


def test_a_broken_first_row_is_no_header():
    with pytest.raises(FormatError, match=r":1: a '\(' is never closed"):
        parse("x,(a (b)\ny,(c d)", "csv")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("(a b),1,extra", "the row has 3 cells but the header has 2"),
        (",1", "the tree is missing"),
        ("N/A,1", "the tree is missing"),
        ("(a b),", "the target is missing"),
        ("(a b),NA", "the target is missing"),
        ("(a b),#DIV/0!", "the target is missing"),
        ('(a b),"1,234.5"', "the target '1,234.5' is not a plain number"),
        ('"(a b)"x,1', "a quoted cell does not end properly"),
    ],
)
def test_bad_rows(row, cause):
    text = f"tree,target\n(c d),3\n{row}\n(e f),4"
    with pytest.raises(FormatError, match=f":3: {cause}"):
        parse(text, "csv")
    with pytest.warns(UserWarning, match=cause):
        assert parse(text, "csv", errors="skip").targets.tolist() == [3, 4]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("s,t\n(a b),(c d)", {}, "trees in several columns.*among 's', 't'"),
        ("s,t\n(a b),1", {"target_column": "y"}, "no column 'y'.*target_column=.*'s', 't'"),
        ("s,t\nx,1", {}, "shows no column of trees"),
        ("s,y,y\n(a b),1,2", {"target_column": "y"}, "has 'y' twice"),
        ("made,2024\nid,s\n1,(a b)", {}, "several rows that could be its header"),
        ('tree\n"(a,b)"', {}, "'bracket', or 'newick'"),
    ],
)
def test_unclear_columns_name_the_choices(text, options, message):
    with pytest.raises(ValueError, match=message):
        parse(text, "csv", **options)


@pytest.mark.parametrize(
    ("cells", "targets"),
    [(["−0,5", "2"], [-0.5, 2]), (["1.2", "1.2.3"], None), (["none", "some"], None)],
)
def test_target_cells(cells, targets):
    text = "tree;target\n" + "".join(f"(a b);{cell}\n" for cell in cells)
    assert parse(text).targets.tolist() == (targets or cells)


def test_a_point_beside_decimal_commas_is_refused():
    with pytest.raises(FormatError, match=r":3: the target '1\.234' is not a plain number"):
        parse("tree;target\n(a b);0,5\n(a b);1.234")


def test_notation_settles_a_column():
    assert parse('tree\n"(a,b)"', "csv", notation="newick").sizes.tolist() == [3]


@pytest.mark.parametrize("separator", "\t,")
@pytest.mark.parametrize("plain_rows", [0, 60])
@pytest.mark.parametrize(
    "texts", [['" Hi', "ok", 'bye "'], ['"Hi" she said', "ok", "bye"], ["Hi", "ok", '"bye']]
)
def test_quotes_that_would_hide_rows_are_text(texts, plain_rows, separator):
    rows = [("text", "tree", "target"), *[("x", "(a b)", "0")] * plain_rows]
    rows += zip(texts, ["(a b)", "(a c)", "(a d)"], "102", strict=True)
    forest = parse("\n".join(map(separator.join, rows)))[plain_rows:]
    assert (forest, forest.targets.tolist()) == (parse("(a b)\n(a c)\n(a d)"), [1, 0, 2])


def test_quotes_around_several_lines_are_quotes():
    text = 'id\ttree\tnote\n1\t(a b)\t"two\nlines"\n2\t"(S\n\t(NP we)\n\t(VP go)\n)"\tx'
    assert parse(text, "tsv") == parse("(a b)\n(S (NP we) (VP go))")


cells = st.text('a ,"\n\u00a0', max_size=4).map("<{}>".format)


@given(st.lists(st.lists(cells, min_size=1, max_size=3), max_size=3), st.sampled_from([0, 1]))
def test_rows_agree_with_the_csv_module(rows, quoting):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", quoting=quoting).writerows(rows)
    assert [row.cells for row in rows_of(text.getvalue(), ",")] == rows


@pytest.mark.parametrize("format", [None, "csv"])
@pytest.mark.parametrize("places", [(0, 1), ("0", "1")])
def test_columns_by_number_lose_no_first_row(format, places):
    columns = {"tree_column": places[0], "target_column": places[1]}
    forest = parse("Glc,1\nMan,0", format, notation="iupac", **columns)
    assert (forest, forest.targets.tolist()) == (parse("(Glc)(Man)"), [1, 0])
    for first in ("lactose,neg", "lactose,0"):
        with pytest.raises(FormatError, match=":1: 'lactose' is neither"):
            parse(f"{first}\nGal(b1-4)Glc,pos", format, **columns)


def test_a_header_above_many_rows_of_classes_is_known():
    text = "molecule,outcome\n" + "Gal(b1-4)Glc,pos\nGlc,neg\n" * 5
    assert len(parse(text, tree_column=0, target_column=1)) == 10
