"""AM-SOM against dense NumPy versions of its formulas."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from small_trees import nodes, random_trees

import ktesn
from ktesn.baselines import SOMKernel
from ktesn.baselines.subtrees import DistinctSubtrees

WIDTH, HEIGHT, LABEL_WEIGHT = 9, 6, 0.3
CELLS = np.array([(y, x) for y in range(HEIGHT) for x in range(WIDTH)])
DISTANCES = np.linalg.norm(CELLS[:, np.newaxis] - CELLS, axis=2)
TRAIN = random_trees(60)
TEST = [*random_trees(20, seed=1, labels="abcz"), ("a", (("b", ()),) * 12)]


def fitted(epsilon=2.0, **options):
    return SOMKernel(WIDTH, HEIGHT, epsilon, LABEL_WEIGHT, **options).fit(TRAIN)


def node_input(grid, tree):
    below = np.zeros((grid.n_positions, 2))
    for position, child in enumerate(tree[1][: grid.n_positions]):
        below[position] = (CELLS[winner(grid, child)] + 1) / WIDTH
    label = np.array(grid.labels) == tree[0]
    return np.concatenate([(1 - LABEL_WEIGHT) ** 0.5 * below.ravel(), LABEL_WEIGHT**0.5 * label])


def winner(grid, tree):
    return np.linalg.norm(grid.codebook.T - node_input(grid, tree), axis=1).argmin()


@pytest.mark.parametrize("epsilon", [0.5, 1, 2, 2.5, 40])
def test_is_the_dot_product_of_masks(epsilon):
    kernel = fitted(epsilon)

    def mask(tree):
        winners = [winner(kernel.map_, node) for node in nodes(tree)]
        return np.maximum(epsilon - DISTANCES[winners], 0).max(axis=0)

    rows, columns = (np.array([mask(tree) for tree in side]) for side in (TEST, TRAIN))
    assert_allclose(kernel.transform(TEST), rows @ columns.T, rtol=1e-12)


def test_an_epoch_takes_weighted_means_over_all_nodes():
    grid, radius = fitted(n_epochs=2).map_, 1.7
    every = [node for tree in TRAIN for node in nodes(tree)]
    inputs = np.array([node_input(grid, node) for node in every])
    weights = np.exp(-0.5 * (DISTANCES[[winner(grid, node) for node in every]] / radius) ** 2)
    forest = DistinctSubtrees(ktesn.as_forest(TRAIN))
    grid.adapt(forest, grid.winners(forest), radius)
    assert_allclose(grid.codebook, inputs.T @ weights / weights.sum(axis=0), rtol=1e-10)


def test_training_fits_the_inputs_and_orders_the_map():
    def error(grid):
        inputs = [node_input(grid, node) for tree in TRAIN for node in nodes(tree)]
        return np.mean([((grid.codebook.T - x) ** 2).sum(axis=1).min() for x in inputs])

    grid = fitted().map_
    assert error(grid) < error(fitted(n_epochs=1).map_) * 0.7
    apart = np.linalg.norm(grid.codebook.T[:, np.newaxis] - grid.codebook.T, axis=2)
    assert apart[DISTANCES == 1].mean() < apart[DISTANCES > 4].mean() / 2


def test_a_map_too_large_for_memory_is_refused():
    with pytest.raises(MemoryError, match="1,000,000 cells"):
        SOMKernel(1000, 1000).fit([("a", [str(leaf) for leaf in range(200_000)])])


def test_one_wide_node_does_not_size_the_map():
    assert SOMKernel(4, 3, n_epochs=1).fit([("a", ["b"] * 5000)]).map_.codebook.shape == (202, 12)
