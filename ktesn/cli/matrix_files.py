"""A Gram matrix as NumPy's .npy, as CSV or in LIBSVM's precomputed-kernel format."""

import sys
from collections.abc import Iterable
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from ktesn.cli.text import printable
from ktesn.trees import Forest

Rows = Iterable[NDArray[np.float64]]


def write_npy(file: BinaryIO, matrix: NDArray[np.float64]) -> None:
    """As `np.save`, which hears no Ctrl-C, and does not say why a write failed."""
    np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(matrix))
    step = max(1, 2**24 // matrix[0].nbytes)
    for start in range(0, len(matrix), step):
        file.write(matrix[start : start + step].data)


def write_csv(file: BinaryIO, matrix: Rows) -> None:
    for row in matrix:
        file.write(",".join(map(repr, row.tolist())).encode() + b"\n")


def libsvm_targets(rows: Forest, training: Forest) -> list[Any]:
    """LIBSVM takes only numbers. The training trees number the classes, so that files agree."""
    if rows.targets is None:
        return [0] * len(rows)
    known = rows.targets if training.targets is None else training.targets
    if rows.targets.dtype.kind in "iuf" and known.dtype.kind in "iuf":
        return rows.targets.tolist()
    names = [str(target) for target in rows.targets]
    classes = dict.fromkeys([*sorted(set(map(str, known))), *sorted(set(names))])
    numbers = {name: number for number, name in enumerate(classes, 1)}
    listing = ", ".join(f"{number} = {name}" for name, number in numbers.items())
    print("classes:", printable(listing), file=sys.stderr)
    return [numbers[name] for name in names]


def write_libsvm(file: BinaryIO, matrix: Rows, targets: list[Any], n_columns: int) -> None:
    line = "%r 0:%d" + "".join(f" {column}:%r" for column in range(1, n_columns + 1)) + "\n"
    for number, (target, row) in enumerate(zip(targets, matrix, strict=True), 1):
        row[row < sys.float_info.min] = 0  # LIBSVM takes a subnormal number for a format error
        file.write((line % (target, number, *row.tolist())).encode())
