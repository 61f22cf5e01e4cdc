"""Bracket notation, as in the Penn Treebank: `(S (NP we) (VP ran))`."""

import re

from ktesn.io._scanner import Scanner
from ktesn.io.collector import Collector
from ktesn.io.errors import FormatError
from ktesn.io.options import Reading
from ktesn.io.source import Source

# Between trees: the Penn Treebank's banner, the Chinese Treebank's markup, and the usual marks.
COMMENTS = (b"*", b"<", b"#", b"%", b";", b"//")
ID = r"\w[^\s(),;|]*+"
ID_BEFORE_TREE = re.compile(rf"^({ID})[ \t]+(?=\()", re.MULTILINE)
NEXT_TREE = re.compile(rb" *(?=\()")  # after a tab, it would be the next cell of a table
COMMENT_LINES = re.compile(r"(?:\s*+(?:[*<#%;]|//).*+)*+\s*+")


def read(source: Source, reading: Reading, out: Collector) -> None:
    words = bool(reading.words)
    if _has_ids(source.text):
        _read_with_ids(source.text, reading, out)
        return
    scanner = Scanner(source.text, out.nodes)
    while scanner.pass_comments(COMMENTS):
        with out.record(scanner.line):
            for line in scanner.bracket_block(words):
                out.record(line).keep()
    if scanner.met_words:
        out.depends_on(reading, "words")


def add_tree(text: str, reading: Reading, out: Collector) -> None:
    scanner = Scanner(text, out.nodes)
    scanner.brackets(bool(reading.words))
    scanner.finish()
    if scanner.met_words:
        out.depends_on(reading, "words")


def add_foreign_tree(text: str, reading: Reading, out: Collector) -> None:
    r"""As `add_tree`, for KeLP and SVM-light-TK, which have empty trees and no escapes.

    `(SYM \)` parses only if its backslash is literal.
    """
    size = out.nodes.size
    try:
        add_tree(text, reading, out)
    except FormatError:
        out.nodes.truncate(size)
        add_tree(text.replace("\\", "\\\\").strip() or r"(\u{})", reading, out)


def _has_ids(text: str) -> bool:
    """Whether an id comes before the first tree, and no tree starts a line without one."""
    comments = COMMENT_LINES.match(text)
    return bool(comments and ID_BEFORE_TREE.match(text, comments.end())) and "\n(" not in text


def _read_with_ids(text: str, reading: Reading, out: Collector) -> None:
    above, *parts = ID_BEFORE_TREE.split(text)
    line = 1 + above.count("\n")
    for id, tree in zip(parts[::2], parts[1::2], strict=True):
        with out.record(line, id):
            scanner = Scanner(tree, out.nodes)
            n_trees = 0
            while scanner.take(NEXT_TREE) is not None:
                scanner.brackets(bool(reading.words))
                n_trees += 1
            scanner.pass_comments(COMMENTS)
            scanner.finish()
            if scanner.met_words:
                out.depends_on(reading, "words")
            for _ in range(n_trees):
                out.keep()
        line += tree.count("\n")
