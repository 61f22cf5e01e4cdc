"""LK: a glycan is its q-grams' similarity to each q-gram of the training glycans."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import check_integer, check_number
from ktesn._utils.memory import require_floats
from ktesn._utils.parameters import documents, parameter
from ktesn._utils.stored import stored_array, stored_labels
from ktesn.baselines.qgrams import Grams, count_grams, split_label
from ktesn.baselines.similarity import bonds_alike, check_similarity, residues_alike, tabulate
from ktesn.baselines.subtrees import LabelEngine, SharedForest
from ktesn.kernels import TreeKernel
from ktesn.pairsum.vectors import Vectors
from ktesn.trees import Forest
from ktesn.trees.arrays import MAX_NODES

MAX_Q = 9
# The work grows with the square of each of these.
MAX_RESIDUES, MAX_GRAMS = 2000, 50_000
PIECE_ENTRIES = 2**18


@dataclass(eq=False, repr=False)
class _Parameters(TreeKernel):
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


class LinkageEngine(LabelEngine):
    ordered = False
    known: Grams  # those of the training trees

    def __init__(self, given: _Parameters) -> None:
        super().__init__(given.normalize)
        self.q = check_integer("q", given.q, most=MAX_Q)
        self.depth_decay = check_number("depth_decay", given.depth_decay, least=0, most=1)
        self.residues = check_similarity(
            "residue_similarity", given.residue_similarity, residues_alike
        )
        self.bonds = check_similarity("bond_similarity", given.bond_similarity, bonds_alike)

    def _label_tables(self, labels: list[str]) -> list[NDArray[np.float64]]:
        """For each node of a q-gram, the similarity of these labels to the known ones."""
        require_floats(4 * len(labels) * len(self.known.labels), "comparing so many residues")
        sides = [[split_label(label) for label in side] for side in (labels, self.known.labels)]
        residues = tabulate(self.residues, *([residue for residue, _ in side] for side in sides))
        bonds = tabulate(self.bonds, *([bond for _, bond in side] for side in sides))
        return [residues] + [residues * bonds] * (self.q - 1)

    def items(self, forest: Forest) -> Vectors:
        shared, known = SharedForest(forest), self.known
        grams, counts = count_grams(forest, shared, self.q)
        tables = self._label_tables(grams.labels)
        size = counts.shape[0], len(known.depths)
        require_floats(2 * size[0] * size[1], f"{size[1]:,} q-grams for each of {size[0]:,} trees")
        vectors = np.zeros(size)
        for shape in np.unique(grams.shapes, axis=0):
            mine, theirs = (np.flatnonzero((g.shapes == shape).all(axis=1)) for g in (grams, known))
            held = counts[:, mine]
            for piece in np.array_split(theirs, 1 + len(mine) * len(theirs) // PIECE_ENTRIES):
                apart = abs(grams.depths[mine, np.newaxis] - known.depths[piece])
                alike = self.depth_decay**apart
                for node, table in enumerate(tables):
                    alike *= table[:, known.codes[piece, node]][grams.codes[mine, node]]
                vectors[:, piece] = held @ alike
        return Vectors(vectors)


def _require_at_most(limit: int, found: int, things: str, advice: str) -> None:
    if found > limit:
        raise ValueError(
            f"the training trees have {found:,} distinct {things}, and the limit is {limit:,}; "
            + advice
        )


@documents(_Parameters)
class LinkageKernel(_Parameters):
    """The linkage kernel (LK) for glycans, which lets similar q-grams match.

    A q-gram is a connected subtree of q residues. Two of one shape are as similar as the product
    of a depth term, their residues' similarities and their bonds'. With V the trees' counts and S
    the similarities to the training trees' q-grams, the kernel is ``(SV)ᵀ(SV)``. Labels are read
    as the glycan formats write them by default, such as ``Gal(b1-4)``.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    trees_ : Forest
        The training trees.
    """

    engine_: LinkageEngine

    def _build(self, training: Forest) -> LinkageEngine:
        engine, shared = LinkageEngine(self), SharedForest(training)
        residues = {split_label(label)[0] for label in shared.vocabulary()}
        _require_at_most(MAX_RESIDUES, len(residues), "residues", "this kernel is for glycans")
        engine.known, _ = count_grams(training, shared, engine.q)
        _require_at_most(MAX_GRAMS, len(engine.known.depths), "q-grams", "lower q")
        return engine

    def _learned(self) -> dict[str, Any]:
        return self.engine_.known._asdict()

    def _rebuild(self, learned: dict[str, Any], trees: Forest) -> LinkageEngine:
        engine, labels = LinkageEngine(self), stored_labels(learned)
        depths = stored_array(learned, "depths", (None,), 0, MAX_NODES).astype(np.int64)
        size = len(depths), engine.q
        shapes = stored_array(learned, "shapes", size, 0, engine.q).astype(np.int64)
        codes = stored_array(learned, "codes", size, 0, len(labels) - 1).astype(np.int64)
        engine.known = Grams(depths, shapes, codes, labels)
        return engine
