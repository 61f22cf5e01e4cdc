import numpy as np
from numpy.typing import NDArray

def places(
    keys: NDArray[np.uint64], n_columns: int
) -> tuple[NDArray[np.int32], NDArray[np.float64]]: ...
def sorted_rows(
    offsets: NDArray[np.int64],
    members: NDArray[np.int32],
    values: NDArray[np.float64],
    columns: NDArray[np.int32],
    signs: NDArray[np.float64],
    n_columns: int,
) -> tuple[NDArray[np.float64], NDArray[np.int32], NDArray[np.int32]]: ...
