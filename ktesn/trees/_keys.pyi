import numpy as np
from numpy.typing import NDArray

def keys_of_texts(texts: list[str]) -> NDArray[np.uint64]: ...
def keys_of_rows(rows: NDArray[np.uint64], chosen: NDArray[np.int32]) -> NDArray[np.uint64]: ...
def add_neighbours(
    keys: NDArray[np.uint64],
    sources: NDArray[np.uint64],
    child_offsets: NDArray[np.int64],
    children: NDArray[np.int32],
    parents: NDArray[np.int32] | None,
    ordered: bool,
) -> None: ...
