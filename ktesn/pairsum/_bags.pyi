import numpy as np
from numpy.typing import NDArray

def append_scaled(
    to_keys: NDArray[np.uint64],
    to_values: NDArray[np.float64],
    ends: NDArray[np.int64],
    keys: NDArray[np.uint64],
    offsets: NDArray[np.int64],
    members: NDArray[np.int32],
    values: NDArray[np.float64],
    scales: NDArray[np.float64],
    tag: int,
) -> None: ...
def row_products(
    offsets: NDArray[np.int64], left: NDArray[np.float64], right: NDArray[np.float64]
) -> NDArray[np.float64]: ...
def times_table(
    offsets: NDArray[np.int64],
    found: NDArray[np.int32],
    values: NDArray[np.float64],
    starts: NDArray[np.int64],
    outputs: NDArray[np.int32],
    weights: NDArray[np.float64],
    n_outputs: int,
) -> NDArray[np.float64]: ...

class BagBlock:
    n_items: int
    size: int
    pair_cost: int
    def __init__(
        self,
        keys: NDArray[np.uint64],
        offsets: NDArray[np.int64],
        members: NDArray[np.int32],
        values: NDArray[np.float64],
        factors: NDArray[np.float64],
        instruction_set: str,
    ) -> None: ...
    def n_strips(self, columns: BagBlock) -> int: ...
    def tile(
        self, columns: BagBlock, strip: int, n_strips: int, stop: NDArray[np.int32]
    ) -> NDArray[np.float64]: ...
    def single_tile(
        self, columns: BagBlock, strip: int, n_strips: int, stop: NDArray[np.int32]
    ) -> NDArray[np.floating]: ...
