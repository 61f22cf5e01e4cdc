import numpy as np
from numpy.typing import NDArray

def probe(
    set_offsets: NDArray[np.int64],
    features: NDArray[np.int32],
    holder_offsets: NDArray[np.int64],
    holders: NDArray[np.int32],
    weights: NDArray[np.float64],
    parts: NDArray[np.uint8],
    scales: NDArray[np.float64],
    scores: NDArray[np.float64],
    indices: NDArray[np.int64],
    starts: NDArray[np.int64],
    members: NDArray[np.int64],
    first: int,
    last: int,
    stop: NDArray[np.int32],
) -> None: ...
