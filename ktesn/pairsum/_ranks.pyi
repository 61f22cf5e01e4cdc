import numpy as np
from numpy.typing import NDArray

STEP: int
N_QUANTILES: int

def interpolate(
    values: NDArray[np.float64],
    scales: NDArray[np.int32],
    quantiles: NDArray[np.float64],
    levels: NDArray[np.float64],
) -> NDArray[np.float64]: ...
def distances(
    rows: NDArray[np.uint8],
    columns: NDArray[np.uint8],
    stop: NDArray[np.int32],
    instruction_set: str,
) -> NDArray[np.int32]: ...
def look_up(
    numbers: NDArray[np.int32], high: NDArray[np.float64], low: NDArray[np.float64]
) -> NDArray[np.float64]: ...
