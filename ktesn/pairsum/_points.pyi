from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn.pairsum.planning import Plan

INSTRUCTION_SETS: tuple[str, ...]
PATHS: tuple[str, ...]
N_AXES: int
MAX_CODED_DIMS: int

class Packing:
    def __init__(
        self, plan: Plan, epsilon: float, exponent: float, instruction_set: str
    ) -> None: ...

class Sets:
    def __init__(
        self,
        points: NDArray[np.float64],
        offsets: NDArray[np.int64],
        members: NDArray[np.int32],
        weights: NDArray[np.float64],
        packing: Packing,
    ) -> None: ...
    def self_sums(
        self, chosen: NDArray[np.int64], out: NDArray[np.float64], stop: NDArray[np.int32]
    ) -> None: ...

class PointBlock:
    n_items: int
    size: int
    pair_cost: int
    def __init__(self, sets: Sets, start: int, end: int, n_blocks: int) -> None: ...
    def n_strips(self, columns: Any) -> int: ...
    def tile(
        self, columns: Any, strip: int, n_strips: int, stop: NDArray[np.int32]
    ) -> NDArray[np.float64]: ...
    def single_tile(
        self, columns: Any, strip: int, n_strips: int, stop: NDArray[np.int32]
    ) -> NDArray[np.floating]: ...
