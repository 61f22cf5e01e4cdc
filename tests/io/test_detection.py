"""A format is guessed only where one reading accounts for the input."""

import pytest

from ktesn.io import FormatError, as_forest, parse, read

SIALIC = "Neu5,9Ac2(a2-3)Gal(b1-4)Glc"


@pytest.mark.parametrize("format", [None, "csv", "tsv"])
def test_a_comma_in_a_residue_is_no_separator(format):
    forest = parse(f"{SIALIC}\n" * 3, format)
    assert [tree.labels for tree in forest] == [["Glc", "Gal(b1-4)", "Neu5,9Ac2(a2-3)"]] * 3


def test_a_bad_line_does_not_turn_a_list_of_glycans_into_a_table():
    with pytest.warns(UserWarning, match="skipped 1 bad record"):
        forest = parse(f"{SIALIC}\nGal(b1-4]Glc\n{SIALIC}", errors="skip")
    assert forest == parse(SIALIC, "iupac")[[0, 0]]


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("1,6dTal(a1-3)Glc\n2,Gal(b1-4)Glc", "6dTal(a1-3)Glc"),
        (f'id,glycan\n1,"{SIALIC}"', SIALIC),
        ("yes,a(b($))", "(a b)"),
        ("1\t(a b)\tx", "(a b)"),
        ("(a b)\t1\n(c d)\t0", "(a b)"),
        ("{a{b}},yes", "(a b)"),
        ("id,note,tree\n1,see |BT| here,(a b)", "(a b)"),
        ("tree\n(a,b)c;", "(c a b)"),
        ("tree;y;\n(a b);1;\n(a b);2;", "(a b)"),
        ("\t".join(["1", "(a b)", *"cdef789"]), "(a b)"),
    ],
)
def test_tables_that_start_like_something_else(text, tree):
    assert parse(text)[:1] == parse(tree, "iupac" if "-" in tree else "bracket")


@pytest.mark.parametrize(
    "text", ["((a:1,b:2):1,c:3)", "(\n(a:1,\nb:2):1,\nc:3)", "(a,\n b)\n(c,d)", "t1 (a,b)"]
)
def test_line_breaks_do_not_settle_bracket_against_newick(text):
    with pytest.raises(FormatError, match=r"'bracket', or 'newick' without its ';'.*format="):
        parse(text)


@pytest.mark.parametrize(
    ("text", "format"),
    [
        ("(a,\nb)\n;\n", "newick"),
        ("(a b)\n; a comment;\n", "bracket"),
        ("a;\n", "newick"),
        ("[1] (a,b);", "newick"),
        ("[2,5-Anhydro-Man(a1-3)]Gal", "iupac"),
        ('["Gal(b1-4)Glc", "](a,b);"]', "json"),
        ('["|BT| (a) |ET|"]', "json"),
        ("<feed><item><![CDATA[<html> <p>]]></item></feed>", "xml"),
        ("<report><html>x</html></report>", "xml"),
        ("<meta charset=x><html><p>", "html"),
        ("<!DOCTYPE html><p>x</p>", "html"),
        ("<html><p>x</p></html>", "html"),
        ('{\n"a": {}\n}', "json"),
        ("{a}\n{}", "curly"),
        ("{Gal(b1-4)}", "curly"),
        ("# global.columns = HEAD UPOS ID\n0\tX\t1", "conllu"),
        ("1\ttree\t_\t_\tN\t_\tCase=Nom\t_\t0\t0\troot\troot\t_\t_", "conllu"),
        ("A |BT| (a) |ET| |BV| word:1 |EV|", "kelp"),
        ("y:0.5 |BT| (a) |ET|", "kelp"),
        ("1 qid:3 |BT| (a) |ET| |BV| 1:1 |EV|", "svmlight-tk"),
    ],
)
def test_the_one_format_that_parses_is_chosen(text, format):
    assert parse(text) == parse(text, format)


@pytest.mark.parametrize("gap", ["", "\n"])
def test_bad_newick_is_not_taken_for_brackets(gap):
    with pytest.raises(FormatError, match="a label with spaces needs quotes"):
        parse(f"(Homo sapiens,Pan troglodytes){gap};")


@pytest.mark.parametrize("value", ["children", "label", "x"])
def test_json_values_do_not_decide_whether_trees_are_explicit(value):
    lines = f'{{"label":"x","size":3}}\n{{"label":"y","aud":"{value}"}}'
    assert parse(lines, values=False) == parse("(object label size)\n(object aud label)")
    flare = f'{{"name":"a","children":[{{"name":"{value}"}}]}}'
    assert parse(flare, values=False) == parse("(object (children (object name)) name)")


def test_all_json_records_decide_whether_trees_are_explicit():
    leaf = '{"label":"x"}\n'
    assert parse(leaf * 99 + '{"label":"y","text":"z"}')[0].label == "object"
    assert parse('{"label":"y","n":1}\n' * 99 + '{"label":"a","children":[]}')[0].label == "y"


@pytest.mark.parametrize("gap", ["\t", " "])
def test_an_id_before_each_tree(gap):
    forest = parse(f"# note\n1{gap}(S\t(NP we))\ns2{gap}(S\t(NP we)\t(VP go)\n  (X y))\n")
    assert forest == parse("(S (NP we))\n(S (NP we) (VP go) (X y))")
    assert list(forest.names) == ["1", "s2"]
    assert list(parse("1 (a) (b)\n2 (c)").names) == ["1", "1", "2"]
    with pytest.raises(FormatError, match=r":2: in '2', a '\(' is never closed"):
        parse("1 (a)\n2 (b\n3 (c)")


def test_an_id_and_two_trees_parted_by_tabs_are_a_table():
    assert parse("1\t(a b)\t(c d)", tree_column=2) == parse("(c d)")


def test_a_tree_cut_by_tabs_is_no_table():
    with pytest.raises(FormatError, match="a tree is cut into several cells"):
        parse("1\t(S\t(NP we)\t(VP go))", "tsv")


@pytest.mark.parametrize("name", ["a.xml", "feed.rss"])
@pytest.mark.parametrize(
    ("encoding", "tag"),
    [("Shift_JIS", "木"), ("GB2312", "树"), ("utf8", "é"), ("ISO-8859-1", "é"), ("UTF-16", "é")],
)
def test_xml_declares_its_encoding(tmp_path, name, encoding, tag):
    text = f'<?xml version="1.0" encoding="{encoding}"?>\n<a><{tag}/></a>'
    (tmp_path / name).write_bytes(text.encode(encoding))
    assert read(tmp_path / name)[0].labels == ["a", tag]


def test_an_unknown_declared_encoding_is_named(tmp_path):
    (tmp_path / "a.xml").write_text('<?xml version="1.0" encoding="klingon"?><a/>')
    with pytest.raises(FormatError, match=r"'klingon'.*encoding="):
        read(tmp_path / "a.xml")


def test_xhtml_is_xml(tmp_path):
    page = (
        '<!DOCTYPE html><html xmlns="http://www.w3.org/1999/xhtml">'
        '<head><script src="a"/></head><body><p>&nbsp;</p></body></html>'
    )
    (tmp_path / "a.XHTML").write_text(page)
    expected = parse("(html (head script) (body p))")
    assert read(tmp_path) == read(tmp_path, "html") == expected
    assert parse('<?xml version="1.0"?>' + page) == expected
    assert parse('<?xml version="1.0"?><html><p>') == parse("(html head (body p))")


def test_as_forest_takes_the_options_of_parse():
    assert as_forest(["(a,b)c"], format="newick") == parse("(c a b)")
    assert as_forest(["(a,b)c"], notation="newick") == parse("(c a b)")
    assert as_forest(["(S (NP we))"], words=False) == parse("(S NP)")
    assert as_forest(["Glc", "Gal(b1-4)Glc"], linkage="drop") == parse("(Glc)\n(Glc Gal)")
    assert as_forest(["x"], format="python", values=True) == parse("x", "python", values=True)


@pytest.mark.parametrize(
    ("trees", "options", "message"),
    [
        (["(a b)"], {"linkage": "drop"}, "linkage does not apply to bracket"),
        (["(a b)"], {"errors": "skip"}, "no option 'errors'"),
        (["(a b)"], {"wrods": False}, "no option 'wrods'"),
        ([("a", [])], {"words": False}, "only to trees in strings"),
        (["[]\n[]"], {"format": "jsonl"}, "tree 0: the string holds 2 trees"),
    ],
)
def test_as_forest_refuses_options_that_do_nothing(trees, options, message):
    with pytest.raises(ValueError, match=message):
        as_forest(trees, **options)


@pytest.mark.parametrize(
    ("lines", "format"),
    [
        (["1\t(NP (NN\t(kera)))", "2\t(S (NP (NN\t(a)))\t(VP (VB (b)))\t(X (y)))"], "bracket"),
        (["3,6-Anhydro-Gal(a1-3)Gal"], "iupac"),
        (["Gal(b1-4)3,6-Anhydro-Gal(a1-3)Gal", "Neu5,9Ac2", "2,5-Anhydro-Man"], "iupac"),
        (["Gal(b1-4)Glc(b1-4)3,6-Anhydro-Gal(a1-3)Gal"] * 2, "iupac"),
    ],
)
def test_a_notation_is_never_taken_for_a_table(lines, format):
    forest = parse("\n".join(lines))
    assert (forest, len(forest)) == (parse("\n".join(lines), format), len(lines))
