import numpy as np
from numpy.typing import NDArray

def run_reservoir(
    states: NDArray[np.float64],
    sources: NDArray[np.float64] | None,
    child_offsets: NDArray[np.int64],
    children: NDArray[np.int32],
    parents: NDArray[np.int32] | None,
    values: NDArray[np.float64],
    columns: NDArray[np.int32],
    row_starts: NDArray[np.int32],
    bias: NDArray[np.float64],
    position_key: int,
    ordered: bool,
    balanced: bool,
) -> None: ...
def project(vectors: NDArray[np.float64], weights: NDArray[np.float64]) -> NDArray[np.float64]: ...
