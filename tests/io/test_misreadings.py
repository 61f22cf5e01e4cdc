"""Notations that look like one another are read as what they are, or named."""

import gzip
import io
import json
from itertools import product

import pytest

from ktesn.io import FormatError, as_forest, from_parents, parse, read


def in_a_table(*cells):
    return "id,tree\n" + "".join('1,"' + cell.replace('"', '""') + '"\n' for cell in cells)


@pytest.mark.parametrize("texts", [['{"a":1,"b":2}'], ['{"a":1}', "{}"], ["{}", '{ "a": ["b"] }']])
def test_json_is_never_curly(texts):
    expected = as_forest([json.loads(text) for text in texts])
    assert expected[0].label == "object"
    assert as_forest(texts) == parse("\n".join(texts)) == parse(in_a_table(*texts)) == expected
    assert parse("\n".join(f"{text}\tyes" for text in texts[::-1]), "tsv") == expected[::-1]
    assert parse("\n".join(json.dumps({"t": text}) for text in texts), tree_column="t") == expected


@pytest.mark.parametrize(
    "first", ["Hex5HexNAc4,neg", "G00055MO,neg", "NA,neg", "lactose,pos", "lactose,0.5", "Hex5,neg"]
)
def test_a_bad_first_row_is_no_header(first):
    with pytest.raises(FormatError, match="<string>:1: "):
        parse(f"{first}\nGal(b1-4)Glc,pos", "csv", tree_column=0, target_column=1)


@pytest.mark.parametrize("header", ["glycan,y", "sentence1_parse,y2", "0,1", "Tree 2,Class"])
def test_a_header_stays_one_when_columns_are_numbered(header):
    forest = parse(f"{header}\nGal(b1-4)Glc,1", "csv", tree_column=0, target_column=1)
    assert forest.targets.tolist() == [1]


XML = {
    "NeXML": "<?xml version='1.0'?>\n<!-- a --><nex:nexml xmlns:nex='u'><trees/></nex:nexml>",
    "TIGER": "<corpus id='a'><head/><body><s><graph><terminals/></graph></s></body></corpus>",
    "Alpino": "<treebank>\n<alpino_ds version='1.3'><node/></alpino_ds></treebank>",
    "GraphML": "<graphml><graph/></graphml>",
}
ONE_LINE = {
    "AMR": "(w / want-01 :ARG0 (b / boy))",
    "tree-sitter": "(call [0, 0] - [0, 3] function: (identifier [0, 0] - [0, 1]))",
    "tree-sitter's": "(module (call function: (identifier)))",
    "WURCS": "WURCS=2.0/1,1,0/[a2122h-1x_1-5]/1/",
    "GlycoCT": "RES\n1b:x-dglc-HEX-1:5\n2s:n-acetyl\nLIN\n1:1d(2+1)2n",
    "Python or JavaScript": "{'a': 1, 'b': {'c': 2}}",
    "newick": "(Mus musculus,Rattus rattus)",
    "'newick'": "((Mus musculus:1, Rattus rattus:2), Homo sapiens)",
}
FILES = {
    "PENMAN": "# ::snt The boy wants\n(w / want-01\n      :ARG0 (b / boy))",
    "Neurolucida": '; V3 text file\n("CellBody"\n (Color Red)\n (CellBody)\n ( 1.0 2.0 0 0.5)\n)',
    "Neurolucida's": "( (Color Red)\n  (Dendrite)\n  (1 2 3 4)\n)",
    "Negra": "%% word tag\n#BOS 1\nwe\tPPER\t--\tSB\t500\n#500\tS\t--\t--\t0\n#EOS 1",
    "EXPLAIN": "  QUERY PLAN\n-----\n Seq Scan on t  (cost=0.00..35.50 rows=2550 width=4)",
    "EXPLAIN's": "Hash Join  (cost=1.09..2.19 rows=4 width=8)\n  ->  Seq Scan on a",
    "Graphviz": "digraph G {\n a -> b\n}",
}


@pytest.mark.parametrize("name", XML)
def test_xml_that_encodes_trees_is_named(name, tmp_path):
    (tmp_path / "a.xml").write_text(XML[name])
    for source in (tmp_path, io.StringIO(XML[name])):
        with pytest.raises(FormatError, match=f"{name}.*format='xml'"):
            read(source)
    assert len(read(tmp_path, "xml")) == 1


@pytest.mark.parametrize("name", ONE_LINE | FILES)
def test_other_notations_are_named(name):
    text = (ONE_LINE | FILES)[name]
    with pytest.raises(FormatError, match=name):
        parse(text)
    if name in ONE_LINE:
        for table in (in_a_table(text), in_a_table(text).replace("tree\n", "other\n", 1)):
            with pytest.raises(FormatError, match=name):
                parse(table, "csv")
        with pytest.raises(FormatError, match=name):
            as_forest([text])


@pytest.mark.parametrize(
    "text", ["(CD 1,000)", "(S (NP a) (, ,) (SYM /) (NN note:) (X y))", "(. .)", "(.)", "(/ a b)"]
)
def test_brackets_stay_brackets(text):
    assert parse(text) == as_forest([text]) == parse(text, "bracket")


@pytest.mark.parametrize("content", [b"\x89PNG\r\n\x1a\n\0\0\0\r", b"PK\3\4\x14\0\xff", b"\0" * 9])
def test_a_binary_file_is_called_binary(content):
    for stored in (content, gzip.compress(content)):
        with pytest.raises(FormatError, match="a binary file"):
            read(io.BytesIO(stored))


@pytest.mark.parametrize(
    ("text", "leaves"),
    [
        ('("a,b","c""d");', ["a,b", 'c"d']),
        (r"('d\'Or':1,b:1);", ["d'Or", "b"]),
        (r"('Xa\'':1,'a\':1);", ["Xa'", "a\\"]),
        ("(x[9606].1:0.1,y:0.2);", ["x.1", "y"]),
        ("(a#1,b#1,strain#H1);", ["a#1", "b#1", "strain#H1"]),
    ],
)
def test_newick_dialects(text, leaves):
    assert parse(text)[0].labels == ["", *leaves]


@pytest.mark.parametrize(
    "text", ["((a,(b)#H1),(#H1,c));", "((#LGT2:1::0.3,a),((b)x#LGT2,c));", "((a,(b)#1),(#1,c));"]
)
def test_a_network_is_no_tree(text):
    with pytest.raises(FormatError, match="a network"):
        parse(text)


@pytest.mark.parametrize(
    "block",
    [
        "data; dimensions ntax=3 nchar=4; matrix\nHomo AC\nGT\n'Pan x' A{CG}[c]GT Mus ACGT;",
        "data; dimensions nchar=4; format interleave; matrix\n"
        "Homo AC\n'Pan x' AC\nMus AC\n\nHomo GT\n'Pan x' GT\nMus GT\n;",
        "data; dimensions nchar=2; format datatype=continuous; "
        "matrix Homo 1.5 2 'Pan x' 3 4 Mus 5 6;",
        "taxa; taxlabels Homo 'Pan x' Mus;",
    ],
)
@pytest.mark.parametrize(
    "tree",
    [
        "tree t = ((1,2),3);",
        "tree t = ((homo,PAN_x),3);",
        "translate 3 HOMO, b 'pan x'; tree t = ((3,b),mus);",
    ],
)
def test_nexus_leaves_get_their_declared_names(block, tree):
    forest = parse(f"#NEXUS\nbegin {block} end; begin trees; {tree} end;")
    assert forest == parse("((Homo,'Pan x'),Mus);")


@pytest.mark.parametrize(
    ("text", "condensed"),
    [
        ("HSO3(-3)GlcA(b1-3)Gal", "GlcA3S(b1-3)Gal"),
        ("Gal(b1-4)[HSO3(-6)]GlcNAc", "Gal(b1-4)GlcNAc6S"),
        ("H2PO3(-6)[SO3(-3)]Man(a1-2)Man", "Man3S6P(a1-2)Man"),
    ],
)
def test_a_substituent_joins_its_sugar(text, condensed):
    assert parse(text) == as_forest([text]) == parse(condensed)


@pytest.mark.parametrize(
    "name", ["3dLyxHep-ulosaric", "6dXylHex-4-ulo", "DLHepGlcOMe", "Gro3P", "L-gro-a-D-manHep"]
)
def test_a_rare_residue_is_one_node(name):
    for lines in ([name, "Gal(b1-4)Glc"], ["Gal(b1-4)Glc", name]):
        assert parse("\n".join(lines))[lines.index(name)].labels == [name]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("(s/see-01 :ARG0 (i/i))", "AMR"),
        ("id,glycan\n1,WURCS=2.0/1,1,0/[a2122h]/1/", "WURCS"),
        ("((..[[..))..]]", "pseudoknot"),
        ("[S [NP we] [VP ran]]", "square brackets"),
        ("((..AA..))..aa", "pseudoknot"),
    ],
)
def test_little_evidence_still_names_the_cause(text, cause):
    with pytest.raises(FormatError, match=cause):
        parse(text)


@pytest.mark.parametrize("text", ["GGG&CCC\n(((&))) (-3.0)", ">x\nGGGAA\nACCC\n(((..\n.)))"])
def test_rna_without_three_dots_in_a_line(text):
    assert parse(text) == parse(text, "rna")


def test_the_brackets_that_we_write_are_never_rna():
    marks = ".&+_<>]"
    roots = ["".join(label) for length in (1, 2, 3) for label in product(marks, repeat=length)]
    for root in roots:
        for forest in from_parents([-1], [root]), from_parents([-1, 0], [root, "1"]):
            assert parse(forest.to_brackets()) == as_forest(str(forest[0])) == forest, root
    assert str(from_parents([-1, 0], ["+", "..."])[0]) == "(+ (...))"
    assert parse("(...)").reading.format == "rna"
