"""Newick, the notation of phylogenies: `(a:0.1,'b c':0.2)root;`."""

import re

from ktesn.io._builder import Builder
from ktesn.io._scanner import Scanner
from ktesn.io.annotations import pairs_of, unquoted
from ktesn.io.collector import Collector
from ktesn.io.errors import FormatError
from ktesn.io.options import Reading
from ktesn.io.source import Source

COMMENTS = (b"#", b"//")
# Or, as a first group, a quoted label. An apostrophe within a word opens none.
COMMENT = r"""((?<![^\s(,)=])'(?:[^'\n]|'')*+')|\[(?:[^][]|\[[^][]*+\])*+\]|^[ \t]*+(?:#|//).*+"""
END = re.compile(r";[ \t]*(?:\[|//|$)", re.MULTILINE)
# A line or a text that ends as only Newick does. Brackets would take a lone ';' for a comment.
LINE_END = re.compile(r"(?!.*[^]\s(,;][ \t]*+\().*;[ \t]*+(?:\[|//|$)", re.MULTILINE)
TEXT_END = re.compile(r"\)[^\s()]*+\s*+;\s*+\Z")
LABEL_BEFORE_CHILD = re.compile(r"""\([\s(]*+[^][\s(),;'"]++\s*+\(""")
SPACE_IN_NAME = re.compile(r"(?<=[\w.]) +(?=\w)")
COMMA_BY_NAME = re.compile(r"[^\s(,],\s*+[^\W\d]|[^\W\d],\s*+\(|\),")
# PAML and PHYLIP put the number of species, of trees or both on a line above the trees.
COUNTS = re.compile(rb"\d+(?:[ \t]+\d+)?[ \t]*\n\s*(?=[(\[])")
# TreeBASE puts a comment first, and some programs leave out the #NEXUS.
NEXUS = re.compile(r"\s*+(?:\[[^]]*+\]\s*+)*+(?:#nexus\b|begin\s+\w+\s*;)", re.IGNORECASE)


def read(source: Source, reading: Reading, out: Collector) -> None:
    source.allow_bad_bytes_in(COMMENT)
    if NEXUS.match(source.text):
        raise FormatError("this is NEXUS; read it with format='nexus'")
    scanner = scanner_of(source.text, reading, out)
    while scanner.pass_comments(COMMENTS):
        scanner.take(COUNTS)
        with out.record(scanner.line):
            scanner.notes = []
            if scanner.pass_newick_comments():
                out.record(scanner.line)
                target = dict(pairs_of(scanner.notes)).get("target") if scanner.notes else None
                scanner.newick()
                if target is None:
                    out.keep()
                else:
                    out.keep(target=unquoted(target), is_text=target.startswith('"'))
            continue
        scanner.pass_broken_newick()
    note_supports(scanner, reading, out)


def add_tree(text: str, reading: Reading, out: Collector) -> None:
    scanner = scanner_of(text, reading, out)
    scanner.newick()
    scanner.pass_newick_comments()
    scanner.finish()
    note_supports(scanner, reading, out)


def scanner_of(text: str, reading: Reading, out: Collector) -> Scanner:
    scanner = Scanner(text, out.nodes)
    scanner.measures = bool(reading.measurements)
    # Where roots hold the targets, a number in a label's place is no support.
    scanner.takes_supports = scanner.measures and reading.targets != "root"
    return scanner


def note_supports(scanner: Scanner, reading: Reading, out: Collector) -> None:
    """Without measurements, supports would have been labels."""
    if scanner.met_supports and reading.targets != "root":
        out.depends_on(reading, "measurements")


def is_shown_by(text: str) -> bool:
    """Whether a text that starts with '(' ends as Newick does, or parts its nodes by commas."""
    if LABEL_BEFORE_CHILD.match(head := text[: 2**16]):
        return False
    if LINE_END.match(head) or TEXT_END.search(text[-200:]):
        return True
    if "," not in head:
        return False
    if " " in head and COMMA_BY_NAME.search(head) and _has_fork(SPACE_IN_NAME.sub("_", head)):
        return True
    return _has_fork(text)


def _has_fork(text: str) -> bool:
    try:
        return Scanner(text, Builder()).newick_nodes() > 0
    except FormatError:
        return False
