"""Splitting what a profile kernel says among its heaviest columns, and those among their nodes."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ktesn._utils.constraints import Floats, Integers
from ktesn._utils.workers import Workers
from ktesn.kernels.profile.sources import Fractions, Sources, fractions_of, n_columns_with_sources
from ktesn.kernels.terms import SubtreeTerm
from ktesn.pairsum import matrix_of
from ktesn.pairsum.ranks import TOP
from ktesn.trees import Forest, Tree

MOST_COLUMNS = 64  # the work grows with them, and the rest belongs to no node
BLOCK_ENTRIES = 2**20
STEEPEST = 50  # of an exponent, so that it stays finite


def _heaviest_columns(kernel: Any) -> Integers:
    """The places among the kernel's columns of those that are traced back to nodes."""
    n_traceable = kernel.kept_.searchsorted(n_columns_with_sources(kernel.profiler_))
    return np.argsort(-kernel.weights_[:n_traceable], kind="stable")[:MOST_COLUMNS]


def _traced(kernel: Any, trees: Forest, workers: Workers) -> tuple[Any, Fractions]:
    """The trees' ranks in the heaviest columns, and the sources of those."""
    columns = _heaviest_columns(kernel)
    ranks = kernel.ranks(trees, workers).take(columns, axis=1)
    return ranks, fractions_of(kernel.profiler_, trees, kernel.kept_[columns], ranks)


class _Known(NamedTuple):
    """The ranks of the trees that a model keeps, and each one's mean distance from the others'."""

    ranks: Any
    usual: Floats


def _known(kernel: Any, trees: Forest, workers: Workers) -> _Known:
    ranks = kernel.ranks(trees, workers).take(_heaviest_columns(kernel), axis=1)
    levels, usual = np.arange(TOP + 1), np.empty(ranks.shape)
    distances = abs(levels[:, np.newaxis] - levels) / len(ranks)
    for own, column in zip(usual.T, ranks.T, strict=True):
        own[:] = (distances @ np.bincount(column, minlength=TOP + 1))[column]
    return _Known(ranks.astype(np.int16), usual)


def _by_column(term: SubtreeTerm, ranks: Any, weights: Any, workers: Workers) -> Floats:
    """For each tree, column and output, what the column adds by differing from a usual tree's.

    It is the integrated gradient, from where each of these columns lies at its usual distance.
    """
    from scipy.special import exprel

    kernel = term.kernel
    known = term.columns.derived(kernel, _known, workers)
    rates = kernel.weights_[_heaviest_columns(kernel)] * (kernel.gamma / kernel.mean_distance_)
    matrix = matrix_of(kernel.pack(term.rows, workers), term.columns.side(kernel, workers), workers)
    matrix *= term.factors
    values = np.empty((*ranks.shape, weights.shape[1]))
    step = max(1, BLOCK_ENTRIES // max(1, known.ranks.size, weights.size))
    for start in range(0, len(ranks), step):
        some = slice(start, start + step)
        nearer = known.usual - abs(ranks[some, np.newaxis] - known.ranks)
        slopes = matrix[some] * exprel(np.minimum(-nearer @ rates, STEEPEST))
        values[some] = nearer.transpose(0, 2, 1) @ (slopes[:, :, np.newaxis] * weights)
    return values * rates[:, np.newaxis]


def source_attributions(
    term: SubtreeTerm, weights: Any, workers: Workers
) -> tuple[Sources, Floats]:
    """The nodes and numbers of the term's rows, and what each adds to ``matrix @ weights``."""
    from scipy.sparse import csr_array

    ranks, (shown, sources, columns, fractions) = _traced(term.kernel, term.rows, workers)
    values = _by_column(term, ranks, weights, workers).reshape(ranks.size, weights.shape[1])
    places = sources, shown.owners()[sources] * ranks.shape[1] + columns
    return shown, csr_array((fractions, places), (len(shown.forest), ranks.size)) @ values


def source_pairs(
    term: SubtreeTerm, workers: Workers
) -> Iterator[tuple[int, int, Tree, Tree, float]]:
    """Pairs of nodes of a term's two trees, with their labels and weights, heaviest first.

    Each column pairs its main source in one tree with that in the other. The pairs divide the
    kernel's value by their columns' weights, times how well the two ranks agree.
    """
    kernel, trees = term.kernel, (term.rows, term.columns.trees)
    (ranks_a, a), (ranks_b, b) = (_traced(kernel, tree, workers) for tree in trees)
    agreements = TOP + 1 - abs(ranks_a[0].astype(int) - ranks_b[0])
    weights = kernel.weights_[_heaviest_columns(kernel)] * agreements
    mains = np.full((len(weights), 2), -1)
    for main, side in zip(mains.T, (a, b), strict=True):
        order = np.lexsort((-side.sources, side.fractions))
        main[side.columns[order]] = side.sources[order]  # the last assignment stays
    in_both = (mains >= 0).all(axis=1) & (weights > 0)
    mains, weights = mains[in_both], weights[in_both]
    if not len(mains):  # the roots stand in
        mains, weights = np.zeros((1, 2), int), np.ones(1)
    pairs, places = np.unique(mains, axis=0, return_inverse=True)
    value = term.factors[0, 0] * kernel.matrix(*trees, workers)[0, 0]
    totals = np.bincount(places.ravel(), weights) * (value / weights.sum())
    for place in np.argsort(-totals, kind="stable"):
        u, v = pairs[place]
        nodes = int(a.shown.origins()[u]), int(b.shown.origins()[v])
        yield *nodes, a.shown.subtree(u, 0), b.shown.subtree(v, 0), float(totals[place])
