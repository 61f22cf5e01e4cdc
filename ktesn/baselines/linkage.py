"""LK: a glycan is its q-grams' similarity to each q-gram of the training glycans.

It is from "A weighted q-gram method for glycan structure classification", BMC Bioinformatics
11(S1):S33, 2010. Only the abstract and the opening were at hand, which say that q-grams are similar
by their structure, their monosaccharides and their bonds. The rest is this project's reading, and
the default similarities are its own.

A q-gram has the depth of its root and its q − 1 bonds. Its branches are ordered by shape, and then
by their position on the parent. The depth term is `depth_decay` to the difference of two depths.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import check_integer, check_number
from ktesn._utils.constraints import Between, Integers, Shape, require
from ktesn._utils.declared import fitted, parameter
from ktesn._utils.memory import require_floats
from ktesn.baselines.qgrams import QGrams, count_grams, split_label
from ktesn.baselines.similarity import (
    Similarity,
    bonds_alike,
    check_similarity,
    residues_alike,
    tabulate,
)
from ktesn.baselines.subtrees import DistinctSubtrees, LabelKernel
from ktesn.pairsum.dense import Vectors
from ktesn.trees import Forest
from ktesn.trees.arrays import MAX_NODES

MAX_Q = 9
# The work grows with the square of each of these.
MAX_RESIDUES, MAX_GRAMS = 2000, 50_000
PIECE_ENTRIES = 2**18


def _require_at_most(limit: int, found: int, things: str, advice: str) -> None:
    if found > limit:
        raise ValueError(
            f"the training trees have {found:,} distinct {things}, and the limit is {limit:,}; "
            + advice
        )


class LinkageKernel(LabelKernel):
    """The linkage kernel (LK) for glycans, which lets similar q-grams match.

    A q-gram is a connected subtree of q residues. Two of one shape are as similar as the product
    of a depth term, their residues' similarities and their bonds'. With V the trees' counts and S
    the similarities to the training trees' q-grams, the kernel is ``(SV)ᵀ(SV)``. Labels are read
    as the glycan formats write them by default, such as ``Gal(b1-4)``, and any other label is a
    residue without a bond. A glycan of fewer than q residues has the value 0 with every other.

    The limits are 2,000 distinct residues and 50,000 distinct q-grams in training, and 100,000
    connected subtrees of up to q nodes at any one node.

    Parameters
    ----------
    {parameters}
    """

    q: int = parameter(3, "int", "The residues in a q-gram, from 1 to 9.")
    depth_decay: float = parameter(
        0.5,
        "float",
        "The factor for each level by which two q-grams' depths differ; 1 ignores depth.",
    )
    residue_similarity: Any = parameter(
        None,
        "mapping, function or None",
        'From a pair such as ("Glc", "Gal") to a number from 0 to 1. A mapping is read both ways, '
        "and a pair that it lacks is 1 if equal and else 0. By default equal residues have 1 and "
        "two forms of one sugar, such as Glc and GlcNAc, have 1/2.",
    )
    bond_similarity: Any = parameter(
        None,
        "mapping, function or None",
        'The same for a pair such as ("b1-4", "b1-3"). By default an equal anomer adds 1/2, and '
        "so does an equal position on the parent.",
    )

    # The training trees' q-grams, as `QGrams` holds them.
    labels_: list[str] = fitted()
    depths_: Annotated[Integers, Shape("grams", dtype=np.int64), Between(0, MAX_NODES)] = fitted()
    shapes_: Annotated[Integers, Shape("grams", "q", dtype=np.int64), Between(0, MAX_Q)] = fitted()
    codes_: Annotated[Integers, Shape("grams", "q", dtype=np.int64), Between(0)] = fitted()

    def _similarities(self) -> tuple[Similarity, Similarity]:
        return (
            check_similarity("residue_similarity", self.residue_similarity, residues_alike),
            check_similarity("bond_similarity", self.bond_similarity, bonds_alike),
        )

    def check_parameters(self) -> None:
        super().check_parameters()
        check_integer("q", self.q, most=MAX_Q)
        check_number("depth_decay", self.depth_decay, least=0, most=1)
        self._similarities()

    def check_state(self) -> None:
        super().check_state()
        require((self.codes_ < len(self.labels_)).all(), "a q-gram has an unknown label")

    @property
    def reads_order(self) -> bool:
        return False

    def learn(self, trees: Forest, y: Any) -> None:
        subtrees = DistinctSubtrees(trees)
        residues = {split_label(label)[0] for label in subtrees.vocabulary()}
        _require_at_most(MAX_RESIDUES, len(residues), "residues", "this kernel is for glycans")
        grams, _ = count_grams(trees, subtrees, self.q)
        _require_at_most(MAX_GRAMS, len(grams.depths), "q-grams", "lower q")
        self.depths_, self.shapes_, self.codes_, self.labels_ = grams

    def _label_tables(self, labels: list[str]) -> list[NDArray[np.float64]]:
        """For each node of a q-gram, the similarity of these labels to the known ones."""
        require_floats(4 * len(labels) * len(self.labels_), "comparing so many residues")
        sides = [[split_label(label) for label in side] for side in (labels, self.labels_)]
        residues_like, bonds_like = self._similarities()
        residues = tabulate(residues_like, *([residue for residue, _ in side] for side in sides))
        bonds = tabulate(bonds_like, *([bond for _, bond in side] for side in sides))
        return [residues] + [residues * bonds] * (self.q - 1)

    def items(self, trees: Forest) -> Vectors:
        subtrees, known = (
            DistinctSubtrees(trees),
            QGrams(self.depths_, self.shapes_, self.codes_, self.labels_),
        )
        grams, counts = count_grams(trees, subtrees, self.q)
        tables = self._label_tables(grams.labels)
        size = counts.shape[0], len(known.depths)
        require_floats(2 * size[0] * size[1], f"{size[1]:,} q-grams for each of {size[0]:,} trees")
        vectors = np.zeros(size)
        for shape in np.unique(grams.shapes, axis=0):
            mine, theirs = (np.flatnonzero((g.shapes == shape).all(axis=1)) for g in (grams, known))
            held = counts[:, mine]
            for piece in np.array_split(theirs, 1 + len(mine) * len(theirs) // PIECE_ENTRIES):
                apart = abs(grams.depths[mine, np.newaxis] - known.depths[piece])
                alike = float(self.depth_decay) ** apart
                for node, table in enumerate(tables):
                    alike *= table[:, known.codes[piece, node]][grams.codes[mine, node]]
                vectors[:, piece] = held @ alike
        return Vectors(vectors)
