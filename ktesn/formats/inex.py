"""The INEX XML Mining sets: `class:tree` a line, as in `10:1(31($) 65(4($)))`."""

from ktesn.formats._builder import Builder
from ktesn.formats._scanner import Scanner
from ktesn.formats.collector import Collector
from ktesn.formats.errors import FormatError, excerpt
from ktesn.formats.source import Source


def read(source: Source, out: Collector) -> None:
    for number, line in source.lines():
        with out.record(number):
            target, colon, tree = line.partition(":")
            if not (target and colon) or "(" in target:
                raise FormatError(f"expected class:tree, not {excerpt(line)}")
            add_tree(tree, out.nodes)
            out.keep(target=target.rstrip())


def add_tree(text: str, nodes: Builder) -> None:
    scanner = Scanner(text, nodes)
    scanner.inex()
    scanner.finish()
