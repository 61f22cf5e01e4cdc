"""Profiles of the phylogenies against NumPy and SciPy, and their Gram against `cdist`."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from scipy.linalg import hadamard
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

import ktesn
from bench.measuring import THREADS, best_times, timed
from bench.results.measured import PHYLOGENIES, trees
from ktesn._utils.workers import Workers
from ktesn.kernels.profile.groups import NodeShapes
from ktesn.pairsum import Side, fill_matrix
from ktesn.pairsum.ranks import RankRows

BATCH_NODES = 2**13  # the rival's best


def statistics(values, owners, n_trees):
    """Each tree's count, mean, variance, least and greatest of some rows, sorted by their tree."""
    found = np.full((5, n_trees, values.shape[1]), np.nan)
    found[0] = counts = np.bincount(owners, minlength=n_trees)[:, np.newaxis]
    held, ends = np.flatnonzero(counts), np.cumsum(counts)
    # Sparse products and a loop over the trees are quicker here than reduceat.
    ones = np.ones(len(values), values.dtype)
    sums = csr_array(
        (ones, np.arange(len(values)), np.append(0, ends[held])), (len(held), len(ones))
    )
    found[1, held] = sums @ values / counts[held]
    found[2, held] = np.maximum(0, sums @ np.square(values) / counts[held] - found[1, held] ** 2)
    for tree in held:
        own = values[ends[tree] - counts[tree, 0] : ends[tree]]
        found[3:, tree] = own.min(axis=0), own.max(axis=0)
    return found


def numpy_profiles(profiler, codes, batch):
    """The profiler's table, in single precision where that is. Depths and sizes come from ktesn."""
    nodes, reservoir, n_trees = NodeShapes.of(batch, codes, True), profiler.reservoir, len(batch)
    owners, groups = np.repeat(np.arange(n_trees), batch.sizes), profiler.groups.of(nodes)
    values = np.array([*nodes.shape, *(batch.measurements[name] for name in profiler.names)])
    scales = zip(values, profiler.ranking.quantiles, profiler.ranking._levels, strict=True)
    ranks = np.array([np.interp(*each) for each in scales])
    present, cells, width = ~np.isnan(values), [], len(profiler.groups) + 1
    counts = np.bincount((groups + 1 + owners * width).ravel(), minlength=n_trees * width)
    counts = counts.reshape(-1, width)[:, 1 : 1 + profiler.groups.n_counted]
    for group, channel in zip(*np.divmod(profiler.cells, len(values)), strict=True):
        held = np.flatnonzero((groups == group).any(axis=0) & present[channel])
        both = np.array([values[channel, held], ranks[channel, held]]).T
        (n, mean, variance, least, most), (_, rank, *_) = statistics(
            both, owners[held], n_trees
        ).transpose(2, 0, 1)
        cells += [mean, least, most, np.sqrt(variance), np.nan_to_num(n * mean), n, rank]

    centres = np.array(cells[6::7][: len(values)])[:, owners]
    numbers = np.nan_to_num(np.stack([present, ranks, centres * present], 1), copy=False)
    inputs = numbers.reshape(-1, len(owners)).T.astype(np.float32) @ np.vstack(
        reservoir.of_channels
    )
    inputs += reservoir.of_labels[nodes.labels]
    inner, leaves = np.flatnonzero(batch.degrees), np.flatnonzero(batch.degrees == 0)
    children = np.flatnonzero(nodes.parents >= 0)
    above = np.searchsorted(inner, nodes.parents[children])
    weights = (batch.degrees[inner][above] ** -0.5).astype(np.float32)
    down = csr_array((weights, (above, children)), (len(inner), len(owners)))
    recurrent = np.tile(reservoir.recurrent, 4) * hadamard(4, "f4").repeat(8, 0).repeat(8, 1)
    up, net, pools = down.sign().T.tocsr(), inputs, []
    for round_ in range(profiler.depth + 1):
        states = abs(net)
        states += 1
        np.divide(net, states, out=states)
        of_inner = states.take(inner, axis=0)
        pools += [*statistics(of_inner, owners[inner], n_trees)[1:]]
        pools += [*statistics(states.take(leaves, axis=0), owners[leaves], n_trees)[1:]]
        if round_ < profiler.depth:
            net = up @ (of_inner @ recurrent[1])
            net += inputs
            net[inner] += down @ states @ recurrent[0]
    return np.hstack([counts, counts / counts[:, :1], np.transpose(cells), *pools])


def on_threads(function, tasks):
    with threadpool_limits(1), ThreadPoolExecutor(THREADS) as pool:
        return np.vstack(list(pool.map(function, tasks)))


@pytest.fixture(scope="module")
def kernel():
    return ktesn.ProfileKernel(n_jobs=THREADS).fit(trees(PHYLOGENIES))


def test_profiles(kernel, report):
    """The rival is given the derived measurements for free."""
    forest, profiler = trees(PHYLOGENIES), kernel.profiler_
    given = profiler.prepared(forest)
    of_batch = partial(numpy_profiles, profiler, profiler.groups.codes(given))
    rival = partial(on_threads, lambda rows: of_batch(given[rows]), given.batches(BATCH_NODES))
    ours = partial(kernel.profiles, forest)
    np.testing.assert_allclose(ours(), rival()[:, kernel.kept_], rtol=1e-4, atol=1e-4)
    seconds, theirs = best_times(ours, rival, rounds=2, warm=True)
    fit = timed(partial(ktesn.ProfileKernel(n_jobs=THREADS).fit, forest))[0]
    report(
        "profiles of the phylogenies", ktesn=seconds, numpy=theirs, gain=theirs / seconds, fit=fit
    )


def test_gram_of_profiles(kernel, report):
    """From the ranks to the matrix. Both sides compute one triangle."""
    ranks, rate = kernel.ranks(kernel.trees_, Workers(1)), kernel.gamma / kernel.mean_distance_
    table, count = ranks * kernel.weights_, len(ranks)

    def ours():
        with Workers(THREADS) as workers:
            items = RankRows(count, lambda _: ranks, kernel.weights_, rate)
            side, out = (
                Side(items.pack(workers), np.arange(count, dtype="i4")),
                np.empty((count,) * 2),
            )
            fill_matrix(out, side, side, workers)
            return out

    def rival():
        out = np.empty((count, count))

        def band(first):
            rows = slice(first, first + 32)
            out[rows, first:] = np.exp(-rate * cdist(table[rows], table[first:], "cityblock"))
            out[first:, rows] = out[rows, first:].T
            return 0

        on_threads(band, range(0, count, 32))
        return out

    np.testing.assert_allclose(ours(), rival(), atol=0.005)
    seconds, theirs = best_times(ours, rival, rounds=15, warm=True)
    report("Gram of profiles", ktesn=seconds, cdist=theirs, gain=theirs / seconds)
