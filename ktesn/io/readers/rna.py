"""RNA structures in dot-bracket notation, as in `GGAAACC ((...)) (-1.20)`.

A record is a structure, after an optional FASTA header and sequence and before an optional energy.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ktesn.io.collector import Collector
from ktesn.io.errors import FormatError, excerpt
from ktesn.io.options import Reading
from ktesn.io.source import Source

CLOSER_OF = {"(": ")", "[": "]", "{": "}", "<": ">"}
ROOT, PAIR, BASE = "root", "pair", "base"
_ENERGY = r"[-+−]?\d+(?:[.,]\d*)?"
_SEQUENCE = r"[A-Za-z&]++"
_AFTER = rf"(?:[ \t]*+[({{][ \t]*+({_ENERGY})[^(){{}}\n]*+[)}}].*|[ \t]++({_ENERGY}).*|[ \t]*)"
SEQUENCE = re.compile(rf"({_SEQUENCE})(?:[ \t]+{_ENERGY})*")  # RNAsubopt adds numbers
# An energy's bracket may touch the structure, and pairs in a pseudoknot may be letters.
STRUCTURE = re.compile(rf"(?:({_SEQUENCE})[ \t]+)?([][.(){{}}<>&A-Za-z]+?){_AFTER}")
EVIDENCE = re.compile(
    rf"(?!\(\.\.?\)[ \t]*$)(?:[ACGUTNacgutn&]++[ \t]++)?"
    r"(?=\S*?(?:\.\.[].)]|\(\(\.\.|\([.&]*\)))"
    rf"(?:[.(<[{{][][.(){{}}<>&]*?|(?:\.|\(\()[][.(){{}}<>&A-Da-d]*?){_AFTER}$",
    re.MULTILINE,
)
IN_STRING = re.compile(rf"(?:>.*\s++)?(?:[A-Za-z&]++\r?\n)*+{EVIDENCE.pattern}", re.MULTILINE)
# What RNAfold -p adds about the ensemble, which is no single structure.
ENSEMBLE = re.compile(r"\S++ +(?:\[ *-?\d.*\]|\{ *-?\d.*(?:d|MEA)=.*\})|frequency of mfe .*")


class Record(NamedTuple):
    line: int
    name: str | None
    sequence: str
    structure: str
    energy: str | None


def read(source: Source, reading: Reading, out: Collector) -> None:
    for record in _records(source.lines()):
        with out.record(record.line, record.name):
            _add(record, reading, out)
            out.keep()


def add_tree(text: str, reading: Reading, out: Collector) -> None:
    records = list(_records(Source("", text).lines()))
    if len(records) != 1:
        raise FormatError(f"{excerpt(text)} holds {len(records)} structures, not one")
    _add(records[0], reading, out)


def is_shown_by(lines: list[str]) -> bool:
    """Whether these are the lines of structures, with their sequences and what programs add."""
    others = (line for line in lines if line[0] != ">" and not EVIDENCE.match(line))
    are_known = all(SEQUENCE.fullmatch(line) or ENSEMBLE.fullmatch(line) for line in others)
    return are_known and any(map(ENSEMBLE.fullmatch, lines))


def _records(lines: Iterable[tuple[int, str]]) -> Iterator[Record]:
    """Both sequence and structure may be wrapped, and a sequence may have several structures."""
    name, start, bases, length = None, 0, [""], 0
    parts: list[str] = []
    awaited = 0  # of the structure's characters; not 0 once a header or a sequence has come
    for number, line in [*lines, (0, ">")]:
        is_header = line[0] == ">" and not (parts and line[1:2] in (">", ".", ")"))
        sequence = SEQUENCE.fullmatch(line)
        if awaited and (is_header or (sequence and parts)):
            yield Record(start, name, "".join(bases), "".join(parts), None)
            parts, awaited = [], 0
        if is_header:
            name = next(iter(line[1:].split()), None)
            start, bases, length, awaited = number, [], 0, 1
        elif sequence:
            if not awaited:
                name, start, bases, length = None, number, [], 0
            bases.append(sequence[1])
            awaited = length = length + len(sequence[1])
        elif not ENSEMBLE.fullmatch(line):
            match = STRUCTURE.fullmatch(line)
            own, structure, *energies = match.groups() if match else (None, line, None)
            start = start if awaited else number
            if own:
                name, bases, length, awaited = name if awaited else None, [own], len(own), len(own)
            parts.append(structure)
            energy = next(filter(None, energies), None)
            awaited = (awaited or length) - len(structure)
            if awaited <= 0 or energy or not match:
                yield Record(start, name, "".join(bases), "".join(parts), energy)
                parts, awaited = [], 0


def _add(record: Record, reading: Reading, out: Collector) -> None:
    structure = record.structure.replace("&", "")  # it parts two strands
    bases = record.sequence.replace("&", "").upper().replace("T", "U")
    if not structure:
        raise FormatError("the structure is missing, such as ((...))")
    partners = _partners(structure)
    if bases and len(bases) != len(structure):
        raise FormatError(
            f"the sequence has {len(bases)} bases, but its structure {len(structure)}"
        )
    nodes = out.nodes
    nodes.open(ROOT)
    if record.energy and reading.measurements:
        nodes.measure("energy", float(record.energy.replace("−", "-").replace(",", ".")))
    for place, partner in enumerate(partners):
        if partner > place:
            nodes.open(bases[place] + bases[partner] if bases else PAIR)
            continue
        if partner == place:
            nodes.open(bases[place] if bases else BASE)
        nodes.close()
    nodes.close()


def _partners(structure: str) -> list[int]:
    """Each base's partner, which for an unpaired one is itself."""
    partners = list(range(len(structure)))
    opened: list[tuple[str, int]] = []  # what would close each open pair, and its place
    for place, mark in enumerate(structure):
        if mark in CLOSER_OF or "A" <= mark <= "Z":
            opened.append((CLOSER_OF.get(mark, mark.lower()), place))
        elif opened and mark == opened[-1][0]:
            partners[place] = start = opened.pop()[1]
            partners[start] = place
        elif any(mark == closer for closer, _ in opened):
            raise FormatError(
                f"pairs cross at base {place + 1}, and such a pseudoknot is no tree; "
                "replace one of the crossing stems by dots"
            )
        elif mark in CLOSER_OF.values():
            raise FormatError(f"the {mark!r} at base {place + 1} closes nothing")
        elif mark != ".":
            raise FormatError(f"expected a structure such as ((...)), not {excerpt(structure)}")
    if opened:
        raise FormatError(f"the pair that opens at base {opened[-1][1] + 1} is never closed")
    return partners
