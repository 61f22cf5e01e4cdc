"""Dependency trees in CoNLL-U and its kin: a word a line, and a blank line after each sentence."""

import re
from collections.abc import Iterator, Sequence

from ktesn.io._builder import Builder
from ktesn.io.collector import Collector
from ktesn.io.errors import FormatError, excerpt, listing
from ktesn.io.options import LABEL_COLUMNS, Reading
from ktesn.io.source import Source

OLDER_NAMES = {"upostag": "upos", "cpostag": "upos", "xpostag": "xpos", "postag": "xpos"}
ADDED_ROOT = "ROOT"
SENTENCE_ID = re.compile(r"#\s*sent_id\s*=\s*(.+)")
DECLARATION = re.compile(r"#\s*global\.columns\s*=(.*)", re.IGNORECASE)
RANGE_OR_EMPTY_NODE = re.compile(r"\d+[-.]\d+")

Line = tuple[int, list[str]]  # its number and its cells
Columns = dict[str, int]


def _columns(names: str) -> Columns:
    return {OLDER_NAMES.get(name, name): place for place, name in enumerate(names.lower().split())}


CONLL_U = _columns("id form lemma upos xpos feats head deprel")
# Each kind's columns, and what its lines hold from the seventh on.
KINDS = {
    "CoNLL-U": (CONLL_U, r"\d+\t.*"),
    "CoNLL-2008": (
        _columns("id _ _ upos _ form lemma xpos head deprel"),
        r"([^\t]*\t){2}\d+\t[^\d_][^\t]*\t.*",
    ),
    "CoNLL-2009": (
        _columns("id form lemma _ upos xpos feats _ head _ deprel"),
        r"([^\t]*\t){2}\d+\t(\d+|_|-1)\t.*",
    ),
    "a parser's CoNLL-2009": (
        _columns("id form _ lemma xpos upos _ feats _ head _ deprel"),
        r"([^\t]*\t){2}(_|-1)\t\d+\t[^\t]*\t.*",
    ),
}


def read(source: Source, reading: Reading, out: Collector) -> None:
    label_column = reading.label_column or ()
    out.depends_on(reading, "label_column")
    columns: Columns = {}
    filled: set[str] = set()
    width = 0
    for first_line, comments, lines in _blocks(source):
        if declared := _comment(comments, DECLARATION):
            columns, width = _columns(declared), 0
        if not lines:
            continue
        if not width:
            columns = columns or _undeclared_columns(source)
            _check_columns(source, columns, label_column)
            width = 1 + max(columns.get(name, 0) for name in CONLL_U)
        with out.record(first_line, _comment(comments, SENTENCE_ID)):
            words, heads = _sentence(lines, columns["id"], columns["head"], width)
            labels = {name: [w[columns[name]].strip(" ") for w in words] for name in label_column}
            _add_sentence(labels, heads, out.nodes)
            out.keep()
            if filled.isdisjoint(label_column):
                names = columns.keys() & LABEL_COLUMNS
                filled |= {n for n in names if any(w[columns[n]].strip(" _") for w in words)}
    # Many a sentence has no features, but any other empty column was not filled at all.
    if filled and filled.isdisjoint(label_column) and label_column != ("feats",):
        raise ValueError(
            f"in {source.name} the column {label_column[0]} holds only '_'; "
            f"choose with label_column= among {listing(sorted(filled))}"
        )


def _blocks(source: Source) -> Iterator[tuple[int, list[str], list[Line]]]:
    """Each run of filled lines: where it starts, its comments, and its other lines."""
    comments: list[str] = []
    lines: list[Line] = []
    for number, line in enumerate(map(str.strip, [*source.text.split("\n"), ""]), 1):
        if not line:
            if comments or lines:
                yield number - len(comments) - len(lines), comments, lines
                comments, lines = [], []
        elif line[0] == "#":
            comments.append(line)
        else:
            lines.append((number, line.split("\t") if "\t" in line else re.split(" +", line)))


def _comment(comments: list[str], pattern: re.Pattern[str]) -> str | None:
    for line in comments:
        if match := pattern.match(line):
            return match[1]
    return None


def _undeclared_columns(source: Source) -> Columns:
    """Those of the first sentence that only one kind of CoNLL accounts for."""
    rivals: list[str] = []
    for _, _, lines in _blocks(source):
        words = (cells for _, cells in lines if not RANGE_OR_EMPTY_NODE.fullmatch(cells[0]))
        ends = ["\t".join(map(str.strip, cells[6:])) for cells in words]
        fitting = [
            kind
            for kind, (_, pattern) in KINDS.items()
            if ends and all(re.fullmatch(pattern, end) for end in ends)
        ]
        if len(fitting) == 1:
            return KINDS[fitting[0]][0]
        rivals = fitting or rivals
    if rivals:
        raise FormatError(
            f"this could be {' or '.join(rivals)}; name its columns in a first line "
            "such as '# global.columns = ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL'"
        )
    return CONLL_U


def _check_columns(source: Source, columns: Columns, wanted: Sequence[str]) -> None:
    if missing := [name for name in ("id", "head") if name not in columns]:
        raise FormatError(f"global.columns names no {min(missing).upper()}, which a tree needs")
    if missing := [name for name in wanted if name not in columns]:
        choices = listing([name for name in LABEL_COLUMNS if name in columns])
        raise ValueError(
            f"{source.name} has no column {min(missing)}; choose with label_column= among {choices}"
        )


def _sentence(
    lines: list[Line], id_place: int, head_place: int, width: int
) -> tuple[list[list[str]], list[int]]:
    """Each word's cells and its head, where words count from 1 and 0 is above the root."""
    words: list[Line] = []
    index = {"0": 0}
    for number, cells in lines:
        id, expected = cells[id_place].strip() if id_place < len(cells) else "", len(index)
        if not id.isdecimal() and RANGE_OR_EMPTY_NODE.fullmatch(id):
            continue
        if len(cells) < width:
            raise FormatError(f"line {number} has {len(cells)} columns, not {width} or more")
        if id != str(expected):
            raise FormatError(f"line {number} should have the ID {expected}, not {excerpt(id)}")
        index[id] = expected
        words.append((number, cells))
    if not words:
        raise FormatError("the sentence has no words")
    heads = []
    for number, cells in words:
        if (head := cells[head_place].strip()) not in index:
            raise FormatError(f"the HEAD on line {number}, {excerpt(head)}, is no word's ID")
        heads.append(index[head])
    return [cells for _, cells in words], heads


def _add_sentence(columns: dict[str, list[str]], heads: list[int], nodes: Builder) -> None:
    """A word is a chain of one node for each column, and its dependents hang from the first."""
    step = len(columns)
    if step == 1:
        (labels,) = columns.values()
        parents = [head - 1 for head in heads]
    else:
        # Without its column's name, the word "case" would equal the relation "case".
        labels = [f"{name}={columns[name][word]}" for word in range(len(heads)) for name in columns]
        parents = list(range(-1, len(labels) - 1))
        parents[::step] = [(head - 1) * step if head else -1 for head in heads]
    if heads.count(0) > 1:
        labels, parents = [ADDED_ROOT, *labels], [-1, *(parent + 1 for parent in parents)]
    nodes.add_parents(labels, parents)
