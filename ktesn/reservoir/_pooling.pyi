import numpy as np
from numpy.typing import NDArray

UNITS: int

def pool_states(
    offsets: NDArray[np.int64],
    shape: NDArray[np.int32],
    labels: NDArray[np.int32],
    starts: NDArray[np.int64],
    channels: NDArray[np.int32],
    ranks: NDArray[np.float64],
    centres: NDArray[np.float64],
    of_labels: NDArray[np.float32],
    of_channels: NDArray[np.float32],
    recurrent: NDArray[np.float32],
    n_rounds: int,
    stop: NDArray[np.int32],
    instruction_set: str,
) -> NDArray[np.float64]: ...
