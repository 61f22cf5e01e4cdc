"""Items that are explicit vectors, whose kernel is their dot product."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from ktesn._utils.workers import Workers
from ktesn.pairsum.tiling import Block, even_cuts

BLOCK_VECTORS = 512
DENSE_SHARE = 1 / 8  # with more entries than this, a dense product is quicker


class VectorBlock:
    """This is a `tiling.Block`."""

    def __init__(self, vectors: Any) -> None:
        self.vectors = vectors
        self.transposed = vectors.T.tocsr() if issparse(vectors) else vectors.T
        self.n_items = self.size = vectors.shape[0]
        self.pair_cost = 1 + 10 * vectors.size // self.n_items

    def n_strips(self, columns: Any) -> int:
        return 1

    def tile(
        self, columns: "VectorBlock", strip: int, n_strips: int, stop: NDArray[np.int32]
    ) -> NDArray[np.float64]:
        product = self.vectors @ columns.transposed
        sums = product.toarray() if issparse(product) else product
        return np.maximum(sums, sums.T) if columns is self else sums


@dataclass(frozen=True)
class Vectors:
    """The rows of a dense or a CSR array. These are `tiling.Items`."""

    rows: Any

    def cuts(self) -> list[int]:
        return even_cuts(self.rows.shape[0], BLOCK_VECTORS)

    def pack(self, workers: Workers, cuts: list[int] | None = None) -> list[Block]:
        rows = self.rows
        if issparse(rows) and rows.nnz > DENSE_SHARE * rows.shape[0] * rows.shape[1]:
            rows = rows.toarray()
        return [VectorBlock(rows[start:end]) for start, end in pairwise(cuts or self.cuts())]

    def self_values(self, workers: Workers) -> NDArray[np.float64]:
        return (self.rows * self.rows).sum(axis=1)
