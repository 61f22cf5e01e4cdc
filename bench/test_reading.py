"""How fast files are read, and how time and memory grow with the input."""

import gzip
import statistics
import timeit
import tracemalloc
from pathlib import Path

import nltk
import pytest
import sklearn

from bench.measuring import best_times
from ktesn import parse, read

MILLION = 1_000_000


def seconds(function, calls=1):
    return timeit.timeit(function, number=calls)


def measured(benchmark, function, rounds=5):
    benchmark.pedantic(function, rounds=rounds, warmup_rounds=1)
    return benchmark.stats.stats.min


def peak_memory(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def treebank(data):
    files = sorted(data.glob("samples/*.mrg"))
    return [tree for file in files for tree in file.read_text().strip().split("\n\n")] * 60


def questions(data):
    return [str(tree) for tree in read(data / "trec/train_5500.coarse.klp.gz", view="grct")]


@pytest.mark.parametrize("corpus", [treebank, questions])
def test_brackets_against_nltk(benchmark, report, data, tmp_path, corpus):
    """NLTK is handed the trees already split and in memory; ktesn reads the file."""
    trees = corpus(data)
    (tmp_path / "trees.txt").write_text("\n".join(trees), "utf-8")
    ours = measured(benchmark, lambda: read(tmp_path / "trees.txt"))
    (theirs,) = best_times(lambda: [nltk.Tree.fromstring(tree) for tree in trees], rounds=3)
    report(f"reading the {corpus.__name__}", ktesn=ours, nltk=theirs, speed_up=theirs / ours)
    assert theirs / ours >= 10


def test_inex(benchmark, report, data):
    report("reading INEX 2006", ktesn=measured(benchmark, lambda: read(data / "inex2006")))
    assert len(read(data / "inex2006")) == 12_107


@pytest.mark.parametrize("vectors", [False, True])
def test_trec(benchmark, report, data, vectors):
    files = sorted(data.glob("trec/*.klp.gz"))
    ours = measured(benchmark, lambda: read(files, view="grct", vectors=vectors))
    (gunzip,) = best_times(lambda: [gzip.decompress(file.read_bytes()) for file in files])
    report(f"reading TREC, {vectors=}", ktesn=ours, gunzip=gunzip)
    assert len(read(files, view="grct", vectors=vectors)) == 5952


def test_phylogenies(benchmark, report, data):
    file = data / "measured/phylogenies.csv.gz"
    ours = measured(benchmark, lambda: read(file), rounds=3)
    report("reading the phylogenies", ktesn=ours, MB=peak_memory(lambda: read(file)) / 1e6)
    assert len(read(file).measurements.numbers) > 1_790_000


def test_python_source_on_every_core(benchmark, report):
    folder = Path(sklearn.__file__).parent
    ours = measured(benchmark, lambda: read(folder, "python"), rounds=3)
    (alone,) = best_times(lambda: read(folder, "python", n_jobs=1), rounds=3)
    report("reading scikit-learn's source", ktesn=ours, one_core=alone, speed_up=alone / ours)
    assert read(folder, "python") == read(folder, "python", n_jobs=1)


WORD = "{}\tw\t_\tX\t_\t_\t{}\tdep\t_\t_\n"
# What comes first, the record to repeat, what comes last, and the repeats of the smaller input.
GROWING = {
    "bracket": ("", "(S (NP (D the) (N cat)) (VP (V sat)))\n", "", 10_000),
    "conllu": ("", WORD.format(1, 2) + WORD.format(2, 0) + "\n", "", 1000),
    "csv": ("tree,target\n", "(a (b c) (d e)),1\n", "", 2000),
    "curly": ("", "{a{b{c}}{d}}\n", "", 10_000),
    "html": ("<html>", "<div><p>a<b>b</b></div>", "", 2000),
    "inex": ("", "1:1(31(65($)) 4($))\n", "", 5000),
    "iupac": ("", "Gal(b1-4)[Fuc(a1-3)]GlcNAc\n", "", 500),
    "json": ("[", '{"a": [1, 2], "b": "c"},', "0]", 2000),
    "jsonl": ("", '{"label": "a", "children": ["b", "c"]}\n', "", 1000),
    "kcf": ("", "ENTRY G\nNODE 2\n1 Glc\n2 Gal\nEDGE 1\n1 2:b1 1:4\n///\n", "", 300),
    "kelp": ("", "A |BT:t| (a(b)(c)) |ET| |BV:v| x:1 y:2 |EV|\n", "", 2000),
    "newick": ("", "((a:1,b:2)c:1,d:3)e;\n", "", 2000),
    "phyloxml": (
        "<phyloxml>",
        "<phylogeny><clade><clade/></clade></phylogeny>",
        "</phyloxml>",
        2000,
    ),
    "rna": ("", ">a\nGGAAACC\n((...)) (-1.2)\n", "", 1000),
    "python": ("", "def f(x):\n    return x + 1\n", "", 1000),
    "svmlight-tk": ("", "+1 |BT| (a (b c)) |ET| 1:1 2:2\n", "", 2000),
    "xml": ("<r>", "<a><b>text</b><c/></a>", "</r>", 5000),
}


@pytest.mark.parametrize("format", GROWING)
def test_ten_times_the_input(benchmark, report, format):
    first, record, last, n = GROWING[format]
    small, large = (first + record * count + last for count in (n, 10 * n))
    # Ten small inputs take about as long as one large, so a busy machine slows both alike.
    time_ratio = statistics.median(
        10 * seconds(lambda: parse(large, format)) / seconds(lambda: parse(small, format), 10)
        for _ in range(9)
    )
    memory_ratio = peak_memory(lambda: parse(large, format)) / peak_memory(
        lambda: parse(small, format)
    )
    speed = len(large) / measured(benchmark, lambda: parse(large, format), rounds=1) / 1e6
    report(f"reading 10x the {format}", time=time_ratio, memory=memory_ratio, MB_a_second=speed)
    assert max(time_ratio, memory_ratio) <= 12


@pytest.mark.parametrize("shape", ["chain", "star"])
@pytest.mark.parametrize("format", ["bracket", "newick", "xml", "json"])
def test_a_million_deep_or_wide(benchmark, report, format, shape):
    n = MILLION
    chain, star = {
        "bracket": ("(a " * n + "b" + ")" * n, "(a" + " b" * n + ")"),
        "newick": ("(" * n + ")" * n + ";", "(" + "," * (n - 1) + ");"),
        "xml": ("<a>" * n + "<b/>" + "</a>" * n, "<a>" + "<b/>" * n + "</a>"),
        "json": ("[" * n + "0" + "]" * n, "[" + "0," * (n - 1) + "0]"),
    }[format]
    forest = benchmark.pedantic(parse, (chain if shape == "chain" else star, format))
    report(f"reading a {shape} of a million", **{format: benchmark.stats.stats.min})
    assert forest.sizes.tolist() == [n + 1]
