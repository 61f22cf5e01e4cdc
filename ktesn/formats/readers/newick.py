"""Newick, the notation of phylogenies: `(a:0.1,'b c':0.2)root;`."""

import re

from ktesn.formats._builder import Builder
from ktesn.formats._scanner import Scanner
from ktesn.formats.collector import Collector
from ktesn.formats.errors import FormatError
from ktesn.formats.readers.nexus import is_nexus
from ktesn.formats.source import Source

COMMENTS = (b"#", b"//")
END = re.compile(r";[ \t]*(?:\[|//|$)", re.MULTILINE)
ENDS_APART = re.compile(r"\n\s*;\s*\Z")  # brackets would take that line for a comment
# PAML and PHYLIP put the number of species, of trees or both on a line above the trees.
COUNTS = re.compile(rb"\d+(?:[ \t]+\d+)?[ \t]*\n\s*(?=[(\[])")


def read(source: Source, out: Collector) -> None:
    if is_nexus(source.text):
        raise FormatError("this is NEXUS; read it with format='nexus' (--format nexus)")
    scanner = Scanner(source.text, out.nodes)
    while scanner.pass_comments(COMMENTS):
        scanner.take(COUNTS)
        with out.record(scanner.line):
            if scanner.pass_newick_comments():
                out.record(scanner.line)
                scanner.newick()
                out.keep()
            continue
        scanner.pass_broken_newick()


def add_tree(text: str, out: Collector) -> None:
    scanner = Scanner(text, out.nodes)
    scanner.newick()
    scanner.pass_newick_comments()
    scanner.finish()


def starts_with_fork(text: str) -> bool:
    """Whether the text starts with a Newick tree that has a comma, with or without its ';'."""
    scanner = Scanner(text, Builder())
    try:
        return scanner.pass_comments(COMMENTS) and scanner.newick_nodes() > 0
    except FormatError:
        return False
