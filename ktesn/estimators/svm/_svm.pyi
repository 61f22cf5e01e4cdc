from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]
_Indices = NDArray[np.int32]

PADDING: int
REST: int

def train(
    gram: NDArray[Any],
    columns: _Indices,
    diagonal: _Floats,
    weights: _Floats,
    classes: _Indices,
    members: _Indices,
    starts: NDArray[np.int64],
    sides: _Indices,
    room: int,
    costs: _Floats,
    tolerance: float,
    max_iterations: int,
    cache: NDArray[np.float32],
    stop: _Indices,
    instruction_set: str,
) -> list[tuple[NDArray[Any], ...]]: ...
def decide(
    gram: NDArray[Any],
    rows: _Indices,
    columns: _Indices,
    sets: list[Any],
    count_votes: bool,
    n_classes: int,
    instruction_set: str,
) -> _Floats: ...
def tally(outputs: NDArray[np.float64], n_classes: int) -> NDArray[np.float64]: ...
