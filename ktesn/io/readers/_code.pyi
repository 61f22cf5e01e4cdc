from typing import Any

import numpy as np
from numpy.typing import NDArray

def walk(
    root: Any, code: bytes, function_types: frozenset[str]
) -> tuple[list[str], NDArray[np.int32], list[tuple[int, Any]]]: ...
