"""Sums of a weight over all pairs of points, for every pair of weighted point sets.

With C the sets' weights and W the weights between points, the result is K = C·W·Cᵀ. W is never
held. The sets are cut into blocks, each packed with its own distinct points, and K is made a
tile at a time, one for each pair of blocks. A tile stays in cache, and is the unit of threads,
of progress and of every route that does not hold K whole. Cuts depend on the data alone and
sums are added in a fixed order, so the number of threads changes no bit.

`tiling` runs the tiles of any kind of block, and `matrix` writes them out. The kinds are `points`
(sets of points, through the C kernel in csrc/), `bags` (sparse vectors, where W is the identity),
`dense` (dense vectors) and `combined` (sums and products of the others). `precision` says where
single precision will do, and `summed` multiplies K by weights without making it. Nothing here knows
of trees.
"""

from ktesn.pairsum.bags import Bags, LazyBags
from ktesn.pairsum.combined import Combined, Part
from ktesn.pairsum.matrix import clear_pages, fill_matrix, matrix_of, new_matrix
from ktesn.pairsum.points import PointSets, instruction_set
from ktesn.pairsum.precision import check_dtype, converted
from ktesn.pairsum.regrouping import regrouped
from ktesn.pairsum.tiling import Block, Items, Side

__all__ = [
    "Bags",
    "Block",
    "Combined",
    "Items",
    "LazyBags",
    "Part",
    "PointSets",
    "Side",
    "check_dtype",
    "clear_pages",
    "converted",
    "fill_matrix",
    "instruction_set",
    "matrix_of",
    "new_matrix",
    "regrouped",
]
