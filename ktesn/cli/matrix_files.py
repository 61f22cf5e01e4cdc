"""A Gram matrix as NumPy's .npy, as CSV or in LIBSVM's precomputed-kernel format."""

import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.files import Kind, starting
from ktesn.cli.text import printable
from ktesn.trees import Dataset

Rows = Iterable[NDArray[np.float64]]

_CELL = rb"-?(?:\d+\.\d+|\d(?:\.\d+)?e[-+]\d+)"  # as `repr` writes a float
KINDS = {
    ".npy": starting("a matrix", rb"\x93NUMPY.{4}\{'descr': '.f[48]', [^(]*\(\d+, \d+\)"),
    ".csv": starting("a matrix", rb"(?:%s[,\n])++[-+.\de]*\Z" % _CELL),
    ".libsvm": starting("a precomputed kernel", rb"\S+ 0:1 1:"),
}


def kind_of(suffix: str, shape: tuple[int, int]) -> Kind:
    """The files that a matrix of this shape may replace. Any other may be the user's own data."""
    kind = KINDS[suffix]
    if suffix == ".libsvm":
        return kind

    def recognises(path: Path) -> bool:
        if not kind.recognises(path):
            return False
        n_rows, n_columns = _npy_shape(path) if suffix == ".npy" else _csv_shape(path)
        return n_rows == n_columns or (n_rows, n_columns) == shape

    return Kind("a square matrix or one of this shape", recognises)


def _npy_shape(path: Path) -> tuple[int, ...]:
    with open(path, "rb") as file:
        np.lib.format.read_magic(file)
        return np.lib.format.read_array_header_1_0(file)[0]


def _csv_shape(path: Path) -> tuple[int, ...]:
    with open(path, "rb") as file:
        n_columns = file.readline().count(b",") + 1
        chunks = iter(partial(file.read, 2**20), b"")
        return 1 + sum(chunk.count(b"\n") for chunk in chunks), n_columns


def write_npy(file: BinaryIO, matrix: NDArray[np.float64]) -> None:
    """Write what `np.save` does, which cannot be interrupted and does not say why it failed."""
    np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(matrix))
    step = max(1, 2**24 // matrix[0].nbytes)
    for start in range(0, len(matrix), step):
        file.write(matrix[start : start + step].data)


def write_csv(file: BinaryIO, matrix: Rows) -> None:
    for row in matrix:
        file.write(",".join(map(repr, row.tolist())).encode() + b"\n")


def libsvm_targets(rows: Dataset, training: Dataset) -> list[Any]:
    """LIBSVM takes only numbers. The training trees number the classes, so that files agree."""
    if rows.targets is None:
        return [0] * len(rows)
    if rows.targets.ndim > 1:
        raise ValueError("LIBSVM takes one target a tree; write .npy or .csv")
    known = rows.targets if training.targets is None else training.targets
    targets = rows.targets.tolist()
    if known.dtype.kind in "iuf" and rows.targets.dtype.kind in "iuf":
        return targets
    if known.dtype.kind in "iuf":
        numbers = {f"{number:.17g}": number for number in np.unique(known).tolist()}
    else:
        numbers = {name: n for n, name in enumerate(sorted(set(map(str, known))), 1)}
    unseen = sorted(set(map(str, targets)) - numbers.keys())
    numbers |= {name: n for n, name in enumerate(unseen, int(max(numbers.values())) + 1)}
    listing = ", ".join(f"{number} = {name}" for name, number in numbers.items())
    print("classes:", printable(listing), file=sys.stderr)
    return [numbers[str(target)] for target in targets]


def write_libsvm(file: BinaryIO, matrix: Rows, targets: list[Any], n_columns: int) -> None:
    line = "%r 0:%d" + "".join(f" {column}:%r" for column in range(1, n_columns + 1)) + "\n"
    for number, (target, row) in enumerate(zip(targets, matrix, strict=True), 1):
        row[abs(row) < sys.float_info.min] = 0  # LIBSVM takes a subnormal for a format error
        file.write((line % (target, number, *row.tolist())).encode())
