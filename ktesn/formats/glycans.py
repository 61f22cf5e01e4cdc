"""What IUPAC and KCF share, so that one glycan gives the same tree from both."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from hashlib import blake2b

from ktesn.formats._builder import Builder

LINKAGES = ("label", "node", "drop")

COMMON_RESIDUES = (
    *("Ara", "Fuc", "Gal", "GalA", "GalN", "GalNAc", "Glc", "GlcA", "GlcN", "GlcNAc", "IdoA"),
    *("Kdn", "Kdo", "Man", "ManNAc", "Neu5Ac", "Neu5Gc", "Rha", "Xyl", "Asn", "Cer", "Ser", "Thr"),
)
# KEGG writes out the L that IUPAC-condensed names take for granted.
SPELLINGS = {name.lower(): name for name in COMMON_RESIDUES} | {
    f"l{name.lower()}": name for name in ("Ara", "Fuc", "IdoA", "Rha")
}


@dataclass(slots=True, eq=False)
class Residue:
    """A residue, and its linkage `(anomer-position)` to its parent, as in `(b1-4)`."""

    name: str
    anomer: str = "?"
    position: str = "?"
    children: list[Residue] = field(default_factory=list)
    digest: bytes = b""

    def link(self, anomer: str, position: str) -> None:
        self.anomer = anomer.lower().replace("α", "a").replace("β", "b") or "?"
        # Only some notations name the atom of an amino acid: (b1-N)Asn, (b1-)Asn.
        self.position = position if position[:1].isdecimal() else "?"


def spelling(name: str) -> str:
    return SPELLINGS.get(name.lower(), name)


def add_glycan(root: Residue, linkage: str, nodes: Builder) -> None:
    """Add the tree, with branches in the order of their positions and then of their content."""
    residues = [root]
    for residue in residues:
        residues += residue.children
    for residue in reversed(residues):
        residue.children.sort(key=lambda child: (child.position, child.digest))
        content = residue.name, residue.anomer, residue.position
        digests = b"".join(child.digest for child in residue.children)
        residue.digest = blake2b(ascii(content).encode() + digests, digest_size=16).digest()
    nodes.walk((root.name, root.children), partial(_describe, linkage=linkage))


def _describe(node: Residue | tuple[str, list[Residue]], linkage: str) -> tuple[str, list]:
    if isinstance(node, tuple):
        return node
    bond = f"{node.anomer}-{node.position}"
    if linkage == "node":
        return bond, [(node.name, node.children)]
    return (f"{node.name}({bond})" if linkage == "label" else node.name), node.children
