"""What IUPAC and KCF share, so that one glycan gives the same tree from both."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, partial
from hashlib import blake2b
from operator import attrgetter

from ktesn.io.collector import Collector
from ktesn.io.options import Reading

COMMON_RESIDUES = (
    *("Ara", "Fuc", "Gal", "GalA", "GalN", "GalNAc", "Glc", "GlcA", "GlcN", "GlcNAc", "IdoA"),
    *("Kdn", "Kdo", "Man", "ManNAc", "Neu5Ac", "Neu5Gc", "Rha", "Xyl", "Asn", "Cer", "Ser", "Thr"),
)
# KEGG writes out the L that IUPAC-condensed names take for granted.
SPELLINGS = {name.lower(): name for name in COMMON_RESIDUES} | {
    f"l{name.lower()}": name for name in ("Ara", "Fuc", "IdoA", "Rha")
}

# The stems of the monosaccharides' names. A ketose's anomeric carbon is its second.
KETOSES = "Aci|Dha|Fru|Kdn|Kdo|Ko|Leg|Neu|Pse|Psi|Rul|Sed|Sia|Sor|Tag|Xlu|Xul"
USUALLY_L = "Alt|Api|Ara|Col|Fuc|Ido|Rha|Sor"
STEMS = (
    f"(?:{KETOSES}|{USUALLY_L}|Abe|All|Asc|Bac|Dig|Ery|Gal|Glc|Gul|Hep|Hex|Lyx|Man|Mur|Non|Oli"
    "|Par|Pen|Per|Qui|Rib|Sug|Tal|Thre|Thr(?=Hex|Pen|Alt)|Tyv|Vio|Xyl|Yer)"
)
OPEN_CHAINS = ("-ol", "-onic", "-aric")  # these have no anomer, known or unknown
GREEK = str.maketrans("αβ", "ab")
ORDER = attrgetter("position", "digest")
CARBON = re.compile(r"[ab?]?(\d.*)")


@dataclass(slots=True, eq=False)
class Residue:
    """A residue, and its linkage `(anomer-position)` to its parent, as in `(b1-4)`."""

    name: str
    anomer: str = "?"
    position: str = "?"
    children: list[Residue] = field(default_factory=list)
    digest: bytes = b""

    def link(self, anomer: str, position: str) -> None:
        self.anomer, self.position = _linkage(anomer, position, self.name.endswith(OPEN_CHAINS))


@lru_cache(1024)
def _linkage(anomer: str, position: str, is_open_chain: bool) -> tuple[str, str]:
    anomer, position = (text.lower().translate(GREEK) for text in (anomer, position))
    form = anomer[0] if anomer.startswith(("a", "b")) else "?"
    if anomer.isdecimal() and is_open_chain:
        form = ""
    return form + _carbon(anomer) if anomer.strip("?") else "?", _carbon(position)


def _carbon(text: str) -> str:
    """Only some notations name an amino acid's atom, or a parent's anomer: (b1-N), (a1-2b)."""
    match = CARBON.match(text)
    return match[1].rstrip("ab").replace("|", "/") if match else "?"


def spelling(name: str) -> str:
    return SPELLINGS.get(name.lower(), name)


def absorb(residue: Residue, is_substituent: Callable[[Residue], bool]) -> None:
    """Some notations give a sulphate or the like a node, where the condensed one writes Gal3S."""
    sugars, marks = [], []
    for child in residue.children:
        if not child.children and is_substituent(child):
            marks.append(child.position.replace("?", "O") + child.name)
        else:
            sugars.append(child)
    residue.name += "".join(sorted(marks))
    residue.children = sugars


def add_glycan(root: Residue, reading: Reading, out: Collector) -> None:
    """Add the tree, with branches in the order of their positions and then of their content."""
    residues = [root]
    for residue in residues:
        residues += residue.children
    has_ties = any(
        len({child.position for child in residue.children}) < len(residue.children)
        for residue in residues
        if len(residue.children) > 1
    )
    for residue in reversed(residues):
        residue.children.sort(key=ORDER)
        if has_ties:
            content = residue.name, residue.anomer, residue.position
            digests = b"".join(child.digest for child in residue.children)
            residue.digest = blake2b(ascii(content).encode() + digests, digest_size=16).digest()
    if root.children:
        out.depends_on(reading, "linkage")
    out.nodes.unfold((root.name, root.children), partial(_describe, linkage=reading.linkage))


def _describe(node: Residue | tuple[str, list[Residue]], linkage: str | None) -> tuple[str, list]:
    if isinstance(node, tuple):
        return node
    bond = f"{node.anomer}-{node.position}"
    if linkage == "node":
        return bond, [(node.name, node.children)]
    return (f"{node.name}({bond})" if linkage == "label" else node.name), node.children
