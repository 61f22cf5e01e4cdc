import numpy as np
from numpy.typing import NDArray

STATISTICS: tuple[str, ...]

def node_shapes(parents: NDArray[np.int32]) -> NDArray[np.int32]: ...
def sums_from_root(
    parents: NDArray[np.int32], values: NDArray[np.float64]
) -> NDArray[np.float64]: ...
def merge_numbers(
    shape: NDArray[np.int32],
    shape_ranks: NDArray[np.float64],
    nodes: NDArray[np.int32],
    channels: NDArray[np.int32],
    values: NDArray[np.float64],
    ranks: NDArray[np.float64],
) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float64], NDArray[np.float64]]: ...
def summarise(
    offsets: NDArray[np.int64],
    starts: NDArray[np.int64],
    channels: NDArray[np.int32],
    values: NDArray[np.float64],
    ranks: NDArray[np.float64],
    groups: NDArray[np.int32],
    cell_of: NDArray[np.int32],
    n_cells: int,
    stop: NDArray[np.int32],
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
