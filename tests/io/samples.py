"""A small file of each format."""

SAMPLES = {
    "bracket": ("a.mrg", "( (S (NP café)\n     (VP ran)))\n(X (Y z))\n"),
    "conllu": (
        "a.conllu",
        "# sent_id = 1\n1\tcafé\t_\tN\t_\t_\t2\tdep\t_\t_\n2\tran\t_\tV\t_\t_\t0\troot\t_\t_\n\n"
        "1\tz\t_\tX\t_\t_\t0\troot\t_\t_\n",
    ),
    "csv": ("a.csv", 'id,tree,target\n1,"(café (, ,))",yes\n2,(X z),no\n'),
    "curly": ("a.curly", "{café{b}{\\{}}\n{X{z}}\n"),
    "html": ("a.html", "<!DOCTYPE html>\n<p>café<p><b>z</b>\n"),
    "inex": ("a.tree", "1:café(2($) 3($))\n2:4($)\n"),
    "iupac": ("a.iupac", "Gal(β1-4)[Fuc(a1-3)]GlcNAc\nGlc\n"),
    "json": ("a.json", '{\n "café": [1, "\\n", true],\n "b": {"c": null}\n}\n'),
    "jsonl": ("a.jsonl", '{"label": "café", "children": ["b"], "target": 1}\n' * 2),
    "kcf": ("a.kcf", "ENTRY é Glycan\nNODE 2\n 1 Glc 0 0\n 2 Gal 1 0\nEDGE 1\n 1 2:b1 1:4\n///\n"),
    "kelp": ("a.klp", "A |BT:t| (café(b)) |ET| |BV:v| w:1 |EV|\nB |BT:t| (X) |ET|\n"),
    "newick": ("a.nwk", "[&R] (café:1,\n'b c':2)r;\n(z)X;\n"),
    "nexus": (
        "a.nex",
        "#NEXUS\n[a;]\nbegin trees;\ntranslate 1 café,\n 2 'b c';\ntree t = [&R] (1:1,2)r;\nend;\n",
    ),
    "phyloxml": (
        "a.xml",
        "<phyloxml xmlns='http://www.phyloxml.org'>\n<phylogeny><clade>\n<clade branch_length='1'>"
        "<name>café</name></clade>\n<clade/></clade></phylogeny></phyloxml>\n",
    ),
    "python": ("a.py", "def f(x):\n    return 'café' + x\n"),
    "rna": ("a.dbn", ">café\nGGAAACC\n((...)) (-1.20)\n>b\n(...).\n"),
    "svmlight-tk": ("a.txt", "+1 |BT| (café b) |ET| 1:0.5 |EV|\n-1 |BT| (X z) |ET|\n"),
    "swc": ("a.swc", "# café\n1 1 0 0 0 2 -1\n2 3 0 1.5 0 1 1\n3 3 1 0 0 1 1\n"),
    "tsv": ("a.tsv", "tree\ttarget\n(café b)\t1\n(X z)\t2\n"),
    "xml": ("a.xml", "<?xml version='1.0'?>\n<café xmlns:p='u'>\n<p:b/>&amp;</café>\n"),
    # Source code, which only its extension tells apart.
    "c": ("a.c", '#include <a.h>\nchar *f(void) {\n    return "café";\n}\n'),
    "cpp": ("a.cpp", 'auto f() {\n    return std::string("café");\n}\n'),
    "csharp": ("a.cs", 'class A {\n    string F() => "café";\n}\n'),
    "go": ("a.go", 'package a\nfunc f() string {\n    return "café"\n}\n'),
    "java": ("A.java", 'class A {\n    String f() { return "café"; }\n}\n'),
    "javascript": ("a.js", "function f(x) {\n    return 'café' + x\n}\n"),
    "rust": ("a.rs", 'fn f() -> &str {\n    "café"\n}\n'),
    "tsx": ("a.tsx", 'const f = (x: string) =>\n    <b id="café">{x}</b>;\n'),
    "typescript": ("a.ts", "function f(x: string) {\n    return 'café' + x;\n}\n"),
}
