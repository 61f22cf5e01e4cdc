"""The bottom-up hidden tree Markov model, and its training by EM.

A leaf's state comes from a prior. An inner node picks one child, by the weights of their
positions, and its state follows from that child's through the position's table. Every node emits
its label from its state.

What a subtree says of its root's state does not depend on where it stands, so the upward pass
visits each distinct subtree once. The downward pass is linear in the posteriors, so it can carry
their sum over a subtree's occurrences, and visits each once too.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ktesn._utils.memory import require_floats
from ktesn.baselines.subtrees import DistinctSubtrees

Floats = NDArray[np.float64]
FLOOR = 1e-50  # under every probability, so that no tree is impossible and nothing is denormal


class Model(NamedTuple):
    prior: Floats  # (states,)
    positions: Floats  # (tables,): relative weights
    transitions: Floats  # (tables, child's state, parent's state)
    emissions: Floats  # (labels, states)


class Level(NamedTuple):
    subtrees: slice
    links: slice  # those that start from these subtrees
    tables: list[tuple[int, slice]]  # the same links, table by table


class Schedule:
    """A forest's subtrees by height, so that each step of a pass is a matrix product.

    A link is a subtree standing at a position. Positions past the last table share that one.
    """

    def __init__(self, forest: DistinctSubtrees, labels: list[str], n_tables: int) -> None:
        found: list[int] = []
        for below in forest.child_lists():
            found.append(1 + max((found[child] for child in below), default=-1))
        order = np.argsort(found, kind="stable")
        heights = np.array(found, np.int64)[order]
        self.places = np.argsort(order)  # of the forest's subtrees, in the arrays here
        self.codes, self.counts = forest.codes(labels)[order], forest.occurrences()[order]

        parents, positions = forest.edges()
        children = self.places[forest.children]
        steps = heights[children] * n_tables + np.minimum(positions, n_tables - 1)
        links, of_edge = np.unique(np.column_stack([steps, children]), axis=0, return_inverse=True)
        steps, self.link_children = links.T
        self.link_tables = steps % n_tables
        edges = np.ones(len(parents)), (self.places[parents], of_edge.ravel())
        self.uses = csr_array(edges, shape=(len(forest), len(links)))  # links by their parents

        every_height = np.arange(heights.max(initial=-1) + 2)
        subtree_bounds = pairwise(heights.searchsorted(every_height).tolist())
        link_bounds = pairwise(steps.searchsorted(every_height * n_tables).tolist())
        self.levels = [
            Level(slice(*subtrees), slice(*links), [])
            for subtrees, links in zip(subtree_bounds, link_bounds, strict=True)
        ]
        distinct, starts = np.unique(steps, return_index=True)
        for step, bounds in zip(distinct.tolist(), pairwise([*starts, len(steps)]), strict=True):
            self.levels[step // n_tables].tables.append((step % n_tables, slice(*bounds)))

    def choices(self, positions: Floats) -> csr_array:
        """The probability that each subtree picks each link."""
        weights = self.uses.copy()
        weights.data *= positions[self.link_tables[weights.indices]]
        weights.data /= np.repeat(weights.sum(axis=1), np.diff(weights.indptr))
        return weights


class Beliefs(NamedTuple):
    states: Floats  # for each subtree, the posterior of its root's state given the subtree
    evidence: Floats  # the probability of its root's label, given the labels below


def _emitted(model: Model, codes: NDArray[np.int32]) -> Floats:
    """An unknown label says nothing about the state."""
    return np.where(codes[:, np.newaxis] < 0, 1, model.emissions[codes])


def upward(model: Model, schedule: Schedule) -> Beliefs:
    (n_subtrees, n_links), n_states = schedule.uses.shape, len(model.prior)
    require_floats(
        (4 * n_subtrees + n_links) * n_states,
        f"{n_states:,} states for each of {n_subtrees:,} distinct subtrees",
    )
    states, evidence = np.empty((n_subtrees, n_states)), np.empty(n_subtrees)
    messages = np.empty((n_links, n_states))
    choices = schedule.choices(model.positions)
    for height, (subtrees, _, tables) in enumerate(schedule.levels):
        joint = _emitted(model, schedule.codes[subtrees])
        joint *= choices[subtrees] @ messages if height else model.prior
        evidence[subtrees] = joint.sum(axis=1)
        states[subtrees] = joint / evidence[subtrees, np.newaxis]
        for table, links in tables:
            messages[links] = states[schedule.link_children[links]] @ model.transitions[table]
    return Beliefs(states, evidence)


def downward(model: Model, schedule: Schedule, beliefs: Beliefs) -> Model:
    """How often each of the model's events is expected in the forest, given all its labels."""
    states, evidence = beliefs
    pickers = schedule.choices(model.positions).T.tocsr()
    # A subtree's posteriors, summed over its occurrences, are its `states` times these.
    factors = np.repeat(schedule.counts[:, np.newaxis], len(model.prior), axis=1)
    ratios = np.empty_like(states)  # the same sums, over the state's probability before emitting
    pulls = np.empty((pickers.shape[0], len(model.prior)))
    for subtrees, links, tables in reversed(schedule.levels):
        pulls[links] = pickers[links] @ ratios
        for table, part in tables:
            children = schedule.link_children[part]
            back = pulls[part] @ model.transitions[table].T
            # Where a child is not the one picked, the nodes above say nothing new about it.
            factors[children] += back - (back * states[children]).sum(axis=1, keepdims=True)
        factors[subtrees] = np.maximum(factors[subtrees], 0)
        emitted = _emitted(model, schedule.codes[subtrees])
        ratios[subtrees] = factors[subtrees] * emitted / evidence[subtrees, np.newaxis]

    posteriors = np.multiply(factors, states, out=factors)
    transitions = np.empty_like(model.transitions)
    for table, probabilities in enumerate(model.transitions):
        used = schedule.link_tables == table
        transitions[table] = probabilities * (states[schedule.link_children[used]].T @ pulls[used])
    labelled = np.ones(len(states)), (schedule.codes, np.arange(len(states)))
    emissions = csr_array(labelled, shape=(len(model.emissions), len(states))) @ posteriors
    leaves = posteriors[np.diff(schedule.uses.indptr) == 0].sum(axis=0)
    return Model(leaves, transitions.sum(axis=(1, 2)), transitions, emissions)


def normalized(counts: Floats) -> Floats:
    """Probabilities along the last axis; equal ones where nothing was counted."""
    probabilities = counts + 1e-200
    probabilities /= probabilities.sum(axis=-1, keepdims=True)
    return np.maximum(probabilities, FLOOR, out=probabilities)


def improve_positions(positions: Floats, picked: Floats, schedule: Schedule) -> Floats:
    """A minorise-maximise step, as nodes choose among different numbers of positions."""
    totals = schedule.uses @ positions[schedule.link_tables]
    ratios = np.divide(schedule.counts, totals, out=np.zeros(len(totals)), where=totals > 0)
    offered = np.bincount(schedule.link_tables, ratios @ schedule.uses, len(positions))
    return normalized(np.divide(picked, offered, out=np.zeros(len(picked)), where=offered > 0))
