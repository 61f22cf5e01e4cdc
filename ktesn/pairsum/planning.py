"""Choosing, from a sample of the points, how the near pairs will be found.

Every plan gives the same sums, so a poor guess here costs only time.

A block's points lie in panels of 16 that are close together, and each panel lists the points of the
other block that may be within ε. The path "boxes" tests ever smaller bounding boxes, and is the
usual one. "cells" looks in a spatial hash on the four principal axes, which loses no pair since a
projection never lengthens a distance; it pays where a block has very many panels. "codes"
multiplies byte codes, for wide points on which boxes rule out little. "dense" lists everything.
"""

import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ktesn.pairsum._points import INSTRUCTION_SETS, MAX_CODED_DIMS, N_AXES, PATHS

Points = NDArray[np.float64]

SAMPLE = 256
MANY_POINTS = 2048  # with fewer, boxes are quicker than setting up a cell list or codes
CROWDED = 0.8  # the fraction of pairs within ε above which no filter repays its time
# Boxes prune less as the dimensions grow, and as ε nears the usual distance. Codes win from this
# many dimensions on, if the dimensions times ε exceed this many usual distances.
WIDE, LOOSE = 16, 6.5
SKETCH_SIZES = {16: 32, 32: 64, 64: 256}  # each size, and the dimensions from which it may pay
PANEL_SURVIVAL = 3  # whole panels pass a sketch together, so its survivors cost this much more


class Grid(NamedTuple):
    """How points are rounded to bytes; this is `ktesn_grid` in points.h."""

    centre: Points
    step: float
    axes: Points
    sketch_step: float


class Plan(NamedTuple):
    path: str
    cell_axes: Points | None = None
    grid: Grid | None = None


def _forced(variable: str, choices: Sequence[str]) -> str:
    choice = os.environ.get(variable, "").lower() or choices[0]
    if choice not in choices:
        raise ValueError(f"{variable} is {choice!r}, but this machine has {', '.join(choices)}")
    return choice


def instruction_set() -> str:
    """The fastest instruction set of this CPU, or the one that KTESN_SIMD names."""
    return _forced("KTESN_SIMD", INSTRUCTION_SETS)


def choose_path(points: Points, epsilon: float) -> str:
    """The path that KTESN_PATH names, or else the one that looks fastest."""
    path = _forced("KTESN_PATH", PATHS)
    codable = len(points) > 0 and points.shape[1] <= MAX_CODED_DIMS
    if path != "auto" or len(points) < SAMPLE:
        return "auto" if path == "codes" and not codable else path
    sample = points[:: len(points) // SAMPLE][:SAMPLE]
    squares = np.square(sample[: SAMPLE // 2] - sample[SAMPLE // 2 :]).sum(axis=1)
    if np.count_nonzero(squares < epsilon**2) > CROWDED * len(squares):
        return "dense"
    n_points, n_dims = points.shape
    if not codable or n_points < MANY_POINTS or n_dims < WIDE:
        return "auto"
    return "codes" if n_dims * epsilon > LOOSE * np.sqrt(np.median(squares)) else "auto"


def make_plan(points: Points, epsilon: float, path: str) -> Plan:
    sample = points[:: 1 + len(points) // SAMPLE]
    if path == "codes":
        return Plan(path, grid=_fit_grid(sample, epsilon))
    if len(points) < {"auto": MANY_POINTS, "cells": 1}.get(path, np.inf):
        return Plan(path)
    return Plan(path, cell_axes=_principal_axes(sample, N_AXES))


def _principal_axes(sample: Points, count: int) -> Points:
    """Nearly the leading axes, by power iteration. They are orthonormal, or zero once none is left.

    Nothing in this module calls BLAS, whose threads take up to a second over so small a task when
    the machine is busy, and then spin on the cores that the tiles need.
    """
    axes = np.zeros((count, sample.shape[1]))
    rest = sample - sample.mean(axis=0)
    rest /= np.abs(rest).max() or 1
    for axis in axes:
        squares = np.einsum("id,id->i", rest, rest)
        if squares.max() < 1e-18:
            break
        found = rest[squares.argmax()]
        for _ in range(3):
            found = np.einsum("i,id->d", np.einsum("id,d->i", rest, found), rest)
        found -= np.einsum("a,ad->d", np.einsum("ad,d->a", axes, found), axes)
        axis[:] = found / np.sqrt(np.square(found).sum())
        rest -= np.outer(np.einsum("id,d->i", rest, axis), axis)
    return axes


def _along(points: Points, axes: Points) -> Points:
    return np.einsum("id,ad->ia", points, axes)


def _fit_grid(sample: Points, epsilon: float) -> Grid:
    centre = np.median(sample, axis=0)
    step = max(_step(sample - centre), epsilon / 1024)
    offsets = np.clip(sample - centre, -64 * step, 63 * step)
    axes = _sketch_axes(offsets, epsilon)
    return Grid(centre, step, axes, max(_step(_along(offsets, axes)), step / 16))


def _step(offsets: Points) -> float:
    """The step that holds most points whole. Outliers are clamped, and so cannot coarsen it."""
    return float(np.quantile(np.abs(offsets).max(axis=1, initial=0), 0.75)) / 63


def _sketch_axes(sample: Points, epsilon: float) -> Points:
    """The span of as many principal axes as save the most work, which may be none."""
    n_points, n_dims = sample.shape
    sizes = [size for size, least in SKETCH_SIZES.items() if n_dims >= least]
    axes = _principal_axes(sample, max(sizes, default=0))
    along = _along(sample, axes)
    steps = np.concatenate([along - np.roll(along, n_points // part, axis=0) for part in (2, 3, 7)])
    passing = (np.cumsum(np.square(steps), axis=1) < epsilon**2).mean(axis=0)
    costs = {0: float(n_dims)} | {
        size: size + PANEL_SURVIVAL * passing[size - 1] * n_dims for size in sizes
    }
    size = min(costs, key=costs.__getitem__)
    # Mixing the axes evens out their ranges, so that one fine step serves them all.
    mixing = np.ones((1, 1))
    while len(mixing) < size:
        mixing = np.block([[mixing, mixing], [mixing, -mixing]]) / np.sqrt(2)
    return np.einsum("ab,bd->ad", mixing[:size, :size], axes[:size])
