"""Neurons in SWC, RNA in dot-bracket notation, and PhyloXML."""

import io
import random

import numpy as np
import pytest
from Bio import Phylo

from ktesn.io import FormatError, as_forest, parse, read

# A soma with an axon of one point, and a dendrite that runs over two points to a fork.
POINTS = ["1 1 0 0 0 5 -1", "2 3 3 4 0 1 1", "3 3 3 4 2 2 2", "4 3 3 5 2 1 3", "5 3 9 4 2 1 3"]
POINTS += ["6 2 0 0 -1 0.5 1"]
NEURON = parse("\n".join(POINTS))


def test_an_unbranched_run_is_one_node():
    assert str(NEURON[0]) == "(soma (dendrite (dendrite) (dendrite)) (axon))"
    assert NEURON.measurements["length"].tolist() == [0, 7, 1, 6, 1]
    assert NEURON.measurements["radius"].tolist() == [5, 2, 1, 1, 0.5]
    assert NEURON.measurements["z"].tolist() == [0, 2, 2, 2, -1]
    assert not NEURON.reading.sibling_order


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(POINTS[::-1]),
        "\n".join(f" {point} 0 0 0 0 # note" for point in POINTS),
        "#n type\nid,type,x,y,z,r,parent\n" + "\n".join(POINTS).replace(" ", ","),
        "\n".join(POINTS).replace(" ", "\t").replace(".", ","),
        "\n".join(" ".join(f"{float(cell):e}" for cell in p.split()) for p in POINTS),
    ],
)
def test_swc_as_programs_write_it(text):
    assert parse(text) == NEURON


def test_swc_is_no_conll():
    forest = parse("1 1 5 5 2.5 1 -1 0 0 0 0\n2 3 6 5 3.5 1 1 0 0 0 0")
    assert str(forest[0]) == "(soma (dendrite))"


def test_a_soma_of_several_points_is_one_node():
    three = [*POINTS, "7 1 0 -5 0 5 1", "8 1 0 5 0 5 1"]
    assert parse("\n".join(three)) == NEURON
    chain = parse("1 1 0 0 0 5 -1\n2 1 1 0 0 5 1\n3 1 2 0 0 5 2\n4 3 2 7 0 1 3")
    assert (str(chain[0]), chain.measurements["length"].tolist()) == ("(soma (dendrite))", [0, 7])


def test_a_soma_inside_a_run_is_kept():
    forest = parse("1 2 0 0 0 1 -1\n2 1 1 0 0 5 1\n3 3 4 0 0 1 2")
    assert str(forest[0]) == "(axon (soma (dendrite)))"
    assert forest.measurements["length"].tolist() == [0, 1, 3]


@pytest.mark.parametrize(
    ("header", "columns", "gap"),
    [
        (",id,type,x,y,z,radius,parent", "i0123456", ","),
        ("n type x y z r parent", "i0123456", " "),
        ("", "i0123456", " "),
        ("Unnamed: 0,id,type,x,y,z,radius,parent", "i0123456", ","),
        ("node_id,parent_id,x,y,z,radius,label", "0623451", ","),
        ("# columns: id type z y x radius parent", "0143256", " "),
    ],
)
def test_swc_is_read_by_its_header(header, columns, gap):
    cells = [dict(zip("i0123456", [str(n), *p.split()], strict=True)) for n, p in enumerate(POINTS)]
    rows = [gap.join(map(each.get, columns)) for each in cells]
    assert parse("\n".join([header, *rows]), "swc") == NEURON


def test_an_swc_header_that_cannot_be_followed():
    with pytest.raises(FormatError, match="not in SWC's order"):
        parse("id x y z width kind parent\n" + POINTS[0], "swc")


def test_long_swc_ids():
    rows = [point.split() for point in POINTS]
    long = {str(n): str(10**17 + n) for n in range(1, 7)} | {"-1": "-1"}
    assert parse("\n".join(" ".join([long[r[0]], *r[1:6], long[r[6]]]) for r in rows)) == NEURON


@pytest.mark.parametrize("format", [None, "swc"])
def test_a_comment_in_swc_need_not_be_decoded(format):
    text = "\n".join(["# µm", *POINTS]) + " # ©"
    assert read(io.BytesIO(text.encode("latin-1")), format) == NEURON


def test_the_pieces_of_a_neuron_are_one_tree():
    forest = parse("1 1 0 0 0 1 -1\n7 2 1 1 1 NA -1\n8 2 1 1 3 1 7")
    assert str(forest[0]) == "(ROOT (soma) (axon (axon)))"
    assert forest.measurements["length"][1:].tolist() == [0, 0, 2]


def test_runs_agree_with_a_plain_walk():
    rng = random.Random(0)
    parents = [-1] + [n - 1 if rng.random() < 0.9 else rng.randrange(n) for n in range(1, 300)]
    text = "\n".join(f"{n} 3 {n} 0 0 1 {parent}" for n, parent in enumerate(parents))
    measured = parse(text).measurements
    for node, length in zip(measured["x"][1:], measured["length"][1:], strict=True):
        above = parents[int(node)]
        while above and parents.count(above) == 1:
            above = parents[above]
        assert length == node - above


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2 3 0 0 0 1 9", ":2: the parent 9 is no point's id"),
        ("1 3 0 0 0 1 1", ":2: two points have the id 1"),
        ("2 3 0 0 x 1 1", ":2: expected SWC's"),
        ("2 3 0 0 1", ":2: expected SWC's"),
        ("2 3 0 0 0 1 3\n3 3 0 0 0 1 2", "a cycle"),
        ("2 3 0 0 0 1 3\n3 3 0 0 0 1 2\n4 3 0 0 0 1 2", "a cycle"),
    ],
)
def test_bad_swc(row, cause):
    with pytest.raises(FormatError, match=cause):
        parse(f"1 1 0 0 0 1 -1\n{row}")


BARE, SEQUENCE = "((...))((...))", "GCAAAGCAUCCCAU"
HAIRPINS = "(root (GC (CG A A A)) (AU (UA C C C)))"


@pytest.mark.parametrize("after", ["", " (-1.20)", " ( -1.20)", "\t-1.2", "(-1.2)"])
@pytest.mark.parametrize("before", ["", f"{SEQUENCE}\n", f"{SEQUENCE.lower().replace('u', 't')} "])
@pytest.mark.parametrize("header", ["", ">a hairpin\n"])
def test_an_rna_is_one_tree(header, before, after):
    text = header + before + BARE + after
    forest = parse(f"{text}\n{text}", None if after[:1] != "\t" else "rna")
    expected = HAIRPINS if before else "(root" + " (pair (pair base base base))" * 2 + ")"
    assert forest.to_brackets() == parse(expected * 2).to_brackets()
    assert forest[:1] == as_forest([text])
    assert [values[0] for values in forest.measurements.values()] == [-1.2] * bool(after)
    assert (forest.names[0] == "a") == bool(header)


@pytest.mark.parametrize(
    ("text", "n_trees"),
    [
        (">a\nGCAAAGC\nAUCCCAU\n((...))\n((...))", 1),
        (f"{SEQUENCE}\n<<...>>[[...]]", 1),
        ("GCAAAGC&AUCCCAU\n((...))&((...))", 1),
        (f"{SEQUENCE} -120 100\n{BARE} -1.2\n{BARE} -0.5", 2),
        (
            f"{SEQUENCE}\n{BARE} ( -1.20)\n({{,..}})((...)) [ -1.50]\n{BARE} {{ -1.20 d=0.5}}\n"
            " frequency of mfe structure in ensemble 0.6; ensemble diversity 1.0",
            1,
        ),
        (f"#Name: x\n#Length: 14\n{SEQUENCE}\n{BARE}", 1),
        (f"{SEQUENCE}\n{BARE} (-1.2)\n((,.,))((.,.)) [ -4.93]", 1),
        (
            f"length = 14\n{SEQUENCE}\n{BARE}\n minimum free energy = -1.20 kcal/mol\n"
            "({,..})((...))\n free energy of ensemble = -1.50 kcal/mol",
            1,
        ),
        ("GCAAAGC+AUCCCAU\n((...))+((...))", 1),
        (f"{SEQUENCE}\n<<___>>((:,-))", 1),
        (f"name,fold\nx,{SEQUENCE} {BARE}", 1),
    ],
)
def test_rna_as_programs_write_it(text, n_trees):
    assert parse(text).to_brackets() == parse(HAIRPINS * n_trees).to_brackets()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("((..[[...))..]]", "pseudoknot"),
        ("((..AA...))..aa", "pseudoknot"),
        ("((...)))", "at base 8 closes nothing"),
        ("(((...))", "at base 1 is never closed"),
        ("GGAAACCC\n((...))", "8 bases, but its structure 7"),
        (">a\nGGAAACC\n>b\n((...))", ":1: in 'a', the structure is missing"),
    ],
)
def test_bad_rna(text, cause):
    with pytest.raises(FormatError, match=cause):
        parse(text)


@pytest.mark.parametrize("name", ["a.txt", "a.tsv", "a.dbn"])
@pytest.mark.parametrize("classes", [[1, 0], [-1, 1], ["tRNA", "rRNA"]])
def test_a_class_after_a_structure_is_no_energy(tmp_path, name, classes):
    (tmp_path / name).write_text("".join(f"((...))\t{each}\n" for each in classes))
    forest = read(tmp_path / name)
    assert (forest.targets.tolist(), len(forest.measurements)) == (classes, 0)


def test_rna_marks_are_no_brackets():
    assert parse("(((___)))") == parse("(((...)))") == parse("(((.+..)))")
    assert parse("((...)),\n(....),", "csv") == parse("((...))\n(....)")


def phyloxml(clade):
    root = "<phyloxml xmlns='http://www.phyloxml.org' xmlns:o='urn:o'>"
    return parse(f"{root}<phylogeny><clade>{clade}</clade></phylogeny></phyloxml>")


@pytest.mark.parametrize(
    "clade",
    [
        "<taxonomy><id>1</id><code>a</code></taxonomy>",
        "<sequence><name>a</name><annotation><desc>b</desc></annotation></sequence>",
        "<taxonomy><code>b</code></taxonomy><name>a</name><o:name>c</o:name>",
        "<name>a</name><o:clade/><o:taxonomy><code>b</code></o:taxonomy>",
        "<name>a</name><property ref='x:target'>1</property><property ref='id'>2</property>",
    ],
)
def test_what_names_a_clade(clade):
    assert phyloxml(clade) == parse("(a)")


@pytest.mark.parametrize("step", [1, -1])
def test_each_type_of_confidence_is_a_measurement(step):
    parts = ["<confidence type='bootstrap'>95", "<confidence type='probability'>0.8"][::step]
    measured = phyloxml("".join(part + "</confidence>" for part in parts)).measurements
    assert (measured["support"].tolist(), measured["probability"].tolist()) == ([95], [0.8])


def test_phyloxml_has_a_tree_for_each_phylogeny():
    clades = (
        "<clade><confidence type='bootstrap'>90</confidence><taxonomy><name>x</name></taxonomy>"
        "<clade branch_length='1'><name>a</name><property ref='r'>5</property></clade>"
        "<clade><branch_length> 2 </branch_length><name>b</name></clade></clade>"
    )
    text = f"<phyloxml>{f'<phylogeny><name>t</name>{clades}</phylogeny>' * 2}</phyloxml>"
    assert parse(text) == parse("(a[&r=5]:1,b:2)90;" * 2)
    assert parse(text).names.tolist() == ["t", "t"]
    with pytest.warns(UserWarning, match="the length 'x' is no number"):
        assert len(parse(text.replace(" 2 ", "x", 1), errors="skip")) == 1


def test_the_public_samples(data):
    file = data / "samples/phyloxml_examples.xml"
    ours, theirs = read(file), as_forest(list(Phylo.parse(file, "phyloxml")))
    assert (len(ours), ours.to_brackets()) == (14, theirs.to_brackets())
    for name in ("length", "support"):
        np.testing.assert_array_equal(ours.measurements[name], theirs.measurements[name])
    assert read(data / "samples/722817260.swc").sizes.tolist() == [1290]
    assert read(data / "samples/1y26_ss.dotbracket").sizes.tolist() == [51]
