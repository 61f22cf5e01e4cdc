"""The two functions that need no estimator."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ktesn._utils.checks import LARGEST, check_flag, check_number
from ktesn._utils.parameters import documents
from ktesn._utils.workers import Workers
from ktesn.engine.advice import warn_of_idle_vectors
from ktesn.engine.family import build_engine
from ktesn.engine.parameters import BallParameters, KernelParameters
from ktesn.formats import Reading, as_forest, read_like, reading_of
from ktesn.pairsum import PointSets, fill_matrix, new_matrix
from ktesn.pairsum.tiling import Side, unit_scales
from ktesn.trees import Forest
from ktesn.trees.arrays import MAX_NODES


def as_sides(X: Any, Y: Any, reading: Reading | None = None) -> tuple[Forest, Forest]:
    """The rows and the columns of a Gram matrix, read alike; one object if it is symmetric."""
    columns = read_like(X if Y is None else Y, reading)
    if Y is None or Y is X:
        return columns, columns
    rows = read_like(X, reading or reading_of(columns))
    columns = columns or rows[:0]
    return as_forest(rows) if isinstance(columns, Forest) else rows, columns  # refuses Examples


@documents(KernelParameters)
def gram(X: Any, Y: Any = None, *, out: Any = None, **parameters: Any) -> NDArray[np.float64]:
    """The reservoir activation kernel between every tree of X and every tree of Y.

    Parameters
    ----------
    X : Forest or sequence of trees
        The rows.
    Y : Forest or sequence of trees, optional
        The columns; by default X. They are the training trees, for the parameters that take
        something from the data, such as `idf`. By default none does.
    out : array, optional
        Where to write: a C-ordered array or `numpy.memmap`, or a Zarr array, of the `dtype`.
    {parameters}

    Returns
    -------
    array of shape (len(X), len(Y))
        C-ordered, or `out`. Without Y it is exactly symmetric.
    """
    given = KernelParameters(**parameters)
    rows, columns = as_sides(X, Y)
    engine = build_engine(given, columns)
    warn_of_idle_vectors(given, columns)
    with Workers(given.n_jobs, given.progress) as workers:
        return engine.gram(rows, columns, workers, out, given.dtype)


def _checked_sets(point_sets: Iterable[ArrayLike]) -> list[NDArray[Any]]:
    arrays = [np.asarray(points) for points in point_sets]
    for index, points in enumerate(arrays):
        if points.dtype.kind not in "biuf" or points.ndim != 2 or points.shape[1] == 0:
            raise ValueError(f"point set {index} must be a real array of the shape (points, N)")
        if not float(np.abs(points).max(initial=0)) <= LARGEST:
            raise ValueError(f"point set {index} holds NaN, infinity or a value above {LARGEST:g}")
    if sum(map(len, arrays)) > MAX_NODES:
        raise ValueError(f"the sets may hold at most {MAX_NODES:,} points in all")
    return arrays


def _pack_sets(
    arrays: list[NDArray[Any]], epsilon: float, exponent: float, normalize: bool, workers: Workers
) -> Side:
    points = np.ascontiguousarray(np.concatenate(arrays), np.float64)
    rows = points.view(np.dtype((np.void, points.itemsize * points.shape[1]))).ravel()
    _, distinct, members = np.unique(rows, return_index=True, return_inverse=True)
    # A point that a set repeats becomes one member with a count.
    starts = np.arange(len(arrays) + 1, dtype=np.int64) * len(points)
    owners = np.repeat(starts[:-1], [len(array) for array in arrays])
    pairs, counts = np.unique(owners + members, return_counts=True)
    offsets = pairs.searchsorted(starts)
    held = (pairs % max(1, len(points))).astype(np.int32)
    sets = PointSets(points[distinct], offsets, held, counts.astype(np.float64), epsilon, exponent)
    scales = unit_scales(sets, workers) if normalize else None
    return Side(sets.pack(workers), np.arange(len(arrays), dtype=np.int32), scales)


@documents(BallParameters)
def set_gram(
    X: Iterable[ArrayLike],
    Y: Iterable[ArrayLike] | None = None,
    *,
    out: Any = None,
    **parameters: Any,
) -> NDArray[np.float64]:
    """The kernel's pair sum alone, ``Σ ε·max(1 − ‖x − y‖/ε, 0)^ν``, between any sets of points.

    Parameters
    ----------
    X : sequence of arrays of shape (points, N)
        The rows. A set may be empty.
    Y : sequence of arrays of shape (points, N), optional
        The columns; by default X.
    out : array, optional
        Where to write: a C-ordered array or `numpy.memmap` of the `dtype`.
    {parameters}

    Returns
    -------
    array of shape (len(X), len(Y))
    """
    given = BallParameters(**parameters)
    sides = [_checked_sets(X)] if Y is None or Y is X else [_checked_sets(X), _checked_sets(Y)]
    widths = {points.shape[1] for arrays in sides for points in arrays}
    if len(widths) > 1:
        raise ValueError(f"all points must have one dimension, not {sorted(widths)}")
    ball = check_number("epsilon", given.epsilon), given._exponent(max(widths, default=1))
    normalize = check_flag("normalize", given.normalize)
    out = new_matrix(len(sides[0]), len(sides[-1]), out, given.dtype)
    with Workers(given.n_jobs, given.progress) as workers:
        if out.size:
            packed = [_pack_sets(arrays, *ball, normalize, workers) for arrays in sides]
            fill_matrix(out, packed[0], packed[-1], workers)
    return out
