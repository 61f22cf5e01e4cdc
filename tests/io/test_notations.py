"""What each format means, and what it refuses."""

import re

import html5lib
import pytest

from ktesn.io import FormatError, as_forest, parse


def brackets(text, format=None, **options):
    return parse(text, format, **options).to_brackets().strip().replace("\n", " ")


def sentence(*heads):
    return "".join(f"{n}\tw{n}\t_\tP{n}\t_\t_\t{h}\tdep\t_\t_\n" for n, h in enumerate(heads, 1))


def kcf(names, edges):
    nodes = "".join(f"  {n} {name} 0 0\n" for n, name in enumerate(names.split(), 1))
    bonds = "".join(f"  {n} {edge}\n" for n, edge in enumerate(edges, 1))
    return f"ENTRY G1 Glycan\nNODE {len(names.split())}\n{nodes}EDGE {len(edges)}\n{bonds}///\n"


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("(S (NP we)\n  (VP ran))", {}, "(S (NP (we)) (VP (ran)))"),
        ("(S\n(NP we)\n(VP ran))", {}, "(S (NP (we)) (VP (ran)))"),
        ("(a)\n(b)\n(S\n(NP we)\n(S go))", {}, "(a) (b) (S (NP (we)) (S (go)))"),
        ("(a) (b)\n  (c)", {}, "(a) (b) (c)"),
        ("*x* Copyright (C) 1995 *x*\n( (S (-NONE- *T*-1)) )", {}, "(S (-NONE- (*T*-1)))"),
        ("( (S a) (. .))", {}, r"(\u{} (S (a)) (. (.)))"),
        ("(S (NP we) (VP ran))", {"words": False}, "(S (NP) (VP))"),
        (r"(S (E :\)))", {}, r"(S (E (:\))))"),
        ("(NP 8\u00a01/2)", {}, "(NP (8\u00a01/2))"),
        (r"(CD 1\/2 \u{110000})", {}, r"(CD (1\\/2) (\\u{110000}))"),
        ("(S (, ,) (: ;))", {}, "(S (, (,)) (: (;)))"),
        ("10:1(31(65($)) 4($))", {}, "(1 (31 (65)) (4))"),
        ("A |BS:q| so ( |ES| |BT:x| (a(b)) |ET| |BT:y| (c) |ET|", {"view": "y"}, "(c)"),
        ("+1 |BT| (a b) |BT| (c d) |ET| 1:2 |EV|", {"view": 1}, "(c (d))"),
        ("+1 |BT| (a b) |ET| |BT| (c d) |ET|", {"view": 0}, "(a (b))"),
        ("{a{b c}{}}\n{d\n  {e}\n}", {}, r"(a (b\u{20}c) (\u{})) (d (e))"),
        (r"{\{a\\{b\}}}", {}, r"({a\\ (b}))"),
        ('{"a{"b"}}', {}, '("a ("b"))'),
        ("('a (x):1','b''c')[&k=1,j=2]r;", {}, r"(r (a\u{20}\(x\):1) (b'c))"),
        (
            "[&R [x;]] (a_b:1e-3,\n (b:[c]2,)90:.5)r:0;(c)d;",
            {},
            r"(r (a_b) (\u{} (b) (\u{}))) (d (c))",
        ),
        ("(Gink\ngo:1.\n5,b)r;", {}, "(r (Ginkgo) (b))"),
        ("(a,b)c", {"format": "NEWICK"}, "(c (a) (b))"),
        (sentence(2, 0, 2), {}, "(P2 (P1) (P3))"),
        (sentence(0, 0), {"label_column": "FORM"}, "(ROOT (w1) (w2))"),
        ("1-2" + "\t_" * 9 + "\n" + sentence(0, 1) + "2.1" + "\t_" * 9, {}, "(P1 (P2))"),
        ("Gal(b1-4)[Fuc(a1-3)]GlcNAc", {}, r"(GlcNAc (Fuc\(a1-3\)) (Gal\(b1-4\)))"),
        ("Gal(β1→4)Glc(b1-", {"linkage": "node"}, "(Glc (b1-4 (Gal)))"),
        ("Glc\n[Neu5,9Ac2(a2-3)]Gal", {"linkage": "drop"}, r"(Glc) (Gal (Neu5,9Ac2))"),
        (
            "\n<?xml version='1.0'?><a x='1'>t<!-- c --><b/><?p?><c><d/></c></a>",
            {},
            "(a (b) (c (d)))",
        ),
        ("<p:a xmlns:p='u'><b xmlns='u'/><c/></p:a>", {}, "({u}a ({u}b) (c))"),
        ("<p:a xmlns:p='u'><c/></p:a>", {"namespaces": False}, "(a (c))"),
        ("<!DOCTYPE a SYSTEM 'a.dtd' [<!ENTITY e 'text'>]><a>&e;&nbsp;</a>", {}, "(a)"),
        (
            '{"a": {"b": 1}, "c": [null, {"d": "x"}]}',
            {},
            "(object (a (b)) (c (null) (object (d (x)))))",
        ),
        (
            '{"a": "\\u00e9\\"", "a": [1.50]}',
            {"measurements": False},
            '(object (a (é")) (a (number (1.50))))',
        ),
        (
            '[{"children": ["b", {"label": 3}], "label": "a"}, {"label": "c"}]',
            {},
            "(a (b) (3)) (c)",
        ),
        ('{"label": "a", "children": []}', {"explicit": False}, "(object (children) (label (a)))"),
        ('{"label": "spam", "text": "x"}\n[]', {}, "(object (label (spam)) (text (x))) (array)"),
        ('{"x": 1, "y": "A"}', {"target_column": "y"}, "(object (x))"),
        ('{"label": 1, "parse": "(a b)"}', {"tree_column": "parse"}, "(a (b))"),
        ('{"t": {"label": "a", "children": ["b"]}}', {"tree_column": "t"}, "(a (b))"),
        ('[{"a": 1}\n,\n{"a": [2]}\n]', {}, "(object (a)) (object (a (number)))"),
        ('[{"a": 1}, {"b": 2}]', {"records": False}, "(array (object (a)) (object (b)))"),
        ('[1, {"a": null}, true]', {}, "(array (number) (object) (boolean (true)))"),
        ('{"b": 1, "a": 2}', {}, "(object (a) (b))"),
        ("", {"format": "kelp"}, ""),
        ("x = y", {"format": "python"}, "(Module (Assign (Name) (Name)))"),
        (
            "f.g('s')",
            {"format": "python", "values": True},
            "(Module (Expr (Call (Attribute (Name (f)) (g)) (Constant ('s')))))",
        ),
    ],
)
def test_meaning(text, options, expected):
    assert brackets(text, **options) == expected


@pytest.mark.parametrize(
    ("format", "text", "message"),
    [
        ("bracket", "(a)\n(b (c)\n(d)", "2: a '(' is never closed: 1 ')' missing"),
        ("bracket", "(a)\n(b (c))\n  (d))", "2: a ')' on line 3 closes nothing"),
        ("bracket", "(a)\n\nword (b)", "3: expected a tree that starts with '(', not 'word (b)'"),
        ("bracket", "(S (a)\n(S (b))\n(S (c)))", "1: a '(' is never closed: 1 ')' missing before"),
        ("bracket", "(a)\n(b)\n(c (d)\n(e))", "3: a '(' is never closed"),
        ("curly", "{a}\n{b}\n{c{d}\n{e}}", "3: a '{' is never closed"),
        ("jsonl", '{"children": []}\n{"label": "a"}', '1: a node has no "label"'),
        ("bracket", "(())", "1: a pair of brackets is empty"),
        ("inex", "1:a($)\nb($)", "2: expected class:tree"),
        ("inex", "1:a(b)", "1: expected a label and its '('"),
        ("inex", "1:a($) b($)", "1: expected nothing after the tree"),
        ("kelp", "A |BT:t| (a)", "1: the field '|BT:t|' lacks its |ET|"),
        ("kelp", "A |BT:t| (a) |ET|\n|BT:t| (a) |ET|", "2: the target is missing"),
        ("kelp", "A |BT:t| (a) |ET| |BV:v| w:x |EV|", "1: expected a feature such as word:0.5"),
        ("svmlight-tk", "1 |BT| (a)", "1: a |BT| lacks its |ET|"),
        ("svmlight-tk", "1 |BT| (a) |ET| 1:nan", "1: expected a feature such as 3:0.5"),
        ("svmlight-tk", "1 |BT| (a) |ET| 9999999999:1", "1: expected a feature"),
        ("curly", "{a{b}", "1: a '{' is never closed"),
        ("curly", "{a{b}c}", "1: expected '{' or '}', not 'c}'"),
        ("newick", "(a,b);\n(a,(b,c);", "2: a '(' is never closed"),
        ("newick", "(a,b)\n(c,d);", "1: expected ';' after the tree"),
        ("newick", "(a b,c);", "1: expected ',' or ')'"),
        ("newick", "('a,b);", "1: a quoted label is never closed"),
        ("newick", "(a[x,b);", "1: a '[' is never closed"),
        ("newick", "(a:b);", "1: expected a branch length"),
        ("newick", "#NEXUS\nbegin trees;", " this is NEXUS"),
        ("conllu", "# sent_id = s7\n" + sentence(0, 3, 2), "1: in 's7', there is a cycle"),
        ("conllu", sentence(1), "1: there is a cycle"),
        ("conllu", sentence(0, 5), "1: the HEAD on line 2, '5', is no word's ID"),
        ("conllu", sentence(0) + sentence(0), "1: line 2 should have the ID 2"),
        ("conllu", "1\ta\tb", "1: line 1 has 3 columns"),
        ("iupac", "Gal(b1-4)[Fuc(a1-3)GlcNAc", "1: the '[' at character 10 is never closed"),
        ("iupac", "Gal(b1-4)[Fuc]GlcNAc", "1: expected a linkage such as (b1-4) at 'Fuc'"),
        ("iupac", "Gal(b1-4)[]Glc", "1: a branch in [ ] is empty"),
        ("iupac", "(b1-4)Glc", "1: a residue is missing"),
        ("iupac", "Galb1-4Glc", "1: write the linkages"),
        ("iupac", "{Fuc(a1-3)Glc", "1: the '{' at character 1 is never closed"),
        ("iupac", "33,Gal(b1-4)Glc", "1: the ',' at character 3"),
        ("kcf", kcf("A B C", ["2:a1 1:3"]), "1: in 'G1', the edges leave a part unjoined"),
        ("kcf", kcf("A B C", ["2:a1 3:3", "3:a1 2:3"]), "1: in 'G1', the edges leave"),
        ("kcf", kcf("A B C", ["2:a1 1:3", "2:a1 3:3"]), "1: in 'G1', node '2' has two parents"),
        ("kcf", kcf("A", ["2:a1 1:3"]), "1: in 'G1', an edge names the node '2'"),
        ("kcf", kcf("A", []).replace("NODE 1", "NODE 2"), "1: in 'G1', line 2 says 'NODE 2'"),
        ("kcf", kcf("A", []).replace("///", "BRACKET 1"), "1: in 'G1', a repeating unit"),
        ("xml", "\n<a>\n<b></a>", "3: mismatched tag"),
        ("xml", "<!DOCTYPE a [<!ENTITY e '<b/>'>]><a>&e;</a>", "1: the entity '&e;' may hold"),
        ("xml", "<!DOCTYPE a [<!ENTITY e SYSTEM 'e.xml'>]><a>&e;</a>", "1: the entity '&e;' may"),
        (
            "xml",
            "<!DOCTYPE a [<!ENTITY e 'x'><!ENTITY f '&e;&e;'>]><a/>",
            "1: the entity 'f' holds",
        ),
        ("html", "<SPAN/>" * 1_000_000, " passes the limit of 20,000 HTML tags"),
        ("json", '{"a": 1,\n}', "2: expected a key in double quotes"),
        ("json", "[1 2]", "1: expected ',' or ']'"),
        ("json", '["\\x"]', "1: the string '\\\\x' has a bad escape"),
        ("jsonl", '[1]\n["a', "2: a string is never closed"),
        ("jsonl", '{"label": "a", "children": [{}]}', '1: a node has no "label"'),
        ("jsonl", '{"label": "a", "children": 1}', "1: the \"children\" of 'a' are not an array"),
        ("python", "x = 1\ndef (", "2: invalid syntax"),
        ("python", "-" * 100_000 + "1", " the code is nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_refusals_give_the_line_and_cause(format, text, message):
    with pytest.raises(FormatError, match=re.escape("<string>:" + message)):
        parse(text, format)


@pytest.mark.parametrize(
    ("text", "choices"),
    [
        ("(a,b)", "'bracket', or 'newick'"),
        ("{}", "'json' or 'curly'"),
        ("glycan\nGal(b1-4)Glc", "'iupac' or the header of a 'csv'"),
        ("A |BT:x| (a) |ET| |BT:y| (b) |ET|", r"view= among 'x', 'y'"),
        ("1 |BT| (a) |BT| (b) |ET|", r"view= from 0 to 1"),
        ("Dear reader", "name it with format="),
    ],
)
def test_ambiguity_names_the_choices(text, choices):
    with pytest.raises(ValueError, match=choices):
        parse(text)


@pytest.mark.parametrize(
    ("format", "good", "bad"),
    [
        ("bracket", "(a\n  (b))", ["(x (y)", "(x (y))\n  (z))", "(x) y", "text"]),
        ("curly", "{a{b}}", ["{x{y}", "{x}{y}}", "text"]),
        ("newick", "(b)a;", ["((x,y);", "(x,y)", "(x y,'z;');", "(x[,y);", "[x (y);", "('x,y);"]),
        ("inex", "1:a(b($))", ["2:x(y($)", "x($)"]),
        ("conllu", sentence(0, 1), [sentence(0, 3, 2), "text\n"]),
        ("jsonl", '{"label": "a", "children": ["b"]}', ['{"label": "x", "children": [{}]}', "{"]),
        ("kcf", kcf("A B", ["2:a1 1:3"]), [kcf("A B", [])]),
    ],
)
def test_skipping_drops_just_the_bad_record(format, good, bad):
    for record in bad:
        with pytest.warns(UserWarning, match="skipped 2 bad records"):
            forest = parse("\n".join([good, record] * 2 + [good]), format, errors="skip")
        assert forest == parse(good, format)[[0, 0, 0]], record


@pytest.mark.parametrize("linkage", ["label", "node", "drop"])
@pytest.mark.parametrize(
    ("iupac", "names", "edges"),
    [
        (
            "Man(a1-6)[Man(a1-3)]Man(b1-4)[Fuc(a1-6)]GlcNAc(b1-N)Asn",
            "man LFuc Asn GlcNAc Man Man",
            ["4:b1 3", "2:a1 4:6", "5:b1 4:4", "5:3 6:a1", "1:a1 5:6"],
        ),
        ("Gal3S6S(b1-4)Glc", "Glc Gal S S", ["2:b1 1:4", "3 2:6", "2:3 4"]),
        (
            "Fuc(a1-2)Gal(b1-?)[Gal(b1-?)]Glc",
            "Glc Gal Gal Fuc",
            ["2:b1 1", "3:b1 1", "4:a1 2:2"],
        ),
    ],
)
def test_a_glycan_is_one_tree_in_both_formats(iupac, names, edges, linkage):
    assert parse(iupac, linkage=linkage) == parse(kcf(names, edges), linkage=linkage)


@pytest.mark.parametrize(
    "page",
    [
        "<!doctype html><title>a<b></title><p>one<p>two<wbr><br><ul><li>x<li>y</ul>",
        "<html><table><tr><td>1<td><b>2</table><video><source><source></video></html><div>late",
        "<html><script>if (a<b) x('<div>')</script><b><i>x</b></i><!-- <p> -->",
    ],
)
def test_html_is_the_tree_that_html5lib_builds(page):
    built = as_forest(html5lib.parse(page, namespaceHTMLElements=False))
    assert parse(page, details=False) == parse(page).replace(measurements=None) == built


def test_a_long_flat_page_is_within_the_limit():
    assert parse("<html><ul>" + "<li><b>x</b><br>" * 21_000).sizes[0] == 4 + 3 * 21_000
    assert parse("<html><svg>" + "<path/>" * 21_000).sizes[0] == 4 + 21_000


def test_python_functions_are_named_and_in_order():
    code = "class C:\n  def m(self):\n    def inner(): pass\nif x:\n  async def f(): pass"
    forest = parse(code, "python", unit="function")
    assert list(forest.names) == ["<string>:2:m", "<string>:3:inner", "<string>:5:f"]
    assert str(forest[1]) == "(FunctionDef (arguments) (Pass))"


def test_vectors():
    tk = parse("1 qid:3 |BT| (a) |ET| 1:0.5 3:2 |BV| 1:9 |EV| # note\n-1 |BT| (b) |ET|")
    assert tk.targets.tolist() == [1, -1]
    assert tk.vectors.toarray().tolist() == [[0, 0.5, 0, 2], [0, 0, 0, 0]]
    assert parse("A |BT:t| (a) |ET| |BDV:d| 1,2.5 |EDV|").vectors.toarray().tolist() == [[1, 2.5]]
    assert parse("1 |BT| (a) |ET| 1:1", vectors=False).vectors is None


def test_named_features_line_up_between_files():
    first = parse("A |BT:t| (a) |ET| |BV:v| x::n:2 y:3 |EV|").vectors
    second = parse("A |BT:t| (a) |ET| |BV:v| z:7 x::n:5 |EV|").vectors
    assert first.multiply(second).sum() == 10


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["+1", "1", "-1"], [1, 1, -1]),
        (["1", "2.5", "1e3"], [1.0, 2.5, 1000.0]),
        (["01", "1"], ["01", "1"]),
        (["007", "12"], ["007", "12"]),
        (["3.1", "3.10", "3.9"], ["3.1", "3.10", "3.9"]),
        (["2.5", "2.50", "0.05"], [2.5, 2.5, 0.05]),
        (["1", "1_0"], ["1", "1_0"]),
        (["1", "9" * 30], ["1", "9" * 30]),
    ],
)
def test_target_types(texts, expected):
    targets = parse("".join(f"{text}:a($)\n" for text in texts)).targets.tolist()
    assert [(type(t), t) for t in targets] == [(type(t), t) for t in expected]


N = 200_000  # far past any recursion limit; bench/ reads a million


@pytest.mark.parametrize(
    ("format", "chain", "star"),
    [
        ("bracket", "(a " * N + "(a" + ")" * (N + 1), "(a" + " b" * N + ")"),
        ("inex", "1:" + "a(" * (N + 1) + "$" + ")" * (N + 1), "1:a(" + "b($)" * N + ")"),
        ("curly", "{a" * (N + 1) + "}" * (N + 1), "{a" + "{b}" * N + "}"),
        ("newick", "(" * N + ")" * N + ";", "(" + "," * (N - 1) + ");"),
        ("xml", "<a>" * (N + 1) + "</a>" * (N + 1), "<a>" + "<b/>" * N + "</a>"),
        ("json", "[" * (N + 1) + "]" * (N + 1), "[" + "0," * (N - 1) + "0]"),
        ("csv", "tree\n" + "(a " * N + "(a" + ")" * (N + 1), "tree\n(a" + " b" * N + ")"),
    ],
    ids=lambda value: value[:8],
)
def test_deep_and_wide(format, chain, star):
    assert parse(chain, format).degrees.tolist() == [1] * N + [0]
    assert parse(star, format).degrees.tolist() == [N] + [0] * N


def test_deep_trees_in_the_other_formats():
    assert parse("(" * 5000 + "a" + ",b)" * 5000 + ";").sizes[0] == 10_001
    assert parse(sentence(*range(5000))).sizes[0] == 5000
    assert parse("Glc(a1-4)" * 5000 + "Glc").sizes[0] == 5001
    assert parse('{"label": "a", "children": [' * 5000 + "]}" * 5000).sizes[0] == 5000
