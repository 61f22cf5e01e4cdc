"""Newick and NEXUS, as programs write them."""

import io

import pytest

from ktesn.io import FormatError, parse, read
from ktesn.io.writing import written

PAIR = parse("(a,b);")


@pytest.mark.parametrize("format", [None, "newick"])
@pytest.mark.parametrize(
    "text",
    [
        "(a:0.1{0},b:0.2{1}){2};",
        "('a'{0},b:0.2[1]):0{2};",
        "(a,b);[x]",
        "(a,b); // the end",
        "(a:nan,b:inf):-Infinity;",
        "(a:,b:1:90:0.5);",
        "  2  1\n\n(a #1, b:0.1 $2);",
        "1\n(a,b);",
    ],
)
def test_what_programs_add_to_newick(text, format):
    assert parse(text, format, measurements=False) == PAIR


def test_paml_counts_are_no_tree():
    assert parse("3 1\n((a,b),c);\n3 1\n((a,b),c);").sizes.tolist() == [5, 5]


@pytest.mark.parametrize(
    "body",
    [
        "begin trees; translate 1 a, 2 b; tree t = [&U] (1:0.1[&r=1],2:0.2); end;",
        "BEGIN TREES;\n\tTREE * t=[&R][&W 1/2](a,'b');\nENDBLOCK;",
        "Begin trees;\nTranslate\n1 'a',\n2 b,\n;\ntree t [&lnP=-3.1,x={1,2}] = (1:[&r=1]1E-2,2);",
        "begin taxa; taxlabels a b; end; begin trees; utree 't' = (1,2); end;",
        "begin taxa; title x; taxlabels a b; end; begin taxa; title y; taxlabels c d; end;"
        "begin trees; title 'z;'; link taxa = x; tree t = (1,2); end;",
        "[tree u = (c,d);] begin data; matrix 5'a AC[;]G 'it''s; end;' ACG; end;"
        "begin paup; tree u = (c,d); end; begin trees; tree t = (a,b); end;",
    ],
)
def test_nexus(body):
    forest = parse(f"[from TreeBASE]\n#nexus\n{body}", measurements=False)
    assert (forest, list(forest.names)) == (PAIR, ["t"])


def test_only_leaves_are_translated_and_only_in_their_block(tmp_path):
    (tmp_path / "a.nwk").write_text(
        "#NEXUS begin trees; translate 1 a, 2 b; tree t = (1,2)1; end;"
        "begin trees; tree u = (1,2); end;"
    )
    assert read(tmp_path / "a.nwk") == parse("(a,b)1;(1,2);")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("begin data; end;", "<string>: this NEXUS file has no tree"),
        ("begin trees;\ntranslate 1 a 2 b;", ":3: expected a key and a name in translate"),
        ("begin trees;\ntree t (a,b);", ":3: in 't \\(a', expected '='"),
        ("begin trees;\ntree t = (a,(b", r":3: in 't', a '\(' is never closed"),
        ("begin trees;\ntre t = (a,b);", ":3: expected a command such as 'tree'"),
        ("begin trees;\n[tree t = (a,b);", r":3: a '\[' is never closed"),
    ],
)
def test_bad_nexus(body, message):
    with pytest.raises(FormatError, match=message):
        parse(f"#NEXUS\n{body}")


def test_a_bad_nexus_tree_can_be_skipped():
    text = "#NEXUS begin trees; tree s = (a,(b); tree t = (a,b); tree u; tree v = (a,b); end;"
    with pytest.warns(UserWarning, match="skipped 2 bad records"):
        assert list(parse(text, errors="skip").names) == ["t", "v"]


@pytest.mark.parametrize("word", ["End", "\x1a"])
def test_a_word_after_the_last_tree_is_no_tree(word):
    with pytest.raises(FormatError, match=":2: a word after the last ';'"):
        parse(f"(a,b);\n{word}\n")


@pytest.mark.parametrize(
    ("label", "same"),
    [
        ("'[q1=0.61;pp1=0.97]'", "[&q1=0.61,pp1=0.97]"),
        ("'[pp1=1.0;EN=NA;]'", "[&pp1=1]"),
        ("Node2/77.5", "Node2[&support=77.5]"),
        ("Node2/77.5/100", "Node2[&support=77.5,support.2=100]"),
        ("95/NA", "95"),
        ("/95", "[&support.2=95]"),
        ("'100.0:p__Bacillota'", "p__Bacillota[&support=100]"),
        ("H3N2/2012", "'H3N2/2012'"),
        ("[&&NHX:T=9606:B=90]", "[&B=90]"),
    ],
)
def test_numbers_inside_a_label(label, same):
    assert parse(f"(a,(c,d){label}:0.6);") == parse(f"(a,(c,d){same}:0.6);")
    labelled = parse(f"(a,(c,d){label});", measurements=False)
    assert parse(written(labelled, "newick")) == labelled


@pytest.mark.parametrize(
    ("text", "leaves"),
    [
        (r"('Toala\' [x]':1,b:1);", ["Toala' [x]", "b"]),
        (r"('a\', b',c);", ["a', b", "c"]),
        (r"('a\',':');", ["a\\", ":"]),
    ],
)
def test_a_quote_after_a_backslash(text, leaves):
    assert parse(text)[0].labels == ["", *leaves]


@pytest.mark.parametrize("start", ["#NEXUS\n[© 1999] begin trees; tree t = ", "[it's ©]"])
def test_a_comment_need_not_be_decoded(start):
    assert read(io.BytesIO(f"{start}(a[µ],b);".encode("latin-1"))) == PAIR
    for leaf in ("é", "'[é]'"):
        with pytest.raises(FormatError, match="encoding="):
            read(io.BytesIO(f"{start}({leaf},b);".encode("latin-1")))
