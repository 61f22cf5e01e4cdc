import numpy as np
from numpy.typing import NDArray

def find_winners(
    codebook: NDArray[np.float64],
    half_norms: NDArray[np.float64],
    label_input: float,
    cell_inputs: NDArray[np.float64],
    n_positions: int,
    codes: NDArray[np.int32],
    child_offsets: NDArray[np.int64],
    children: NDArray[np.int32],
    winners: NDArray[np.int32],
    start: int,
    end: int,
) -> None: ...
def blur(plane: NDArray[np.float64], bell: NDArray[np.float64]) -> None: ...
