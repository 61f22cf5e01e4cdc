"""The public files: their stated counts, and the trees that other libraries read from them."""

import conllu
import nltk
import numpy as np
import pytest
from Bio import Phylo

from ktesn.io import FormatError, as_forest, read

TREEBANKS = ["110CYL067.mrg", "110CYL072.mrg", "RindnerBonnie.mrg"]
DEPENDENCIES = ["20111108072305AAPJTjj_ans.xml.conllu", "292841.xml.conllu"]
PHYLOGENIES = [
    "int_node_labels.nwk",
    "ByteOrderMarkFile.nwk",
    "dendropy-test-trees-n33-unrooted-x10a.newick",
]


def counts(forest):
    return len(forest), forest.sizes.sum()


@pytest.mark.parametrize(
    ("file", "options", "trees", "nodes"),
    [
        ("inex2006/inex06.train.elastic.tree", {}, 6053, 108_523),
        ("inex2006/inex06.test.elastic.tree", {}, 6054, 110_014),
        ("trec/train_5500.coarse.klp.gz", {"view": "grct"}, 5452, 129_483),
        ("trec/TREC_10.coarse.klp.gz", {"view": "grct"}, 500, 8781),
        ("samples/110CYL067.mrg", {}, 46, 1864),
        ("samples/110CYL072.mrg", {}, 13, 539),
        ("samples/RindnerBonnie.mrg", {}, 36, 1309),
        ("samples/CDR-test.txt", {}, 13, 5594),
        ("samples/20111108072305AAPJTjj_ans.xml.conllu", {}, 7, 83),
        ("samples/292841.xml.conllu", {}, 7, 183),
        ("samples/int_node_labels.nwk", {}, 1, 55),
        ("samples/ByteOrderMarkFile.nwk", {}, 1, 5),
        ("samples/dendropy-test-trees-n33-unrooted-x10a.newick", {}, 10, 640),
        ("samples/glyparse_3_entries.kcf", {}, 3, 27),
        ("samples/glycowork_4_entries.kcf", {}, 4, 23),
    ],
)
def test_counts_with_and_without_the_extension(
    data, tmp_path, file, options, trees, nodes, symlink
):
    assert counts(read(data / file, **options)) == (trees, nodes)
    symlink(data / file, tmp_path / "plain")
    assert counts(read(tmp_path / "plain", **options)) == (trees, nodes)


def test_apted_pairs(data):
    file = data / "samples/correctness_test_cases.json"
    assert counts(read(file, tree_column="t1") + read(file, tree_column="t2")) == (154, 741)


def test_curly_labels(data):
    file = data / "samples/parser_labels_test_data.txt"
    with pytest.warns(UserWarning, match="skipped"):  # the lines that list each tree's labels
        forest = read(file, errors="skip")
    assert counts(forest) == (8, 27)
    assert forest[7].labels == ["a", '{[b],{key:"value"}}', ""]


def test_targets_and_vectors(data):
    inex = read(data / "inex2006")
    assert (inex.targets.dtype, len(set(inex.targets)), inex.degrees.max()) == (np.int64, 18, 66)
    trec = read(data / "trec/TREC_10.coarse.klp.gz", view="grct")
    assert set(trec.targets) == {"ABBR", "DESC", "ENTY", "HUM", "LOC", "NUM"}
    assert (trec.vectors[:2] @ trec.vectors[:2].T).toarray().tolist() == [[9, 2], [2, 8]]
    cdr = read(data / "samples/CDR-test.txt")
    assert set(cdr.targets) == {-1, 1}
    assert cdr.vectors[0, 1] == 0.014705540612339973


def test_the_two_broken_glycans(data):
    file = data / "glycans/immunogenicity.csv"
    with pytest.raises(FormatError, match=r"csv:\d+: in '668', the '\]' at character 10 closes"):
        read(file, name_column="glycan_id")
    with pytest.warns(UserWarning, match=r"(?s)skipped 2 bad records.*'668'.*'17522'"):
        forest = read(file, target_column="label", name_column="glycan_id", errors="skip")
    rows = [line.split(",") for line in file.read_text().splitlines()[1:]]
    expected = [(i, g.count("(") + 1, int(y)) for i, g, y in rows if i not in ("668", "17522")]
    assert list(zip(forest.names, forest.sizes, forest.targets, strict=True)) == expected


@pytest.mark.parametrize("file", TREEBANKS)
def test_same_as_nltk(data, file):
    path = data / "samples" / file
    assert read(path) == as_forest(list(nltk.Tree.fromstring(f"(ALL {path.read_text()})")))


@pytest.mark.parametrize("file", DEPENDENCIES)
@pytest.mark.parametrize("column", ["form", "upos", "deprel"])
def test_same_as_conllu(data, file, column):
    path = data / "samples" / file
    trees = conllu.parse_tree(path.read_text("utf-8"))
    forest = read(path, label_column=column)
    assert forest == as_forest(
        trees, label=lambda t: t.token[column], children=lambda t: t.children
    )
    assert list(forest.names) == [tree.metadata["sent_id"] for tree in trees]


@pytest.mark.parametrize("file", PHYLOGENIES)
def test_same_as_biopython(data, file):
    path = data / "samples" / file
    with open(path, encoding="utf-8-sig") as text:
        assert read(path) == as_forest(Phylo.parse(text, "newick"))
