"""Random trees with measurements, and a profile's formulas in plain NumPy, one tree at a time."""

import numpy as np
from scipy.linalg import hadamard

from ktesn import Forest
from ktesn.kernels.profile.groups import BESIDE, TWO_UNDER, UNDER


def measured(count, seed=0, most=30, turned=False):
    """With `turned`, the same trees with every node's children in reverse order."""
    random, labels, degrees, numbers = np.random.default_rng(seed), [], [], []
    for size in random.integers(1, most, count):
        children = [[] for _ in range(size)]
        for node in range(1, size):
            children[random.integers(max(0, node - 4), node)].append(node)
        own = random.integers(3, size=size), random.lognormal(size=(size, 2)) * [1, 1e6]
        own[1][random.random(size) < 0.4, 1] = np.nan
        waiting = [0]
        while waiting:
            node = waiting.pop()
            labels.append(own[0][node]), degrees.append(len(children[node]))
            numbers.append(own[1][node])
            waiting += children[node] if turned else children[node][::-1]
    named = dict(zip(("length", "mass"), np.transpose(numbers), strict=True))
    return Forest("abc", labels, degrees, measurements=named)


def ranks(values, quantiles):
    distinct, runs = np.unique(quantiles, return_inverse=True)
    levels = np.bincount(runs, np.linspace(0, 1, len(runs))) / np.bincount(runs)
    return np.interp(values, distinct, levels)


def _adjacency(degrees):
    """Entry [p, c] is 1 where c is a child of p."""
    matrix, waiting = np.zeros((len(degrees), len(degrees))), []
    for node, degree in enumerate(degrees):
        if waiting:
            matrix[waiting.pop(), node] = 1
        waiting += [node] * degree
    return matrix


def _groups(groups, labels, down):
    leaves = down.sum(axis=1) == 0
    masks = [np.ones(len(labels), bool), leaves, down.sum(axis=0) == 0]
    masks += [labels == code + 1 for code in range(len(groups.labels))]
    for relation, a, b in zip(*np.unravel_index(groups.pairs, groups.grid), strict=True):
        fields = (down * (labels * leaves)).max(axis=1) * (labels == b) * (down.sum(axis=1) == 1)
        masks.append(
            {
                UNDER: (labels == a) & ((labels == b) @ down > 0),
                TWO_UNDER: (labels == a) & leaves & ((labels == b) @ down @ down > 0),
                BESIDE: ((down * fields).max(axis=1) == a) @ down > 0,
            }[relation]
        )
    return masks


def profile(profiler, tree):
    """The row of `Profiler.fill` for a forest of one tree."""
    down, reservoir = _adjacency(tree.degrees), profiler.reservoir
    below = np.linalg.inv(np.eye(len(down)) - down).round()
    shape = below.sum(axis=0) - 1, down.sum(axis=1), below.sum(axis=1)
    numbers = dict(tree.measurements)
    for name in profiler.derived.relative:
        own = extent = numbers[name]
        if name in profiler.derived.summed:
            extent = numbers[f"{name} summed from the root"] = np.nan_to_num(own) @ below + 0 * own
        scale = np.nan_to_num(abs(extent)).max() or 1
        numbers[f"relative {name}"] = own / scale
        numbers[f"relative {name} summed from the root"] = extent / scale
    values = np.array([*shape, *(numbers[name] for name in profiler.names)])
    ranked = np.array(list(map(ranks, values, profiler.ranking.quantiles)))
    labels = np.array([["", *profiler.groups.labels].index(tree.symbols[c]) for c in tree.labels])
    groups = _groups(profiler.groups, labels, down)

    counts = np.sum(groups[: profiler.groups.n_counted], axis=1)
    row = [*counts, *counts / len(down)]
    for group, channel in zip(*np.divmod(profiler.cells, len(values)), strict=True):
        held = groups[group] & ~np.isnan(values[channel])
        x, r = (a[channel, held] if held.any() else np.array([np.nan]) for a in (values, ranked))
        row += [x.mean(), x.min(), x.max(), x.std(), np.nansum(x), held.sum(), r.mean()]

    inputs = reservoir.of_labels[labels].astype(float)
    for r, (presence, slope, centre) in zip(ranked, reservoir.of_channels, strict=True):
        if (held := ~np.isnan(r)).any():
            inputs[held] += presence + np.outer(r[held], slope) + r[held].mean() * centre
    signs = np.kron(hadamard(4), np.ones((8, 8)))
    states, (from_children, from_parent) = 0 * inputs, np.tile(reservoir.recurrent, 4) * signs
    for _ in range(profiler.depth + 1):
        children = down @ states / np.sqrt(np.maximum(tree.degrees, 1))[:, np.newaxis]
        net = inputs + children @ from_children + down.T @ states @ from_parent
        states = net / (1 + abs(net))
        for held in tree.degrees > 0, tree.degrees == 0:
            x = states[held] if held.any() else np.nan * states
            row += [*x.mean(axis=0), *x.var(axis=0), *x.min(axis=0), *x.max(axis=0)]
    return np.array(row)
