"""Curly brackets, as tree edit distance programs use them: `{a{b}{c}}`."""

from ktesn.io._scanner import Scanner
from ktesn.io.collector import Collector
from ktesn.io.options import Reading
from ktesn.io.source import Source


def read(source: Source, reading: Reading, out: Collector) -> None:
    scanner = Scanner(source.text, out.nodes)
    while scanner.pass_comments((b"#",)):
        with out.record(scanner.line):
            for line in scanner.curly_block():
                out.record(line).keep()


def add_tree(text: str, reading: Reading, out: Collector) -> None:
    scanner = Scanner(text, out.nodes)
    scanner.curly()
    scanner.finish()
