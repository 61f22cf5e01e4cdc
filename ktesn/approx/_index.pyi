from typing import Any

import numpy as np
from numpy.typing import NDArray

ENTRY: np.dtype[Any]
POSTING: np.dtype[Any]

def fill_tails(entries: NDArray[Any], offsets: NDArray[np.int64]) -> None: ...
def probe(
    asked: NDArray[Any],
    asked_offsets: NDArray[np.int64],
    own_scores: NDArray[np.float64] | None,
    known: NDArray[Any],
    known_offsets: NDArray[np.int64],
    postings: NDArray[Any],
    lists: NDArray[np.int64],
    asked_numbers: NDArray[np.float64],
    known_numbers: NDArray[np.float64],
    scores: NDArray[np.float64],
    indices: NDArray[np.int64],
    starts: NDArray[np.int64],
    members: NDArray[np.int64],
    first: int,
    last: int,
    stop: NDArray[np.int32],
) -> tuple[int, int]: ...
