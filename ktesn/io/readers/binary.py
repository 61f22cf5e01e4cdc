"""What the readers of workbooks and Parquet files share: limits, errors, and cells as text."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Any, NamedTuple, Self

from ktesn.io.errors import FormatError
from ktesn.io.source import MAX_BYTES, Source

MAX_CELLS = 50_000_000
# A few bytes can stand for any number of cells, so the limits also follow the file's size.
FREE_CELLS, CELLS_A_BYTE = 1_000_000, 16
FREE_BYTES, BYTES_A_BYTE = 2**26, 200


class Size(NamedTuple):
    """Of a table, once it is decoded."""

    n_cells: int = 0
    n_bytes: int = 0

    @classmethod
    def limit_for(cls, file_size: int) -> Self:
        return cls(
            min(MAX_CELLS, FREE_CELLS + CELLS_A_BYTE * file_size),
            min(MAX_BYTES, FREE_BYTES + BYTES_A_BYTE * file_size),
        )

    def plus(self, other: "Size") -> "Size":
        return Size(self.n_cells + other.n_cells, self.n_bytes + other.n_bytes)

    def fits(self, limit: "Size") -> bool:
        return self.n_cells <= limit.n_cells and self.n_bytes <= limit.n_bytes

    def check(self, limit: "Size", what: str) -> None:
        if self.n_cells > limit.n_cells:
            raise FormatError(
                f"{what} passes the limit of {limit.n_cells:,} cells for a file of this size, "
                "counted up to the last row and column in use"
            )
        if self.n_bytes > limit.n_bytes:
            raise FormatError(
                f"{what} passes the limit of {limit.n_bytes:,} bytes for a file of this size, "
                "counted as decoded"
            )


def binary_file(source: Source) -> io.BytesIO:
    if isinstance(source.content, str):
        raise FormatError("this format is binary, so open its file with 'rb'")
    return io.BytesIO(source.content)


@contextmanager
def library_errors(what: str) -> Iterator[None]:
    try:
        yield
    except (FormatError, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in Rust is no Exception
        raise FormatError(f"cannot read this {what}: {error}") from None


def text_of(cell: Any) -> str:
    """A scalar, as CSV would have it."""
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, float):
        return str(int(cell) if cell.is_integer() and abs(cell) < 2**53 else cell)
    if isinstance(cell, Decimal):
        return str(int(cell)) if cell == int(cell) else f"{cell:f}"
    if isinstance(cell, bytes):
        return cell.decode("utf-8", "backslashreplace").strip()
    if hasattr(cell, "isoformat"):
        return str(cell.isoformat())
    return "" if cell is None else str(cell)
