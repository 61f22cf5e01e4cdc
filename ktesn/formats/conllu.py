"""CoNLL-U dependency trees: a word a line, and a blank line after each sentence."""

import re
from collections.abc import Iterator
from itertools import groupby

from ktesn.formats._builder import Builder
from ktesn.formats.collector import Collector
from ktesn.formats.errors import FormatError, excerpt
from ktesn.formats.source import Source

COLUMNS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
LABEL_COLUMNS = ("form", "lemma", "upos", "xpos", "feats", "deprel")
HEAD = COLUMNS.index("head")
ADDED_ROOT = "ROOT"
SENTENCE_ID = re.compile(r"#\s*sent_id\s*=\s*(.+)")
RANGE_OR_EMPTY_NODE = re.compile(r"\d+[-.]\d+")

Line = tuple[int, str]


def read(source: Source, out: Collector, *, label_column: str = "upos") -> None:
    column = COLUMNS.index(label_column)
    for block in _blocks(source.text):
        if words := [(number, line) for number, line in block if line[0] != "#"]:
            ids = (match[1] for _, line in block if (match := SENTENCE_ID.match(line)))
            with out.record(block[0][0], next(ids, None)):
                _add_sentence(words, column, out.nodes)
                out.keep()


def _blocks(text: str) -> Iterator[list[Line]]:
    lines = enumerate(map(str.strip, text.split("\n")), 1)
    return (list(block) for filled, block in groupby(lines, lambda line: bool(line[1])) if filled)


def _add_sentence(lines: list[Line], column: int, nodes: Builder) -> None:
    labels: list[str] = []
    heads = []
    for number, line in lines:
        cells = line.split("\t") if "\t" in line else re.split(" +", line)
        if RANGE_OR_EMPTY_NODE.fullmatch(cells[0]):
            continue
        if len(cells) not in (8, 10):  # CoNLL-X files may leave out the last two
            raise FormatError(f"line {number} has {len(cells)} columns, not 10")
        if cells[0].strip() != str(len(labels) + 1):
            raise FormatError(
                f"line {number} should have the ID {len(labels) + 1}, not {excerpt(cells[0])}"
            )
        labels.append(cells[column].strip(" "))
        heads.append((number, cells[HEAD].strip()))
    if not labels:
        raise FormatError("the sentence has no words")

    index = {str(word): word for word in range(len(labels) + 1)}
    for number, head in heads:
        if head not in index:
            raise FormatError(f"the HEAD on line {number}, {excerpt(head)}, is no word's ID")
    parents = [index[head] for _, head in heads]
    if parents.count(0) > 1:
        nodes.add_parents([ADDED_ROOT, *labels], [-1, *parents])
    else:
        nodes.add_parents(labels, [parent - 1 for parent in parents])
