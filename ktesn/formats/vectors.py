"""Reading `feature:value` lists into the rows of a sparse matrix."""

import math
from array import array
from typing import Any
from zlib import crc32

from ktesn.formats.errors import FormatError, excerpt

HASHED_COLUMNS = 2**24
MAX_INDEX = 2**31 - 2

Row = tuple[list[int], list[float], int]  # columns, values, width


def numbered(text: str) -> Row:
    """The row for `3:0.5 7:1`."""
    columns, values = [], []
    for item in text.split():
        index, _, value = item.partition(":")
        if not (index.isdecimal() and len(index) <= 10 and int(index) <= MAX_INDEX):
            raise FormatError(f"expected a feature such as 3:0.5, not {excerpt(item)}")
        columns.append(int(index))
        values.append(_number(value, item))
    return columns, values, max(columns, default=-1) + 1


def named(text: str) -> Row:
    """The same for `word:0.5`. A column is the name's hash, so all files agree on it."""
    columns, values = [], []
    for item in text.split():
        name, colon, value = item.rpartition(":")
        if not colon:
            raise FormatError(f"expected a feature such as word:0.5, not {excerpt(item)}")
        columns.append(crc32(name.encode("utf-8", "surrogatepass")) % HASHED_COLUMNS)
        values.append(_number(value, item))
    return columns, values, HASHED_COLUMNS


def dense(text: str) -> Row:
    """The same for `0.5 1` or `0.5,1`."""
    values = [_number(item, item) for item in text.replace(",", " ").split()]
    return list(range(len(values))), values, len(values)


def _number(text: str, item: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise FormatError(f"the feature {excerpt(item)} has no finite value")
    return value


class Rows:
    """A sparse matrix that grows by rows. A tree without a vector gets a row of zeros."""

    def __init__(self) -> None:
        self.rows, self.columns, self.values = array("i"), array("i"), array("d")
        self.width = 0

    def add(self, index: int, row: Row) -> None:
        columns, values, width = row
        self.rows.extend([index] * len(columns))
        self.columns.extend(columns)
        self.values.extend(values)
        self.width = max(self.width, width)

    def matrix(self, n_rows: int) -> Any:
        if not self.width:
            return None
        from scipy.sparse import csr_array

        return csr_array((self.values, (self.rows, self.columns)), (n_rows, self.width))
