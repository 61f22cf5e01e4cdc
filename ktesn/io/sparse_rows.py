"""The feature vectors that SVM-light-TK and KeLP files hold beside their trees."""

from array import array
from typing import Any

import numpy as np

from ktesn.io._vectors import named, numbered

__all__ = ["Row", "Rows", "dense", "named", "numbered"]

Row = tuple[bytearray, bytearray, int]  # int32 columns, float64 values, width


def dense(text: str) -> Row:
    """`0.5 1` or `0.5,1`."""
    values = text.replace(",", " ").split()
    return numbered(" ".join(f"{column}:{value}" for column, value in enumerate(values)))


class Rows:
    """A sparse matrix that grows by rows. A tree without a vector gets a row of zeros."""

    def __init__(self) -> None:
        self._rows, self._lengths = array("q"), array("q")
        self._columns, self._values = bytearray(), bytearray()
        self._width = 0

    def add(self, index: int, row: Row) -> None:
        columns, values, width = row
        self._rows.append(index)
        self._lengths.append(len(values) // 8)
        self._columns += columns
        self._values += values
        self._width = max(self._width, width)

    def extend(self, start: int, other: "Rows") -> None:
        self._rows.extend(start + row for row in other._rows)
        self._lengths += other._lengths
        self._columns += other._columns
        self._values += other._values
        self._width = max(self._width, other._width)

    def matrix(self, n_rows: int) -> Any:
        """A CSR array, or None if no tree had a vector."""
        if not self._width:
            return None
        from scipy.sparse import csr_array

        rows = np.repeat(self._rows, self._lengths).astype(np.int32)
        places = rows, np.frombuffer(self._columns, np.int32)
        return csr_array((np.frombuffer(self._values), places), (n_rows, self._width))
