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
def count_keys(
    label_keys: NDArray[np.uint64],
    labels: NDArray[np.int32],
    parents: NDArray[np.int32],
    offsets: NDArray[np.int64],
    tags: NDArray[np.uint64],
    first_round: int,
    ordered: bool,
    with_parents: bool,
) -> tuple[NDArray[np.uint64], NDArray[np.float64], NDArray[np.int64]]: ...
def keys_of_trees(
    label_keys: NDArray[np.uint64],
    labels: NDArray[np.int32],
    parents: NDArray[np.int32],
    offsets: NDArray[np.int64],
    ordered: bool,
) -> NDArray[np.uint64]: ...
