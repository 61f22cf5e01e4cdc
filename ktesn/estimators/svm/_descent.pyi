import numpy as np
from numpy.typing import NDArray

LANES: int

def descend(
    offsets: NDArray[np.int64],
    columns: NDArray[np.int32],
    values: NDArray[np.float32],
    order: NDArray[np.int64],
    lanes: NDArray[np.int64],
    ridges: NDArray[np.float64],
    duals: NDArray[np.float64],
    weights: NDArray[np.float64],
    stop: NDArray[np.int32],
) -> float: ...
