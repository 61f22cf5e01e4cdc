import numpy as np
from numpy.typing import NDArray

def quantile_edges(
    values: NDArray[np.float64], starts: NDArray[np.int64], n_bins: int
) -> NDArray[np.float64]: ...
def bin_codes(
    values: NDArray[np.float64], rows: NDArray[np.int32], edges: NDArray[np.float64]
) -> NDArray[np.int64]: ...
def count_kept(
    parents: NDArray[np.int32], nodes: NDArray[np.int32], starts: NDArray[np.int64], reach: int
) -> NDArray[np.int64]: ...
def keep(
    parents: NDArray[np.int32],
    nodes: NDArray[np.int32],
    starts: NDArray[np.int64],
    reach: int,
    offsets: NDArray[np.int64],
) -> tuple[NDArray[np.int32], NDArray[np.bool_], NDArray[np.int32]]: ...
