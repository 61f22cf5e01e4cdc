from typing import Any

import numpy as np
from numpy.typing import NDArray

class Arrays:
    def __init__(self, layout: tuple[NDArray[Any], ...]) -> None: ...

class Tile:
    def run(
        self,
        rows: Arrays,
        columns: Arrays,
        partners: NDArray[np.int32],
        sums: NDArray[np.float64],
        stop: NDArray[np.int32],
    ) -> None: ...

class ProductTile(Tile):
    def __init__(self, decay: float, leaf: float) -> None: ...

class PartialTile(Tile):
    def __init__(self, decay: float, mu: float, terminal_factor: float) -> None: ...
