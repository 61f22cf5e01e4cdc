from typing import Any

import numpy as np
from numpy.typing import NDArray

from ktesn.io._builder import Builder

def describe(node: Any, values: bool) -> tuple[str, list[Any]]: ...
def add_source(
    code: str, by_function: bool, values: bool, nodes: Builder
) -> tuple[list[tuple[int, str, int]], NDArray[np.int32]]: ...
