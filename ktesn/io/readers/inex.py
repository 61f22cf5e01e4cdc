"""The INEX XML Mining sets: `class:tree` a line, as in `10:1(31($) 65(4($)))`."""

from ktesn.io._scanner import Scanner
from ktesn.io.collector import Collector
from ktesn.io.options import Reading
from ktesn.io.source import Source


def read(source: Source, reading: Reading, out: Collector) -> None:
    for number, line in source.lines():
        with out.record(number):
            scanner = Scanner(line, out.nodes)
            target = scanner.inex_class()
            scanner.inex()
            scanner.finish()
            out.keep(target=target)


def add_tree(text: str, reading: Reading, out: Collector) -> None:
    scanner = Scanner(text, out.nodes)
    scanner.inex()
    scanner.finish()
