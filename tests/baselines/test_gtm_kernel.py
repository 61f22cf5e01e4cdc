"""AM-GTM against enumeration of every hidden state and every choice of child."""

from itertools import islice, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from small_trees import nodes, random_trees

import ktesn
from ktesn._utils.blas import blas_threads
from ktesn.baselines import GTMKernel, gtm, markov, topography
from ktesn.baselines.subtrees import DistinctSubtrees

LABELS, N_STATES, N_TABLES = ["a", "b"], 3, 2


@pytest.fixture(autouse=True)
def one_thread_for_these_small_matrices():
    with blas_threads(1):
        yield


def log_likelihood(schedule, beliefs):
    return schedule.counts @ np.log(beliefs.evidence)


def random_model(seed):
    draw = np.random.default_rng(seed).dirichlet
    return markov.Model(
        draw(np.ones(N_STATES)),
        draw(np.ones(N_TABLES)),
        draw(np.ones(N_STATES), (N_TABLES, N_STATES)),
        draw(np.ones(len(LABELS)), N_STATES).T,
    )


def enumerate_tree(model, tree):
    """The tree's likelihood, its root's posterior, and the expected count of each event."""
    every = list(nodes(tree))
    children = [
        [place + 1 + sum(len(list(nodes(c))) for c in node[1][:i]) for i in range(len(node[1]))]
        for place, node in enumerate(every)
    ]
    root, counts = np.zeros(N_STATES), markov.Model(*map(np.zeros_like, model))
    for states in product(range(N_STATES), repeat=len(every)):
        for picks in product(*(range(max(1, len(below))) for below in children)):
            events, chance = [], 1.0
            for node, below, state, pick in zip(every, children, states, picks, strict=True):
                if node[0] in LABELS:
                    events.append(("emissions", (LABELS.index(node[0]), state)))
                if not below:
                    events.append(("prior", state))
                    continue
                tables = np.minimum(range(len(below)), len(model.positions) - 1)
                events.append(("positions", tables[pick]))
                events.append(("transitions", (tables[pick], states[below[pick]], state)))
                chance /= model.positions[tables].sum()
            for name, index in events:
                chance *= getattr(model, name)[index]
            root[states[0]] += chance
            for name, index in events:
                getattr(counts, name)[index] += chance
    return root.sum(), root / root.sum(), [each / root.sum() for each in counts]


def scheduled(trees, labels=LABELS, n_tables=N_TABLES):
    forest = DistinctSubtrees(ktesn.as_forest(trees))
    return forest, markov.Schedule(forest, labels, n_tables)


@settings(max_examples=20)
@given(st.integers(0, 10**6))
def test_posteriors_equal_enumeration(seed):
    model, trees = random_model(seed), random_trees(2, seed, "abz", most_nodes=5)
    forest, schedule = scheduled(trees)
    states = markov.upward(model, schedule).states[schedule.places][forest.of_node]
    expected = [enumerate_tree(model, node)[1] for tree in trees for node in nodes(tree)]
    assert_allclose(states, expected, rtol=1e-10)


@settings(max_examples=15)
@given(st.integers(0, 10**6))
def test_likelihood_and_expected_counts_equal_enumeration(seed):
    model, trees = random_model(seed), random_trees(3, seed, "ab", most_nodes=5)
    trees += [trees[0], ("a", (("b", ()),) * 3)]  # repeats, and more children than tables
    _, schedule = scheduled(trees)
    beliefs = markov.upward(model, schedule)
    likelihoods, _, counts = zip(*(enumerate_tree(model, tree) for tree in trees), strict=True)
    assert log_likelihood(schedule, beliefs) == pytest.approx(np.log(likelihoods).sum())
    expected = map(sum, zip(*counts, strict=True))
    for found, wanted in zip(markov.downward(model, schedule, beliefs), expected, strict=True):
        assert_allclose(found, wanted, rtol=1e-9, atol=1e-14)


def likelihoods(trees, side, n_steps, seed):
    labels = DistinctSubtrees(ktesn.as_forest(trees)).vocabulary()
    _, schedule = scheduled(trees, labels, n_tables=4)
    basis = topography.radial_basis(topography.grid_points(side, side), 3)
    models = islice(topography.train(schedule, labels, 4, basis, seed), n_steps)
    return np.array([log_likelihood(schedule, markov.upward(m, schedule)) for m in models])


@pytest.mark.parametrize("seed", range(5))
def test_likelihood_never_falls(seed):
    found = likelihoods(random_trees(30, seed), side=3, n_steps=50, seed=seed)
    assert np.diff(found).min() > -1e-9
    assert found[-1] > found[1] + 10


def test_likelihood_never_falls_on_inex(data):
    trees = ktesn.read(data / "inex2006" / "inex06.train.elastic.tree")[:400]
    assert np.diff(likelihoods(trees, side=6, n_steps=25, seed=0)).min() > 0


def test_is_the_ball_sum_over_posterior_means():
    train, test = random_trees(30), random_trees(8, seed=1, labels="abz", most_nodes=12)
    kernel = GTMKernel(4, 3, epsilon=0.4, n_basis=2, n_epochs=5).fit(train)
    model = markov.Model(kernel.prior_, kernel.positions_, kernel.transitions_, kernel.emissions_)
    labels = kernel.labels_
    grid = np.array([(x, y) for y in (-1, 0, 1) for x in (-1, -1 / 3, 1 / 3, 1)])

    def posterior(tree):
        tables = np.minimum(range(len(tree[1])), len(model.positions) - 1)
        joint = model.prior
        if tree[1]:
            joint = sum(
                model.positions[table] * posterior(child) @ model.transitions[table]
                for table, child in zip(tables, tree[1], strict=True)
            )
        if tree[0] in labels:
            joint = joint * model.emissions[labels.index(tree[0])]
        return joint / joint.sum()

    rows, columns = ([[posterior(n) @ grid for n in nodes(t)] for t in s] for s in (test, train))
    expected = [
        [0.4 * (np.maximum(1 - cdist(s, t) / 0.4, 0) ** 2).sum() for t in columns] for s in rows
    ]
    assert_allclose(kernel.transform(test), expected, atol=1e-10)


def test_one_wide_node_does_not_get_a_table_for_each_child():
    kernel = GTMKernel(2, 2, n_epochs=1).fit([("a", [("b", [])] * 5000)])
    assert len(kernel.transitions_) == gtm.MAX_TABLES
