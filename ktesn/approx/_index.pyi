from typing import Any

import numpy as np
from numpy.typing import NDArray

N_LEVELS: int

def prefixes(
    offsets: NDArray[np.int64],
    features: NDArray[np.int32],
    values: NDArray[np.float64],
    levels: NDArray[np.uint8],
    least_tail: float,
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]: ...

class Candidates:
    def __init__(
        self, holders: NDArray[np.int32], values: NDArray[np.float32], n_rows: int
    ) -> None: ...

def probe(
    asked: Any,
    known: Any,
    candidates: Candidates,
    run_offsets: NDArray[np.int64],
    runs: NDArray[np.int64],
    factors: NDArray[np.float64],
    scores: NDArray[np.float64],
    indices: NDArray[np.int64],
    starts: NDArray[np.int64],
    members: NDArray[np.int64],
    first: int,
    n_features: int,
    stop: NDArray[np.int32],
) -> int: ...
