"""RNA structures in dot-bracket notation, as in `GGAAACC ((...)) (-1.20)`.

A record is a structure, after an optional FASTA header and sequence and before an optional energy
or class.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from ktesn.io.collector import Collector
from ktesn.io.errors import FormatError, excerpt
from ktesn.io.options import Reading
from ktesn.io.source import Source

CLOSER_OF = {"(": ")", "[": "]", "{": "}", "<": ">"}
ROOT, PAIR, BASE = "root", "pair", "base"
_ENERGY = r"[-+−]?\d+(?:[.,]\d*)?"
WITHOUT_STRAND_BREAKS = str.maketrans("", "", "&+")
UNPAIRED = "._:~-"  # as WUSS has them; it also has a comma, but only within a pair
_MARKS = r"][.(){}<>&+_:,~\-"
_SEQUENCE = r"[A-Za-z&+]++"
_AFTER = rf"(?:[ \t]*+[({{][ \t]*+({_ENERGY})[^(){{}}\n]*+[)}}].*|[ \t]++({_ENERGY}).*|[ \t]*)"
SEQUENCE = re.compile(rf"({_SEQUENCE})(?:[ \t]+{_ENERGY})*")  # RNAsubopt adds numbers
# An energy's bracket may touch the structure, and pairs in a pseudoknot may be letters.
STRUCTURE = re.compile(rf"(?:({_SEQUENCE})[ \t]+)?([{_MARKS}A-Za-z]+?){_AFTER}")
EVIDENCE = re.compile(
    rf"(?!\(\.\.?\)[ \t]*$)(?:[ACGUTNacgutn&+]++[ \t]++)?"
    r"(?=\S*?(?:\.\.[].)]|\(\(\.\.|\([.&]*\)|[(<](?:\.*\+\.*|[_:]{3,})[)>]))"
    rf"(?:[.:_(<[{{][{_MARKS}]*?|(?:\.|\(\()[][.(){{}}<>&A-Da-d]*?){_AFTER}$",
    re.MULTILINE,
)
IN_STRING = re.compile(rf"(?:>.*\s++)?(?:[A-Za-z&+]++\r?\n)*+{EVIDENCE.pattern}", re.MULTILINE)
# What RNAfold -p adds about the ensemble, which is no single structure.
ENSEMBLE = re.compile(
    r"\S++ +(?:\[ *-?\d.*\]|\{ *-?\d.*(?:d|MEA)=.*\})"
    r"|(?:frequency of mfe|ensemble diversity|length =|delta G binding) ?.*"
)
# In a terminal, RNAfold puts each energy on a line of its own, below its structure.
ENERGY_LINE = re.compile(rf"(?:minimum free energy|free energy of (ensemble)) *= *({_ENERGY}).*")
NAME_LINE = re.compile(r"#\s*Name:\s*(\S+)")  # as bpRNA writes it
# No program writes an energy as a bare whole number, so that is a class, as a word after a tab is.
_CLASSIFIED = rf"((?:{_SEQUENCE}[ \t]++)?\S++(?<=[].)>]))"
WITH_CLASS = re.compile(rf"{_CLASSIFIED}(?:[ \t]++(?=[-+\d])| *+\t\s*+)(-1|\+?\d++|[^\W\d].*+)")
TABLE_ROW = re.compile(rf"{_CLASSIFIED}[ \t]++(?:-1|\+?\d++)(?:\t|\Z)")
FILLED_LINE = re.compile(r"\S.*")
LINES_PROBED = 20


class Record(NamedTuple):
    line: int
    name: str | None
    sequence: str
    structure: str
    energy: str | None
    target: str | None = None


def read(source: Source, reading: Reading, out: Collector) -> None:
    source.allow_bad_bytes_in(r"^[ \t]*#.*")
    for record in _records(_lines(source), _with_classes(source.lines())):
        with out.record(record.line, record.name):
            _add(record, reading, out)
            out.keep(target=record.target)


def add_tree(text: str, reading: Reading, out: Collector) -> None:
    if TABLE_ROW.match(text):
        raise FormatError(f"{excerpt(text)} holds a class beside its structure")
    records = list(_records(_lines(Source("", text)), with_classes=False))
    if len(records) != 1:
        raise FormatError(f"{excerpt(text)} holds {len(records)} structures, not one")
    _add(records[0], reading, out)


def is_shown_by(lines: list[str]) -> bool:
    """Whether these lines are structures, whose commas and tabs could pass for a table's."""
    structures = [line for line in lines if EVIDENCE.match(line) and "," not in line]
    others = [line for line in lines if line[0] != ">" and line not in structures]
    patterns = SEQUENCE, ENSEMBLE, ENERGY_LINE, STRUCTURE
    are_known = all(any(pattern.fullmatch(line) for pattern in patterns) for line in others)
    has_notes = any(ENSEMBLE.fullmatch(line) or ENERGY_LINE.fullmatch(line) for line in others)
    return are_known and (has_notes or any(map(_has_inner_commas, others)))


def has_classes(source: Source) -> bool:
    """Whether the first lines are each a structure and a class."""
    text = source.text_with_bad_bytes
    lines = islice(FILLED_LINE.finditer(text), LINES_PROBED)
    return all(_is_structure_with_class(line[0].rstrip()) for line in lines) and "." in text


def _is_structure_with_class(line: str) -> bool:
    match = WITH_CLASS.fullmatch(line)
    return bool(match and EVIDENCE.match(match[1]))


def _has_inner_commas(line: str) -> bool:
    before, comma, _ = line.partition(",")
    return bool(comma and EVIDENCE.match(line)) and before.count("(") > before.count(")")


def _with_classes(lines: Iterable[tuple[int, str]]) -> bool:
    """Whether what follows the first structures is always a class, and never an energy."""
    tails = (line for _, line in islice(lines, 5 * LINES_PROBED) if line[0] not in ">#")
    with_tails = [line for line in tails if re.search(r"[].)>]\s", line)]
    return bool(with_tails) and all(map(WITH_CLASS.fullmatch, with_tails))


def _lines(source: Source) -> list[tuple[int, str]]:
    """The headers, sequences and structures, without what programs write around them."""
    lines: list[tuple[int, str]] = []
    for number, line in source.lines():
        if line[0] == "#":
            if name := NAME_LINE.match(line):
                lines.append((number, ">" + name[1]))
        elif "=" in line and lines and (energy := ENERGY_LINE.fullmatch(line)):
            above = lines[-1][1]
            if not energy[1]:
                lines[-1] = lines[-1][0], f"{above} ({energy[2]})"
            elif " " not in above and len(lines) > 1 and lines[-2][1].endswith(")"):
                del lines[-1]  # the ensemble's picture
        elif not ENSEMBLE.fullmatch(line):
            lines.append((number, line))
    return lines


def _records(lines: Iterable[tuple[int, str]], with_classes: bool) -> Iterator[Record]:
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
        else:
            labelled = WITH_CLASS.fullmatch(line) if with_classes else None
            line, target = labelled.groups() if labelled else (line, "" if with_classes else None)
            match = STRUCTURE.fullmatch(line)
            own, structure, *energies = match.groups() if match else (None, line, None)
            start = start if awaited else number
            if own:
                name, bases, length, awaited = name if awaited else None, [own], len(own), len(own)
            parts.append(structure)
            energy = next(filter(None, energies), None)
            awaited = (awaited or length) - len(structure)
            if awaited <= 0 or energy or not match:
                yield Record(start, name, "".join(bases), "".join(parts), energy, target)
                parts, awaited = [], 0


def _add(record: Record, reading: Reading, out: Collector) -> None:
    structure = record.structure.translate(WITHOUT_STRAND_BREAKS)
    bases = record.sequence.translate(WITHOUT_STRAND_BREAKS).upper().replace("T", "U")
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
        if mark in UNPAIRED or (mark == "," and opened):
            continue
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
        elif mark == ",":
            raise FormatError(f"the ',' at base {place + 1} lies within no pair; write '.' there")
        else:
            raise FormatError(f"expected a structure such as ((...)), not {excerpt(structure)}")
    if opened:
        raise FormatError(f"the pair that opens at base {opened[-1][1] + 1} is never closed")
    return partners
