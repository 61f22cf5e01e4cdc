"""Bracket notation, as in the Penn Treebank: `(S (NP we) (VP ran))`."""

from ktesn.formats._builder import Builder
from ktesn.formats._scanner import Scanner
from ktesn.formats.collector import Collector
from ktesn.formats.source import Source

# Between trees: the Penn Treebank's banner, the Chinese Treebank's markup, and the usual marks.
COMMENTS = (b"*", b"<", b"#", b"%", b";", b"//")


def read(source: Source, out: Collector, *, words: bool = True) -> None:
    scanner = Scanner(source.text, out.nodes)
    while scanner.pass_comments(COMMENTS):
        with out.record(scanner.line):
            for line in scanner.bracket_block(words):
                out.record(line).keep()


def add_tree(text: str, nodes: Builder, *, words: bool = True) -> None:
    scanner = Scanner(text, nodes)
    scanner.brackets(words)
    scanner.finish()
