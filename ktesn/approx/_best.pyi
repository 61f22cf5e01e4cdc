import numpy as np
from numpy.typing import NDArray

def offer(
    scores: NDArray[np.float64],
    indices: NDArray[np.int64],
    tile: NDArray[np.float64],
    starts: NDArray[np.int64],
    members: NDArray[np.int64],
) -> None: ...
