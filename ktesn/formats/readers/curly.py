"""Curly brackets, as tree edit distance programs use them: `{a{b}{c}}`."""

from ktesn.formats._builder import Builder
from ktesn.formats._scanner import Scanner
from ktesn.formats.collector import Collector
from ktesn.formats.source import Source


def read(source: Source, out: Collector) -> None:
    scanner = Scanner(source.text, out.nodes)
    while scanner.pass_comments((b"#",)):
        with out.record(scanner.line):
            for line in scanner.curly_block():
                out.record(line).keep()


def add_tree(text: str, nodes: Builder) -> None:
    scanner = Scanner(text, nodes)
    scanner.curly()
    scanner.finish()
