from typing import Any

import numpy as np
from numpy.typing import NDArray

def number_subtrees(
    keys: NDArray[np.uint32],
    degrees: NDArray[np.int32],
    offsets: NDArray[np.int64],
    ordered: bool,
    last_round: NDArray[np.int32] | None = None,
) -> tuple[NDArray[Any], ...]: ...
def count_per_tree(
    of_node: NDArray[np.int32],
    n_subtrees: int,
    offsets: NDArray[np.int64],
) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float64]]: ...
