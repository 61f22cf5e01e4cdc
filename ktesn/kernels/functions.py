"""`gram` and `set_gram`: a matrix in one call, without a kernel object."""

from collections.abc import Iterable
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ktesn._utils.checks import LARGEST, check_flag, check_number
from ktesn._utils.declared import parameter, takes_parameters_of
from ktesn._utils.workers import Workers
from ktesn.kernels.ktesn import KTESN, KTESNOptions
from ktesn.kernels.parameters import (
    CommonOptions,
    CommonParameters,
    Exponent,
    ExponentParameters,
    resolve_exponent,
)
from ktesn.pairsum import PointSets, fill_matrix, new_matrix
from ktesn.pairsum.tiling import Side, unit_scales
from ktesn.trees.arrays import MAX_NODES


class SetParameters(ExponentParameters, CommonParameters, kw_only=True):
    """The parameters of `set_gram`."""

    epsilon: float = parameter(0.1, "float", "Points closer than this match.")


class SetOptions(CommonOptions, total=False):
    """The parameters of `set_gram` as keyword arguments, for type checkers."""

    epsilon: float
    exponent: Exponent


@takes_parameters_of(KTESN)
def gram(
    X: Any, Y: Any = None, *, out: Any = None, **parameters: Unpack[KTESNOptions]
) -> NDArray[np.float64]:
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
        A Zarr array's attribute "ktesn_complete" is true only once all of it is written.
    {parameters}

    Returns
    -------
    array of shape (len(X), len(Y))
        C-ordered, or `out`. Without Y it is exactly symmetric.
    """
    kernel, rows, columns = KTESN(**parameters).read_sides(X, Y)
    kernel.warn_about(columns.require_forest())
    with kernel.workers() as workers:
        return kernel.matrix(rows, columns, workers, out, kernel.dtype)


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


@takes_parameters_of(SetParameters)
def set_gram(
    X: Iterable[ArrayLike],
    Y: Iterable[ArrayLike] | None = None,
    *,
    out: Any = None,
    **parameters: Unpack[SetOptions],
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
    given = SetParameters(**parameters)
    sides = [_checked_sets(X)] if Y is None or Y is X else [_checked_sets(X), _checked_sets(Y)]
    widths = {points.shape[1] for arrays in sides for points in arrays}
    if len(widths) > 1:
        raise ValueError(f"all points must have one dimension, not {sorted(widths)}")
    epsilon = check_number("epsilon", given.epsilon)
    exponent = resolve_exponent(given.exponent, max(widths, default=1))
    normalize = check_flag("normalize", given.normalize)
    out = new_matrix(len(sides[0]), len(sides[-1]), out, given.dtype)
    with Workers(given.n_jobs, given.progress) as workers:
        if out.size:
            packed = [_pack_sets(arrays, epsilon, exponent, normalize, workers) for arrays in sides]
            fill_matrix(out, packed[0], packed[-1], workers)
    return out
