"""Glycans in KEGG Chemical Function format: ENTRY, NODE and EDGE sections, ended by `///`."""

import re
from collections import Counter
from collections.abc import Iterator

from ktesn.io.collector import Collector
from ktesn.io.errors import FormatError, excerpt
from ktesn.io.options import Reading
from ktesn.io.readers.glycans import Residue, absorb, add_glycan, spelling
from ktesn.io.source import Source

Line = tuple[int, list[str]]
START = re.compile(r"(?im)\s*(?:ENTRY\s+(?:\S+\s+)?Glycan|NODE\s+\d+\s*$)")
ANOMER = re.compile(r"[abαβ]", re.IGNORECASE)
SUBSTITUENTS = ("S", "P")


def read(source: Source, reading: Reading, out: Collector) -> None:
    for entry in _entries(source):
        number, (keyword, *rest) = entry[0]
        named = keyword.upper() == "ENTRY" and rest and rest[0].lower() != "glycan"
        with out.record(number, rest[0] if named else None):
            add_glycan(_root(entry), reading, out)
            out.keep()


def _entries(source: Source) -> Iterator[list[Line]]:
    entry: list[Line] = []
    for number, line in source.lines():
        words = line.split()
        if entry and words[0].upper() in ("///", "ENTRY"):
            yield entry
            entry = []
        if words[0] != "///":
            entry.append((number, words))
    if entry:
        yield entry


def _section(entry: list[Line], keyword: str, n_fields: int) -> list[list[str]]:
    """The fields of a section's rows, which must be as many as its heading says."""
    starts = [place for place, (_, words) in enumerate(entry) if words[0].upper() == keyword]
    if len(starts) > 1:
        raise FormatError(f"there are {len(starts)} {keyword} sections")
    if not starts:
        return []
    rows = []
    for number, words in entry[starts[0] + 1 :]:
        if not words[0].isdecimal():
            break
        if len(words) < n_fields:
            raise FormatError(f"the {keyword} on line {number} is incomplete")
        rows.append(words[:n_fields])
    number, heading = entry[starts[0]]
    if heading[1:2] != [str(len(rows))]:
        raise FormatError(
            f"line {number} says {excerpt(' '.join(heading))}, but {len(rows)} follow"
        )
    return rows


def _root(entry: list[Line]) -> Residue:
    if any(words[0].upper() == "BRACKET" for _, words in entry):
        raise FormatError("a repeating unit (BRACKET) is no finite tree")
    rows, edges = _section(entry, "NODE", 2), _section(entry, "EDGE", 3)
    residues = {node: Residue(spelling(name)) for node, name in rows}
    if not rows:
        raise FormatError("there is no NODE section")
    if len(residues) < len(rows):
        raise FormatError("two nodes have the same number")

    n_bonds = Counter(end.partition(":")[0] for edge in edges for end in edge[1:])
    if unknown := sorted(n_bonds.keys() - residues.keys()):
        raise FormatError(f"an edge names the node {excerpt(unknown[0])}, which is missing")
    tips = {node for node, n in n_bonds.items() if n == 1 and residues[node].name in SUBSTITUENTS}
    roots = dict(residues)
    for _, first, second in edges:
        (child, _, anomer), (parent, _, position) = first.partition(":"), second.partition(":")
        # The child is the end with the anomer, and usually comes first.
        if not ANOMER.match(anomer) and (ANOMER.match(position) or parent in tips):
            child, anomer, parent, position = parent, position, child, anomer
        if roots.pop(child, None) is None:
            raise FormatError(f"node {excerpt(child)} has two parents")
        residues[child].link(anomer, position)
        residues[parent].children.append(residues[child])

    reached = list(roots.values())
    for residue in reached:
        reached += residue.children
    if len(roots) != 1 or len(reached) < len(residues):
        raise FormatError("the edges leave a part unjoined, or form a cycle")
    for residue in reached:
        absorb(residue, lambda child: child.name in SUBSTITUENTS)
    return reached[0]
