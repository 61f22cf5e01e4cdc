"""Newick, the notation of phylogenies: `(a:0.1,'b c':0.2)root;`."""

from ktesn.formats._builder import Builder
from ktesn.formats._scanner import Scanner
from ktesn.formats.collector import Collector
from ktesn.formats.errors import FormatError
from ktesn.formats.source import Source


def read(source: Source, out: Collector) -> None:
    if source.text.lstrip()[:6].upper() == "#NEXUS":
        raise FormatError("this is NEXUS; export its trees as Newick")
    scanner = Scanner(source.text, out.nodes)
    while scanner.pass_comments((b"#",)):
        with out.record(scanner.line):
            if scanner.pass_newick_comments():
                out.record(scanner.line)
                scanner.newick()
                out.keep()


def add_tree(text: str, nodes: Builder) -> None:
    scanner = Scanner(text, nodes)
    scanner.newick()
    scanner.pass_newick_comments()
    scanner.finish()
